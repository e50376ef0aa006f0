"""Find the brain patterns that relate to behavior or to the task, by partial least squares."""

import argparse
from dataclasses import dataclass
from typing import Any

from nipype_power.cli.design import add_design_arguments, refuse_other_options, settle_design
from nipype_power.cli.flags import add_options, options_from
from nipype_power.cli.running import add_run_arguments, builder_arguments
from nipype_power.cli.study import add_indices_argument, add_study_arguments, execute_on_study
from nipype_power.errors import InputError
from nipype_power.options import BehaviorPLSOptions, MultiblockPLSOptions, TaskPLSOptions


@dataclass(frozen=True, kw_only=True)
class _AllOptions(MultiblockPLSOptions, BehaviorPLSOptions):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    data = add_study_arguments(parser, behavior_required=False)
    add_indices_argument(data, "permutations")
    add_indices_argument(data, "bootstraps")
    add_design_arguments(parser).add_argument(
        "--multiblock",
        action="store_true",
        help="analyze task and behavior together; otherwise --behavior chooses behavior PLS, and "
        "its absence task PLS",
    )
    add_options(parser, _AllOptions, "analysis")
    add_run_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    settle_design(arguments)
    kind: Any = TaskPLSOptions
    name = "task PLS"
    if arguments.multiblock:
        kind, name = MultiblockPLSOptions, "multiblock PLS"
        if not arguments.behavior:
            raise InputError("Multiblock PLS needs measures. Name them with --behavior.")
    elif arguments.behavior:
        kind, name = BehaviorPLSOptions, "behavior PLS"
    refuse_other_options(arguments, _AllOptions, kind, name)
    options = options_from(arguments, kind)

    from nipype_power.workflows import init_pls_wf

    execute_on_study(init_pls_wf(options=options, **builder_arguments(arguments)), arguments)
