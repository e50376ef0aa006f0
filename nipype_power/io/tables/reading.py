"""The forgiving reader, for tables that people edit: delimited text or Excel."""

import difflib
import re
import statistics
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from nipype_power.errors import InputError, name_some
from nipype_power.io.tables.text import read_delimited, refuse_large, split_rows
from nipype_power.methods.labels import find_labels, label_key

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls")
_TEXT_SUFFIXES = (".tsv", ".csv", ".txt", ".1d", ".tab", ".dat")
_ID_HEADERS = ("participantid", "participant", "subjectid", "subid", "subject", "sub", "id")
_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.1")  # an index, as pandas and R name it
_INDEX_HEADER = re.compile(
    r"|#|(index|row|frame|vol|volume|scan|tr|t|time|timepoint|seconds|onset)"
    r"(no|number|index|\W?(s|sec|secs|seconds|ms)\W?)?"
)


@dataclass(frozen=True)
class TextTable:
    """The cells of a table, as text.

    Attributes
    ----------
    name : str
        The file's name, for messages.
    header : list of str
    rows : sequence of list of str
        As long as the header; empty rows are gone.
    lines : list of int
        Each row's line in the file, from 1.
    delimiter : str
    other_sheets : tuple of str
        The visible sheets of a workbook that were not read.
    had_index : bool
        Whether an unnamed column of row numbers was left out.
    """

    name: str
    header: list[str]
    rows: Sequence[list[str]]
    lines: list[int]
    delimiter: str = "\t"
    other_sheets: tuple[str, ...] = ()
    had_index: bool = False

    def matching(self, column: str) -> list[int]:
        """Return the columns of this name, or else those that differ only in case and spacing."""
        exact = [index for index, name in enumerate(self.header) if name == column]
        return exact or [i for i, name in enumerate(self.header) if _plain(name) == _plain(column)]

    def first_of(self, columns: Iterable[str]) -> str | None:
        """Return the first of some names that a column has."""
        return next(filter(self.matching, columns), None)

    def find(self, column: str) -> int:
        """Return the position of a column, or say which one the user may have meant."""
        found = self.matching(column)
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns named '{column}'. Rename one.")
        if not found:
            close = difflib.get_close_matches(column, self.header, n=1)
            hint = f"Did you mean '{close[0]}'? " if close else ""
            raise InputError(
                f"{self.name} has no column '{column}'. {hint}"
                f"Its columns are {name_some(self.header, 12)}.{self._hint()}"
            )
        return found[0]

    def cells(self, column: str) -> list[str]:
        """Return the cells of one column."""
        index = self.find(column)
        return [row[index] for row in self.rows]

    def id_column(self) -> str | None:
        """Return the name of the column that holds participant IDs, if there is one."""
        return find_id_column(self.header)

    def data_columns(self) -> list[str]:
        """Return the names of the columns other than row numbers and times."""
        return [name for name in self.header if not is_index_name(name)]

    def participant_ids(self, column: str | None = None) -> list[str]:
        """Return the ID of each row."""
        column = column or self.id_column()
        if column is None:
            raise InputError(
                f"{self.name} has no participant_id column; its columns are "
                f"{name_some(self.header, 12)}. Give that name to the column of IDs."
                f"{self._hint()}"
            )
        ids = self.cells(column)
        if "" in ids:
            line = self.lines[ids.index("")]
            raise InputError(
                f"Line {line} of {self.name} has no {column}. Fill it in or delete it."
            )
        return ids

    def _hint(self) -> str:
        if len(self.header) == 1 and {",", ";"} & set(self.header[0]):
            return (
                " It reads as one column, since its rows differ in their number of separators. "
                "Save it with every cell of every row, or with tabs."
            )
        others = name_some(self.other_sheets)
        return others and f" To read another sheet ({others}), pass --sheet."


@lru_cache(maxsize=10_000)  # fMRIPrep's hundreds of columns are searched many times
def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "", label_key(name))


def find_id_column(header: Sequence[str]) -> str | None:
    """Return the name in a header that is most likely to be that of participant IDs."""
    names = {_plain(name): name for name in reversed(header)}
    return next((names[name] for name in _ID_HEADERS if name in names), None)


def is_index_name(name: str) -> bool:
    """Tell the name of a column of row numbers or times.

    >>> [is_index_name(name) for name in ("", "Unnamed: 0", "Time (s)", "frame_no", "V1")]
    [True, True, True, True, False]
    """
    return bool(_UNNAMED.fullmatch(name) or _INDEX_HEADER.fullmatch(_plain(name)))


def is_table(path: str | Path) -> bool:
    """Tell a table or a bare array from an image by its extension."""
    name = str(path).lower().removesuffix(".gz")
    return name.endswith((*_TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, ".npy", ".mat"))


