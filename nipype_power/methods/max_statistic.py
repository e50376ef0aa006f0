"""The largest statistic in the map under each relabeling: the null for FWE control."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.parallel import map_blocks, shift, slices
from nipype_power.methods.resampling import permutation_p
from nipype_power.options.base import Tail

_FEATURES_PER_TILE = 512  # keeps a permutations × features product in cache


class Extremes(NamedTuple):
    """Each draw's most extreme correlation, and the draw, feature and value of all that passed."""

    maxima: Array
    draws: Array
    features: Array
    values: Array


def directed(values: Array, tail: Tail) -> Array:
    """Return the values so that larger means more extreme in the tested direction."""
    return {"both": np.abs, "positive": np.positive, "negative": np.negative}[tail](values)


@dataclass(frozen=True)
class PartMaxima:
    """Observed values, and the largest value of each part of the map under each relabeling.

    Parts, such as cortex and subcortex, have scales of their own, and are corrected together.

    Attributes
    ----------
    observed : (values,) array
    parts : (values,) array of int
        The part of each observed value.
    null : (parts, relabelings) array
    others : (relabelings,) array, optional
        The `relative_null` of a wider family of tests, to correct over that.
    """

    observed: Array
    parts: Array
    null: Array
    others: Array | None = None

    @cached_property
    def _scales(self) -> Array:
        # The data count as one more relabeling, which keeps the test exact.
        largest = [
            self.observed[self.parts == part].max(initial=0) for part in range(len(self.null))
        ]
        maxima = np.column_stack([self.null, largest])
        return np.array([np.quantile(own, 0.95) or own.max() or 1 for own in maxima])

    @property
    def relative_null(self) -> Array:
        """Each relabeling's largest value, against its part's 95th percentile."""
        own = (self.null / self._scales[:, None]).max(axis=0)
        return own if self.others is None else np.maximum(own, self.others)

    @cached_property
    def joint_null(self) -> Array:
        """The (parts, relabelings) largest value of the whole family, on the scale of each part."""
        return np.maximum(
            self.null, np.outer(self._scales, self.relative_null).astype(self.null.dtype)
        )

    @cached_property
    def p_values(self) -> Array:
        """The family-wise p of each observed value; NaN without relabelings."""
        p = np.empty(len(self.observed))
        for part, null in enumerate(self.joint_null):
            p[self.parts == part] = permutation_p(self.observed[self.parts == part], null)
        return p


def corrected_together(tests: Sequence[PartMaxima]) -> list[PartMaxima]:
    """Correct several tests as one family, in which none is drowned by another's scale."""
    largest = np.max([test.relative_null for test in tests], axis=0)
    return [replace(test, others=largest) for test in tests]


def extreme_correlations(
    tested: Array,
    brain: Array,
    *,
    nuisance: Array | None = None,
    tail: Tail = "both",
    threshold: float | None = None,
    out: Array | None = None,
    num_threads: int = 1,
) -> Extremes:
    """Find each draw's most extreme (partial) correlation with any feature.

    Parameters
    ----------
    tested : (columns, draws, rows) array
        Several orthonormal columns give the multiple correlation.
    brain : (rows, features) array
        Columns of length 1.
    nuisance : (columns, draws, rows) array, optional
        For each draw, orthonormal regressors to partial out, orthogonal to the tested ones.
    tail : {"both", "positive", "negative"}
    threshold : float, optional
        Also list the correlations that are more extreme than this.
    out : (draws, features) array, optional
        Receives every correlation.
    num_threads : int
    """
    n_tested, n_draws, _ = tested.shape
    regressors = tested if nuisance is None else np.concatenate([tested, nuisance])
    stacked = regressors.reshape(-1, len(brain)).astype(brain.dtype)
    rounding = np.finfo(brain.dtype).eps

    def scan(features: slice) -> Extremes:
        best = np.full(n_draws, -np.inf, dtype=brain.dtype)
        passed = [(np.empty(0, dtype=int), np.empty(0, dtype=int), best[:0])]
        for part in slices(features.stop - features.start, _FEATURES_PER_TILE):
            tile = shift(part, features.start)
            products = (stacked @ brain[:, tile]).reshape(len(regressors), n_draws, -1)
            correlations = products[0] if n_tested == 1 else np.sqrt(_squares(products[:n_tested]))
            if len(products) > n_tested:
                left = 1 - _squares(products[n_tested:])
                correlations /= np.sqrt(np.maximum(left, rounding, out=left), out=left)
            if out is not None:
                out[:, tile] = correlations
            if tail != "negative":
                np.maximum(best, correlations.max(axis=1), out=best)
            if tail != "positive":
                np.maximum(best, -correlations.min(axis=1), out=best)
            if threshold is not None:
                places = np.flatnonzero(directed(correlations, tail) > threshold)
                draws, columns = np.divmod(places, correlations.shape[1])
                passed.append((draws, tile.start + columns, correlations.flat[places]))
        return Extremes(best, *map(np.concatenate, zip(*passed, strict=True)))

    parts = map_blocks(scan, slices(brain.shape[1]), num_threads=num_threads)
    maxima, *listed = zip(*parts, strict=True)
    return Extremes(np.max(maxima, axis=0), *map(np.concatenate, listed))


def _squares(products: Array) -> Array:
    return np.einsum("kij,kij->ij", products, products)
