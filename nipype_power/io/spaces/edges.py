"""The edges of a connectome."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np

from nipype_power.io.images.intent import Intent
from nipype_power.io.spaces.base import Space, TableSpace
from nipype_power.io.spaces.regions import Region, RegionSpace
from nipype_power.io.tables.writing import write_matrix
from nipype_power.methods.arrays import Array
from nipype_power.methods.spatial.graph import Graph
from nipype_power.options.regression import Neighbors

BETWEEN_PARCELS = "--"


@dataclass(frozen=True)
class EdgeSpace(TableSpace):
    """Pairs of parcels, named ``first--second``. A map is a table of edges, and a matrix.

    Attributes
    ----------
    parcels : tuple of str
    ends : (2, edges) array of int
        The parcels of each edge, analyzed or not.
    networks : tuple of str
        Each parcel's network, if known.
    origin : str
        How connectivity was measured.
    """

    parcels: tuple[str, ...]
    ends: Array
    networks: tuple[str, ...] = ()
    origin: str = ""

    unit = "edge"

    @classmethod
    def of(cls, parcels: Sequence[str], origin: str = "") -> "EdgeSpace":
        """Return all edges between some parcels: the upper triangle of their matrix, by rows."""
        ends = np.array(np.triu_indices(len(parcels), 1))
        names = tuple(f"{parcels[a]}{BETWEEN_PARCELS}{parcels[b]}" for a, b in ends.T.tolist())
        return cls(np.ones(len(names), dtype=bool), names, tuple(parcels), ends, origin=origin)

    @classmethod
    def named_in(cls, table: TableSpace) -> "EdgeSpace | None":
        """Return a table's features as edges, if their names are those of distinct edges."""
        pairs = [name.split(BETWEEN_PARCELS) for name in table.names]
        edges = {frozenset(pair) for pair in pairs if len(pair) == len(set(pair)) == 2}
        if len(edges) < len(pairs):
            return None
        parcels = tuple(dict.fromkeys(parcel for pair in pairs for parcel in pair))
        number = {parcel: index for index, parcel in enumerate(parcels)}
        ends = np.array([[number[parcel] for parcel in pair] for pair in pairs]).T
        return cls(table.mask, table.names, parcels, ends)

    def graph(self, neighbors: Neighbors = "faces") -> Graph:  # noqa: D102
        return Graph.of_edges(*self.ends[:, self.mask])

    def locate(self, feature: int) -> dict[str, Any]:  # noqa: D102
        place = super().locate(feature)
        ends = self.ends[:, place["index"]].tolist()
        networks = {"networks": [self.networks[end] for end in ends]} if self.networks else {}
        return place | {"parcels": [self.parcels[end] for end in ends]} | networks

    def describe(self) -> str:  # noqa: D102
        return self.origin

    def matrix(self, values: Array) -> Array:
        """Put one value a feature into a (parcels, parcels) matrix, with NaN for the rest."""
        matrix = np.full((len(self.parcels),) * 2, np.nan)
        first, second = self.ends[:, self.mask]
        matrix[first, second] = matrix[second, first] = values
        return matrix

    def network_pairs(self) -> RegionSpace:
        """Return the edges within each network, and between each two, as regions."""
        names = list(dict.fromkeys(self.networks))
        low, high = np.sort(np.array(list(map(names.index, self.networks)))[self.ends], axis=0)
        pairs: list[Region] = []
        for one, other in combinations_with_replacement(range(len(names)), 2):
            own = (low == one) & (high == other)
            name = f"{names[one]}{BETWEEN_PARCELS}{names[other]}"
            members = np.flatnonzero(own[self.mask])
            pairs.append(Region(name, len(pairs) + 1, members, len(members) / max(own.sum(), 1)))
        return RegionSpace.of(pairs, self)

    def other_forms(self) -> dict[str, Space]:  # noqa: D102
        return {"relmat.tsv": _MatrixSpace(self.mask, self.names, self.parcels, self.ends)}


class _MatrixSpace(EdgeSpace):
    def _write(self, values: Array, path: Path, intent: Intent, fill: float) -> None:
        write_matrix(path, ["Node", *self.parcels], self.matrix(values), self.parcels)
