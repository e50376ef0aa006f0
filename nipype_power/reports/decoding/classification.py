"""The report of a classification."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from nipype_power.io.decoding import tables
from nipype_power.io.decoding.accuracy_maps import TestedMaps
from nipype_power.io.decoding.samples import SampleLayout, Samples
from nipype_power.io.spaces import RegionSpace
from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding import DecodingResult
from nipype_power.methods.decoding.diagnostics import Components, RunComparison
from nipype_power.methods.decoding.learning_curve import LearningCurve
from nipype_power.methods.decoding.reproducibility import ReproducibilityResult
from nipype_power.methods.decoding.sweep import SweepResult
from nipype_power.options.decoding import DecodingOptions, SampleOptions
from nipype_power.reports.content import Figure, Report, Table
from nipype_power.reports.decoding.curves import lag_part, learning_part, sweep_part
from nipype_power.reports.decoding.diagnostics import components_part, control_part, runs_part
from nipype_power.reports.decoding.inference import (
    describe_imbalance,
    describe_null,
    describe_p,
    noise_caution,
    what_was_used,
    why_untestable,
)
from nipype_power.reports.decoding.information import cross_part, regions_part
from nipype_power.reports.decoding.parts import (
    Part,
    accuracy_axis,
    as_percent,
    assemble,
    describe_classifier,
    describe_folds,
    name_classes,
    with_interval,
    within_tolerance,
)
from nipype_power.reports.decoding.reproducibility import pattern_part, reproducibility_part
from nipype_power.reports.plotting import COLORS, GRAY, MOST_BARS, drawing, shorten
from nipype_power.reports.wording import count, p_value, sentences

_MOST_TICK_LABELS = 16


def classification_report(
    samples: Samples,
    result: DecodingResult,
    reading: SampleOptions,
    options: DecodingOptions,
    *,
    directions: Sequence[Mapping[str, Any]],
    regions: tuple[RegionSpace, TestedMaps] | None,
    curve: LearningCurve | None,
    sweeps: Mapping[str, SweepResult],
    control: Mapping[str, Any] | None,
    reproducibility: tuple[ReproducibilityResult, Array | None],
    pattern: Array | None,
    components: Components,
    runs: RunComparison | None,
) -> Report:
    """Tell how well the classes are told apart, and then what each further step found."""
    layout, space, chance = samples.layout, samples.space, result.chance
    parts = [
        _accuracy_part(samples, result, reading, options),
        cross_part(directions, chance) if directions else None,
        regions_part(*regions) if regions else None,
        lag_part(tables.lags(layout, result), result) if layout.lag_seconds else None,
        learning_part(curve, layout.unit) if curve else None,
        sweep_part(sweeps, chance, space.unit, options) if sweeps else None,
        control_part(control["accuracy"], chance, control["p_value"], options.alpha)
        if control
        else None,
        # Where the response repeats is a detail here, not part of the answer.
        replace(reproducibility_part(space, *reproducibility), answer=""),
        None if pattern is None else pattern_part(space, pattern, result.selected),
        components_part(space, components),
        runs_part(runs, layout.unit) if runs else None,
    ]
    key_numbers = [
        (as_percent(result.balanced_accuracy), "balanced accuracy"),
        (as_percent(chance), "chance"),
        (p_value(result.p_value), "permutation p"),
    ]
    title = f"Can the brain's activity tell {name_classes(layout)} apart?"
    return assemble(title, samples, reading, [part for part in parts if part], key_numbers)


def _accuracy_part(
    samples: Samples, result: DecodingResult, reading: SampleOptions, options: DecodingOptions
) -> Part:
    layout = samples.layout
    blocks: list[str | Figure | Table] = [accuracy_summary_figure(layout, result)]
    if imbalance := describe_imbalance(layout, result.accuracy):
        blocks.append(imbalance)
    if layout.origin == "time points":
        columns = tables.tolerances(result).values()
        rows = [
            [f"±{d}", as_percent(right), as_percent(chance)]
            for d, right, chance in zip(*columns, strict=True)
        ]
        caption = "Accuracy if a prediction may miss by a few time points."
        blocks.append(Table(caption, ["Tolerance", "Accuracy", "Chance"], rows))
    if 0 < result.n_components < options.n_components:
        blocks.append(
            f"The training data support {count(result.n_components, 'principal component')}, so "
            f"these were used in place of {options.n_components}."
        )
    return Part(
        "Accuracy",
        blocks,
        classification_answer(layout, result, reading, options),
        _methods(samples, result, options),
        noise_caution(result),
    )


def classification_answer(
    layout: SampleLayout, result: DecodingResult, reading: SampleOptions, options: DecodingOptions
) -> str:
    """Give the balanced accuracy, whether it is above chance, and what it rests on."""
    verdict = "No permutation test was run."
    if options.n_permutations:
        p = describe_p(result.p_value, result, options)
        verdict = why_untestable(result, options) or f"That could be chance ({p})."
        if result.p_value <= options.alpha:
            verdict = f"That is above chance ({p})."
    low, high = map(as_percent, result.interval)
    return sentences(
        f"Balanced accuracy{within_tolerance(options.tolerance)} is "
        f"{as_percent(result.balanced_accuracy)} ({100 * (1 - options.alpha):g}% confidence "
        f"interval {low} to {high}), where guessing gives {as_percent(result.chance)}.",
        verdict,
        f"Cross-validation left out {describe_folds(layout)}.",
        what_was_used(layout, reading, result.fold_lags),
    )


def accuracy_summary_figure(layout: SampleLayout, result: DecodingResult) -> Figure:
    """Draw the accuracy by run, the confusion matrix and the null distribution."""
    scheme, tested = result.scheme, len(result.null_accuracy) > 0
    with drawing(1, 2 + tested, height=3.3) as page:
        by_run, confusion = page.axes[0, :2]
        numbers = np.arange(len(layout.units)) + 1
        if len(numbers) <= MOST_BARS:
            by_run.bar(numbers, result.run_accuracy, color=COLORS[0])
            by_run.set(title=f"By {layout.unit}", xlabel=layout.unit)
        else:
            by_run.plot(numbers, np.sort(result.run_accuracy), color=COLORS[0])
            by_run.set(title=f"By {layout.unit}", xlabel=f"{layout.unit}s, in order of accuracy")
        by_run.xaxis.set_major_locator(MaxNLocator(integer=True))
        accuracy_axis(by_run, result.chance, "accuracy")
        by_run.legend(loc="lower right", bbox_to_anchor=(1, 0.98))

        percentages = 100 * result.confusion / result.confusion.sum(axis=1, keepdims=True)
        timed, extent = layout.origin == "time points", None
        if timed:
            start, stop = scheme.classes[0] - 0.5, scheme.classes[-1] + 0.5
            extent = (start, stop, stop, start)
        picture = confusion.imshow(percentages, cmap="Blues", vmin=0, extent=extent)
        page.figure.colorbar(picture, label="% of the observed class", shrink=0.7)
        what = "time point" if timed else "class"
        confusion.set(title="Confusion", xlabel=f"predicted {what}", ylabel=f"observed {what}")
        if not timed and scheme.n_classes <= _MOST_TICK_LABELS:
            names = [shorten(str(name), 12) for name in scheme.classes]
            confusion.set_xticks(range(len(names)), names, rotation=60, ha="right")
            confusion.set_yticks(range(len(names)), names)

        if tested:
            null = page.axes[0, 2]
            # Draws that differ only by rounding cannot be cut into bins.
            null.hist(
                (100 * result.null_accuracy).round(6),
                bins=15,
                color=GRAY,
                label="without an effect",
            )
            null.axvline(100 * result.balanced_accuracy, color=COLORS[1], label="observed")
            null.set(title="Against chance", xlabel="balanced accuracy (%)", ylabel="draws")
            null.margins(y=0.3)
            null.legend(loc="upper center", frameon=True, framealpha=1, edgecolor="white")
        caption = f"Held-out balanced accuracy is {with_interval(result.balanced)}."
        return page.finish("accuracy", caption)


def _methods(samples: Samples, result: DecodingResult, options: DecodingOptions) -> str:
    layout, selection = samples.layout, ""
    if result.n_voxels < samples.space.n_features - result.n_constant:
        selection = f", on the {count(result.n_voxels, samples.space.unit)} of largest ANOVA F"
    resampled = f"{layout.unit}s"
    if layout.families is not None:
        resampled = "families" if layout.origin == "images" else "participants"
    return sentences(
        f"We predicted classes by {describe_classifier(options, result.n_components)}{selection}.",
        f"Cross-validation left out {describe_folds(layout)}, and all was fitted within the fold.",
        "The score was the balanced accuracy, the mean of the classes' accuracies. Its confidence "
        "interval is Clopper and Pearson's, for an effective number of trials that came from "
        f"{options.n_bootstraps:,} bootstrap draws of whole {resampled}, with their variance "
        "doubled for the training data that folds share.",
        f"It was tested by {describe_null(layout, result, options)}."
        if options.n_permutations
        else "",
    )
