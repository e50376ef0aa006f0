"""Named sets of features, and the space of their means."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from nipype_power.io.images.intent import Intent
from nipype_power.io.spaces.base import Extent, Space, TableSpace
from nipype_power.methods.arrays import Array


@dataclass(frozen=True)
class Region:
    """Some features of a space. Regions may overlap.

    Attributes
    ----------
    name : str
    number : int
        Its label in the atlas, or else its place in the list, from 1.
    members : (members,) array of int
        Its features, of which there may be none.
    coverage : float
        The proportion of the whole region that they make up.
    """

    name: str
    number: int
    members: Array
    coverage: float = 1.0


@dataclass(frozen=True)
class RegionSpace(Space):
    """The means of ``all_regions`` of the ``source`` space, in which maps are written.

    ``origin`` says where the regions come from and how they were read.
    """

    all_regions: tuple[Region, ...]
    source: Space
    origin: str = ""
    _file: int = field(default=0, kw_only=True)

    unit = "region"

    @classmethod
    def of(cls, regions: Sequence[Region], source: Space, origin: str = "") -> "RegionSpace":
        """Return the space of those regions that have members."""
        return cls(np.array([len(r.members) > 0 for r in regions]), tuple(regions), source, origin)

    @property
    def extension(self) -> str:  # type: ignore[override]  # noqa: D102
        return self.source.extension

    @cached_property
    def regions(self) -> list[Region]:
        """The analyzed regions, one a feature."""
        return [self.all_regions[index] for index in np.flatnonzero(self.mask)]

    def means(self, values: Array) -> Array:
        """Average (maps, features of the source) values into (maps, regions)."""
        members = [region.members for region in self.regions]
        sizes = np.array(list(map(len, members)))
        order, starts = np.concatenate(members), np.cumsum(sizes) - sizes
        sums = [np.add.reduceat(row.take(order), starts, dtype=np.float64) for row in values]
        return (np.array(sums) / sizes).astype(np.result_type(values, np.float32))

    def paint(self, values: Array, fill: float = 0) -> Array:
        """Give each feature of the source its region's value; in an overlap, the smaller one's."""
        painted = np.full(self.source.n_features, fill, dtype=values.dtype)
        for index in np.argsort([-len(region.members) for region in self.regions], kind="stable"):
            painted[self.regions[index].members] = values[index]
        return painted

    def locate(self, feature: int) -> dict[str, Any]:  # noqa: D102
        region = self.regions[feature]
        return super().locate(feature) | {"label": region.name, "region": region.number}

    def extent(self, members: Array) -> Extent:  # noqa: D102
        chosen = [self.regions[index].members for index in np.arange(self.n_features)[members]]
        return self.source.extent(np.unique(np.concatenate([np.empty(0, dtype=int), *chosen])))

    def describe(self) -> str:  # noqa: D102
        mean = f"Each was averaged over those of its {self.source.unit}s that everyone has."
        return f"{self.origin} {mean}".strip()

    def _without_neighbors(self, task: str) -> str:
        return (
            f"{task} needs neighbors, and the means of regions have none. Leave out either "
            "--regions or --inference."
        )

    def files(self) -> list[tuple[dict[str, str], Space, slice]]:  # noqa: D102
        return [
            (entities, replace(self, _file=index), slice(None))
            for index, (entities, _, _) in enumerate(self.source.files())
        ]

    def other_forms(self) -> dict[str, Space]:  # noqa: D102
        names = tuple(region.name for region in self.all_regions)
        return {"regions.tsv": TableSpace(self.mask, names)}

    def _write(self, values: Array, path: Path, intent: Intent, fill: float) -> None:
        _, space, features = self.source.files()[self._file]
        space._write(self.paint(values.astype(float), fill)[features], path, intent, fill)
