"""Tables as people save them: delimited text in any common encoding, or Excel."""

import csv
import difflib
import gzip
import io
import re
import statistics
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import charset_normalizer
import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.names import folded, refuse_repeats
from nipype_power.methods.arrays import Array

MAX_TABLE_BYTES = 500 * 2**20
TABLE_SUFFIXES = (".tsv", ".csv", ".txt", ".tsv.gz", ".csv.gz", ".xlsx", ".xls")
_ID_HEADERS = ("participantid", "participant", "subjectid", "subid", "subject", "sub", "id")
_SNIFFED_LINES, _SNIFFED_CHARACTERS = 10, 8_000_000
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


class PackedRows(Sequence[list[str]]):
    """Rows held as one string each, cells parted by NUL: a seventh of a string for each cell."""

    def __init__(self, packed: list[str], columns: Sequence[int]) -> None:
        self._packed, self._columns = packed, columns

    def __len__(self) -> int:
        return len(self._packed)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return PackedRows(self._packed[index], self._columns)
        cells, last = self._packed[index].split("\0"), self._columns[-1]
        cells += [""] * (last + 1 - len(cells))
        return cells if len(self._columns) > last else [cells[i] for i in self._columns]

    def parse(self, columns: Sequence[int]) -> Array:
        """Return columns of plain numbers or n/a, without unpacking; or raise `ValueError`."""
        return np.loadtxt(
            (text.replace("n/a", "nan") for text in self._packed),
            delimiter="\0",
            comments=None,
            usecols=[self._columns[index] for index in columns],
            ndmin=2,
        )


