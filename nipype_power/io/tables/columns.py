"""From a table's text to numbers and categories, without guessing."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.tables.reading import TextTable
from nipype_power.methods.arrays import Array
from nipype_power.methods.labels import one_spelling
from nipype_power.options import ReadingOptions

MISSING = frozenset({"", "n/a", "na", "nan", "#n/a", "null", "#null!", "<na>", "."})
_MAY_BE_CONDITIONS = {"na", "null"}
_FAILED_FORMULAS = {"#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#SPILL!"}
_TRUTH = {"true": "1", "false": "0", "1": "1", "0": "0"}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_OR_TIME = re.compile(
    rf"(?i)(\d+([/.-])\d+\2\d+|\d+:\d\d|(\d+\W*{_MONTH}\W*|{_MONTH}\W+)\d+)([\W\d]|T|[ap]m)*"
)
_NO_NUMBER = MISSING | {"inf"}
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_DECIMALS_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,'’\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_NUMBER_LIKE = re.compile(r"[<>≤≥~=+\-$€£(]*\s*[.,]?\d[\d\s.,+\-–%)$€£']*")
_INSPECTED_ROWS = 100
_MISSING_CODE = re.compile(r"-?(9{2,}|9{2,}[78]|([5-8])\2{2,})|-9|-818|-121")
_FEWEST_LEVELS = 5  # of a scale; below that, negative numbers may be contrast codes


@dataclass(frozen=True)
class Column:
    """One column, read as numbers (NaN where missing) or as category labels ("" where missing)."""

    name: str
    values: Array
    unit: str = "numbers"

    def __getitem__(self, rows: Array | Sequence[int]) -> "Column":
        return replace(self, values=self.values[rows])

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
        return f"{self.unit} from {np.nanmin(self.values):.4g} to {np.nanmax(self.values):.4g}"


def parse_numbers(cells: Sequence[str]) -> Array:
    """Return the cells as floats, NaN for any that is not a finite number. Commas are decimal."""
    try:
        numbers = np.array(cells, dtype=np.float64)
    except ValueError:
        numbers = np.array([_parse_number(cell) for cell in cells])
    if "_" in "".join(cells):
        numbers[["_" in cell for cell in cells]] = np.nan  # Python would read 1_2 as 12
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _parse_number(cell: str) -> float:
    with suppress(ValueError):
        return float(cell)
    cell = _ungroup(cell.replace("−", "-"))
    with suppress(ValueError):
        return float(cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell)
    return np.nan


def _ungroup(cell: str) -> str:
    """Drop thousands separators where they can be nothing else, as in 1,234.5 or 1 234."""
    grouped = not _DECIMALS_OR_THOUSANDS.fullmatch(cell) and _GROUPED.fullmatch(cell)
    return cell.replace(grouped[1], "") if grouped else cell


def read_column(
    table: TextTable,
    name: str,
    *,
    categorical: bool | None = False,
    options: ReadingOptions | None = None,
) -> Column:
    """Read a column as labels, as numbers or, with ``categorical=None``, as its cells suggest.

    Dates become days, and TRUE and FALSE 1 and 0. A column that is partly numbers, such as ages
    with an ``89+``, is an error unless declared categorical.
    """
    options = options or ReadingOptions()
    name, cells = _present_cells(table, name, MISSING, options)
    present = list(filter(None, cells))
    if categorical is None:
        categorical = not any(map(_resembles_number, set(present)))
    if categorical:
        return Column(name, np.array(one_spelling(cells)))
    if present and all(map(_ISO_DATE.fullmatch, present)):
        column = _as_days(name, cells)
    else:
        if all(cell.casefold() in _TRUTH for cell in present):
            cells = [_TRUTH.get(cell.casefold(), cell) for cell in cells]
        column = Column(name, parse_numbers(cells))

    if unreadable := [row for row in np.flatnonzero(column.missing) if cells[row]]:
        examples = name_some((f"'{cells[row]}' (line {table.lines[row]})" for row in unreadable), 3)
        remedy = "Correct them"
        if _DATE_OR_TIME.fullmatch(cells[unreadable[0]]):
            remedy = "Write dates as YYYY-MM-DD and times as numbers"
        raise InputError(
            f"Column '{name}' of {table.name} has cells that are not numbers: {examples}. "
            f"{remedy}, list them under --missing-values, or declare a confound --categorical."
        )
    if column.unit == Column.unit:
        _refuse_ambiguous_marks(table, f"Column '{name}' of {table.name}", present)
        if not options.keep_extreme_values:
            _refuse_missing_codes(table, name, column.values)
    return column


def read_conditions(
    table: TextTable, name: str, *, options: ReadingOptions | None = None
) -> Column:
    """Read a column of conditions or classes, among which ``null`` and ``NA`` are labels."""
    codes = MISSING - _MAY_BE_CONDITIONS
    name, cells = _present_cells(table, name, codes, options or ReadingOptions())
    return Column(name, np.array(one_spelling(cells)))


def _present_cells(
    table: TextTable, name: str, codes: frozenset[str], options: ReadingOptions
) -> tuple[str, list[str]]:
    """Return a column's name as the table spells it, and its cells, empty where missing."""
    name = table.header[table.find(name)]
    cells, own_codes = table.cells(name), options.missing_values
    codes |= {code.casefold() for code in own_codes}
    if own_codes:
        codes |= {*np.array(cells)[np.isin(parse_numbers(cells), parse_numbers(own_codes))]}
    distinct = set(cells)
    if missing := {cell for cell in distinct if cell in codes or cell.casefold() in codes}:
        cells = ["" if cell in missing else cell for cell in cells]
    if failed := (distinct - missing) & _FAILED_FORMULAS:
        row = min(map(cells.index, failed))
        raise InputError(
            f"Column '{name}' of {table.name} has a failed formula, '{cells[row]}' (line "
            f"{table.lines[row]}). Correct it, or list it under --missing-values."
        )
    return name, cells


