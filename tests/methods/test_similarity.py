import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial import distance

from nipype_power.methods.similarity import map_similarity, penetration


@given(st.integers(0, 999), st.sampled_from(["both", "positive", "negative"]))
def test_matches_scipy_with_ties(seed, tail):
    maps = np.random.default_rng(seed).normal(0, 3, (3, 200)).round()
    result = map_similarity(maps, threshold=2, tail=tail)
    sides = {"positive": [maps > 2], "negative": [maps < -2], "both": [maps > 2, maps < -2]}[tail]
    active = np.hstack(sides)
    assert_allclose(result.spearman, stats.spearmanr(maps.T).statistic, atol=1e-12)
    assert_allclose(result.pearson, np.corrcoef(maps), atol=1e-12)
    assert_allclose(result.overlap.jaccard, 1 - distance.cdist(active, active, "jaccard"))
    assert_allclose(result.overlap.dice, 1 - distance.cdist(active, active, "dice"))
    assert (penetration(maps, threshold=2, tail=tail) == np.sum(sides, axis=1).max(axis=0)).all()


def test_matched_extent_ignores_scale(rng):
    one = rng.normal(size=500)
    overlap = map_similarity([one, 0.01 * one], extent=0.1).overlap
    assert overlap.shared.tolist() == [[50, 50], [50, 50]]


def test_unrelated_maps_overlap_by_chance(rng):
    result = map_similarity(rng.normal(size=(2, 100_000)), extent=0.2, tail="positive")
    assert result.overlap.dice[0, 1] == pytest.approx(0.2, abs=0.01)
    assert result.spearman[0, 1] == pytest.approx(0, abs=0.01)


def test_empty_and_constant_maps_have_no_similarity():
    result = map_similarity([[0, 1, 2], [0.1, 0.1, 0.1]])
    assert np.isnan(
        [result.overlap.jaccard[0, 1], result.spearman[0, 1], result.pearson[0, 1]]
    ).all()
