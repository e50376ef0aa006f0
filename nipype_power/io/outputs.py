"""A node's result files, named the BIDS way."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nipype_power.io.spaces import Space
from nipype_power.io.tables.writing import write_tsv
from nipype_power.methods.arrays import Array

_BEFORE_HEMISPHERE = ("sub", "ses", "task", "acq", "run")


class OutputFolder:
    """Writes result files into a folder and keeps a list of them. Each method returns the path."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).absolute()
        self.files: list[str] = []
        self._files_of_map: dict[str, list[str]] = {}

    def add(self, name: str) -> Path:
        """List a file that the caller is about to write."""
        path = self.path / name
        self.files.append(str(path))
        return path

    def write_map(
        self,
        space: Space,
        values: Array,
        stat: str,
        /,
        *,
        fill: float = 0,
        df: Sequence[float] = (),
        chance: float | None = None,
        **entities: Any,
    ) -> str:
        """Write ``<entities>_stat-<stat>_statmap``. Entities must be safe in a file name.

        Give a t or F map its ``df``, and an accuracy map its ``chance``, for the header.
        Two hemispheres get a file each, named by ``hemi-``, and the left one is returned; see
        `with_both_hemispheres`.
        """
        entities = {**entities, "stat": stat}
        for ending, form in space.other_forms().items():
            form.write(values, self.add(f"{_stem(entities)}_{ending}"), name=stat)
        return self._write(
            space, values, entities, "statmap", name=stat, fill=fill, df=df, chance=chance
        )

    def write_mask(self, space: Space) -> str:
        """Write which features were analyzed."""
        ones = np.ones(space.n_features)
        return self._write(space, ones, {"desc": "analysis"}, "mask", name="mask")

    def _write(
        self, space: Space, values: Array, entities: Mapping[str, Any], suffix: str, **header: Any
    ) -> str:
        paths = []
        for own_entities, own_space, features in space.files():
            owner = {key: value for key, value in entities.items() if key in _BEFORE_HEMISPHERE}
            pairs = {**owner, **own_entities, **entities} if own_entities else entities
            path = self.add(f"{_stem(pairs)}_{suffix}{space.extension}")
            own_space.write(values[features], path, **header)
            paths.append(str(path))
        self._files_of_map[paths[0]] = paths
        return paths[0]

    def with_both_hemispheres(self, outputs: Mapping[str, Any]) -> dict[str, Any]:
        """Add each map's right hemisphere, after its left one, to a node's lists of files."""

        def completed(items: list[Any]) -> list[Any]:
            if items is self.files or not all(isinstance(item, str) for item in items):
                return items
            return [path for item in items for path in self._files_of_map.get(item, [item])]

        return {
            name: completed(value) if isinstance(value, list) else value
            for name, value in outputs.items()
        }

    def write_table(self, name: str, columns: Mapping[str, Iterable[Any]]) -> str:
        """Write ``<name>.tsv`` from its columns."""
        path = self.add(f"{name}.tsv")
        write_tsv(path, columns)
        return str(path)

    def write_rows(self, name: str, rows: Iterable[Mapping[str, Any]]) -> str:
        """Write ``<name>.tsv`` from its rows; a column that a row lacks is n/a there."""
        records = list(rows)
        keys = dict.fromkeys(key for record in records for key in record)
        return self.write_table(name, {key: [row.get(key) for row in records] for key in keys})


def _stem(entities: Mapping[str, Any]) -> str:
    return "_".join(f"{key}-{value}" for key, value in entities.items())


def write_json(path: Path, content: Any) -> str:
    """Write strict JSON, with null for NaN and infinity."""
    text = json.dumps(_plain(content), indent=2, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8")
    return str(path)


def read_json(path: str | Path) -> Any:
    """Read what `write_json` wrote."""
    return json.loads(Path(path).read_text(encoding="utf-8"))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
