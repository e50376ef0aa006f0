"""A flow chart of files and steps, as SVG and as DOT. Drawing it needs no Graphviz."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import networkx as nx

from nipype_power.reports.templating import render

_WIDTH, _HEIGHT, _GAP = 180, 44, 14  # pixels of a box, and between two in a row
_ROW = 78
_CHARACTERS = 25


class Box(NamedTuple):
    """A step, or a group of input files."""

    title: str
    detail: str
    is_input: bool


@dataclass(frozen=True)
class Diagram:
    """Boxes, and arrows between their positions in the list, without cycles."""

    boxes: Sequence[Box]
    arrows: Sequence[tuple[int, int]]


def render_svg(diagram: Diagram) -> str:
    """Return the diagram as an SVG element, which is also a valid file."""
    rows = _rows(diagram)
    width = max(map(len, rows), default=1) * (_WIDTH + _GAP)
    tops = {
        index: (width / 2 + (column - (len(row) - 1) / 2) * (_WIDTH + _GAP), 1 + number * _ROW)
        for number, row in enumerate(rows)
        for column, index in enumerate(row)
    }
    boxes: list[dict[str, Any]] = [
        {"x": tops[index][0], "y": tops[index][1], **box._asdict()}
        for index, box in enumerate(_printable(diagram.boxes))
    ]
    return render(
        "diagram.svg",
        boxes=boxes,
        arrows=[(tops[a][0], tops[a][1] + _HEIGHT, *tops[b]) for a, b in diagram.arrows],
        size=(width, (len(rows) - 1) * _ROW + _HEIGHT + 2),
        box_size=(_WIDTH, _HEIGHT),
        characters=_CHARACTERS,
    )


def render_dot(diagram: Diagram) -> str:
    """Return the diagram in Graphviz's language."""
    lines = ["digraph provenance {", "  node [fontname=sans];"]
    for index, box in enumerate(_printable(diagram.boxes)):
        label = "\\n".join(
            text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
            for text in (box.title, box.detail)
        )
        lines.append(f'  {index} [label="{label}", shape={"note" if box.is_input else "box"}];')
    return "\n".join([*lines, *(f"  {a} -> {b};" for a, b in diagram.arrows), "}\n"])


def _printable(boxes: Sequence[Box]) -> list[Box]:
    def clean(text: str) -> str:
        return "".join(letter if letter.isprintable() else "?" for letter in text)

    return [Box(clean(box.title), clean(box.detail), box.is_input) for box in boxes]


def _rows(diagram: Diagram) -> list[list[int]]:
    """Put each box just above the first that it feeds, and near those that it feeds."""
    upward = nx.DiGraph()
    upward.add_nodes_from(range(len(diagram.boxes)))
    upward.add_edges_from((b, a) for a, b in diagram.arrows)
    rows: list[list[int]] = []
    offsets: dict[int, float] = {}
    for generation in nx.topological_generations(upward):
        row = sorted(generation, key=lambda i: (sum(map(offsets.__getitem__, upward.pred[i])), i))
        offsets |= {index: column - (len(row) - 1) / 2 for column, index in enumerate(row)}
        rows.insert(0, row)
    return rows
