"""The distributions behind a connectome prediction: of the sample, the frames and the draws."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nipype_power.io.cohort.design import Design
from nipype_power.methods.arrays import Array, correlate
from nipype_power.methods.connectome.evaluations import Rows
from nipype_power.methods.connectome.scans import COMPARED_STATES
from nipype_power.methods.connectome.states import StateSummary
from nipype_power.methods.connectome.targets import Target, as_labels
from nipype_power.reports.content import Figure
from nipype_power.reports.plotting import COLORS, GRAY, Axes, drawing, scatter, shorten
from nipype_power.reports.wording import decimal, p_value, sentences

_MOST_CONFOUNDS, _MOST_GROUPS, _CHECKS_IN_ROW = 3, 4, 3


def _known(values: Array) -> Array:
    return values[~np.isnan(values)]


def _histograms(axes: Axes, groups: Mapping[str, Array], **labels: str) -> None:
    everything = np.concatenate(list(groups.values()))
    bins = np.histogram_bin_edges(everything, min(int(np.sqrt(len(everything))) + 2, 40))
    for (name, values), color in zip(groups.items(), COLORS, strict=False):
        style = {"facecolor": f"{color}33", "edgecolor": color, "linewidth": 1.5}
        axes.hist(values, bins, histtype="stepfilled", label=name, **style)
    axes.yaxis.get_major_locator().set_params(integer=True)
    axes.set(**labels)


def _scatter_with_line(axes: Axes, x: Array, y: Array, labels: Mapping[str, Any]) -> None:
    """Draw the points and their regression line, with two standard errors on each side."""
    scatter(axes, x, y, **labels)
    grid, centered = np.linspace(x.min(), x.max()), x - x.mean()
    if not (squares := centered @ centered):
        return
    slope = centered @ y / squares
    line, noise = y.mean() + slope * (grid - x.mean()), np.std(y - slope * centered, ddof=2)
    margin = 2 * noise * np.sqrt(1 / len(x) + (grid - x.mean()) ** 2 / squares)
    axes.fill_between(grid, line - margin, line + margin, color=GRAY, alpha=0.3, linewidth=0)
    axes.plot(grid, line, color="black", linewidth=1)


def sample_figure(design: Design, target: Target) -> list[Figure]:
    """Draw the score and the numeric confounds, by the classes or by a column of few groups."""
    numeric: dict[str, Array] = {}
    groupings = {}
    for column in (*design.roles["group"], *design.roles["confounds"], *design.roles["site"]):
        if len(np.unique(column.values)) <= _MOST_GROUPS:
            groupings[column.name] = as_labels(column.values)
        elif not column.is_categorical and len(numeric) < _MOST_CONFOUNDS:
            numeric[column.name] = column.values
    if target.labels is None:
        shown = {target.column: target.score} | numeric
        by, groups = next(iter(groupings.items()), ("", np.zeros(design.n_rows)))
    else:
        shown, by, groups = numeric, target.column, target.labels
    if not shown:
        return []
    has_scatter = target.labels is None and bool(numeric)
    with drawing(2 if has_scatter else 1, len(shown), height=2.6) as drawn:
        for axes, (name, values) in zip(drawn.axes[0], shown.items(), strict=True):
            title = f"Mean {values.mean():.4g}, SD {values.std(ddof=1):.3g}"
            parts = {shorten(f"{by} {g}", 20): values[groups == g] for g in np.unique(groups)}
            _histograms(axes, parts, xlabel=shorten(name), ylabel="Participants", title=title)
        if has_scatter:
            drawn.axes[1, 0].set_axis_off()
            for axes, (name, values) in zip(drawn.axes[1, 1:], numeric.items(), strict=True):
                title = f"r = {decimal(float(correlate(values, target.score)))}"
                labels = {"xlabel": shorten(name), "ylabel": shorten(target.column), "title": title}
                _scatter_with_line(axes, values, target.score, labels)
        if by:
            drawn.axes[0, 0].legend()
        return [drawn.finish("sample", "The table's values, before any adjustment.")]


def draws_figure(draws: Rows) -> Figure:
    """Draw, for each robustness check, every model's AUC or error over the draws."""
    key = "auc" if "auc" in draws[0] else "mae"
    checks = list(dict.fromkeys(row["check"] for row in draws))
    width = min(len(checks), _CHECKS_IN_ROW)
    with drawing(-(-len(checks) // width), width, height=2.7) as drawn:
        for axes in drawn.axes.flat[len(checks) :]:
            axes.set_axis_off()
        for axes, check in zip(drawn.axes.flat, checks, strict=False):
            own = [row for row in draws if row["check"] == check]
            by_model = {
                model: np.array([row[key] for row in own if row["model"] == model])
                for model in dict.fromkeys(row["model"] for row in own)
            }
            _histograms(axes, by_model, xlabel=key.upper(), ylabel="Draws", title=shorten(check))
        handles = drawn.axes[0, 0].get_legend_handles_labels()
        drawn.figure.legend(*handles, loc="outside upper center", ncols=len(handles[0]))
        return drawn.finish("robustness", "Each model's distribution over the draws.")


def similarity_figure(states: StateSummary) -> Figure:
    """Draw every state's similarity to static connectivity, over the scans."""
    with drawing(height=2.8) as drawn:
        axes = drawn.axes[0, 0]
        values = [_known(states.of_scans(state, "similarity")) for state in COMPARED_STATES]
        axes.boxplot(values, flierprops={"markersize": 3})
        axes.set_xticks(range(1, len(values) + 1), COMPARED_STATES)
        axes.set(ylabel="r with static connectivity", title="Reconstruction in each scan")
        caption = "Medians and quartiles over scans; whiskers reach 1.5 interquartile ranges."
        return drawn.finish("similarity", caption)


def controls_figure(
    states: StateSummary, row: Mapping, owners: Array, target: Target
) -> list[Figure]:
    """Draw the motion and the spacing of a state's frames; ``row`` is the state's in the table."""
    state = row["state"]
    motion = {
        "All frames": _known(states.of_scans("static", "displacement_mm")),
        state: _known(states.of_scans(state, "displacement_mm")),
    }
    by_scan = states.of_scans(state, "spacing")
    known, has_motion = ~np.isnan(by_scan), bool(len(motion[state]))
    people, person = np.unique(owners[known], return_inverse=True)
    if len(people) < 3:
        return []
    spacing = np.bincount(person, by_scan[known]) / np.bincount(person)
    with drawing(1, 2 if has_motion else 1) as drawn:
        xlabel = f"Mean distance between {state} frames"
        labels = {"xlabel": xlabel, "ylabel": shorten(target.name), "title": "Spacing"}
        _scatter_with_line(drawn.axes[0, -1], spacing, target.score[people], labels)
        if has_motion:
            axes, label = drawn.axes[0, 0], "Mean framewise displacement (mm)"
            _histograms(axes, motion, xlabel=label, ylabel="Scans", title="Motion")
            axes.legend()
        caption = f"Controls for the {state} frames. The band is two standard errors of the line."
        if "spacing_r" in row:
            caption = sentences(
                caption,
                "Controlling for scan length and any confounds, "
                f"r = {decimal(row['spacing_r'])} and p (FWE) = {p_value(row['spacing_p_fwe'])}.",
            )
        return [drawn.finish("controls", caption)]
