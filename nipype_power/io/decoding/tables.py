"""The columns of the tables that a classification writes."""

from typing import Any

import numpy as np

from nipype_power.io.decoding.samples import SampleLayout
from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding import DecodingResult
from nipype_power.methods.decoding.accuracy import hits

Columns = dict[str, Any]

_WIDEST_TOLERANCE = 5


def predictions(layout: SampleLayout, result: DecodingResult) -> Columns:
    """Return a row for each volume. Volumes count from 0, and folds from 1."""
    units = [layout.units[run] for run in layout.runs]
    return {
        "participant_id": [unit.participant for unit in units],
        "run": [unit.name for unit in units],
        "volume": layout.volumes,
        "fold": result.scheme.folds + 1,
        "observed": layout.labels.tolist(),
        "predicted": result.predictions.tolist(),
    }


def confusion(result: DecodingResult) -> Columns:
    """Return a row for each pair of an observed and a predicted class."""
    classes = result.scheme.classes
    return {
        "observed": np.repeat(classes, len(classes)).tolist(),
        "predicted": np.tile(classes, len(classes)).tolist(),
        "count": result.confusion.ravel(),
    }


def runs(layout: SampleLayout, result: DecodingResult) -> Columns:
    """Return a row for each run, or for each participant of contrast images."""
    return {
        "run": [unit.name for unit in layout.units],
        "session": [unit.session or None for unit in layout.units],
        "n_volumes": np.bincount(layout.runs),
        "accuracy": result.run_accuracy,
        "mean_fd": [plan.displacement for plan in layout.plans] or [np.nan] * len(layout.units),
    }


def lags(layout: SampleLayout, result: DecodingResult) -> Columns:
    """Return a row for each lag, from the shortest, with the number of folds that chose it."""
    columns = {
        "lag": np.array(layout.lag_seconds),
        **result.lag_accuracy.named("accuracy"),
        "n_folds": np.bincount(result.fold_lags, minlength=len(layout.lag_seconds)),
    }
    return {name: own[np.argsort(layout.lag_seconds)] for name, own in columns.items()}


def tolerances(result: DecodingResult) -> Columns:
    """Return the accuracy and its chance level when a time point may be missed by a few."""
    scheme = result.scheme
    widths = range(min(_WIDEST_TOLERANCE + 1, scheme.n_classes - 1))
    return {
        "tolerance": widths,
        "accuracy": [hits(result.predicted, scheme.labels, width).mean() for width in widths],
        "chance": [scheme.chance(width) for width in widths],
    }


def pairwise(layout: SampleLayout, matrix: Array, measure: str = "accuracy") -> Columns:
    """Return a row for each ordered pair of runs; in an accuracy, the first one trained."""
    names = np.array([unit.name for unit in layout.units])
    first, second = np.nonzero(~np.eye(len(names), dtype=bool))
    return {
        "first_run": names[first].tolist(),
        "second_run": names[second].tolist(),
        measure: matrix[first, second],
    }
