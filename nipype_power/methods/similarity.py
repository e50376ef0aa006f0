"""How alike statistic maps are, whole and after thresholding."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, as_matrix
from nipype_power.methods.max_statistic import directed
from nipype_power.methods.parallel import single_threaded_blas, slices
from nipype_power.options import SimilarityOptions
from nipype_power.options.base import Tail
from nipype_power.options.keywords import with_keywords


@dataclass(frozen=True)
class Overlap:
    """Agreement of thresholded maps. Features count as shared only where their signs are equal.

    Attributes
    ----------
    shared : (maps, maps) array
        Number of shared active features; the diagonal is each map's own number.
    """

    shared: Array

    @classmethod
    def of(cls, signs: Array) -> "Overlap":
        """Count the overlap of the rows of ``signs``, from `active_signs`."""
        signs = signs.compress(signs.any(axis=0), axis=1)
        shared = np.zeros((len(signs), len(signs)))
        for features in slices(signs.shape[1]):
            signed = signs[:, features].astype(np.float32)  # a block's counts are exact in it
            active = np.abs(signed)
            # Equal signs add 1 to both products, and opposite signs cancel.
            shared += (active @ active.T + signed @ signed.T) / 2
        return cls(shared)

    @property
    def n_active(self) -> Array:
        """Number of active features of each map."""
        return np.diag(self.shared)

    @property
    def dice(self) -> Array:
        """Twice the overlap over the summed sizes; NaN for two empty maps."""
        total = np.add.outer(self.n_active, self.n_active)
        return 2 * self.shared / np.where(total > 0, total, np.nan)

    @property
    def jaccard(self) -> Array:
        """Overlap over union; NaN for two empty maps."""
        union = np.add.outer(self.n_active, self.n_active) - self.shared
        return self.shared / np.where(union > 0, union, np.nan)


@dataclass(frozen=True)
class SimilarityResult:
    """Similarity of all pairs of maps.

    Attributes
    ----------
    spearman, pearson : (maps, maps) arrays
        Correlations of the unthresholded maps; NaN for a constant map.
    overlap : Overlap
        Of the thresholded maps: ``dice``, ``jaccard``, and the count of ``shared`` features.
    """

    spearman: Array
    pearson: Array
    overlap: Overlap


def ranks(maps: Array) -> Array:
    """Rank each row from 0, giving ties their mean rank."""
    ranked = np.empty(maps.shape, dtype=maps.dtype)
    for row, values in zip(ranked, maps, strict=True):
        order = np.argsort(values)
        ascending = values[order]
        is_new = np.concatenate([[True], ascending[1:] != ascending[:-1], [True]])
        starts = np.flatnonzero(is_new)  # of each run of equal values, and the end of the last
        mean_ranks = ((starts[:-1] + starts[1:] - 1) / 2).astype(maps.dtype)
        row[order] = np.repeat(mean_ranks, np.diff(starts))
    return ranked


def pearson(maps: Array) -> Array:
    """Correlate all pairs of rows; NaN for a constant row."""
    means = maps.mean(axis=1, keepdims=True, dtype=np.float64)
    products = np.zeros((len(maps), len(maps)))
    for features in slices(maps.shape[1]):
        centered = maps[:, features] - means
        products += centered @ centered.T
    lengths = np.where(np.ptp(maps, axis=1) > 0, np.sqrt(np.diag(products)), np.nan)
    return np.clip(products / np.outer(lengths, lengths), -1, 1)


def active_signs(
    maps: Array, *, threshold: float | Array, tail: Tail, extent: float | None = None
) -> Array:
    """Return +1 or -1 where a feature is active and 0 elsewhere, in the shape of ``maps``.

    With ``extent``, each map keeps that proportion of its features, the most extreme, in place of
    those beyond ``threshold``. Features tied at the cut all stay; none of the wrong sign does.
    """
    if extent is not None:
        kept = max(1, round(extent * maps.shape[1]))
        weakest_kept = np.array([np.partition(directed(row, tail), -kept)[[-kept]] for row in maps])
        threshold = np.nextafter(weakest_kept, -np.inf)
    cutoff = np.maximum(threshold, 0).astype(maps.dtype)
    signs = np.zeros(maps.shape, dtype=np.int8)
    if tail != "negative":
        signs += maps > cutoff
    if tail != "positive":
        signs -= maps < -cutoff
    return signs


def count_agreeing(signs: Array) -> Array:
    """Return, for each feature, the largest number of maps that are active with one sign."""
    return np.maximum((signs > 0).sum(axis=0), (signs < 0).sum(axis=0))


def _values_and_signs(maps: ArrayLike, options: SimilarityOptions) -> tuple[Array, Array]:
    values = as_matrix(maps, "maps")
    if min(values.shape) < 2:
        raise InputError(
            f"A comparison needs at least 2 maps of 2 features, not {len(values)} of "
            f"{values.shape[1]}. Give more maps."
        )
    values = np.ascontiguousarray(values)  # all the work goes along the rows
    return values, active_signs(values, **options.as_dict())


@with_keywords(SimilarityOptions)
@single_threaded_blas()
def map_similarity(
    maps: ArrayLike,
    *,
    threshold: float = SimilarityOptions.threshold,
    tail: Tail = SimilarityOptions.tail,
    extent: float | None = SimilarityOptions.extent,
) -> SimilarityResult:
    """Compare all pairs of maps.

    Parameters
    ----------
    maps : (maps, features) array
        Statistic maps, such as t maps, one a row.
    threshold, tail, extent
        See `SimilarityOptions`.

    Examples
    --------
    >>> float(map_similarity([[4, 5, 0], [4, 0, 1]]).overlap.jaccard[0, 1])
    0.5
    """
    options = SimilarityOptions(threshold=threshold, tail=tail, extent=extent)
    values, signs = _values_and_signs(maps, options)
    return SimilarityResult(pearson(ranks(values)), pearson(values), Overlap.of(signs))


@with_keywords(SimilarityOptions)
def penetration(
    maps: ArrayLike,
    *,
    threshold: float = SimilarityOptions.threshold,
    tail: Tail = SimilarityOptions.tail,
    extent: float | None = SimilarityOptions.extent,
) -> Array:
    """Count, for each feature, the maps in which it is active with the same sign.

    Parameters
    ----------
    maps : (maps, features) array
        Statistic maps, such as t maps, one a row.
    threshold, tail, extent
        See `SimilarityOptions`.

    Returns
    -------
    (features,) array of int

    Examples
    --------
    >>> penetration([[4, 5, 0], [4, -5, 1]]).tolist()
    [2, 1, 0]
    """
    options = SimilarityOptions(threshold=threshold, tail=tail, extent=extent)
    _, signs = _values_and_signs(maps, options)
    return count_agreeing(signs)
