"""The flags that pick scans from a derivatives folder.

A command calls `add_bids_arguments`. If ``arguments.bids_derivatives`` is set, it passes the
results of `open_dataset` and `selection_from` to a finder of `nipype_power.io.bids`.
"""

import argparse
import re
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from nipype_power.cli.flags import add_option
from nipype_power.errors import InputError
from nipype_power.options.base import Options, describe
from nipype_power.options.first_level import MotionOptions

if TYPE_CHECKING:
    from nipype_power.io.bids import Dataset, Selection

_ENTITY_OF_FLAG = {"task": "task", "space": "space", "session_label": "ses", "atlas": "atlas"}
_OTHER_SELECTING = (
    "bids_dir",
    "participant_label",
    "bids_filter",
    "average_sessions",
    "max_mean_fd",
    "contrast",
    "atlas_file",
)


def add_bids_arguments(
    parser: argparse.ArgumentParser, sources: Any, *, holds: str, atlas: bool = False
) -> Any:
    """Add ``--bids-derivatives`` and the flags that select from it; return their group.

    Parameters
    ----------
    parser : ArgumentParser
    sources : mutually exclusive group
        The command's other ways to name its files, which ``--bids-derivatives`` joins.
    holds : str
        The programs whose output the command takes, for the help.
    atlas : bool
        Whether to add ``--atlas``, for XCP-D's time series.
    """
    sources.add_argument("--bids-derivatives", metavar="DIR", help=f"the output folder of {holds}")
    group = parser.add_argument_group("choosing from --bids-derivatives")
    group.add_argument(
        "--bids-dir",
        metavar="DIR",
        help="the raw dataset, with events and tables (default: the one around or in the folder)",
    )
    lists = {
        "--participant-label": "only these participants, with or without sub-",
        "--session-label": "only these sessions",
        "--task": "the task",
        "--space": "the space, such as MNI152NLin2009cAsym",
        **({"--atlas": "the atlas of the time series"} if atlas else {}),
    }
    for flag, text in lists.items():
        group.add_argument(flag, nargs="+", action="extend", metavar="LABEL", help=text)
    group.add_argument(
        "--bids-filter",
        nargs="+",
        action="extend",
        type=_entity,
        metavar="KEY=LABEL",
        help="any other entity, such as res=2 or run=1 run=2; the label none means without it",
    )
    return group


def add_motion_argument(group: Any) -> None:
    """Add ``--max-mean-fd``. The command's options for BOLD runs bring ``--motion-format``."""
    add_option(group, describe(MotionOptions)[0])


def _entity(text: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"([A-Za-z]+)[=-](\w+)", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not like res=2.")
    return {"seg": "atlas"}.get(found[1].lower(), found[1].lower()), found[2]


def open_dataset(arguments: argparse.Namespace) -> "Dataset":
    """Open the folder that ``--bids-derivatives`` names."""
    from nipype_power.io.bids import Dataset

    return Dataset(arguments.bids_derivatives, arguments.bids_dir)


def selection_from(arguments: argparse.Namespace, *, all_sessions: bool) -> "Selection":
    """Gather the flags that select scans, and ``--exclude`` if the command has it."""
    from nipype_power.io.bids import Selection

    entities: dict[str, list[str]] = defaultdict(list)
    for flag, entity in _ENTITY_OF_FLAG.items():
        if labels := getattr(arguments, flag, None):
            entities[entity] += labels
    for entity, label in arguments.bids_filter or ():
        entities[entity].append(label)
    return Selection(
        participants=arguments.participant_label or (),
        exclude=getattr(arguments, "exclude", None) or (),
        entities=dict(entities),
        all_sessions=all_sessions,
    )


def refuse_unused(arguments: argparse.Namespace, options_class: type[Options], use: str) -> None:
    """Stop at an option that was set but would have no effect; ``use`` says what it is for."""
    for option in describe(options_class):
        value = getattr(arguments, option.name)
        if (tuple(value) if option.many else value) != option.default:
            raise InputError(f"--{option.name.replace('_', '-')} is for {use}. Leave it out.")


def refuse_selection(arguments: argparse.Namespace) -> None:
    """Stop at a flag that selects scans, in a command that was given no ``--bids-derivatives``."""
    for name in (*_ENTITY_OF_FLAG, *_OTHER_SELECTING):
        if getattr(arguments, name, None):
            raise InputError(f"--{name.replace('_', '-')} is for --bids-derivatives. Leave it out.")
