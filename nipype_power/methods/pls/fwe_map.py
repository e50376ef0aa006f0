"""The family-wise test of one LV's brain saliences."""

from functools import partial
from typing import NamedTuple

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.confounds import orthonormal
from nipype_power.methods.parallel import feature_slices, map_blocks, slices
from nipype_power.methods.pls.model import PLSModel, weighted_rows
from nipype_power.methods.resampling import permutation_p

_CLEAR_EFFECT_Z = 2
_FEATURES_PER_TILE = 1024


class Segment(NamedTuple):
    """A run of prepared rows, on which a hypothesis has weight.

    Attributes
    ----------
    rows : slice
    nuisance : (rows, columns) array
        An orthonormal basis.
    estimators : (columns, rows) array
        The weights that fit the nuisance.
    noise : (combinations, 1) array
        The standard deviation that each tested combination collects from these rows.
    """

    rows: slice
    nuisance: Array
    estimators: Array
    noise: Array


class SalienceTest:
    """Compares saliences, over their noise, with the largest of each relabeling.

    Without that division, the noisiest features would set the threshold.

    Parameters
    ----------
    model : PLSModel
    segments : list of Segment
        Those that the LV's hypothesis tests.
    weights : (prepared rows,) array
        What turns the brain into the LV's saliences.
    equal_noise : bool
        Whether all participants are taken to be equally noisy.
    """

    def __init__(
        self, model: PLSModel, segments: list[Segment], weights: Array, *, equal_noise: bool
    ) -> None:
        self._model, self._weights, self._equal_noise = model, weights, equal_noise
        self._rows = [segment.rows for segment in segments]
        self._variances, widening = np.stack(list(map(self._measure, segments)), axis=1)
        self._both_variances = np.vstack([self._variances, self._variances * widening])

    def _measure(self, segment: Segment) -> Array:
        """Return each feature's variance and its `_widening`, of shape (2, features)."""
        brain, rows = self._model.brain, segment.rows
        # The LV's own part counts as noise, as it does in each relabeling.
        own = orthonormal(self._weights[rows, None], scale=np.linalg.norm(self._weights))
        basis = orthonormal(segment.nuisance - own @ (own.T @ segment.nuisance), scale=1)
        solver = basis.T if self._equal_noise else self._model.weighted_fit(rows, basis)
        own, basis, solver = (part.astype(brain.dtype) for part in (own, basis, solver))
        measured = np.ones((2, brain.shape[1]), dtype=brain.dtype)
        for features in feature_slices(brain, _FEATURES_PER_TILE):
            residuals = basis @ (solver @ brain[rows, features])
            residuals -= brain[rows, features]
            measured[0, features] = np.einsum("ij,ij->j", residuals, residuals)
            if own.size and not self._equal_noise:
                measured[1, features] = _widening(residuals, own[:, 0])
        measured[0] /= len(basis) - basis.shape[1]
        return measured

    def _squares(self, weights: Array) -> Array:
        """Return the (draws or 1, segments) factors of the variances for (draws, rows) weights."""
        # Only with several segments does the pattern of the noise depend on the weights.
        weights = weights if len(self._rows) > 1 else self._weights[None]
        squares = [(weights[:, rows] ** 2).sum(axis=1) for rows in self._rows]
        return np.column_stack(squares).astype(self._variances.dtype)

    def maxima(self, weights: Array, num_threads: int) -> Array:
        """Return the largest salience of each relabeling, given its (draws, rows) weights.

        The shape is (2, draws): the plain null, and that with the clear effects taken out.
        """
        from nipype_power.methods.pls import kernels

        rows, n_draws = weighted_rows(weights), len(weights)
        brain = self._model.brain[rows]
        draws = np.arange(kernels.whole_steps(n_draws, kernels.DRAWS_AT_ONCE)) % n_draws
        factors = np.broadcast_to(self._squares(weights), (n_draws, len(self._rows)))[draws]
        weights = np.ascontiguousarray(weights[draws, rows], dtype=brain.dtype)

        search = partial(kernels.largest_ratios, weights, brain, factors, self._both_variances)
        tasks = slices(brain.shape[1])
        largest = np.max(list(map_blocks(search, tasks, num_threads=num_threads)), axis=0)
        return np.sqrt(largest[:, :n_draws])

    def p_values(self, saliences: Array, maxima: Array) -> Array:
        """Return the family-wise p of the (features,) scaled saliences, against all `maxima`.

        The plain null decides whether the map holds any effect. Only then may the effects be taken
        out of the null, so no p is below the plain p of the peak.
        """
        scales = _reciprocal_root(self._squares(self._weights[None]) @ self._variances)[0]
        observed, (plain, narrowed) = np.abs(saliences) * scales, maxima
        return np.maximum(permutation_p(observed, narrowed), permutation_p(observed.max(), plain))


def _widening(residuals: Array, design: Array) -> Array:
    """Return the factor by which each feature's own effect widens its variance under sign flips.

    An effect is largest in the people with the largest weights, so flips take it for noise that
    grows with the score. That would raise the threshold for all features.

    Parameters
    ----------
    residuals : (rows, features) array
    design : (rows,) array
        Of length 1.

    Returns
    -------
    (features,) array
        At least 1, and 1 where the effect is not clear, as when it rests on one person.
    """
    effects, flipped = design @ residuals, design**2 @ residuals**2
    clear = np.flatnonzero(effects**2 > _CLEAR_EFFECT_Z**2 * flipped)
    squares = (residuals[:, clear] - np.outer(design, effects[clear])) ** 2
    unexplained = squares.sum(axis=0)
    without_effect = divide(design**2 @ squares, unexplained)
    with_effect = flipped[clear] / (unexplained + effects[clear] ** 2)
    factors = np.ones_like(effects)
    factors[clear] = np.maximum(divide(with_effect, without_effect), 1)
    return factors


def _reciprocal_root(variances: Array) -> Array:
    spread = np.sqrt(variances)
    return np.reciprocal(spread, out=spread, where=spread > 0)
