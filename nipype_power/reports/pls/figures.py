"""The figures of a PLS report."""

import numpy as np

from nipype_power.io.study import Study
from nipype_power.methods.arrays import Array
from nipype_power.methods.pls import BehaviorPLSResult, PLSResult, TaskPLSResult
from nipype_power.methods.pls.results import AssociationResult
from nipype_power.methods.pls.task_block import TASK
from nipype_power.options.pls import AssociationOptions, PLSOptions
from nipype_power.reports.content import Figure
from nipype_power.reports.plotting import COLORS, GRAY, Axes, drawing, scatter, shorten
from nipype_power.reports.wording import decimal


def scree_figure(result: PLSResult, options: PLSOptions) -> Figure:
    """Draw each LV's proportion of the covariance."""
    numbers = np.arange(1, len(result.singular_values) + 1)
    passed = result.p_values <= options.alpha
    kinds = [(passed, COLORS[0], f"p ≤ {options.alpha:g}"), (~passed, GRAY, "not significant")]
    with drawing(height=2.3) as page:
        axes = page.axes[0, 0]
        for chosen, color, label in kinds:
            if chosen.any():
                axes.bar(
                    numbers[chosen],
                    100 * result.covariance_explained[chosen],
                    0.6,
                    color=color,
                    label=label,
                )
        axes.set(xlabel="latent variable", ylabel="covariance explained (%)")
        axes.locator_params(axis="x", integer=True)
        axes.legend()
        return page.finish(
            "scree",
            "Each LV's proportion of the summed squared singular values. Noise has its part too.",
        )


def design_figure(result: PLSResult, lv: int, options: PLSOptions) -> Figure:
    """Draw the design saliences beside the cells' mean scores and the measures' correlations."""
    effects, n_cells = result.effects, 0
    panels = [("Design", "salience", effects, result.design_saliences, result.design_intervals)]
    if isinstance(result, TaskPLSResult):
        n_cells, unit = len(result.cell_scores), "mean brain score (image units)"
        panels.append(("Cells", unit, effects[:n_cells], result.cell_scores, result.cell_intervals))
    if isinstance(result, AssociationResult) and isinstance(options, AssociationOptions):
        unit, intervals = (
            f"{options.association} with brain score",
            result.correlation_intervals,
        )
        panels.append(
            ("Measures (in-sample)", unit, effects[n_cells:], result.correlations, intervals)
        )
    with drawing(1, len(panels), height=max(2.0, 1.1 + 0.22 * len(effects))) as page:
        for axes, (title, unit, labels, values, intervals) in zip(
            page.axes[0], panels, strict=True
        ):
            _draw_bars(axes, labels, values[:, lv], intervals[..., lv])
            axes.set(title=title, xlabel=unit)
        if effects[0][0]:
            page.figure.legend(
                *page.axes[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=6
            )
        level = (
            f"{options.confidence:.0%}"
            if options.interval_rule == "percentile"
            else "the toolbox's"
        )
        return page.finish(
            f"lv{lv + 1}Design",
            f"Lines are {level} bootstrap intervals. The pattern was fitted to these data, so the "
            "intervals of scores and correlations tend to exclude 0 even without an effect: they "
            "describe a significant LV, and test nothing.",
        )


def _draw_bars(axes: Axes, labels: list[tuple[str, ...]], values: Array, intervals: Array) -> None:
    groups = np.array([label[0] for label in labels])
    rows = np.arange(len(labels))
    for series, group in enumerate(dict.fromkeys(groups)):
        own, color = groups == group, COLORS[series % len(COLORS)]
        axes.barh(rows[own], values[own], 0.6, color=color, alpha=0.7, label=shorten(group, 20))
    axes.hlines(rows, *intervals, color="black", linewidth=1.2)
    axes.axvline(0, color="black", linewidth=0.6)
    names = (
        ", ".join(shorten(part, 16) for part in label if part not in ("", TASK)) for label in labels
    )
    axes.set_yticks(rows, list(names))
    axes.set_ylim(len(labels) - 0.3, -0.7)


def score_figure(study: Study, result: AssociationResult, lv: int) -> Figure:
    """Draw brain against behavior scores, held out and in-sample."""
    measured = np.isfinite(result.composite_scores[:, lv])
    panels = [
        (
            f"In-sample (circular): r = {decimal(result.in_sample_r[lv])}",
            result.composite_scores[:, lv],
            _centered_in_cells(study, result.brain_scores[:, lv]),
            "image units",
        )
    ]
    if isinstance(result, BehaviorPLSResult) and np.isfinite(result.held_out_r[lv]):
        brain, behavior = result.held_out_z_scores[..., lv]
        title = f"Held out: r = {decimal(result.held_out_r[lv])}"
        panels.insert(0, (title, behavior, brain, "SDs of the training set"))
    with drawing(1, len(panels)) as page:
        for series, (axes, (title, x, y, unit)) in enumerate(
            zip(page.axes[0], panels, strict=True)
        ):
            labels = {
                "xlabel": "behavior score (weighted measures)",
                "ylabel": f"brain score ({unit})",
            }
            scatter(axes, x[measured], y[measured], series=series, title=title, **labels)
        each = " and condition, minus the cell's mean" if study.design.roles["condition"] else ""
        return page.finish(
            f"lv{lv + 1}Scores",
            f"One point per participant{each}. Only a held-out correlation estimates what a new "
            "sample would show.",
        )


def _centered_in_cells(study: Study, scores: Array) -> Array:
    columns = [
        column.values for role in ("group", "condition") for column in study.design.roles[role]
    ]
    if not columns:
        return scores
    cell = np.unique(np.array(columns), axis=1, return_inverse=True)[1].ravel()
    return scores - (np.bincount(cell, scores) / np.bincount(cell))[cell]
