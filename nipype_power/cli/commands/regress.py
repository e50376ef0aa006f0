"""Regress every voxel on behavior, with permutation FWE and FDR control."""

import argparse

from nipype_power.cli.flags import add_options, options_from
from nipype_power.cli.running import add_run_arguments, builder_arguments
from nipype_power.cli.study import add_indices_argument, add_study_arguments, execute_on_study
from nipype_power.options import RegressionOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    data = add_study_arguments(parser)
    add_indices_argument(data, "permutations")
    add_options(parser, RegressionOptions, "analysis")
    add_run_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    from nipype_power.workflows import init_regression_wf

    options = options_from(arguments, RegressionOptions)
    workflow = init_regression_wf(options=options, **builder_arguments(arguments))
    execute_on_study(workflow, arguments)
