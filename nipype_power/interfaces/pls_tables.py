"""The tables that a PLS node writes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nipype_power.io.study import Study, row_participants
from nipype_power.methods.arrays import Array
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.pls import (
    BehaviorPLSResult,
    PLSResult,
    TaskPLSResult,
)
from nipype_power.methods.pls.results import AssociationResult
from nipype_power.options.pls import PLSOptions


def lv_rows(result: PLSResult, titles: list[str], options: PLSOptions) -> Iterator[dict[str, Any]]:
    """Yield a row for each LV; ``titles`` are those of the contrasts, if any."""
    columns: dict[str, Any] = {"contrast": titles} if titles else {}
    columns |= {
        "singular_value": result.singular_values,
        "covariance_explained": result.covariance_explained,
        "p": result.p_values,
    }
    if isinstance(result, BehaviorPLSResult):
        columns |= Estimate(result.held_out_r, *result.held_out_intervals).named("held_out_r")
        columns["pooled_r"] = result.pooled_r
    if isinstance(result, AssociationResult):
        columns["in_sample_r"] = result.in_sample_r
    columns["n_significant_fwe"] = [
        None if np.isnan(p_fwe).all() else (p_fwe <= options.alpha).sum()
        for p_fwe in result.p_fwe.T
    ]
    if options.n_splits:
        columns |= {f"split_half_{name}": r for name, r in result.split_half._asdict().items()}
    for lv in range(len(result.singular_values)):
        yield {"lv": lv + 1} | {name: values[lv] for name, values in columns.items()}


def effect_rows(result: PLSResult) -> Iterator[dict[str, Any]]:
    """Yield a row for each LV and effect, with the bootstrap intervals."""

    def with_intervals(name: str, values: Array, intervals: Array) -> list[list[dict[str, float]]]:
        keys = (name, f"{name}_low", f"{name}_high")
        triples = np.stack([values, *intervals], axis=-1)
        return [[dict(zip(keys, triple, strict=True)) for triple in row] for row in triples]

    saliences = with_intervals("salience", result.design_saliences, result.design_intervals)
    scores = []
    if isinstance(result, TaskPLSResult):
        scores += with_intervals("mean_score", result.cell_scores, result.cell_intervals)
    if isinstance(result, AssociationResult):
        scores += with_intervals("association", result.correlations, result.correlation_intervals)
    for lv in range(len(result.singular_values)):
        for label, salience, score in zip(result.effects, saliences, scores, strict=True):
            named = zip(("group", "condition", "measure"), label, strict=True)
            yield (
                {"lv": lv + 1}
                | {key: name for key, name in named if name}
                | salience[lv]
                | score[lv]
            )


def score_columns(study: Study, result: PLSResult) -> dict[str, Any]:
    """Return every kind of score that the variant has, for each row and LV."""
    names = ("brain", "design", "behavior", "composite", "held_out_brain", "held_out_behavior")
    scores = {
        name: vars(result)[key] for name in names if (key := f"{name}_scores") in vars(result)
    }
    labels = {role: study.design.labels(role) for role in ("group", "condition")}
    columns: dict[str, Any] = {"participant_id": row_participants(study)}
    columns |= {role: values.tolist() for role, values in labels.items() if values is not None}
    return columns | {
        f"lv{lv + 1}_{name}": values[:, lv]
        for lv in range(len(result.singular_values))
        for name, values in scores.items()
    }
