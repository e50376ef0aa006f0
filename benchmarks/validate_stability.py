"""Coverage of the intervals of stability curves and forecasts, and the curve of age in ABIDE."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from nipype_power.methods.regression import regress
from nipype_power.methods.stability import stability
from nipype_power.options import StabilityOptions

SIMULATED = StabilityOptions(
    sizes=(20, 50), n_partitions=3, max_subsamples=3, n_permutations=40, n_bootstraps=60
)
FORECAST_SIZES = (100, 400, 1600)
LAYOUTS: dict[str, Callable[[np.random.Generator], np.ndarray]] = {
    "dense": lambda rng: rng.normal(0, 0.15, 400),
    "sparse": lambda rng: 0.35 * (np.arange(400) < 80),
}


def sample(rng: np.random.Generator, n: int, true_r: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    score, noise = rng.normal(size=n), rng.normal(size=(n, len(true_r)))
    return np.outer(score, true_r) + noise * np.sqrt(1 - true_r**2), score


def coverage(rng: np.random.Generator, layout: str) -> tuple[dict, dict]:
    """Return each curve's coverage in 100 studies, and each forecast's truth, mean and coverage."""
    true_r = LAYOUTS[layout](rng)
    results = [stability(*sample(rng, 100, true_r), options=SIMULATED, seed=i) for i in range(100)]
    curves, forecasts = {}, {}
    for method, measures in results[0].curves.items():
        for name in measures:
            value, low, high = np.stack([result.curves[method][name] for result in results], axis=1)
            truth = value.mean(axis=0)
            curves[method, name] = np.mean((low <= truth) & (truth <= high))
    for n in FORECAST_SIZES:
        maps = [regress(*sample(rng, n, true_r), n_permutations=0).t for _ in range(100)]
        truth = stats.spearmanr(maps, axis=1).statistic[np.triu_indices(100, 1)].mean()
        found = [result.forecasts["regression"].similarity_at([n]) for result in results]
        value, low, high = np.stack(found, axis=1)
        forecasts[n] = truth, value.mean(), np.mean((low <= truth) & (truth <= high))
    return curves, forecasts


def abide(rng: np.random.Generator, data: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return age's similarity at 40 and 435, that with site removed, and forecasts from 200."""
    people = pd.read_csv(data / "abide_ho/participants.tsv", sep="\t")
    files = (data / f"abide_ho/timeseries/{i}_timeseries.tsv.gz" for i in people.participant_id)
    series = [np.loadtxt(path, skiprows=1) for path in files]
    usable = np.all([np.ptp(frames, axis=0) > 0 for frames in series], axis=0)
    upper = np.triu_indices(usable.sum(), 1)
    edges = np.float32([np.arctanh(np.corrcoef(frames[:, usable].T)[upper]) for frames in series])
    age, few = people.age.to_numpy(), {"n_permutations": 1, "n_bootstraps": 2}

    options = StabilityOptions(sizes=(40, 435), **few)
    plain, within_sites = (
        stability(edges, age, sites=sites, options=options).curves["regression"]["spearman"].value
        for sites in (None, people.site)
    )
    options = StabilityOptions(sizes=(25, 50, 100), max_subsamples=4, **few)
    pilots = (rng.choice(len(age), 200, replace=False) for _ in range(12))
    fits = [stability(edges[i], age[i], options=options).forecasts["regression"] for i in pilots]
    return plain, within_sites, np.array([fit.similarity_at([435]).value[0] for fit in fits])


def main() -> None:
    for layout in LAYOUTS:
        curves, forecasts = coverage(np.random.default_rng(0), layout)
        cells = ("{:.2f}, {:.2f}, {:.0%}".format(*found) for found in forecasts.values())
        spread = f"{min(curves.values()):.0%} to {max(curves.values()):.0%}"
        print(f"| {layout} | {spread} | {' | '.join(cells)} |", flush=True)
    if folder := os.environ.get("NIPYPE_POWER_TEST_DATA"):
        plain, within_sites, forecasts = abide(np.random.default_rng(0), Path(folder, "data"))
        print("ABIDE:", plain.round(2), "with site removed:", within_sites.round(2))
        print(f"Mean error of the forecasts: {np.abs(forecasts - plain[1]).mean():.3f}")


if __name__ == "__main__":
    main()
