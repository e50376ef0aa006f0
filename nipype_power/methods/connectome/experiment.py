"""The analyses around one prediction, as a list of evaluations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.alignment import aligned
from nipype_power.methods.arrays import Array
from nipype_power.methods.connectome.evaluations import (
    Evaluation,
    Outcome,
    Rows,
    gather,
    run_evaluations,
)
from nipype_power.methods.connectome.forecast import LearningCurves
from nipype_power.methods.connectome.networks import lesion_rows, network_masks, selection_rows
from nipype_power.methods.connectome.plan import Plan, as_score, order_by_content
from nipype_power.methods.connectome.prediction import PredictionResult, as_scans
from nipype_power.methods.connectome.scans import COMPARED_STATES, Scans, doublings, fill_undefined
from nipype_power.methods.connectome.transfer import TransferEvaluation
from nipype_power.methods.connectome.validation import Validation, by_metric
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.folds import splits_families
from nipype_power.methods.jobs import Job
from nipype_power.methods.parallel import Progress, no_progress, single_threaded_blas
from nipype_power.methods.resampling import bootstraps
from nipype_power.options import RunOptions
from nipype_power.options.connectome import LARGE_SAMPLE, SIX_STATES, PredictionOptions, State

_CPMS = [{"model": "cpm", "edge_signs": signs} for signs in ("combined", "positive", "negative")]
_CMEPS = [{"model": "cmep", "variant": variant} for variant in ("nested", "published")]
_ALL_MODELS = [*_CMEPS, *_CPMS, {"model": "ridge"}]
_PAPERS_MODELS = [{"model": "cmep"}, *_CPMS]
_SMALLEST_RUNG, _SMALLEST_TARGET = 15, 10


@dataclass(frozen=True)
class Experiment:
    """A prediction, with the analyses that the options and the data call for.

    Attributes
    ----------
    plan : Plan
    edges : (scans, participants, edges) array
    options : PredictionOptions
    scans : Scans, optional
        The time series, for the analyses of frames.
    networks : (nodes,) array of str, optional
        For selection and lesions.
    samples : (participants,) array of labels, optional
        For the transfer from the largest sample to everyone else.
    """

    plan: Plan
    edges: Array
    options: PredictionOptions
    scans: Scans | None = None
    networks: Array | None = None
    samples: Array | None = None

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        """All the work but the main cross-validation. Listing it checks the options."""
        wanted = self.options.analyses
        evaluations = [Evaluation("main", {}, self.plan, self.edges, null_only=True)]
        if "models" in wanted:
            evaluations += [
                Evaluation("models", {"model": name}, plan, self.edges)
                for name, plan in _other_models(self.plan, _ALL_MODELS)
                if name != self.options.model_name
            ]
        if "frames" in wanted and self.scans:
            evaluations += self._frame_evaluations(self.scans)
        if "participants" in wanted:
            evaluations += self._learning_evaluations()
        if self.networks is not None:
            evaluations += [
                Evaluation(analysis, condition, self.plan, self.edges, kept)
                for analysis, condition, kept in network_masks(self.networks)
            ]
        if "robustness" in wanted:
            evaluations += self._robustness_evaluations()
        if "state-robustness" in wanted:
            evaluations += self._state_robustness_evaluations()
        if self.samples is not None:
            evaluations += self._transfer_evaluations(self.samples)
        return evaluations

    def run(
        self, job: Job | None = None, num_threads: int = 1, progress: Progress = no_progress
    ) -> tuple[PredictionResult, dict[str, Rows]]:
        """Return the main result, and each further analysis as the rows of a table.

        The ``job`` brings the evaluations that other jobs have run.
        """
        measured = run_evaluations(
            self.evaluations, job=job, num_threads=num_threads, progress=progress
        )
        main, *outcomes = gather(self.evaluations, measured)
        validation = Validation.of(list(self.edges), self.plan, num_threads=num_threads)
        result = PredictionResult.of(validation, main.null)
        main = replace(main, metrics=result.pass_metrics.mean(axis=0, keepdims=True))
        grouped: dict[str, list[Outcome]] = {}
        for outcome in outcomes:
            grouped.setdefault(outcome.analysis, []).append(outcome)
        tables = {name: [each.as_row() for each in own] for name, own in grouped.items()}
        if "models" in tables:
            tables["models"].insert(0, {"model": self.options.model_name} | main.as_row())
        if "states" in tables and self.options.state == "static":
            tables["states"].insert(0, {"state": "static"} | main.as_row())
        if "learning_curve" in tables:
            tables["learning_curve"].append({"n": self.plan.full_training_size} | main.as_row())
            if forecast := self._forecast(result, tables["learning_curve"]):
                tables["forecast"] = forecast
        if "robustness" in tables:
            tables["robustness_draws"] = [
                each.condition | {name: float(value) for name, value in by_metric(draw).items()}
                for each in grouped["robustness"]
                for draw in each.metrics
            ]
        if "selection" in tables:
            tables["selection"] = selection_rows(grouped["selection"])
        if "lesion" in tables:
            tables["lesion"] = lesion_rows(grouped["lesion"], main, result.relabeling)
        return result, tables

    def _forecast(self, result: PredictionResult, curve: Rows) -> Rows:
        curves = learning_curves(result, curve)
        if curves.why_not or self.options.pool_folds:
            return []
        n_rows = len(self.plan.score)
        sizes = sorted(set(self.options.forecast_sizes or (2 * n_rows, 4 * n_rows)))
        found, name = curves.r_at(sizes), "r"
        if result.classification:
            found, name = Estimate(*(np.array(found) + 1) / 2), "auc"
        return [{"n": n} | found.at(index).named(name) for index, n in enumerate(sizes)]

    @property
    def frame_counts(self) -> list[int]:
        """The counts along the frame curve."""
        return sorted(set(self.options.frame_counts)) or (self.scans.ladder if self.scans else [])

    def _frame_evaluations(self, scans: Scans) -> Iterator[Evaluation]:
        plan = self.plan.with_options(n_permutations=self.options.n_frame_permutations)
        plan = replace(plan, common_scale=len(plan.score) >= LARGE_SAMPLE)
        if max(self.frame_counts, default=0) > scans.lengths.min():
            raise InputError(
                f"--frame-counts asks for {max(self.frame_counts)} frames, but the shortest scan "
                f"has {scans.lengths.min()}. Ask for fewer, or --exclude the short scans."
            )

        states = COMPARED_STATES if self.options.state == "static" else ("static", *COMPARED_STATES)
        conditions: list[tuple[str, dict[str, Any]]] = [("states", {"state": s}) for s in states]
        for state in dict.fromkeys(self.options.curve_states):
            conditions += [
                ("frame_curve", {"state": state, "n_frames": n}) for n in self.frame_counts
            ]
        for analysis, condition in conditions:
            state, count = condition["state"], condition.get("n_frames", scans.n_frames)
            for draw in range(self.options.n_draws if "random" in state else 1):
                edges = partial(_filled_edges, scans, state, count, draw)
                yield Evaluation(analysis, condition, plan, edges)

    def _learning_evaluations(self) -> Iterator[Evaluation]:
        smallest, full = self.plan.min_training_size, self.plan.full_training_size
        for size in sorted(set(self.options.sizes or _training_sizes(smallest, full))):
            if not smallest <= size < full:
                raise InputError(
                    f"--sizes must be at least {smallest} and below a training set's {full} "
                    f"participants, not {size}."
                )
            for plan in self.plan.draws(self.options.n_draws, size):
                yield Evaluation("learning_curve", {"n": size}, plan, self.edges)

    def _robustness_evaluations(self) -> Iterator[Evaluation]:
        full = self.plan.full_training_size
        small = max(round(self.options.training_share * full), self.plan.min_training_size)
        checks = [("splits", "kfold", None), ("small training set", "stratified", small)]
        for check, scheme, size in checks:
            # Sites that are held out stay held out.
            plan = self.plan if self.options.cv == "site" else self.plan.with_options(cv=scheme)
            yield from self._repeated(check, plan, self.edges, size)

    def _state_robustness_evaluations(self) -> Iterator[Evaluation]:
        if not (scans := self.scans):
            raise InputError("state-robustness needs time series, and these are matrices.")
        last_edges = lru_cache(maxsize=1)(partial(_filled_edges, scans))
        for state in SIX_STATES:
            edges = partial(last_edges, state, scans.n_frames, 0)
            yield from self._repeated(f"splits, {state}", self.plan, edges)

    def _repeated(
        self, check: str, plan: Plan, edges: Array | Callable[[int], Array], size: int | None = None
    ) -> Iterator[Evaluation]:
        """Yield the draws of one robustness check, for each of the paper's models."""
        for name, model in _other_models(plan, _PAPERS_MODELS):
            condition = {"check": check, "model": name, "n": size or self.plan.full_training_size}
            for draw in model.draws(self.options.n_robustness_draws, size):
                yield Evaluation("robustness", condition, draw, edges)

    def _transfer_evaluations(self, samples: Array) -> Iterator[Evaluation]:
        names, sizes = np.unique(samples, return_counts=True)
        source = samples == names[sizes.argmax()]
        needed = 2 * self.plan.min_training_size
        if (~source).sum() < _SMALLEST_TARGET or source.sum() < needed:
            raise InputError(
                f"A transfer from {source.sum()} participants to {(~source).sum()} is too small: "
                f"it needs {needed} and {_SMALLEST_TARGET}. Check --transfer-by."
            )
        if splits_families(source, self.plan.families):
            raise InputError("A family has members in both samples. Check --transfer-by.")
        counts = np.zeros((self.options.n_robustness_draws, len(source)), dtype=int)
        counts[:, source] = bootstraps(
            int(source.sum()),
            len(counts),
            seed=self.plan.seed,
            families=self.plan.families[source],
            varying=self.plan.removed[source].remove(self.plan.score[source, None]),
        ).all()
        check = f"transfer from {names[sizes.argmax()]}"
        for name, plan in _other_models(self.plan, _PAPERS_MODELS):
            condition = {"check": check, "model": name, "n": int(source.sum())}
            for drawn in counts:
                yield TransferEvaluation(
                    "robustness", condition, plan, self.edges, counts=drawn, target=~source
                )


