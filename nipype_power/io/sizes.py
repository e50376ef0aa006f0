"""How much memory files' data will take, from their headers alone."""

import gzip
import math
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nipype_power.io.images.cifti import open_cifti
from nipype_power.io.images.files import open_image
from nipype_power.io.maps import count_features, list_maps
from nipype_power.io.tables.reading import WORKBOOK_SUFFIXES, is_table
from nipype_power.io.tables.text import MAX_TABLE_BYTES

_BYTES_PER_VALUE = 4
_MOST_HEADERS = 200
_XML_PER_CELL = 35
_SEPARATORS = (b"\t", b",", b";", b"|", b" ")


class TableSize(NamedTuple):
    """About how large a table is, once unpacked. An array's or a workbook's rows count as 1."""

    n_bytes: int
    n_rows: int
    n_cells: int


def table_size(path: str | Path) -> TableSize:
    """Measure a table without parsing it. One that cannot be read, or is too large, is empty."""
    suffix = Path(path).suffix.lower()
    with suppress(OSError, EOFError, zlib.error, zipfile.BadZipFile):  # the reader will say why
        if suffix in (".npy", ".mat"):
            return TableSize(0, 1, Path(path).stat().st_size // _BYTES_PER_VALUE)
        if suffix in WORKBOOK_SUFFIXES:
            with zipfile.ZipFile(path) as archive:
                n_bytes = sum(part.file_size for part in archive.infolist())
            return TableSize(0, 1, n_bytes // _XML_PER_CELL * (n_bytes <= MAX_TABLE_BYTES))
        n_bytes = n_rows = n_cells = 0
        with (gzip.open if suffix == ".gz" else open)(path, "rb") as stream:
            while n_bytes <= MAX_TABLE_BYTES and (chunk := stream.read(2**20)):
                n_bytes, n_rows = n_bytes + len(chunk), n_rows + chunk.count(b"\n")
                n_cells += max(map(chunk.count, _SEPARATORS))
        if n_bytes <= MAX_TABLE_BYTES:
            return TableSize(n_bytes, n_rows, n_cells + n_rows)
    return TableSize(0, 1, 0)


def count_maps(paths: Sequence[str | Path]) -> int:
    """Return about how many maps some images hold, from their headers."""
    return round(len(list_maps(paths[:1])) * data_gb(paths) / data_gb(paths[:1]))


def data_gb(paths: Iterable[str | Path]) -> float:
    """Return the size of all values in these images or tables, in single precision, unmasked."""
    # Of thousands of files, the largest of each few of like size stands for them all.
    by_size = sorted(
        paths, key=lambda path: Path(path).stat().st_size if Path(path).exists() else 0
    )
    step = max(1, math.ceil(len(by_size) / _MOST_HEADERS))
    groups = (by_size[start : start + step] for start in range(0, len(by_size), step))
    return sum(len(group) * _count_bytes(group[-1]) for group in groups) / 2**30


def maps_gb(paths: Sequence[str | Path], mask_file: str | Path | None = None) -> float:
    """Return the size of the matrix that `read_maps` will fill, reading one map at the most."""
    if not paths or is_table(paths[0]):
        return data_gb(paths)
    n_features = count_features(list_maps(paths[:1])[0], mask_file)
    return count_maps(paths) * n_features * _BYTES_PER_VALUE / 2**30


def _count_bytes(path: str | Path) -> int:
    # Tables and GIFTI files have no header that can be read alone, but their size is a guide.
    if is_table(path) or str(path).lower().endswith(".gii"):
        return Path(path).stat().st_size
    cifti = open_cifti(path)
    shape = cifti.stored.shape if cifti else open_image(path).shape
    return math.prod(map(int, shape)) * _BYTES_PER_VALUE
