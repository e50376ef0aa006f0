"""Sphinx directives that write the reference from the interfaces and the parser themselves."""

import argparse
import inspect
from collections.abc import Iterator
from typing import Any

from docutils import nodes
from nipype.interfaces.base import traits
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from nipype_power import interfaces
from nipype_power.cli.app import build_parser

_PLUMBING = {
    *("CheckRuns", "GroupRuns", "ScanSummary", "ResultsIndex", "GroupDecoding", "GroupSearchlight"),
    *("DrawSubsamples", "CompareSubsamples", "StabilitySummary"),
    *("PreparePrediction", "PredictionBlock", "PredictionSummary"),
    *("PrepareSearchlight", "SearchlightBlock", "SearchlightSummary"),
    *("PrepareAnalysis", "AnalysisBlock"),
}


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
        text = "; ".join([trait.desc, *_limits(trait.handler), *_ties(trait)])
        yield nodes.definition_list_item("", term, nodes.definition("", nodes.paragraph(text=text)))


def _limits(handler: Any) -> Iterator[str]:
    """Give the choices or the range of a trait, or of its items."""
    if isinstance(handler, traits.Enum):
        yield f"one of {', '.join(map(str, handler.values))}"
    elif isinstance(handler, traits.Range):
        yield handler.full_info(None, "", None)
    elif isinstance(handler, traits.List | traits.Union):
        for inner in handler.inner_traits():
            yield from _limits(inner.handler)


def _ties(trait: Any) -> list[str]:
    ties = {"not with": trait.xor, "only with": trait.requires}
    return [f"{how} {', '.join(names)}" for how, names in ties.items() if names]


class Interfaces(SphinxDirective):
    """A section for each ``public`` or ``plumbing`` node: its docstring, inputs and outputs."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        """Return the sections."""
        sections: list[nodes.Node] = []
        for name in interfaces.__all__:
            if (name in _PLUMBING) != (self.arguments[0] == "plumbing"):
                continue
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
    """Register the directives, and the sections that builders' docstrings have."""
    app.config.napoleon_custom_sections = [("Inputs", "params_style"), ("Outputs", "params_style")]
    app.add_directive("interfaces", Interfaces)
    app.add_directive("commands", Commands)
