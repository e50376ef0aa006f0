"""The curves and maps of the stability report."""

import math
from collections.abc import Mapping
from textwrap import fill
from typing import Any

import numpy as np

from nipype_power.io.spaces import Space
from nipype_power.methods.stability import METHODS, StabilityResult
from nipype_power.methods.stability.comparison import SELECTIONS
from nipype_power.options import StabilityOptions
from nipype_power.reports.brain import Panel, map_figure
from nipype_power.reports.content import Figure
from nipype_power.reports.plotting import COLORS, GRAY, Axes, curve, drawing, shorten
from nipype_power.reports.stability.findings import significance_rule
from nipype_power.reports.wording import threshold_rule

METHOD_NAMES = {"regression": "Regression (t)", "pls": "PLS (bootstrap ratio)"}
_SIZE_NAMES = {"r": "correlation with behavior", "d": "Cohen's d"}
_SEE_THROUGH: dict[str, Any] = {"linestyle": "--", "markerfacecolor": "none", "markersize": 7}
_SIZE_LABEL = "participants in each sample"


def active_rule(result: StabilityResult, space: Space, options: StabilityOptions) -> str:
    """Say which features count as active."""
    is_behavior = result.size_name == "r"
    ratio = threshold_rule(
        options.threshold if is_behavior else options.task_threshold, options.tail
    )
    if is_behavior and options.inference == "voxel":
        return f"t or bootstrap ratio {ratio}"
    return f"{significance_rule(space, options)} for t, or bootstrap ratio {ratio}"


def selection_name(selection: str, options: StabilityOptions) -> str:
    """Name one of the `SELECTIONS`."""
    strongest = f"Strongest {100 * options.extent:g}%"
    return {"active": "Beyond the threshold", "strongest": strongest, "peak": "Peak"}[selection]


def comparison_figure(results: Mapping[str, StabilityResult]) -> Figure:
    """Draw the curves of all effects together."""
    measures = {
        "spearman": ("Whole maps", "Spearman correlation of two maps"),
        "jaccard": ("Thresholded maps", "Jaccard index"),
    }
    if not all(result.has_similarity for result in results.values()):
        del measures["spearman"]
    with drawing(1, len(measures), height=3.8) as page:
        for axes, (measure, (title, unit)) in zip(page.axes[0], measures.items(), strict=True):
            for series, (name, result) in enumerate(results.items()):
                voxelwise, pls = (result.curves[method][measure] for method in METHODS)
                curve(axes, result.sizes, *voxelwise, series=series, label=shorten(name))
                axes.plot(result.sizes, pls.value, "--", color=COLORS[series % len(COLORS)])
            axes.plot([], [], "--", color=GRAY, label="the same by PLS")
            _label(axes, title, unit)
        page.figure.legend(
            *page.axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4
        )
        return page.finish(
            "allEffects",
            "How each effect replicates. Solid lines are t maps, with 95% intervals. Contrasts may "
            "be thresholded more strictly than correlations with behavior.",
        )


def forecast_figure(label: str, result: StabilityResult, options: StabilityOptions) -> Figure:
    """Draw the observed similarity beside its forecast."""
    forecast = result.forecasts["regression"]
    needed = forecast.size_for(options.target_similarity).value
    reach = max(4 * forecast.n_participants, 2 * needed if math.isfinite(needed) else 0)
    sizes = np.geomspace(result.sizes[0], reach, 100)
    with drawing(1, 2, height=3.4) as page:
        observed, ahead = page.axes[0]
        _draw_measure(observed, result, "spearman", "Observed", "Spearman correlation of two maps")
        observed.legend()
        expected = forecast.supported_at(sizes)
        if forecast.detected:
            curve(ahead, sizes, *expected, series=0, label="Forecast", marker="", linestyle="--")
        else:
            ahead.fill_between(
                sizes,
                expected.low,
                expected.high,
                color=GRAY,
                alpha=0.2,
                linewidth=0,
                label="Compatible with the data",
            )
        points = result.curves["regression"]["spearman"].value
        ahead.plot(result.sizes, points, "o", markersize=4, color=COLORS[0], label="Observed")
        ahead.axhline(options.target_similarity, color="black", linestyle=":", label="Target")
        ahead.set(xscale="log", xlabel=_SIZE_LABEL, title="Forecast for regression")
        ahead.set(ylabel="Spearman correlation of two maps", ylim=(min(0, points.min() - 0.05), 1))
        ahead.xaxis.set_major_formatter("{x:,.0f}")
        ahead.xaxis.set_minor_formatter("")
        ahead.legend(loc="upper left")
        return page.finish(
            f"{label}Similarity",
            "Correlation between the unthresholded maps of two samples that share no participant. "
            "Bands are 95% intervals. The forecast has a line only as far as the data support one.",
        )


