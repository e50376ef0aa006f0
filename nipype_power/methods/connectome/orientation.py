"""Telling parcels from frames in tables that do not say which is which."""

from collections.abc import Sequence

import numpy as np

from nipype_power.methods.arrays import Array, correlate
from nipype_power.methods.connectome.edges import node_pairs
from nipype_power.methods.connectome.frames import connectivity

CLEAR_LEAD = 0.15
_FEWEST_SCANS, _FEWEST_ENTRIES, _MOST_ENTRIES = 3, 8, 60


def lead_of_columns(tables: Sequence[Array]) -> float:
    """Return how much more the columns behave like parcels than the rows do; 0 if unknown.

    Parcels correlate in a pattern that people share. Frames only correlate by their distance.
    """
    if len(tables) < _FEWEST_SCANS or min(min(table.shape) for table in tables) < _FEWEST_ENTRIES:
        return 0.0
    filled = [np.nan_to_num(table) for table in tables]
    return _shared_pattern(filled) - _shared_pattern([table.T for table in filled])


def _shared_pattern(tables: Sequence[Array]) -> float:
    width = min(table.shape[1] for table in tables)
    # Spread over the table, since neighboring parcels may all be of one network.
    columns = np.arange(0, width, -(-width // _MOST_ENTRIES))
    size = len(columns)
    edges = np.nan_to_num([connectivity(table[:, columns]) for table in tables]).T
    distances = np.diff(node_pairs(size), axis=0)[0]
    for distance in range(1, size):
        edges[distances == distance] -= edges[distances == distance].mean(axis=0)
    first, second = node_pairs(len(tables))
    return float(correlate(edges[:, first], edges[:, second]).mean())
