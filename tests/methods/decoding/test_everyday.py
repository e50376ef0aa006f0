"""Lags, confounds, cross-decoding, other classifiers and listed neighborhoods."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB

from nipype_power.errors import InputError
from nipype_power.methods.decoding import decode, searchlight
from nipype_power.methods.decoding.generalization import cross_decode
from nipype_power.methods.decoding.local.result import join_parts
from nipype_power.methods.folds import make_folds

QUICK = {"classifier": "gnb", "n_bootstraps": 20}


def lagged_study(rng, effect, n_runs=6):
    """Each trial has three volumes, of which only the last holds its pattern."""
    labels = rng.permuted(np.tile([0, 1, 2], (n_runs, 4)), axis=1).ravel()
    lags = 3 * np.arange(len(labels)) + np.arange(3)[:, None]
    data = rng.normal(size=(lags.size, 20))
    data[lags[2]] += effect * rng.normal(size=(3, 20))[labels]
    return data, labels, np.repeat(np.arange(n_runs), 12), lags


def test_the_lag_that_holds_the_patterns_is_chosen(rng):
    data, labels, runs, lags = lagged_study(rng, 1)
    chosen = decode(data, labels, runs, lags=lags, n_permutations=19, **QUICK)
    fixed = [decode(data[rows], labels, runs, n_permutations=19, **QUICK) for rows in lags]
    assert chosen.fold_lags.tolist() == [2] * 6
    np.testing.assert_array_equal(chosen.predicted, fixed[2].predicted)
    np.testing.assert_allclose(chosen.lag_accuracy.value, [f.balanced_accuracy for f in fixed])
    assert chosen.p_value == 0.05


@pytest.mark.parametrize("gain", [0, 3])
def test_a_fold_chooses_without_its_test_run_and_the_null_chooses_anew(gain, rng, monkeypatch):
    monkeypatch.setattr("nipype_power.methods.decoding.lags.CLEAR_GAIN", gain)
    data, labels, runs, lags = lagged_study(rng, 0)
    settings = {"lags": lags, "n_permutations": 9, "classifier": "gnb"}
    first = decode(data, labels, runs, **settings)
    assert first.fold_lags.any() == (gain == 0)
    mapped = searchlight(data, labels, runs, neighborhoods=[np.arange(20)], **settings)
    np.testing.assert_allclose(mapped.null_max_accuracy, first.null_accuracy)
    np.testing.assert_allclose(mapped.accuracy, first.accuracy)
    for lag in range(3):
        changed = data.copy()
        changed[lags[lag, runs == 0]] += 50 * rng.normal(size=(3, 20))[labels[runs == 0]]
        assert decode(changed, labels, runs, **settings).fold_lags[0] == first.fold_lags[0]


def test_very_large_data_still_find_their_lag(rng, monkeypatch):
    monkeypatch.setattr("nipype_power.methods.decoding.lags.LARGEST_EXACT_PCA", 12)
    data, labels, runs, lags = lagged_study(rng, 1)
    assert (decode(data, labels, runs, lags=lags, n_permutations=0, **QUICK).fold_lags == 2).all()


def test_any_estimator_predicts_as_in_scikit_learn(rng):
    data, labels, runs, lags = lagged_study(rng, 0.3)
    data, model = data[lags[2]], RidgeClassifier(30)
    expected = cross_val_predict(model, data, labels, groups=runs, cv=LeaveOneGroupOut())
    found = decode(data, labels, runs, classifier=model, n_permutations=0)
    np.testing.assert_array_equal(found.predictions, expected)
    mapped = searchlight(data, labels, runs, classifier=model, neighborhoods=[np.arange(20)])
    assert mapped.accuracy[0] == found.accuracy
    with pytest.raises(InputError, match="scikit-learn classifier"):
        decode(data, labels, runs, classifier=RidgeClassifier)


@pytest.mark.parametrize("classifier", ["svm", "logistic"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_searchlights_of_scikit_learns_classifiers(classifier, n_classes, peer, rng):
    labels, runs = np.arange(36) % n_classes, np.arange(36) // 12
    data = rng.normal(size=(36, 8)) + 0.5 * labels[:, None]
    sets = [np.arange(5), np.arange(2, 8)]
    found = searchlight(data, labels, runs, neighborhoods=sets, classifier=classifier)
    for (fold, center), accuracy in np.ndenumerate(found.fold_accuracy):
        own, rows = data[:, sets[center]], runs != fold
        expected = peer(classifier, own[rows], labels[rows], own[~rows], 1)
        assert accuracy == np.mean(expected == labels[~rows])


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from(["gnb", "nmc", "lda", "pca-lda"]))
def test_any_overlapping_sets_equal_decoding_each_alone(seed, classifier):
    rng = np.random.default_rng(seed)
    data, labels, runs, lags = lagged_study(rng, 0.3, n_runs=3)
    arrays = data[lags[2]], labels, runs
    sets = [rng.choice(20, rng.integers(4, 12), replace=False) for _ in range(30)]
    shared = {"classifier": classifier, "n_components": 3, "n_permutations": 2}
    shared["relabeling"] = "permute"  # how labels rotate depends on all the features
    listed = {"neighborhoods": sets, "n_null_maps": 2, **shared}
    together = searchlight(*arrays, coordinates=rng.normal(size=(30, 3)), **listed)
    apart = join_parts([searchlight(*arrays, part=(i, 2), **listed) for i in range(2)])
    np.testing.assert_allclose(together.all_maps, apart.all_maps, atol=1e-6)
    for center in rng.choice(30, 3):
        alone = decode(arrays[0][:, sets[center]], labels, runs, n_bootstraps=2, **shared)
        expected = [alone.balanced_accuracy, *alone.null_accuracy]
        np.testing.assert_allclose(together.all_maps[:, center], expected, atol=1e-6)


def test_confounds_are_fitted_on_the_training_people(rng):
    people, motion = np.arange(120), rng.gamma(2, size=120)
    labels = motion > np.median(motion)
    data = rng.normal(size=(120, 30)) + np.outer(motion, rng.normal(size=30))
    design = {
        "labels": labels,
        "runs": people,
        "sessions": make_folds(120, 5, seed=0, strata=labels),
    }
    assert decode(data, **design, n_permutations=19, **QUICK).p_value == 0.05
    found = decode(data, **design, confounds=motion, n_permutations=19, n_voxels=0, **QUICK)
    assert found.interval[0] < 0.5
    columns = found.scheme.confounds.columns
    for rows in found.scheme.training:
        rest = data - LinearRegression().fit(columns[rows], data[rows]).predict(columns)
        expected = GaussianNB().fit(rest[rows], labels[rows]).predict(rest[~rows])
        np.testing.assert_array_equal(found.predictions[~rows], expected)
    mapped = searchlight(
        data, **design, confounds=motion, classifier="gnb", neighborhoods=[np.arange(30)]
    )
    assert mapped.accuracy[0] == found.accuracy
    data[:, :3] += 3 * (other := people % 2 == 0)[:, None]
    kept = decode(
        data, **design | {"labels": other}, confounds=motion, n_voxels=3, n_permutations=0
    )
    assert kept.balanced_accuracy > 0.9


@pytest.mark.parametrize("in_same_runs", [False, True])
def test_each_direction_of_cross_decoding_equals_scikit_learn(in_same_runs, rng):
    labels, runs = np.tile([0, 1], 72), np.repeat(np.arange(6), 24)
    seen = np.arange(144) % 4 < 2 if in_same_runs else runs < 3
    contexts = np.where(seen, "seen", "imagined")
    data = rng.normal(size=(144, 10)) + 0.7 * labels[:, None]
    for own in cross_decode(data, labels, runs, contexts, n_permutations=19, **QUICK):
        expected = []
        for run in np.unique(runs[contexts == own.tested_on]):
            rows = (contexts == own.trained_on) & (runs != run)
            tested = data[(contexts == own.tested_on) & (runs == run)]
            expected += GaussianNB().fit(data[rows], labels[rows]).predict(tested).tolist()
        assert own.predicted.tolist() == expected
        assert own.p_value == 0.05
    with pytest.raises(InputError, match="Class 2 does not occur in 'imagined'"):
        cross_decode(data, np.where(seen & (np.arange(144) % 24 == 0), 2, labels), runs, contexts)
