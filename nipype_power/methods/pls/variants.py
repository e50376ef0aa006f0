"""Task, behavior and multiblock PLS."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.methods.alignment import aligned
from nipype_power.methods.arrays import as_matrix, correlate
from nipype_power.methods.contrasts import Contrast
from nipype_power.methods.folds import make_folds
from nipype_power.methods.jobs import Job
from nipype_power.methods.layout import Layout
from nipype_power.methods.parallel import Progress, no_progress, single_threaded_blas
from nipype_power.methods.pls.behavior_block import BehaviorBlock
from nipype_power.methods.pls.blocks import behavior_block, task_block
from nipype_power.methods.pls.cross_validation import cross_validate
from nipype_power.methods.pls.engine import (
    FittedPLS,
    OwnResamples,
    analyze,
    bootstrap_interval,
    shared_result,
)
from nipype_power.methods.pls.results import (
    BehaviorPLSResult,
    MultiblockPLSResult,
    PLSResult,
    TaskPLSResult,
)
from nipype_power.methods.pls.task_block import TaskBlock
from nipype_power.options import RunOptions
from nipype_power.options.keywords import with_keywords
from nipype_power.options.pls import (
    BehaviorPLSOptions,
    MultiblockPLSOptions,
    PLSOptions,
    TaskPLSOptions,
)

Contrasts = Contrast | Sequence[Contrast] | None


@with_keywords(TaskPLSOptions)
@aligned
@single_threaded_blas()
def task_pls(
    brain: ArrayLike,
    *,
    participants: ArrayLike | None = None,
    conditions: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    contrasts: Contrasts = None,
    confounds: ArrayLike | None = None,
    sites: ArrayLike | None = None,
    families: ArrayLike | None = None,
    n_permutations: int = PLSOptions.n_permutations,
    n_bootstraps: int = PLSOptions.n_bootstraps,
    permutation_indices: ArrayLike | None = None,
    bootstrap_indices: ArrayLike | None = None,
    splits: ArrayLike | None = None,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    progress: Progress = no_progress,
    job: Job | None = None,
    **options: Any,
) -> TaskPLSResult:
    """Find the brain patterns that differ most between conditions and groups.

    Parameters
    ----------
    brain : (rows, features) array
        One row for each participant and condition, in any order.
    participants, conditions, groups : (rows,) arrays of labels, optional
        Cells are ordered by the sorted groups, then by the sorted conditions.
    contrasts : contrast or sequence of contrasts, optional
        Make the analysis non-rotated, with an LV for each. A contrast is an expression such as
        ``"heat - warmth"`` or ``"young:heat - old:heat"``, or one weight for each effect.
    confounds : (rows, columns) array, optional
        Numeric; refitted in each relabeling.
    sites : (rows,) array of labels, optional
        Site means are removed, and any permutations stay within site.
    families : (rows,) array of labels, optional
        Sign flips, permutations, bootstrap draws and splits keep families whole.
    n_permutations, n_bootstraps, **options
        See `TaskPLSOptions`.
    permutation_indices, bootstrap_indices : (resamples, rows) arrays of int, optional
        Row numbers to use in place of random ones. Permutations reorder the brain.
    splits : (splits, rows) array of bool, optional
        The first half of each split, in place of random ones.
    seed, num_threads
        See `RunOptions`.
    progress : callable, optional
        Receives the proportion of the work that is done.
    job : Job, optional
        Shares the resamples with other processes; see `Job`.

    Returns
    -------
    TaskPLSResult
    """
    chosen = TaskPLSOptions(n_permutations=n_permutations, n_bootstraps=n_bootstraps, **options)
    run = RunOptions(seed=seed, num_threads=num_threads)
    features = as_matrix(brain, "brain")
    layout = Layout.of(len(features), participants, conditions, groups, confounds, sites, families)
    block, curved = task_block(layout, chosen, centered=contrasts is None)
    own = OwnResamples([permutation_indices], [bootstrap_indices], splits)
    analysis = analyze(features, [block], contrasts, chosen, own, run, progress, job)
    result = shared_result(analysis, features, chosen, curved)
    return TaskPLSResult(**vars(result) | _task_fields(analysis, result, block, chosen))


@with_keywords(BehaviorPLSOptions)
@aligned
@single_threaded_blas()
def behavior_pls(
    brain: ArrayLike,
    behavior: ArrayLike,
    *,
    participants: ArrayLike | None = None,
    conditions: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    contrasts: Contrasts = None,
    measure_names: Sequence[str] | None = None,
    confounds: ArrayLike | None = None,
    sites: ArrayLike | None = None,
    families: ArrayLike | None = None,
    n_permutations: int = PLSOptions.n_permutations,
    n_bootstraps: int = PLSOptions.n_bootstraps,
    permutation_indices: ArrayLike | None = None,
    bootstrap_indices: ArrayLike | None = None,
    splits: ArrayLike | None = None,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    progress: Progress = no_progress,
    job: Job | None = None,
    **options: Any,
) -> BehaviorPLSResult:
    """Decompose the partial correlations of the measures with the features, in each cell.

    Parameters
    ----------
    brain : (rows, features) array
        One map for each participant and condition, in any order.
    behavior : (rows,) or (rows, measures) array
        The scores that go with each map.
    measure_names : sequence of str, optional
        What contrasts call the measures; by default measure1, measure2 and so on.
    permutation_indices : (permutations, rows) array of int, optional
        These reorder the behavior.
    participants, conditions, groups, contrasts, confounds, sites, families : optional
        The design, as in `task_pls`. Without any, each row is a participant of one group.
    bootstrap_indices, splits : arrays, optional
        Your own resamples, as in `task_pls`.
    n_permutations, n_bootstraps, seed, num_threads, **options
        See `BehaviorPLSOptions`.
    progress : callable, optional
        Receives the proportion of the work that is done.
    job : Job, optional
        Shares the resamples with other processes; see `Job`.

    Returns
    -------
    BehaviorPLSResult
    """
    chosen = BehaviorPLSOptions(n_permutations=n_permutations, n_bootstraps=n_bootstraps, **options)
    run = RunOptions(seed=seed, num_threads=num_threads)
    features = as_matrix(brain, "brain")
    layout = Layout.of(len(features), participants, conditions, groups, confounds, sites, families)
    block, curved = behavior_block(layout, len(features), behavior, measure_names, chosen)
    folds = None
    if chosen.n_folds:
        folds = make_folds(
            layout.n_people,
            chosen.n_folds,
            seed=seed,
            strata=layout.strata,
            families=layout.families,
        )
    own = OwnResamples([permutation_indices], [bootstrap_indices], splits)
    analysis = analyze(features, [block], contrasts, chosen, own, run, progress, job)
    result = shared_result(analysis, features, chosen, curved)
    scores = result.brain_scores
    held_out = cross_validate(analysis.model, block, folds, analysis.contrasts, scores.shape[1])
    return BehaviorPLSResult(
        **vars(replace(result, brain_scores=block.adjust(scores))),
        **_association_fields(analysis, result, block, chosen),
        held_out_brain_scores=held_out.scores[0],
        held_out_behavior_scores=held_out.scores[1],
        held_out_z_scores=held_out.z_scores,
        held_out_r=held_out.r.value,
        held_out_intervals=np.array([held_out.r.low, held_out.r.high]),
        pooled_r=correlate(*held_out.scores),
    )


@with_keywords(MultiblockPLSOptions)
@aligned
@single_threaded_blas()
def multiblock_pls(
    brain: ArrayLike,
    behavior: ArrayLike,
    *,
    participants: ArrayLike | None = None,
    conditions: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    contrasts: Contrasts = None,
    measure_names: Sequence[str] | None = None,
    confounds: ArrayLike | None = None,
    sites: ArrayLike | None = None,
    families: ArrayLike | None = None,
    permutation_indices: ArrayLike | None = None,
    bootstrap_indices: ArrayLike | None = None,
    splits: ArrayLike | None = None,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    progress: Progress = no_progress,
    job: Job | None = None,
    **options: Any,
) -> MultiblockPLSResult:
    """Decompose cell means and correlations together, each map scaled to length 1.

    Parameters
    ----------
    brain : (rows, features) array
        One map for each participant and condition, in any order.
    behavior : (rows,) or (rows, measures) array
        The scores that go with each map.
    contrasts : contrast or sequence of contrasts, optional
        The cell means carry the name ``task``, as in ``"task:heat - task:warmth + heat:rating"``.
    permutation_indices, bootstrap_indices : arrays of int, optional
        Of shape (resamples, rows) for both blocks, or (2, resamples, rows) for the task block and
        the behavior block.
    participants, conditions, groups, confounds, sites, families, splits : optional
        The design, and your own split halves, as in `task_pls`.
    measure_names : sequence of str, optional
        What contrasts call the measures; by default measure1, measure2 and so on.
    seed, num_threads, **options
        See `MultiblockPLSOptions`.
    progress : callable, optional
        Receives the proportion of the work that is done.
    job : Job, optional
        Shares the resamples with other processes; see `Job`.

    Returns
    -------
    MultiblockPLSResult
    """
    chosen = MultiblockPLSOptions(**options)
    run = RunOptions(seed=seed, num_threads=num_threads)
    features = as_matrix(brain, "brain")
    layout = Layout.of(len(features), participants, conditions, groups, confounds, sites, families)
    task, curved_in_task = task_block(layout, chosen, centered=contrasts is None)
    measured = layout.keep_conditions(chosen.behavior_conditions)
    block, curved = behavior_block(measured, len(features), behavior, measure_names, chosen)
    own = OwnResamples(_for_both(permutation_indices), _for_both(bootstrap_indices), splits)
    analysis = analyze(features, [task, block], contrasts, chosen, own, run, progress, job)
    result = shared_result(analysis, features, chosen, {*curved_in_task, *curved})
    return MultiblockPLSResult(
        **vars(result) | _task_fields(analysis, result, task, chosen),
        **_association_fields(analysis, result, block, chosen),
    )


def _for_both(indices: Any) -> list[Any]:
    return list(indices) if np.shape(indices)[:-2] == (2,) else [indices] * 2


def _task_fields(
    analysis: FittedPLS, result: PLSResult, block: TaskBlock, options: PLSOptions
) -> dict[str, Any]:
    layout, cells, drawn = block.layout, analysis.model.effects[0], analysis.drawn
    cell_scores = block.cell_scores(result.brain_scores)
    # The toolbox does not resample the people whose scores it averages for a contrast.
    fixed = analysis.contrasts is not None and options.interval_rule != "percentile"
    draws = drawn.fixed_sample_scores if fixed else drawn.scores
    design_scores = np.empty_like(result.brain_scores)
    cell = layout.groups * len(layout.rows) + np.arange(len(layout.rows))[:, None]
    design_scores[layout.rows] = result.design_saliences[cell]
    return {
        "brain_scores": block.adjust(result.brain_scores),
        "cell_scores": cell_scores,
        "cell_intervals": bootstrap_interval(draws[:, cells], cell_scores, options),
        "design_scores": design_scores,
    }


def _association_fields(
    analysis: FittedPLS, result: PLSResult, block: BehaviorBlock, options: PLSOptions
) -> dict[str, Any]:
    effects, shape = analysis.model.effects[-1], result.brain_scores.shape
    behavior_scores, composites, residuals = np.full((3, *shape), np.nan)
    saliences = result.design_saliences[effects].reshape(len(block.cells), -1, shape[1])
    adjusted = block.adjust(block.behavior)
    for cell, weights, own in zip(block.cells, block.measures, saliences, strict=True):
        size = len(cell.rows)
        behavior_scores[cell.rows] = adjusted[cell.rows] @ own
        stretch = np.sqrt(size) if block.association == "correlation" else size - 1
        composites[cell.rows] = weights @ own * stretch
        residuals[cell.rows] = cell.confounds.remove(result.brain_scores[cell.rows])
    rows = np.concatenate([cell.rows for cell in block.cells])
    correlations = block.drawn_scores(np.ones((1, shape[0])), residuals[None, rows])[0]
    return {
        "behavior_scores": behavior_scores,
        "composite_scores": composites,
        "correlations": correlations,
        "correlation_intervals": bootstrap_interval(
            analysis.drawn.scores[:, effects], correlations, options
        ),
        "in_sample_r": correlate(composites[rows], residuals[rows]),
    }
