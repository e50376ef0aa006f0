"""The HTML page: one file that needs no network."""

from collections.abc import Mapping, Sequence
from typing import Any

from nipype_power import __version__
from nipype_power.reports.diagram import Diagram, render_svg
from nipype_power.reports.templating import render


def render_page(reports: Sequence[Mapping[str, Any]], provenance: Diagram | None = None) -> str:
    """Return the page for one or more results of `Report.as_json`."""
    svg = provenance and render_svg(provenance)
    return render("report.html", reports=reports, provenance=svg, version=__version__)
