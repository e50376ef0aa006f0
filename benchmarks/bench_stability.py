"""The whole stability command on the large design of Grady et al., beside pyplsc's PLS alone."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.bench_pls import run_pyplsc
from benchmarks.timing import Row, cpu_seconds, run_process
from nipype_power.simulate import simulate_study

N_PARTICIPANTS = 865
SIZES = (20, 40, 60, 80, 100, 140, 180, 220, 280, 340, 420)
N_CORES = 2


def compare() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        study = simulate_study(folder, n_participants=N_PARTICIPANTS, voxel_mm=3.02)
        seconds, memory = run_process(
            [
                *(sys.executable, "-m", "nipype_power", "stability", "--images", *study.images),
                *("--participants", study.participants_file, "--behavior", "memory"),
                *("--confounds", "age", "--sizes", *SIZES, "--n-partitions", 1),
                *("--nprocs", N_CORES, "-o", Path(folder, "out")),
            ]
        )
    # The peer would take an hour, so time a few of its resamples at each size and scale up.
    rng, theirs = np.random.default_rng(0), 0.0
    for size in SIZES:
        brain = rng.standard_normal((size, study.space.n_features), dtype=np.float32)
        score = rng.standard_normal((size, 1), dtype=np.float32)
        few, more = (cpu_seconds(partial(run_pyplsc, brain, score, n), repeats=1) for n in (5, 25))
        theirs += min(10, N_PARTICIPANTS // size) * (more - few) * 1000 / 20
    yield Row(
        f"`stability` command, {N_PARTICIPANTS} × {study.space.n_features:,}, one partition, "
        f"{N_CORES} cores ({memory:.2f} GB)",
        seconds,
        f"pyplsc, PLS alone, scaled up and divided by {N_CORES} cores",
        theirs / N_CORES,
    )
