"""The predictions of several targets in one sample, tested together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.connectome.diagnosis import DiagnosisResult
from nipype_power.methods.connectome.evaluations import Rows
from nipype_power.methods.connectome.experiment import Experiment
from nipype_power.methods.connectome.plan import Plan
from nipype_power.methods.connectome.prediction import PredictionResult
from nipype_power.methods.connectome.targets import Target
from nipype_power.methods.connectome.validation import tested
from nipype_power.methods.jobs import Job
from nipype_power.methods.parallel import Progress, stage
from nipype_power.methods.resampling import permutation_p


@dataclass(frozen=True)
class Prediction:
    """All that was found about one target; ``p_fwe`` is corrected over ``n_targets``."""

    target: Target
    plan: Plan
    result: PredictionResult
    tables: dict[str, Rows]
    p_fwe: float
    n_targets: int = 1


def predict_targets(
    experiments: Sequence[tuple[Target, Experiment]], job: Job, num_threads: int, progress: Progress
) -> list[Prediction]:
    """Run each target's experiment. Their plans have one seed, and so the same relabelings."""
    n_targets = len(experiments)
    found = [
        experiment.run(
            job, num_threads, stage(progress, number / n_targets, (number + 1) / n_targets)
        )
        for number, (_, experiment) in enumerate(experiments)
    ]
    p_values = corrected_p([result for result, _ in found]).tolist()
    return [
        Prediction(target, experiment.plan, result, tables, p, n_targets)
        for (target, experiment), (result, tables), p in zip(
            experiments, found, p_values, strict=True
        )
    ]


def corrected_p(results: Sequence[PredictionResult]) -> Array:
    """Return each result's p against the relabelings' largest statistic over all results.

    An r and an AUC have different scales, so each is first measured in SDs of its own null.
    """
    own_p = np.array([result.p_value for result in results])
    if len(results) == 1 or not len(results[0].null):
        return own_p
    values = np.array(
        [np.r_[tested(result.pass_metrics).mean(), result.tested_null] for result in results]
    ).T
    z = divide(values - values.mean(axis=0), values.std(axis=0))
    return np.maximum(permutation_p(z[0], z[1:].max(axis=1)), own_p)


def diagnoses(predictions: Sequence[Prediction]) -> dict[str, DiagnosisResult]:
    """Join the targets of each column that has more than two classes."""
    by_column: dict[str, list[Prediction]] = {}
    for each in predictions:
        by_column.setdefault(each.target.column, []).append(each)
    return {
        column: DiagnosisResult.of(
            [each.target for each in own], [each.result for each in own], own[0].plan.families
        )
        for column, own in by_column.items()
        if len(own) > 1
    }
