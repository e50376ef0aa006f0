"""Compare statistic maps: correlation, overlap and where they agree."""

import argparse

from nipype_power.cli.flags import add_options, existing_file, options_from
from nipype_power.cli.running import add_run_arguments, execute
from nipype_power.options import SimilarityOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    parser.add_argument(
        "in_files", nargs="+", type=existing_file, metavar="MAP", help="statistic maps in one space"
    )
    parser.add_argument(
        "--mask",
        dest="mask_file",
        type=existing_file,
        metavar="FILE",
        help="voxels to compare (default: all that are not background)",
    )
    add_options(parser, SimilarityOptions, "analysis")
    add_run_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    from nipype_power.workflows import init_similarity_wf

    workflow = init_similarity_wf(options=options_from(arguments, SimilarityOptions))
    execute(workflow, vars(arguments), arguments)
