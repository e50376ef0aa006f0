"""Measure whether a map replicates, and forecast the sample size that it needs."""

import argparse

from nipype_power.cli.design import add_design_arguments, settle_design
from nipype_power.cli.flags import add_options, options_from
from nipype_power.cli.running import add_run_arguments, builder_arguments, count_blocks
from nipype_power.cli.study import add_study_arguments, execute_on_study
from nipype_power.options import StabilityOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    data = add_study_arguments(parser, behavior_required=False)
    data.add_argument(
        "--stratify", metavar="COLUMN", help="balance this across subsamples; numbers are binned"
    )
    add_design_arguments(parser)
    add_options(parser, StabilityOptions, "analysis")
    add_run_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    from nipype_power.workflows import init_stability_wf

    settle_design(arguments)
    options = options_from(arguments, StabilityOptions)
    workflow = init_stability_wf(
        options=options, n_blocks=count_blocks(arguments), **builder_arguments(arguments)
    )
    execute_on_study(workflow, arguments)
