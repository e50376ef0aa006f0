"""Permutation regression beside nilearn."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from nilearn.mass_univariate import permuted_ols

from benchmarks.timing import Row, cpu_seconds
from nipype_power.methods.regression import regress


def compare() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for n, n_features, n_confounds in [(80, 60_000, 0), (80, 60_000, 2), (500, 20_000, 5)]:
        brain = rng.standard_normal((n, n_features), dtype=np.float32)
        score = rng.standard_normal((n, 1), dtype=np.float32)
        confounds = rng.standard_normal((n, n_confounds), dtype=np.float32) if n_confounds else None
        yield Row(
            f"Regression, {n} × {n_features:,}, {n_confounds} confounds, 1000 permutations",
            cpu_seconds(partial(_fwe_map, brain, score, confounds)),
            "nilearn `permuted_ols`",
            cpu_seconds(partial(permuted_ols, score, brain, confounds, n_perm=1000), repeats=1),
        )


def _fwe_map(brain: np.ndarray, score: np.ndarray, confounds: np.ndarray | None) -> np.ndarray:
    return regress(brain, score, confounds=confounds).p_fwe
