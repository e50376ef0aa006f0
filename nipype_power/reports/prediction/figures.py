"""The figures of a connectome prediction."""

from collections.abc import Sequence

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.connectome.edges import to_matrix
from nipype_power.methods.connectome.evaluations import Rows
from nipype_power.methods.connectome.prediction import PredictionResult
from nipype_power.reports.content import Figure
from nipype_power.reports.plotting import COLORS, GRAY, Axes, curve, drawing, scatter, shorten
from nipype_power.reports.prediction.accuracy import (
    R,
    accuracy_in,
)
from nipype_power.reports.wording import decimal

_MOST_LABELS = 30


def _column(rows: Rows, key: str) -> Array:
    return np.array([row[key] for row in rows], dtype=float)


def _band(axes: Axes, rows: Rows, x: str, y: str, *, series: int, label: str) -> None:
    values, sd = _column(rows, y), np.nan_to_num(_column(rows, f"{y}_sd"))
    curve(axes, _column(rows, x), values, values - sd, values + sd, series=series, label=label)


def _doubling_axis(axes: Axes, ticks: Sequence[int], **labels: str) -> None:
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(ticks, map(str, ticks))
    axes.set(**labels)


def _by_state(axes: Axes, rows: Rows, x: str, y: str, ylabel: str, title: str) -> None:
    for series, state in enumerate(dict.fromkeys(row["state"] for row in rows)):
        own = [row for row in rows if row["state"] == state]
        _band(axes, own, x, y, series=series, label=state)
    ticks = sorted({row[x] for row in rows})
    _doubling_axis(axes, ticks, xlabel="Frames asked for", ylabel=ylabel, title=title)


def _similarity(axes: Axes, rows: Rows) -> None:
    _by_state(axes, rows, "budget", "similarity", "r with static connectivity", "Reconstruction")


def held_out_scatter(axes: Axes, observed: Array, predicted: Array, name: str) -> None:
    """Draw predicted against observed scores, with the line of perfect prediction."""
    scatter(
        axes,
        observed,
        predicted,
        xlabel=f"Observed {shorten(name)}",
        ylabel=f"Predicted {shorten(name)}",
        title="Each participant",
    )
    limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
    axes.axline((observed.mean(),) * 2, slope=1, color=GRAY, linestyle="--", label="Perfect")
    axes.set(**limits)
    axes.legend()


def against_chance(axes: Axes, null: Array, observed: float, label: str) -> None:
    """Draw a statistic among those of the relabelings."""
    axes.hist(null, bins=25, color=GRAY, label="Relabeled")
    axes.axvline(observed, color=COLORS[1], linewidth=2, label="Observed")
    axes.set(xlabel=label, ylabel="Relabelings", title="Against chance")
    axes.margins(y=0.25)
    axes.legend()


def accuracy_figure(result: PredictionResult, name: str, caption: str) -> Figure:
    """Draw the held-out predictions, and their r among those of relabeled scores."""
    with drawing(1, 2 if len(result.null) else 1, height=3.4) as drawn:
        held_out_scatter(drawn.axes[0, 0], result.observed, result.predictions, name)
        if len(result.null):
            against_chance(drawn.axes[0, 1], result.tested_null, result.r, R.label)
        return drawn.finish("prediction", caption)


def reconstruction_figure(similarities: Rows, caption: str) -> Figure:
    """Draw each state's similarity to static connectivity against its number of frames."""
    with drawing() as drawn:
        _similarity(drawn.axes[0, 0], similarities)
        drawn.axes[0, 0].legend()
        return drawn.finish("reconstruction", caption)


def frames_figure(predictions: Rows, similarities: Rows, static: float, caption: str) -> Figure:
    """Draw prediction and reconstruction against the number of frames."""
    with drawing(1, 2, height=3.4) as drawn:
        left, right = drawn.axes[0]
        key, _, label, _ = accuracy_in(predictions)
        _by_state(left, predictions, "n_frames", key, label, "Prediction")
        left.axhline(static, color="black", linestyle="--", linewidth=1, label="All frames")
        _similarity(right, similarities)
        drawn.figure.legend(*left.get_legend_handles_labels(), loc="outside right upper")
        return drawn.finish("frames", caption)


