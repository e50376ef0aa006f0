"""The report of a connectome prediction."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from nipype_power.io.connectome.sample import Connectomes
from nipype_power.methods.connectome.edges import node_pairs
from nipype_power.methods.connectome.prediction import PredictionResult
from nipype_power.methods.connectome.states import SCANS_IN_CURVE, StateSummary
from nipype_power.methods.connectome.trials import Rows
from nipype_power.options.connectome import PredictionOptions
from nipype_power.reports import prediction_figures as figures
from nipype_power.reports.connectivity import (
    REFERENCES,
    STATE_MEANINGS,
    data_section,
    sample_cautions,
    state_cautions,
    states_table,
)
from nipype_power.reports.content import Figure, Report, Section, Table
from nipype_power.reports.prediction_methods import (
    describe_folds,
    prediction_methods,
    removed_columns,
)
from nipype_power.reports.references import cited_in
from nipype_power.reports.wording import count, decimal, listing, p_value, percent, sentences

ENOUGH = 0.9
"""The share of the full r at which less data counts as enough."""

_TOP_EDGES = 15


def prediction_report(
    sample: Connectomes,
    options: PredictionOptions,
    result: PredictionResult,
    tables: Mapping[str, Rows],
    states: StateSummary | None,
) -> Report:
    """Tell whether connectivity predicts the score, and from how little data."""
    story = _Story(sample, options, result, tables, sample.design.names("behavior")[0])
    methods = prediction_methods(sample, options, result, tables)
    return Report(
        title=f"Does connectivity predict {story.name}, and from how little data?",
        answer=list(filter(None, [story.verdict(), story.on_frames(), story.on_participants()])),
        key_numbers=[
            (f"{len(sample.participants):,}", "participants"),
            (decimal(result.r), "r of predicted and observed"),
            (p_value(result.p_value), "its permutation p"),
            (
                f"{result.metrics['mae']:.3g}",
                f"MAE; {result.baseline_mae:.3g} by guessing the mean",
            ),
        ],
        cautions=[
            *story.cautions(),
            *sample_cautions(sample),
            *state_cautions(tables.get("states", [])),
        ],
        sections=[*story.sections(states), data_section(sample)],
        methods=methods,
        references=cited_in(methods, REFERENCES),
    )


def first_enough(rows: Rows, full_r: float) -> dict | None:
    """Return the first row of a curve from which on r stays near the full r.

    >>> first_enough([{"r": 0.5}, {"r": 0.1}, {"r": 0.46}, {"r": 0.48}], 0.5)
    {'r': 0.46}
    """
    below = [index for index, row in enumerate(rows) if row["r"] < ENOUGH * full_r]
    return next(iter(rows[max(below, default=-1) + 1 :]), None)


def _with_sd(row: dict, key: str, form: str) -> str:
    spread = f" ± {row[f'{key}_sd']:{form}}" if math.isfinite(row[f"{key}_sd"]) else ""
    return f"{row[key]:{form}}{spread}".replace("-", "−")


@dataclass(frozen=True)
class _Story:
    sample: Connectomes
    options: PredictionOptions
    result: PredictionResult
    tables: Mapping[str, Rows]
    name: str

    @property
    def is_tested(self) -> bool:
        """Whether there are enough permutations for p to reach alpha."""
        return 1 / (len(self.result.null) + 1) <= self.options.alpha

    @property
    def predicts(self) -> bool:
        # Pooled predictions can be worse than useless and still beat their shuffles.
        return self.result.r > 0 and self.result.p_value <= self.options.alpha

    @property
    def may_predict(self) -> bool:
        return self.predicts or (not self.is_tested and self.result.r > 0)

    @property
    def static_r(self) -> float:
        return next(row["r"] for row in self.tables["states"] if row["state"] == "static")

    def verdict(self) -> str:
        result, removed = self.result, listing(removed_columns(self.sample, self.options))
        if not self.is_tested:
            lead = f"Whether connectivity predicts {self.name} was not tested"
        elif self.predicts:
            lead = f"Connectivity predicts {self.name} in people whom the model has not seen"
        else:
            lead = f"These data do not show that connectivity predicts {self.name}"
        test = f", p = {p_value(result.p_value)} ({count(len(result.null), 'permutation')})"
        return (
            f"{lead}{f', controlling for {removed}' * bool(removed)}: r = {decimal(result.r)}"
            f"{test * bool(len(result.null))}, by {self.options.model_name} in "
            f"{describe_folds(self.sample, self.options, result)}. Predictions are off by "
            f"{result.metrics['mae']:.3g} on average, and guessing the mean by "
            f"{result.baseline_mae:.3g}."
        )

    def on_frames(self) -> str:
        curves = self.tables.get("frame_curve")
        if not curves or not self.may_predict or self.static_r <= 0:
            return ""
        by_state = {
            row["state"]: [r for r in curves if r["state"] == row["state"]] for row in curves
        }
        enough = list(filter(None, (first_enough(own, self.static_r) for own in by_state.values())))
        goal = f"{percent(ENOUGH)} of the r of all frames ({decimal(self.static_r)})"
        if enough:
            best = min(enough, key=lambda row: (round(row["n_frames_found"]), -row["r"]))
            lead = f"{count(best['n_frames_found'], 'frame')} are enough for {goal}:"
        else:
            best, most = max(curves, key=lambda row: row["r"]), curves[-1]["n_frames"]
            lead = (
                f"Up to {most} frames do not give {goal}. At best, "
                f"{best['n_frames_found']:.0f} give"
            )
        found = f"{lead} r = {decimal(best['r'])} from {STATE_MEANINGS[best['state']]}"
        chance = [r["r"] for r in by_state.get("random", []) if r["n_frames"] == best["n_frames"]]
        if best["state"] == "random" or not chance:
            return f"{found}."
        return (
            f"{found} ({best['state']}), against {decimal(chance[0])} from "
            f"{best['n_frames']} at random."
        )

    def on_participants(self) -> str:
        if "learning_curve" not in self.tables or not self.may_predict:
            return ""
        *smaller, full = self.tables["learning_curve"]
        if enough := first_enough(smaller, full["r"]):
            return (
                f"Training on {count(enough['n'], 'participant')} gives r = "
                f"{decimal(enough['r'])}, "
                f"at least {percent(ENOUGH)} of what {full['n']:,} give."
            )
        return (
            f"From {smaller[-1]['n']:,} to {full['n']:,} participants in training, r still rises "
            f"from {decimal(smaller[-1]['r'])} to {decimal(full['r'])}, so more would "
            "probably help."
        )

    def cautions(self) -> Iterator[str]:
        result, options = self.result, self.options
        if result.n_empty_masks:
            yield (
                f"In {result.n_empty_masks} of {len(result.tuning)} training sets no edge passed "
                f"p < {options.p_threshold:g}, so CPM predicted their mean. Consider a higher "
                "--p-threshold."
            )
        if self.predicts and result.metrics["mae"] >= result.baseline_mae:
            yield (
                "The predictions order people better than chance, but are no closer than "
                "the mean is."
            )
        if (
            options.model == "cpm"
            and options.confounds_in == "selection"
            and removed_columns(self.sample, options)
        ):
            yield (
                "The confounds entered the selection of edges only, so they can still drive "
                "the prediction."
            )
        if options.cv == "site":
            yield (
                "A held-out site's mean cannot be estimated, so r includes differences between "
                "sites. The permutations keep those, and p refers to differences within sites."
            )
        if "participants" in options.analyses and "learning_curve" not in self.tables:
            yield "There is no learning curve: half a training set is too small for this design."
        if self.on_frames():
            yield "The best state was picked after the fact, so its r is somewhat optimistic."

    def sections(self, states: StateSummary | None) -> Iterator[Section]:
        yield self._accuracy()
        if states:
            yield self._frames(states)
        if rows := self.tables.get("learning_curve"):
            caption = (
                "Each training set is cut at random, and everyone is still tested. The last "
                "point is uncut."
            )
            yield Section(
                "How few participants?", [figures.learning_figure(rows, self.name, caption)]
            )
        if "selection" in self.tables:
            yield self._networks()
        if "robustness" in self.tables:
            yield self._robustness()
        yield self._edges()

    def _accuracy(self) -> Section:
        adjusted = not np.allclose(
            self.result.observed, self.sample.design.matrix("behavior")[:, 0]
        )
        caption = sentences(
            "Each prediction comes from a model that was fitted without that participant.",
            "Scores are adjusted for the confounds." * adjusted,
        )
        blocks: list[str | Figure | Table] = [
            figures.accuracy_figure(self.result, self.name, caption)
        ]
        if rows := self.tables.get("models"):
            blocks.append(
                Table(
                    "Every model on the same folds. Only the first was tested.",
                    ["Model", "r", "MSE", "RMSE", "MAE"],
                    [
                        [
                            row["model"],
                            decimal(row["r"]),
                            *(f"{row[key]:.4g}" for key in ("mse", "rmse", "mae")),
                        ]
                        for row in rows
                    ],
                )
            )
        return Section("Prediction", blocks)

    def _frames(self, states: StateSummary) -> Section:
        blocks: list[str | Figure | Table] = [states_table(self.tables["states"])]
        if rows := self.tables.get("frame_curve"):
            caption = (
                "A scan has few peaks and troughs, so Mx and Mn may use fewer frames "
                "than were asked "
                "for. Bands are one SD: over random draws on the left, over up to "
                f"{SCANS_IN_CURVE} scans on the right."
            )
            blocks.insert(0, figures.frames_figure(rows, states.by_count, self.static_r, caption))
        return Section("How few frames?", blocks)

    def _networks(self) -> Section:
        selection, lesions = self.tables["selection"], self.tables.get("lesion", [])
        caption = (
            f"A star marks p ≤ {self.options.alpha:g}, corrected over the models of its panel. A "
            "negative r means no prediction, not a reversed one."
        )
        return Section(
            "Which networks?",
            [
                figures.networks_figure(selection, lesions, self.name, self.options.alpha, caption),
                Table(
                    "Prediction without the edges that touch one network.",
                    ["Lesion", "r", "p (FWE)", "Rise in MAE", "Its p (FWE)"],
                    [
                        [
                            row["network"],
                            decimal(row["r"]),
                            p_value(row["p_fwe"]),
                            decimal(row["mae_change"], 3),
                            p_value(row["mae_change_p_fwe"]),
                        ]
                        for row in lesions
                    ],
                ),
            ],
        )

    def _robustness(self) -> Section:
        rows = self.tables["robustness"]
        caption = sentences(
            f"Mean ± SD over {self.options.n_robustness_draws} draws.",
            "A transfer trains on bootstrap draws, and borrows the mean and SD of the other "
            "sample's scores." * bool(self.sample.design.names("group")),
        )
        cells = [
            [
                row["check"],
                row["model"],
                f"{row['n']:,}",
                _with_sd(row, "r", ".2f"),
                _with_sd(row, "mae", ".3g"),
            ]
            for row in rows
        ]
        return Section(
            "How robust?", [Table(caption, ["Check", "Model", "Training size", "r", "MAE"], cells)]
        )

    def _edges(self) -> Section:
        parcels, weights = self.sample.parcels, self.result.weights
        caption = (
            "Weights are averaged over the training sets. They show what the model uses, which "
            "includes edges that only cancel noise."
        )
        top = [
            edge
            for edge in np.argsort(-np.abs(weights), kind="stable")[:_TOP_EDGES]
            if weights[edge]
        ]
        rows = [
            [
                *(parcels[node] for node in node_pairs(len(parcels))[:, edge]),
                f"{weights[edge]:.3g}".replace("-", "−"),
            ]
            for edge in top
        ]
        return Section(
            "Which edges?",
            [
                figures.edges_figure(self.result, parcels, self.name, caption),
                Table(
                    "The heaviest edges. All are in edges.tsv.",
                    ["Parcel", "Parcel", "Weight"],
                    rows,
                    folded=True,
                ),
            ],
        )
