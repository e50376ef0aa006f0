"""The strict, fast reader, for matrices that programs write: text, NumPy or MATLAB."""

import csv
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.tables.columns import MISSING, parse_numbers, read_matrix
from nipype_power.io.tables.reading import (
    WORKBOOK_SUFFIXES,
    find_id_column,
    is_index_name,
    read_table,
    unguarded,
)
from nipype_power.io.tables.text import read_delimited
from nipype_power.methods.arrays import Array

_LABEL_HEADERS = ("", "node", "feature", "file", "sub-brick")  # of XCP-D, ourselves and AFNI
_LEADING_COLUMNS = 3
_FEWEST_STEPS = 8
_UNNAMED_COLUMN = "the unnamed column"


@dataclass(frozen=True)
class NamedMatrix:
    """A file's (rows, columns) ``values``, with the names of those, if it has any.

    ``row_title`` is the header of the column that names the rows, and ``dropped`` describes the
    columns that were left out because they count rows or time.
    """

    path: str
    values: Array
    column_names: tuple[str, ...] | None
    row_names: tuple[str, ...] | None = None
    row_title: str = ""
    dropped: tuple[str, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        """A sentence for the report on the columns that were left out, if any were."""
        if not self.dropped:
            return ()
        columns = " and ".join(self.dropped)
        return (f"We left out {columns} of {Path(self.path).name}, as row numbers or times.",)

    @property
    def parcels(self) -> tuple[str, ...]:
        """The columns' names, or else their numbers from 1."""
        return self.column_names or numbered(self.values.shape[1])

    @property
    def has_ids(self) -> bool:
        """Whether the rows are participants."""
        return find_id_column([self.row_title]) is not None

    def transposed(self) -> "NamedMatrix":
        """Return the matrix with rows and columns swapped."""
        return NamedMatrix(
            self.path, self.values.T, self.row_names, self.column_names, dropped=self.dropped
        )


def numbered(n_parcels: int) -> tuple[str, ...]:
    """Return names for parcels that have none."""
    return tuple(map(str, range(1, n_parcels + 1)))


def are_words(names: Sequence[str] | None) -> bool:
    """Tell names that cannot be data or a running index."""
    present = [name for name in names or () if name.casefold() not in MISSING]
    return bool(present) and bool(np.isnan(parse_numbers(present)).mean() > 0.5)


def read_numbers(path: str | Path) -> NamedMatrix:
    """Read a matrix, without its columns of row numbers or times. What is not finite is NaN.

    Text may have a header and a column that names the rows. A file that is not plain, such as one
    with a title or decimal commas, goes to `read_table`, which reads it or names the fault.
    """
    path, suffix = str(path), Path(path).suffix.lower()
    if suffix in (".npy", ".mat"):
        matrix = NamedMatrix(path, _read_array(path), None)
    else:
        plain = None if suffix in WORKBOOK_SUFFIXES else _read_plain(path)
        matrix = _with_first_row(plain or _read_edited(path))
    matrix.values[np.isinf(matrix.values)] = np.nan
    return _without_counters(matrix)


def _read_plain(path: str) -> NamedMatrix | None:
    """Parse a full first line and numbers below it, or return None."""
    lines, delimiter = read_delimited(Path(path))
    lines = [line.strip(" ") for line in lines if line]
    try:
        header, *top = (
            [cell.strip() for cell in row]
            for row in csv.reader(lines[:6], delimiter=delimiter, skipinitialspace=True)
        )
        if not top or not all(header[1:]) or any(len(row) != len(header) for row in top):
            return None
        labels = _label_columns(header, top)
        if labels not in ([], [0]):
            return None
        row_names = []

        def label(cell: str) -> float:
            row_names.append(cell.strip())
            return 0

        values = np.loadtxt(
            (line.replace(f"{delimiter}n/a", f"{delimiter}nan") for line in lines[1:]),
            delimiter=delimiter.strip(" ") or None,
            comments=None,
            quotechar='"',
            converters=dict.fromkeys(labels, label) or None,
            ndmin=2,
        )[:, len(labels) :]
    except (ValueError, csv.Error):
        return None
    names = tuple(map(unguarded, header[len(labels) :]))
    if values.shape != (len(lines) - 1, len(names)) or not all(row_names):
        return None
    title = header[0] if labels else ""
    dropped = (_UNNAMED_COLUMN,) if not title and "".join(row_names).isdecimal() else ()
    return NamedMatrix(path, values, names, tuple(row_names) or None, title, dropped)


def _read_edited(path: str) -> NamedMatrix:
    table = read_table(path)
    labels = _label_columns(table.header, table.rows[:5])
    columns = [index for index in range(len(table.header)) if index not in labels]
    header = tuple(table.header[index] for index in columns)
    dropped = (_UNNAMED_COLUMN,) if table.had_index else ()
    matrix = NamedMatrix(path, read_matrix(table, columns), header, dropped=dropped)
    if not labels:
        return matrix
    matrix = replace(matrix, row_title=table.header[labels[0]])
    names = table.participant_ids() if matrix.has_ids else [row[labels[0]] for row in table.rows]
    return replace(matrix, row_names=tuple(names))


def _label_columns(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[int]:
    """Return the columns that name the rows, with that of participant IDs first."""
    labels = [i for i, name in enumerate(header[:2]) if name.casefold() in _LABEL_HEADERS]
    if are_words([row[0] for row in rows]):
        labels.insert(0, 0)
    if (name := find_id_column(header)) is not None:
        index = header.index(name)
        # A parcel may be named Sub, but then its cells are no IDs.
        if not (np.nan_to_num(parse_numbers([row[index] for row in rows])) % 1).any():
            labels.insert(0, index)
    return list(dict.fromkeys(labels))


def _with_first_row(matrix: NamedMatrix) -> NamedMatrix:
    """Take the header back as data, if that is what it is."""
    if matrix.has_ids or matrix.row_title == "feature" or are_words(matrix.parcels):
        return matrix
    first = parse_numbers(matrix.parcels)
    # An atlas' label numbers are whole and distinct, and either ordered or unlike the data.
    is_ordered, is_unlike = (np.diff(first) > 0).all(), np.nan_to_num(matrix.values[:50] % 1).any()
    are_labels = not (first % 1).any() and len(set(first)) == len(first)
    if (are_labels and (is_ordered or is_unlike)) or _counts_up(first):
        return matrix
    row_names = matrix.row_names and (matrix.row_title, *matrix.row_names)
    values = np.vstack([first, matrix.values])
    return replace(matrix, values=values, column_names=None, row_names=row_names, row_title="")


def _counts_up(values: Array) -> bool:
    """Tell row numbers and times, which rise in equal steps as no measurement does."""
    steps = np.diff(values)
    return len(steps) >= _FEWEST_STEPS and bool(np.ptp(steps) < 0.05 * steps.mean())


def _without_counters(matrix: NamedMatrix) -> NamedMatrix:
    names, width = matrix.parcels, matrix.values.shape[1]

    def is_counter(index: int) -> bool:
        column = matrix.values[:, index]
        if is_index_name(names[index]) and len(column) > 1:
            # Censoring leaves gaps in the count, and each run starts it again.
            return bool(np.mean(np.diff(column) > 0) > 0.9) or names[index].startswith("Unnamed")
        return _counts_up(column)

    if not width:
        raise InputError(
            f"{matrix.path} has no column of numbers. Check that it is the right file."
        )
    counters = sorted(filter(is_counter, {*range(min(width, _LEADING_COLUMNS)), width - 1}))
    if not 0 < len(counters) < width or matrix.row_title == "feature":
        return matrix
    kept = tuple(name for index, name in enumerate(names) if index not in counters)
    return replace(
        matrix,
        values=np.delete(matrix.values, counters, axis=1),
        column_names=matrix.column_names and kept,
        dropped=(*matrix.dropped, *(f"column '{names[index]}'" for index in counters)),
    )


def _read_array(path: str) -> Array:
    """Return a file's only array. A vector is one row."""
    from scipy import io, sparse

    is_matlab = path.lower().endswith(".mat")
    try:
        content = io.loadmat(path) if is_matlab else {"": np.load(path)}
    except NotImplementedError:
        raise InputError(f"{path} is in MATLAB's HDF5 format. Save it with '-v7'.") from None
    except (OSError, ValueError, EOFError, IndexError, zlib.error, io.matlab.MatReadError) as error:
        kind = "MATLAB" if is_matlab else "NumPy"
        raise InputError(f"Cannot read {path} as a {kind} file ({error}). Save it again.") from None
    arrays = {
        name: value.toarray() if sparse.issparse(value) else value
        for name, value in content.items()
        if hasattr(value, "dtype") and value.dtype.kind in "biuf"
    }
    # Beside a matrix, a scalar or a vector is a setting or a list of labels.
    found = [name for name in arrays if arrays[name].squeeze().ndim > 1] or list(arrays)
    if len(found) != 1:
        what = f"several MATLAB variables ({name_some(found)})" if found else "no array of numbers"
        raise InputError(f"{path} holds {what}. Save one matrix in each file.")
    values = arrays[found[0]].squeeze()
    if values.ndim > 2:
        raise InputError(f"{path} has the shape {values.shape}. Save one matrix in each file.")
    return np.atleast_2d(values).astype(np.float64)
