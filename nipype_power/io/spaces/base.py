"""What every space offers, and the space of a plain table."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.images.intent import Intent
from nipype_power.io.tables.writing import write_tsv
from nipype_power.methods.arrays import Array
from nipype_power.methods.spatial.graph import Graph
from nipype_power.options.regression import Neighbors


class Extent(NamedTuple):
    """The size of a set of features, in a unit such as "mm³", "mm²" or "edges"."""

    size: float
    unit: str


@dataclass(frozen=True)
class Anatomy:
    """What the user says of the brain beneath a space; see `with_anatomy`.

    Attributes
    ----------
    in_mni : bool, optional
    image : (volume, affine), optional
        To draw maps on, from 0 to 255.
    names : array of str, optional
        In the mask's shape, and empty where ``atlas`` has no region.
    atlas : str
    """

    in_mni: bool | None = None
    image: tuple[Array, Array] | None = None
    names: Array | None = None
    atlas: str = ""


@dataclass(frozen=True)
class Space(ABC):
    """The analyzed features: the true elements of ``mask``, in C order."""

    mask: Array
    anatomy: Anatomy = field(default=Anatomy(), kw_only=True, repr=False, compare=False)

    unit: ClassVar[str]
    """What a feature is called."""
    extension: ClassVar[str]

    @property
    def n_features(self) -> int:
        """Number of analyzed features."""
        return int(self.mask.sum())

    @cached_property
    def positions(self) -> Array:
        """Each feature's index in the mask, as a (features, axes) array."""
        return np.argwhere(self.mask)

    @property
    def lattice(self) -> Array | None:
        """The 3-D mask for random fields, if the features are the voxels of one grid."""
        return None

    def restrict(self, keep: Array) -> Self:
        """Return the space of those features for which ``keep`` is true."""
        return replace(self, mask=self.expand(keep, fill=False))

    def expand(self, values: Array, fill: float = 0) -> Array:
        """Put one value a feature into an array of the mask's shape."""
        full = np.full(self.mask.shape, fill, dtype=values.dtype)
        full[self.mask] = values
        return full

    def feature_numbers(self) -> Array:
        """Return each feature's number in an array of the mask's shape, with -1 elsewhere."""
        return self.expand(np.arange(self.n_features, dtype=np.int32), fill=-1)

    def position(self, feature: int) -> tuple[int, ...]:
        """Return a feature's index in the mask."""
        return tuple(self.positions[feature].tolist())

    def graph(self, neighbors: Neighbors = "faces") -> Graph | None:
        """Return which features touch, if that is known. ``neighbors`` concerns voxels only."""
        return None

    def require_graph(self, test: str, neighbors: Neighbors = "faces") -> Graph:
        """Return the graph, or say why ``test``, such as "TFCE", cannot be run without one."""
        if (graph := self.graph(neighbors)) is None:
            raise InputError(self._without_neighbors(test))
        return graph

    def _without_neighbors(self, task: str) -> str:
        return (
            f"{task} needs neighbors, and these {self.unit}s have none. Give volumes or surface "
            "maps, or analyze each one on its own, as by default."
        )

    def locate(self, feature: int) -> dict[str, Any]:
        """Describe a feature for ``results.json``; ``label`` is for people."""
        (index,) = self.position(feature)
        return {"label": f"{self.unit} {index}", "index": index}

    def extent(self, members: Array) -> Extent:
        """Measure a set of features, given by their numbers or as one boolean a feature."""
        return Extent(len(self.positions[members]), f"{self.unit}s")

    def describe(self) -> str:
        """Return what a report must say about the geometry, which may be nothing."""
        return ""

    def smooth(self, values: Array, fwhm_mm: float) -> Array:
        """Smooth (maps, features) values with a Gaussian kernel that stays among the features."""
        return self._smooth(values, fwhm_mm) if fwhm_mm else values

    def _smooth(self, values: Array, fwhm_mm: float) -> Array:
        raise InputError(
            f"Only volumes and surfaces can be smoothed, not {self.unit}s. Use a FWHM of 0."
        )

    def files(self) -> list[tuple[dict[str, str], "Space", slice]]:
        """Return, for each file of a map, its BIDS entities, its space and its features."""
        return [({}, self, slice(None))]

    def other_forms(self) -> dict[str, "Space"]:
        """Return the spaces in which a map is written as well, by the ending of the file's name."""
        return {}

    def write(
        self,
        values: Array,
        path: Path,
        *,
        name: str,
        fill: float = 0,
        df: Sequence[float] = (),
        chance: float | None = None,
    ) -> None:
        """Write one value a feature as a map called ``name``, with ``fill`` outside the mask.

        ``df`` and ``chance`` go into the header where the format has room; see `Intent`.
        """
        self._write(values, path, Intent(name, tuple(df), chance), fill)

    @abstractmethod
    def _write(self, values: Array, path: Path, intent: Intent, fill: float) -> None: ...


@dataclass(frozen=True)
class TableSpace(Space):
    """Named columns of a table. A map is a table with a row for each, n/a where left out."""

    names: tuple[str, ...]

    unit = "feature"
    extension = ".tsv"

    def locate(self, feature: int) -> dict[str, Any]:  # noqa: D102
        (index,) = self.position(feature)
        return {"label": self.names[index], "index": index}

    def _write(self, values: Array, path: Path, intent: Intent, fill: float) -> None:
        column = self.expand(values.astype(float), np.nan)
        write_tsv(path, {"feature": self.names, intent.statistic: column})
