"""From the bytes of a delimited text file to its lines and cells."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import charset_normalizer

from nipype_power.errors import InputError

MAX_TABLE_BYTES = 500 * 2**20
LARGE_TEXT_BYTES = 20 * 2**20
DELIMITERS = "\t;|, "
"""In the order in which they are preferred, so that a decimal comma parts no cells."""

_SNIFFED_LINES = 10
_CELL = re.compile(rf'"[^"\t\n]*"|[^{DELIMITERS}\n]+')
_QUOTATION = re.compile(r'(?<![^\t\n])"[^"]*"?')
_NUMBER = re.compile(r"\s*[+-]?[\d.]+(e[+-]?\d+)?\s*")
_COMMENT = re.compile(r"#+( +|$)")


def refuse_large(path: Path, n_bytes: int) -> None:
    """Raise `InputError` if a table unpacks to more than the limit."""
    if n_bytes > MAX_TABLE_BYTES:
        raise InputError(
            f"{path.name} is over the limit of {MAX_TABLE_BYTES // 2**20} MB for a table. "
            "Keep only the columns that you need, or store features as images."
        )


def read_chunks(path: Path) -> Iterator[bytes]:
    """Yield a text file's bytes, unpacked, a megabyte at a time and no further than the limit."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
            n_bytes = 0
            while chunk := stream.read(2**20):
                refuse_large(path, n_bytes := n_bytes + len(chunk))
                yield chunk
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path} ({reason}). Check the path and the file.") from None


def read_lines(path: Path) -> list[str]:
    """Return the lines of a text file."""
    decoded = charset_normalizer.from_bytes(
        b"".join(read_chunks(path)), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(f"{path.name} is not a text table. Save it as TSV, CSV or xlsx.")
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def read_delimited(path: Path) -> tuple[list[str], str]:
    """Return a table's lines, with the comments above and below it blanked, and its delimiter."""
    lines = read_lines(path)
    content = [i for i, line in enumerate(lines) if line.strip() and not _COMMENT.match(line)]
    if not content:
        return [], "\t"
    # The middle of a file is free of titles and footnotes.
    middle = content[len(content) // 2 : len(content) - len(content) // 4][:_SNIFFED_LINES]
    layout = _CELL.sub("x", "\n".join(lines[index].strip(" ") for index in middle))
    delimiter = _sniff(re.sub(" +", " ", layout))
    start, stop = content[0], content[-1] + 1
    above = [""] * start
    if start:
        above[-1] = _commented_header(lines[start - 1], lines[start], delimiter)
    return above + lines[start:stop], delimiter


@lru_cache(maxsize=8)  # a study's hundreds of time series all have one layout
def _sniff(layout: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(DELIMITERS)
    try:
        return sniffer.sniff(layout, DELIMITERS).delimiter
    except csv.Error:  # a single column has none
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
    reader = csv.reader(
        (line + "\n" for line in lines),
        delimiter=delimiter,
        skipinitialspace=True,
        quoting=csv.QUOTE_NONE if delimiter == "\t" and _holds_speech(lines) else csv.QUOTE_MINIMAL,
    )
    is_large = sum(map(len, lines)) > LARGE_TEXT_BYTES
    seen: dict[str, str] = {}
    number, width = 1, 0
    try:
        for row in reader:
            # A note may span lines, but one that holds a row's worth of delimiters has eaten rows.
            in_a_row = min(len(row), width or len(row)) - 1
            notes = [cell for cell in row if "\n" in cell] if "\n" in "".join(row) else []
            if any(note.count(delimiter) >= in_a_row for note in notes):
                raise csv.Error
            cells = list(map(str.strip, row))
            # A large export repeats few values, which can share their memory.
            yield number, list(map(seen.setdefault, cells, cells)) if is_large else cells
            number, width = reader.line_num + 1, max(width, len(row))
    except csv.Error:
        raise InputError(
            f"Line {number} of {name} opens a quote and does not close it. Remove it."
        ) from None


def _holds_speech(lines: Sequence[str]) -> bool:
    """Tell whether a quotation runs over several rows of a TSV file, as in a transcript's words."""
    quotations = _QUOTATION.findall("\n".join(lines) + "\n") if any('"' in x for x in lines) else []
    return any("\t" in text and "\n" in text for text in quotations)
