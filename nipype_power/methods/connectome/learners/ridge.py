"""Ridge regression on standardized edges, tuned by leaving one group out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.connectome.learners.base import Fit, Fitter, Learner
from nipype_power.methods.parallel import feature_slices, map_blocks, slices
from nipype_power.methods.resampling import FamilySums

PENALTIES_PER_EDGE = np.logspace(-3, 3, 13)
_EDGES_PER_TILE, _EDGES_PER_TASK = 1024, 8192
_EXACT_FIT = 1e-6


class _Spectrum(NamedTuple):
    """The principal components of a training set's standardized edges.

    Attributes
    ----------
    values : (components,) array
        Their sums of squares.
    components : (training rows, components) array
    predict : callable
        Turns (training rows, scores) dual coefficients into (rows, scores) predictions.
    """

    values: Array
    components: Array
    predict: Callable[[Array], Array]


class RidgeLearner(Learner):
    """Decompose participants × participants or edges × edges, whichever is smaller."""

    batch_size = 1000

    def fitter(self, scores: Array, *, with_weights: bool = False) -> Fitter:  # noqa: D102
        return partial(self._fit, scores, with_weights)

    def _standardized(self, training: Array) -> Iterator[tuple[Array, Array]]:
        """Yield tiles of residualized edges in units of their training SD, and 1 / SD.

        Each tile overwrites the last, since fresh memory would cost more than the arithmetic.
        """
        dtype, tiles = self.edges.dtype, feature_slices(self.edges, _EDGES_PER_TILE)
        basis, regressors = (each.astype(dtype) for each in self._confound_fit(training))
        weights = (training / training.sum()).astype(dtype)
        buffers = np.empty((2, self.edges[:, tiles[0]].size), dtype=dtype)
        for tile in tiles:
            edges = self.edges[:, tile]
            residuals, squares = (own[: edges.size].reshape(edges.shape) for own in buffers)
            coefficients = basis.T @ edges
            np.subtract(edges, np.dot(regressors, coefficients, out=residuals), out=residuals)
            sd = np.sqrt(weights @ np.square(residuals, out=squares))
            # What is left of a constant edge, or of one that the confounds explain, is rounding.
            level = np.linalg.norm(coefficients, axis=0) / np.sqrt(training.sum())
            scale = divide(sd > 100 * np.finfo(dtype).eps * level, sd).astype(dtype)
            yield np.multiply(residuals, scale, out=residuals), scale

    def _confound_fit(self, training: Array) -> tuple[Array, Array]:
        """Return the two (rows, rank) factors of the confounds' hat matrix, right one first."""
        own = self.confounds[training].basis
        basis = np.zeros((len(training), own.shape[1]))
        basis[training] = own
        return basis, basis - self.confounds.remove_fitted_on(training, basis)

    def _kernel(self, training: Array) -> Array:
        kernel = np.zeros((len(training), len(training)))
        product = np.empty_like(kernel, dtype=self.edges.dtype)
        for tile, _ in self._standardized(training):
            kernel += np.matmul(tile, tile.T, out=product)
        return kernel

    def _spectrum(self, training: Array) -> _Spectrum:
        if self.edges.shape[1] < training.sum():
            edges = np.hstack([tile.astype(np.float64) for tile, _ in self._standardized(training)])
            fitted = edges[training]
            values, axes = np.linalg.eigh(fitted.T @ fitted)
            return _Spectrum(values.clip(0), fitted @ axes, lambda dual: edges @ (fitted.T @ dual))
        # Even in a kernel of residuals, the confounds' rounding errors would sway weak penalties.
        residualize = partial(self.confounds.remove_fitted_on, training)
        kernel = residualize(residualize(self._kernel(training))[training].T)
        values, vectors = np.linalg.eigh(kernel[training])
        values = values.clip(0)
        return _Spectrum(values, vectors * np.sqrt(values), lambda dual: kernel @ dual)

    def _fit(self, scores: Array, with_weights: bool, training: Array) -> Fit:
        values, components, predict = self._spectrum(training)
        adjusted = self.confounds.remove_fitted_on(training, scores)[training]
        rotated = components.T @ adjusted
        penalties = PENALTIES_PER_EDGE * self.edges.shape[1]
        errors = _held_out_errors(
            components,
            1 / (values + penalties[:, None]),
            adjusted,
            rotated,
            self.confounds[training].basis,
            self.groups[training],
        )
        chosen = penalties[errors.argmin(axis=0)]
        dual = (adjusted - components @ (rotated / (values[:, None] + chosen))) / chosen
        weights = None
        if with_weights:
            tiles, padded = self._standardized(training), np.zeros(len(training), self.edges.dtype)
            padded[training] = dual[:, 0]
            weights = np.concatenate([padded @ tile * scale for tile, scale in tiles])
        return Fit(predict(dual), weights, tuning={"penalty": float(chosen[0])})


