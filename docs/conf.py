"""Sphinx settings."""

import os
import sys
from pathlib import Path

from nipype_power import __version__

os.environ["NIPYPE_NO_ET"] = "1"
sys.path.insert(0, str(Path(__file__).parent))

project = html_title = "nipype-power"
release = __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "reference_pages"]
html_theme = "furo"
html_show_copyright = False
default_role = "code"
autodoc_typehints = "none"
napoleon_use_ivar = True
myst_heading_anchors = 3
autodoc_default_options = {"exclude-members": "set_fit_request, set_score_request"}
