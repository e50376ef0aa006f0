"""Bootstrap standard errors of saliences, and draws of the score-behavior correlations.

A draw is a vector of weights on the rows. Its means, variances and covariances are therefore
matrix products, and many draws share one product.
"""

from functools import partial

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.parallel import Progress, map_blocks, no_progress, slices
from nipype_power.methods.resampling import Draws

_FEATURES_PER_TILE = 256  # keeps a draws × features product in cache


def bootstrap_saliences(
    brain: Array,
    behavior: Array,
    behavior_saliences: Array,
    observed: Array,
    draws: Draws,
    *,
    brain_lengths: Array | None = None,
    num_threads: int = 1,
    progress: Progress = no_progress,
) -> tuple[Array, Array]:
    """Recompute the correlations in each draw and project them on the observed behavior saliences.

    Parameters
    ----------
    brain, behavior : (rows, features) and (rows, measures) arrays
        From `Confounds.standardize`.
    behavior_saliences : (measures, LVs) array
    observed : (LVs, features) array
        Scaled brain saliences, which count as one more draw.
    draws : Draws
    brain_lengths : (features,) array, optional
        Lengths that restore the units of ``brain``. Brain scores are drawn only if given.

    Returns
    -------
    standard_errors : (LVs, features) array
    correlations : (draws, measures, LVs) array
        Of each measure with the draw's own brain scores; no rows without ``brain_lengths``.
    """
    moments = np.zeros((2, *observed.shape))
    correlations = [np.empty((0, *behavior_saliences.shape))]
    if brain_lengths is not None:
        brain_lengths = (brain_lengths / brain_lengths.max()).astype(brain.dtype)
    tasks = slices(brain.shape[1])
    for counts in draws.blocks(progress):
        weights = counts / counts.sum(axis=1, keepdims=True)
        weighted = weights[..., None] * _z_scores(behavior[None], weights)
        regressors = np.concatenate(
            [weights[None], (weighted @ behavior_saliences).transpose(2, 0, 1)], dtype=brain.dtype
        )
        work = partial(_resample_features, regressors, brain, observed, brain_lengths)
        scores = np.zeros((len(observed), *weights.shape))
        for features, (sums, partial_scores) in zip(
            tasks, map_blocks(work, tasks, num_threads=num_threads), strict=True
        ):
            moments[..., features] += sums
            scores += partial_scores
        if brain_lengths is not None:
            standard_scores = _z_scores(scores.transpose(1, 2, 0), weights)
            correlations.append(weighted.transpose(0, 2, 1) @ standard_scores)
    variance = (moments[1] - moments[0] ** 2 / (draws.count + 1)) / draws.count
    return np.sqrt(np.maximum(variance, 0)), np.concatenate(correlations)


def _z_scores(values: Array, weights: Array) -> Array:
    """Standardize (draws or 1, rows, columns) under each draw's (draws, rows) weights."""
    centered = values - weights[:, None] @ values
    return divide(centered, np.sqrt(weights[:, None] @ centered**2))


def _resample_features(
    regressors: Array, brain: Array, observed: Array, lengths: Array | None, features: slice
) -> tuple[Array, Array | float]:
    from nipype_power.methods.pls.kernels import scale_and_accumulate

    n_lvs, (n_draws, n_rows) = len(observed), regressors.shape[1:]
    floor = 100 * np.finfo(brain.dtype).eps
    sums, scores = [], np.zeros((n_lvs * n_draws, n_rows), dtype=brain.dtype)
    for tile in slices(features.stop - features.start, _FEATURES_PER_TILE):
        block = np.ascontiguousarray(brain[:, features][:, tile])
        products = (regressors.reshape(-1, n_rows) @ block).reshape(1 + n_lvs, n_draws, -1)
        center = np.ascontiguousarray(observed[:, features][:, tile])
        sums.append(np.zeros((2, *center.shape), dtype=brain.dtype))
        scale_and_accumulate(products, regressors[0] @ block**2, center, floor, sums[-1])
        if lengths is not None:
            scores += products[1:].reshape(len(scores), -1) @ (block * lengths[features][tile]).T
    drawn = 0.0 if lengths is None else scores.reshape(n_lvs, n_draws, n_rows)
    return np.concatenate(sums, axis=-1), drawn
