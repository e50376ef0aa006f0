"""Regress every voxel on behavior, or test contrasts, by voxel, cluster, TFCE or FDR."""

import argparse
from dataclasses import dataclass

from nipype_power.cli.data import (
    add_data_arguments,
    data_from,
    execute_on_data,
    has_design,
    with_mean,
)
from nipype_power.cli.flags import add_options, options_from
from nipype_power.cli.running import add_run_arguments, builder_arguments, count_blocks
from nipype_power.errors import InputError
from nipype_power.options import ContrastOptions, RegressionOptions
from nipype_power.options.inputs import DesignInputs, RegressionInputs


@dataclass(frozen=True, kw_only=True)
class _AllInputs(RegressionInputs, DesignInputs):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    add_data_arguments(parser, _AllInputs)
    add_options(parser, ContrastOptions, "analysis")
    add_run_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    inputs = with_mean(data_from(arguments), arguments)
    is_contrast = has_design(inputs, arguments)
    if not (is_contrast or arguments.behavior):
        raise InputError(
            "Say what to test: a measure with --behavior, or a contrast such as --contrast mean or "
            "--contrast 'a - b'."
        )
    if is_contrast and arguments.permutations_file:
        raise InputError("--permutations-file has no use for a contrast. Drop it.")
    kind = ContrastOptions if is_contrast else RegressionOptions
    options = options_from(arguments, kind)

    from nipype_power.workflows import init_regression_wf

    workflow = init_regression_wf(
        options=options, n_blocks=count_blocks(arguments), **builder_arguments(arguments)
    )
    execute_on_data(workflow, inputs, arguments)
