"""The rows of ``predict`` and ``apply``."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.false_positives.conditions import CONDITIONS, NullStudy, draw_people
from benchmarks.false_positives.noise import Noise, abide_edges
from benchmarks.false_positives.rows import N_RELABELINGS, Row
from nipype_power.methods.connectome import classify_people, predict
from nipype_power.methods.connectome.edges import node_pairs
from nipype_power.methods.connectome.experiment import Experiment
from nipype_power.methods.connectome.plan import Plan
from nipype_power.methods.connectome.transfer import score_new_sample
from nipype_power.options.connectome import PredictionOptions

PATIENTS = "15 noisier patients, 45 controls"
# CMEP and the network models are slow, so they get fewer nodes, folds and relabelings.
FEW_NODES = 16
_FEW_EDGES = node_pairs(28)[1] < FEW_NODES
_FEW = {"n_folds": 3, "n_permutations": 19}


def _by_metric(p_values: dict[str, float]) -> dict[str, float]:
    return {"r": p_values["r"], "MSE": p_values["mse"], "MAE": p_values["mae"]}


def _predict(study: NullStudy, seed: int, **options: Any) -> dict[str, float]:
    edges, settings = study.brain, {"n_folds": 5, "n_permutations": N_RELABELINGS}
    if options["model"] == "cmep":
        edges, settings = edges[:, _FEW_EDGES], _FEW
    result = predict(edges, study.score, **study.model, **settings, **options, seed=seed)
    return _by_metric(result.p_values)


def _networks(study: NullStudy, seed: int) -> dict[str, float]:
    options = PredictionOptions(model="cpm", analyses=(), **_FEW)
    plan = Plan.of(study.score, options, seed=seed, **study.model)
    edges, networks = study.brain[None, :, _FEW_EDGES], np.arange(FEW_NODES) // 6
    experiment = Experiment(plan, edges, options, networks=networks)
    tables = experiment.run()[1]
    return {
        "selection": min(row["p_fwe"] for row in tables["selection"]),
        "lesion": min(row["mae_change_p_fwe"] for row in tables["lesion"]),
    }


def _apply(study: NullStudy, seed: int, **classes: Any) -> dict[str, float]:
    """Apply weights like those of a model that was fitted to noise."""
    maps = abide_edges().maps
    predicted = study.brain @ (np.random.default_rng(seed).standard_normal(len(maps)) @ maps)
    predicted = study.score.mean() + 0.3 * study.score.std() * predicted / predicted.std()
    result = score_new_sample(
        predicted, study.score, **study.model, n_permutations=N_RELABELINGS, seed=seed, **classes
    )
    return {"AUC": result.p_values["auc"]} if classes else _by_metric(result.p_values)


def _apply_classes(study: NullStudy, seed: int) -> dict[str, float]:
    return _apply(study, seed, cases=study.score == 1)


def _classify(study: NullStudy, seed: int, **options: Any) -> dict[str, float]:
    settings = {"n_folds": 5, "n_permutations": N_RELABELINGS, "seed": seed}
    found = classify_people(study.brain, study.score, **study.model, **settings, **options)
    return {"AUC": found.p_value}


def _classes_of(sizes: list[int], noise: Noise, rng: np.random.Generator) -> NullStudy:
    return NullStudy(draw_people(noise, rng, sum(sizes)), np.repeat(range(len(sizes)), sizes) * 1.0)


def _label_from_motion(noise: Noise, rng: np.random.Generator, *, blur: float) -> NullStudy:
    """Label the people who moved most, by their own motion."""
    people = rng.permutation(len(noise.maps))[:120]
    motion = noise.motion[people]
    cause = np.log(motion) / np.log(motion).std() + blur * rng.standard_normal(len(people))
    labels = 1.0 * (cause > np.quantile(cause, 0.7))
    return NullStudy(noise.maps[people], labels, {"confounds": motion[:, None]})


def _label_from_site(noise: Noise, rng: np.random.Generator) -> NullStudy:
    study = CONDITIONS["sites of unequal noise"](noise, rng)
    study.score = 1.0 * np.isin(np.arange(60), [*range(8), *range(10, 20), *range(30, 35)])
    return study


def _label_in_families(noise: Noise, rng: np.random.Generator) -> NullStudy:
    study = CONDITIONS["families"](noise, rng)
    study.score = 1.0 * (study.score > np.quantile(study.score, 0.7))
    return study


_THREE, _BY_SITE = "classes of 10, 20 and 30", "a label that the site drives"
_BY_MOTION = "a label that motion drives"
LABELLED = {
    "8 cases, 72 controls": partial(_classes_of, [72, 8]),
    PATIENTS: CONDITIONS[PATIENTS],
    _THREE: partial(_classes_of, [10, 20, 30]),
    _BY_MOTION: partial(_label_from_motion, blur=1),
    "a label that is only motion": partial(_label_from_motion, blur=0),
    _BY_SITE: _label_from_site,
    "families": _label_in_families,
}


def _class_row(name: str, condition: str, analyze: Callable) -> Row:
    return Row(
        name,
        condition,
        lambda rng, seed: analyze(LABELLED[condition](abide_edges(), rng), seed),
        400,
    )


def _row(name: str, condition: str, analyze: Callable, n_studies: int = 1000) -> Row:
    def study(rng: np.random.Generator, seed: int) -> dict[str, float]:
        return analyze(CONDITIONS[condition](abide_edges(), rng), seed)

    return Row(name, condition, study, n_studies)


_cpm, _ridge, _cmep = (partial(_predict, model=model) for model in ("cpm", "ridge", "cmep"))

ROWS = [
    *(_row("predict, CMEP", condition, _cmep, 500) for condition in CONDITIONS),
    _row("predict, published CMEP", PATIENTS, partial(_cmep, variant="published"), 500),
    *(_row("predict, CPM", condition, _cpm) for condition in CONDITIONS),
    _row("predict, CPM by Spearman", PATIENTS, partial(_cpm, correlation="spearman"), 500),
    _row("predict, CPM, leave-one-out", PATIENTS, partial(_cpm, cv="leave-one-out"), 500),
    _row("predict, CPM, sites held out", "sites of unequal noise", partial(_cpm, cv="site")),
    *(_row("predict, ridge", condition, _ridge) for condition in CONDITIONS),
    _row("predict, networks", PATIENTS, _networks),
    _row("predict, networks", "noise grows with symptoms", _networks),
    *(_row("apply", condition, _apply) for condition in CONDITIONS),
]
ROWS += [
    *(_class_row("predict, classes", name, _classify) for name in LABELLED),
    _class_row("predict, classes, sites held out", _BY_SITE, partial(_classify, cv="site")),
    _class_row("predict, classes by CPM", _BY_MOTION, partial(_classify, model="cpm")),
    *(_class_row("apply, classes", name, _apply_classes) for name in LABELLED if name != _THREE),
]
