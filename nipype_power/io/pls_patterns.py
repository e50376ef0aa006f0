"""What passes in the brain patterns of a PLS, as maps and as peaks."""

from typing import Any

import numpy as np

from nipype_power.io.anatomy.peaks import peak_rows
from nipype_power.io.spaces import Space
from nipype_power.methods.arrays import Array
from nipype_power.methods.findings import group_findings
from nipype_power.methods.pls import PLSResult


def shown_patterns(result: PLSResult) -> tuple[str, Array]:
    """Return the (features, LVs) values that are shown, and their name."""
    if np.isnan(result.bootstrap_ratios).all():
        return "salience", result.brain_saliences
    return "bootstrap ratio", result.bootstrap_ratios


def thresholded(result: PLSResult, alpha: float) -> Array:
    """Return the (features, LVs) patterns where they pass FWE, else 0; NaN if untested."""
    return np.where(
        np.isnan(result.p_fwe), np.nan, shown_patterns(result)[1] * (result.p_fwe <= alpha)
    )


def pls_peaks(space: Space, result: PLSResult, alpha: float) -> dict[int, list[dict[str, Any]]]:
    """Return the `peak_rows` of what passes in each LV, by its number from 1."""
    graph = space.graph() if (result.p_fwe <= alpha).any() else None
    return {
        lv: peak_rows(space, group_findings(p, alpha, values, values, graph), values, p)
        for lv, (values, p) in enumerate(
            zip(shown_patterns(result)[1].T, result.p_fwe.T, strict=True), 1
        )
    }
