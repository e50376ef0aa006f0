"""How much memory files' data will take, from their headers alone."""

import math
import re
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from nipype_power.errors import InputError
from nipype_power.io.images.cifti import open_cifti
from nipype_power.io.images.files import open_image
from nipype_power.io.images.surfaces import HEMISPHERES, side_in_name
from nipype_power.io.maps import count_features, list_maps
from nipype_power.io.scans import group_by
from nipype_power.io.spaces import CorticalSpace, GiftiSpace
from nipype_power.io.tables.reading import WORKBOOK_SUFFIXES, is_table, workbook_bytes
from nipype_power.io.tables.text import DELIMITERS, LARGE_TEXT_BYTES, read_chunks

_BYTES_PER_VALUE = 4
_SIZE_RATIO = 1.05  # files whose sizes differ by less count as alike
_XML_PER_CELL = 35
_COPIES_OF_TEXT = 3  # as bytes, as text and as lines
_BYTES_PER_PARSED_NUMBER = 20
_COPIES_OF_SURFACE_FILE = 3  # as stored, without its zeros, and joined with the other side
_BYTES_PER_STRING, _BYTES_PER_SHARED_STRING, _BYTES_PER_REFERENCE = 70, 115, 9


class TableSize(NamedTuple):
    """About how large a table is, once unpacked. An array's or a workbook's rows count as 1."""

    n_bytes: int
    n_rows: int
    n_cells: int


class SurfaceFiles(NamedTuple):
    """What maps on surfaces take beyond their matrix. Unlike volumes, each file is read whole.

    Attributes
    ----------
    n_sides : int
        Files that make one map: 2 if each hemisphere has its own.
    opened_gb : float
        What the opened files hold. GIFTI has no header that can be read without its values.
    reading_gb : float
        For the files that are being read.
    """

    n_sides: int
    opened_gb: float
    reading_gb: float

    @classmethod
    def of(cls, paths: Sequence[str], num_threads: int = 1) -> Self:
        """Measure some maps. Those that do not lie on surfaces take nothing."""
        are_images = paths and not is_table(paths[0])
        space = list_maps(paths[:1])[0].source.space() if are_images else None
        if not isinstance(space, CorticalSpace):
            return cls(1, 0, 0)
        stored_gb = _BYTES_PER_VALUE * count_maps(paths) * space.n_features / 2**30
        has_both = set(map(side_in_name, paths)) >= HEMISPHERES.keys()
        n_sides = 2 if has_both and isinstance(space, GiftiSpace) else 1
        at_once_gb = stored_gb * min(1, n_sides * num_threads / len(paths))
        opened_gb = stored_gb if ".gii" in paths[0].lower() else 0
        return cls(n_sides, opened_gb, _COPIES_OF_SURFACE_FILE * at_once_gb)


def table_size(path: str | Path) -> TableSize:
    """Measure a table without parsing it. One that cannot be read, or is too large, is empty."""
    suffix = Path(path).suffix.lower()
    with suppress(InputError, OSError, zipfile.BadZipFile):  # the reader will say why
        if suffix in (".npy", ".mat"):
            return TableSize(0, 1, Path(path).stat().st_size // _BYTES_PER_VALUE)
        if suffix in WORKBOOK_SUFFIXES:
            return TableSize(0, 1, workbook_bytes(Path(path)) // _XML_PER_CELL)
        n_bytes = n_rows = n_delimiters = 0
        for chunk in read_chunks(Path(path)):
            n_bytes += len(chunk)
            n_rows += chunk.count(b"\n")
            n_delimiters += max(map(chunk.count, DELIMITERS.encode()))
        return TableSize(n_bytes, n_rows, n_delimiters + n_rows)
    return TableSize(0, 1, 0)


def table_gb(path: str | Path) -> float:
    """Return the peak memory of `read_table`, which holds each cell as a Python string."""
    n_bytes, _, n_cells = table_size(path)
    per_cell = _BYTES_PER_STRING
    if n_bytes > LARGE_TEXT_BYTES:  # equal cells then share one string
        cells = re.split(f"[{DELIMITERS}\n]".encode(), next(read_chunks(Path(path))))
        per_cell = _BYTES_PER_REFERENCE + _BYTES_PER_SHARED_STRING * len(set(cells)) // len(cells)
    return (_COPIES_OF_TEXT * n_bytes + per_cell * n_cells) / 2**30


def parsing_gb(paths: Sequence[str]) -> float:
    """Return the peak memory of opening some maps if they are tables of numbers, and else 0."""
    if not paths or not is_table(paths[0]):
        return 0.0
    n_bytes, _, n_cells = table_size(paths[0])
    return (_COPIES_OF_TEXT * n_bytes + _BYTES_PER_PARSED_NUMBER * n_cells * len(paths)) / 2**30


def count_maps(paths: Sequence[str | Path]) -> int:
    """Return about how many maps some images hold, from their headers."""
    return round(len(list_maps(paths[:1])) * data_gb(paths) / data_gb(paths[:1]))


def data_gb(paths: Iterable[str | Path]) -> float:
    """Return the size of all values in these images or tables, in single precision, unmasked."""
    # Read only some headers: group the files by size, and take the largest of each group.
    sizes = [(Path(path).stat().st_size if Path(path).exists() else 0, str(path)) for path in paths]
    groups = group_by(sizes, lambda own: round(math.log(1 + own[0], _SIZE_RATIO)))
    return sum(len(group) * _count_bytes(max(group)[1]) for group in groups.values()) / 2**30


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
