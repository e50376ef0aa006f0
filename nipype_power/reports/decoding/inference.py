"""What the decoding reports say about the data that were used, and about the test."""

import numpy as np

from nipype_power.errors import name_some
from nipype_power.io.decoding.samples import SampleLayout
from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding import DecodingResult, SearchlightResult
from nipype_power.options.decoding import SampleOptions, ScoringOptions
from nipype_power.reports.inference import resampled_p, who_was_analyzed
from nipype_power.reports.wording import count, listing, p_value, sentences

Tested = DecodingResult | SearchlightResult


def what_was_used(layout: SampleLayout, reading: SampleOptions, fold_lags: Array) -> str:
    """Say which participants or volumes the answer rests on, and at which lag."""
    if layout.origin == "images":
        who = who_was_analyzed(layout.units, layout.left_out)
        if layout.unit == "run":
            who = f"This is based on {len(layout.labels):,} images of {len(layout.units):,} runs."
        ignored, confounds = reading.ignore_labels, layout.confound_names
        return sentences(
            who,
            f"Classes that were ignored: {', '.join(ignored)}." if ignored else "",
            f"The images were residualized for {listing(confounds)}." if confounds else "",
        )
    left_out = f"Left out: {name_some(layout.left_out)}." if layout.left_out else ""
    if layout.origin == "betas":
        units = count(len(layout.units), layout.unit)
        return sentences(
            f"This is based on {count(len(layout.labels), 'beta')} of {units}.", left_out
        )
    shifts = [reading.hemodynamic_shift] if reading.hemodynamic_shift else []
    if layout.lag_seconds:
        shifts = sorted({layout.lag_seconds[lag] for lag in fold_lags})
    chosen = ", as the training runs favored" if fold_lags.any() else ""
    n_used, n_acquired = len(layout.labels), sum(plan.n_volumes for plan in layout.plans)
    n_dummies = sum(plan.n_dummies for plan in layout.plans)
    unlabeled = "outside the movie" if layout.origin == "time points" else "without a class"
    dropped = {"at the start of a run": n_dummies, unlabeled: n_acquired - n_used - n_dummies}
    reasons = " and ".join(f"{number:,} {reason}" for reason, number in dropped.items() if number)
    units = count(len(layout.units), layout.unit)
    return sentences(
        f"This is based on {n_used:,} of the {n_acquired:,} volumes of {units}, "
        f"leaving out {reasons}."
        if reasons
        else f"This is based on all {n_used:,} volumes of {units}.",
        left_out,
        f"Events were shifted by {' or '.join(f'{lag:g}' for lag in shifts)} s for the hemodynamic "
        f"lag{chosen}."
        if layout.origin == "events" and shifts
        else "",
    )


def describe_p(p: float, result: Tested, options: ScoringOptions) -> str:
    """Format a p value, and say so if it could not have been smaller."""
    if 1 / (options.n_permutations + 1) < p == result.smallest_p:
        return f"p = {p_value(p)}, the smallest possible, since some relabelings equal the labels"
    return resampled_p(p, options.n_permutations)


def why_untestable(result: Tested, options: ScoringOptions) -> str:
    """Say why not even a perfect effect would have been significant; nothing if it would."""
    if result.smallest_p <= options.alpha:
        return ""
    floor = f"no p below {p_value(float(result.smallest_p))} was possible"
    if options.alpha < 1 / (options.n_permutations + 1):
        return f"The permutations are too few to reach significance: {floor}."
    return f"This design can be relabeled in too few ways to reach significance: {floor}."


def noise_caution(result: Tested) -> str:
    """Say that the classes differ in noise, if they do."""
    if result.null_move != "flip signs":
        return ""
    return (
        "The classes seem to differ in how noisy their maps are, which alone can lift accuracy "
        "above chance. The p value allows for that: it asks whether their mean patterns differ."
    )


def describe_null(layout: SampleLayout, result: Tested, options: ScoringOptions) -> str:
    """Say how the null was drawn, as the end of a sentence."""
    people = layout.unit == "participant" or layout.origin == "images"
    unit = "participant" if people else "run"
    if layout.origin == "images" and layout.families is not None:
        unit = "family"
    units = "families" if unit == "family" else f"{unit}s"
    stretch = (
        "each run" if result.n_segments == 1 else f"up to {result.n_segments} segments per run"
    )
    moved = {
        "rotate volumes": f"the labels were shifted circularly in time within {stretch}",
        "rotate blocks": f"the labels were shifted circularly by whole blocks within {stretch}",
        "rotate blocks or volumes": f"the labels were shifted circularly within {stretch}, by "
        "whole blocks and by volumes in turn,",
        "permute blocks": f"classes traded labels within each {layout.unit}"
        if layout.origin == "images"
        else "whole blocks traded labels within each run",
        "permute runs": f"whole {units} traded labels within each {layout.left_out_together}",
        "permute folds": f"whole {layout.left_out_together}s traded labels",
        "flip signs": f"the deviation of each {unit} from the mean got a random sign",
    }[str(result.null_move)]
    noun = "sign flip" if result.null_move == "flip signs" else "relabeling"
    return f"{count(options.n_permutations, noun)}, in which {moved} and all was fitted again"


def describe_imbalance(layout: SampleLayout, accuracy: float) -> str:
    """Explain balanced accuracy and give the plain one, if the classes differ in size."""
    sizes = np.bincount(layout.scheme.labels)
    if not np.ptp(sizes):
        return ""
    return (
        f"The classes differ in size ({sizes.min():,} to {sizes.max():,}), and balanced accuracy "
        f"gives each the same weight. Plain accuracy is {accuracy:.1%}, where always guessing the "
        f"largest class gives {sizes.max() / sizes.sum():.1%}."
    )
