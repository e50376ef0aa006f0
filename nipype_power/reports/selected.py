"""The data behind each finding: a scatter plot, or the cells' means."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from nipype_power.io.study import Study
from nipype_power.methods.adjusted import Series, adjusted_cells, adjusted_regression
from nipype_power.methods.arrays import Array
from nipype_power.methods.contrast_model import ContrastModel
from nipype_power.methods.glm_result import GLMResult
from nipype_power.reports.content import Figure
from nipype_power.reports.plotting import COLORS, Axes, drawing, scatter, shorten
from nipype_power.reports.wording import sentences

_MOST_SHOWN = 6
_ROW_INCHES = 2.9
_GOLDEN = 0.618034


class EffectPlot(NamedTuple):
    """How to plot an effect.

    Attributes
    ----------
    series : callable
        Turns the (rows, findings) means of the brain into the points to draw.
    score : str
        The name of the x axis, if the effect is a slope.
    """

    series: Callable[[Array], list[Series]]
    score: str = ""


def measure_plots(study: Study, results: Mapping[str, GLMResult]) -> dict[str, EffectPlot]:
    """Say how to plot the regression on each measure."""

    def series(scores: Array, result: GLMResult, means: Array) -> list[Series]:
        assert result.fitted
        has = ~np.isnan(scores)
        return adjusted_regression(means[has], scores[has], result.fitted.model.nuisance)

    measures = zip(study.design.names("behavior"), study.design.matrix("behavior").T, strict=True)
    return {name: EffectPlot(partial(series, own, results[name]), name) for name, own in measures}


def contrast_plot(model: ContrastModel, result: GLMResult, covariates: Sequence[str]) -> EffectPlot:
    """Say how to plot a contrast, given the names of its model's covariates."""
    score = covariates[model.slopes[0]] if model.tests_slope else ""
    fitted = model.with_curves() if result.curved else model
    return EffectPlot(
        partial(adjusted_cells, model=fitted), f"change in {score}" if _is_change(model) else score
    )


def _is_change(model: ContrastModel) -> bool:
    return bool(model.combined) and bool(np.isclose(model.score_weights.sum(), 0))


def selected_figure(
    study: Study,
    results: Mapping[str, GLMResult],
    plots: Mapping[str, EffectPlot],
    peaks: Mapping[str, Sequence[Mapping[str, Any]]],
) -> list[Figure]:
    """Draw the first findings of each named effect, if there are any."""
    found = [(name, row) for name, own in peaks.items() for row in own if row["peak"] == 1]
    first = sorted(found, key=lambda each: (each[1]["finding"], each[1]["finding_p"]))[:_MOST_SHOWN]
    shown = sorted(first, key=lambda each: list(peaks).index(each[0]))
    if not shown:
        return []
    n_columns = {1: 2, 2: 2, 4: 2}.get(len(shown), 3)
    n_rows, kinds = -(-len(shown) // n_columns), set()
    margins = {"left": 0.075, "right": 0.985, "wspace": 0.32, "hspace": 0.55}
    margins |= {"top": 1 - 0.17 / n_rows, "bottom": 0.21 / n_rows}
    with drawing(n_rows, n_columns, height=_ROW_INCHES, layout=False, gridspec_kw=margins) as page:
        for axes in page.axes.flat[len(shown) :]:
            axes.remove()
        for axes, (name, row) in zip(page.axes.flat, shown, strict=False):
            members = results[name].findings[row["finding"] - 1].members
            series = plots[name].series(study.brain[:, members].mean(axis=1, dtype=float)[:, None])
            kinds.add(has_scores := series[0].scores is not None)
            if has_scores:
                _draw_slopes(axes, series, plots[name].score)
            else:
                _draw_cells(axes, series)
            place = shorten(row["name"] or row["place"], 36)
            axes.set_title(f"{shorten(name, 18)}, finding {row['finding']}\n{place}", fontsize=9)
            axes.set_ylabel("mean of the finding (selected)")
            axes.locator_params(axis="y", nbins=4)
        removed = study.design.names("confounds") + study.design.names("site")
        caption = sentences(
            f"The first {len(shown)} of {len(found):,} findings."
            if len(shown) < len(found)
            else "",
            f"Each point is a participant's mean over the finding's {study.space.unit}s"
            f"{', adjusted for the confounds' if removed else ''}.",
            "Black marks a cell's mean and its 95% interval." if False in kinds else "",
            "The findings were selected for their effect in the same data, so the plots "
            "overstate it: they show its shape and any outliers, and test nothing.",
        )
        return [page.finish("selected", caption)]


def _draw_slopes(axes: Axes, series: Sequence[Series], score: str) -> None:
    for index, (label, values, scores) in enumerate(series):
        assert scores is not None
        scatter(axes, scores, values[:, 0], series=index, xlabel=shorten(score))
        if np.ptp(scores):
            x, y = np.polynomial.Polynomial.fit(scores, values[:, 0], 1).linspace(2)
            axes.plot(x, y, color=COLORS[index % len(COLORS)], label=shorten(label, 18))
    axes.locator_params(axis="x", nbins=4)
    if len(series) > 1:
        axes.legend(fontsize=7.5, loc="upper left", handlelength=1)


def _draw_cells(axes: Axes, series: Sequence[Series]) -> None:
    for index, own in enumerate(series):
        values = np.sort(own.values[:, 0])
        spread = np.arange(len(values)) * _GOLDEN % 1 - 0.5
        scatter(axes, index + 0.5 * spread, values, series=index)
        error = special.stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / len(values) ** 0.5
        axes.errorbar(index, values.mean(), error, color="black", marker="_", markersize=16)
    if len(series) == 1:
        axes.axhline(0, color="black", linewidth=0.6)
    labels = [shorten(own.label or "everyone", 18) for own in series]
    is_crowded = len(labels) * max(map(len, labels)) > 34
    slanted = {"rotation": 25, "ha": "right", "fontsize": 7.5} if is_crowded else {}
    axes.set_xticks(range(len(series)), labels, **slanted)
    axes.set_xlim(-0.7, len(series) - 0.3)