def learning_figure(rows: Rows, forecast: Rows, name: str, caption: str) -> Figure:
    """Draw the accuracy with its forecast, and a score's error, against the training size."""
    accuracy = accuracy_in(rows)
    panels = [(accuracy.key, accuracy.label, "Prediction")]
    if accuracy == R:
        panels.append(("mae", f"MAE, in units of {shorten(name)}", "Error"))
    with drawing(1, len(panels)) as drawn:
        for axes, (key, label, title) in zip(drawn.axes[0], panels, strict=True):
            _band(axes, rows, "n", key, series=0, label="Mean ± SD over draws")
            ahead = [row for row in forecast if np.isfinite(row.get(key, np.nan))]
            if ahead:
                value, low, high = (_column(ahead, key + end) for end in ("", "_low", "_high"))
                style = {"fmt": "s", "color": COLORS[1], "capsize": 3, "markersize": 4}
                errors = [value - low, high - value]
                axes.errorbar(_column(ahead, "n"), value, errors, **style, label="Forecast, 95%")
            sizes = [row["n"] for row in (*rows, *ahead)]
            _doubling_axis(
                axes, sizes, xlabel="Participants in training", ylabel=label, title=title
            )
            axes.legend()
        return drawn.finish("learning", caption)


def _heatmap(axes: Axes, matrix: Array, names: Sequence[str], label: str, title: str) -> None:
    limit = np.nanmax(np.abs(matrix)) or 1
    image = axes.imshow(matrix, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="nearest")
    ticks = range(0, len(names), -(-len(names) // _MOST_LABELS))
    labels = [shorten(names[tick], 18) for tick in ticks]
    axes.set_xticks(ticks, labels, rotation=90, fontsize=7)
    axes.set_yticks(ticks, labels, fontsize=7)
    axes.set_title(title)
    axes.figure.colorbar(image, ax=axes, label=label, shrink=0.8)


def edges_figure(
    result: PredictionResult, parcels: Sequence[str], name: str, caption: str
) -> Figure:
    """Draw the edges' weights and, for CPM, how often they were selected."""
    frequency = result.selection_frequency
    with drawing(1, 1 if frequency is None else 2, height=4.4) as drawn:
        label = f"{shorten(name)} per unit of an edge"
        _heatmap(drawn.axes[0, 0], to_matrix(result.weights), parcels, label, "Weights")
        drawn.axes[0, 0].set_anchor("C")
        if frequency is not None:
            signed = to_matrix(frequency[0] - frequency[1])
            label = "Proportion of training sets, with sign"
            _heatmap(drawn.axes[0, 1], signed, parcels, label, "Selection")
        return drawn.finish("edges", caption)


def networks_figure(
    selection: Rows, lesions: Rows, name: str, alpha: float, caption: str
) -> Figure:
    """Draw the accuracy of each pair of networks, and the cost of each lesion."""
    with drawing(1, 2, height=3.8) as drawn:
        left, right = drawn.axes[0]
        _network_pairs(left, selection, alpha)
        bars = right.barh(range(len(lesions)), _column(lesions, "mae_change"), color=COLORS[0])
        stars = ["*" if row["mae_change_p_fwe"] <= alpha else "" for row in lesions]
        right.bar_label(bars, stars, padding=2)
        right.set_yticks(range(len(lesions)), [shorten(row["network"], 18) for row in lesions])
        right.invert_yaxis()
        right.set(xlabel=f"Rise in MAE, in units of {shorten(name)}", title="Without this network")
        return drawn.finish("networks", caption)


def _network_pairs(axes: Axes, selection: Rows, alpha: float) -> None:
    key, _, label, chance = accuracy_in(selection)
    pairs = [(row["network"], row["other_network"]) for row in selection]
    names = list(dict.fromkeys(name for pair in pairs for name in pair))
    matrix = np.full((len(names), len(names)), np.nan)
    box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
    size = min(9, 55 / len(names))
    for row, pair in zip(selection, pairs, strict=True):
        first, second = sorted(map(names.index, pair))
        matrix[second, first] = row[key] - chance
        text = decimal(row[key]) + ("*" if row["p_fwe"] <= alpha else "")
        axes.text(first, second, text, ha="center", va="center", fontsize=size, bbox=box)
    label += f" − {chance}" if chance else ""
    _heatmap(axes, matrix, names, label, "From these edges alone")
