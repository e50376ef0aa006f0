"""The flags that describe groups, conditions and contrasts."""

import argparse
from typing import Any

from nipype_power.errors import InputError
from nipype_power.options.base import Options, describe


def add_design_arguments(parser: argparse.ArgumentParser) -> Any:
    """Add the flags to those of `add_study_arguments`; return their group."""
    group = parser.add_argument_group("groups and conditions")
    group.add_argument(
        "--group", metavar="NAME", help="the column, or entity of the files' names, of the groups"
    )
    group.add_argument(
        "--condition",
        metavar="NAME",
        help="the column of a long table, or the entity of the files' names (such as contrast), "
        "of the conditions; suffix is a name's last word",
    )
    group.add_argument(
        "--conditions", nargs="+", action="extend", metavar="LABEL", help="analyze only these"
    )
    group.add_argument(
        "--group-contrast",
        dest="group_contrasts",
        nargs="+",
        action="extend",
        metavar="CONTRAST",
        help="what to test, such as 'heat - warmth', 'young - old', 'mean' or for F "
        "'a - b; b - c'. Without --bids-derivatives, --contrast is the same",
    )
    return group


def settle_design(arguments: argparse.Namespace) -> bool:
    """Set ``arguments.contrasts`` for the analysis; return whether the flags describe a design."""
    if arguments.bids_derivatives:
        if arguments.condition or arguments.conditions:
            raise InputError(
                "With --bids-derivatives, each --contrast is a condition, as in "
                "--contrast face house. Drop --condition and --conditions."
            )
        if len(arguments.contrast or ()) > 1:
            arguments.condition = "contrast"
        elif not (arguments.behavior or arguments.group or arguments.group_contrasts):
            arguments.group_contrasts = ["mean"]
    elif arguments.contrast or arguments.group_contrasts:
        arguments.group_contrasts = (arguments.contrast or []) + (arguments.group_contrasts or [])
        arguments.contrasts, arguments.contrast = arguments.group_contrasts, None
    return any(
        (arguments.group, arguments.condition, arguments.conditions, arguments.group_contrasts)
    )


def refuse_other_options(
    arguments: argparse.Namespace, offered: type[Options], used: type[Options], analysis: str
) -> None:
    """Raise `InputError` for a flag of ``offered`` that is set, and that ``used`` lacks."""
    known = {option.name for option in describe(used)}
    for option in describe(offered):
        if option.name not in known and getattr(arguments, option.name) != option.default:
            raise InputError(
                f"--{option.name.replace('_', '-')} has no use in {analysis}. Drop it."
            )
