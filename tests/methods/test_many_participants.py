import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nipype_power.methods import parallel, screening
from nipype_power.methods.group_contrast import group_contrast
from nipype_power.methods.pls import behavior_pls, bootstrap_sums, multiblock_pls, task_pls
from nipype_power.methods.regression import regress
from nipype_power.methods.resampling import FamilySums, bootstraps, permutations, sign_flips

FEW = {"n_permutations": 30, "n_bootstraps": 30}


def analyses(rng, n):
    """Return calls on ``n`` rows: families at three sites, or people in two conditions."""
    brain, scores, confounds = rng.normal(size=(n, 40)), *rng.normal(size=(2, n, 3))
    brain[:, 0] += scores[:, 0]
    families, person = rng.integers(n, size=n), np.arange(n) // 2
    related = {"confounds": confounds, "sites": families % 3, "families": families}
    paired = {"confounds": confounds, "participants": person, "conditions": np.arange(n) % 2}

    def fitted(result):
        return [result.p_fwe, result.null_max_r, [own.probability for own in result.forecasts]]

    def decomposed(result):
        return [result.p_values, result.p_fwe, result.standard_errors, result.design_intervals]

    return {
        "regress": lambda: fitted(regress(brain, scores[:, 0], n_permutations=30, **related)),
        "permuted": lambda: fitted(
            regress(brain, scores[:, 0], n_permutations=30, relabeling="permute", **related)
        ),
        "paired": lambda: fitted(group_contrast(brain, "0 - 1", n_permutations=30, **paired)),
        "behavior": lambda: decomposed(behavior_pls(brain, scores, **related, **FEW)),
        "task": lambda: decomposed(task_pls(brain, groups=person % 2, **paired, **FEW)),
        "multiblock": lambda: decomposed(multiblock_pls(brain, scores[:, 0], **paired, **FEW)),
    }


NAMES = ["regress", "permuted", "paired", "behavior", "task", "multiblock"]


@pytest.mark.parametrize("name", NAMES)
def test_the_size_of_blocks_changes_no_result(rng, monkeypatch, name):
    analysis = analyses(rng, 80)[name]
    whole = analysis()
    for module in (parallel, bootstrap_sums):
        monkeypatch.setattr(module, "BLOCK_BYTES", 4000)
    for found, expected in zip(analysis(), whole, strict=True):
        assert_allclose(found, expected, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("name", NAMES)
def test_no_array_has_a_row_and_a_column_for_each_participant(rng, name):
    n = 6000
    analyses(rng, 80)[name]()  # imports take memory too
    analysis = analyses(rng, n)[name]
    tracemalloc.start()
    try:
        analysis()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * n * n / 2


def test_draws_in_parts_continue_one_stream(rng, monkeypatch):
    families = rng.integers(20, size=31)

    def draw():
        return [
            sign_flips(families, 260, seed=1).all(),
            permutations(31, 260, seed=1, sites=families % 2, families=families).all(),
            bootstraps(31, 260, seed=1, strata=families % 2, families=families).all(),
        ]

    whole = draw()
    monkeypatch.setattr(parallel, "BLOCK_BYTES", 8 * 31 * 3)
    assert_array_equal(draw(), whole)


@settings(max_examples=20, deadline=None)
@given(st.lists(st.integers(0, 6), min_size=1, max_size=20))
def test_family_sums_match_bincount(labels):
    families, values = np.unique(labels, return_inverse=True)[1], np.arange(len(labels)) ** 2.0
    assert_array_equal(FamilySums(families)(values), np.bincount(families, values))


@pytest.mark.parametrize("n", [60, 5000])
def test_copies_are_found_among_few_and_many_maps(rng, n):
    maps = rng.normal(size=(n, 30))
    maps[[7, 30]] = maps[3]
    maps[[20, n - 1]] = maps[[3, 11]] + 1e-3
    maps[25] = maps[20]
    maps[40] = maps[12] + 0.05
    assert screening.screen_maps(maps).copies == {7: 3, 20: 3, 25: 3, 30: 3, n - 1: 11}
