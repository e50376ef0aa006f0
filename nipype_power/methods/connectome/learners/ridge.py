"""Ridge regression on standardized edges, tuned by leaving one group out."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.connectome.learners.base import Fit, Fitter, Learner
from nipype_power.methods.parallel import slices
from nipype_power.methods.resampling import group_rows

PENALTIES_PER_EDGE = np.logspace(-3, 3, 13)
_EDGES_PER_TILE = 1024
_EXACT_FIT = 1e-6


class RidgeLearner(Learner):
    """Work on the participants × participants kernel, which all scores share."""

    batch_size = 1000

    def fitter(self, scores: Array, *, with_weights: bool = False) -> Fitter:  # noqa: D102
        return partial(self._fit, scores, with_weights)

    def _standardized(self, training: Array) -> Iterator[tuple[Array, Array]]:
        """Yield tiles of adjusted edges in units of their training SD, and 1 / SD."""
        rounding = 100 * np.finfo(self.edges.dtype).eps
        mean = (training / training.sum()).astype(self.edges.dtype)
        for tile in slices(self.edges.shape[1], _EDGES_PER_TILE):
            edges = self.edges[:, tile]
            adjusted = self.confounds.remove_fitted_on(training, edges)
            sd = np.sqrt(mean @ adjusted**2)
            scale = divide(sd > rounding * np.sqrt(mean @ edges**2), sd).astype(edges.dtype)
            yield np.multiply(adjusted, scale, out=adjusted), scale

    def _fit(self, scores: Array, with_weights: bool, training: Array) -> Fit:
        kernel = np.zeros((len(scores), len(scores)))
        for tile, _ in self._standardized(training):
            kernel += tile @ tile.T
        values, vectors = np.linalg.eigh(kernel[np.ix_(training, training)])
        rotated = vectors.T @ self.confounds.remove_fitted_on(training, scores)[training]
        penalties = PENALTIES_PER_EDGE * self.edges.shape[1]
        left = penalties[:, None] / (values.clip(0) + penalties[:, None])
        errors = _held_out_errors(
            vectors, left, rotated, self.confounds[training].basis, self.groups[training]
        )
        chosen = penalties[errors.argmin(axis=0)]
        dual = vectors @ (rotated / (values.clip(0)[:, None] + chosen))
        weights = None
        if with_weights:
            tiles = self._standardized(training)
            weights = np.concatenate([dual[:, 0] @ tile[training] * scale for tile, scale in tiles])
        return Fit(kernel[:, training] @ dual, weights, tuning={"penalty": float(chosen[0])})


def _held_out_errors(
    vectors: Array, left: Array, rotated: Array, unpenalized: Array, groups: Array
) -> Array:
    """Return the (penalties, scores) sums of squared leave-one-group-out errors, in closed form.

    ``left`` is the share of each of the kernel's ``vectors`` that a penalty leaves in the residual.
    A group's held-out errors are its residuals times the inverse of its block of I - H.
    """
    by_size = defaultdict(list)
    for rows in group_rows(groups):
        by_size[len(rows)].append(rows)
    errors = np.zeros((len(left), rotated.shape[1]))
    for members in map(np.array, by_size.values()):
        own, fixed = vectors[members], unpenalized[members]
        for error, share in zip(errors, left, strict=True):
            weighted = own * share
            values, axes = np.linalg.eigh(weighted @ own.mT - fixed @ fixed.mT)
            # What the confounds fit exactly, such as a site of one, cannot be held out.
            inverse = divide(values > _EXACT_FIT, values)[:, :, None] * axes.mT
            residuals = (weighted.reshape(members.size, -1) @ rotated).reshape(*members.shape, -1)
            error += ((inverse @ residuals) ** 2).sum(axis=(0, 1))
    return errors
