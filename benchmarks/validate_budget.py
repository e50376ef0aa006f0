"""Forecasts of `scan_budget` from the first part of ABIDE's scans, against the whole scans.

``python -m benchmarks.validate_budget [TABLE]...`` prints the named tables, or all.
It needs the real data.
"""

import argparse
from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.false_positives.noise import abide_participants
from benchmarks.validate_reliability import abide_scans, edges_of_parts
from nipype_power.methods.arrays import correlate
from nipype_power.methods.budget import BudgetResult, scan_budget
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.connectome import predict

MIN_FRAMES = 140
PILOTS = {"first half": (2, 0), "second half": (2, 1), "first quarter": (4, 0)}
COSTS = {"cost_per_participant": 500, "cost_per_minute": 10}


@cache
def people() -> pd.DataFrame:
    table = abide_participants().reset_index()
    return table[table["n_volumes"] >= MIN_FRAMES]


@cache
def edges(n_parts: int) -> np.ndarray:
    return edges_of_parts([abide_scans()[row] for row in people().index], n_parts)


def plan(
    rows: np.ndarray, fraction: int, score: np.ndarray, part: int = 0, **settings: object
) -> BudgetResult:
    """Plan from 1 / fraction of some people's scans. A whole scan counts as one minute."""
    halves = edges(2 * fraction)[rows, 2 * part : 2 * part + 2]
    labels = np.divmod(np.arange(2 * len(rows)), 2)
    return scan_budget(
        halves.reshape(2 * len(rows), -1),
        *labels,
        behavior=score[rows].repeat(2),
        pilot_minutes=1 / fraction,
        **COSTS,
        **{"sites": people()["site"].to_numpy(str)[rows].repeat(2)} | settings,
    )


