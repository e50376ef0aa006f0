"""The compiled loops of PLS at sizes that fill no whole step, and the sums built on them."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nipype_power.methods.pls import behavior_pls, kernels, multiblock_pls, task_pls
from nipype_power.methods.pls.fwe_map import SalienceTest

SHAPES = {
    "seed": st.integers(0, 2**16),
    "n_rows": st.integers(8, 40),
    "n_features": st.integers(1, 200),
    "dtype": st.sampled_from([np.float32, np.float64]),
}


def tolerance(dtype):
    return {"rtol": 1e3 * np.finfo(dtype).eps, "atol": 1e3 * np.finfo(dtype).eps}


@settings(max_examples=30, deadline=None)
@given(**SHAPES, n_segments=st.integers(1, 3))
def test_largest_ratios(seed, n_rows, n_features, dtype, n_segments):
    rng = np.random.default_rng(seed)
    brain, weights = rng.normal(size=(n_rows, n_features)), rng.normal(size=(12, n_rows))
    factors = rng.uniform(1, 2, (12, n_segments))
    variances = rng.uniform(1, 2, (2, n_segments, n_features))
    ratios = (weights @ brain) ** 2 / (factors @ variances)
    variances[..., 0] = ratios[..., 0] = 0
    arrays = weights, brain, factors, variances.reshape(-1, n_features)
    found = kernels.largest_ratios(*(own.astype(dtype) for own in arrays), slice(0, n_features))
    assert_allclose(found, ratios.max(axis=2), **tolerance(dtype))


@settings(max_examples=30, deadline=None)
@given(**SHAPES, n_effects=st.integers(1, 8), n_lvs=st.integers(1, 9))
def test_drawn_correlations_and_their_rotation(seed, n_rows, n_features, dtype, n_effects, n_lvs):
    rng = np.random.default_rng(seed)
    brain, scores = rng.normal(size=(n_rows, 3 + n_features)), rng.normal(size=(n_rows, n_effects))
    drawn = np.hstack([np.tile(range(4), (5, 1)), rng.integers(n_rows, size=(5, n_rows))])
    weights = np.array([np.bincount(rows, minlength=n_rows) / len(rows) for rows in drawn])
    z = [(scores - scores[rows].mean(axis=0)) / scores[rows].std(axis=0) for rows in drawn]
    both = [np.corrcoef(scores[rows].T, brain[rows, 3:].T) for rows in drawn]
    expected = np.array(both)[:, :n_effects, n_effects:].transpose(1, 0, 2)
    brain[:, -1], expected[..., -1] = 0.1, 0

    draws = kernels.held_rows_first(weights, weights * np.transpose(z, (2, 0, 1)), dtype)
    found = np.full((n_effects, 5, kernels.whole_steps(n_features)), np.nan, dtype)
    kernels.drawn_correlations(brain.astype(dtype), 3, draws, 100 * np.finfo(dtype).eps, found)
    assert_allclose(found[..., :n_features], expected, **tolerance(dtype))
    rotation = rng.normal(size=(n_lvs, n_effects))
    rotated = kernels.rotate(found, rotation.astype(dtype))[..., :n_features]
    assert_allclose(rotated, np.tensordot(rotation, expected, 1), **tolerance(dtype))


@pytest.mark.parametrize("n_bootstraps", [20, 200], ids=["fewer draws than rows", "more"])
@pytest.mark.parametrize("method", [task_pls, partial(multiblock_pls, behavior=np.sin(range(90)))])
def test_a_constant_feature_has_no_bootstrap_ratio(method, n_bootstraps):
    brain = np.random.default_rng(0).normal(50, 1, (90, 10)).astype(np.float32)
    brain[:, 7] = 3
    person, condition = np.divmod(np.arange(90), 3)
    cells = {"participants": person, "conditions": condition, "groups": person // 15}
    result = method(brain, **cells, n_permutations=0, n_bootstraps=n_bootstraps)
    assert not result.bootstrap_ratios[7].any()
    assert result.bootstrap_ratios[6].all()


def test_only_the_second_null_has_the_clear_effects_taken_out(monkeypatch):
    rng, nulls, p_values = np.random.default_rng(0), [], SalienceTest.p_values
    score = rng.normal(size=60)
    brain = rng.normal(size=(60, 50)) + 3 * score[:, None]

    def recorded(test, saliences, maxima):
        nulls.append(maxima)
        return p_values(test, saliences, maxima)

    monkeypatch.setattr(SalienceTest, "p_values", recorded)
    behavior_pls(brain, score, n_permutations=99, n_bootstraps=0)
    ((plain, narrowed),) = nulls
    assert (plain > 1.1 * narrowed).all()


def test_split_half_reliability_is_the_mean_over_all_splits():
    rng = np.random.default_rng(0)
    brain, scores = rng.normal(size=(20, 30)), rng.normal(size=(20, 3))
    splits = rng.permuted(np.tile(np.arange(20) < 10, (40, 1)), axis=1)
    run = partial(behavior_pls, brain, scores, n_permutations=0, n_bootstraps=0, n_folds=0)
    parts = [run(splits=some).split_half for some in np.split(splits, 4)]
    assert_allclose(run(splits=splits).split_half, np.mean(parts, axis=0))
