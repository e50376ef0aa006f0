"""The JSON files that describe a file, by the inheritance principle of BIDS."""

import json
import time
from functools import lru_cache
from pathlib import Path
from typing import Any

from nipype_power.errors import InputError
from nipype_power.io.names import entities, entity_keys
from nipype_power.methods.labels import label_key

DESCRIPTION = "dataset_description.json"
_LEVELS = 4  # the dataset, sub-X, ses-X and func
_CLOCK_TICK_SECONDS = 2  # of the coarsest file systems


def dataset_root(path: str | Path) -> Path | None:
    """Return the top folder of the dataset that holds a file, if it lies in one."""
    folders = Path(path).absolute().parents[:_LEVELS]
    described = (folder for folder in folders if (folder / DESCRIPTION).is_file())
    above_a_participant = (folder.parent for folder in folders if folder.name.startswith("sub-"))
    return next(above_a_participant, None) or next(described, None)


def sidecars(path: str | Path) -> list[Path]:
    """Return the JSON files that describe a file, the most specific last.

    That is its own sidecar and, for a BOLD run, those that it inherits in its dataset.
    """
    path = Path(path).absolute()
    stem = path.name.partition(".")[0]
    own = path.with_name(f"{stem}.json")
    inherited = []
    if stem.endswith("_bold") and (root := dataset_root(path)):
        for folder in reversed(path.parents):
            if folder.is_relative_to(root):
                fitting = [other for other in _bold_sidecars(folder) if _describes(other, path)]
                inherited += sorted(fitting, key=lambda other: (len(entities(other.name)), other))
    return [other for other in inherited if other != own] + ([own] if own.is_file() else [])


def _bold_sidecars(folder: Path) -> list[Path]:
    """List a folder once while it stays unchanged: a dataset's root may hold 40,000 others."""
    if not folder.is_dir():
        return []
    changed = folder.stat().st_ctime
    is_settled = time.time() - changed > _CLOCK_TICK_SECONDS
    return _listing(folder, changed) if is_settled else _listing.__wrapped__(folder, changed)


@lru_cache(maxsize=32)
def _listing(folder: Path, changed: float) -> list[Path]:
    return list(folder.glob("*bold.json"))


def _describes(sidecar: Path, run: Path) -> bool:
    is_bold = sidecar.stem.rpartition("_")[2] == "bold" and not sidecar.name.startswith(".")
    its, mine = (entity_keys(entities(path.name), label_key) for path in (sidecar, run))
    return is_bold and its <= mine


def read_sidecars(path: str | Path) -> dict[str, Any]:
    """Return the metadata in a file's `sidecars`. A lower one overrides a higher one's keys."""
    return {key: value for file in sidecars(path) for key, value in read_metadata(file).items()}


def read_description(folder: Path) -> dict[str, Any]:
    """Return what a dataset says of itself, which is nothing if it has no description."""
    return read_metadata(folder / DESCRIPTION) if (folder / DESCRIPTION).is_file() else {}


def read_metadata(path: Path) -> dict[str, Any]:
    """Read one of a dataset's JSON files."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read {path} ({error}). Correct it or remove it.") from None
