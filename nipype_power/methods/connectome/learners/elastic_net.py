"""The elastic net on CMEP's grid of penalties."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from nipype_power.methods.arrays import Array, divide

ALPHAS = (1, 0.5, 0.1, 0.05, 0.02, 0.01)
L1_RATIOS = (0.01, 0.05, 0.1, 1 / 3, 0.5, 0.7, 0.9, 0.95)
GRID = np.array([(alpha, ratio) for ratio in L1_RATIOS for alpha in ALPHAS])
"""Alpha and L1 ratio. Of two equally good points the earlier wins."""

_PENALTIES = GRID[:, :1] * np.column_stack([GRID[:, 1], 1 - GRID[:, 1]])
# Back and forth through the ratios as alpha falls, so that each solution is near the last.
_BY_ALPHA = np.arange(len(GRID)).reshape(len(L1_RATIOS), -1).T
_PATH = np.concatenate([row if step % 2 else row[::-1] for step, row in enumerate(_BY_ALPHA)])
_ROUNDS = (1e-4, 1e-6, 1e-8, 1e-10, 1e-13)
_EXACT = 1e-22
_SAFETY = 2


@dataclass(frozen=True)
class ElasticNet:
    """The moments of a training set, which are all that the net needs."""

    gram: Array
    covariance: Array
    variance: float

    @classmethod
    def of(cls, features: Array, score: Array) -> Self:
        """Take centered (rows, features) and (rows,) arrays."""
        n = len(score)
        return cls(features.T @ features / n, score @ features / n, float(score @ score / n))

    def solve(self, points: Array, tolerance: float, start: Array | None = None) -> Array:
        """Return (points, features) weights at some points of the grid."""
        from nipype_power.methods.connectome.kernels import descend

        weights = np.zeros((len(points), len(self.gram))) if start is None else start.copy()
        limit = tolerance * self.variance
        descend(self.gram, self.covariance, _PENALTIES[points], weights, limit, start is None)
        return weights

    def weights_at(self, point: int) -> Array:
        """Return the converged weights at one point of the grid."""
        return self.solve(np.array([point]), _EXACT)[0]


@dataclass(frozen=True)
class InnerFold:
    """A net, with the features and score of the rows that validate it, less the training means."""

    net: ElasticNet
    features: Array
    score: Array

    def errors(self, weights: Array) -> Array:
        """Return the mean squared error of each row of ``weights``."""
        return ((weights @ self.features.T - self.score) ** 2).mean(axis=1)


def tune(folds: Sequence[InnerFold]) -> int:
    """Return the point of the grid with the least mean error.

    The nets are solved in rounds of rising precision. How far the errors moved in a round shows how
    far they can still be off, and only the points that might yet win go into the next one.
    """

    def errors_of(solutions: Sequence[Array]) -> Array:
        return np.sum([fold.errors(each) for fold, each in zip(folds, solutions, strict=True)], 0)

    points, weights = _PATH, [fold.net.solve(_PATH, _ROUNDS[0]) for fold in folds]
    errors = errors_of(weights)
    for tolerance in _ROUNDS[1:]:
        starts = zip(folds, weights, strict=True)
        weights = [fold.net.solve(points, tolerance, start) for fold, start in starts]
        earlier, errors = errors, errors_of(weights)
        moved = np.abs(divide(errors - earlier, errors)).max()
        close = errors <= errors.min() * (1 + _SAFETY * moved)
        points, errors, weights = points[close], errors[close], [each[close] for each in weights]
        if len(points) == 1:
            break
    return int(points[errors == errors.min()].min())