@dataclass(frozen=True)
class Table:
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
    """

    name: str
    header: list[str]
    rows: Sequence[list[str]]
    lines: list[int]
    delimiter: str = "\t"

    def matching(self, column: str) -> list[int]:
        """Return the columns of this name, or else those that differ only in case and spacing."""
        exact = [index for index, name in enumerate(self.header) if name == column]
        return exact or [i for i, name in enumerate(self.header) if _plain(name) == _plain(column)]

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
                f"Its columns are {name_some(self.header, 12)}."
            )
        return found[0]

    def cells(self, column: str) -> list[str]:
        """Return the cells of one column."""
        index = self.find(column)
        return [row[index] for row in self.rows]

    def id_column(self) -> str | None:
        """Return the name of the column that holds participant IDs, if there is one."""
        return next((self.header[i] for name in _ID_HEADERS for i in self.matching(name)), None)

    def participant_ids(self, column: str | None = None) -> list[str]:
        """Return the ID of each row."""
        column = column or self.id_column()
        if column is None:
            raise InputError(
                f"{self.name} has no participant_id column; its columns are "
                f"{name_some(self.header, 12)}. Give that name to the column of IDs."
            )
        ids = self.cells(column)
        if "" in ids:
            line = self.lines[ids.index("")]
            raise InputError(
                f"Line {line} of {self.name} has no {column}. Fill it in or delete it."
            )
        return ids

    def refuse_repeated(self, keys: Sequence[str], ids: Sequence[str]) -> None:
        """Raise `InputError` if two rows have one key."""
        refuse_repeats(
            keys,
            lambda first, second: (
                f"{ids[first]} is on lines {self.lines[first]} and {self.lines[second]} of "
                f"{self.name}. Keep one row for each participant."
            ),
        )


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "", folded(name))


def is_table(path: str | Path) -> bool:
    """Tell a table from an image by its extension."""
    return str(path).lower().endswith(TABLE_SUFFIXES)


def read_table(path: str | Path, *, header: bool = True) -> Table:
    """Read a TSV, CSV or xlsx file, passing over empty rows and titles above the header.

    Without a ``header``, the columns are named 1, 2, ...
    """
    path = Path(path)
    is_excel = path.suffix.lower() in (".xlsx", ".xls")
    rows, delimiter = (_excel_rows if is_excel else _text_rows)(_read_bytes(path), path.name)
    lines, packed, filled = [], [], []
    for line, row in enumerate(rows, 1):
        if text := row.rstrip("\0"):
            lines.append(line)
            packed.append(text)
            filled.append(_count_filled(text))
    if len(lines) < 1 + header:
        raise InputError(f"{path.name} has no rows of data. Check that it is the right file.")

    # A title fills fewer cells than a row of data does. An index column has an empty header.
    usual = statistics.median_high(filled)
    start = next(
        index
        for index, (count, text) in enumerate(zip(filled, packed, strict=True))
        if count >= usual or (count == usual - 1 > 0 and text.startswith("\0"))
    )
    first = packed[start].split("\0")
    body, body_lines = packed[start + header :], lines[start + header :]
    if not body:
        raise InputError(f"{path.name} has no rows below line {lines[start]}. Check the file.")
    for line, text in zip(body_lines, body, strict=True):
        if (width := text.count("\0") + 1) > len(first):
            raise InputError(
                f"Line {line} of {path.name} has {width} cells, but line {lines[start]} "
                f"has {len(first)}. Look for a stray separator, or a missing column name."
            )
    first = [re.sub("^'(?=[=+@-])", "", name) for name in first]  # as `write_tsv` guards formulas
    names = first if header else [str(number + 1) for number in range(len(first))]
    used: Sequence[int] = range(len(names))
    if unnamed := [index for index in used if not names[index]]:
        holding = {index for row in PackedRows(body, used) for index in unnamed if row[index]}
        used = [index for index in used if names[index] or index in holding]
    return Table(path.name, [names[i] for i in used], PackedRows(body, used), body_lines, delimiter)


def _count_filled(text: str) -> int:
    has_gaps = text[0] == "\0" or "\0\0" in text
    return text.count("\0") + 1 - (text.split("\0").count("") if has_gaps else 0)


def _read_bytes(path: Path) -> bytes:
    content = bytearray()
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
            while len(content) <= MAX_TABLE_BYTES and (chunk := stream.read(2**20)):
                content += chunk
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path} ({reason}). Check the path and the file.") from None
    if len(content) > MAX_TABLE_BYTES:
        raise InputError(
            f"{path.name} is over the limit of {MAX_TABLE_BYTES // 2**20} MB for a table. "
            "Keep only the columns that you need, or store features as images."
        )
    return bytes(content)


def _text_rows(content: bytes, name: str) -> tuple[Iterable[str], str]:
    decoded = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(f"{name} is not a text table. Save it as TSV, CSV or xlsx.")
    delimiter = _sniff_delimiter(text)
    return _split(text, delimiter, name), delimiter


def _split(text: str, delimiter: str, name: str) -> Iterator[str]:
    padding = set(' "\t') - set(delimiter.strip(" "))
    if text.isascii() and not any(character in text for character in padding):
        # Bare numbers, which is what large tables hold.
        yield from (line.replace(delimiter, "\0") for line in text.splitlines())
        return
    lines = (found[0] for found in _LINE.finditer(text))
    try:
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
            yield "\0".join(map(str.strip, row))
    except csv.Error as error:
        raise InputError(f"Cannot read {name} ({error}). Look for an unclosed quote.") from None


def _sniff_delimiter(text: str) -> str:
    # The middle of a file is free of titles and footnotes.
    unquoted = re.sub(r'"[^"]*"', "x", text[:_SNIFFED_CHARACTERS])
    lines = [line.strip(" ") for line in unquoted.splitlines() if line.strip(" \t;,|")]
    start, stop = len(lines) // 2, len(lines) - len(lines) // 4
    # One field stands for any other, and Sniffer is slow on long lines.
    sample = re.sub(r"[^\t;|, \n]+", "x", "\n".join(lines[start:stop][:_SNIFFED_LINES]))
    return _sniff(re.sub(" +", " ", sample))


@lru_cache(maxsize=8)  # a study's hundreds of time series all look alike
def _sniff(sample: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", "|", ",", " "]
    try:
        return sniffer.sniff(sample, "".join(sniffer.preferred)).delimiter
    except csv.Error:
        return "\t"


def _excel_rows(content: bytes, name: str) -> tuple[Iterable[str], str]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except (BadZipFile, KeyError, OSError):
        raise InputError(f"{name} is not an xlsx workbook. Save it as xlsx, CSV or TSV.") from None
    rows = book.worksheets[0].iter_rows(values_only=True)
    texts = (("" if cell is None else str(cell).strip() for cell in row) for row in rows)
    return map("\0".join, texts), "\t"
