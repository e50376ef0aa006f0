"""The figures and tables behind the answer of a connectome prediction."""

from collections.abc import Iterator

import numpy as np

from nipype_power.methods.connectome.edges import node_pairs
from nipype_power.methods.connectome.states import SCANS_IN_CURVE, StateSummary
from nipype_power.methods.connectome.targets import Target
from nipype_power.options.connectome import SIX_STATES
from nipype_power.reports.content import Figure, Section, Table
from nipype_power.reports.prediction import figures
from nipype_power.reports.prediction.answer import PredictionAnswer
from nipype_power.reports.prediction.classes import roc_figure
from nipype_power.reports.prediction.connectivity import (
    states_table,
)
from nipype_power.reports.prediction.distributions import (
    controls_figure,
    draws_figure,
    sample_figure,
    similarity_figure,
)
from nipype_power.reports.wording import decimal, p_value

_TOP_EDGES = 15


def prediction_sections(answer: PredictionAnswer, states: StateSummary | None) -> Iterator[Section]:
    """Yield a section for each analysis of one target."""
    target, tables = answer.prediction.target, answer.tables
    yield _accuracy(answer, target)
    if states:
        yield _frames(answer, target, states)
    if rows := tables.get("learning_curve"):
        caption = (
            "Each training set is cut at random, and everyone is still tested. The last point of "
            "the line is uncut."
        )
        forecast = tables.get("forecast", []) if answer.supports_advice else []
        figure = figures.learning_figure(rows, forecast, target.name, caption)
        yield Section("How many participants?", [figure])
    if "selection" in tables:
        yield _networks(answer, target)
    if "robustness" in tables:
        yield _robustness(answer)
    yield _edges(answer, target)
    if drawn := sample_figure(answer.sample.design, target):
        yield Section("Who was predicted?", drawn)


def _accuracy(answer: PredictionAnswer, target: Target) -> Section:
    result, (key, symbol, _, _) = answer.result, answer.accuracy
    caption = "Each prediction comes from a model that was fitted without that participant."
    if result.classification:
        figure = roc_figure(target, result.classification, result.tested_null, caption)
    else:
        if not np.allclose(result.observed, target.score):
            caption += " Scores are adjusted for the confounds."
        if not answer.options.pool_folds and len(result.folds) == 1:
            pooled = decimal(result.pooled_r)
            caption += f" Pooled as drawn here, they give the papers' r of {pooled}."
        figure = figures.accuracy_figure(result, target.name, caption)
    blocks: list[str | Figure | Table] = [figure]
    if rows := answer.tables.get("models"):
        errors = () if result.classification else ("mse", "rmse", "mae")
        cells = [
            [row["model"], decimal(row[key]), *(f"{row[error]:.4g}" for error in errors)]
            for row in rows
        ]
        caption = "Every model on the same folds. Only the first was tested."
        blocks.append(Table(caption, ["Model", symbol, *map(str.upper, errors)], cells))
    return Section("Prediction", blocks)


def _frames(answer: PredictionAnswer, target: Target, states: StateSummary) -> Section:
    assert answer.sample.scans is not None
    table, owners = answer.tables["states"], answer.sample.scans.owners
    state = answer.options.state if answer.options.state in SIX_STATES else "Mx"
    row = next(row for row in table if row["state"] == state)
    blocks: list[str | Figure | Table] = [states_table(table), similarity_figure(states)]
    blocks += controls_figure(states, row, owners, target)
    if rows := answer.tables.get("frame_curve"):
        caption = (
            "A scan has few peaks and troughs, so Mx and Mn may use fewer frames than were asked "
            "for. Bands are one SD: over random draws on the left, over up to "
            f"{SCANS_IN_CURVE} scans on the right."
        )
        blocks.insert(0, figures.frames_figure(rows, states.by_count, answer.static, caption))
    return Section("How few frames?", blocks)


def _networks(answer: PredictionAnswer, target: Target) -> Section:
    selection, lesions = answer.tables["selection"], answer.tables.get("lesion", [])
    alpha = answer.options.alpha
    caption = (
        f"A star marks p ≤ {alpha:g}, corrected over the models of its panel. A value below chance "
        "means no prediction, not a reversed one."
    )
    figure = figures.networks_figure(selection, lesions, target.name, alpha, caption)
    header = ["Lesion", answer.accuracy.symbol, "p (FWE)", "Rise in MAE", "Its p (FWE)"]
    cells = [
        [
            row["network"],
            decimal(row[answer.accuracy.key]),
            p_value(row["p_fwe"]),
            decimal(row["mae_change"], 3),
            p_value(row["mae_change_p_fwe"]),
        ]
        for row in lesions
    ]
    table = Table("Prediction without the edges that touch one network.", header, cells)
    return Section("Which networks?", [figure, table])


def _robustness(answer: PredictionAnswer) -> Section:
    caption = f"Mean ± SD over {answer.options.n_robustness_draws} draws."
    if answer.sample.design.names("group"):
        caption += (
            " A transfer trains on bootstrap draws, and borrows the mean and SD of the other "
            "sample's scores."
        )
    header = ["Check", "Model", "Training size", answer.accuracy.symbol, "MAE"]
    cells = [
        [
            row["check"],
            row["model"],
            f"{row['n']:,}",
            _with_sd(row, answer.accuracy.key, ".2f"),
            _with_sd(row, "mae", ".3g"),
        ]
        for row in answer.tables["robustness"]
    ]
    figure = draws_figure(answer.tables["robustness_draws"])
    return Section("How robust?", [figure, Table(caption, header, cells)])


def _with_sd(row: dict, key: str, form: str) -> str:
    return f"{row[key]:{form}} ± {row[f'{key}_sd']:{form}}".replace("-", "−")


def _edges(answer: PredictionAnswer, target: Target) -> Section:
    parcels, weights = answer.sample.parcels, answer.result.weights
    caption = (
        "Weights are averaged over the training sets. They show what the model uses, which "
        "includes edges that only cancel noise."
    )
    figure = figures.edges_figure(answer.result, parcels, target.name, caption)
    heaviest = np.argsort(-np.abs(weights), kind="stable")[:_TOP_EDGES]
    first, second = node_pairs(len(parcels))
    cells = [
        [parcels[first[edge]], parcels[second[edge]], f"{weights[edge]:.3g}".replace("-", "−")]
        for edge in heaviest
        if weights[edge]
    ]
    header = ["Parcel", "Parcel", "Weight"]
    table = Table("The heaviest edges. All are in edges.tsv.", header, cells, folded=True)
    return Section("Which edges?", [figure, table])
