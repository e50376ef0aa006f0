"""From the bytes of a delimited text file to its lines and cells."""

import csv
import gzip
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

import charset_normalizer

from nipype_power.errors import InputError

MAX_TABLE_BYTES = 500 * 2**20
_LARGE_TEXT = 20 * 2**20
_SNIFFED_LINES = 10
_NUMBER = re.compile(r"\s*[+-]?[\d.]+(e[+-]?\d+)?\s*")
_QUOTED_CELL = re.compile(r'(?<![^\t])"([^"\t]*)"(?![^\t])')
_COMMENT = re.compile(r"#+( +|$)")


def refuse_large(path: Path, n_bytes: int) -> None:
    """Raise `InputError` if a table unpacks to more than the limit."""
    if n_bytes > MAX_TABLE_BYTES:
        raise InputError(
            f"{path.name} is over the limit of {MAX_TABLE_BYTES // 2**20} MB for a table. "
            "Keep only the columns that you need, or store features as images."
        )


def read_lines(path: Path) -> tuple[list[str], str]:
    """Return a file's lines, with comments above and below the table blanked, and its delimiter."""
    text = _read_text(path)
    lines = (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).split("\n")
    content = [i for i, line in enumerate(lines) if line.strip() and not _COMMENT.match(line)]
    if not content:
        return [], "\t"
    # The middle of a file is free of titles and footnotes.
    middle = content[len(content) // 2 : len(content) - len(content) // 4]
    delimiter = _find_delimiter(lines[index] for index in middle)
    start, stop = content[0], content[-1] + 1
    above = [""] * start
    if start:
        above[-1] = _commented_header(lines[start - 1], lines[start], delimiter)
    return above + lines[start:stop], delimiter


def _read_text(path: Path) -> str:
    content = bytearray()
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
            while chunk := stream.read(2**20):
                content += chunk
                refuse_large(path, len(content))
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path} ({reason}). Check the path and the file.") from None
    decoded = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(f"{path.name} is not a text table. Save it as TSV, CSV or xlsx.")
    return text


def _find_delimiter(lines: Iterable[str]) -> str:
    filled = (line.strip(" ") for line in lines if line.strip(" \t;,|"))
    sample = "\n".join(islice(filled, _SNIFFED_LINES))
    # One field stands for any other, and Sniffer is slow on long lines.
    sample = re.sub(r"[^\t;|, \n]+", "x", re.sub(r'"[^"\t\n]*"', "x", sample))
    return _sniff(re.sub(" +", " ", sample))


@lru_cache(maxsize=8)  # a study's hundreds of time series all look alike
def _sniff(sample: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", "|", ",", " "]
    try:
        return sniffer.sniff(sample, "".join(sniffer.preferred)).delimiter
    except csv.Error:
        return "\t"


def _commented_header(comment: str, below: str, delimiter: str) -> str:
    """Return the header that `numpy.savetxt` writes as a comment, or "" for any other comment."""
    cells = below.split(delimiter.strip(" ") or None)
    names = _COMMENT.sub("", comment, count=1)
    is_disabled_row = "." in names and all(map(_NUMBER.fullmatch, re.split(r"[\s,;]+", names)))
    if any(map(_NUMBER.fullmatch, cells)) and not is_disabled_row:
        for parts in (names.split(delimiter), names.replace(",", " ").split()):
            if len(parts) == len(cells):
                return delimiter.join(parts)
    return ""


def split_rows(lines: Sequence[str], delimiter: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the cells of each row, with the line that it starts on, from 1."""
    if delimiter == " " or any('"' in line for line in lines):
        rows = _split_quoted(lines, delimiter, name)
    else:
        rows = enumerate((line.split(delimiter) for line in lines), 1)
    is_large = sum(map(len, lines)) > _LARGE_TEXT
    for number, row in rows:
        cells = map(str.strip, row)
        # A large export repeats few values, which can share their memory.
        yield number, list(map(sys.intern, cells) if is_large else cells)


def _split_quoted(
    lines: Sequence[str], delimiter: str, name: str
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    number, width = 1, 0
    with suppress(csv.Error):
        for row in reader:
            # A note may span lines, but one that holds a row's worth of delimiters has eaten rows.
            spanning = (cell for cell in row if "\n" in cell)
            if any(
                cell.count(delimiter) >= min(len(row), width or len(row)) - 1 for cell in spanning
            ):
                break
            yield number, row
            number, width = reader.line_num + 1, max(width, len(row))
        else:
            return
    if delimiter != "\t":
        raise InputError(f"Line {number} of {name} opens a quote and does not close it. Remove it.")
    # Cells hardly ever hold a tab, so from here on a quotation mark without a partner is text.
    for later, line in enumerate(lines[number - 1 :], number):
        yield later, _QUOTED_CELL.sub(r"\1", line).split("\t")
