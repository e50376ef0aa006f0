"""Accuracy against the number of runs, the smoothing and the number of voxels."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding import DecodingResult
from nipype_power.methods.decoding.learning_curve import ENOUGH, LearningCurve
from nipype_power.methods.decoding.sweep import SweepResult
from nipype_power.methods.estimate import Estimate
from nipype_power.options.decoding import DecodingOptions
from nipype_power.reports.content import Figure, Table
from nipype_power.reports.decoding.parts import (
    Part,
    accuracy_axis,
    as_percent,
    with_interval,
)
from nipype_power.reports.plotting import COLORS, curve, drawing
from nipype_power.reports.wording import count, sentences

SWEEP = "What smoothing and coverage carry it?"
Cell = Mapping[str, Any]

_MOST_COLUMNS = 3


def estimates_in(cells: Sequence[Cell], name: str = "accuracy") -> Estimate[Array]:
    """Return the accuracies of all cells, with their intervals."""
    keys = name, f"{name}_low", f"{name}_high"
    return Estimate(*(np.array([cell[key] for cell in cells], dtype=float) for key in keys))


def advise_on_runs(found: LearningCurve, unit: str) -> str:
    """Say whether more runs, or participants, would help, if the curve can tell."""
    sizes, accuracy = found.n_runs, found.accuracy.value
    if not found.shows_effect:
        return f"No effect was shown, so we cannot say how many {unit}s suffice."
    if not found.supports_advice:
        return f"The data are too few to say how many {unit}s suffice."
    if found.runs_needed:
        return (
            f"Training on {count(found.runs_needed, unit)} gives at least {ENOUGH:.0%} of the gain "
            f"over chance that {sizes[-1]} give, so more {unit}s would add little."
        )
    return (
        f"Accuracy has not leveled off: {as_percent(accuracy[-2])} with "
        f"{count(sizes[-2], f'training {unit}')} and {as_percent(accuracy[-1])} with {sizes[-1]}. "
        f"More {unit}s may raise it."
    )


def learning_part(found: LearningCurve, unit: str) -> Part:
    """Tell how many training runs, or participants, the accuracy needs."""
    sizes, answer = found.n_runs, advise_on_runs(found, unit)
    with drawing(height=2.7) as page:
        axes = page.axes[0, 0]
        curve(
            axes, sizes, *found.accuracy, series=0, label="accuracy, with its confidence interval"
        )
        accuracy_axis(axes, found.chance)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel(f"training {unit}s")
        axes.legend()
        caption = f"Each fold, trained on a random subset of its {unit}s. Test {unit}s come on top."
        figure = page.finish("learning", caption)
    methods = f"The learning curve repeated the analysis on subsets of the training {unit}s."
    return Part(f"How many {unit}s do I need?", [figure], answer, methods)


def lag_part(columns: Mapping[str, Array], result: DecodingResult) -> Part:
    """Show the accuracy at each lag, and warn if one that was passed over is clearly better."""
    lags, accuracy, low = columns["lag"], columns["accuracy"], columns["accuracy_low"]
    with drawing(height=2.7) as page:
        axes, chosen = page.axes[0, 0], columns["n_folds"] > 0
        curve(axes, lags, accuracy, low, columns["accuracy_high"], series=0, label="at this lag")
        ring = {"markersize": 12, "fillstyle": "none", "color": COLORS[1]}
        axes.plot(lags[chosen], accuracy[chosen], "o", label="chosen by the training runs", **ring)
        accuracy_axis(axes, result.chance)
        axes.set(xlabel="lag of the volumes behind the events (s)", xticks=lags)
        axes.legend()
        caption = "Accuracy if all folds take one lag. Selection bias inflates the best."
        figure = page.finish("lags", caption)
    best, caution = int(accuracy.argmax()), ""
    if accuracy[best] > result.balanced.high:
        caution = (
            f"At a lag of {lags[best]:g} s, accuracy would be {as_percent(accuracy[best])}, but "
            "the training runs did not show that clearly. Check the events' onsets, and state the "
            "lag with --hemodynamic-shift if you know it."
        )
    return Part("At which lag?", [figure], caution, caution=caution)


def describe_cell(cell: Cell, unit: str) -> str:
    """Name the settings of one cell of a sweep."""
    smoothing = f"{cell['fwhm_mm']:g} mm smoothing" if cell["fwhm_mm"] else "no smoothing"
    return f"{cell['classifier']} on {count(cell['n_voxels'], unit)} with {smoothing}"


def sweep_part(
    sweeps: Mapping[str, SweepResult], chance: float, unit: str, options: DecodingOptions
) -> Part:
    """Tell the best cell of each acquisition, and what it would score on new data."""
    answers = []
    for name, found in sweeps.items():
        nested = "the folds are too few to correct that for selection bias"
        if np.isfinite(found.nested.value):
            nested = f"choosing without the test data gives {with_interval(found.nested)}"
        answers.append(
            f"The best setting{f' of the {name} acquisition' if len(sweeps) > 1 else ''} is "
            f"{describe_cell(found.best, unit)}, at {as_percent(found.best['accuracy'])}; {nested}."
        )
    cells = [{"acquisition": name, **cell} for name in sweeps for cell in sweeps[name].cells()]
    ranked = "at each smoothing level" if options.rerank else "once for all smoothing levels"
    methods = sentences(
        f"We swept {count(len(cells), 'setting')}, ranking {unit}s within each fold {ranked}; "
        "the accuracy of the best was estimated by nested cross-validation.",
        "The second acquisition was interpolated linearly onto the first's grid."
        if len(sweeps) > 1
        else "",
    )
    return Part(SWEEP, sweep_blocks(cells, chance, unit), sentences(*answers), methods)


def sweep_blocks(cells: Sequence[Cell], chance: float, unit: str) -> list[Figure | Table]:
    """Draw a panel for each acquisition and classifier, and list all cells."""
    panels = list(dict.fromkeys((cell["acquisition"], cell["classifier"]) for cell in cells))
    levels, counts = (sorted({cell[key] for cell in cells}) for key in ("fwhm_mm", "n_voxels"))
    by_smoothing = len(levels) > 1
    along, between = ("fwhm_mm", "n_voxels") if by_smoothing else ("n_voxels", "fwhm_mm")
    columns = 2 if len(panels) == 4 else min(len(panels), _MOST_COLUMNS)
    with drawing(math.ceil(len(panels) / columns), columns, sharey=True) as page:
        for axes, (name, classifier) in zip(page.axes.flat, panels, strict=False):
            for series, value in enumerate(counts if by_smoothing else levels):
                wanted = {"acquisition": name, "classifier": classifier, between: value}
                if line := [cell for cell in cells if wanted.items() <= cell.items()]:
                    label = count(value, unit) if by_smoothing else f"{value:g} mm FWHM"
                    x = np.array([cell[along] for cell in line])
                    curve(axes, x, *estimates_in(line), series=series, label=label)
            two = panels[0][0] != panels[-1][0]
            axes.set_title(f"{classifier}, {name} acquisition" if two else classifier)
            axes.set_xlabel("smoothing (mm FWHM)" if by_smoothing else f"{unit}s")
            if not by_smoothing:
                axes.set_xscale("log")
                axes.set_xticks(counts, [f"{number:,}" for number in counts])
                axes.minorticks_off()
        for axes in page.axes.flat[: len(panels)]:
            accuracy_axis(axes, chance)
        for axes in page.axes.flat[len(panels) :]:
            axes.set_visible(False)
        page.figure.legend(*page.axes[0, 0].get_legend_handles_labels(), loc="outside right center")
        figure = page.finish(
            "sweep", "Balanced accuracy of each setting, with its confidence interval."
        )
    rows = [
        [cell["acquisition"], describe_cell(cell, unit), with_interval(accuracy)]
        for cell, accuracy in zip(cells, zip(*estimates_in(cells), strict=True), strict=True)
    ]
    header = ["Acquisition", "Setting", "Balanced accuracy"]
    return [figure, Table("All settings", header, rows, True)]
