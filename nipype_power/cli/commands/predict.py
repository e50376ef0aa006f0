"""Predict a score from connectivity, and find how few frames and participants will do."""

import argparse

from nipype_power.cli.connectome import add_scans_arguments, execute_on_connectomes
from nipype_power.cli.flags import add_options, existing_file, options_from
from nipype_power.cli.running import add_run_arguments, builder_arguments, count_blocks
from nipype_power.options.connectome import PredictionOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    data = add_scans_arguments(parser, behavior_required=True)
    data.add_argument(
        "--networks",
        dest="networks_file",
        type=existing_file,
        metavar="TABLE",
        help="each parcel's network, for selection and lesion analyses",
    )
    data.add_argument(
        "--stratify", metavar="COLUMN", help="balance this across folds; numbers are binned"
    )
    data.add_argument(
        "--transfer-by", metavar="COLUMN", help="samples: train on the largest, predict the others"
    )
    add_options(parser, PredictionOptions, "analysis")
    add_run_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    from nipype_power.workflows import init_prediction_wf

    options = options_from(arguments, PredictionOptions)
    workflow = init_prediction_wf(
        options=options, n_blocks=count_blocks(arguments), **builder_arguments(arguments)
    )
    execute_on_connectomes(workflow, arguments)
