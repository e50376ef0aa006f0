"""Find the brain patterns that relate to behavior or to the task, by partial least squares."""

import argparse
from dataclasses import dataclass
from typing import Any

from nipype_power.cli.data import add_data_arguments, data_from, execute_on_data, with_mean
from nipype_power.cli.flags import add_options, options_from
from nipype_power.cli.running import add_run_arguments, builder_arguments, count_blocks
from nipype_power.errors import InputError
from nipype_power.options import BehaviorPLSOptions, MultiblockPLSOptions, TaskPLSOptions
from nipype_power.options.declaration import refuse_set
from nipype_power.options.inputs import PLSInputs


@dataclass(frozen=True, kw_only=True)
class _AllOptions(MultiblockPLSOptions, BehaviorPLSOptions):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    add_data_arguments(parser, PLSInputs)
    parser.add_argument(
        "--multiblock",
        action="store_true",
        help="analyze task and behavior together; otherwise --behavior chooses behavior PLS, and "
        "its absence task PLS",
    )
    add_options(parser, _AllOptions, "analysis")
    add_run_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    kind: Any = TaskPLSOptions
    name = "task PLS"
    if arguments.multiblock:
        kind, name = MultiblockPLSOptions, "multiblock PLS"
        if not arguments.behavior:
            raise InputError("Multiblock PLS needs measures. Name them with --behavior.")
    elif arguments.behavior:
        kind, name = BehaviorPLSOptions, "behavior PLS"
    options = options_from(arguments, kind)
    refuse_set(options_from(arguments, _AllOptions), f"has no use in {name}", but=vars(options))

    from nipype_power.workflows import init_pls_wf

    workflow = init_pls_wf(
        options=options, n_blocks=count_blocks(arguments), **builder_arguments(arguments)
    )
    execute_on_data(workflow, with_mean(data_from(arguments), arguments), arguments)
