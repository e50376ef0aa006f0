import typing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from nipype_power.errors import InputError
from nipype_power.methods.decoding import decode, searchlight
from nipype_power.methods.decoding.local.result import join_parts
from nipype_power.methods.decoding.relabeling import relabel
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.options.decoding import Classifier
from tests.checks import assert_rejects_at_alpha

# scikit-learn fits these two one center at a time, which is slow; see test_everyday.py.
CLASSIFIERS = [name for name in typing.get_args(Classifier) if name not in ("svm", "logistic")]
SHEARED = np.array([[2, 0.7, 0, 5], [0, 2.5, 0.4, 0], [0.5, 0, 2, -9], [0, 0, 0, 1]])


def small_study(rng, shape=(5, 4, 7), n_classes=5, n_rows=87):
    """A mask with holes, unequal runs and classes, and voxels of unequal mean and variance."""
    mask = rng.random(shape) < 0.8
    runs = np.sort(np.arange(n_rows) % 3)
    labels = np.minimum(np.arange(n_rows) % (n_classes + 1), n_classes - 1)
    volumes = rng.standard_normal((n_rows, *shape))
    volumes += 0.4 * rng.standard_normal((n_classes, *shape))[labels]
    data = ndimage.gaussian_filter(volumes, (0, 0.5, 0.5, 0.5))[:, mask]
    return data * rng.uniform(1, 3, mask.sum()) + rng.normal(100, 1, mask.sum()), labels, runs, mask


def neighbors(mask, center, radius_mm):
    positions = np.argwhere(mask) @ SHEARED[:3, :3].T
    return np.linalg.norm(positions - positions[center], axis=1) <= radius_mm


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_matches_scikit_learn_in_every_fold(classifier, peer, rng):
    data, labels, runs, mask = small_study(rng)
    result = searchlight(
        data,
        labels,
        runs,
        mask=mask,
        affine=SHEARED,
        classifier=classifier,
        radius_mm=4.6,
        n_components=11,
    )
    for center in range(0, mask.sum(), 9):
        values = data[:, neighbors(mask, center, 4.6)]
        assert result.n_voxels[center] == values.shape[1]
        for run, found in enumerate(result.fold_accuracy[:, center]):
            test = runs == run
            predicted = peer(classifier, values[~test], labels[~test], values[test], 11)
            assert found == np.mean(predicted == labels[test])


@settings(max_examples=20)
@given(
    st.sampled_from(["pca-lda", "lda", "lw-lda", "gnb", "pooled-gnb"]),
    st.integers(2, 13),
    st.integers(1, 40),
    st.floats(2.6, 7),
    st.integers(0, 99),
)
def test_kernels_match_the_global_classifier_at_any_size(name, n_classes, count, radius, seed):
    data, labels, runs, mask = small_study(np.random.default_rng(seed), (4, 4, 5), n_classes, 131)
    shared = {"classifier": name, "n_components": count, "tolerance": seed % 2}
    result = searchlight(data, labels, runs, mask=mask, affine=SHEARED, radius_mm=radius, **shared)
    for center in range(0, mask.sum(), 11):
        values = data[:, neighbors(mask, center, radius)]
        expected = decode(values, labels, runs, n_permutations=0, n_bootstraps=2, **shared)
        assert result.accuracy[center] == expected.accuracy
        assert result.balanced_accuracy[center] == pytest.approx(expected.balanced_accuracy)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_permutations_are_whole_analyses_whatever_the_split(classifier, rng):
    data, labels, runs, mask = small_study(rng, (7, 2, 2))
    shared = {"mask": mask, "affine": SHEARED, "classifier": classifier, "n_components": 4}
    parts = [
        searchlight(data, labels, runs, n_permutations=3, part=(i, 3), num_threads=2, **shared)
        for i in range(3)
    ]
    result = join_parts(parts)
    relabelings = relabel(data, Scheme.of(len(data), labels, runs), 3, seed=0).labels
    maps = [
        searchlight(data, each, runs, **shared).balanced_accuracy for each in [labels, *relabelings]
    ]
    np.testing.assert_array_equal(result.balanced_accuracy, maps[0])
    np.testing.assert_array_equal(result.null_max_accuracy, np.max(maps[1:], axis=1))


