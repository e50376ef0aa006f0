"""Flags made from options and inputs classes, and back."""

import argparse
from collections.abc import Collection
from typing import Any, TypeVar

from nipype_power.errors import InputError
from nipype_power.options.base import Option, Options, describe
from nipype_power.options.declaration import File, Inputs, Participant, describe_inputs

SomeOptions = TypeVar("SomeOptions", bound=Options)
SomeInputs = TypeVar("SomeInputs", bound=Inputs)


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


def add_inputs(
    group: Any, inputs_class: type[Inputs], sources: Any = None, required: Collection[str] = ()
) -> None:
    """Add a flag for each input. The ways to name the scans join the group of ``sources``."""
    for each in sorted(describe_inputs(inputs_class), key=lambda each: not each.form.is_source):
        settings: dict[str, Any] = {"help": each.help}
        if each.kind is bool:
            settings["action"] = "store_true"
        else:
            metavar = "X" if each.kind is float else each.form.metavar
            settings |= {"choices": each.choices} if each.choices else {"metavar": metavar}
            settings["type"] = each.kind
            settings |= {"nargs": "+", "action": "extend", "default": []} if each.many else {}
            settings |= {"nargs": "+"} if each.by_hemisphere else {}
        if each.form.is_source:
            sources.add_argument(each.flag, dest=each.name, **settings)
        elif each.flag.startswith("--"):
            group.add_argument(
                each.flag, dest=each.name, required=each.name in required, **settings
            )
        elif each.flag:
            group.add_argument(each.name, **settings | {"metavar": each.flag, "default": None})


def inputs_from(arguments: argparse.Namespace, inputs_class: type[SomeInputs]) -> SomeInputs:
    """Gather parsed flags into their inputs class, with patterns and list files expanded."""
    from nipype_power.io.paths import expand_ids, expand_paths

    values = {}
    for each in describe_inputs(inputs_class):
        value = getattr(arguments, each.name, each.default)
        if value and isinstance(each.form, Participant):
            value = expand_ids(value)
        elif value and isinstance(each.form, File):
            several = each.many or each.by_hemisphere
            paths = expand_paths(value if several else [value])
            if len(paths) > 1 and not several:
                raise InputError(f"{each.flag} takes one file, and {value} gives {len(paths)}.")
            value = paths if several else paths[0]
        values[each.name] = value
    return inputs_class(**values)
