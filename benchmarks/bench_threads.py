"""Searchlights on two threads beside one, by the wall clock. Needs two idle cores."""

import timeit
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.bench_decoding import DESIGNS
from benchmarks.timing import Row
from nipype_power.methods.decoding import searchlight

_SHARES = {"gnb": 3, "nmc": 1, "lda": 9, "pca-lda": 18}  # of the centers, for a few seconds' work


def compare() -> Iterator[Row]:
    rng, mask = np.random.default_rng(0), np.ones((24, 24, 24), dtype=bool)
    labels, runs = DESIGNS["8 runs × 150 classes"]
    data = rng.standard_normal((len(labels), mask.size), dtype=np.float32)
    for classifier, share in _SHARES.items():
        run = partial(
            searchlight, data, labels, runs, mask=mask, affine=np.eye(4), classifier=classifier
        )
        run(part=(0, 1000))  # loads the kernels
        two, one = (
            timeit.timeit(partial(run, part=(0, share), num_threads=n), number=1) for n in (2, 1)
        )
        yield Row(f"Searchlight, {classifier}, two threads", two, "one thread", one)
