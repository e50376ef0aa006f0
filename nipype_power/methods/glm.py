"""The test of one effect at every feature, which regression and group contrasts share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from nipype_power.methods.arrays import Array
from nipype_power.methods.clusters import ClusterFinder, Clusters
from nipype_power.methods.max_statistic import directed, extreme_correlations
from nipype_power.methods.parallel import Progress, no_progress, slices
from nipype_power.methods.random_fields import SearchVolume, estimate_fwhm
from nipype_power.methods.resampling import Draws, permutation_p
from nipype_power.options import RegressionOptions
from nipype_power.options.base import Tail


@dataclass(frozen=True, kw_only=True)
class GLMResult:
    """Maps of one effect, each of shape (features,).

    Attributes
    ----------
    partial_r : array
        Correlation of feature and effect, both less the rest of the model; for F, the multiple
        correlation. 0 for a constant feature.
    effect : array
        The slope or the contrast, in the units of the images. NaN for F.
    df, numerator_df : int
        Degrees of freedom. A ``numerator_df`` of 1 makes it a t test.
    tail : {"both", "positive", "negative"}
        Direction to which the p values refer.
    null_max_r : (permutations,) array
        The most extreme partial correlation of each permutation.
    clusters : Clusters or None
    fwhm : (3,) array or None
        Smoothness of the residuals, in voxels. This and the next two need a mask.
    search_volume : SearchVolume or None
    """

    partial_r: Array
    effect: Array
    df: int
    numerator_df: int
    tail: Tail
    null_max_r: Array
    clusters: Clusters | None = None
    fwhm: Array | None = None
    search_volume: SearchVolume | None = None

    @cached_property
    def statistic(self) -> Array:
        """Student's t, or F."""
        return to_statistic(self.partial_r, self.df, self.numerator_df)

    @property
    def t(self) -> Array:
        """Student's t; NaN for an F test."""
        return self.statistic if self.numerator_df == 1 else np.full_like(self.statistic, np.nan)

    @cached_property
    def p_uncorrected(self) -> Array:
        """Parametric p of each feature alone."""
        heights = directed(self.statistic, self.tail).astype(np.float64)
        if self.numerator_df > 1:
            return special.fdtrc(self.numerator_df, self.df, heights)
        upper = special.stdtr(self.df, -heights)
        return 2 * upper if self.tail == "both" else upper

    @cached_property
    def p_fdr(self) -> Array:
        """Benjamini-Hochberg adjusted p."""
        # scipy.stats has this too, but importing it takes longer than the whole regression.
        descending = np.argsort(self.p_uncorrected)[::-1]
        count = len(descending)
        adjusted = np.empty(count)
        scaled = self.p_uncorrected[descending] * count / np.arange(count, 0, -1)
        adjusted[descending] = np.minimum.accumulate(scaled)
        return adjusted

    @cached_property
    def p_fwe(self) -> Array:
        """Family-wise p from the permutations' maximum statistic; NaN without permutations."""
        return permutation_p(directed(self.partial_r, self.tail), self.null_max_r)

    @cached_property
    def p_rft(self) -> Array:
        """Family-wise p from random field theory, or Bonferroni's if lower; NaN without a mask."""
        if self.search_volume is None:
            return np.full(len(self.partial_r), np.nan)
        numerator_df = self.numerator_df if self.numerator_df > 1 else None
        return self.search_volume.p_fwe(
            self.statistic, self.df, numerator_df=numerator_df, tail=self.tail
        )

    def fwe_threshold(self, alpha: float) -> float:
        """Return the statistic beyond which `p_fwe` is at most ``alpha``; infinite if none is."""
        n_allowed = int(alpha * (len(self.null_max_r) + 1) + 1e-9)
        if not n_allowed:
            return np.inf
        # Just above the null value, since a tie counts against the data.
        critical = np.sort(self.null_max_r)[-n_allowed] * (1 + 1e-5)
        return float(to_statistic(np.asarray(critical), self.df, self.numerator_df))


Result = TypeVar("Result", bound=GLMResult)


