"""Choosing, within each training set, by how much the volumes lag their events.

The choice is cheap enough to be made again for every relabeling, which keeps the null valid.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, as_matrix, divide
from nipype_power.methods.decoding.classifiers import class_sums
from nipype_power.methods.decoding.held_out import component_scores
from nipype_power.methods.parallel import slices
from nipype_power.methods.resampling import generator

CLEAR_GAIN = 3.0
"""By how many null standard deviations another lag must beat the first one."""
_N_COMPONENTS = 64
LARGEST_EXACT_PCA = 2048
_LABELINGS_AT_ONCE = 16


@dataclass(frozen=True)
class Lagged:
    """The (rows, features) ``series``, and for (lags, volumes) which row each label goes with.

    Without ``rows`` there is one lag, at which each row has a label.
    """

    series: Array
    rows: Array | None = None

    @classmethod
    def of(cls, data: ArrayLike, lags: ArrayLike | None) -> Self:
        """Check a caller's arrays."""
        series = as_matrix(data, "data")
        if lags is None:
            return cls(series)
        rows = np.asarray(lags)
        if rows.ndim != 2 or not np.isin(rows, np.arange(len(series))).all():
            raise InputError("lags must have shape (lags, volumes), and hold row numbers of data.")
        return cls(series, rows.astype(int))

    @property
    def n_lags(self) -> int:
        """Number of lags."""
        return 1 if self.rows is None else len(self.rows)

    @property
    def n_volumes(self) -> int:
        """Number of labelled volumes."""
        return len(self.series) if self.rows is None else self.rows.shape[1]

    def at(self, lag: int, volumes: Array | slice = slice(None)) -> Array:
        """Return the (volumes, features) values at one of the lags; with several, as a copy."""
        return self.series[volumes if self.rows is None else self.rows[lag, volumes]]

    def choose(self, labelings: Array, runs: Array, training: Array) -> Array:
        """Return the (labelings, sets) lag at which the training runs agree best on the classes.

        The first lag stays unless another is clearly better, since a weak effect would otherwise
        be lost to a choice by noise.

        Parameters
        ----------
        labelings : (labelings, volumes) array of int
        runs : (volumes,) array of int
        training : (sets, volumes) array of bool
        """
        chosen = np.zeros((len(labelings), len(training)), dtype=int)
        if self.rows is None:
            return chosen
        used = np.zeros((len(training), len(self.series)), dtype=bool)
        for own, volumes in zip(used, training, strict=True):
            own[self.rows[:, volumes]] = True
        components = component_scores(_narrowed(self.series), _N_COMPONENTS, used)
        for index, (scores, volumes) in enumerate(zip(components, training, strict=True)):
            whitened = divide(scores, scores[used[index]].std(axis=0))
            for part in slices(len(labelings), _LABELINGS_AT_ONCE):
                labels = labelings[part][:, volumes]
                z = np.array(
                    [_agreement(whitened[r[volumes]], labels, runs[volumes]) for r in self.rows]
                )
                z[0] += CLEAR_GAIN
                chosen[part, index] = z.argmax(axis=0)
        return chosen


def _narrowed(series: Array) -> Array:
    """Sum the features of very large data at random into fewer, which keeps the leading axes."""
    if min(series.shape) <= LARGEST_EXACT_PCA:
        return series
    rng, features = generator(0, "lags"), np.arange(series.shape[1])
    signs = rng.choice(np.array([-1, 1], dtype=series.dtype), len(features))
    sums = sparse.csr_array((signs, (features, rng.permutation(features) % LARGEST_EXACT_PCA)))
    return np.vstack([series[rows] @ sums for rows in slices(len(series), 256)])


def _agreement(scores: Array, labelings: Array, runs: Array) -> Array:
    """Sum, over pairs of runs, the cosines of their class patterns; scaled to a z under noise."""
    run = np.unique(runs, return_inverse=True)[1]
    n_runs, n_classes = run.max() + 1, labelings.max() + 1
    with_ones = np.column_stack([scores, np.ones(len(scores))])
    sums = class_sums(with_ones, run * n_classes + labelings, n_runs * n_classes)
    sums, counts = np.split(sums.reshape(len(labelings), n_runs, n_classes, -1), [-1], axis=-1)
    means, present = divide(sums, counts), counts > 0
    patterns = present * (means - means.sum(2, keepdims=True) / present.sum(2, keepdims=True))
    patterns = patterns.reshape(len(labelings), n_runs, -1)
    patterns = divide(patterns, np.linalg.norm(patterns, axis=2, keepdims=True))
    cosines = ((patterns.sum(axis=1) ** 2).sum(axis=1) - (patterns**2).sum(axis=(1, 2))) / 2
    n_pairs = max(1, n_runs * (n_runs - 1) / 2)
    return cosines * np.sqrt((n_classes - 1) * scores.shape[1] / n_pairs)
