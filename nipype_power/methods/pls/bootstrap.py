"""The bootstrap of saliences and scores.

A draw is a vector of weights on the rows. Its means, variances and covariances are therefore
matrix products, and many draws share one product. Each draw's cross-block matrix is projected on
the observed design saliences, which is what a Procrustes rotation on the design side comes to.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.jobs import Job
from nipype_power.methods.parallel import (
    BLOCK_BYTES,
    Progress,
    map_blocks,
    no_progress,
    shift,
    slices,
    spans,
)
from nipype_power.methods.pls.decomposition import Decomposition
from nipype_power.methods.pls.gram import Gram
from nipype_power.methods.pls.model import PLSModel, Term, weighted_rows
from nipype_power.methods.resampling import Draws, blocks_together, split_together

_FEATURES_PER_TILE = 256  # keeps a draws × features product in cache


class Bootstrap(NamedTuple):
    """What the draws gave. Without intervals, the last three hold no draws.

    Attributes
    ----------
    standard_errors : (LVs, features) array
        Of the scaled saliences.
    design_saliences : (draws, effects, LVs) array
        Of each draw's own decomposition, signed like the observed ones.
    scores : (draws, effects, LVs) array
        `Block.drawn_scores`, with each draw's own brain saliences.
    fixed_sample_scores : (draws, effects, LVs) array
        The design times the scores of the sample as it is.
    """

    standard_errors: Array
    design_saliences: Array
    scores: Array
    fixed_sample_scores: Array


def bootstrap(
    model: PLSModel,
    found: Decomposition,
    draws: Sequence[Draws],
    *,
    gram: Gram | None = None,
    intervals: bool = False,
    count_observed: bool = True,
    num_threads: int = 1,
    progress: Progress = no_progress,
    job: Job | None = None,
) -> Bootstrap:
    """Resample the model.

    Parameters
    ----------
    model : PLSModel
    found : Decomposition
    draws : sequence of Draws
        Counts of the caller's rows, for each block.
    gram : Gram, optional
        Of the model's brain; a single block that is linear in it needs one for intervals.
    intervals : bool
        Whether to keep what intervals are made from.
    count_observed : bool
        Whether the observed saliences count as one more draw.
    """
    loadings = found.design_saliences
    weights = _WeightSums(model, loadings, gram) if _WeightSums.suits(model, found, draws) else None
    sums = weights or _FeatureSums(model, found, num_threads)

    def of_block(block_draws: Sequence[Draws]) -> tuple[Array, Array]:
        total, kept = np.zeros(sums.shape), [none_kept]
        for counts in blocks_together(block_draws, n_values=model.design.size):
            products, scores = sums.add(model.resampled(counts), total, intervals=intervals)
            if intervals:
                kept.append(_summarize(model, loadings, counts, products, scores))
        return total, np.concatenate(kept, axis=1)

    none_kept = np.empty((3, 0, *loadings.shape))
    total, kept = np.zeros(sums.shape), [none_kept]
    for own_total, own_kept in (job or Job()).map(of_block, split_together(draws), progress):
        total += own_total
        kept.append(own_kept)
    first, second = weights.moments(total, num_threads) if weights else total
    n_values = draws[0].count + count_observed
    variance = divide(second - first**2 / n_values, n_values - 1)
    return Bootstrap(np.sqrt(np.maximum(variance, 0)), *np.concatenate(kept, axis=1))


def _summarize(
    model: PLSModel, loadings: Array, counts: Sequence[Array], products: Array, scores: Array
) -> Array:
    """Use (draws, LVs, LVs) products of scaled saliences and (LVs, draws, rows) scores."""
    lengths = np.sqrt(np.maximum(np.diagonal(products, axis1=1, axis2=2), 0))
    unit_scores = divide(scores.transpose(1, 2, 0), lengths[:, None])
    turns = np.linalg.eigh(products)[1][..., ::-1]
    turns *= np.where(np.diagonal(turns, axis1=1, axis2=2) < 0, -1, 1)[:, None]
    drawn = [
        block.drawn_scores(own, unit_scores[:, rows])
        for block, own, rows in zip(model.blocks, counts, model.rows, strict=True)
    ]
    return np.stack([loadings @ turns, np.concatenate(drawn, axis=1), model.design @ unit_scores])


class _WeightSums:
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


class _FeatureSums:
    """Goes through all features for each draw, and adds up their deviations and the squares."""

    def __init__(self, model: PLSModel, found: Decomposition, num_threads: int) -> None:
        self._model, self._found, self._num_threads = model, found, num_threads
        self.shape = (2, *found.scaled_saliences.shape)

    def add(self, terms: list[Term], total: Array, *, intervals: bool) -> tuple[Array, Array]:
        loadings = self._found.design_saliences
        if self._model.unit_effects:
            products = self._sum(terms, np.eye(len(loadings)), None, products=True, scores=False)[0]
            factors = divide(1.0, np.sqrt(np.diagonal(products, axis1=1, axis2=2))).T[..., None]
            terms = [
                term._replace(regressors=term.regressors * factors[effects])
                for term, effects in zip(terms, _effects_of(terms), strict=True)
            ]
        return self._sum(terms, loadings, total, products=intervals, scores=intervals)

    def _sum(
        self,
        terms: list[Term],
        loadings: Array,
        total: Array | None,
        *,
        products: bool,
        scores: bool,
    ) -> tuple[Array, Array]:
        brain = self._model.brain
        observed = None if total is None else self._found.scaled_saliences
        work = _Pass.of(brain, terms, loadings)
        tasks = slices(brain.shape[1])
        results = map_blocks(
            partial(work.run, observed=observed, products=products, scores=scores),
            tasks,
            num_threads=self._num_threads,
        )
        all_products, all_scores = np.zeros(()), np.zeros(())
        for features, (moments, own_products, own_scores) in zip(tasks, results, strict=True):
            if total is not None:
                total[..., features] += moments
            all_products = all_products + own_products
            all_scores = all_scores + own_scores.astype(np.float64)
        return all_products, all_scores


def _effects_of(terms: list[Term]) -> list[slice]:
    return spans(len(term.regressors) for term in terms)


@dataclass(frozen=True)
class _Pass:
    """One block of draws, in the precision of the brain, ready to meet any features."""

    brain: Array
    terms: list[Term]
    rotation: Array | None

    @classmethod
    def of(cls, brain: Array, terms: list[Term], loadings: Array) -> "_Pass":
        rotation: Array | None = loadings.T.astype(brain.dtype)
        if len(terms) == 1:
            # One scale serves all effects, so the weights can be rotated in place of the results.
            rotated = np.tensordot(loadings.T, terms[0].regressors, 1)
            terms, rotation = [terms[0]._replace(regressors=rotated)], None
        cast = partial(np.ascontiguousarray, dtype=brain.dtype)
        terms = [
            Term(rows, cast(regressors), None if weights is None else cast(weights), lengths)
            for rows, regressors, weights, lengths in terms
        ]
        return cls(brain, terms, rotation)

    def run(
        self, features: slice, *, observed: Array | None, products: bool, scores: bool
    ) -> tuple[Array, Array, Array]:
        from nipype_power.methods.pls.kernels import add_moments, add_products

        n_effects, n_draws = _effects_of(self.terms)[-1].stop, self.terms[0].regressors.shape[1]
        n_lvs = n_effects if self.rotation is None else len(self.rotation)
        moments = []
        all_products = np.zeros((n_draws, n_lvs, n_lvs))
        all_scores = np.zeros((n_lvs * n_draws, len(self.brain)), dtype=self.brain.dtype)
        for part in slices(features.stop - features.start, _FEATURES_PER_TILE):
            tile = shift(part, features.start)
            block = self.brain[:, tile].copy()
            saliences = self._saliences(block, n_effects, n_draws)
            moments.append(np.zeros((2, n_lvs, block.shape[1]), dtype=block.dtype))
            if observed is not None:
                add_moments(saliences, np.ascontiguousarray(observed[:, tile]), moments[-1])
            if products:
                add_products(saliences, all_products)
            if scores:
                for term in self.terms:
                    if term.lengths is not None:
                        block[term.rows] *= term.lengths[tile]
                all_scores += saliences.reshape(len(all_scores), -1) @ block.T
        return np.concatenate(moments, -1), all_products, all_scores.reshape(n_lvs, n_draws, -1)

    def _saliences(self, block: Array, n_effects: int, n_draws: int) -> Array:
        from nipype_power.methods.pls.kernels import standardize

        floor = 100 * np.finfo(block.dtype).eps
        cross_blocks = np.empty((n_effects, n_draws, block.shape[1]), dtype=block.dtype)
        start = 0
        for rows, regressors, weights, _ in self.terms:
            own, values = cross_blocks[start : start + len(regressors)], block[rows]
            start += len(regressors)
            np.matmul(
                regressors.reshape(-1, len(values)), values, out=own.reshape(-1, own.shape[2])
            )
            if weights is not None:
                standardize(own, weights @ values, weights @ values**2, floor)
        if self.rotation is None:
            return cross_blocks
        rotated = self.rotation @ cross_blocks.reshape(n_effects, -1)
        return rotated.reshape(-1, *cross_blocks.shape[1:])
