"""Check connectome prediction by simulation: ``python -m benchmarks.validate_connectome PART``."""

import argparse
import itertools
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.false_positives.noise import abide_participants, abide_series, data_folder
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.connectome import (
    classify_people,
    cmep,
    connectivity,
    fisher_z,
    fit_model,
    forecast_prediction,
    predict,
)
from nipype_power.methods.connectome.identification import fingerprint_edges, identify
from nipype_power.methods.connectome.model import ClassRule
from nipype_power.methods.connectome.targets import targets_of
from nipype_power.methods.roc import signed_auc
from nipype_power.reports.wording import decimal
from nipype_power.simulate.timeseries import draw_scans

N_INTERVAL_STUDIES, N_COMPARED_STUDIES, N_PILOTS = 100, 20, 20
INTERVAL_DESIGNS = [
    ("cmep", 60, "10 folds"),
    ("cpm", 25, "10 folds"),
    ("cpm", 200, "10 folds"),
    ("cpm", 60, "leave-one-out"),
    ("cpm", 100, "sites held out"),
    ("cpm", 80, "stratified"),
    ("ridge", 50, "10 folds"),
    ("ridge", 30, "leave-one-out"),
    ("ridge", 80, "sites held out"),
    ("ridge", 60, "twins"),
    ("ridge", 60, "skewed score"),
]


def _edges(
    coupling: np.ndarray, aging: np.ndarray, n_parcels: int, rng: np.random.Generator
) -> np.ndarray:
    scans = draw_scans(0.3 + coupling, aging, n_parcels, 100, rng)
    return np.array([fisher_z(connectivity(scan)) for scan in scans])