def overlap_figure(
    label: str, result: StabilityResult, space: Space, options: StabilityOptions
) -> Figure:
    """Draw the overlap of thresholded maps, at the threshold and at matched extent."""
    titles = {
        "": fill(active_rule(result, space, options), 55),
        "_matched": selection_name("strongest", options),
    }
    with drawing(2, 2, height=2.6, sharex=True) as page:
        for (jaccard, number), (suffix, title) in zip(page.axes.T, titles.items(), strict=True):
            _draw_measure(jaccard, result, f"jaccard{suffix}", title, "Jaccard index")
            _draw_measure(number, result, f"overlap{suffix}", "", f"{space.unit}s in both maps")
            jaccard.set_xlabel("")
        page.axes[0, 0].legend()
        return page.finish(
            f"{label}Overlap",
            "Overlap of two thresholded maps. The threshold is more lenient for bootstrap "
            "ratios than for t (left); maps of equal size compare the methods fairly (right).",
        )


def effect_figure(label: str, result: StabilityResult, options: StabilityOptions) -> Figure:
    """Draw effect sizes in and out of the sample, and how often the LV is significant."""
    selection = result.verdict.selection
    titles = {
        "regression": f"Regression: {selection_name(selection, options).lower()}",
        "pls": "PLS: scores",
    }
    with drawing(1, 3) as page:
        *sides, detected = page.axes[0]
        for series, (axes, method) in enumerate(zip(sides, METHODS, strict=True)):
            curves = result.curves[method]
            suffix = SELECTIONS[selection] if method == "regression" else ""
            curve(
                axes,
                result.sizes,
                *curves[f"effect_in_sample{suffix}"],
                series=series,
                label="In-sample",
                linestyle="--",
                markerfacecolor="white",
            )
            held_out = curves[f"effect_held_out{suffix}"]
            curve(axes, result.sizes, *held_out, series=series, label="Held out")
            _label(axes, titles[method], _SIZE_NAMES[result.size_name])
            axes.legend()
        sides[1].sharey(sides[0])
        sides[0].autoscale(axis="y")
        curve(detected, result.sizes, *result.significant, series=1, label="PLS")
        detected.axhline(options.alpha, color="black", linestyle=":", label="No effect")
        _label(detected, "Significant LVs", f"proportion with p ≤ {options.alpha:g}")
        detected.set_ylim(0, 1.03)
        detected.legend()
        return page.finish(
            f"{label}Effects",
            "The effect that a sample reports (in-sample) beside the effect of the same selection "
            "in other participants (held out). The gap is the inflation to expect.",
        )


def penetration_figure(
    label: str, result: StabilityResult, space: Space, options: StabilityOptions
) -> Figure:
    """Draw where subsamples agree, at the largest and the smallest size."""
    panels = []
    for index in dict.fromkeys([len(result.sizes) - 1, 0]):
        for method in METHODS:
            percentage = 100 * result.penetration[method][index] / result.n_subsamples[index]
            title = f"{METHOD_NAMES[method]}, n = {result.sizes[index]}"
            panels.append(Panel(title, np.where(percentage >= 10, percentage, np.nan), None))
    return map_figure(
        f"{label}Penetration",
        f"Penetration: the proportion of subsamples in which a {space.unit} has "
        f"{active_rule(result, space, options)}, shown from 10%.",
        space,
        panels,
        label="% of subsamples",
        colormap="viridis_r",
        limits=(0, 100),
    )


def difference_figure(label: str, result: StabilityResult, space: Space) -> Figure:
    """Draw where one method finds a feature more often than the other."""
    difference = result.penetration["pls"][-1] - result.penetration["regression"][-1]
    panel = Panel(
        f"PLS − regression, n = {result.sizes[-1]}", 100 * difference / result.n_subsamples[-1]
    )
    return map_figure(
        f"{label}Difference",
        f"Difference in penetration: positive where PLS finds a {space.unit} more often.",
        space,
        [panel],
        label="% of subsamples",
    )


def _draw_measure(axes: Axes, result: StabilityResult, measure: str, title: str, unit: str) -> None:
    for series, method in enumerate(METHODS):
        estimate = result.curves[method][measure]
        style = _SEE_THROUGH if series else {}  # the two curves often coincide
        curve(axes, result.sizes, *estimate, series=series, label=METHOD_NAMES[method], **style)
    _label(axes, title, unit)


def _label(axes: Axes, title: str, unit: str) -> None:
    axes.axhline(0, color=GRAY, linewidth=0.6)
    axes.set(title=title, xlabel=_SIZE_LABEL, ylabel=unit)
    axes.locator_params(axis="x", integer=True)
