"""The interval of the balanced accuracy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from nipype_power.methods.decoding import decode
from nipype_power.methods.decoding.accuracy import cross_validated_accuracy, pooled_accuracy
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.options.decoding import ClassificationOptions

SETTINGS = {"n_bootstraps": 250, "alpha": 0.05, "seed": 0}
OPTIONS = ClassificationOptions(n_bootstraps=250)


def coverage(estimate, truth):
    return np.mean((estimate[1] <= truth) & (truth <= estimate[2]))


@pytest.mark.parametrize("n_right", [0, 3, 10])
def test_runs_that_agree_give_the_exact_binomial_interval(n_right):
    run, trial = np.divmod(np.arange(40), 10)
    _, *limits = pooled_accuracy(trial < n_right, run, 0 * run, **SETTINGS)
    np.testing.assert_allclose(limits, stats.binomtest(4 * n_right, 40).proportion_ci())


@given(st.integers(0, 999), st.integers(2, 9), st.sampled_from([0, 0.02, 0.5, 0.98, 1]))
def test_the_interval_has_a_width_and_holds_its_estimate(seed, n_runs, accuracy):
    rng = np.random.default_rng(seed)
    runs, trial = np.divmod(np.arange(10 * n_runs), 10)
    scheme = Scheme.of(len(runs), trial < 3, runs)
    correct = rng.random(len(runs)) < accuracy
    value, low, high = cross_validated_accuracy(correct, scheme, OPTIONS, seed=0)
    assert 0 <= low <= value <= high <= 1
    assert high - low > 0.03


@pytest.mark.parametrize("truth", [0.03, 0.6, 0.9, 0.97])
def test_it_covers_though_runs_differ_and_blocks_fail_whole(truth, rng):
    blocks = np.arange(240) // 5
    runs = blocks // 8
    of_run = rng.beta(20 * truth, 20 * (1 - truth), (500, 6))
    correct = rng.random((500, 48))[:, blocks] < of_run[:, runs]
    found = pooled_accuracy(correct, runs, blocks % 2, independent=True, n_blocks=48, **SETTINGS)
    assert coverage(found, truth) > 0.92


def test_relatives_count_as_one(rng):
    people = np.arange(120)
    correct = np.repeat(rng.random(30) < 0.7, 4)
    apart, together = (
        cross_validated_accuracy(
            correct,
            Scheme.of(120, people // 4 % 2, people, people // 24, None, kin),
            OPTIONS,
            seed=0,
        )
        for kin in (None, people // 4)
    )
    assert together.high - together.low > 1.7 * (apart.high - apart.low)


def test_always_guessing_the_larger_class_scores_chance(rng):
    people = np.arange(80)
    result = decode(rng.normal(size=(80, 1)), people % 5 == 0, people, sessions=people // 10)
    assert result.accuracy > 0.75
    assert result.interval[0] < result.chance == 0.5 < result.interval[1]
    assert result.null_accuracy.mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("effect", [0, 0.5, 1.2])
def test_it_covers_though_folds_share_training_runs(effect, rng):
    labels, runs = np.tile(np.arange(40), 6), np.repeat(np.arange(6), 40)
    response = effect * rng.standard_normal((40, 30))[labels]
    settings = {"classifier": "nmc", "n_permutations": 0, "n_bootstraps": 250}
    noise = rng.normal(size=(200, 240, 30))
    found = np.transpose(
        [decode(response + own, labels, runs, **settings).balanced for own in noise]
    )
    assert coverage(found, found[0].mean()) > 0.9
