"""The distributions behind a connectome prediction: of the sample, the frames and the draws."""

from collections.abc import Mapping

import numpy as np

from nipype_power.io.cohort.design import Design
from nipype_power.methods.arrays import Array, correlate
from nipype_power.methods.connectome.evaluations import Rows
from nipype_power.methods.connectome.scans import COMPARED_STATES
from nipype_power.methods.connectome.states import StateSummary
from nipype_power.reports.content import Figure
from nipype_power.reports.plotting import COLORS, GRAY, Axes, drawing, scatter, shorten
from nipype_power.reports.wording import decimal, p_value, sentences

_MOST_CONFOUNDS, _MOST_GROUPS, _CHECKS_IN_ROW = 3, 4, 3


def _histograms(axes: Axes, groups: Mapping[str, Array], **labels: str) -> None:
    everything = np.concatenate(list(groups.values()))
    bins = np.histogram_bin_edges(everything, min(int(np.sqrt(len(everything))) + 2, 40))
    for (name, values), color in zip(groups.items(), COLORS, strict=False):
        style = {"facecolor": f"{color}33", "edgecolor": color, "linewidth": 1.5}
        axes.hist(values, bins, histtype="stepfilled", label=name, **style)
    axes.yaxis.get_major_locator().set_params(integer=True)
    axes.set(**labels)


def _fitted_line(axes: Axes, x: Array, y: Array) -> None:
    """Draw the regression line, with two standard errors on each side."""
    grid, centered = np.linspace(x.min(), x.max()), x - x.mean()
    if not (squares := centered @ centered):
        return
    slope = centered @ y / squares
    line, noise = y.mean() + slope * (grid - x.mean()), np.std(y - slope * centered, ddof=2)
    margin = 2 * noise * np.sqrt(1 / len(x) + (grid - x.mean()) ** 2 / squares)
    axes.fill_between(grid, line - margin, line + margin, color=GRAY, alpha=0.3, linewidth=0)
    axes.plot(grid, line, color="black", linewidth=1)


def sample_figure(design: Design, name: str, score: Array, labels: Array | None) -> list[Figure]:
    """Draw the score and the numeric confounds, by the classes or by a column of few groups."""
    others = [column for role in ("group", "confounds", "site") for column in design.roles[role]]
    numeric = [column for column in others if len(np.unique(column.values)) > _MOST_GROUPS]
    shown = {c.name: c.values for c in numeric if not c.is_categorical}
    shown = dict(list(shown.items())[:_MOST_CONFOUNDS])
    few = [(c.name, c.values) for c in others if len(np.unique(c.values)) <= _MOST_GROUPS]
    by, groups = (name, labels) if labels is not None else next(iter(few), ("", score * 0))
    if labels is None:
        shown = {name: score} | shown
    if not shown:
        return []
    has_scatter = labels is None and len(shown) > 1
    with drawing(1 + has_scatter, len(shown), height=2.6) as drawn:
        for place, (column, values) in enumerate(shown.items()):
            title = f"Mean {values.mean():.4g}, SD {values.std(ddof=1):.3g}"
            parts = {shorten(f"{by} {g}", 20): values[groups == g] for g in np.unique(groups)}
            axes = drawn.axes[0, place]
            _histograms(axes, parts, xlabel=shorten(column), ylabel="Participants", title=title)
            if has_scatter and place:
                axes, title = (
                    drawn.axes[1, place],
                    f"r = {decimal(float(correlate(values, score)))}",
                )
                scatter(
                    axes, values, score, xlabel=shorten(column), ylabel=shorten(name), title=title
                )
                _fitted_line(axes, values, score)
        if has_scatter:
            drawn.axes[1, 0].set_axis_off()
        if by:
            drawn.axes[0, 0].legend()
        return [drawn.finish("sample", "The table's values, before any adjustment.")]


def draws_figure(draws: Rows, key: str, label: str, caption: str) -> Figure:
    """Draw, for each robustness check, every model's distribution over the draws."""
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
            _histograms(axes, by_model, xlabel=label, ylabel="Draws", title=shorten(check))
        handles = drawn.axes[0, 0].get_legend_handles_labels()
        drawn.figure.legend(*handles, loc="outside upper center", ncols=len(handles[0]))
        return drawn.finish("robustness", caption)


def similarity_figure(states: StateSummary) -> Figure:
    """Draw every state's similarity to static connectivity, over the scans."""
    with drawing(height=2.8) as drawn:
        axes = drawn.axes[0, 0]
        values = [states.of_scans(state, "similarity") for state in COMPARED_STATES]
        axes.boxplot([own[~np.isnan(own)] for own in values], flierprops={"markersize": 3})
        axes.set_xticks(range(1, len(values) + 1), COMPARED_STATES)
        axes.set(ylabel="r with static connectivity", title="Reconstruction in each scan")
        caption = "Medians and quartiles over scans; whiskers reach 1.5 interquartile ranges."
        return drawn.finish("similarity", caption)


def controls_figure(
    states: StateSummary, row: Mapping, owners: Array, name: str, score: Array
) -> list[Figure]:
    """Draw the motion and the spacing of a state's frames; ``row`` is the state's in the table."""
    state = row["state"]
    motion = {
        label: values[~np.isnan(values)]
        for label, own in (("All frames", "static"), (state, state))
        for values in [states.of_scans(own, "displacement_mm")]
    }
    by_scan = states.of_scans(state, "spacing")
    known, has_motion = ~np.isnan(by_scan), bool(len(motion[state]))
    people, person = np.unique(owners[known], return_inverse=True)
    if len(people) < 3:
        return []
    spacing = np.bincount(person, by_scan[known]) / np.bincount(person)
    with drawing(1, 1 + has_motion) as drawn:
        axes = drawn.axes[0, -1]
        label = f"Mean distance between {state} frames"
        scatter(axes, spacing, score[people], xlabel=label, ylabel=shorten(name), title="Spacing")
        _fitted_line(axes, spacing, score[people])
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
