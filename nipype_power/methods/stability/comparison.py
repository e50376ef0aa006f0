"""Fit every subsample of a partition and compare their maps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.findings import Finding
from nipype_power.methods.max_statistic import directed
from nipype_power.methods.parallel import Progress, map_blocks, no_progress, single_threaded_blas
from nipype_power.methods.resampling import generator
from nipype_power.methods.similarity import Overlap, active_signs, count_agreeing, pearson, ranks
from nipype_power.methods.stability.effects import METHODS, Effect, SubsampleFit
from nipype_power.methods.stability.inference import significant_signs
from nipype_power.methods.stability.recurrence import WholeSampleFindings
from nipype_power.methods.stability.subsamples import Subsamples
from nipype_power.options.stability import ComparisonOptions

MIN_FEATURES_TO_CORRELATE = 3  # two features correlate at ±1, whatever their values
# The features at which effect sizes are read, and the suffix of their measures.
SELECTIONS = {"active": "_active", "strongest": "", "peak": "_peak"}
EFFECT_SIZES = (
    "effect_in_sample",
    "effect_held_out",
    "effect_in_sample_active",
    "effect_held_out_active",
    "effect_in_sample_peak",
    "effect_held_out_peak",
)
MEASURES = (
    "spearman",
    "pearson",
    "jaccard",
    "overlap",
    "n_active",
    "jaccard_matched",
    "overlap_matched",
    *EFFECT_SIZES,
)
AGREEMENT = ("spearman", "jaccard", "jaccard_matched")


@dataclass(frozen=True)
class Comparisons:
    """What some partitions gave, each value a mean over the subsamples or pairs of one size.

    Attributes
    ----------
    measures : (partitions, sizes, methods, measures, replicates) array
        In the order of `METHODS` and `MEASURES`.
    significant : (partitions, sizes) array
        Proportion of subsamples with a significant LV.
    agreement : (partitions, sizes, 3) array
        `AGREEMENT` of the two methods' maps of the same subsample.
    penetration : (sizes, methods, features) array of int
        Number of subsamples that agree on a feature, summed over the partitions.
    found_again : (partitions, sizes, 2, findings) array
        The mean of `WholeSampleFindings.found_in`.
    findings : list of Finding
        Those of the whole sample.
    """

    measures: Array
    significant: Array
    agreement: Array
    penetration: Array
    found_again: Array
    findings: list[Finding]

    @classmethod
    def join(cls, parts: Sequence["Comparisons"]) -> "Comparisons":
        """Put together blocks of partitions, given in order."""
        return cls(
            np.concatenate([part.measures for part in parts]),
            np.concatenate([part.significant for part in parts]),
            np.concatenate([part.agreement for part in parts]),
            np.sum([part.penetration for part in parts], axis=0),
            np.concatenate([part.found_again for part in parts]),
            parts[0].findings,
        )


@single_threaded_blas()
def compare_subsamples(
    effect: Effect,
    subsamples: Subsamples,
    partitions: Sequence[int],
    options: ComparisonOptions,
    *,
    seed: int,
    num_threads: int = 1,
    progress: Progress = no_progress,
) -> Comparisons:
    """Run both methods in every subsample of the given partitions, and compare all pairs."""
    shape = (len(partitions), len(subsamples.sizes))
    measures = np.empty((*shape, len(METHODS), len(MEASURES), len(subsamples.replicates)))
    significant, agreement = np.empty(shape), np.empty((*shape, len(AGREEMENT)))
    penetration = np.zeros((shape[1], len(METHODS), effect.brain.shape[1]), dtype=np.int32)
    sought = WholeSampleFindings.of(effect.test(options, seed))
    findings = sought.result.findings
    found_again = np.empty((*shape, 2, len(findings)))

    def compare(task: tuple[int, ...]) -> tuple[Array, float, Array, Array, Array]:
        position, size_index = task
        partition = partitions[position]
        members = subsamples.rows(partition, size_index)
        rng = generator(seed, "subsample fits", partition, subsamples.sizes[size_index])
        fits = [
            effect.fit(
                rows,
                subsamples.replicates,
                options,
                int(rng.integers(2**63)),
                has_findings=bool(findings),
            )
            for rows in members
        ]
        again = np.mean([sought.found_in(fit.test) for fit in fits], axis=0)
        return *_compare_fits(effect, members, fits, subsamples.replicates, options), again

    tasks = list(np.ndindex(shape))
    for done, result in enumerate(map_blocks(compare, tasks, num_threads=num_threads)):
        task = tasks[done]
        measures[task], significant[task], agreement[task], counts, found_again[task] = result
        penetration[task[1]] += counts
        progress((done + 1) / len(tasks))
    return Comparisons(measures, significant, agreement, penetration, found_again, findings)


def _compare_fits(
    effect: Effect,
    members: list[Array],
    fits: list[SubsampleFit],
    replicates: Array,
    options: ComparisonOptions,
) -> tuple[Array, float, Array, Array]:
    """Return one partition's and size's part of the first four arrays of `Comparisons`."""
    effects = np.stack([fit.effects for fit in fits], axis=1)
    # [replicate, a, b]: the effect in subsample b of the pattern found in subsample a.
    scored = np.stack([effect.score_effects(rows, replicates, effects) for rows in members], axis=2)
    measures = np.empty((len(METHODS), len(MEASURES), len(replicates)))
    whole_maps, whole_active = [], []
    for index, method in enumerate(METHODS):
        statistics = np.stack([fit.statistics[method] for fit in fits], axis=1)
        active = np.stack([_active(fit, method, options) for fit in fits], axis=1)
        whole_maps.append(statistics[0])
        whole_active.append(active[0])
        for replicate, sizes in enumerate(effects):
            maps = statistics[replicate]
            found, strongest = _similarities(maps, active[replicate], options)
            selected = _selected_effects(maps, active[replicate], strongest, sizes, options)
            if method == "pls":
                selected["strongest"] = scored[replicate]
            for selection, suffix in SELECTIONS.items():
                found[f"effect_in_sample{suffix}"] = np.diag(selected[selection]).mean()
                found[f"effect_held_out{suffix}"] = _mean_of_pairs(selected[selection])
            measures[index, :, replicate] = [found[name] for name in MEASURES]
    between_methods = [
        _similarities(maps, signs, options)[0]
        for maps, signs in zip(np.stack(whole_maps, 1), np.stack(whole_active, 1), strict=True)
    ]
    return (
        measures,
        float(np.mean([fit.p_value <= options.alpha for fit in fits])),
        np.mean([[found[name] for name in AGREEMENT] for found in between_methods], axis=0),
        np.array([count_agreeing(signs) for signs in whole_active]),
    )


def _active(fit: SubsampleFit, method: str, options: ComparisonOptions) -> Array:
    """Return the (replicates, features) signs of the thresholded map."""
    maps = fit.statistics[method]
    if method == "regression" and options.inference != "voxel" and fit.test:
        # The jackknife does not relabel again: each replicate meets the subsample's null.
        return np.array([significant_signs(fit.test, t) for t in maps])
    return active_signs(maps, threshold=fit.thresholds[method], tail=options.tail)


def _similarities(
    maps: Array, active: Array, options: ComparisonOptions
) -> tuple[dict[str, float], Array]:
    """Return the mean similarities of all pairs, and the signs of the strongest features."""
    strongest = active_signs(maps, threshold=0, tail=options.tail, extent=options.extent)
    fixed, matched = Overlap.of(active), Overlap.of(strongest)
    is_map = maps.shape[1] >= MIN_FEATURES_TO_CORRELATE
    return {
        "spearman": _mean_of_pairs(pearson(ranks(maps))) if is_map else np.nan,
        "pearson": _mean_of_pairs(pearson(maps)) if is_map else np.nan,
        "jaccard": _mean_of_pairs(fixed.jaccard),
        "overlap": _mean_of_pairs(fixed.shared),
        "n_active": fixed.n_active.mean(),
        "jaccard_matched": _mean_of_pairs(matched.jaccard),
        "overlap_matched": _mean_of_pairs(matched.shared),
    }, strongest


def _selected_effects(
    maps: Array, active: Array, strongest: Array, sizes: Array, options: ComparisonOptions
) -> dict[str, Array]:
    """Return, as [a, b], subsample b's mean effect where a found one, in a's direction."""

    def mean_at(signs: Array) -> Array:
        features = np.flatnonzero(signs.any(axis=0))
        weights = signs[:, features].astype(sizes.dtype)
        return divide(weights @ sizes[:, features].T, np.abs(weights).sum(axis=1, keepdims=True))

    peaks = directed(maps, options.tail).argmax(axis=1)
    heights = maps[np.arange(len(maps)), peaks]
    directions = np.sign(heights) * (directed(heights, options.tail) > 0)
    at_peak = directions[:, None] * sizes[:, peaks].T
    return {
        # A study in which nothing passes the threshold still has a peak to report.
        "active": np.where(active.any(axis=1, keepdims=True), mean_at(active), at_peak),
        "strongest": mean_at(strongest),
        "peak": at_peak,
    }


def _mean_of_pairs(matrix: Array) -> float:
    """Average off the diagonal. Two empty maps count as 0: nothing replicated."""
    return float(np.nan_to_num(matrix[~np.eye(len(matrix), dtype=bool)]).mean())
