"""How a data input is declared: its flag, its trait and its name in messages come from one line."""

import dataclasses
import os
import typing
from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Any, ClassVar

from nipype_power.errors import InputError
from nipype_power.options.base import Option, Options, describe, describe_field

One = str | None
Many = Sequence[str]


@dataclass(frozen=True)
class Form:
    """What an input's values are.

    Attributes
    ----------
    flag : str, optional
        If it is not named like the input; empty if only nodes have the input.
    is_source : bool
        Whether it is one of the ways to name the scans, which exclude each other.
    needs : str, optional
        Another input, without which it has no use.
    """

    flag: str | None = None
    _: KW_ONLY
    is_source: bool = False
    needs: str | None = None
    metavar: ClassVar[str] = "LABEL"


@dataclass(frozen=True)
class File(Form):
    """Existing files. With ``has_gaps``, None stands for a scan that has none.

    With ``by_hemisphere``, an input of one file takes a list of two as well.
    """

    has_gaps: bool = False
    by_hemisphere: bool = False
    metavar = "FILE"


@dataclass(frozen=True)
class ColumnName(Form):
    """Columns of the participants table, and the ``role`` that they have in the design."""

    role: str | None = None
    metavar = "COLUMN"


class ModelTerm(Form):
    """Terms of the model, such as contrasts, which name nobody."""


class Folder(Form):
    """A folder."""

    metavar = "DIR"


class Entity(Form):
    """BIDS entities with their labels."""

    metavar = "KEY=LABEL"


class Participant(Form):
    """Participant IDs."""

    metavar = "ID"


@dataclass(frozen=True)
class Input(Option):
    """One field of an inputs class: what an option has, and the ``form`` of its values."""

    form: Form

    @property
    def by_hemisphere(self) -> bool:
        """Whether it takes a left and a right file in place of one."""
        return isinstance(self.form, File) and self.form.by_hemisphere

    @property
    def lists_scans(self) -> bool:
        """Whether it is a list of the scans' files, of which a node takes one."""
        return isinstance(self.form, File) and self.form.is_source

    @property
    def flag(self) -> str:
        """What the command line calls it."""
        return super().flag if self.form.flag is None else self.form.flag


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """Base of all inputs classes.

    A field is ``name: Annotated[type, "help", Form(...)] = default``. The type is that of an
    option, with its `Range`, or `Many`, which takes one value too.
    """

    def __post_init__(self) -> None:
        for each in describe_inputs(type(self)):
            value = getattr(self, each.name)
            if each.many:
                items = [value] if isinstance(value, str | os.PathLike) else value
                value = [item if item is None else str(item) for item in items]
            elif each.by_hemisphere and isinstance(value, list | tuple):
                value = str(value[0]) if len(value) == 1 else list(map(str, value)) or None
            elif isinstance(value, os.PathLike):
                value = str(value)
            elif each.range or each.choices:
                each.check(value, each.flag)
            object.__setattr__(self, each.name, value)

    def given(self) -> dict[str, Any]:
        """Return the inputs that differ from their defaults."""
        return {
            field.name: value
            for field in dataclasses.fields(self)
            if (value := getattr(self, field.name)) not in (field.default, [])
        }

    def roles(self) -> dict[str, list[str]]:
        """Return the columns that are named, by their role."""
        return {
            each.form.role: value if each.many else [value]
            for each in describe_inputs(type(self))
            if isinstance(each.form, ColumnName)
            and each.form.role
            and (value := getattr(self, each.name))
        }

    def refuse_unused(self) -> None:
        """Raise `InputError` for an input that is set without the one that it needs."""
        declared = {each.name: each for each in describe_inputs(type(self))}
        for name in self.given():
            if (needed := declared[name].form.needs) and not getattr(self, needed):
                raise InputError(
                    f"{declared[name].flag} only goes with {declared[needed].flag}. Leave it out."
                )


def describe_inputs(inputs_class: type[Inputs]) -> tuple[Input, ...]:
    """Return the inputs that a class declares, in order."""
    return tuple(map(_describe_input, dataclasses.fields(inputs_class)))


@cache
def _describe_input(field: dataclasses.Field[Any]) -> Input:
    forms = (extra for extra in typing.get_args(field.type) if isinstance(extra, Form))
    return Input(**vars(describe_field(field)), form=next(forms, Form()))


def refuse_set(settings: Options | Inputs, why: str, *, but: Collection[str] = ()) -> None:
    """Raise `InputError` if any option or input, ``but`` for some, is set though it has no use."""
    kind = type(settings)
    declared = describe_inputs(kind) if issubclass(kind, Inputs) else describe(kind)
    for each in declared:
        if each.name not in but and getattr(settings, each.name) not in (each.default, []):
            raise InputError(f"{each.flag} {why}. Leave it out.")
