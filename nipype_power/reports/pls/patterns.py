"""The pictures and the peak table of a latent variable's brain pattern."""

import numpy as np

from nipype_power.io.pls_patterns import shown_patterns
from nipype_power.io.spaces import Space
from nipype_power.methods.pls import PLSResult
from nipype_power.reports.brain import Panel, glass_blocks, map_figure, viewer_blocks
from nipype_power.reports.content import Figure, Table, Viewer
from nipype_power.reports.peaks import Rows, peak_table


def pattern_blocks(
    space: Space, result: PLSResult, lv: int, peaks: Rows, alpha: float
) -> list[Figure | Viewer | Table]:
    """Draw an LV's brain pattern, and list where it passes FWE control."""
    (label, patterns), name = shown_patterns(result), f"lv{lv + 1}"
    caption = "Bootstrap ratios say how stable each salience is; they are not z scores."
    if label == "salience":
        caption = "Brain saliences."
    if np.isfinite(result.p_fwe[0, lv]):
        caption += f" Marked {space.unit}s have FWE p ≤ {alpha:g}."
    panel = Panel(name.upper(), patterns[:, lv], result.p_fwe[:, lv] <= alpha)
    passed = f"Where the saliences of {panel.title} have FWE p ≤ {alpha:g}."
    return [
        *glass_blocks(f"{name}Glass", space, [panel], label),
        map_figure(f"{name}Map", caption, space, [panel], label=label),
        *([peak_table(passed, space, {name: peaks}, label.capitalize())] if peaks else []),
        *(viewer_blocks(space, panel, peaks, label) if lv == 0 else []),
    ]
