"""How an option is declared, described and checked."""

import dataclasses
import math
import numbers
import typing
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal

from nipype_power.errors import InputError

Tail = Literal["both", "positive", "negative"]
Relabeling = Literal["auto", "sign-flip", "permute"]
MAX_COUNT = 1_000_000


@dataclass(frozen=True)
class Range:
    """The values that a number may take. ``exclusive`` leaves out both ends.

    Beyond ``limit`` a value has a meaning but is surely a slip, and would run for days or fill the
    memory. Whole numbers have `MAX_COUNT` by default.
    """

    low: float = -math.inf
    high: float = math.inf
    exclusive: bool = False
    limit: float | None = None

    def __contains__(self, value: Any) -> bool:
        if self.exclusive:
            return self.low < value < self.high
        return self.low <= value <= self.high and abs(value) != math.inf

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"{'above' if self.exclusive else 'at least'} {self.low:g}"
        return f"{'strictly ' if self.exclusive else ''}between {self.low:g} and {self.high:g}"


PROPORTION = Range(0, 1, exclusive=True)
POSITIVE = Range(0, exclusive=True)
FWHM_MM = Range(0, limit=100)
RADIUS_MM = Range(0, exclusive=True, limit=100)


@dataclass(frozen=True)
class Option:
    """One field of an options or inputs class, in the form that traits and flags are made from."""

    name: str
    kind: type
    default: Any
    help: str
    range: Range | None
    choices: tuple[str, ...]
    many: bool
    optional: bool

    @property
    def limit(self) -> float:
        """See `Range`."""
        return (self.range and self.range.limit) or (MAX_COUNT if self.kind is int else math.inf)

    @property
    def flag(self) -> str:
        """What the command line calls it."""
        return f"--{self.name.replace('_', '-')}"

    def check(self, value: Any, called: str | None = None) -> None:
        """Raise `InputError` unless it can take this value; by default it goes by its name."""
        if value is None and self.optional:
            return
        accepted = {int: numbers.Integral, float: numbers.Real}.get(self.kind, self.kind)
        for item in value if self.many else [value]:
            if self.choices and item not in self.choices:
                wanted = f"one of {', '.join(self.choices)}"
            elif not isinstance(item, accepted):
                wanted = f"of type {self.kind.__name__}"
            elif self.range and item not in self.range:
                wanted = str(self.range)
            elif self.range and item not in Range(high=self.limit):
                wanted = f"at most {self.limit:,}"
            else:
                continue
            raise InputError(f"{called or self.name} must be {wanted}, not {item!r}.")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Base of all options classes.

    A field is ``name: Annotated[type, "help", Range(...)] = default``. The type is ``bool``,
    ``int``, ``float``, ``str`` or a ``Literal`` of strings, alone, as ``tuple[type, ...]`` or as
    ``type | None``.
    """

    def __post_init__(self) -> None:
        for option in describe(type(self)):
            value = getattr(self, option.name)
            option.check(value)
            if option.many:
                object.__setattr__(self, option.name, tuple(value))

    def as_dict(self) -> dict[str, Any]:
        """Return the options as keyword arguments."""
        return dataclasses.asdict(self)


def describe(options_class: type[Options]) -> tuple[Option, ...]:
    """Return the options that a class declares, in order."""
    return tuple(map(describe_field, dataclasses.fields(options_class)))


@cache
def describe_field(field: dataclasses.Field[Any]) -> Option:
    """Read a field's type, help and range from its annotation."""
    kind, help_text, *extras = typing.get_args(field.type)
    optional = typing.get_origin(kind) in (typing.Union, UnionType)
    if optional:
        (kind,) = set(typing.get_args(kind)) - {NoneType}
    many = typing.get_origin(kind) in (tuple, Sequence)
    if many:
        kind = typing.get_args(kind)[0]
    choices = typing.get_args(kind)
    return Option(
        name=field.name,
        kind=str if choices else kind,
        default=field.default,
        help=help_text,
        range=next((extra for extra in extras if isinstance(extra, Range)), None),
        choices=choices,
        many=many,
        optional=optional,
    )


@dataclass(frozen=True, kw_only=True)
class RunOptions(Options):
    """What every node takes."""

    seed: Annotated[int, "seed of all random draws", Range(0, limit=math.inf)] = 0
    num_threads: Annotated[
        int, "threads to use; never changes a result", Range(1, limit=10_000)
    ] = 1


@dataclass(frozen=True, kw_only=True)
class PermutationOptions(Options):
    """What every permutation test takes."""

    n_permutations: Annotated[int, "number of permutations; 0 skips the test", Range(0)] = 1000
    alpha: Annotated[float, "significance level", PROPORTION] = 0.05


@dataclass(frozen=True, kw_only=True)
class ConfoundOptions(Options):
    """How confounds are removed."""

    curved_confounds: Annotated[
        bool,
        "if the score depends nonlinearly on a confound, also regress out that confound's rank "
        "and square",
    ] = True


@dataclass(frozen=True, kw_only=True)
class StandardErrorOptions(Options):
    """What every parametric test across participants takes."""

    standard_errors: Annotated[
        Literal["robust", "classical"],
        "standard errors of the parametric p values (uncorrected, FDR, random field theory); "
        "robust is the sandwich estimator, and classical is valid only for unrelated participants "
        "of equal variance",
    ] = "robust"


@dataclass(frozen=True, kw_only=True)
class RelabelingOptions(ConfoundOptions, PermutationOptions):
    """What every test across participants takes."""

    relabeling: Annotated[
        Relabeling,
        "how the null distribution is drawn: auto flips the signs of residuals, unless you supply "
        "permutations; sign-flip always does, and in regress refits the confounds at each "
        "feature; permute (Freedman-Lane) is valid only if all participants have equal variance",
    ] = "auto"
