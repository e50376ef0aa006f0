"""Writing labelled tables."""

import csv
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_tsv(path: Path, columns: Mapping[str, Iterable[Any]]) -> None:
    """Write named columns, with n/a for a missing value. Text never opens as a formula."""
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
        writer.writerow(map(_cell, columns))
        writer.writerows(zip(*(map(_cell, values) for values in columns.values()), strict=True))


def _cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.9g}" if math.isfinite(value) else "n/a"
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"
    return "n/a" if value is None else str(value)
