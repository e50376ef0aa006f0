"""How well two halves of the sample agree on each LV."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, correlate
from nipype_power.methods.folds import make_folds
from nipype_power.methods.jobs import Job
from nipype_power.methods.layout import MIN_GROUP_SIZE, Layout
from nipype_power.methods.parallel import Progress, map_blocks, no_progress, slices
from nipype_power.methods.pls.decomposition import Decomposition, fit
from nipype_power.methods.pls.model import Block, PLSModel

_SPLITS_PER_BLOCK = 16


class SplitHalf(NamedTuple):
    """Correlations between two halves, one an LV, as means over the splits; NaN without splits.

    Attributes
    ----------
    brain : array
        Of the brain patterns that the whole sample's design saliences give in each half.
    design : array
        Of the design saliences that the whole sample's brain pattern gives in each half. It is
        circular, and NaN for fewer than three effects.
    independent : array
        Of the brain saliences of two separate analyses, signed so that their design saliences
        agree. Only this one is 0, on average, without an effect.
    """

    brain: Array
    design: Array
    independent: Array


def draw_splits(layout: Layout, count: int, seed: int, given: ArrayLike | None) -> Array:
    """Return who is in the first half, as (splits, people) booleans; ``given`` has one a row."""
    if given is None:
        halves = (
            make_folds(
                layout.n_people,
                2,
                seed=seed,
                strata=layout.strata,
                families=layout.families,
                repeat=i,
            )
            for i in range(1, count + 1)
        )
        splits = np.array(list(halves), dtype=bool).reshape(count, layout.n_people)
    else:
        splits = np.asarray(given, dtype=bool)
        if splits.ndim != 2 or splits.shape[1] != layout.rows.size:
            raise InputError(f"splits must have shape (splits, {layout.rows.size}).")
        splits = splits[:, layout.rows[0]]
    for people in layout.group_slices:
        sizes = np.concatenate([splits[:, people].sum(axis=1), (~splits[:, people]).sum(axis=1)])
        if (sizes < MIN_GROUP_SIZE).any():
            raise InputError(
                f"Split-half reliability needs {MIN_GROUP_SIZE} people of each group in each half. "
                "Add participants or set n_splits to 0."
            )
    return splits


def split_half(
    blocks: Sequence[Block],
    features: Array,
    found: Decomposition,
    contrasts: Array | None,
    splits: Array,
    *,
    num_threads: int = 1,
    progress: Progress = no_progress,
    job: Job,
) -> SplitHalf:
    """Analyze both halves of each split from scratch, confounds included."""
    n_effects, n_lvs = found.design_saliences.shape

    def compare(first: Array) -> Array:
        halves = [
            PLSModel.of([block.of_people(people) for block in blocks], features).cross_block()[0]
            for people in (first, ~first)
        ]
        one, other = (fit(half, contrasts) for half in halves)
        rank = min(n_lvs, len(one.singular_values), len(other.singular_values))
        agreement = np.sum(one.design_saliences[:, :rank] * other.design_saliences[:, :rank], 0)
        independent = correlate(one.brain_saliences[:rank].T, other.brain_saliences[:rank].T)
        return np.array(
            [
                correlate(*(half.T @ found.design_saliences for half in halves)),
                correlate(*(half @ found.brain_saliences.T for half in halves)),
                np.pad(independent * np.sign(agreement), (0, n_lvs - rank)),
            ]
        )

    def compare_all(some: slice) -> Array:
        return np.sum(list(map_blocks(compare, splits[some], num_threads=num_threads)), axis=0)

    sums = job.map(compare_all, slices(len(splits), _SPLITS_PER_BLOCK), progress)
    means = sum(sums, np.zeros((3, n_lvs))) / (len(splits) or np.nan)
    if n_effects < 3:
        means[1] = np.nan
    return SplitHalf(*means)
