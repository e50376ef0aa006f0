"""The HTML page: one file that needs no network."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import jinja2

from nipype_power import __version__


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("nipype_power.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render_page(reports: Sequence[Mapping[str, Any]]) -> str:
    """Return the page for one or more results of `Report.as_json`."""
    return _templates().get_template("report.html").render(reports=reports, version=__version__)
