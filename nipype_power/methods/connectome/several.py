"""The predictions of several targets in one sample, tested together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.connectome.diagnosis import DiagnosisResult
from nipype_power.methods.connectome.evaluations import Evaluation, Measurements, Rows
from nipype_power.methods.connectome.experiment import Experiment
from nipype_power.methods.connectome.plan import Plan
from nipype_power.methods.connectome.prediction import PredictionResult
from nipype_power.methods.connectome.targets import Target
from nipype_power.methods.connectome.validation import tested
from nipype_power.methods.parallel import spans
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


@dataclass(frozen=True)
class Experiments:
    """An experiment for each target. Their plans have one seed, and so the same relabelings."""

    targets: Sequence[Target]
    each: Sequence[Experiment]

    @property
    def evaluations(self) -> list[Evaluation]:
        """Those of all experiments."""
        return [evaluation for experiment in self.each for evaluation in experiment.evaluations]

    def conclude(self, measured: Sequence[Measurements], num_threads: int = 1) -> list[Prediction]:
        """Return each target's prediction, from the measurements of all `evaluations`."""
        parts = spans(len(experiment.evaluations) for experiment in self.each)
        found = [
            experiment.conclude(measured[own], num_threads)
            for experiment, own in zip(self.each, parts, strict=True)
        ]
        p_values = corrected_p([result for result, _ in found]).tolist()
        return [
            Prediction(target, experiment.plan, *own, p, len(found))
            for target, experiment, own, p in zip(
                self.targets, self.each, found, p_values, strict=True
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
