"""The answer of a connectome prediction, and its advice."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nipype_power.io.connectome.sample import Connectomes
from nipype_power.methods.connectome.evaluations import Rows
from nipype_power.methods.connectome.experiment import learning_curves
from nipype_power.methods.connectome.forecast import FURTHEST
from nipype_power.methods.connectome.prediction import PredictionResult
from nipype_power.methods.connectome.several import Prediction
from nipype_power.methods.estimate import Estimate
from nipype_power.options.connectome import PredictionOptions
from nipype_power.reports.inference import describe_curves, who_was_analyzed
from nipype_power.reports.prediction.accuracy import (
    Accuracy,
    R,
    accuracy_in,
    accuracy_of,
    can_reach_alpha,
    describe_estimate,
    describe_p,
)
from nipype_power.reports.prediction.classes import describe_rates
from nipype_power.reports.prediction.connectivity import STATE_MEANINGS, frames_used
from nipype_power.reports.prediction.methods import describe_folds, removed_columns
from nipype_power.reports.wording import count, decimal, listing, percent, sentences

ENOUGH = 0.9
"""The proportion of the full accuracy above chance at which less data counts as enough."""

MIN_PARTICIPANTS_FOR_ADVICE = 30


def describe_basis(sample: Connectomes, curved: Sequence[int]) -> str:
    """Say who was analyzed, with which frames, and which confounds were removed as curves."""
    complete_cases = ""
    if len(names := sample.design.names("behavior")) > 1 and sample.left_out:
        complete_cases = (
            f"Only those with a value for each of {listing(names)} count; to keep the others, "
            "predict one at a time."
        )
    return sentences(
        who_was_analyzed(sample.participants, sample.left_out),
        complete_cases,
        frames_used(sample),
        describe_curves(sample, curved),
    )


def first_enough(rows: Rows, full: float) -> dict | None:
    """Return the first row of a curve from which on the accuracy stays near the ``full`` one.

    >>> first_enough([{"r": 0.5}, {"r": 0.1}, {"r": 0.46}, {"r": 0.48}], 0.5)
    {'r': 0.46}
    """
    key, _, _, chance = accuracy_in(rows) if rows else R
    enough = chance + ENOUGH * (full - chance)
    below = [index for index, row in enumerate(rows) if row[key] < enough]
    return next(iter(rows[max(below, default=-1) + 1 :]), None)


@dataclass(frozen=True)
class PredictionAnswer:
    """What the results allow to be said about one target."""

    sample: Connectomes
    options: PredictionOptions
    prediction: Prediction

    @property
    def result(self) -> PredictionResult:
        """The cross-validation."""
        return self.prediction.result

    @property
    def tables(self) -> dict[str, Rows]:
        """The further analyses."""
        return self.prediction.tables

    @property
    def accuracy(self) -> Accuracy:
        """The measure that the answer rests on."""
        return accuracy_of(self.result)[0]

    @property
    def estimate(self) -> Estimate[float]:
        """Its value, with a confidence interval."""
        return accuracy_of(self.result)[1]

    @property
    def is_tested(self) -> bool:
        """Whether there are enough relabelings for p to reach alpha."""
        return can_reach_alpha(len(self.result.null), self.options.alpha)

    @property
    def predicts(self) -> bool:
        """Whether it is significant, and above chance: a pooled r can beat its null from below."""
        is_above = self.result.metrics[self.accuracy.key] > self.accuracy.chance
        return is_above and self.prediction.p_fwe <= self.options.alpha

    @property
    def supports_advice(self) -> bool:
        """Whether it is known well enough to ask what proportion of it less data would keep."""
        return (
            (self.predicts or not self.is_tested)
            and self.estimate.low > self.accuracy.chance
            and len(self.sample.participants) >= MIN_PARTICIPANTS_FOR_ADVICE
        )

    @property
    def static(self) -> float:
        """The accuracy of all frames."""
        states = self.tables["states"]
        return next(row[self.accuracy.key] for row in states if row["state"] == "static")

    def _show(self, row: Mapping[str, float]) -> str:
        return f"{self.accuracy.symbol} = {decimal(row[self.accuracy.key])}"

    @property
    def _most(self) -> str:
        return percent(ENOUGH) + (" (above chance)" if self.accuracy.chance else "")

    def findings(self) -> list[str]:
        """Return the paragraphs on this target."""
        return list(filter(None, [self.verdict(), *self.advice(), self.on_networks()]))

    def verdict(self) -> str:
        """Say whether the score is predicted, and how well."""
        result, options, target = self.result, self.options, self.prediction.target
        removed = listing(removed_columns(self.sample, options))
        if not self.is_tested:
            lead = f"In people whom the model has not seen, {target.name} is predicted at"
        elif self.predicts:
            lead = f"Connectivity predicts {target.name} in people whom the model has not seen:"
        else:
            lead = f"These data do not show that connectivity predicts {target.name}:"
        accuracy = f"{self.accuracy.symbol} = {describe_estimate(self.estimate)}"
        accuracy += " within sites" if options.cv == "site" else ""
        if options.pool_folds and not result.classification:
            accuracy = f"pooled r = {decimal(result.r)}"
        errors = (
            f"Predictions are off by {result.metrics['mae']:.3g} on average, and guessing the mean "
            f"by {result.baseline_mae:.3g}."
        )
        if result.classification:
            errors = describe_rates(target, result.classification)
        n_targets = self.prediction.n_targets
        test = describe_p(self.prediction.p_fwe, len(result.null), options.alpha, n_targets)
        return (
            f"{lead} {accuracy}{f', controlling for {removed}' if removed else ''}, by "
            f"{options.model_name} in {describe_folds(self.sample, options, result)}. "
            f"{test} {errors}"
        )

    def advice(self) -> list[str]:
        """Say how few frames and participants would do, and what more would give."""
        if self.supports_advice:
            return [self.on_frames(), sentences(self.on_participants(), self.on_forecast())]
        uncertain = ""
        if self.predicts and self.tables.keys() & {"frame_curve", "learning_curve"}:
            uncertain = (
                f"The size of {self.accuracy.symbol} is too uncertain to tell how few frames or "
                "participants would do."
            )
        return [sentences(uncertain, self.on_forecast())]

    def on_forecast(self) -> str:
        """Say what larger samples would reach, or why the data cannot tell."""
        if "learning_curve" not in self.tables or self.options.pool_folds:
            return ""
        if not (self.supports_advice and "forecast" in self.tables):
            why_not = learning_curves(self.result, self.tables["learning_curve"]).why_not
            why_not = why_not or "the prediction is not significant"
            return f"These data support no forecast for larger samples: {why_not}."
        key, symbol, _, _ = self.accuracy
        forecasts = [
            f"{describe_estimate(Estimate(row[key], row[f'{key}_low'], row[f'{key}_high']))} "
            f"with {row['n']:,}"
            if math.isfinite(row[key])
            else f"unknown with {row['n']:,} (over {FURTHEST} times this training set)"
            for row in self.tables["forecast"]
        ]
        return f"The forecast of {symbol} is {listing(forecasts)} participants in training."

    def on_networks(self) -> str:
        """Say which network models and lesions pass their corrections."""
        if "selection" not in self.tables or not self.is_tested:
            return ""
        alpha, models = self.options.alpha, self.tables["selection"]
        lesions = self.tables.get("lesion", [])
        key, _, _, chance = self.accuracy
        n_predicting = sum(row[key] > chance and row["p_fwe"] <= alpha for row in models)
        needed = [
            row["network"]
            for row in lesions
            if row["mae_change"] > 0 and row["mae_change_p_fwe"] <= alpha
        ]
        rise = (
            f"The error rises without {listing(needed)}" if needed else "No lesion raises the error"
        )
        return sentences(
            f"Of {count(len(models), 'model')} within or between networks, {n_predicting} "
            f"{'predicts' if n_predicting == 1 else 'predict'} {self.prediction.target.name}, "
            "corrected over all of them (FWE).",
            f"{rise}, corrected over {count(len(lesions), 'lesion')}." if lesions else "",
        )

    def on_frames(self) -> str:
        """Say how few frames keep most of the accuracy."""
        curves, (key, symbol, _, chance) = self.tables.get("frame_curve"), self.accuracy
        if not curves or self.static <= chance:
            return ""
        by_state = {
            row["state"]: [r for r in curves if r["state"] == row["state"]] for row in curves
        }
        enough = list(filter(None, (first_enough(own, self.static) for own in by_state.values())))
        goal = f"{self._most} of the {symbol} of all frames ({decimal(self.static)})"
        if enough:
            best = min(enough, key=lambda row: (round(row["n_frames_found"]), -row[key]))
            lead = f"{count(best['n_frames_found'], 'frame')} are enough for {goal}:"
        else:
            best, most = max(curves, key=lambda row: row[key]), curves[-1]["n_frames"]
            lead = (
                f"Up to {most} frames do not give {goal}. At best, "
                f"{best['n_frames_found']:.0f} give"
            )
        found = f"{lead} {self._show(best)} from {STATE_MEANINGS[best['state']]}"
        random = [r[key] for r in by_state.get("random", []) if r["n_frames"] == best["n_frames"]]
        if best["state"] == "random" or not random:
            return f"{found}."
        return (
            f"{found} ({best['state']}), against {decimal(random[0])} from "
            f"{best['n_frames']} at random."
        )

    def on_participants(self) -> str:
        """Say whether the accuracy still rises with the size of the training set."""
        if "learning_curve" not in self.tables:
            return ""
        (*smaller, full), (key, symbol, _, _) = self.tables["learning_curve"], self.accuracy
        if enough := first_enough(smaller, full[key]):
            return (
                f"Training on {count(enough['n'], 'participant')} gives {self._show(enough)}, "
                f"at least {self._most} of what {full['n']:,} give."
            )
        return (
            f"From {smaller[-1]['n']:,} to {full['n']:,} participants in training, {symbol} still "
            f"rises from {decimal(smaller[-1][key])} to {decimal(full[key])}, so more would "
            "probably help."
        )
