"""Many cross-validations as parts that any number of jobs can share."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.connectome.edges import count_nodes, node_pairs
from nipype_power.methods.connectome.plan import Plan
from nipype_power.methods.connectome.validation import (
    Validation,
    by_metric,
    no_metrics,
    permutation_batches,
)
from nipype_power.methods.jobs import Job
from nipype_power.methods.parallel import Progress, no_progress, single_threaded_blas, stage
from nipype_power.methods.resampling import permutation_p

Rows = list[dict[str, Any]]
Measurements = list[Array]
"""The (scores, 4) metrics of each of an evaluation's parts."""

_COST_OF_BATCH = 10  # in cross-validations of one score, roughly


@dataclass(frozen=True)
class Evaluation:
    """One cross-validation. Evaluations of equal analysis and condition are draws of one `Outcome`.

    Attributes
    ----------
    analysis : str
    condition : dict
        What sets it apart within the analysis, as columns of a table.
    plan : Plan
    edges : (scans, participants, edges) array, or callable
        Connectivity that is made only when it is needed is a function of the number of threads.
    kept : (edges,) array of bool, optional
        The edges to predict from.
    null_only : bool
        Whether to skip the true score.
    """

    analysis: str
    condition: dict[str, Any]
    plan: Plan
    edges: Array | Callable[[int], Array]
    kept: Array | None = None
    null_only: bool = False

    @property
    def parts(self) -> list[slice | None]:
        """None for the true score, and then the batches of permutations."""
        return [*([] if self.null_only else [None]), *permutation_batches(self.plan)]

    def run(self, job: Job, num_threads: int, progress: Progress) -> list[Array]:
        """Return the (scores, 4) metrics of each part that the job has."""

        @cache
        def validation() -> Validation:
            scans = list(self.edges(num_threads) if callable(self.edges) else self.edges)
            pairs = None
            if self.kept is not None:
                scans = [edges.compress(self.kept, axis=1) for edges in scans]
                pairs = node_pairs(count_nodes(len(self.kept)))[:, self.kept]
            return Validation.of(scans, self.plan, pairs=pairs, num_threads=num_threads)

        def metrics(part: slice | None) -> Array:
            scores = self.plan.score[:, None] if part is None else self.plan.null_scores[part]
            return validation().metrics(scores)

        return list(job.map(metrics, self.parts, progress))


@dataclass(frozen=True)
class Outcome:
    """One condition's (draws, 4) ``metrics``, and the (permutations, 4) ``null`` of their mean."""

    analysis: str
    condition: dict[str, Any]
    metrics: Array
    null: Array

    @property
    def mean(self) -> Array:
        """The metrics, averaged over draws."""
        return self.metrics.mean(axis=0)

    @property
    def tested(self) -> list[int]:
        """The places of the metrics that must all pass: r and, for classes, the AUC."""
        return [at for at, name in enumerate(by_metric(self.mean)) if name in ("r", "auc")]

    def as_row(self) -> dict[str, Any]:
        """Return the condition with each metric's mean and SD over draws, and p of r or AUC."""
        spread = self.metrics.std(axis=0, ddof=1) if len(self.metrics) > 1 else self.mean * np.nan
        return {
            **self.condition,
            **{name: float(value) for name, value in by_metric(self.mean).items()},
            **{f"{name}_sd": float(value) for name, value in by_metric(spread).items()},
            "n_draws": len(self.metrics),
            "p": max(float(permutation_p(self.mean[at], self.null[:, at])) for at in self.tested),
        }


@single_threaded_blas()
def run_evaluations(
    evaluations: Sequence[Evaluation],
    *,
    job: Job | None = None,
    num_threads: int = 1,
    progress: Progress = no_progress,
) -> list[Measurements]:
    """Run the evaluations, or with a ``job`` its share of their parts."""
    job = job or Job()
    costs = [sum(_COST_OF_BATCH if part else 1 for part in each.parts) for each in evaluations]
    ends = np.cumsum([0, *costs]) / max(sum(costs), 1)
    return [
        evaluation.run(job, num_threads, stage(progress, *ends[number : number + 2]))
        for number, evaluation in enumerate(evaluations)
    ]


def gather(evaluations: Sequence[Evaluation], measured: Sequence[Measurements]) -> list[Outcome]:
    """Put the evaluations' measurements together, by condition."""
    empty = no_metrics(evaluations[0].plan.cases)
    observed: dict[Any, list[Array]] = defaultdict(list)
    nulls = defaultdict(list)
    for evaluation, parts in zip(evaluations, measured, strict=True):
        key = evaluation.analysis, tuple(evaluation.condition.items())
        n_observed = 0 if evaluation.null_only else 1
        observed[key] += parts[:n_observed]
        nulls[key].append(np.vstack([empty, *parts[n_observed:]]))
    return [
        Outcome(key[0], dict(key[1]), np.vstack([empty, *observed[key]]), np.mean(null, axis=0))
        for key, null in nulls.items()
    ]
