"""How large a sample's connectivity will be, from the files' names and one of the files."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nipype_power.io.connectome.grids import read_parcel_matrix
from nipype_power.io.names import participant_in
from nipype_power.io.sizes import table_size
from nipype_power.io.tables import is_table

_LARGEST_PROBED_BYTES = 2**24
# Measured with benchmarks/memory/connectomes.py.
_BYTES_PER_PARSED_NUMBER, _COPIES_OF_TEXT = 20, 3


class ConnectomeSize(NamedTuple):
    """A sample's counts, and the peak memory while a table of everyone's edges is parsed."""

    n_scans: int
    n_participants: int
    n_edges: int
    parsing_gb: float = 0

    def edges_gb(self, *, averaged: bool) -> float:
        """Return the size of the edges in single precision: a row a scan, or a participant."""
        return 4 * self.n_edges * (self.n_participants if averaged else self.n_scans) / 2**30


def connectome_size(paths: Sequence[str], *, frames_in_columns: bool = False) -> ConnectomeSize:
    """Measure time series or matrices in a file for each scan, or tables with a row for each."""
    if _is_table_of_everyone(paths[0]):
        n_bytes, n_rows, n_cells = map(sum, zip(*map(table_size, paths), strict=True))
        parsing = _COPIES_OF_TEXT * n_bytes + _BYTES_PER_PARSED_NUMBER * n_cells
        return ConnectomeSize(n_rows, n_rows, n_cells // max(n_rows, 1), parsing / 2**30)
    n_parcels = read_parcel_matrix(paths[0]).values.shape[0 if frames_in_columns else 1]
    n_participants = len({participant_in(path) or path for path in paths})
    return ConnectomeSize(len(paths), n_participants, n_parcels * (n_parcels - 1) // 2)


def _is_table_of_everyone(path: str) -> bool:
    if participant_in(path) or not is_table(path):
        return False
    return Path(path).stat().st_size > _LARGEST_PROBED_BYTES or read_parcel_matrix(path).has_ids