def _other_models(plan: Plan, models: Sequence[dict[str, str]]) -> list[tuple[str, Plan]]:
    """Return each model's name, and its plan without permutations."""
    plans = [plan.with_options(**model, n_permutations=0) for model in models]
    return [(each.options.model_name, each) for each in plans]


def _filled_edges(scans: Scans, state: State, count: int, draw: int, num_threads: int) -> Array:
    return fill_undefined(scans.edges(state, count, draw, num_threads))


def _training_sizes(smallest: int, full: int) -> list[int]:
    """Return a half, a quarter and so on of the ``full`` size, down to twice the ``smallest``."""
    first = max(_SMALLEST_RUNG, 2 * smallest)
    # With many sites, a forecast needs a quarter of the training set even if that is tight.
    if max(_SMALLEST_RUNG, smallest) <= full // 4 < first:
        first = full // 4
    return [round(full * first / size) for size in doublings(first, full)[1:]]


def learning_curves(result: PredictionResult, curve: Rows) -> LearningCurves:
    """Extend the table of a learning curve. For classes, 2 AUC - 1 takes the place of r."""
    sizes = [row["n"] for row in curve]
    if not result.classification:
        return LearningCurves.of(sizes, [row["r"] for row in curve], result.r_estimate)
    full = Estimate(*(2 * limit - 1 for limit in result.classification.auc))
    return LearningCurves.of(sizes, [2 * row["auc"] - 1 for row in curve], full)


@aligned
@single_threaded_blas()
def forecast_prediction(
    edges: ArrayLike,
    behavior: ArrayLike,
    *,
    confounds: ArrayLike | None = None,
    sites: ArrayLike | None = None,
    families: ArrayLike | None = None,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    **options: Any,
) -> LearningCurves:
    """Measure a learning curve, and return what ``r_at`` forecasts from for other sample sizes.

    Parameters
    ----------
    edges, behavior, confounds, sites, families, seed, num_threads
        As for `predict`.
    **options
        Those of `predict`, such as ``model`` and ``n_folds``, and the curve's ``sizes`` and
        ``n_draws``, as in the command.
    """
    settings = replace(PredictionOptions(**options), analyses=("participants",), n_permutations=0)
    scans = np.array(as_scans(edges))
    score = as_score(behavior, scans.shape[1])
    design = {"confounds": confounds, "sites": sites, "families": families}
    plan = Plan.of(score, settings, seed=seed, order=order_by_content(scans[0], score), **design)  # type: ignore[arg-type]
    result, tables = Experiment(plan, scans, settings).run(num_threads=num_threads)
    uncut = [{"n": plan.full_training_size, "r": result.r}]
    return learning_curves(result, tables.get("learning_curve", uncut))
