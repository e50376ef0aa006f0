"""The eye tracker's table of a run."""

from pathlib import Path

from nipype_power.io.tables import read_table
from nipype_power.io.tables.columns import read_matrix
from nipype_power.methods.arrays import Array

_GAZE_HEADERS = (("x", "y"), ("x_coordinate", "y_coordinate"), ("gaze_x", "gaze_y"))


def read_gaze(path: Path) -> Array:
    """Read the (samples, 2) horizontal and vertical gaze positions, NaN where the eye was lost."""
    table = read_table(path)
    names = next((pair for pair in _GAZE_HEADERS if table.matching(pair[0])), _GAZE_HEADERS[0])
    return read_matrix(table, [table.find(name) for name in names])
