"""Dataclasses of arrays on their way from one node to the next."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

Record = TypeVar("Record")


def save_records(path: Path, records: Sequence[Any]) -> str:
    """Write dataclasses of one type, whose fields are all arrays, to an npz file."""
    arrays: dict[str, Any] = {
        f"{index}_{field.name}": getattr(record, field.name)
        for index, record in enumerate(records)
        for field in fields(record)
    }
    np.savez(path, **arrays)
    return str(path)


def load_records(path: str | Path, record_class: type[Record]) -> list[Record]:
    """Read what `save_records` wrote."""
    names = [field.name for field in fields(record_class)]  # type: ignore[arg-type]
    with np.load(path) as arrays:
        return [
            record_class(**{name: arrays[f"{index}_{name}"] for name in names})
            for index in range(len(arrays) // len(names))
        ]
