"""The files and the ``results.json`` of a connectome prediction."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nipype_power.io.connectome.model import SavedModel
from nipype_power.io.connectome.sample import Connectomes
from nipype_power.io.outputs import OutputFolder
from nipype_power.methods.arrays import Array
from nipype_power.methods.connectome.edges import node_pairs
from nipype_power.methods.connectome.model import ClassRule, LinearModel, fit_plan
from nipype_power.methods.connectome.several import Prediction, diagnoses
from nipype_power.methods.connectome.validation import by_metric

_ONLY_IN_FILES = ("robustness_draws",)


def write_prediction(
    folder: OutputFolder, prefix: str, sample: Connectomes, prediction: Prediction
) -> dict[str, Any]:
    """Fit the model to everyone, write one target's files, and return the node's outputs."""
    target, plan, result = prediction.target, prediction.plan, prediction.result
    edges = sample.edges[0] if len(sample.edges) == 1 else sample.edges.mean(axis=0)
    model, rule = fit_plan(edges, plan), None
    columns = {
        "participant_id": sample.participants,
        "observed": result.observed,
        "predicted": result.predictions,
        "unadjusted": plan.score,
        "fold": result.folds[0] + 1,
    }
    if found := result.classification:
        rule = ClassRule.of(target, found, plan.removed.remove(model.predict(edges)))
        columns |= {
            "label": target.labels,
            "predicted_label": rule.name(found.margins > 0),
            "decision": found.decisions,
            "weight": found.weights,
        }
    if len(result.null):
        folder.write_table(f"{prefix}permutations", by_metric(result.null))
    saved = SavedModel.of(model, plan.options.model_name, sample, target.column, rule)
    return {
        "predictions_table": folder.write_table(f"{prefix}predictions", columns),
        "edges_table": folder.write_table(f"{prefix}edges", _edges(sample, model, prediction)),
        "model_file": saved.write(folder.add(f"{prefix}model.json")),
        "analysis_tables": [
            folder.write_rows(prefix + name, rows) for name, rows in prediction.tables.items()
        ],
        "r": result.r,
        "p_value": result.p_value,
        **({"auc": found.auc.value} if found else {}),
    }


def _edges(sample: Connectomes, model: LinearModel, prediction: Prediction) -> dict[str, Array]:
    first, second = np.array(sample.parcels, dtype=object)[node_pairs(len(sample.parcels))]
    columns = {
        "parcel": first,
        "other_parcel": second,
        "weight": model.weights,
        "mean_fold_weight": prediction.result.weights,
    }
    if (frequency := prediction.result.selection_frequency) is not None:
        columns |= {"positive_frequency": frequency[0], "negative_frequency": frequency[1]}
    return columns


def summarize(
    folder: OutputFolder, sample: Connectomes, predictions: Sequence[Prediction]
) -> dict[str, Any]:
    """Return the first column's results, and with several targets all of theirs too.

    A column of more than two classes also gets a table with everyone's likeliest class.
    """
    each = [
        {"prediction": _headline(one)}
        | {name: rows for name, rows in one.tables.items() if name not in _ONLY_IN_FILES}
        for one in predictions
    ]
    if len(each) == 1:
        return each[0]
    joined, labels = {}, {"participant_id": sample.participants}
    for column, found in diagnoses(predictions).items():
        joined[column] = {
            "model": predictions[0].plan.options.model_name,
            "behavior": column,
            **found.auc.named("auc"),
            **found.balanced_accuracy.named("balanced_accuracy"),
            "p": {"auc": found.p_value},
            "recalls": {
                name: recall.named("recall")
                for name, recall in zip(found.classes, found.recalls, strict=True)
            },
        }
        labels[f"predicted_{column}"] = found.predicted.tolist()
    if joined:
        folder.write_table("classes", labels)
    first = joined.get(predictions[0].target.column)
    return ({"prediction": first} if first else each[0]) | {"targets": each, "classes": joined}


def _headline(prediction: Prediction) -> dict[str, Any]:
    target, options, result = prediction.target, prediction.plan.options, prediction.result
    classes = {}
    if result.classification:
        classes = {"positive_class": target.case, "other_classes": target.others}
        classes |= result.classification.summary()  # type: ignore[arg-type]
    return {
        "model": options.model_name,
        "behavior": target.column,
        **classes,
        **result.r_estimate.named("r"),
        **result.metrics,
        **({"r_low": np.nan, "r_high": np.nan} if options.pool_folds else {}),
        "pooled_r": result.pooled_r,
        "p": result.p_values,
        "p_fwe": prediction.p_fwe,
        "baseline_mae": result.baseline_mae,
        "n_folds": len(np.unique(result.folds[0])),
        "n_empty_masks": result.n_empty_masks,
        "tuning": list(filter(None, result.tuning)),
    }
