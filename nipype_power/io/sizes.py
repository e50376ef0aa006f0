"""How much memory files' data will take, from their headers alone."""

import math
from collections.abc import Iterable
from pathlib import Path

from nipype_power.io.images import open_image
from nipype_power.io.tables import is_table

_BYTES_PER_VALUE = 4


def data_gb(paths: Iterable[str | Path]) -> float:
    """Return the size of all values in these images or tables, in single precision, unmasked."""
    return sum(map(_count_bytes, paths)) / 2**30


def _count_bytes(path: str | Path) -> int:
    # Tables and GIFTI files have no header that can be read alone, but their size is a guide.
    if is_table(path) or str(path).lower().endswith((".gii", ".npy", ".npz")):
        return Path(path).stat().st_size
    return math.prod(map(int, open_image(path).shape)) * _BYTES_PER_VALUE
