"""Decompose, test and bootstrap any blocks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.contrasts import Contrast, contrast_weights
from nipype_power.methods.jobs import Job
from nipype_power.methods.parallel import Progress, no_progress, stage
from nipype_power.methods.pls.behavior_block import BehaviorBlock
from nipype_power.methods.pls.bootstrap import Bootstrap, bootstrap
from nipype_power.methods.pls.bootstrap_sums import WeightSums
from nipype_power.methods.pls.decomposition import Decomposition, fit
from nipype_power.methods.pls.gram import Gram
from nipype_power.methods.pls.model import Block, PLSModel, project
from nipype_power.methods.pls.permutation import (
    contrast_hypotheses,
    permutation_tests,
    rotated_p_values,
    stepwise_hypotheses,
)
from nipype_power.methods.pls.results import PLSResult
from nipype_power.methods.pls.split_half import SplitHalf, draw_splits, split_half
from nipype_power.methods.resampling import Draws, bootstraps, percentile_interval, permutations
from nipype_power.options import RunOptions
from nipype_power.options.pls import PLSOptions


class OwnResamples(NamedTuple):
    """A caller's resamples: orders and draws for each block, and splits. None draws at random."""

    permutations: Sequence[ArrayLike | None]
    bootstraps: Sequence[ArrayLike | None]
    splits: ArrayLike | None


class FittedPLS(NamedTuple):
    """A fitted, tested and bootstrapped model; ``contrasts`` are (effects, LVs) or None."""

    model: PLSModel
    contrasts: Array | None
    found: Decomposition
    p_values: Array
    p_fwe: Array
    drawn: Bootstrap
    split_half: SplitHalf


