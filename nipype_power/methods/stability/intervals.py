"""Intervals that reflect who was sampled, not only how the sample was divided."""

import numpy as np
from scipy import special

from nipype_power.methods.arrays import Array
from nipype_power.methods.estimate import Estimate


def jackknife_error(replicates: Array) -> Array:
    """Return the standard error, given the estimate and then its replicates (last axis)."""
    n_groups = replicates.shape[-1] - 1
    return replicates[..., 1:].std(axis=-1) * np.sqrt(n_groups - 1)


def jackknife_margin(replicates: Array, confidence: float = 0.95) -> Array:
    """Return the half-width of the confidence interval; see `jackknife_error`."""
    n_groups = replicates.shape[-1] - 1
    return special.stdtrit(n_groups - 1, (1 + confidence) / 2) * jackknife_error(replicates)


def exceeds_chance(lower_limit: float, size: int) -> bool:
    """Tell whether subsamples of this size agree more than they would without any effect.

    Zero is too low a bar. Skewed noise biases a feature's d by up to about 1 / size, alike in
    every subsample, and a mean over thousands of features is precise enough to show that.
    """
    return bool(lower_limit > 1 / size)


def jackknife_estimate(replicates: Array, *, bound: float = np.inf) -> Estimate[Array]:
    """Return a mean with its jackknife interval, cut off at ±``bound``."""
    value, margin = replicates[..., 0], jackknife_margin(replicates)
    return Estimate(value, np.maximum(value - margin, -bound), np.minimum(value + margin, bound))


def count_estimate(replicates: Array, *, unit: float | Array, most: float) -> Estimate[Array]:
    """Return a mean count, or proportion, with a jackknife interval on the square-root scale.

    Parameters
    ----------
    replicates : (..., 1 + groups) array
    unit : float or array
        What one feature adds. It gives the interval the width of a Poisson count, at the least,
        where too little overlap was seen to measure its spread.
    most : float
        The largest possible value.
    """
    roots = np.sqrt(replicates)
    margin = np.sqrt(jackknife_margin(roots) ** 2 + unit)
    low, high = np.maximum(roots[..., 0] - margin, 0), roots[..., 0] + margin
    return Estimate(replicates[..., 0], low**2, np.minimum(high**2, most))