def read_table(path: str | Path, *, header: bool = True, sheet: str | None = None) -> TextTable:
    """Read delimited text or a workbook, without empty rows, titles and a saved index.

    Parameters
    ----------
    path : path
    header : bool
        Without one, the columns are named 1, 2, ...
    sheet : str, optional
        The sheet of a workbook; by default, the first visible one that is not empty.
    """
    path = Path(path)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return _read_workbook(path, header, sheet)
    lines, delimiter = read_delimited(path)
    table = _arrange(path.name, split_rows(lines, delimiter, path.name), header)
    return replace(table, delimiter=delimiter)


def _arrange(name: str, numbered: Iterable[tuple[int, list[str]]], header: bool) -> TextTable:
    """Find the header among rows of cells, each with its line, and square the rows below it."""
    found = {line: row for line, row in numbered if any(row)}
    lines, rows = list(found), list(found.values())
    if len(rows) < (2 if header else 1):
        raise InputError(f"{name} has no rows of data. Check that it is the right file.")
    if header and _has_row_names(rows):
        rows[0].insert(0, "")
    # A title fills fewer cells than a row of data does. An index column has an empty header.
    filled = [len(row) - row.count("") for row in rows]
    usual = statistics.median_high(filled)
    start = next(i for i, n in enumerate(filled) if n >= (usual if rows[i][0] else usual - 1))
    first, first_line = rows[start], lines[start]
    below = start + 1 if header else start
    rows, lines = rows[below:], lines[below:]
    if not rows:
        raise InputError(f"{name} has no rows below line {first_line}. Check the file.")
    width = max(index for index, cell in enumerate(first) if cell) + 1
    for line, row in zip(lines, rows, strict=True):
        if any(row[width:]):
            raise InputError(
                f"Line {line} of {name} has more cells than the {width} of line {first_line}. "
                "Look for a stray separator, or a missing column name."
            )
        row[width:] = [""] * (width - len(row))
    names = [unguarded(cell) if header else str(i + 1) for i, cell in enumerate(first[:width])]
    return _without_index(TextTable(name, names, rows, lines))


def _without_index(table: TextTable) -> TextTable:
    """Drop the unnamed columns that are empty, or hold the row numbers that pandas or R saved."""
    unnamed = [index for index, name in enumerate(table.header) if _UNNAMED.fullmatch(name)]
    texts = {index: "".join(row[index] for row in table.rows) for index in unnamed}
    dropped = [index for index, text in texts.items() if not text or text.isdecimal()]
    if len(dropped) in (0, len(table.header)):
        return table
    for row in (table.header, *table.rows):
        for index in reversed(dropped):
            del row[index]
    return replace(table, had_index=any(texts[index] for index in dropped))


def unguarded(name: str) -> str:
    """Return a name without the apostrophe that `write_tsv` puts before a formula."""
    return name[1:] if name.startswith(("'=", "'+", "'@", "'-")) else name


def _has_row_names(rows: list[list[str]]) -> bool:
    """Tell the layout of R's ``write.table``, whose header has no cell for the row numbers."""
    return not find_id_column(rows[0][:1]) and all(
        len(row) == len(rows[0]) + 1 and row[0] == str(number)
        for number, row in enumerate(rows[1:], 1)
    )


def workbook_bytes(path: Path) -> int:
    """Return the unpacked size of a workbook, or refuse one that is over the limit."""
    with zipfile.ZipFile(path) as archive:
        n_bytes = sum(part.file_size for part in archive.infolist())
    refuse_large(path, n_bytes)
    return n_bytes


def _read_workbook(path: Path, header: bool, sheet: str | None) -> TextTable:
    import openpyxl

    try:
        workbook_bytes(path)
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            titles = [page.title for page in book.worksheets if page.sheet_state == "visible"]
            chosen = find_labels([sheet], book.sheetnames, "sheet") if sheet else titles
            rows: list[tuple[int, list[str]]] = []
            for title in chosen:
                # A cell that is only formatted widens the stated size, up to 17 billion cells.
                book[title].reset_dimensions()
                cells = enumerate(book[title].iter_rows(values_only=True), 1)
                rows = [(n, _texts(row)) for n, row in cells if row.count(None) < len(row)]
                if rows:
                    break
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise InputError(
            f"Cannot read {path} as an xlsx workbook ({error}). Save it as xlsx, CSV or TSV."
        ) from None
    table = _arrange(path.name, rows, header)
    if others := tuple(other for other in titles if other != title):
        return replace(table, name=f"{path.name} (sheet {title})", other_sheets=others)
    return table


def _texts(row: Iterable[object]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in row]
