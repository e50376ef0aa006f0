"""Figures on participants against minutes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import StrMethodFormatter

from nipype_power.methods.budget import BudgetResult, ScanDesign
from nipype_power.reports.content import Figure
from nipype_power.reports.plotting import COLORS, GRAY, Axes, curve, drawing


def choice_figure(result: BudgetResult, outcome: str) -> Figure | None:
    """Draw the cost of the target, and the outcome of the budget, against scan time."""
    forecast = [design for design in result.on_budget if np.isfinite(design.forecast.value)]
    n_panels = bool(result.on_target) + bool(forecast)
    if not n_panels:
        return None
    with drawing(1, n_panels) as page:
        if result.on_target:
            axes, costs = page.axes[0, 0], [design.cost for design in result.on_target]
            axes.plot([design.minutes for design in result.on_target], costs, marker="o", ms=4)
            _label(axes, result.on_target, costs, result.cheapest)
            axes.set(
                title="Cost of reaching the target", ylabel="cost", ylim=(0, 1.15 * max(costs))
            )
            axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
        if forecast:
            axes, minutes = page.axes[0, -1], np.array([design.minutes for design in forecast])
            value, low, high = np.array([design.forecast for design in forecast]).T
            curve(axes, minutes, value, low, high, series=0, label=outcome)
            _label(axes, forecast, value.tolist(), result.best)
            axes.set(title="What the budget buys", ylabel=outcome, ylim=(0, 1.12))
        caption = "Each point has its own number of participants. The ring marks the chosen design."
        return page.finish("designs", caption)


def _label(
    axes: Axes, designs: Sequence[ScanDesign], heights: Sequence[float], chosen: ScanDesign | None
) -> None:
    axes.set_xlabel("minutes per participant")
    for design, height in zip(designs, heights, strict=True):
        place = (design.minutes, height)
        if design is chosen:
            axes.plot(*place, "o", markersize=11, markerfacecolor="none", color=COLORS[1])
        if any(design is each for each in (chosen, designs[-1])):
            axes.annotate(
                f"n = {design.n:,}", place, (0, 9), textcoords="offset points", ha="center"
            )
    axes.margins(x=0.08)


def growth_figure(result: BudgetResult, repeat: str) -> Figure:
    """Draw reliability, and the relative efficiency, against scan time."""
    growth, considered = result.model.growth, result.choices.minutes
    ends = (min(considered[0], growth.repeat_minutes), max(considered[-1], growth.pilot_minutes))
    minutes = np.geomspace(*ends, 100)
    with drawing(1, 2) as page:
        left, right = page.axes[0]
        curve(left, minutes, *growth.reliability_at(minutes), series=0, label="forecast", marker="")
        measured = max(growth.icc.value, 0)
        left.plot(growth.repeat_minutes, measured, "o", color=COLORS[1], label=f"one {repeat}")
        left.set(title="Reliability", ylabel="ICC(3,1)", ylim=(0, 1))
        left.legend(loc="lower right")
        curve(
            right, minutes, *growth.efficiency_at(minutes), series=0, label="efficiency", marker=""
        )
        right.axhline(1, color=GRAY, linewidth=1)
        right.set(
            title="Relative efficiency",
            ylabel="pilot participants that one replaces",
            ylim=(0, None),
        )
        for axes in (left, right):
            axes.set(xlabel="minutes per participant", xlim=(0, None))
        caption = (
            "Longer scans remove only the error. The stable differences between people remain, so "
            "the gain levels off. Bands are 95% intervals."
        )
        return page.finish("growth", caption)
