"""Accuracy from predictions, with its interval."""

import numpy as np
from scipy import special

from nipype_power.methods.arrays import Array
from nipype_power.methods.resampling import bootstraps, percentile_interval


def hits(predicted: Array, labels: Array, tolerance: int = 0) -> Array:
    """Tell which predictions are right, or within ``tolerance`` classes. -1 is never right."""
    return (np.abs(predicted - labels) <= tolerance) & (predicted >= 0)


def pooled_accuracy(
    right: Array,
    tested: Array,
    *,
    n_bootstraps: int,
    alpha: float,
    seed: int,
    independent: bool = False,
) -> Array:
    """Return the accuracy and the limits of its interval, resampling whole runs or participants.

    A plain percentile interval is too narrow, so it is stretched: as far as Student's t asks for
    this number of units, and by √2 because two runs that are alike by luck help each other twice.

    Parameters
    ----------
    right : (..., units) array
        Right predictions of each unit.
    tested : (units,) array
        All its predictions.
    n_bootstraps, alpha, seed
    independent : bool
        Whether no unit took part in training for another, which makes the √2 needless.

    Returns
    -------
    (3, ...) array
    """
    right, tested = right[..., tested > 0], tested[tested > 0]
    n_units, accuracy = len(tested), right.sum(axis=-1) / tested.sum()
    if n_units < 2:
        return np.array([accuracy, accuracy * np.nan, accuracy * np.nan])
    counts = bootstraps(n_units, n_bootstraps, seed=seed).all()
    draws = np.moveaxis(right @ counts.T / (counts @ tested), -1, 0)
    stretch = special.stdtrit(n_units - 1, alpha / 2) / special.ndtri(alpha / 2)
    stretch *= np.sqrt(n_units / (n_units - 1) * (1 if independent else 2))
    limits = accuracy + stretch * (percentile_interval(draws, 1 - alpha) - accuracy)
    return np.array([accuracy, *np.clip(limits, 0, 1)])
