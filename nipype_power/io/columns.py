"""From a table's text to numbers and categories, without guessing."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.names import folded
from nipype_power.io.tables import PackedRows, Table
from nipype_power.methods.arrays import Array
from nipype_power.options import ReadingOptions

MISSING = frozenset({"", "n/a", "na", "nan", "#n/a", "null", "."})
_NO_NUMBER = MISSING | {"inf"}
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_DECIMALS_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,'’\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_NUMBER_LIKE = re.compile(r"[<>≤≥~=+\-$€£(]*\s*[.,]?\d[\d\s.,+\-–%)$€£']*")
_INSPECTED_ROWS, _INSPECTED_CELLS = 100, 10_000
_MISSING_CODE = re.compile(r"-?(9{2,}|9{2,}[78]|8{3,}|7{3,})|-9")


@dataclass(frozen=True)
class Column:
    """One column, read as numbers (NaN where missing) or as category labels ("" where missing)."""

    name: str
    values: Array

    def __getitem__(self, rows: Array | Sequence[int]) -> "Column":
        return Column(self.name, self.values[rows])

    @property
    def is_categorical(self) -> bool:
        """Whether the values are labels."""
        return self.values.dtype.kind == "U"

    @property
    def missing(self) -> Array:
        """Which rows have no value."""
        return self.values == "" if self.is_categorical else np.isnan(self.values)

    def as_regressors(self) -> Array:
        """Return the numbers, or indicators of all levels but the first, as matrix columns."""
        if self.is_categorical:
            return (self.values[:, None] == np.unique(self.values)[1:]).astype(np.float64)
        return self.values[:, None]

    def describe(self) -> str:
        """Say how the column was read."""
        if self.is_categorical:
            levels = np.unique(self.values)
            return f"{len(levels)} categories: {name_some(levels)}"
        return f"numbers from {self.values.min():.4g} to {self.values.max():.4g}"


def parse_numbers(cells: Sequence[str]) -> Array:
    """Return the cells as floats, NaN for any that is not a finite number. Commas are decimal."""
    try:
        numbers = np.array(cells, dtype=np.float64)
    except ValueError:
        numbers = np.array([_parse_number(cell) for cell in cells])
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _parse_number(cell: str) -> float:
    cell = _ungroup(cell.replace("−", "-"))
    try:
        return float(cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell)
    except ValueError:
        return np.nan


def _ungroup(cell: str) -> str:
    """Drop thousands separators where they can be nothing else, as in 1,234.5 or 1 234."""
    grouped = not _DECIMALS_OR_THOUSANDS.fullmatch(cell) and _GROUPED.fullmatch(cell)
    return cell.replace(grouped[1], "") if grouped else cell


def read_column(
    table: Table,
    name: str,
    *,
    categorical: bool | None = False,
    options: ReadingOptions | None = None,
) -> Column:
    """Read a column as labels, as numbers or, with ``categorical=None``, as its cells suggest.

    A column that is partly numbers, such as ages with an ``89+``, is an error unless declared
    categorical.
    """
    options = options or ReadingOptions()
    name = table.header[table.find(name)]
    cells = table.cells(name)
    numbers = parse_numbers(cells)
    numbers[["_" in cell for cell in cells]] = np.nan  # Python would read 1_2 as 12
    codes = MISSING | {code.casefold() for code in options.missing_values}
    missing = np.array([cell.casefold() in codes for cell in cells], dtype=bool)
    missing |= np.isin(numbers, parse_numbers(options.missing_values))
    numbers[missing] = np.nan
    present = [cell for cell, absent in zip(cells, missing, strict=True) if not absent]
    if categorical is None:
        has_numbers = np.isfinite(numbers).any() or any(map(_NUMBER_LIKE.fullmatch, present))
        categorical = not has_numbers
    if categorical:
        return Column(name, np.where(missing, "", _unify_spelling(cells)))

    if len(unreadable := np.flatnonzero(np.isnan(numbers) & ~missing)):
        examples = name_some((f"'{cells[row]}' (line {table.lines[row]})" for row in unreadable), 3)
        raise InputError(
            f"Column '{name}' of {table.name} has cells that are not numbers: {examples}. Correct "
            "them, list them under --missing-values, or declare a confound --categorical."
        )
    _refuse_ambiguous_marks(table, f"Column '{name}' of {table.name}", present)
    if not options.keep_extreme_values:
        _refuse_missing_codes(table, name, numbers)
    return Column(name, numbers)


def _unify_spelling(cells: list[str]) -> list[str]:
    """Give labels that are the same when `folded` one spelling."""
    spelling = {folded(cell): cell for cell in sorted(cells, reverse=True)}
    return [spelling[folded(cell)] for cell in cells]


def _refuse_ambiguous_marks(table: Table, where: str, cells: list[str]) -> None:
    cells = list(map(_ungroup, cells))
    commas = [cell for cell in cells if "," in cell]
    points = [cell for cell in cells if "." in cell]
    remedy = "Use one decimal mark and no thousands separator."
    if commas and points:
        raise InputError(f"{where} has both '{commas[0]}' and '{points[0]}'. {remedy}")
    marked = commas or points
    if not marked or not all(map(_DECIMALS_OR_THOUSANDS.fullmatch, marked)):
        return
    # The rest of the table may show which mark is the decimal one.
    decimal_commas = any(
        _DECIMAL_COMMA.fullmatch(cell) and not _DECIMALS_OR_THOUSANDS.fullmatch(cell)
        for row in table.rows[:_INSPECTED_ROWS]
        for cell in row
    )
    if commas:
        ambiguous = not decimal_commas and table.delimiter != ";"
    else:
        hundreds = any(len(cell) == 3 and cell.isdecimal() for cell in cells)
        ambiguous = table.delimiter == ";" and (decimal_commas or hundreds)
    if ambiguous:
        raise InputError(f"{where} has '{marked[0]}', which may be decimals or thousands. {remedy}")


def _refuse_missing_codes(table: Table, name: str, numbers: Array) -> None:
    """Stop at a value such as 999 that lies further from the others than they range."""
    values = np.unique(numbers[~np.isnan(numbers)])
    is_code = np.array([bool(_MISSING_CODE.fullmatch(f"{value:.10g}")) for value in values], bool)
    others = values[~is_code]
    if not len(others):
        return
    for code in values[is_code]:
        if max(code - others[-1], others[0] - code) > others[-1] - others[0]:
            lines = name_some((table.lines[row] for row in np.flatnonzero(numbers == code)), 3)
            raise InputError(
                f"Column '{name}' of {table.name} holds {code:.10g} (line {lines}), far from its "
                f"other values ({others[0]:g} to {others[-1]:g}). If that means missing, pass "
                f"--missing-values {code:.10g}; if it is real, pass --keep-extreme-values."
            )


def read_matrix(table: Table, columns: Sequence[int] | None = None) -> Array:
    """Return some columns, or all, as a (rows, columns) array with NaN for missing cells."""
    chosen = range(len(table.header)) if columns is None else columns
    matrix = None
    if isinstance(table.rows, PackedRows) and len(table.rows) and len(chosen):
        with suppress(ValueError):
            matrix = table.rows.parse(chosen)
    if matrix is None:
        matrix = _parse_rows(table, chosen)
    matrix[np.isinf(matrix)] = np.nan
    return matrix


def _parse_rows(table: Table, chosen: Sequence[int]) -> Array:
    """Read numbers in any spelling, and name a cell that is none."""
    matrix = np.empty((len(table.rows), len(chosen)))
    with_commas: list[str] = []
    for values, row, line in zip(matrix, table.rows, table.lines, strict=True):
        cells = [row[index] for index in chosen]
        if "," in "".join(cells) and len(with_commas) < _INSPECTED_CELLS:
            with_commas += cells
        values[:] = parse_numbers(cells)
        for position in np.flatnonzero(np.isnan(values)).tolist():
            if cells[position].casefold().lstrip("+-") not in _NO_NUMBER:
                raise InputError(
                    f"Line {line} of {table.name} has '{cells[position]}' in column "
                    f"'{table.header[chosen[position]]}', where a number is expected. "
                    "Correct it, or write n/a."
                )
    _refuse_ambiguous_marks(table, table.name, [cell for cell in with_commas if cell != "."])
    return matrix
