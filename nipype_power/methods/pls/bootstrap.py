"""The bootstrap of saliences and scores.

A draw is a vector of weights on the rows. Its means, variances and covariances are therefore
matrix products, and many draws share one product. Each draw's cross-block matrix is projected on
the observed design saliences, which is what a Procrustes rotation on the design side comes to.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.jobs import Job
from nipype_power.methods.parallel import (
    Progress,
    no_progress,
)
from nipype_power.methods.pls.bootstrap_sums import FeatureSums, WeightSums
from nipype_power.methods.pls.decomposition import Decomposition
from nipype_power.methods.pls.gram import Gram
from nipype_power.methods.pls.model import PLSModel
from nipype_power.methods.resampling import Draws, blocks_together, split_together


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
        Of the model's brain; `WeightSums` needs one for intervals.
    intervals : bool
        Whether to keep what intervals are made from.
    count_observed : bool
        Whether the observed saliences count as one more draw.
    """
    loadings = found.design_saliences
    weights = WeightSums(model, loadings, gram) if WeightSums.suits(model, found, draws) else None
    sums = weights or FeatureSums(model, found, num_threads)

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
