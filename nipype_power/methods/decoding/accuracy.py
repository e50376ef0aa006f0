"""Balanced accuracy from predictions, with its confidence interval."""

import numpy as np
from scipy import special

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.resampling import bootstraps
from nipype_power.options.decoding import ClassificationOptions


def hits(predicted: Array, labels: Array, tolerance: int = 0) -> Array:
    """Tell which predictions are right, or within ``tolerance`` classes. -1 is never right."""
    return (np.abs(predicted - labels) <= tolerance) & (predicted >= 0)


def balancing_weights(labels: Array) -> Array:
    """Return the weight of each volume in the balanced accuracy: all classes weigh the same.

    >>> balancing_weights(np.array([0, 0, 1])).tolist()
    [0.25, 0.25, 0.5]
    """
    sizes = np.bincount(labels)
    return 1 / (np.count_nonzero(sizes) * sizes[labels])


def balanced_accuracy(predicted: Array, labels: Array, tolerance: int) -> float:
    """Return the mean of the classes' accuracies, from (volumes,) predicted and true classes."""
    return float(hits(predicted, labels, tolerance) @ balancing_weights(labels))


def cross_validated_accuracy(
    correct: Array,
    scheme: Scheme,
    options: ClassificationOptions,
    *,
    seed: int,
    balanced: bool = True,
) -> Estimate[Array]:
    """Return `pooled_accuracy` of (..., volumes) hits, resampling whole families or else runs."""
    classes = scheme.labels if balanced else np.zeros_like(scheme.labels)
    first_of_block = np.unique(scheme.blocks, return_index=True)[1]
    return pooled_accuracy(
        correct,
        scheme.runs if scheme.families is None else scheme.families,
        classes,
        n_bootstraps=options.n_bootstraps,
        alpha=options.alpha,
        seed=seed,
        n_blocks=_effective_count(classes[first_of_block]),
    )


def pooled_accuracy(
    correct: Array,
    units: Array,
    classes: Array,
    *,
    n_bootstraps: int,
    alpha: float,
    seed: int,
    independent: bool = False,
    n_trials: float | None = None,
    n_blocks: float = np.inf,
) -> Estimate[Array]:
    """Return the mean of the classes' accuracies, with its confidence interval.

    The interval is Clopper and Pearson's, for as many independent trials as would vary as much as
    bootstrap draws of whole units do. Near 100% it is therefore asymmetric, and keeps a width.

    Parameters
    ----------
    correct : (..., predictions) array
        1 for a right prediction and 0 for a wrong one, or the proportion that was right.
    units, classes : (predictions,) arrays of int
        The run or participant, and the class, from 0 up.
    n_bootstraps, alpha, seed
        See `DecodingOptions` and `RunOptions`.
    independent : bool
        Whether no unit took part in training for another. Otherwise the variance is doubled,
        because two runs that are alike by chance help each other twice.
    n_trials : float, optional
        The number of predictions, if ``correct`` holds proportions of several.
    n_blocks : float
        Number of blocks, whose volumes may all fail together. The interval is never more certain
        than a perfect score in that many trials would be.

    Returns
    -------
    Estimate
        Of shape (...). The interval is NaN for a single unit.
    """
    accuracy = (correct @ balancing_weights(classes)).round(13)
    n_units = units.max() + 1
    if n_units < 2:
        return Estimate(accuracy, accuracy * np.nan, accuracy * np.nan)
    variance = _bootstrap_variance(correct, units, classes, n_bootstraps, seed)
    variance *= n_units / (n_units - 1) * (1 if independent else 2)
    variance *= (special.stdtrit(n_units - 1, alpha / 2) / special.ndtri(alpha / 2)) ** 2

    design_effect = divide(variance, accuracy * (1 - accuracy))
    n_effective = 1 / np.maximum(design_effect, 1 / (n_trials or _effective_count(classes)))
    highest_limit = (alpha / 2) ** (1 / n_blocks)  # that of a perfect score in every block
    low = np.minimum(_lower_limit(accuracy, n_effective, alpha), highest_limit)
    high = 1 - np.minimum(_lower_limit(1 - accuracy, n_effective, alpha), highest_limit)
    return Estimate(accuracy, low, high)


def _bootstrap_variance(
    correct: Array, units: Array, classes: Array, n_bootstraps: int, seed: int
) -> Array:
    """Return the variance of the balanced accuracy over bootstrap draws of whole units."""
    n_units, n_classes = units.max() + 1, classes.max() + 1
    # For each unit and class: the number of predictions, and then the hits of each row.
    weights = [None, *np.reshape(correct, (-1, len(units)))]
    cells = [np.bincount(units * n_classes + classes, own, n_units * n_classes) for own in weights]
    by_unit = np.hstack([own.reshape(n_units, n_classes) for own in cells], dtype=float)
    accuracies = []
    for counts in bootstraps(n_units, n_bootstraps, seed=seed).blocks(n_values=max(by_unit.shape)):
        sums = (counts @ by_unit).reshape(len(counts), -1, n_classes)
        n_tested, n_correct = sums[:, :1], sums[:, 1:]
        accuracies.append(divide(n_correct, n_tested).sum(axis=2) / (n_tested > 0).sum(axis=2))
    return np.vstack(accuracies).var(axis=0).reshape(correct.shape[:-1])


def _lower_limit(proportion: Array, n_trials: Array, alpha: float) -> Array:
    """Return Clopper and Pearson's lower limit; the trials need not be a whole number."""
    successes = proportion * n_trials
    limit = special.betaincinv(successes, n_trials - successes + 1, alpha / 2)
    return np.where(successes == 0, 0, limit)


def _effective_count(classes: Array) -> float:
    """Return how many trials of equal classes would give as precise a balanced accuracy."""
    return float(1 / np.sum(balancing_weights(classes) ** 2))
