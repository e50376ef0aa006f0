"""The HTML page: one file that needs no network."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from nipype_power import __version__
from nipype_power.io.anatomy.template import package_folder
from nipype_power.reports.diagram import Diagram, render_svg
from nipype_power.reports.templating import render

_BRAINSPRITE_FOLDERS = "_assets/js", "plotting/data/js"  # in newer and older nilearn


def render_page(reports: Sequence[Mapping[str, Any]], provenance: Diagram | None = None) -> str:
    """Return the page for one or more results of `Report.as_json`."""
    svg = provenance and render_svg(provenance)
    blocks = [block for own in reports for part in own["sections"] for block in part["blocks"]]
    has_viewer = any(isinstance(block, dict) and "places" in block for block in blocks)
    script = viewer_script() if has_viewer else ""
    # The browser runs this very script and no other.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    values = {"provenance": svg, "version": __version__, "script": script, "digest": digest}
    return render("report.html", reports=reports, **values)


def viewer_script() -> str:
    """Return brainsprite and its start, or nothing if nilearn no longer has it."""
    for folder in _BRAINSPRITE_FOLDERS:
        if (library := package_folder("nilearn") / folder / "brainsprite.min.js").exists():
            files = library, Path(__file__).parent / "templates" / "viewer.js"
            return ";\n".join(file.read_text(encoding="utf-8") for file in files)
    return ""