@dataclass(frozen=True, kw_only=True)
class CommonScaleRidgeLearner(RidgeLearner):
    """Scale the edges by their SD in all rows, so that one ``kernel`` serves all training sets.

    The scores have no part in that SD, and means and confounds still come from the training rows.
    """

    kernel: Array

    @classmethod
    def of(cls, learner: RidgeLearner, num_threads: int) -> RidgeLearner:
        """Compute the kernel, unless there are so few edges that ridge does without one."""
        n_rows, n_edges = learner.edges.shape
        if n_edges < n_rows:
            return learner

        def kernel_of(part: slice) -> Array:
            return replace(learner, edges=learner.edges[:, part])._kernel(np.ones(n_rows, bool))

        kernel = sum(
            map_blocks(kernel_of, slices(n_edges, _EDGES_PER_TASK), num_threads=num_threads)
        )
        return cls(**vars(learner), kernel=np.asarray(kernel))

    def _kernel(self, training: Array) -> Array:
        return self.kernel


def _held_out_errors(
    components: Array,
    shrinkages: Array,
    scores: Array,
    rotated: Array,
    unpenalized: Array,
    groups: Array,
) -> Array:
    """Return the (penalties, scores) sums of squared leave-one-group-out errors, in closed form.

    With a row of ``shrinkages``, the hat matrix H is ``components * row @ components.T``, plus the
    projection on ``unpenalized``. A group's held-out errors are its residuals times the inverse of
    its block of I - H.
    """
    errors = np.zeros((len(shrinkages), scores.shape[1]))
    for _, members in FamilySums(groups).by_size:
        own, fixed, own_scores = components[members], unpenalized[members], scores[members]
        free = np.eye(members.shape[1]) - fixed @ fixed.mT
        inverses = _inverse_blocks(free, own, shrinkages)
        for error, shrinkage, inverse in zip(errors, shrinkages, inverses, strict=True):
            fitted = own.reshape(members.size, -1) @ (shrinkage[:, None] * rotated)
            residuals = own_scores - fitted.reshape(own_scores.shape)
            held_out = inverse * residuals if members.shape[1] == 1 else inverse @ residuals
            error += np.einsum("gms,gms->s", held_out, held_out)
    return errors


def _inverse_blocks(free: Array, components: Array, shrinkages: Array) -> Iterator[Array]:
    """Yield, for each penalty, the (groups, members, members) inverses of the blocks of I - H.

    What the confounds fit exactly, such as a site of one, cannot be held out and gets 0.
    """
    if components.shape[1] == 1:
        for leverages in shrinkages @ (components[:, 0] ** 2).T:
            block = free - leverages[:, None, None]
            yield divide(block > _EXACT_FIT, block)
        return
    for shrinkage in shrinkages:
        values, axes = np.linalg.eigh(free - (components * shrinkage) @ components.mT)
        yield divide(values > _EXACT_FIT, values)[:, :, None] * axes.mT
