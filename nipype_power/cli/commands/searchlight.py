"""Map where time points or conditions can be classified, in a sphere or cube around each voxel."""

import argparse

from nipype_power.cli.decoding import add_sample_arguments, sample_inputs
from nipype_power.cli.flags import add_options, existing_file, options_from
from nipype_power.cli.running import add_run_arguments, builder_arguments, count_blocks, execute
from nipype_power.options.decoding import SampleOptions, SearchlightOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    add_sample_arguments(parser).add_argument(
        "--centers",
        dest="centers_file",
        type=existing_file,
        metavar="FILE",
        help="a mask of where to compute the map (default: everywhere)",
    )
    add_options(parser, SearchlightOptions, "analysis")
    add_run_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    from nipype_power.workflows import init_searchlight_wf

    workflow = init_searchlight_wf(
        options=options_from(arguments, SearchlightOptions),
        sample_options=options_from(arguments, SampleOptions),
        n_blocks=count_blocks(arguments),
        **builder_arguments(arguments),
    )
    execute(workflow, sample_inputs(arguments), arguments)
