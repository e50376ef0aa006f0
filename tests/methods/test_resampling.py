import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from nipype_power.errors import InputError
from nipype_power.methods.folds import make_folds
from nipype_power.methods.resampling import bootstraps, permutations


def families_and_sites(seed):
    rng = np.random.default_rng(seed)
    families = rng.permutation(np.repeat(np.arange(20), rng.integers(1, 4, 20)))
    return families, np.where(rng.random(len(families)) < 0.1, 2, families % 2)


@given(st.integers(0, 999))
def test_permutations_keep_sites_and_families(seed):
    families, sites = families_and_sites(seed)
    orders = permutations(len(sites), 20, seed=seed, sites=sites, families=families).all()
    assert len(np.unique(orders, axis=0)) == 20
    for order in orders:
        assert_array_equal(np.sort(order), np.arange(len(sites)))
        assert_array_equal(sites[order], sites)
        assert_array_equal(families[order] == families[order, None], families == families[:, None])


def test_permutations_are_uniform_and_extend_each_other():
    many = permutations(3, 6000, seed=0).all()
    counts = np.unique(many, axis=0, return_counts=True)[1]
    assert len(counts) == 6
    assert np.abs(counts - 1000).max() < 100
    assert_array_equal(permutations(3, 300, seed=0).all(), many[:300])


def test_nothing_to_permute_is_an_error():
    with pytest.raises(InputError, match="trade places"):
        permutations(4, 10, seed=0, sites=range(4))


@given(st.integers(0, 999))
def test_bootstraps_draw_whole_families_within_strata(seed):
    families, _ = families_and_sites(seed)
    counts = bootstraps(len(families), 10, seed=seed, families=families, strata=families < 5).all()
    per_family = counts[:, np.unique(families, return_index=True)[1]]
    assert_array_equal(counts, per_family[:, families])
    assert (per_family[:, :5].sum(axis=1) == 5).all()
    assert (per_family.sum(axis=1) == 20).all()


def test_bootstraps_keep_a_rare_score_varying():
    assert bootstraps(8, 500, seed=0, varying=np.eye(8)[:, :1] - 0.1).all()[:, 0].min() == 1


@given(st.integers(10, 80), st.integers(2, 10), st.integers(0, 999))
def test_folds_are_even_and_stratified(n_rows, n_folds, seed):
    strata = np.arange(n_rows) % 3
    folds = make_folds(n_rows, n_folds, seed=seed, strata=strata)
    for rows in (slice(None), strata == 0, strata == 1):
        assert np.ptp(np.bincount(folds[rows], minlength=n_folds)) <= 1


@given(st.integers(0, 999))
def test_folds_keep_families_whole(seed):
    families, _ = families_and_sites(seed)
    folds = make_folds(len(families), 5, seed=seed, families=families)
    assert len(set(zip(families, folds, strict=True))) == 20
    assert set(folds) == set(range(5))
