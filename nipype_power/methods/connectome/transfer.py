"""How a model carries over to another sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.methods.arrays import Array
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.connectome.evaluations import Evaluation
from nipype_power.methods.connectome.model import fit_plan
from nipype_power.methods.connectome.null import NullScores
from nipype_power.methods.connectome.plan import as_score
from nipype_power.methods.connectome.validation import (
    by_metric,
    measure,
    metric_p_values,
    no_metrics,
    with_auc,
)
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.held_out import held_out_estimate
from nipype_power.methods.jobs import Job
from nipype_power.methods.parallel import Progress, slices
from nipype_power.methods.resampling import DRAWS_PER_BLOCK, family_codes
from nipype_power.methods.roc import Classification, balancing_weights
from nipype_power.options.base import Relabeling, RelabelingOptions, RunOptions


@dataclass(frozen=True)
class NewSampleResult:
    """A finished model's accuracy in people whom it was not fitted to.

    Attributes
    ----------
    observed, predicted : (participants,) arrays
        Both without the confounds' slopes.
    metrics, p_values : dict
        ``r``, ``mse``, ``rmse`` and ``mae``, for classes ``auc``, and the one-sided p of each.
    r_estimate : Estimate
        r with its 95% interval.
    relabeling : {"sign-flip", "permute"}
        How the null was drawn.
    curved : tuple of int
        The columns of the confounds that were removed as curves.
    classification : Classification, optional
        If the score stands for two classes.
    """

    observed: Array
    predicted: Array
    metrics: dict[str, float]
    p_values: dict[str, float]
    r_estimate: Estimate[float]
    relabeling: Relabeling
    curved: tuple[int, ...]
    classification: Classification | None = None


def score_new_sample(
    predicted: Array,
    behavior: ArrayLike,
    *,
    confounds: ArrayLike | None = None,
    sites: ArrayLike | None = None,
    families: ArrayLike | None = None,
    cases: Array | None = None,
    threshold: float = 0.5,
    seed: int = RunOptions.seed,
    **options: Any,
) -> NewSampleResult:
    """Test a finished model's predictions against a new sample's scores.

    Parameters
    ----------
    predicted, behavior : (participants,) arrays
        The model's predictions, and the scores.
    confounds : (participants, columns) array, optional
        Fitted in the new sample, to the score and to the predictions.
    sites : (participants,) array of labels, optional
        Their means are removed.
    families : (participants,) array of labels, optional
        Relabelings keep families whole.
    cases : (participants,) array of bool, optional
        Who is a case, if the score's two values are classes.
    threshold : float
        The prediction at which one class ends and the other begins.
    seed : int
        Of the relabelings.
    **options
        Those of `RelabelingOptions`.
    """
    chosen, score = RelabelingOptions(**options), as_score(behavior, len(predicted))
    nuisance = Confounds.of(len(score), confounds, sites)
    family = family_codes(families, len(score))
    if chosen.curved_confounds:
        nuisance = nuisance.with_curves(score)
    observed, adjusted = adjust_for(score, nuisance), adjust_for(predicted, nuisance)
    scores = NullScores.draw(
        score, nuisance, family, chosen.relabeling, chosen.n_permutations, seed=seed
    )

    def metrics_of(some: Array) -> Array:
        found = measure(adjust_for(some, nuisance), adjusted[:, None])
        return with_auc(found, some, adjusted[:, None], cases, nuisance)

    blocks = slices(chosen.n_permutations, DRAWS_PER_BLOCK)
    null = [no_metrics(cases), *(metrics_of(scores[block]) for block in blocks)]
    metrics, classification = metrics_of(score[:, None])[0], None
    if cases is not None:
        direction = 1 if cases[score.argmax()] else -1
        classification = Classification.of(
            cases,
            balancing_weights(cases, nuisance),
            direction * adjusted[:, None],
            direction * threshold,
            family,
            cross_validated=False,
        )
    return NewSampleResult(
        observed,
        adjusted,
        metrics={name: float(value) for name, value in by_metric(metrics).items()},
        p_values=metric_p_values(metrics, np.vstack(null), scores.relabeling),
        r_estimate=held_out_estimate(
            observed - observed.mean(),
            adjusted - adjusted.mean(),
            families=family,
            n_confounds=nuisance.rank - 1,
            cross_validated=False,
        ),
        relabeling=scores.relabeling,
        curved=nuisance.curved,
        classification=classification,
    )


def adjust_for(values: Array, confounds: Confounds) -> Array:
    """Remove confounds from (rows, ...) values and keep their mean."""
    return confounds.remove(values) + values.mean(axis=0)


@dataclass(frozen=True, kw_only=True)
class TransferEvaluation(Evaluation):
    """Train on a bootstrap draw of one sample, and predict another.

    Predictions are moved to the mean and SD of the other sample's scores, which borrows those two
    numbers from it. Confounds are removed within each sample.

    Attributes
    ----------
    counts : (participants,) array of int
        How often each row trains the model.
    target : (participants,) array of bool
    """

    counts: Array
    target: Array

    def run(self, job: Job, num_threads: int, progress: Progress) -> list[Array]:  # noqa: D102
        return list(job.map(lambda _: self._metrics(), self.parts, progress))

    def _metrics(self) -> Array:
        rows, confounds = np.repeat(np.arange(len(self.counts)), self.counts), self.plan.removed
        source = adjust_for(self.plan.score[rows], confounds[rows])
        observed = adjust_for(self.plan.score[self.target], confounds[self.target])
        cases = None if self.plan.cases is None else self.plan.cases[self.target]
        metrics = []
        for edges in np.asarray(self.edges):
            predicted = fit_plan(edges, self.plan, rows).predict(edges[self.target])
            z = (adjust_for(predicted, confounds[self.target]) - source.mean()) / source.std()
            found = measure(observed, observed.mean() + observed.std() * z)[None]
            metrics.append(
                with_auc(found, observed[:, None], z[:, None], cases, confounds[self.target])
            )
        return np.mean(metrics, axis=0)
