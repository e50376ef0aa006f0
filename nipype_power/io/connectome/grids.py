"""One file's numbers with a parcel in each column: a time series or a connectivity matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.columns import MISSING, parse_numbers, read_matrix
from nipype_power.io.images import open_image, read_values
from nipype_power.io.names import folded, refuse_repeats
from nipype_power.io.tables import read_table
from nipype_power.methods.arrays import Array

_INDEX_HEADERS = ("", "node", "index", "time", "frame", "volume", "tr", "unnamed: 0")


@dataclass(frozen=True)
class Grid:
    """A file's (rows, columns) ``values``, with the names of those, if it has any."""

    path: str
    values: Array
    column_names: tuple[str, ...] | None
    row_names: tuple[str, ...] | None = None

    @property
    def parcels(self) -> tuple[str, ...]:
        """The columns' names, or else their numbers from 1."""
        return self.column_names or numbered(self.values.shape[1])

    def transposed(self) -> "Grid":
        """Return the grid with rows and columns swapped."""
        return Grid(self.path, self.values.T, self.row_names, self.column_names)


def numbered(n_parcels: int) -> tuple[str, ...]:
    """Return names for parcels that have none."""
    return tuple(map(str, range(1, n_parcels + 1)))


def are_words(names: Sequence[str] | None) -> bool:
    """Tell names that cannot be data or a running index."""
    present = [name for name in names or () if name.casefold() not in MISSING]
    return bool(present) and bool(np.isnan(parse_numbers(present)).mean() > 0.5)


def read_grid(path: str | Path) -> Grid:
    """Read a table with or without a header, a parcellated CIFTI file or a NumPy array."""
    path = str(path)
    if path.lower().endswith((".nii", ".nii.gz")):
        return _read_cifti(path)
    return _read_array(path) if path.lower().endswith(".npy") else _read_text(path)


def _read_cifti(path: str) -> Grid:
    import nibabel as nib

    image = open_image(path)
    axis = image.header.get_axis(1) if isinstance(image, nib.Cifti2Image) else None
    if not isinstance(axis, nib.cifti2.ParcelsAxis):
        raise InputError(
            f"{path} is not parcellated. Give a ptseries or pconn file, or a table; "
            "XCP-D and the ParcelTimeSeries node make those."
        )
    return Grid(path, read_values(image), tuple(axis.name.tolist()))


def _read_array(path: str) -> Grid:
    try:
        values = np.load(path).astype(np.float64)
    except (OSError, ValueError, EOFError):
        raise InputError(f"{path} is not a NumPy array of numbers. Save it again.") from None
    if values.ndim != 2:
        raise InputError(f"{path} has the shape {values.shape}. Give one 2-D array for each scan.")
    return Grid(path, np.where(np.isinf(values), np.nan, values), None)


def _read_text(path: str) -> Grid:
    table = read_table(path)
    header, first_cells = table.header, [row[0] for row in table.rows[:5]]
    has_index = header[0].casefold() in _INDEX_HEADERS or are_words(first_cells)
    values = read_matrix(table, range(1, len(header)) if has_index else None)
    row_names = tuple(row[0] for row in table.rows) if has_index else None
    names = tuple(header[has_index:])
    if are_words(names) or _are_labels(parse_numbers(names), values):
        return Grid(path, values, names, row_names)
    return Grid(
        path, np.vstack([parse_numbers(names), values]), None, row_names and (header[0], *row_names)
    )


def _are_labels(first_row: Array, rest: Array) -> bool:
    """Tell an atlas' label numbers from a first row of data."""
    if not (first_row == first_row.round()).all() or len(set(first_row)) < len(first_row):
        return False
    return bool((np.diff(first_row) > 0).all() or (np.nan_to_num(rest) % 1).any())


def parcel_order(found: Sequence[str], wanted: Sequence[str], path: str, other: str) -> Array:
    """Return where each ``wanted`` parcel is among those ``found`` in a file, which has no others.

    ``other`` is what messages call the origin of the wanted ones.
    """
    refuse_repeats(
        found, lambda first, _: f"{path} has two parcels named '{found[first]}'. Rename one."
    )
    position = {name: index for index, name in enumerate(found)}
    if not position.keys() >= set(wanted) and len(set(map(folded, found))) == len(found):
        spelling = {folded(name): name for name in wanted}
        position = {spelling.get(folded(name), name): index for name, index in position.items()}
    lacking = [name for name in wanted if name not in position]
    if lacking or len(found) != len(wanted):
        extra = sorted(position.keys() - set(wanted))
        detail = f"lacks {name_some(lacking, 3)}" if lacking else f"adds {name_some(extra, 3)}"
        raise InputError(
            f"{path} has other parcels than {other} ({len(found)} against {len(wanted)}; it "
            f"{detail}). Use one atlas for everyone, with n/a for a parcel without data."
        )
    return np.array([position[name] for name in wanted])


def positions_of(wanted: Sequence[str], found: Sequence[str]) -> Array:
    """Return where each parcel of a model is among those of the data, which may have more."""
    if lacking := [name for name in wanted if name not in found]:
        raise InputError(
            f"The data lack {len(lacking)} of the model's {len(wanted)} parcels: "
            f"{name_some(lacking, 3)}. Use the atlas that it was trained on."
        )
    return np.array([found.index(name) for name in wanted])
