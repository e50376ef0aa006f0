"""The Inputs and Outputs of a builder's docstring, written from its nodes' specs."""

import inspect
import textwrap
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from nipype_power.interfaces.jobs import SplitInputSpec
from nipype_power.options import ReadingOptions
from nipype_power.options.base import describe

Builder = TypeVar("Builder", bound=Callable[..., Any])


def with_fields(
    *interfaces: Any, outputs: Any = None, but: Collection[str] = (), also: Any = None
) -> Callable[[Builder], Builder]:
    """Return a decorator that lists the fields of a builder's ``inputnode`` and ``outputnode``.

    Parameters
    ----------
    *interfaces : Step classes
        Those whose data inputs and outputs the workflow has.
    outputs : Step class, optional
        The one whose outputs it has, if that is another.
    but : collection of str
        Inputs that the builder sets itself.
    also : Options class, optional
        Options that are fields, as `ReadingOptions` always are.
    """
    hidden = {*SplitInputSpec.class_trait_names(), *but}
    as_fields = {x.name for own in (ReadingOptions, also) if own for x in describe(own)}
    inputs = {
        name: trait
        for interface in interfaces
        for name, trait in interface.input_spec.class_traits(transient=None).items()
        if name not in hidden and (name in as_fields or not trait.is_option)
    }
    results = {
        name: trait
        for interface in ([outputs] if outputs else interfaces)
        for name, trait in interface.output_spec.class_traits(transient=None).items()
    }

    def decorate(builder: Builder) -> Builder:
        parts = inspect.getdoc(builder), _section("Inputs", inputs), _section("Outputs", results)
        builder.__doc__ = "\n\n".join(filter(None, parts))
        return builder

    return decorate


def _section(title: str, fields: Mapping[str, Any]) -> str:
    indents: dict[str, Any] = {"initial_indent": " " * 4, "subsequent_indent": " " * 4}
    entries = (f"{name}\n{textwrap.fill(x.desc, 96, **indents)}" for name, x in fields.items())
    return "\n".join([title, "-" * len(title), *entries])
