"""Cross-validation of one model, on the true score and on relabeled ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nipype_power.methods.arrays import Array, correlate
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.connectome.learners import (
    LEARNERS,
    CommonScaleRidgeLearner,
    Fit,
    Learner,
    RidgeLearner,
)
from nipype_power.methods.connectome.plan import Plan
from nipype_power.methods.held_out import held_out_r, in_training_units
from nipype_power.methods.parallel import map_blocks, slices
from nipype_power.methods.resampling import permutation_p
from nipype_power.methods.roc import Classification, balancing_weights, midpoint, signed_auc
from nipype_power.options.base import Relabeling

METRICS = ("r", "mse", "rmse", "mae")
_CLASS_METRICS = (*METRICS, "auc")
_ERRORS = ("mse", "rmse", "mae")


def by_metric(metrics: Array) -> dict[str, Array]:
    """Name the last axis of some metrics: the `METRICS` and then, for classes, ``auc``."""
    return dict(zip(_CLASS_METRICS, np.moveaxis(metrics, -1, 0), strict=False))


def tested(metrics: Array) -> Array:
    """Return the metric that the answer rests on: the AUC for classes, and else r."""
    named = by_metric(metrics)
    return named.get("auc", named["r"])


def no_metrics(cases: Array | None) -> Array:
    """Return the metrics of no score, to stack others on."""
    return np.empty((0, len(METRICS if cases is None else _CLASS_METRICS)))


def measure(observed: Array, predicted: Array) -> Array:
    """Return the `METRICS` of (rows, ...) arrays, as an array of shape (..., 4).

    >>> measure(np.array([0.0, 2.0]), np.array([2.0, 4.0])).tolist()
    [1.0, 4.0, 2.0, 2.0]
    """
    errors = predicted - observed
    mse = (errors**2).mean(axis=0)
    metrics = [correlate(observed, predicted), mse, np.sqrt(mse), np.abs(errors).mean(axis=0)]
    return np.stack(metrics, axis=-1)


def with_auc(
    metrics: Array, scores: Array, decisions: Array, cases: Array | None, confounds: Confounds
) -> Array:
    """Add the AUC to (scores, 4) metrics, if the true score stands for ``cases`` and others.

    The residuals of that score are the `balancing_weights`, with the sign of the class. Those of a
    relabeled score are taken in the same way.
    """
    if cases is None:
        return metrics
    counted = balancing_weights(cases, confounds) > 0
    auc = signed_auc(confounds.remove(scores)[counted], decisions[counted])
    return np.column_stack([metrics, auc])


def metric_p_values(metrics: Array, null: Array, relabeling: Relabeling) -> dict[str, float]:
    """Return the one-sided p of each metric, from their (relabelings, metrics) null."""
    p_values, nulls = {}, by_metric(null)
    for name, value in by_metric(metrics).items():
        better = -1 if name in _ERRORS else 1
        p_values[name] = float(permutation_p(better * value, better * nulls[name]))
    if relabeling != "permute":
        # Flips make a skewed score symmetric, which can raise the null's MAE but not its MSE.
        p_values["mae"] = max(p_values["mae"], p_values["mse"])
    if "auc" in p_values:
        # A noisier class of skewed values has other ranks, though its mean is the same.
        p_values["auc"] = max(p_values["auc"], p_values["r"])
    return p_values


class HeldOutPass(NamedTuple):
    """One pass through the folds. Each array but ``folds`` has the shape (rows, scores).

    Attributes
    ----------
    observed : array
        The score, minus the confounds' slopes that its training set found.
    predicted : array
    baseline : array
        The training set's mean.
    standardized : array
        The prediction, in SDs of those for its training set.
    scores : array
        As they were given.
    folds : (rows,) array of int
    fits : list of Fit
        Only if weights were asked for.
    """

    observed: Array
    predicted: Array
    baseline: Array
    standardized: Array
    scores: Array
    folds: Array
    fits: list[Fit]


def permutation_batches(plan: Plan) -> list[slice]:
    """Return the permutations that are fitted together, however the work is spread."""
    return slices(plan.options.permutation_count, LEARNERS[plan.options.model].batch_size)


@dataclass(frozen=True)
class Validation:
    """A plan, with a learner for each scan. Metrics are averaged over scans and repeats."""

    plan: Plan
    learners: Sequence[Learner]
    num_threads: int = 1

    @classmethod
    def of(
        cls, scans: Sequence[Array], plan: Plan, *, pairs: Array | None = None, num_threads: int = 1
    ) -> "Validation":
        """Take one (rows, edges) array a scan; see `Learner` for ``pairs``."""
        kind = LEARNERS[plan.options.model]
        learners = [kind(each, plan.removed, plan.families, plan.options, pairs) for each in scans]
        for scan, learner in enumerate(learners):
            if plan.common_scale and isinstance(learner, RidgeLearner):
                learners[scan] = CommonScaleRidgeLearner.of(learner, num_threads)
        return cls(plan, learners, num_threads)

    @cached_property
    def held_out_sites(self) -> Confounds | None:
        """If whole sites are held out: those, with the confounds that the model removes."""
        if self.plan.options.cv != "site":
            return None
        return Confounds(self.learners[0].removed.columns, self.plan.confounds.sites)

    def passes(self, scores: Array, *, with_weights: bool = False) -> Iterator[HeldOutPass]:
        """Yield a pass for each scan and repeat, for (rows, scores) ``scores``."""
        for learner in self.learners:
            for repeat in self.plan.repeats:
                yield self._hold_out(learner, scores, repeat, with_weights)

    def metrics(self, scores: Array) -> Array:
        """Return the (scores, metrics) metrics of (rows, scores) ``scores``."""
        parts = self.learners[0].split_scores(scores)
        if self.plan.folds_follow_score:
            parts = np.hsplit(scores, scores.shape[1])
        return np.vstack([np.mean([*map(self.measure, self.passes(p))], axis=0) for p in parts])

    def measure(self, held_out: HeldOutPass) -> Array:
        """Return the (scores, metrics) metrics of one pass."""
        metrics = measure(held_out.observed, held_out.predicted)
        if not self.plan.options.pool_folds:
            deviations = held_out.observed - held_out.baseline
            metrics[:, 0] = held_out_r(deviations, held_out.standardized, self.held_out_sites)
        decisions = self._decisions(held_out)
        return with_auc(metrics, held_out.scores, decisions, self.plan.cases, self._balanced)

    def classify(self, passes: Sequence[HeldOutPass]) -> Classification | None:
        """Call cases and others from the true score's passes, if it stands for classes.

        A model separates its own training set too well to place a threshold there. So each fold's
        comes from the held-out decisions of the other folds.
        """
        if (cases := self.plan.cases) is None:
            return None
        weights = balancing_weights(cases, self._balanced)
        decisions = self.plan.direction * np.hstack([self._decisions(each) for each in passes])
        thresholds = np.empty_like(decisions)
        for own, threshold, each in zip(decisions.T, thresholds.T, passes, strict=True):
            for fold in np.unique(each.folds):
                test = each.folds == fold
                threshold[test] = midpoint(cases, weights * ~test, own)
        return Classification.of(cases, weights, decisions, thresholds, self.plan.families)

    @property
    def _balanced(self) -> Confounds:
        """What the classes are weighted to be alike in."""
        return self.held_out_sites or self.learners[0].removed

    def _decisions(self, held_out: HeldOutPass) -> Array:
        sites = self.held_out_sites
        return sites.remove(held_out.standardized) if sites else held_out.standardized

    def _hold_out(self, learner: Learner, scores: Array, repeat: int, weights: bool) -> HeldOutPass:
        folds = self.plan.folds(scores[:, 0], repeat)
        is_cut = self.plan.training_size is not None
        shared = None if is_cut else learner.fitter(scores, with_weights=weights)
        held_out = HeldOutPass(*np.empty((4, *scores.shape)), scores, folds, [])  # type: ignore[call-arg]

        def run_fold(fold: int) -> Fit:
            training, test = self.plan.training(folds, fold, repeat), folds == fold
            used = training | test
            # A small training set is faster without the rows that it leaves unused.
            fitter = shared or learner[used].fitter(scores[used], with_weights=weights)
            fit, mean = fitter(training[used]), scores[training].mean(axis=0)
            adjusted = learner.removed.remove_fitted_on(training, scores)
            held_out.observed[test] = mean + adjusted[test]
            held_out.predicted[test] = mean + fit.deviations[test[used]]
            held_out.baseline[test] = mean
            standardized = in_training_units(fit.deviations, training[used])
            held_out.standardized[test] = standardized[test[used]]
            return fit

        for fit in map_blocks(run_fold, np.unique(folds).tolist(), num_threads=self.num_threads):
            if weights:
                held_out.fits.append(fit)
        return held_out
