"""Flags made from options classes, and the checked paths that flags take."""

import argparse
from pathlib import Path
from typing import Any, TypeVar

from nipype_power.errors import InputError
from nipype_power.options.base import Option, Options, describe

SomeOptions = TypeVar("SomeOptions", bound=Options)


def existing_file(text: str) -> str:
    """Return the path if it names a file; for use as a flag's ``type``."""
    if not Path(text).is_file():
        reason = "is a folder, not a file" if Path(text).is_dir() else "does not exist"
        raise argparse.ArgumentTypeError(f"{text} {reason}. Check the path.")
    return text


def add_option(group: Any, option: Option, flag: str | None = None) -> None:
    """Add one option's flag to a parser or group; by default it is named like the option."""
    flag = flag or f"--{option.name.replace('_', '-')}"
    text = option.help.replace("%", "%%")
    if option.kind is bool:
        action = argparse.BooleanOptionalAction if option.default else "store_true"
        text += " (default: yes)" if option.default else ""
        group.add_argument(flag, dest=option.name, action=action, default=option.default, help=text)
        return
    if option.default not in (None, ()):
        shown = " ".join(map(str, option.default)) if option.many else option.default
        text += f" (default: {shown})"
    group.add_argument(
        flag,
        dest=option.name,
        type=option.kind,
        choices=option.choices or None,
        nargs="+" if option.many else None,
        default=option.default,
        metavar=None if option.choices else {int: "N", float: "X", str: "TEXT"}[option.kind],
        help=text,
    )


def add_options(parser: argparse.ArgumentParser, options_class: type[Options], title: str) -> None:
    """Add a group with a flag for each option."""
    group = parser.add_argument_group(title)
    for option in describe(options_class):
        add_option(group, option)


def options_from(arguments: argparse.Namespace, options_class: type[SomeOptions]) -> SomeOptions:
    """Gather parsed flags into their options class, naming the flag of a value out of range."""
    values = {option.name: getattr(arguments, option.name) for option in describe(options_class)}
    try:
        return options_class(**values)
    except InputError as error:
        name, _, rest = str(error).partition(" ")
        flag = f"--{name.replace('_', '-')}" if name in values else name
        raise InputError(f"{flag} {rest}") from None