def test_many_permutations_of_lda_take_a_shortcut_to_the_same_maps(rng):
    data, labels, runs, mask = small_study(rng, (4, 3, 4), n_classes=3)
    shared = {"mask": mask, "affine": SHEARED, "classifier": "lda", "shrinkage": 0.3}
    result = searchlight(data, labels, runs, n_permutations=45, **shared)
    relabelings = relabel(data, Scheme.of(len(data), labels, runs), 45, seed=0).labels
    maps = [
        searchlight(data, each, runs, **shared).balanced_accuracy for each in [labels, *relabelings]
    ]
    np.testing.assert_array_equal(result.balanced_accuracy, maps[0])
    np.testing.assert_array_equal(result.null_max_accuracy, np.max(maps[1:], axis=1))


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_constant_and_copied_voxels_give_no_nan(classifier, rng):
    data, labels, runs, _ = small_study(rng, (9, 3, 3))
    volumes = data[:, np.arange(81) // 2 % data.shape[1]].reshape(-1, 9, 3, 3)
    volumes[:, :5] = 7
    mask = np.ones((9, 3, 3), dtype=bool)
    shared = {"classifier": classifier, "n_components": 20}
    result = searchlight(
        volumes[:, mask], labels, runs, mask=mask, affine=np.eye(4), cube_voxels=3, **shared
    )
    assert result.constant.sum() == 45
    assert np.isfinite(result.accuracy).all()
    expected = decode(volumes[:, 6:].reshape(-1, 27), labels, runs, n_permutations=0, **shared)
    assert result.accuracy.reshape(mask.shape)[7, 1, 1] == expected.accuracy


def test_only_centers_with_enough_voxels_get_a_value(rng):
    mask = np.zeros((8, 2, 2), dtype=bool)
    mask[:3] = mask[7, 0, 0] = True
    centers = mask.copy()
    centers[0] = False
    arrays = rng.standard_normal((24, 13)), np.arange(24) % 2, np.arange(24) // 8
    shared = {"mask": mask, "affine": np.eye(4), "classifier": "nmc", "radius_mm": 1}
    some, every = searchlight(*arrays, centers=centers, **shared), searchlight(*arrays, **shared)
    assert np.isnan(some.accuracy).tolist() == [True] * 4 + [False] * 8 + [True]
    np.testing.assert_array_equal(some.accuracy[4:], every.accuracy[4:])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"radius_mm": 1.5}, "under one voxel"),
        ({"cube_voxels": 4}, "odd"),
        ({"cube_voxels": 3, "radius_mm": 5}, "not both"),
        ({"mask": np.ones((2, 2, 2))}, "columns of data"),
        ({"affine": np.zeros((4, 4))}, "invertible"),
        ({"centers": np.zeros((5, 4, 7))}, "overlap"),
    ],
)
def test_bad_geometry_is_refused(change, message, rng):
    data, labels, runs, mask = small_study(rng)
    with pytest.raises(InputError, match=message):
        searchlight(data, labels, runs, **{"mask": mask, "affine": SHEARED} | change)


@pytest.mark.slow
def test_family_wise_error_with_autocorrelated_noise(rng):
    mask = np.ones((3, 3, 3), dtype=bool)
    labels, runs = np.tile(np.arange(30), 4), np.repeat(np.arange(4), 30)
    shared = {"mask": mask, "affine": np.eye(4), "classifier": "nmc", "radius_mm": 1.5}
    p_values = []
    for seed in range(300):
        noise = ndimage.gaussian_filter1d(rng.standard_normal((120, 27)), 1.5, axis=0)
        found = searchlight(noise, labels, runs, tolerance=2, n_permutations=9, seed=seed, **shared)
        p_values.append(found.p_fwe.min())
    assert_rejects_at_alpha(p_values, 0.1)


@pytest.mark.parametrize(
    ("name", "kind", "settings"),
    [
        ("sphere_shrink_lda", "slice", {"classifier": "lda", "radius_mm": 8}),
        ("sphere_gnb", "slice", {"classifier": "gnb", "radius_mm": 8}),
        ("cube_pca_lda", "slice", {"cube_voxels": 5, "n_components": 10}),
        ("cube_gnb", "slice", {"classifier": "gnb", "cube_voxels": 5}),
        ("cube_nmc", "slice", {"classifier": "nmc", "cube_voxels": 5}),
        ("cube3d_shrink_lda", "25mm", {"classifier": "lda", "cube_voxels": 3}),
        ("cube3d_gnb", "25mm", {"classifier": "gnb", "cube_voxels": 3}),
        ("cube3d_nmc", "25mm", {"classifier": "nmc", "cube_voxels": 3}),
    ],
)
def test_reproduces_the_haxby_maps(name, kind, settings, haxby, reference):
    study = haxby(kind)
    result = searchlight(*study.arrays, **study.geometry, **settings)
    expected = reference("haxby_searchlight")[name][study.geometry["mask"]]
    np.testing.assert_allclose(result.accuracy, expected, rtol=0, atol=1e-12)