def correlations(rows: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Return each edge's correlation with the score in whole scans, within sites."""
    model = Confounds.of(len(rows), None, people()["site"].to_numpy(str)[rows])
    return model.standardize(score[rows, None])[0][:, 0] @ model.standardize(edges(1)[rows, 0])[0]


def growth(rng: np.random.Generator) -> Iterator[str]:
    everyone, sites = np.arange(len(people())), people()["site"].to_numpy(str)
    model, unrelated = Confounds.of(len(sites), None, sites), rng.normal(size=len(sites))
    yield "| Pilot | Length | Worth: forecast | Observed | Reliability: forecast | Observed |"
    yield "|---|---|---|---|---|---|"
    for pilot, (fraction, part) in PILOTS.items():
        found = plan(everyone, fraction, unrelated, part, effect_size=0.1).model.growth
        variance = model.remove(edges(fraction)[:, part]).var(axis=0)
        for n_parts in (8, 4, 2, 1):
            parts = model.remove(edges(n_parts))
            efficiency = np.mean(variance / parts.var(axis=0).mean(axis=0))
            retest = correlate(parts[:, 0], parts[:, 1]).mean() if n_parts > 1 else np.nan
            yield (
                f"| {pilot} | 1/{n_parts} | {found.efficiency_at(1 / n_parts).value:.2f} "
                f"| {efficiency:.2f} | {found.reliability_at(1 / n_parts).value:.2f} "
                f"| {retest:.2f} |"
            )


def similarity(rng: np.random.Generator) -> Iterator[str]:
    everyone = np.arange(len(people()))
    yield "| Score | Pilot | n | In the pilot | Forecast for whole scans | Observed |"
    yield "|---|---|---|---|---|---|"
    for name in ("age", "mean_fd", "dx_group"):
        score = people()[name].to_numpy(float)
        sizes = (len(everyone) // 4, len(everyone) // 2)
        observed = {}
        for n in sizes:
            splits = (rng.permutation(everyone)[: 2 * n].reshape(2, n) for _ in range(100))
            pairs = ([correlations(rows, score) for rows in split] for split in splits)
            observed[n] = np.mean([stats.spearmanr(*pair).statistic for pair in pairs])
        for pilot, (fraction, part) in PILOTS.items():
            result = plan(everyone, fraction, score, part, outcome="similarity")
            for n in sizes:
                value, low, high = result.forecast(n, [1 / fraction, 1])
                yield (
                    f"| {name} | {pilot} | {n} | {value[0]:.2f} | {value[1]:.2f} "
                    f"({low[1]:.2f} to {high[1]:.2f}) | {observed[n]:.2f} |"
                )


def power(rng: np.random.Generator) -> Iterator[str]:
    """Plant an effect in real edges, and count detections at the cheapest design's n."""
    sites = people()["site"].to_numpy(str)
    model = Confounds.of(len(sites), None, sites)
    whole, pilots = model.remove(edges(1)[:, 0]), model.remove(edges(4)[:, :2])
    unit, labels = pilots.mean(axis=1).std(axis=0), np.divmod(np.arange(60), 2)
    yield "| True d in half scans | From | Get a design | Its true power | Under 0.6 |"
    yield "|---|---|---|---|---|"
    for d, stated in [(0.3, True), (0.6, True), (0, False), (0.4, False), (0.7, False), (1, False)]:
        powers = []
        for _ in range(60):
            features = rng.choice(len(unit), 20, replace=False)
            means = d * unit[features] * (np.arange(20) < 3)
            pilot = pilots[rng.choice(len(sites), 30)][..., features] + means
            settings = {"pilot_minutes": 0.5, "minutes": (1,), "effect_size": d if stated else None}
            if design := scan_budget(pilot.reshape(60, -1), *labels, **COSTS, **settings).cheapest:
                studies = (
                    whole[:, features[:3]][rng.choice(len(sites), (design.n, 200))] + means[:3]
                )
                powers.append(np.mean(stats.ttest_1samp(studies, 0).pvalue < 0.05 / 20))
        mean, low = (
            (np.mean(powers), np.sum(np.array(powers) < 0.6) / 60) if powers else (np.nan, 0)
        )
        source = "stated" if stated else "the pilot"
        yield f"| {d} | {source} | {len(powers) / 60:.0%} | {mean:.2f} | {low:.0%} |"


def prediction(rng: np.random.Generator) -> Iterator[str]:
    """Forecast ridge's r for age from 200 people's half scans; observe it by cross-validation."""
    age, sites = people()["age"].to_numpy(float), people()["site"].to_numpy(str)

    def observed(n: int, within_sites: bool) -> float:
        rows = rng.choice(len(age), round(n / 0.9), replace=False)  # a tenth is held out
        settings = {"sites": sites[rows] if within_sites else None, "n_permutations": 0}
        return predict(edges(1)[rows, 0], age[rows], model="ridge", **settings).r

    yield "| Site removed | n | Pilots with a forecast | Forecast | Observed | Error | Coverage |"
    yield "|---|---|---|---|---|---|---|"
    for within_sites in (False, True):
        settings = {"outcome": "prediction", "target": 0.5} | (
            {} if within_sites else {"sites": None}
        )
        samples = (rng.choice(len(age), 200, replace=False) for _ in range(20))
        pilots = [plan(rows, 2, age, **settings) for rows in samples]
        for n in (180, 500):
            truth = np.mean([observed(n, within_sites) for _ in range(8)])
            found = np.array([pilot.forecast(n, 1) for pilot in pilots])
            value, low, high = found[np.isfinite(found[:, 0])].T
            error, coverage = abs(value - truth).mean(), np.mean((low <= truth) & (truth <= high))
            yield (
                f"| {within_sites} | {n} | {len(value)} | {value.mean():.2f} | {truth:.2f} "
                f"| {error:.2f} | {coverage:.0%} |"
            )


TABLES = {"growth": growth, "similarity": similarity, "power": power, "prediction": prediction}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    for table in parser.parse_args().tables:
        print("\n".join(TABLES[table](np.random.default_rng(0))), end="\n\n", flush=True)
