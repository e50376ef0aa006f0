"""PLS beside pyplsc."""

from collections.abc import Iterator

import numpy as np
import pyplsc

from benchmarks.timing import Row, cpu_seconds
from nipype_power.methods.pls import behavior_pls


def run_pyplsc(brain: np.ndarray, behavior: np.ndarray, n_resamples: int = 1000) -> None:
    model = pyplsc.PLSC().fit(brain, behavior)
    model.permute(n_resamples)
    model.bootstrap(n_resamples)


def compare() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    brain = rng.standard_normal((80, 60_000), dtype=np.float32)
    score = rng.standard_normal((80, 1), dtype=np.float32)
    theirs = cpu_seconds(lambda: run_pyplsc(brain, score), repeats=1)
    task = "Behavior PLS, 80 × 60,000, 1000 + 1000 resamples"
    core = cpu_seconds(
        lambda: behavior_pls(brain, score, n_folds=0, intervals=False, fwe_map=False)
    )
    yield Row(f"{task}: p and bootstrap ratios", core, "pyplsc", theirs)
    yield Row(
        f"{task}: all outputs", cpu_seconds(lambda: behavior_pls(brain, score)), "pyplsc", theirs
    )
