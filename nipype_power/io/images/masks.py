"""Which features the values of a user's mask select."""

from pathlib import Path

import numpy as np

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array

_RESIDUE = 1e-3  # of the largest value
_OVERSHOOT = 0.5  # of a spline, beyond 0 and 1
_CLEAR_CUT = 0.05  # of the largest value


def selected_by(values: Array, path: str | Path, *, merge_labels: bool = False) -> Array:
    """Return what is inside a mask: its non-zero values or, of fractions, those from 0.5.

    An atlas is refused unless ``merge_labels``, since the user may have meant only some regions.
    """
    largest = np.abs(values).max()
    if not largest:
        raise InputError(
            f"The mask {path} is empty where the images lie. Check it, and that it is in the same "
            "space."
        )
    inside = np.abs(values) > _RESIDUE * min(largest, 1)
    levels = np.unique(values[inside])
    if np.ptp(levels) < _RESIDUE * largest:
        return inside
    if np.abs(levels - levels.round()).max() < _RESIDUE:
        if merge_labels:
            return inside
        raise InputError(
            f"The mask {path} holds {len(set(levels.round()))} different labels, as an atlas or a "
            "map of percentages does. Give a binary mask of the regions that you mean. Only the "
            "--search-mask of power takes all regions of an atlas together."
        )
    if levels[0] > -_OVERSHOOT and 0.5 <= levels[-1] < 1 + _OVERSHOOT:
        return values >= 0.5
    if np.abs(levels).min() < _CLEAR_CUT * largest:
        raise InputError(
            f"The mask {path} holds values from {levels[0]:.3g} to {levels[-1]:.3g} that fade into "
            "0, so it has no edge. Give a binary mask."
        )
    return inside  # a thresholded statistic
