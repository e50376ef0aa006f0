"""The traits that declared options, inputs and headline numbers become."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

from nipype.interfaces.base import File, InputMultiObject, traits

from nipype_power.io.digests import leaves
from nipype_power.options import declaration
from nipype_power.options.base import Option
from nipype_power.options.declaration import Input

_TRAITS = {bool: traits.Bool, int: traits.Int, float: traits.Float, str: traits.Str}


class InputFile(File):
    """An existing file, kept as an absolute path. A symbolic link keeps its own name."""

    def __init__(self, **metadata: Any) -> None:
        super().__init__(**{"exists": True, **metadata})

    def validate(self, objekt: Any, name: str, value: Any, return_pathlike: bool = False) -> Any:
        """Check the path and make it absolute, since a node runs in another folder."""
        if isinstance(value, list) and len(found := list(leaves(value))) == 1:
            (value,) = found  # such as the t_maps of one measure
        return os.path.abspath(super().validate(objekt, name, value))  # noqa: PTH100


class _Files(InputFile):
    """A file, or a list of them: one for each hemisphere, or what a JoinNode gets as one item."""

    def validate(self, objekt: Any, name: str, value: Any, return_pathlike: bool = False) -> Any:
        if isinstance(value, list | tuple) and len(value) > 1:
            return [self.validate(objekt, name, item) for item in value]
        return None if value is None and self.has_gaps else super().validate(objekt, name, value)


class _Labels(traits.BaseStr):
    """A text, or the list that a JoinNode gets as one item."""

    def validate(self, objekt: Any, name: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self.validate(objekt, name, item) for item in value]
        return super().validate(objekt, name, value)


class _FlatList(InputMultiObject):
    """One item, or lists of items to any depth, as JoinNodes and MapNodes make them."""

    def validate(self, objekt: Any, name: str, value: Any) -> Any:
        flat = list(leaves(value)) if isinstance(value, list | tuple) else value
        return super().validate(objekt, name, flat)


def many_files(*, has_gaps: bool = False, **metadata: Any) -> InputMultiObject:
    """Return the trait for existing files. With ``has_gaps``, an item may be None."""
    return _FlatList(_Files(has_gaps=has_gaps), **metadata)


def many_labels(**metadata: Any) -> InputMultiObject:
    """Return the trait for texts, such as IDs or columns."""
    return _FlatList(_Labels(), **metadata)


def option_trait(option: Option) -> Any:
    """Return the trait of an option, with its default and its choices or range."""
    metadata = {
        "desc": option.help,
        "usedefault": True,
        "nohash": option.name == "num_threads" or None,
        "is_option": True,
        "is_setting": True,
    }
    if option.optional:
        wrapped = traits.CList(_value_trait(option)) if option.many else _value_trait(option)
        return traits.Union(None, wrapped, default_value=option.default, **metadata)
    if option.many:
        return traits.CList(_value_trait(option), value=list(option.default), **metadata)
    return _value_trait(option, option.default, **metadata)


def _value_trait(declared: Option, *default: Any, **metadata: Any) -> Any:
    """Return the trait of a single value, within its choices or range."""
    if declared.choices:
        return traits.Enum(*default, declared.choices, **metadata)
    if not (allowed := declared.range):
        return _TRAITS[declared.kind](*default, **metadata)
    low, high = (
        declared.kind(x) if math.isfinite(x) else None for x in (allowed.low, allowed.high)
    )
    exclusive = {"exclude_low": allowed.exclusive, "exclude_high": allowed.exclusive}
    return traits.Range(low, high, *default, **exclusive, **metadata)


def input_trait(declared: Input, others: Sequence[Input], *, mandatory: bool) -> Any:
    """Return the trait of an input, tied to the ``others`` that it excludes or needs."""
    form = declared.form
    metadata: dict[str, Any] = {"desc": declared.help, "mandatory": mandatory or None}
    metadata["is_setting"] = (
        isinstance(form, declaration.ColumnName | declaration.ModelTerm) or None
    )
    if declared.kind is bool:  # it always has a value, and so cannot require another
        return traits.Bool(declared.default, usedefault=True, **metadata)
    has_gaps = isinstance(form, declaration.File) and form.has_gaps
    # A derivatives folder's motion files reach every analysis, also one of maps.
    if form.needs and not has_gaps:
        metadata["requires"] = [form.needs]
    if declared.lists_scans:
        metadata["xor"] = [x.name for x in others if x.lists_scans and x != declared] or None
    if not isinstance(form, declaration.File):
        return many_labels(**metadata) if declared.many else _value_trait(declared, **metadata)
    if declared.many:
        return many_files(has_gaps=has_gaps, **metadata)
    return _Files(**metadata) if declared.by_hemisphere else InputFile(**metadata)


def from_results(kind: type, place: str, desc: str) -> Any:
    """Return an output that `Analysis` fills from its results.

    Parameters
    ----------
    kind : {int, float, str, bool}
    place : str
        The keys that lead to it in ``results.json``, such as ``power.sample_size``. A ``*`` stands
        for each entry, and makes the output a list; ``0`` is the first of a list.
        ``|`` separates places to try in turn.
    desc : str
        What the number is.
    """
    item = traits.CFloat if kind is float else traits.Union
    arguments = () if kind is float else (None, _TRAITS[kind]())
    if "*" in place:
        return traits.List(item(*arguments), desc=desc, place=place, number_type=kind)
    return item(*arguments, desc=desc, place=place, number_type=kind)


def read_headlines(spec: Any, results: Mapping[str, Any]) -> dict[str, Any]:
    """Return an output spec's headlines. What the results lack is NaN, or None if no float."""
    headlines = {}
    for name, trait in spec.traits(place=lambda place: place).items():
        found = [_values_at(results, place) for place in trait.place.split("|")]
        known = next((own for own in found if any(x is not None for x in own)), found[0])
        lacking = math.nan if trait.number_type is float else None
        values = [lacking if value is None else trait.number_type(value) for value in known]
        headlines[name] = values if "*" in trait.place else values[0]
    return headlines


def _values_at(results: Mapping[str, Any], place: str) -> list[Any]:
    found: list[Any] = [results]
    for key in place.split("."):
        found = [entry for value in found for entry in _entries(value, key)]
    return found


def _entries(value: Any, key: str) -> list[Any]:
    if key == "*":
        return list(value.values() if isinstance(value, Mapping) else value or ())
    if key == "0":
        return [value[0] if value else None]
    return [value.get(key) if value else None]
