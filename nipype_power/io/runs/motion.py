"""Who moved too much."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from nipype_power.errors import InputError, name_some
from nipype_power.io.runs.nuisance import read_mean_displacement
from nipype_power.io.scans import group_by
from nipype_power.options.first_level import MotionFormat

MEAN_FD = "mean_fd"
"""The column of mean framewise displacement, in mm."""


def mean_displacements(
    participants: Sequence[str], files: Sequence[Any], motion_format: MotionFormat | None = None
) -> dict[str, float]:
    """Return the mean of each participant whose scans all have a file that tells their motion."""
    means = {
        participant: read_mean_displacement([files[row] for row in rows], motion_format)
        for participant, rows in group_by(range(len(files)), participants.__getitem__).items()
        if all(files[row] for row in rows)
    }
    return {participant: mean for participant, mean in means.items() if math.isfinite(mean)}


def moved_beyond(
    limit: float | None, mean_fd: Mapping[str, float], scanned: Sequence[str]
) -> dict[str, str]:
    """Return the reason to leave out each of those who moved more than the limit."""
    if limit is None or not scanned:
        return {}
    if unknown := [name for name in scanned if name not in mean_fd]:
        raise InputError(
            f"The head motion of {name_some(unknown)} is not known: neither a motion file nor a "
            f"column {MEAN_FD} has it. Exclude them, or drop --max-mean-fd."
        )
    if (least := min(mean_fd[name] for name in scanned)) > limit:
        raise InputError(
            f"Everyone moved more than {limit:g} mm; the least mean framewise displacement is "
            f"{least:.2g} mm. Raise --max-mean-fd."
        )
    reason = f"mean framewise displacement above {limit:g} mm"
    return {name: reason for name, mean in mean_fd.items() if mean > limit}