def _print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def _real_study(n: int, signal: float, kind: str, rng: np.random.Generator) -> tuple:
    """Return ABIDE's edges, a score that depends on a tenth of them, a sample and its design."""
    edges, sites = _other_abide_edges(), abide_participants()["site"].to_numpy()
    cause = edges @ (rng.standard_normal(edges.shape[1]) * (rng.random(edges.shape[1]) < 0.1))
    noise = rng.standard_normal(len(edges))
    score = signal * cause / cause.std() + np.sqrt(1 - signal**2) * noise
    rows, design = rng.permutation(len(edges))[:n], {}
    if kind == "skewed score":
        score = np.exp(score / 2)
    if kind == "twins":
        rows, design = rows[: n // 2].repeat(2), {"families": np.arange(n) // 2}
    if kind == "sites held out":
        design = {"sites": sites[rows], "cv": "site"}
        score += rng.standard_normal(len(edges))[np.unique(sites, return_inverse=True)[1]] / 2
    if kind in ("leave-one-out", "stratified"):
        design = {"cv": kind}
    return edges, score, rows, design


@cache
def _other_abide_edges() -> np.ndarray:
    """Return the edges of other regions than those on which the interval was developed."""
    scans = map(abide_series, abide_participants()["participant_id"])
    return np.array([fisher_z(connectivity(scan[:, 2::5])) for scan in scans])


def intervals() -> None:
    """Print the bias of r and its interval's coverage, for the exported model in other people."""
    print("| Model | People | Design | True r | Bias, pooled | Bias | Coverage (%) |")
    print("|---" * 7 + "|")
    for model, n, kind in INTERVAL_DESIGNS:
        cells = []
        for signal in (0, 0.5, 0.8):
            found = []
            for seed in range(N_INTERVAL_STUDIES):
                rng = np.random.default_rng([seed, n, round(10 * signal)])
                edges, score, rows, design = _real_study(n, signal, kind, rng)
                sample = edges[rows], score[rows]
                result = predict(*sample, model=model, n_permutations=0, seed=seed, **design)
                fitted = fit_model(*sample, model=model, families=design.get("families"))
                others = np.setdiff1d(np.arange(len(edges)), rows)
                sites = abide_participants()["site"].iloc[others] if "sites" in design else None
                both = np.column_stack([score[others], fitted.predict(edges[others])])
                unit = Confounds.of(len(others), sites=sites).standardize(both)[0]
                truth, (r, low, high) = unit[:, 0] @ unit[:, 1], result.r_estimate
                found.append([truth, result.pooled_r - truth, r - truth, low <= truth <= high])
            truth, pooled_bias, bias, coverage = np.mean(found, axis=0)
            cells.append(
                [decimal(truth), decimal(pooled_bias), decimal(bias), f"{100 * coverage:.0f}"]
            )
        _print_row(
            {"ridge": "Ridge"}.get(model, model.upper()),
            n,
            kind,
            *map(" / ".join, zip(*cells, strict=True)),
        )


def classes() -> None:
    """Print the bias and coverage of the AUC and the balanced accuracy, against other people."""
    print("| People | Cases (%) | True AUC | Bias | Coverage (%) | Accuracy: bias | Coverage (%) |")
    print("|---" * 7 + "|")
    for n, prevalence in ((50, 0.5), (100, 0.2), (200, 0.4)):
        cells = []
        for signal in (0, 0.7, 1):
            found = []
            for seed in range(N_INTERVAL_STUDIES // 2):
                rng = np.random.default_rng([seed, n, round(10 * signal)])
                edges, score, rows, _ = _real_study(n, signal, "10 folds", rng)
                cases = score > np.quantile(score, 1 - prevalence)
                result = classify_people(edges[rows], 1 * cases[rows], n_permutations=0, seed=seed)
                predicted = fit_model(edges[rows], cases[rows]).predict(edges)
                (target,) = targets_of("", 1.0 * cases[rows])
                rule = ClassRule.of(target, result.against_rest[0].classification, predicted[rows])
                others = np.setdiff1d(np.arange(len(edges)), rows)
                signs, predicted = np.where(cases[others], 1.0, -1.0), predicted[others]
                # The AUC of a yes or no is its balanced accuracy.
                auc, hits = (
                    signed_auc(signs, v) for v in (predicted, 1 * (predicted > rule.threshold))
                )
                found.append([auc])
                for truth, (value, low, high) in (
                    (auc, result.auc),
                    (hits, result.balanced_accuracy),
                ):
                    found[-1] += [value - truth, low <= truth <= high]
            means = np.mean(found, axis=0) * [1, 1, 100, 1, 100]
            cells.append(list(map(decimal, means, (2, 2, 0, 2, 0))))
        _print_row(n, f"{100 * prevalence:.0f}", *map(" / ".join, zip(*cells, strict=True)))


def forecasts() -> None:
    """Print how well 200 people of ABIDE forecast ridge's r with 784 in training."""
    table = pd.read_csv(data_folder("abide_ho") / "participants.tsv", sep="\t")
    scans = map(abide_series, table["participant_id"])
    edges = np.nan_to_num([fisher_z(connectivity(scan)) for scan in scans]).astype(np.float32)
    print("| Site removed | True r | Forecasts given | Bias | Mean error | Coverage (%) | Width |")
    print("|---" * 7 + "|")
    for by_site in (False, True):
        score, sites = table["age"].to_numpy(), table["site"].to_numpy() if by_site else None
        truth = predict(edges, score, sites=sites, n_permutations=0).r
        found = []
        for seed in range(N_PILOTS):
            rows = np.random.default_rng([seed, 200]).permutation(len(edges))[:200]
            own_sites = sites[rows] if by_site else None
            curves = forecast_prediction(edges[rows], score[rows], sites=own_sites, seed=seed)
            value, low, high = curves.r_at(784)
            if not curves.why_not:
                found.append([value - truth, abs(value - truth), low <= truth <= high, high - low])
        bias, error, coverage, width = np.mean(found, axis=0)
        cells = decimal(truth), len(found), decimal(bias), decimal(error, 3)
        _print_row("Yes" if by_site else "No", *cells, f"{100 * coverage:.0f}", decimal(width))


def variants() -> None:
    """Print each CMEP's MSE as a share of the score's variance."""
    print(
        "| People | Effect | Nested | Published, SD 1 | Published, SD 15 |\n|---|---|---|---|---|"
    )
    for n, effect in itertools.product((60, 240), (0, 0.1, 0.25)):
        errors = []
        for seed in range(N_COMPARED_STUDIES):
            rng = np.random.default_rng([seed, n])
            ability, error, age = rng.standard_normal((3, n))
            edges, score = _edges(effect * ability, 0.2 * age, 40, rng), ability + 0.5 * error
            score /= score.std()
            runs = [("nested", 1), ("published", 1), ("published", 15)]
            errors.append(
                [
                    cmep(edges, sd * score, variant=name, folds=5, n_permutations=0).metrics["mse"]
                    / sd**2
                    for name, sd in runs
                ]
            )
        _print_row(n, effect, *(f"{mean:.3f}" for mean in np.mean(errors, axis=0)))


def recognition() -> None:
    """Print how often a scan is taken for one of the training sample, in ABIDE."""
    rng = np.random.default_rng(0)
    versions = {
        "Another person's": lambda scan: scan,
        "The same, with a fifth of its frames censored": lambda scan: scan[
            rng.random(len(scan)) > 0.2
        ],
        "Its first half": lambda scan: scan[: len(scan) // 2],
        "The same, minus the global signal": lambda scan: scan - scan.mean(axis=1, keepdims=True),
    }
    ids = pd.read_csv(data_folder("abide_ho") / "participants.tsv", sep="\t")["participant_id"]
    scans, training = list(map(abide_series, ids)), None
    for name, version in versions.items():
        edges = np.nan_to_num([fisher_z(connectivity(version(scan))) for scan in scans])
        new = edges[:, fingerprint_edges(edges.shape[1])]
        are_strangers = training is None
        training = new if training is None else training
        found = []
        for _ in range(20):
            trained, others = np.split(rng.permutation(len(new)), [len(new) // 2])
            rows = others if are_strangers else trained
            found += rows[identify(new[rows], training[trained])[1]].tolist()
        _print_row(name, f"{len(found) / 20 / len(rows):.1%}", f"{len(set(found))} people")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (intervals, classes, forecasts, variants, recognition)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
