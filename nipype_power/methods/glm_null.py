"""The tests of a fitted effect against its relabelings: by feature, cluster and TFCE."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from nipype_power.methods.arrays import Array
from nipype_power.methods.glm_result import GLMResult, to_statistic
from nipype_power.methods.max_statistic import PartMaxima, directed, extreme_correlations
from nipype_power.methods.parallel import slices
from nipype_power.methods.resampling import DRAWS_PER_BLOCK
from nipype_power.methods.spatial.clusters import ClusterFinder
from nipype_power.methods.spatial.tfce import Enhancer, tfce
from nipype_power.options.base import Tail

TFCE_MAP_BYTES = 2**27
"""The most that the relabeled maps of a TFCE test take at once."""
_MOST_PASSING = 2**19  # features beyond the cluster-forming threshold, in all draws at once


def cluster_forming_r(cluster_p: float, df: int, numerator_df: int, tail: Tail) -> float:
    """Return the partial correlation whose uncorrected p is ``cluster_p``."""
    sides = 1 if tail == "both" or numerator_df > 1 else 2
    return float(np.sqrt(1 - special.betaincinv(df / 2, numerator_df / 2, sides * cluster_p)))


class _Null(NamedTuple):
    """The largest value in the map under each of some relabelings.

    Attributes
    ----------
    r : (draws,) array
    clusters : (2, parts, draws) array
        Size and mass. Like ``tfce``, it has no draws if it is not tested.
    tfce : (parts, draws) array
    """

    r: Array
    clusters: Array
    tfce: Array


class RelabelingTest:
    """Finds the null of the largest correlation, cluster and TFCE, in one pass over the draws."""

    def __init__(
        self,
        result: GLMResult,
        residuals: Array,
        coupling: float,
        cluster_p: float,
        num_threads: int,
    ) -> None:
        self._result, self._residuals = result, residuals
        self._coupling, self._num_threads = coupling, num_threads
        graph, df, n_tested, tail = result.graph, result.df, result.numerator_df, result.tail
        self._statistic = partial(to_statistic, df=df, numerator_df=n_tested)
        self._threshold = np.array(cluster_forming_r(cluster_p, df, n_tested, tail))
        self._finder, self._enhancer, self._maps = None, None, None
        self._at_once = DRAWS_PER_BLOCK
        if graph and cluster_p:
            self._finder = ClusterFinder(graph, float(self._statistic(self._threshold)))
            self._at_once = math.ceil(_MOST_PASSING / (cluster_p * graph.n_features))
        if graph and result.inference == "tfce":
            self._enhancer = Enhancer(graph, df, n_tested, tail)
            n_maps = max(TFCE_MAP_BYTES // residuals[0].nbytes, 1)
            self._at_once = min(self._at_once, n_maps, DRAWS_PER_BLOCK)
            self._maps = np.empty((self._at_once, residuals.shape[1]), dtype=residuals.dtype)
        n_parts = len(graph.parts) if graph else 0
        self._empty = _Null(result.null_max_r, np.empty((2, n_parts, 0)), np.empty((n_parts, 0)))

    def null(self, blocks: Iterable[Array]) -> _Null:
        """Return the null for blocks of (draws, columns, rows) relabeled designs."""
        return self._join(
            self._largest(block[rows])
            for block in blocks
            for rows in slices(len(block), self._at_once)
        )

    def _join(self, nulls: Iterable[_Null]) -> _Null:
        return _Null(
            *(np.concatenate(own, axis=-1) for own in zip(self._empty, *nulls, strict=True))
        )

    def _refitted(self, r: Array, *, inverse: bool = False) -> Array:
        """Return a correlation as it would be if the nuisance were fitted again in its draw."""
        coupling = -self._coupling if inverse else self._coupling
        return r / np.sqrt(np.maximum(1 - coupling * r**2, r**2)) if coupling else r

    def _largest(self, designs: Array) -> _Null:
        columns, n_tested = designs.transpose(1, 0, 2), self._result.numerator_df
        maps = None if self._maps is None else self._maps[: len(designs)]
        threshold = float(self._refitted(self._threshold, inverse=True))
        found = extreme_correlations(
            columns[:n_tested],
            self._residuals,
            nuisance=columns[n_tested:],
            tail=self._result.tail,
            threshold=threshold if self._finder else None,
            out=maps,
            num_threads=self._num_threads,
        )
        _, clusters, enhanced = self._empty
        if self._finder:
            statistics = self._statistic(self._refitted(found.values))
            clusters = self._finder.largest(len(designs), found.draws, found.features, statistics)
        if self._enhancer and maps is not None:
            enhanced = self._enhancer.largest(maps, self._coupling, self._num_threads)
        return _Null(self._refitted(found.maxima), clusters, enhanced)

    def conclude(self, nulls: Iterable[_Null]) -> GLMResult:
        """Return the result with its tests against these nulls."""
        null = self._join(nulls)
        result = replace(self._result, null_max_r=null.r)
        observed, graph = result.tested_r, result.graph
        if self._finder:
            passed = directed(observed, result.tail) > self._threshold
            clusters = self._finder.clusters(self._statistic(observed), passed, null.clusters)
            result = replace(result, clusters=clusters)
        if self._enhancer and graph:
            parts = graph.by_feature(range(len(graph.parts)))
            test = PartMaxima(np.abs(self._enhancer.whole_map(observed)), parts, null.tfce)
            heights = self._enhancer.heights(to_statistic(observed, result.df))
            result = replace(result, tfce=tfce(heights, graph, result.tail), tfce_test=test)
        return result