def _resembles_number(cell: str) -> bool:
    like = _NUMBER_LIKE.fullmatch(cell) or _DATE_OR_TIME.fullmatch(cell)
    return bool(like or np.isfinite(parse_numbers([cell])[0]))


def _as_days(name: str, cells: list[str]) -> Column:
    import pandas as pd

    dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    days = np.array((dates - dates.min()) / pd.Timedelta(days=1))
    return Column(name, days, f"days since {str(dates.min())[:10]},")


def _refuse_ambiguous_marks(table: TextTable, where: str, cells: list[str]) -> None:
    if table.delimiter != ";" and "," not in "".join(cells):
        return
    cells = list(map(_ungroup, dict.fromkeys(cells)))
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


def _refuse_missing_codes(table: TextTable, name: str, numbers: Array) -> None:
    """Stop at a code such as 999 or -1 that lies further from the others than they range."""
    values = np.unique(numbers[~np.isnan(numbers)])
    whole = values[values % 1 == 0].tolist()
    usual_codes = [value for value in whole if _MISSING_CODE.fullmatch(f"{value:.10g}")]
    is_code = np.isin(values, usual_codes)
    negative = values < 0
    rest = values[~negative & ~is_code]
    if negative.sum() < _FEWEST_LEVELS <= len(rest) and not (values[negative] % 1).any():
        is_code |= negative
    others = values[~is_code]
    if not len(others):
        return
    for code in values[is_code]:
        is_far = max(code - others[-1], others[0] - code) > others[-1] - others[0]
        if is_far or (code < -100 and others[0] >= 0 and code in usual_codes):
            lines = name_some((table.lines[row] for row in np.flatnonzero(numbers == code)), 3)
            raise InputError(
                f"Column '{name}' of {table.name} holds {code:.10g} (line {lines}), far from its "
                f"other values ({others[0]:g} to {others[-1]:g}). If that means missing, pass "
                f"--missing-values {code:.10g}; if it is real, pass --keep-extreme-values."
            )


def read_matrix(table: TextTable, columns: Sequence[int] | None = None) -> Array:
    """Return some columns, or all, as a (rows, columns) array with NaN for missing cells."""
    chosen = range(len(table.header)) if columns is None else columns
    cells = [row[index] for row in table.rows for index in chosen]
    numbers = parse_numbers(["nan" if cell == "n/a" else cell for cell in cells])
    for position in np.flatnonzero(np.isnan(numbers)).tolist():
        if cells[position].casefold().lstrip("+-") not in _NO_NUMBER:
            row, column = divmod(position, len(chosen))
            raise InputError(
                f"Line {table.lines[row]} of {table.name} has '{cells[position]}' in column "
                f"'{table.header[chosen[column]]}', where a number is expected. "
                "Correct it, or write n/a."
            )
    if "," in "".join(cells):
        _refuse_ambiguous_marks(table, table.name, [cell for cell in cells if cell != "."])
    return numbers.reshape(len(table.rows), len(chosen))
