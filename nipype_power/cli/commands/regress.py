"""Regress every voxel on behavior, or test contrasts, with FWE control by voxel and cluster."""

import argparse

from nipype_power.cli.design import add_design_arguments, refuse_other_options, settle_design
from nipype_power.cli.flags import add_options, options_from
from nipype_power.cli.running import add_run_arguments, builder_arguments
from nipype_power.cli.study import add_indices_argument, add_study_arguments, execute_on_study
from nipype_power.errors import InputError
from nipype_power.options import ContrastOptions, RegressionOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    data = add_study_arguments(parser, behavior_required=False)
    add_indices_argument(data, "permutations")
    add_design_arguments(parser)
    add_options(parser, ContrastOptions, "analysis")
    add_run_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    has_design = settle_design(arguments)
    if not (has_design or arguments.behavior):
        raise InputError(
            "Say what to test: a measure with --behavior, or a contrast such as --contrast mean or "
            "--contrast 'a - b'."
        )
    if has_design and arguments.permutations_file:
        raise InputError("--permutations-file has no use for a contrast. Drop it.")
    kind = ContrastOptions if has_design else RegressionOptions
    refuse_other_options(arguments, ContrastOptions, kind, "a regression on behavior")
    options = options_from(arguments, kind)

    from nipype_power.workflows import init_regression_wf

    execute_on_study(init_regression_wf(options=options, **builder_arguments(arguments)), arguments)
