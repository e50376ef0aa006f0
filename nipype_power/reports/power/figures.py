"""The figures of a power analysis."""

from collections.abc import Mapping

import numpy as np
from matplotlib.ticker import NullFormatter, PercentFormatter, ScalarFormatter

from nipype_power.io.power.plan import StudyPlan
from nipype_power.methods.arrays import Array
from nipype_power.methods.power import PowerResult
from nipype_power.methods.power.curves import PlaceCurves
from nipype_power.reports.brain import Panel, map_figure
from nipype_power.reports.content import Figure
from nipype_power.reports.plotting import COLORS, GRAY, MARKERS, Axes, drawing
from nipype_power.reports.power.phrases import name_of_inference
from nipype_power.reports.wording import count, percent

_TICKS = np.array([1, 2, 3, 5])[:, None] * 10 ** np.arange(6)
_SHOWN_POWER = 0.05
_SERIES = {"voxel": 0, "cluster": 1, "tfce": 2, "fdr": 3, "mean": 0}  # each test's color and marker


def balls_figure(result: PowerResult, places: Mapping[str, PlaceCurves]) -> Figure:
    """Draw the power of named balls, if any, and the smallest detectable effect, against n."""
    target = percent(result.options.target_power)
    with drawing(1, 2 if places else 1, height=4 if places else 3.5) as page:
        left, right = page.axes[0, 0], page.axes[0, -1]
        caption = "The effect that must fill a ball evenly to reach the target."
        if places:
            _draw_places(left, places)
            first, color = next(iter(places.values())), COLORS[0]
            if result.effects.voxels:
                likely = first.alternatives[0].power["voxel"]
                left.plot(result.n, likely, color=color, linestyle="-.", label="the first, likely")
            single = first.proportion_found["voxel"]
            left.plot(result.n, single, color=color, linestyle=":", label="one voxel alone")
            page.figure.legend(fontsize=8, loc="outside lower center", ncols=3)
            caption = (
                "Left: the chance of a detection in the ball, for the effect that is planned for; "
                f"the dashed line is the {target} target, and the dotted curve is for the center "
                f"of the first ball alone. Right: {caption.lower()}"
            )
        largest = 1 if result.design.symbol == "r" else 2.5
        plausible = result.detectable_effect <= max(largest, result.detectable_effect[-2:].max())
        right.plot(result.n[plausible], result.detectable_effect[plausible], color=COLORS[-1])
        right.set(
            title=f"Smallest effect with {target} power",
            ylabel=f"true effect size ({result.design.symbol})",
            ylim=(0, largest),
        )
        right.grid(alpha=0.3)
        _label_sample_sizes(right, result.n)
        return page.finish("curves", caption)


def regions_figure(places: Mapping[str, PlaceCurves]) -> Figure:
    """Draw the power of named regions against sample size."""
    with drawing(height=3.2) as page:
        _draw_places(page.axes[0, 0], places)
        page.axes[0, 0].legend(loc="best")
        return page.finish("regions", "Power in the regions with the strongest effects.")


def tests_figure(plan: StudyPlan) -> Figure:
    """Draw each test's power at the best place, and how much of that place it finds."""
    best, has_extent = plan.best, len(plan.best.members) > 1
    caption = "The chance of a detection; the dashed line is the target."
    with drawing(1, 2 if has_extent else 1, height=3.5) as page:
        left, right = page.axes[0, 0], page.axes[0, -1]
        _draw_tests(left, plan, best.power)
        _label_power(left, best)
        left.legend(loc="best")
        if has_extent:
            _draw_tests(right, plan, best.proportion_found)
            _label_percentages(right, best.n, "Proportion found", f"{plan.space.unit}s found")
            caption = (
                f"Left: {caption.lower()} "
                "Right: the mean proportion of the effect that is detected."
            )
        return page.finish("curves", caption)


def _draw_tests(axes: Axes, plan: StudyPlan, curves: Mapping[str, Array]) -> None:
    for test, values in curves.items():
        is_planned = test == plan.best.test
        axes.plot(
            plan.best.n,
            values,
            label=name_of_inference(plan, test) + (" (planned)" if is_planned else ""),
            color=COLORS[_SERIES[test]],
            marker=MARKERS[_SERIES[test]],
            markersize=4,
            markevery=0.15,
            linewidth=2.5 if is_planned else 1.2,
        )


def _draw_places(axes: Axes, places: Mapping[str, PlaceCurves]) -> None:
    for marker, (name, place) in zip(MARKERS, places.items(), strict=False):
        power = place.power[place.test]
        axes.plot(place.n, power, label=name, marker=marker, markersize=4, markevery=0.12)
    _label_power(axes, next(iter(places.values())))


def _label_power(axes: Axes, place: PlaceCurves) -> None:
    axes.axhline(place.target, color=GRAY, linestyle="--", linewidth=1)
    _label_percentages(axes, place.n, "Power", "chance of a detection")


def _label_percentages(axes: Axes, n: Array, title: str, label: str) -> None:
    axes.set(title=title, ylabel=label, ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _label_sample_sizes(axes, n)


def _label_sample_sizes(axes: Axes, n: Array) -> None:
    axes.set(xscale="log", xticks=np.sort(_TICKS.ravel()), xlabel="participants analyzed")
    axes.set_xlim(n[0], n[-1] + 1)
    axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())


def map_figures(plan: StudyPlan, effect_map: Array) -> list[Figure]:
    """Draw the sample size, power and effect, as far as the plan maps them, at the best place."""
    figures, effect = [], "The effect that was simulated."
    if result := plan.voxelwise:
        effect = "The effect size that is planned for in the ball around each voxel."
        power = {n: result.power(n) for n in plan.options.reported_sizes}
        figures.append(_sample_size_figure(plan, result))
        figures.append(_power_figure(plan, power, "Power of the ball around each voxel."))
    elif plan.power_maps:
        caption = f"The chance of each {plan.space.unit} with an effect to be significant."
        figures.append(_power_figure(plan, plan.power_maps, caption))
    label, panels = f"effect size ({plan.design.symbol})", [Panel("Effect size", effect_map)]
    figures.append(map_figure("effect", effect, plan.space, panels, label=label, through=plan.peak))
    return figures


def _power_figure(plan: StudyPlan, maps: Mapping[int, Array], caption: str) -> Figure:
    panels = []
    for n, power in maps.items():
        shown = np.where(power >= _SHOWN_POWER, 100 * power, np.nan)
        panels.append(Panel(count(n, "participant"), shown, power >= plan.options.target_power))
    return map_figure(
        "power",
        f"{caption} Gray is below {percent(_SHOWN_POWER)}; what reaches the target is outlined.",
        plan.space,
        panels,
        label="power (%)",
        colormap="viridis",
        limits=(0, 100),
        through=plan.peak,
    )


def _sample_size_figure(plan: StudyPlan, result: PowerResult) -> Figure:
    needed = result.to_recruit(result.sample_size)
    low = float(needed.min())
    high = min(4 * low, result.not_reached)
    title = f"Participants to recruit for {percent(plan.options.target_power)} power"
    return map_figure(
        "samplesize",
        f"The darkest color stands for {high:,.0f} and more. Gray voxels miss the target with up "
        f"to {result.n[-1]:,} analyzed; the file has {result.not_reached} there.",
        plan.space,
        [Panel(title, np.where(np.isfinite(needed), needed, np.nan))],
        label="participants",
        colormap="viridis_r",
        limits=(low, high),
        through=plan.peak,
    )
