"""Clusters of neighboring voxels beyond a threshold, in many maps at once."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.methods.arrays import Array
from nipype_power.methods.random_fields.lattice import as_mask
from nipype_power.methods.resampling import permutation_p
from nipype_power.options.regression import Neighbors


@dataclass(frozen=True)
class Clusters:
    """The clusters of one map, by falling mass. No cluster mixes signs.

    Attributes
    ----------
    threshold : float
        The t or F that forms them.
    labels : (features,) array of int
        From 1; 0 outside all clusters.
    sizes, masses, peaks : (clusters,) arrays
        Voxels, their summed excess over the threshold, and the feature where it is largest.
    null_sizes, null_masses : (permutations,) arrays
        The largest of each permutation.
    """

    threshold: float
    labels: Array
    sizes: Array
    masses: Array
    peaks: Array
    null_sizes: Array
    null_masses: Array

    @property
    def p_size(self) -> Array:
        """Family-wise p of each cluster's size; NaN without permutations."""
        return permutation_p(self.sizes, self.null_sizes)

    @property
    def p_mass(self) -> Array:
        """Family-wise p of each cluster's mass; NaN without permutations."""
        return permutation_p(self.masses, self.null_masses)

    def spread(self, p_values: Array) -> Array:
        """Give each voxel its cluster's p, and 1 outside all clusters."""
        return np.concatenate([[1], p_values])[self.labels]


class ClusterFinder:
    """Joins the voxels of a 3-D mask whose statistic passed ``threshold``.

    Few voxels pass, so they are joined as a sparse graph, at no cost for the rest of the volume.
    """

    def __init__(
        self, mask: ArrayLike, n_voxels: int, neighbors: Neighbors, threshold: float
    ) -> None:
        padded = np.pad(as_mask(mask, n_voxels), 1)
        self._places, self._volume, self._threshold = np.flatnonzero(padded), padded.size, threshold
        offsets = np.array(list(product((-1, 0, 1), repeat=3)))
        reach = {"faces": 1, "edges": 2, "corners": 3}[neighbors]
        steps = offsets[np.abs(offsets).sum(axis=1) <= reach] @ [padded[0].size, padded.shape[2], 1]
        self._steps = steps[steps > 0]

    def _join(self, maps: Array, features: Array, statistics: Array) -> tuple[Array, Array, Array]:
        """Return each voxel's cluster, and each cluster's size and mass."""
        from scipy.sparse import coo_array, csgraph

        keys = (2 * maps + (statistics < 0)) * self._volume + self._places[features]
        order = np.argsort(keys)
        keys, pairs = keys[order], []
        for step in self._steps:
            found = np.searchsorted(keys, keys + step).clip(max=len(keys) - 1)
            touching = np.flatnonzero(keys[found] == keys + step)
            pairs.append(order[[touching, found[touching]]])
        first, second = np.hstack(pairs)
        graph = coo_array((np.ones(len(first), dtype=bool), (first, second)), (len(keys),) * 2)
        labels = csgraph.connected_components(graph, directed=False)[1]
        excess = np.abs(statistics) - self._threshold
        return labels, np.bincount(labels), np.bincount(labels, excess)

    def largest(self, n_maps: int, maps: Array, features: Array, statistics: Array) -> Array:
        """Return the (2, maps) largest size and mass, given the map and feature of each voxel."""
        largest = np.zeros((2, n_maps))
        if len(maps):
            labels, sizes, masses = self._join(maps, features, statistics)
            np.maximum.at(largest[0], maps, sizes[labels].astype(np.float64))
            np.maximum.at(largest[1], maps, masses[labels])
        return largest

    def clusters(self, features: Array, statistics: Array, null: Array) -> Clusters:
        """Return the clusters of one map's passing ``features``; ``null`` is from `largest`."""
        numbers = np.zeros(len(self._places), dtype=int)
        sizes, masses, peaks = features[:0], statistics[:0], features[:0]
        if len(features):
            labels, sizes, masses = self._join(np.zeros_like(features), features, statistics)
            order = np.argsort(-masses, kind="stable")
            numbers[features] = 1 + np.argsort(order)[labels]
            highest = np.argsort(-np.abs(statistics), kind="stable")
            peaks = features[highest[np.unique(labels[highest], return_index=True)[1]]]
            sizes, masses, peaks = sizes[order], masses[order], peaks[order]
        # In single precision, so that a permutation that repeats the data counts as a tie.
        return Clusters(self._threshold, numbers, sizes, masses, peaks, *null.astype(np.float32))
