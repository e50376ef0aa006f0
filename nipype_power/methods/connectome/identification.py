"""Recognizing the people whom a model was trained on, whatever their files are called now.

A fingerprint is a few hundred of a person's edges. Their deviation from the sample's mean is
particular to that person, and outlasts rounding, a change of format and other censoring.
"""

import numpy as np
from scipy import special

from nipype_power.methods.arrays import Array, correlate, divide
from nipype_power.methods.parallel import fitting, slices
from nipype_power.methods.screening import screen_maps

_FINGERPRINT_EDGES = 512
_CALIBRATION_ROWS = 1000
_ALPHA = 1e-6  # the chance of taking a stranger for a training participant
# Rounded copies must pass however little is known; real strangers must not, however much is.
_SMALLEST_RATIO, _LARGEST_RATIO = 0.01, 0.7
_ID_ALPHA = 1e-3  # the chance of taking another study's IDs for those of the training
_MOST_TIED = 0.25  # two studies may assign a few groups to the same IDs in the same way
_MEAN_TOLERANCE = 1e-3  # in standard errors


def fingerprint_edges(n_edges: int) -> slice:
    """Return which edges make a fingerprint."""
    return slice(None, None, -(-n_edges // _FINGERPRINT_EDGES))


def identify(new: Array, training: Array) -> tuple[Array, Array]:
    """Find the training participant whom each new one resembles most.

    For a stranger, the distance to the nearest of them over that to the second nearest is below t
    with probability t ** d, if fingerprints vary in d dimensions. The training participants, who
    are strangers to each other, tell d.

    Parameters
    ----------
    new, training : (participants, edges) arrays
        Fingerprints.

    Returns
    -------
    nearest : (new participants,) array of int
        Rows of ``training``.
    is_same : (new participants,) array of bool
        Whether that row is too close to be another person's.
    """
    # A scan that was in the training twice would be its own second nearest.
    distinct = np.setdiff1d(np.arange(len(training)), list(screen_maps(training).copies))
    known = training[distinct]
    mean, sd = known.mean(axis=0), known.std(axis=0)
    new, known = (_unit_rows(divide(values - mean, sd)) for values in (new, known))
    among_strangers = _nearest_rows(known[:_CALIBRATION_ROWS], known, n_skipped=1)[1]
    nearest, ratios = _nearest_rows(new, known)
    return distinct[nearest], ratios < _critical_ratio(among_strangers)


def _critical_ratio(among_strangers: Array) -> float:
    """Return the ratio that a stranger hardly ever falls below, allowing for the error of d."""
    dimension = np.log(0.5) / np.log(np.median(among_strangers).clip(1e-3, 0.999))
    # Minus the log of a ratio is exponential. Over a gamma-distributed rate, it is Lomax.
    n_effective = len(among_strangers) / 2
    distance = n_effective / dimension * (_ALPHA ** (-1 / n_effective) - 1)
    return float(np.clip(np.exp(-distance), _SMALLEST_RATIO, _LARGEST_RATIO))


def _unit_rows(values: Array) -> Array:
    centered = values - values.mean(axis=1, keepdims=True, dtype=np.float64)
    return divide(centered, np.linalg.norm(centered, axis=1, keepdims=True))


def _nearest_rows(rows: Array, known: Array, n_skipped: int = 0) -> tuple[Array, Array]:
    """Return each row's nearest ``known`` one, and its distance over that of the second nearest."""
    nearest, ratios = np.zeros(len(rows), dtype=int), np.ones(len(rows))
    if len(known) < n_skipped + 2:
        return nearest, ratios
    ranks = [n_skipped, n_skipped + 1]
    for block in slices(len(rows), fitting(len(known))):
        squares = (2 - 2 * rows[block] @ known.T).clip(0)
        first, second = np.partition(squares, ranks, axis=1)[:, ranks].T
        nearest[block] = squares.argmin(axis=1)
        ratios[block] = np.where(second > 0, np.sqrt(divide(first, second)), 1)
    return nearest, ratios


def chance_of_equal(scores: Array) -> float:
    """Return the probability that two people have the same score; 1 if it tells too little.

    >>> chance_of_equal(np.array([0, 0, 0, 1, 1, 1])), chance_of_equal(np.arange(10))
    (1.0, 0.01)
    """
    counts = np.unique(scores, return_counts=True)[1]
    chance = float((counts @ (counts - 1) + 1) / len(scores) ** 2)
    return chance if chance <= _MOST_TIED else 1.0


def confirmed_namesakes(agrees: Array, chance: float) -> Array:
    """Tell which of the people who have an ID of the training sample are its participants.

    IDs such as sub-01 recur in unrelated studies, so they count only if more agrees.

    Parameters
    ----------
    agrees : (people,) array of bool
        Whether something else about the person agrees with the training participant of that ID.
    chance : float
        The probability of that for a stranger.

    Returns
    -------
    (people,) array of bool
        Nobody if chance explains the agreement, everyone if most agree, and else those who do.
    """
    if not agrees.any() or special.bdtrc(agrees.sum() - 1, len(agrees), chance) > _ID_ALPHA:
        return np.zeros_like(agrees)
    return agrees | (agrees.mean() > 0.5)


def is_training_sample(predicted: Array, score: Array, n_training: int) -> bool:
    """Tell the whole training sample by the model alone: its errors there have a mean of 0."""
    standard_error = predicted.std() / np.sqrt(len(predicted))
    is_unbiased = abs(predicted.mean() - score.mean()) < _MEAN_TOLERANCE * standard_error
    return len(score) == n_training and bool(is_unbiased and correlate(predicted, score) > 0)
