"""From a table's text to numbers and categories, without guessing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.tables import Table
from nipype_power.methods.arrays import Array
from nipype_power.options import ReadingOptions

MISSING = frozenset({"", "n/a", "na", "nan", "#n/a", "null", "."})
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_THOUSANDS_COMMA = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_NUMBER_LIKE = re.compile(r"[<>≤≥~=+\-$€£(]*\s*[.,]?\d[\d\s.,+\-–%)$€£']*")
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
    cell = cell.replace("−", "-")
    try:
        return float(cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell)
    except ValueError:
        return np.nan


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
    _refuse_ambiguous_commas(table, name, present)
    if not options.keep_extreme_values:
        _refuse_missing_codes(table, name, numbers)
    return Column(name, numbers)


def _unify_spelling(cells: list[str]) -> list[str]:
    """Give labels that differ only in letter case one spelling."""
    spelling = {cell.casefold(): cell for cell in sorted(cells, reverse=True)}
    return [spelling[cell.casefold()] for cell in cells]


def _refuse_ambiguous_commas(table: Table, name: str, cells: list[str]) -> None:
    commas = [cell for cell in cells if "," in cell]
    points = [cell for cell in cells if "." in cell]
    if commas and points:
        raise InputError(
            f"Column '{name}' of {table.name} has both '{commas[0]}' and '{points[0]}'. "
            "Use one decimal mark and no thousands separator."
        )
    if commas and table.delimiter != ";" and all(map(_THOUSANDS_COMMA.fullmatch, commas)):
        raise InputError(
            f"In column '{name}' of {table.name}, the comma of '{commas[0]}' could mark decimals "
            "or thousands. Use a decimal point and no thousands separator."
        )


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
    matrix = np.empty((len(table.rows), len(chosen)))
    for values, row, line in zip(matrix, table.rows, table.lines, strict=True):
        cells = [row[index] for index in chosen]
        values[:] = parse_numbers(cells)
        for position in np.flatnonzero(np.isnan(values)).tolist():
            if cells[position].casefold().lstrip("+-") not in MISSING | {"inf"}:
                raise InputError(
                    f"Line {line} of {table.name} has '{cells[position]}' in column "
                    f"'{table.header[chosen[position]]}', where a number is expected. "
                    "Correct it, or write n/a."
                )
    return matrix
