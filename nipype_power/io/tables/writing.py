"""Writing labelled tables."""

import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nipype_power.methods.arrays import Array

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_FLOATS = (float, np.floating)


def write_tsv(path: Path, columns: Mapping[str, Iterable[Any]]) -> None:
    """Write named columns, with n/a for a missing value. Text never opens as a formula."""
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
        writer.writerow(map(_cell, columns))
        # Python's own numbers are formatted much faster than NumPy's.
        plain = (own.tolist() if isinstance(own, np.ndarray) else own for own in columns.values())
        writer.writerows(zip(*(map(_cell, values) for values in plain), strict=True))


def write_matrix(
    path: Path,
    header: Sequence[str],
    values: Array,
    labels: Sequence[str] | None = None,
    *,
    digits: int = 7,
) -> None:
    """Write many numbers fast. ``labels`` fill a first column, which has a header."""
    template = "\t".join([f"%.{digits}g"] * values.shape[1]) + "\n"
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter="\t", lineterminator="\n").writerow(map(_cell, header))
        label_writer = csv.writer(stream, delimiter="\t", lineterminator="\t")
        for index, row in enumerate(values):
            if labels is not None:
                label_writer.writerow([_cell(labels[index])])
            stream.write((template % tuple(row.tolist())).replace("nan", "n/a"))


def _cell(value: Any) -> str:
    if isinstance(value, _FLOATS):
        return f"{value:.9g}" if math.isfinite(value) else "n/a"
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"
    return "n/a" if value is None else str(value)