def analyze(
    features: Array,
    blocks: Sequence[Block],
    contrasts: Contrast | Sequence[Contrast] | None,
    options: PLSOptions,
    own: OwnResamples,
    run: RunOptions,
    progress: Progress = no_progress,
    job: Job | None = None,
) -> FittedPLS:
    """Run PLS on the caller's (rows, features) brain; non-rotated if there are ``contrasts``."""
    job = job or Job()
    effects = [label for block in blocks for label in block.labels]
    weights = None if contrasts is None else unit_contrasts(contrasts, effects)
    draws = _bootstrap_draws(blocks, len(features), options.n_bootstraps, own.bootstraps, run.seed)
    splits = draw_splits(blocks[0].layout, options.n_splits, run.seed, own.splits)
    model = PLSModel.of(blocks, features)
    cross_block, factors = model.cross_block()
    found = fit(cross_block, weights)
    if not found.singular_values.any():
        raise InputError("No feature varies across participants. Check the images and the mask.")

    n_effects, n_lvs = found.design_saliences.shape
    n_tested = n_lvs * (1 if weights is not None else n_effects - (n_lvs - 1) // 2)
    n_vectors = options.n_permutations * n_tested
    if options.intervals and WeightSums.suits(model, found, draws):
        n_vectors += 2 * n_lvs * draws[0].count
    gram = Gram(model.brain, n_vectors, run.num_threads)
    before_splits = 0.4 if len(splits) else 1.0
    p_values, p_fwe = _test(
        model,
        found,
        factors,
        weights,
        gram,
        options,
        own,
        run,
        stage(progress, 0, before_splits / 3),
        job,
    )
    nothing = np.empty((0, n_effects, n_lvs))
    drawn = Bootstrap(np.full(found.scaled_saliences.shape, np.nan), nothing, nothing, nothing)
    if draws[0].count:
        mean_centered = weights is None and not any(isinstance(b, BehaviorBlock) for b in blocks)
        drawn = bootstrap(
            model,
            found,
            draws,
            gram=gram,
            intervals=options.intervals,
            count_observed=not mean_centered,
            num_threads=run.num_threads,
            progress=stage(progress, before_splits / 3, before_splits),
            job=job,
        )
    halves = split_half(
        blocks,
        features,
        found,
        weights,
        splits,
        num_threads=run.num_threads,
        progress=stage(progress, before_splits, 1),
        job=job,
    )
    return FittedPLS(model, weights, found, p_values, p_fwe, drawn, halves)


def shared_result(
    analysis: FittedPLS, features: Array, options: PLSOptions, curved: Iterable[int]
) -> PLSResult:
    """Return what all variants report. The brain scores still hold the confounds."""
    found, drawn = analysis.found, analysis.drawn
    fitted = drawn.design_saliences if analysis.contrasts is None else np.empty(0)
    return PLSResult(
        singular_values=found.singular_values,
        p_values=analysis.p_values,
        effects=[label for block in analysis.model.blocks for label in block.labels],
        design_saliences=found.design_saliences,
        design_intervals=bootstrap_interval(fitted, found.design_saliences, options),
        brain_saliences=found.brain_saliences.T,
        bootstrap_ratios=divide(found.scaled_saliences, drawn.standard_errors).T,
        standard_errors=drawn.standard_errors.T,
        p_fwe=analysis.p_fwe.T,
        brain_scores=project(features, found.brain_saliences),
        split_half=analysis.split_half,
        curved=tuple(sorted(curved)),
    )


def unit_contrasts(
    contrasts: Contrast | Sequence[Contrast], effects: Sequence[tuple[str, ...]]
) -> Array:
    """Return one or several contrasts as (effects, LVs) weights of length 1."""
    listed: list[Any] = (
        list(contrasts) if np.iterable(contrasts) and not isinstance(contrasts, str) else []
    )
    if not listed or not all(np.iterable(contrast) for contrast in listed):
        listed = [contrasts]
    rows = [contrast_weights(contrast, effects) for contrast in listed]
    if any(len(row) > 1 for row in rows):
        raise InputError("PLS has no F contrasts. Give each part as a contrast of its own.")
    weights = np.vstack(rows).T
    return weights / np.linalg.norm(weights, axis=0)


def _bootstrap_draws(
    blocks: Sequence[Block], n_rows: int, count: int, given: Sequence[ArrayLike | None], seed: int
) -> list[Draws]:
    """Draw people within their group. All blocks share a draw, since they share the people."""
    layout, last = blocks[0].layout, blocks[-1]
    person = np.zeros(n_rows, dtype=int)
    person[layout.rows] = np.arange(layout.n_people)
    shared = bootstraps(
        layout.n_people,
        count,
        seed=seed,
        families=layout.families,
        strata=layout.groups,
        varying=last.varying() if isinstance(last, BehaviorBlock) else None,
    ).then(lambda counts: counts[:, person])
    draws = [
        shared if indices is None else bootstraps(n_rows, 0, seed=seed, indices=indices)
        for indices in given
    ]
    _refuse_unequal(draws, "bootstrap draws")
    return draws


def _refuse_unequal(draws: Sequence[Draws], what: str) -> None:
    if len({own.count for own in draws}) > 1:
        raise InputError(f"The two blocks have different numbers of {what}. Give as many for each.")


def _test(
    model: PLSModel,
    found: Decomposition,
    factors: Array,
    contrasts: Array | None,
    gram: Gram,
    options: PLSOptions,
    own: OwnResamples,
    run: RunOptions,
    progress: Progress,
    job: Job,
) -> tuple[Array, Array]:
    count, n_rows = options.n_permutations, model.blocks[0].layout.rows.size
    permute = options.relabeling == "permute"
    supplied = any(indices is not None for indices in own.permutations)
    if supplied and options.relabeling == "sign-flip":
        raise InputError("Permutations were supplied, so relabeling cannot be sign-flip. Drop one.")
    valid, toolbox = [], []
    for block, indices in zip(model.blocks, own.permutations, strict=True):
        if indices is None:
            valid.append(block.relabelings(count, run.seed, permute=permute))
            if options.lv_test == "rotated":
                toolbox.append(block.toolbox_orders(count, run.seed).then(block.reordered))
        else:
            given = permutations(n_rows, 0, seed=run.seed, indices=indices).then(block.reordered)
            valid.append(given)
            toolbox.append(given)
    _refuse_unequal(valid, "permutations")
    equal_noise = permute or supplied
    hypotheses = (
        stepwise_hypotheses(
            model, found, factors, keep_earlier=model.unit_effects and not equal_noise
        )
        if contrasts is None
        else contrast_hypotheses(model, contrasts)
    )
    p_values, p_fwe = permutation_tests(
        (replace(hypothesis, equal_noise=equal_noise) for hypothesis in hypotheses),
        found,
        factors,
        valid,
        gram,
        fwe_map=options.fwe_map,
        num_threads=run.num_threads,
        progress=progress,
        job=job,
    )
    if contrasts is None:
        # A step means nothing unless the steps before it passed.
        p_values = np.maximum.accumulate(p_values)
        if model.unit_effects:
            # Where noise weighs as much as an effect, some of the effect spills into later maps.
            p_fwe[1:] = np.maximum(p_fwe[1:], p_values[1:, None])
    if options.lv_test == "rotated":
        p_values = rotated_p_values(model, found, toolbox, gram)
    return p_values, p_fwe


def bootstrap_interval(draws: Array, observed: Array, options: PLSOptions) -> Array:
    """Return the (2, ...) interval of the observed values from their draws; NaN without draws."""
    if not len(draws):
        return np.full((2, *observed.shape), np.nan)
    if options.interval_rule == "percentile":
        return percentile_interval(draws, options.confidence)
    if options.interval_rule == "toolbox":
        return percentile_interval(draws, abs(2 * options.confidence - 1))
    bias = 2 * special.ndtri(np.mean(draws <= observed, axis=0))
    margins = special.ndtri((1 + options.confidence) / 2) * np.array([-1, 1])
    adjusted = np.full((2, *observed.shape), np.nan)
    for index in map(tuple, np.argwhere(np.isfinite(bias))):
        levels = special.ndtr(bias[index] + margins)
        adjusted[:, *index] = np.quantile(draws[:, *index], levels, method="hazen")
    return adjusted
