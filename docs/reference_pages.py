"""Sphinx directives that write the reference from the interfaces and the parser themselves."""

import argparse
import inspect
from collections.abc import Iterator
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from nipype_power import interfaces
from nipype_power.cli.app import build_parser


def _section(title: str, *content: nodes.Node) -> nodes.section:
    return nodes.section("", nodes.title(text=title), *content, ids=[nodes.make_id(title)])


def _traits(spec: Any) -> Iterator[nodes.definition_list_item]:
    listed = sorted(spec.traits(transient=None).items(), key=lambda item: not item[1].mandatory)
    for name, trait in listed:
        term = nodes.term("", "", nodes.literal(text=name))
        if trait.mandatory:
            term += nodes.Text(" (required)")
        elif trait.usedefault:
            term += nodes.Text(f" = {getattr(spec, name)!r}")
        choices = getattr(trait.handler, "values", None)
        text = f"{trait.desc}; one of {', '.join(map(str, choices))}" if choices else trait.desc
        yield nodes.definition_list_item("", term, nodes.definition("", nodes.paragraph(text=text)))


class Interfaces(SphinxDirective):
    """A section for each node: its docstring, inputs and outputs."""

    def run(self) -> list[nodes.Node]:
        """Return the sections."""
        sections: list[nodes.Node] = []
        for name in interfaces.__all__:
            interface = getattr(interfaces, name)
            summary, _, details = inspect.getdoc(interface).partition("\n\n")
            section = _section(name, nodes.paragraph(text=summary))
            if details:
                section += nodes.literal_block(text=details, language="text")
            specs = {"Inputs": interface().inputs, "Outputs": interface.output_spec()}
            for title, spec in specs.items():
                section += [nodes.rubric(text=title), nodes.definition_list("", *_traits(spec))]
            sections.append(section)
        return sections


class Commands(SphinxDirective):
    """A section for each command, with its help."""

    def run(self) -> list[nodes.Node]:
        """Return the sections."""
        actions = build_parser()._actions
        (commands,) = (item for item in actions if isinstance(item, argparse._SubParsersAction))
        return [
            _section(name, nodes.literal_block(text=parser.format_help(), language="text"))
            for name, parser in commands.choices.items()
        ]


def setup(app: Sphinx) -> None:
    """Register the directives."""
    app.add_directive("interfaces", Interfaces)
    app.add_directive("commands", Commands)