def to_statistic(partial_r: Array, df: int, numerator_df: int = 1) -> Array:
    """Turn partial correlations into t, or multiple ones into F."""
    t = partial_r * np.sqrt(df / np.maximum(1 - partial_r**2, np.finfo(partial_r.dtype).eps))
    return t if numerator_df == 1 else t**2 / numerator_df


def fit_glm(
    residuals: Array,
    lengths: Array,
    tested: Array,
    relabeled: Draws,
    *,
    df: int,
    options: RegressionOptions,
    mask: ArrayLike | None = None,
    num_threads: int = 1,
    progress: Progress = no_progress,
) -> GLMResult:
    """Test an effect against Freedman-Lane relabelings.

    Parameters
    ----------
    residuals, lengths : (rows, features) and (features,) arrays
        From `unit_residuals`, for the model without the effect. The first is overwritten.
    tested : (rows, columns) array
        Orthogonal to that model. One column holds the weights that estimate the effect; several
        are orthonormal, and give F.
    relabeled : Draws
        Of shape (draws, columns, rows): the tested columns at length 1, then an orthonormal basis
        of the part of the other model that relabeling moves.
    df : int
    options : RegressionOptions
    mask : (x, y, z) array of bool, optional
        Where the features lie, in C order. Adds clusters and random-field p values.
    """
    n_tested = tested.shape[1]
    basis = (tested / np.linalg.norm(tested, axis=0)).astype(residuals.dtype)
    along = basis.T @ residuals
    partial_r, tail = along[0], options.tail
    effect = partial_r * lengths * np.linalg.norm(tested)
    if n_tested > 1:
        partial_r, effect, tail = np.linalg.norm(along, axis=0), effect * np.nan, "positive"

    finder, threshold = None, None
    if mask is not None and options.cluster_p:
        sides = 1 if tail == "both" or n_tested > 1 else 2
        threshold = float(
            np.sqrt(1 - special.betaincinv(df / 2, n_tested / 2, sides * options.cluster_p))
        )
        height = float(to_statistic(np.array(threshold), df, n_tested))
        finder = ClusterFinder(mask, len(partial_r), options.neighbors, height)
    maxima, largest = [partial_r[:0]], [np.empty((2, 0))]
    for block in relabeled.blocks(progress):
        columns = block.transpose(1, 0, 2)
        found = extreme_correlations(
            columns[:n_tested],
            residuals,
            nuisance=columns[n_tested:],
            tail=tail,
            threshold=threshold,
            num_threads=num_threads,
        )
        maxima.append(found.maxima)
        if finder:
            statistics = to_statistic(found.values, df, n_tested)
            largest.append(finder.largest(len(block), found.draws, found.features, statistics))
    result = GLMResult(
        partial_r=partial_r,
        effect=effect,
        df=df,
        numerator_df=n_tested,
        tail=tail,
        null_max_r=np.concatenate(maxima),
    )
    if finder:
        passed = np.flatnonzero(directed(partial_r, tail) > threshold)
        clusters = finder.clusters(passed, result.statistic[passed], np.hstack(largest))
        result = replace(result, clusters=clusters)
    if mask is None:
        return result
    for features in slices(len(partial_r)):
        residuals[:, features] -= basis @ along[:, features]
    fwhm = estimate_fwhm(residuals, mask, df)
    return replace(result, fwhm=fwhm, search_volume=SearchVolume.of(mask, fwhm))


def correct_jointly(results: Sequence[Result]) -> list[Result]:
    """Extend the permutations' FWE control over several tests of the same rows and seed.

    The tests must have the same degrees of freedom, or their maxima cannot be compared.
    """
    null = np.max([result.null_max_r for result in results], axis=0)
    found = [result.clusters for result in results if result.clusters]
    if not found:
        return [replace(result, null_max_r=null) for result in results]
    sizes = np.max([clusters.null_sizes for clusters in found], axis=0)
    masses = np.max([clusters.null_masses for clusters in found], axis=0)
    return [
        replace(
            result, null_max_r=null, clusters=replace(own, null_sizes=sizes, null_masses=masses)
        )
        for result, own in zip(results, found, strict=True)
    ]
