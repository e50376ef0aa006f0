"""Ready connectivity: a matrix for each scan, or a table with a row for each participant."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.connectome.grids import parcel_order, read_parcel_matrix
from nipype_power.io.maps import list_maps
from nipype_power.io.names import participant_in
from nipype_power.io.scans import Scan
from nipype_power.io.spaces.edges import BETWEEN_PARCELS, EdgeSpace
from nipype_power.io.tables import is_table
from nipype_power.io.tables.matrices import NamedMatrix, numbered, read_numbers
from nipype_power.io.tables.writing import write_matrix
from nipype_power.methods.arrays import Array
from nipype_power.methods.connectome.edges import count_nodes, fisher_z, to_edges, to_matrix

_LARGEST_SCAN_BYTES = 2**26
_FEWEST_ROWS = 3
_ROUNDING = 1e-3


def matrices_of(scans: Sequence[Scan]) -> Iterator[NamedMatrix]:
    """Give each scan's square and symmetric matrix, from its file or its row of a table."""
    tables = {}
    for scan in scans:
        path = str(scan.path)
        if source := scan.opened:
            if path not in tables:
                space = source.space()
                rows = np.asarray(source.read(space, keep_zeros=True))
                tables[path] = rows, *_parcels_of(space.names, path)  # type: ignore[attr-defined]
            rows, parcels, order = tables[path]
            yield NamedMatrix(path, to_matrix(rows[scan.index, order]), parcels)
            continue
        matrix = read_parcel_matrix(path)
        n_rows, n_columns = matrix.values.shape
        if n_rows != n_columns:
            raise InputError(
                f"{path} has {n_rows} rows and {n_columns} columns, so it is "
                "no connectivity matrix. Give time series with --timeseries."
            )
        if not _is_symmetric(matrix.values):
            raise InputError(f"{path} is not symmetric. Give both triangles of the matrix.")
        yield matrix


def _is_symmetric(values: Array) -> bool:
    is_square = len(values) == values.shape[1]
    return is_square and np.allclose(values, values.T, atol=_ROUNDING, equal_nan=True)


def _is_matrix(matrix: NamedMatrix) -> bool:
    """Tell connectivity even if it is directed or one triangle, so that it is refused as such."""
    values = np.nan_to_num(matrix.values)
    if len(values) != values.shape[1]:
        return False
    is_labelled = matrix.row_names is not None and matrix.row_names == matrix.column_names
    has_one_diagonal = np.ptp(np.diag(values)) <= _ROUNDING * np.abs(values).max()
    return is_labelled or has_one_diagonal or _is_symmetric(matrix.values)


def is_connectivity(scan: Scan) -> bool:
    """Tell a matrix from a time series."""
    return bool(scan.opened) or _is_matrix(read_parcel_matrix(str(scan.path)))


def is_matrix_file(path: str | Path) -> bool:
    """Tell a file of one connectivity matrix from an image or a table of features."""
    if str(path).lower().endswith(".pconn.nii"):
        return True
    matrix = _small_table(path)
    return matrix is not None and _is_matrix(matrix)


def is_series_file(path: str | Path) -> bool:
    """Tell one participant's table of time series from an image or a table of features."""
    matrix = _small_table(path) if participant_in(path) else None
    return matrix is not None and not matrix.row_names and matrix.values.shape[1] > 1


def _small_table(path: str | Path) -> NamedMatrix | None:
    if not is_table(path) or not Path(path).is_file():
        return None
    matrix = read_numbers(path) if Path(path).stat().st_size < _LARGEST_SCAN_BYTES else None
    return matrix if matrix and len(matrix.values) >= _FEWEST_ROWS and not matrix.has_ids else None


def list_scans(paths: Sequence[str]) -> list[Scan]:
    """Return each file, or each row if the files are connectivity tables."""
    if is_table(paths[0]) and read_numbers(paths[0]).has_ids:
        return list_maps(paths)
    return list(map(Scan.of, paths))


def _parcels_of(names: Sequence[str], path: str) -> tuple[tuple[str, ...], Array]:
    """Return the parcels behind some edges' names, and the column of each of their edges."""
    pairs = [name.split(BETWEEN_PARCELS) for name in names]
    if any(len(pair) != 2 for pair in pairs):
        return numbered(count_nodes(len(names))), np.arange(len(names))
    parcels = tuple(dict.fromkeys(parcel for pair in pairs for parcel in pair))
    number = {parcel: index for index, parcel in enumerate(parcels)}
    columns = np.full((len(parcels), len(parcels)), -1)
    columns[*np.sort([[number[parcel] for parcel in pair] for pair in pairs]).T] = range(len(pairs))
    if (order := to_edges(columns)).min() < 0:
        raise InputError(f"{path} lacks some edges of its {len(parcels)} parcels. Give them all.")
    return parcels, order


def holds_correlations(matrix: NamedMatrix) -> bool:
    """Tell Pearson's r, by its diagonal of ones, from Fisher's z and other measures."""
    diagonal = np.diag(matrix.values)
    known = diagonal[np.nan_to_num(diagonal) != 0]
    is_bounded = not (np.abs(matrix.values) > 1 + _ROUNDING).any()
    return len(known) > 0 and is_bounded and np.allclose(known, 1, atol=_ROUNDING)


def read_edges(scans: Sequence[Scan], first: NamedMatrix, *, transform: bool) -> Iterator[Array]:
    """Yield each scan's edges in the order of the ``first`` matrix, as Fisher's z if asked."""
    for scan, matrix in zip(scans, matrices_of(scans), strict=True):
        order = parcel_order(matrix.parcels, first.parcels, matrix.path, first.path)
        if holds_correlations(matrix) != holds_correlations(first):
            raise InputError(
                f"Of {first.path} and {scan.path}, only one holds correlations with a diagonal of "
                "ones. Give matrices of one kind."
            )
        edges = to_edges(matrix.values[np.ix_(order, order)])
        if not np.nan_to_num(edges).any():
            raise InputError(
                f"{scan.path} is empty for {scan.participant}. Check it, or --exclude them."
            )
        yield fisher_z(edges) if transform else edges


def write_connectivity(
    path: Path, participants: Sequence[str], parcels: Sequence[str], edges: Array
) -> str:
    """Write (participants, edges) as the table of features that the group analyses read."""
    write_matrix(path, ["participant_id", *EdgeSpace.of(parcels).names], edges, participants)
    return str(path)
