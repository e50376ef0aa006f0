"""PLS beside pyplsc."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import pyplsc

from benchmarks.timing import Row, cpu_seconds
from nipype_power.methods.pls import behavior_pls, task_pls

N_FEATURES, N_RESAMPLES = 60_000, 1000
N_PEER_RESAMPLES = 50  # pyplsc does one at a time, so its time is in proportion


def run_pyplsc(brain: np.ndarray, behavior: np.ndarray, n_resamples: int = N_RESAMPLES) -> None:
    _resample(pyplsc.PLSC().fit(brain, behavior), n_resamples)


def _resample(model: pyplsc.BaseClass, n_resamples: int) -> None:
    model.permute(n_resamples)
    model.bootstrap(n_resamples)


def _rows(task: str, ours: Callable, fitted: pyplsc.BaseClass, **core: object) -> Iterator[Row]:
    theirs = cpu_seconds(partial(_resample, fitted, N_PEER_RESAMPLES), repeats=1)
    theirs *= N_RESAMPLES / N_PEER_RESAMPLES
    peer = f"pyplsc, scaled from {N_PEER_RESAMPLES} + {N_PEER_RESAMPLES}"
    task = f"{task} × {N_FEATURES:,}, 1000 + 1000 resamples"
    lean = partial(ours, intervals=False, fwe_map=False, **core)
    yield Row(f"{task}: p and bootstrap ratios", cpu_seconds(lean, repeats=2), peer, theirs)
    yield Row(f"{task}: all outputs", cpu_seconds(ours, repeats=2), peer, theirs)


def compare() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    brain = rng.standard_normal((180, N_FEATURES), dtype=np.float32)
    scores = rng.standard_normal((180, 4), dtype=np.float32)
    for task, measures in (("1 measure", scores[:80, :1]), ("4 measures", scores[:80])):
        yield from _rows(
            f"Behavior PLS, {task}, 80",
            partial(behavior_pls, brain[:80], measures),
            pyplsc.PLSC().fit(brain[:80], measures),
            n_folds=0,
        )

    person, condition = np.divmod(np.arange(180), 3)
    design = {"groups": person // 30, "participants": person, "conditions": condition}
    labels = {"labels": pd.DataFrame(design), "stratify": [True, False, True]}
    shape = "2 groups of 30 × 3 conditions"
    yield from _rows(
        f"Task PLS, {shape}",
        partial(task_pls, brain, **design),
        pyplsc.BDA().fit(brain, **labels),
    )
    yield from _rows(
        f"Behavior PLS, 1 measure, {shape}",
        partial(behavior_pls, brain, scores[:, :1], **design),
        pyplsc.PLSC().fit(brain, scores[:, :1], **labels),
        n_folds=0,
    )
