"""Two ways to add up how the saliences of bootstrap draws deviate from the observed ones.

Both have ``add(terms, total, intervals=...)``. It adds a block of draws to ``total``, an array of
their ``shape``. For intervals, it returns each draw's (draws, LVs, LVs) products of its scaled
saliences, and its (LVs, draws, rows) brain scores.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.parallel import BLOCK_BYTES, map_blocks, shift, slices, spans
from nipype_power.methods.pls.decomposition import Decomposition
from nipype_power.methods.pls.gram import Gram
from nipype_power.methods.pls.model import PLSModel, Term, weighted_rows
from nipype_power.methods.resampling import Draws

_FEATURES_PER_TILE = 256  # keeps a draws × features product in cache


def _effects_of(terms: list[Term]) -> list[slice]:
    return spans(len(term.regressors) for term in terms)


class WeightSums:
    """Where a draw only changes the weights, their spread gives every feature's standard error.

    Any number of draws then reduce to a sum and a scatter matrix for each LV, which meet the brain
    once. These are stacked, in an array of this ``shape``.
    """

    def __init__(self, model: PLSModel, loadings: Array, gram: Gram | None) -> None:
        self._brain, self._loadings, self._gram = model.brain, loadings, gram
        self._observed = loadings.T @ model.design
        self.shape = (len(self._observed), 1 + len(self._brain), len(self._brain))

    @staticmethod
    def suits(model: PLSModel, found: Decomposition, draws: Sequence[Draws]) -> bool:
        """Tell whether the model allows it, and there are few enough rows to gain by it."""
        n_rows, n_lvs = len(model.brain), len(found.singular_values)
        fits = 8 * n_lvs * n_rows**2 <= 2 * BLOCK_BYTES
        return model.is_linear and fits and n_rows < draws[0].count

    def add(self, terms: list[Term], total: Array, *, intervals: bool) -> tuple[Array, Array]:
        """Add a block of draws to the total."""
        weights = np.zeros((len(self._observed), terms[0].regressors.shape[1], len(self._brain)))
        for term, effects in zip(terms, _effects_of(terms), strict=True):
            weights[..., term.rows] = np.tensordot(self._loadings[effects].T, term.regressors, 1)
        deviations = weights - self._observed[:, None]
        total[:, 0] += deviations.sum(axis=1)
        total[:, 1:] += deviations.transpose(0, 2, 1) @ deviations
        if not intervals:
            return np.empty(0), np.empty(0)
        assert self._gram is not None
        scores = self._gram.apply(weights)
        return scores.transpose(1, 0, 2) @ weights.transpose(1, 2, 0), scores

    def moments(self, total: Array, num_threads: int) -> Array:
        """Return the (2, LVs, features) sums of the deviations, and of their squares."""
        rows = weighted_rows(np.sqrt(np.abs(np.diagonal(total[:, 1:], axis1=1, axis2=2))))
        variances, axes = np.linalg.eigh(total[:, 1:][:, rows, rows])
        roots = np.sqrt(np.maximum(variances, 0))[..., None] * axes.transpose(0, 2, 1)
        stacked = np.concatenate([total[:, :1, rows], roots], axis=1)
        flat = stacked.reshape(-1, stacked.shape[2]).astype(self._brain.dtype)

        def of_tile(features: slice) -> Array:
            products = (flat @ self._brain[rows, features]).reshape(*stacked.shape[:2], -1)
            spread = products[:, 1:]
            return np.stack([products[:, 0], np.einsum("lkf,lkf->lf", spread, spread)])

        tiles = slices(self._brain.shape[1], _FEATURES_PER_TILE)
        parts = map_blocks(of_tile, tiles, num_threads=num_threads)
        return np.concatenate(list(parts), axis=-1, dtype=np.float64)


class FeatureSums:
    """Goes through all features for each draw, and adds up their deviations and the squares."""

    def __init__(self, model: PLSModel, found: Decomposition, num_threads: int) -> None:
        self._model, self._found, self._num_threads = model, found, num_threads
        self.shape = (2, *found.scaled_saliences.shape)

    def add(self, terms: list[Term], total: Array, *, intervals: bool) -> tuple[Array, Array]:
        """Add a block of draws to the total."""
        if self._model.unit_effects:
            terms = self._with_unit_effects(terms)
        drawn = _DrawnSaliences(self._model.brain, terms, self._found.design_saliences)
        tasks = slices(self._model.brain.shape[1])
        of_task = partial(self._of_task, drawn, intervals=intervals)
        products, scores = np.zeros(()), np.zeros(())
        results = map_blocks(of_task, tasks, num_threads=self._num_threads)
        for features, (moments, own_products, own_scores) in zip(tasks, results, strict=True):
            total[..., features] += moments
            products, scores = products + own_products, scores + own_scores.astype(np.float64)
        return products, scores

    def _of_task(
        self, drawn: "_DrawnSaliences", features: slice, *, intervals: bool
    ) -> tuple[Array, Array, Array]:
        from nipype_power.methods.pls.kernels import add_moments, add_products

        brain, observed = self._model.brain, self._found.scaled_saliences
        n_lvs, moments = len(observed), []
        products = np.zeros((drawn.n_draws, n_lvs, n_lvs))
        scores = np.zeros((n_lvs * drawn.n_draws, len(brain)), dtype=brain.dtype)
        for tile in _tiles(features):
            saliences = drawn.of(tile)
            moments.append(np.zeros((2, n_lvs, saliences.shape[2]), dtype=brain.dtype))
            add_moments(saliences, np.ascontiguousarray(observed[:, tile]), moments[-1])
            if intervals:
                add_products(saliences, products)
                scores += saliences.reshape(len(scores), -1) @ drawn.in_image_units(tile).T
        return np.concatenate(moments, axis=-1), products, scores.reshape(n_lvs, drawn.n_draws, -1)

    def _with_unit_effects(self, terms: list[Term]) -> list[Term]:
        """Scale the terms, so that each effect of each draw gives a map of length 1."""
        effects = _effects_of(terms)
        drawn = _DrawnSaliences(self._model.brain, terms, None)

        def squares(features: slice) -> Array:
            maps = map(drawn.of, _tiles(features))
            return np.array([np.einsum("edf,edf->ed", own, own) for own in maps], float).sum(axis=0)

        tasks = slices(self._model.brain.shape[1])
        summed = sum(map_blocks(squares, tasks, num_threads=self._num_threads))
        factors = divide(1.0, np.sqrt(summed))[..., None]
        return [
            term._replace(regressors=term.regressors * factors[own])
            for term, own in zip(terms, effects, strict=True)
        ]


def _tiles(features: slice) -> list[slice]:
    parts = slices(features.stop - features.start, _FEATURES_PER_TILE)
    return [shift(part, features.start) for part in parts]


class _DrawnSaliences:
    """A block of draws, in the precision of the brain, ready to meet any features.

    Without ``loadings``, of shape (effects, LVs), the saliences are those of the effects.
    """

    def __init__(self, brain: Array, terms: list[Term], loadings: Array | None) -> None:
        self._rotation = None if loadings is None else loadings.T.astype(brain.dtype, order="C")
        if loadings is not None and len(terms) == 1:
            # One scale serves all effects, so the weights can be rotated in place of the results.
            rotated = np.tensordot(loadings.T, terms[0].regressors, 1)
            terms, self._rotation = [terms[0]._replace(regressors=rotated)], None
        self._brain, self._terms, self._effects = brain, terms, _effects_of(terms)
        self._writers = [self._writer(term) for term in terms]
        self.n_draws = terms[0].regressors.shape[1]

    def _writer(self, term: Term) -> Callable[[slice, Array], object]:
        """Return the function that writes a term's (effects, draws, features) maps for a tile."""
        from nipype_power.methods.pls import kernels

        brain = self._brain[term.rows]
        if term.weights is None:
            rows = weighted_rows(term.regressors)
            regressors = term.regressors[..., rows].astype(brain.dtype, order="C")
            return lambda tile, out: np.matmul(
                regressors, brain[rows, tile], out=out[..., : tile.stop - tile.start]
            )
        draws = kernels.held_rows_first(term.weights, term.regressors, brain.dtype)
        floor = 100 * np.finfo(brain.dtype).eps
        return lambda tile, out: kernels.drawn_correlations(brain, tile.start, draws, floor, out)

    def of(self, tile: slice) -> Array:
        """Return the (LVs, draws, features) saliences of some features."""
        from nipype_power.methods.pls.kernels import rotate, whole_steps

        n_features, n_effects = tile.stop - tile.start, self._effects[-1].stop
        maps = np.empty((n_effects, self.n_draws, whole_steps(n_features)), self._brain.dtype)
        for write, effects in zip(self._writers, self._effects, strict=True):
            write(tile, maps[effects])
        if self._rotation is not None:
            maps = rotate(maps, self._rotation)
        return np.ascontiguousarray(maps[..., :n_features])

    def in_image_units(self, tile: slice) -> Array:
        """Return the (rows, features) brain, with the lengths that were divided put back."""
        values = self._brain[:, tile].copy()
        for term in self._terms:
            if term.lengths is not None:
                values[term.rows] *= term.lengths[tile]
        return values
