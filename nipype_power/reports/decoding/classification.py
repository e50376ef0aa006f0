"""The report of a classification."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.ticker import MaxNLocator

from nipype_power.io.decoding import tables
from nipype_power.io.decoding.samples import Layout, Samples
from nipype_power.methods.decoding import DecodingResult
from nipype_power.options.decoding import DecodingOptions, SampleOptions
from nipype_power.reports.content import Figure, Report, Table
from nipype_power.reports.decoding.parts import (
    Part,
    accuracy_axis,
    assemble,
    describe_classifier,
    describe_folds,
    describe_permutations,
    imbalance_caution,
    name_classes,
    share,
    share_with_limits,
    within_tolerance,
)
from nipype_power.reports.decoding.reproducibility import WHERE
from nipype_power.reports.plotting import COLORS, GRAY, drawing, shorten
from nipype_power.reports.wording import count, p_value, sentences

_MOST_TICK_LABELS = 16


def classification_report(
    samples: Samples,
    result: DecodingResult,
    further: Sequence[Part],
    reading: SampleOptions,
    options: DecodingOptions,
) -> Report:
    """Tell how well the classes are told apart, followed by the ``further`` parts."""
    layout = samples.layout
    blocks: list[str | Figure | Table] = [_figure(layout, result)]
    if layout.origin == "time points":
        columns = tables.tolerances(result).values()
        rows = [
            [f"±{d}", share(right), share(chance)]
            for d, right, chance in zip(*columns, strict=True)
        ]
        caption = "Accuracy if a prediction may miss by a few time points."
        blocks.append(Table(caption, ["Tolerance", "Accuracy", "Chance"], rows))
    capped = 0 < result.n_components < options.n_components
    if capped:
        blocks.append(
            f"The training data support {count(result.n_components, 'principal component')}, so "
            f"these were used in place of {options.n_components}."
        )
    main = Part(
        "Accuracy",
        blocks,
        _answer(layout, result, reading, options),
        _methods(samples, result, options),
        imbalance_caution(layout),
    )
    key_numbers = [
        (share(result.accuracy), "accuracy"),
        (share(result.chance), "chance"),
        (share(result.balanced_accuracy), "balanced accuracy"),
        (p_value(result.p_value), "permutation p"),
    ]
    # Where the response repeats is a detail here, not part of the answer.
    parts = [main, *(replace(p, answer="") if p.title == WHERE else p for p in further)]
    title = f"Can the brain's activity tell {name_classes(layout)} apart?"
    return assemble(title, samples, reading, parts, key_numbers)


def _answer(
    layout: Layout, result: DecodingResult, reading: SampleOptions, options: DecodingOptions
) -> str:
    verdict = ""
    if options.n_permutations:
        p = p_value(result.p_value)
        verdict = f"That could be luck (permutation p = {p})."
        if result.p_value <= options.alpha:
            verdict = f"That is more than luck gives (permutation p = {p})."
        elif options.alpha < 1 / (options.n_permutations + 1):
            verdict = f"The permutations are too few to reach significance (p = {p})."
    low, high = map(share, result.interval)
    return sentences(
        f"{share(result.accuracy)} of the {'images' if layout.origin == 'images' else 'volumes'} "
        f"were classified rightly{within_tolerance(options.tolerance)} "
        f"({100 * (1 - options.alpha):g}% interval {low} to {high}), where guessing gives "
        f"{share(result.chance)}.",
        verdict,
        f"Cross-validation left out {describe_folds(layout)}.",
        f"Events were shifted by {reading.hemodynamic_shift:g} s for the hemodynamic lag."
        if layout.origin == "events" and reading.hemodynamic_shift
        else "",
    )


def _figure(layout: Layout, result: DecodingResult) -> Figure:
    scheme, tested = result.scheme, len(result.null_accuracy) > 0
    with drawing(1, 2 + tested, height=3.3) as page:
        by_run, confusion = page.axes[0, :2]
        numbers = np.arange(len(layout.units)) + 1
        by_run.bar(numbers, result.run_accuracy, color=COLORS[0])
        by_run.set(title=f"By {layout.unit}", xlabel=layout.unit)
        by_run.xaxis.set_major_locator(MaxNLocator(integer=True))
        accuracy_axis(by_run, result.chance)
        by_run.legend(loc="lower right", bbox_to_anchor=(1, 0.98))

        shares = 100 * result.confusion / result.confusion.sum(axis=1, keepdims=True)
        timed, extent = layout.origin == "time points", None
        if timed:
            start, stop = scheme.classes[0] - 0.5, scheme.classes[-1] + 0.5
            extent = (start, stop, stop, start)
        picture = confusion.imshow(shares, cmap="Blues", vmin=0, extent=extent)
        page.figure.colorbar(picture, label="% of the observed class", shrink=0.7)
        what = "time point" if timed else "class"
        confusion.set(title="Confusion", xlabel=f"predicted {what}", ylabel=f"observed {what}")
        if not timed and scheme.n_classes <= _MOST_TICK_LABELS:
            names = [shorten(str(name), 12) for name in scheme.classes]
            confusion.set_xticks(range(len(names)), names, rotation=60, ha="right")
            confusion.set_yticks(range(len(names)), names)

        if tested:
            null = page.axes[0, 2]
            null.hist(100 * result.null_accuracy, bins=15, color=GRAY, label="permuted labels")
            null.axvline(100 * result.accuracy, color=COLORS[1], label="observed")
            null.set(title="Against luck", xlabel="accuracy (%)", ylabel="permutations")
            null.margins(y=0.3)
            null.legend(loc="upper center", frameon=True, framealpha=1, edgecolor="white")
        caption = f"Held-out accuracy is {share_with_limits([result.accuracy, *result.interval])}."
        return page.finish("accuracy", caption)


def _methods(samples: Samples, result: DecodingResult, options: DecodingOptions) -> str:
    layout, selection = samples.layout, ""
    if result.n_voxels < samples.space.n_features - result.n_constant:
        selection = f", on the {count(result.n_voxels, samples.space.unit)} of largest ANOVA F"
    return sentences(
        f"We predicted classes by {describe_classifier(options, result.n_components)}{selection}.",
        f"Cross-validation left out {describe_folds(layout)}, and all was fitted within the fold.",
        f"Intervals come from {options.n_bootstraps:,} bootstrap draws of whole {layout.unit}s, "
        "widened by Student's t for their number and by √2 for the training data that folds share.",
        f"Accuracy was tested by {describe_permutations(layout, options)}."
        if options.n_permutations
        else "",
    )
