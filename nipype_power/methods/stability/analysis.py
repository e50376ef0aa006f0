"""The stability curves of one effect, from subsamples to forecast."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.alignment import NamedColumns, aligned
from nipype_power.methods.arrays import Array, as_codes, as_matrix
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.contrasts import MEAN, Contrast
from nipype_power.methods.estimate import Estimate, wilson_estimate
from nipype_power.methods.layout import Layout
from nipype_power.methods.parallel import Progress, no_progress, single_threaded_blas
from nipype_power.methods.random_fields.lattice import as_mask
from nipype_power.methods.resampling import family_codes
from nipype_power.methods.spatial.graph import Graph
from nipype_power.methods.stability.comparison import (
    AGREEMENT,
    EFFECT_SIZES,
    MEASURES,
    MIN_FEATURES_TO_CORRELATE,
    Comparisons,
    compare_subsamples,
)
from nipype_power.methods.stability.effects import METHODS, BehaviorEffect, Effect, TaskEffect
from nipype_power.methods.stability.forecast import Forecast, fit_forecast
from nipype_power.methods.stability.intervals import count_estimate, jackknife_estimate
from nipype_power.methods.stability.recurrence import Recurrence
from nipype_power.methods.stability.subsamples import Subsamples, draw_subsamples
from nipype_power.methods.stability.verdict import Verdict, judge
from nipype_power.options import RunOptions, StabilityOptions
from nipype_power.options.keywords import with_keywords


@dataclass(frozen=True)
class StabilityResult(NamedColumns):
    """Curves against the subsample size. Methods are "regression" and "pls".

    Attributes
    ----------
    sizes, n_subsamples : (sizes,) arrays
        The size of a subsample, and how many a partition holds.
    curves : dict of dict of Estimate
        ``curves[method][measure]``, with a value for each size. Maps of one or two features
        have no correlation, which is NaN.
    significant : Estimate
        Proportion of subsamples in which the LV is significant.
    agreement : dict of (sizes,) arrays
        Similarity of the two methods' maps of the same subsample.
    penetration : dict of (sizes, features) arrays
        For each method, how many of a partition's subsamples agree on a feature, on average.
    forecasts : dict of Forecast
        One a method.
    t : (features,) array
        The map of the whole sample.
    size_name : {"r", "d"}
        What the effect sizes are: correlations with behavior, or Cohen's d of a contrast.
    verdict : Verdict
        Whether the effects that one subsample finds are there in the others.
    curved : tuple of int
        The columns of the confounds that were removed as curves.
    recurrences : list of Recurrence
        Each finding of the whole sample, the strongest first, and how often it is found again.
    """

    sizes: Array
    n_subsamples: Array
    curves: dict[str, dict[str, Estimate[Array]]]
    significant: Estimate[Array]
    agreement: dict[str, Array]
    penetration: dict[str, Array]
    forecasts: dict[str, Forecast]
    t: Array
    size_name: str
    verdict: Verdict
    curved: tuple[int, ...]
    recurrences: list[Recurrence]

    @property
    def has_similarity(self) -> bool:
        """Whether there are enough features to correlate two maps."""
        return len(self.t) >= MIN_FEATURES_TO_CORRELATE


@single_threaded_blas()
def summarize(effect: Effect, subsamples: Subsamples, comparisons: Comparisons) -> StabilityResult:
    """Average the partitions into curves with intervals, and fit the forecasts."""
    n_participants, n_features = effect.brain.shape
    sizes = subsamples.sizes
    t, partial_r = effect.whole_sample(subsamples.replicates)
    whole_maps = np.arctanh(np.clip(partial_r.astype(np.float64), -0.999, 0.999))
    means = comparisons.measures.mean(axis=0).transpose(1, 2, 0, 3)
    replicates = {
        method: dict(zip(MEASURES, values, strict=True))
        for method, values in zip(METHODS, means, strict=True)
    }
    curves = {
        method: _with_intervals(found, n_features, effect.size_name)
        for method, found in replicates.items()
    }
    forecasts = {
        method: fit_forecast(sizes, found["spearman"], found["pearson"], whole_maps, n_participants)
        for method, found in replicates.items()
    }
    penetration = comparisons.penetration.transpose(1, 0, 2) / len(comparisons.measures)
    # Further partitions reuse the same people, so only disjoint subsamples count as trials.
    n_trials = np.minimum(n_participants // sizes, (subsamples.membership.max(axis=2) + 1).sum(0))
    return StabilityResult(
        sizes=sizes,
        n_subsamples=subsamples.membership[0].max(axis=1) + 1,
        curves=curves,
        significant=wilson_estimate(comparisons.significant.mean(axis=0), n_trials),
        agreement=dict(zip(AGREEMENT, comparisons.agreement.mean(axis=0).T, strict=True)),
        penetration=dict(zip(METHODS, penetration, strict=True)),
        forecasts=forecasts,
        t=t,
        size_name=effect.size_name,
        verdict=judge(replicates["regression"], curves["regression"], sizes[-1], effect.to_t),
        curved=effect.confounds.curved,
        recurrences=[
            Recurrence(finding, wilson_estimate(in_subsamples, n_trials), in_new_samples)
            for finding, (in_subsamples, in_new_samples) in zip(
                comparisons.findings, comparisons.found_again.mean(axis=0).T, strict=True
            )
        ],
    )


def _with_intervals(
    replicates: dict[str, Array], n_features: int, size_name: str
) -> dict[str, Estimate[Array]]:
    in_union = 1 / np.maximum(2 * replicates["n_active"][:, 0], 1)
    curves = {}
    for name, values in replicates.items():
        if name in ("overlap", "overlap_matched", "n_active"):
            curves[name] = count_estimate(values, unit=1, most=n_features)
        elif name == "jaccard":
            curves[name] = count_estimate(values, unit=np.minimum(in_union, 0.01), most=1)
        elif name == "jaccard_matched":
            curves[name] = count_estimate(values, unit=1 / n_features, most=1)
        else:
            is_cohens_d = name in EFFECT_SIZES and size_name == "d"
            curves[name] = jackknife_estimate(values, bound=np.inf if is_cohens_d else 1)
    return curves


@with_keywords(StabilityOptions)
@aligned
def stability(
    brain: ArrayLike,
    behavior: ArrayLike,
    *,
    confounds: ArrayLike | None = None,
    sites: ArrayLike | None = None,
    families: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    graph: Graph | None = None,
    options: StabilityOptions | None = None,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    progress: Progress = no_progress,
) -> StabilityResult:
    """Measure how a brain-behavior map replicates between disjoint subsamples of each size.

    Parameters
    ----------
    brain : (participants, features) array
        One map a participant.
    behavior : (participants,) array
        The score to which each feature is related.
    confounds : (participants, columns) array, optional
        Fitted inside each subsample.
    sites, families : (participants,) arrays of labels, optional
        As in `behavior_pls`. A family is never split between subsamples.
    strata : (participants,) array of labels, optional
        Every subsample has each stratum in the same proportion.
    mask : (x, y, z) array of bool, optional
        Where the features lie, in C order. Cluster inference and TFCE need this or ``graph``.
    graph : Graph, optional
        In place of a mask: the neighbors on a mesh or among edges.
    **options
        See `StabilityOptions`.
    options : StabilityOptions, optional
        The same settings in one object. A keyword overrides it.
    seed, num_threads
        See `RunOptions`.
    progress : callable, optional
        Receives the proportion of the work that is done.

    Returns
    -------
    StabilityResult
    """
    run = RunOptions(seed=seed, num_threads=num_threads)
    options = options or StabilityOptions()
    features = as_matrix(brain, "brain")
    model = Confounds.of(len(features), confounds, sites)
    measure, _ = model.standardize_behavior(behavior)
    if measure.shape[1] != 1:
        raise InputError(f"stability takes one measure, not {measure.shape[1]}. Call it for each.")
    raw_measure = as_matrix(behavior, "behavior").astype(np.float64)
    if options.curved_confounds:
        model = model.with_curves(raw_measure)
    effect = BehaviorEffect(features, raw_measure, model, family_codes(families, len(features)))
    subsamples = draw_subsamples(model, options, strata=strata, families=families, seed=seed)
    return _compare_all(effect, subsamples, mask, graph, options, run, progress)


@with_keywords(StabilityOptions)
@aligned
def task_stability(
    brain: ArrayLike,
    contrast: Contrast = MEAN,
    *,
    participants: ArrayLike | None = None,
    conditions: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    confounds: ArrayLike | None = None,
    sites: ArrayLike | None = None,
    families: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    graph: Graph | None = None,
    options: StabilityOptions | None = None,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    progress: Progress = no_progress,
) -> StabilityResult:
    """Measure how the map of a t contrast replicates between disjoint subsamples of each size.

    The method "regression" is the voxelwise contrast, and "pls" is non-rotated task PLS.

    Parameters
    ----------
    brain : (rows, features) array
        One map for each participant and condition, in any order.
    contrast : str or array
        Such as ``"mean"``, ``"heat - warmth"`` or ``"young - old"``.
    participants, conditions, groups : (rows,) arrays of labels, optional
        Whose each row is, its condition and its participant's group.
    confounds, sites, families, strata, mask, graph : optional
        As in `stability`, with a value for each row.
    seed, num_threads, **options
        See `StabilityOptions`.
    options : StabilityOptions, optional
        The same settings in one object. A keyword overrides it.
    progress : callable, optional
        Receives the proportion of the work that is done.

    Returns
    -------
    StabilityResult
    """
    run = RunOptions(seed=seed, num_threads=num_threads)
    options = options or StabilityOptions()
    features = as_matrix(brain, "brain")
    layout = Layout.of(len(features), participants, conditions, groups, confounds, sites, families)
    effect = TaskEffect.of(features, layout, contrast, curved_confounds=options.curved_confounds)
    codes = as_codes(strata, "strata", n_rows=len(features))
    subsamples = draw_subsamples(
        effect.confounds,
        options,
        strata=None if codes is None else codes[layout.rows[0]],
        families=layout.families,
        groups=layout.groups,
        seed=seed,
    )
    return _compare_all(effect, subsamples, mask, graph, options, run, progress)


def _compare_all(
    effect: Effect,
    subsamples: Subsamples,
    mask: ArrayLike | None,
    graph: Graph | None,
    options: StabilityOptions,
    run: RunOptions,
    progress: Progress,
) -> StabilityResult:
    if graph is None and mask is not None:
        graph = Graph.of_volume(as_mask(mask, effect.brain.shape[1]), options.neighbors)
    effect, partitions = replace(effect, graph=graph), range(options.n_partitions)
    comparisons = compare_subsamples(
        effect, subsamples, partitions, options, **run.as_dict(), progress=progress
    )
    return summarize(effect, subsamples, comparisons)
