"""Regression of every feature on a behavioral measure, with permutation inference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, as_matrix
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.max_statistic import directed, max_correlation
from nipype_power.methods.parallel import Progress, no_progress, single_threaded_blas
from nipype_power.methods.resampling import permutation_p, permutations
from nipype_power.options import RegressionOptions, RunOptions
from nipype_power.options.base import Tail


@dataclass(frozen=True)
class RegressionResult:
    """Maps of one measure's effect, each of shape (features,).

    Attributes
    ----------
    partial_r : array
        Correlation of feature and measure, both less the confounds. 0 for a constant feature.
    effect : array
        Slope, in units of the image for each unit of the measure.
    df : int
        Residual degrees of freedom.
    tail : {"both", "positive", "negative"}
        Direction to which the p values refer.
    null_max_r : (permutations,) array
        The most extreme partial correlation of each permutation.
    """

    partial_r: Array
    effect: Array
    df: int
    tail: Tail
    null_max_r: Array

    @cached_property
    def t(self) -> Array:
        """Student's t of the slope."""
        return self.partial_r * t_per_r(self.partial_r, self.df)

    @cached_property
    def p_uncorrected(self) -> Array:
        """Parametric p of each feature alone."""
        upper = special.stdtr(self.df, -directed(self.t, self.tail).astype(np.float64))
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
        """Family-wise p from the permutations' maximum t; NaN without permutations."""
        return permutation_p(directed(self.partial_r, self.tail), self.null_max_r)


def t_per_r(partial_r: Array, df: int) -> Array:
    """Return the factor that turns a partial correlation into t."""
    return np.sqrt(df / np.maximum(1 - partial_r**2, np.finfo(partial_r.dtype).eps))


@single_threaded_blas()
def regress(
    brain: ArrayLike,
    behavior: ArrayLike,
    *,
    confounds: ArrayLike | None = None,
    sites: ArrayLike | None = None,
    families: ArrayLike | None = None,
    n_permutations: int = RegressionOptions.n_permutations,
    tail: Tail = RegressionOptions.tail,
    permutation_indices: ArrayLike | None = None,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    progress: Progress = no_progress,
) -> RegressionResult:
    """Regress each feature on one measure, an intercept and the confounds.

    Family-wise error is controlled by the maximum t of Freedman-Lane permutations.

    Parameters
    ----------
    brain : (participants, features) array
    behavior : (participants,) array
    confounds : (participants, columns) array, optional
        Numeric; code a categorical confound as indicator columns.
    sites : (participants,) array of labels, optional
        Site means are removed, and permutations stay within a site.
    families : (participants,) array of labels, optional
        Permutations move whole families.
    n_permutations, tail
        See `RegressionOptions`.
    permutation_indices : (permutations, participants) array of int, optional
        Row orders of the design, to use in place of random ones.
    seed, num_threads
        See `RunOptions`.
    progress : callable, optional
        Receives the share of the work that is done.

    Returns
    -------
    RegressionResult
    """
    RegressionOptions(n_permutations=n_permutations, tail=tail)
    RunOptions(seed=seed, num_threads=num_threads)
    features = as_matrix(brain, "brain")
    n_rows = len(features)
    model = Confounds.of(n_rows, confounds, sites)
    scores, score_lengths = model.standardize_behavior(behavior)
    if scores.shape[1] != 1:
        raise InputError(f"regress takes one measure, not {scores.shape[1]}. Call it for each.")
    score = scores[:, 0]
    residuals, lengths = model.standardize(features)
    partial_r = score.astype(residuals.dtype) @ residuals

    orders = permutations(
        n_rows,
        n_permutations,
        seed=seed,
        sites=sites,
        families=families,
        indices=permutation_indices,
    )
    # Our own permutations leave the site means in place, so these need no refitting.
    moved = model.column_basis if permutation_indices is None else model.basis
    null = [np.empty(0, dtype=residuals.dtype)]
    for order in orders.blocks(progress):
        null.append(
            max_correlation(
                score[order],
                residuals,
                nuisance=moved.T[:, order],
                tail=tail,
                num_threads=num_threads,
            )
        )
    return RegressionResult(
        partial_r=partial_r,
        effect=partial_r * lengths / score_lengths,
        df=n_rows - model.rank - 1,
        tail=tail,
        null_max_r=np.concatenate(null),
    )


def correct_jointly(results: Sequence[RegressionResult]) -> list[RegressionResult]:
    """Extend FWE control over several measures, tested on the same rows with the same seed."""
    null = np.max([result.null_max_r for result in results], axis=0)
    return [replace(result, null_max_r=null) for result in results]
