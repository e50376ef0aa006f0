import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from benchmarks.false_positives.conditions import CONDITIONS
from benchmarks.false_positives.noise import Noise
from nipype_power.errors import InputError
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.glm_null import cluster_forming_r
from nipype_power.methods.group_contrast import group_contrast
from nipype_power.methods.regression import regress
from nipype_power.methods.resampling import sign_flips
from tests.checks import assert_rejects_at_alpha, correlated_noise

GROUPS = np.repeat(["a", "b"], [8, 20])


@given(st.integers(0, 999), st.floats(0.3, 3))
def test_one_feature_of_two_groups_gets_welchs_test(seed, spread):
    values = np.random.default_rng(seed).normal(size=28) * np.where(GROUPS == "a", spread, 1)
    result = group_contrast(values, "a - b", groups=GROUPS, n_permutations=0)
    known = stats.ttest_ind(values[:8], values[8:], equal_var=False)
    assert_allclose(result.robust_statistic, known.statistic)
    if 0.3 < values[:8].std() / values[8:].std() < 3:
        assert_allclose([result.errors.df, *result.p_uncorrected], [known.df, known.pvalue])


def test_a_slope_gets_hc2_errors_or_larger_ones(rng):
    ratios = []
    for _ in range(20):
        score = rng.normal(size=400)
        values = rng.normal(size=400) * np.exp(score / 2)
        known = sm.OLS(values, sm.add_constant(score)).fit(cov_type="HC2").tvalues[1]
        ratios.append(regress(values, score, n_permutations=0).robust_statistic[0] / known)
    assert 0.98 < min(ratios) <= max(ratios) < 1 + 1e-9


def test_families_get_the_test_of_their_means(rng):
    values = rng.normal(size=(12, 1)) + rng.normal(size=(12, 3))
    result = group_contrast(values.ravel(), families=np.repeat(np.arange(12), 3))
    assert_allclose(result.p_uncorrected, stats.ttest_1samp(values.mean(axis=1), 0).pvalue)


def test_named_sign_flips_refit_the_model(rng):
    brain, score, confound = rng.normal(size=(18, 7)), rng.random(18), rng.random(18)
    result = regress(brain, score, confounds=confound, n_permutations=40, relabeling="sign-flip")
    design = sm.add_constant(np.column_stack([confound, score]))
    residuals = sm.OLS(brain, design[:, :2]).fit().resid
    null = [
        max(abs(sm.OLS(signs * y, design).fit().tvalues[2]) for y in residuals.T)
        for signs in sign_flips(np.arange(18), 40, seed=0).all()
    ]
    assert_allclose(result.p_fwe, [(1 + np.sum(null >= t)) / 41 for t in abs(result.t)])


@pytest.mark.parametrize("condition", list(CONDITIONS))
def test_no_condition_raises_false_positives(rng, condition):
    noise, smallest = Noise(correlated_noise(rng, 600, 100)), []
    for seed in range(200):
        study = CONDITIONS[condition](noise, rng)
        fit = regress(study.brain, study.score, **study.model, n_permutations=19, seed=seed)
        smallest.append([fit.p_fwe.min(), fit.p_fdr.min()])
    p_fwe, p_fdr = np.transpose(smallest)
    assert_rejects_at_alpha(p_fwe)
    assert np.sum(p_fdr <= 0.05) <= stats.binom.isf(0.0005, 200, 0.05)


def test_equal_groups_of_unequal_noise_hold_their_rate(rng):
    groups, spread = np.repeat(["a", "b"], 10), np.repeat([4, 1], 10)[:, None]
    fits = [
        group_contrast(
            spread * rng.normal(size=(20, 300)), "a - b", groups=groups, n_permutations=19, seed=i
        )
        for i in range(200)
    ]
    assert np.mean([fit.p_fwe.min() <= 0.05 for fit in fits]) <= 0.075


def test_f_holds_without_sphericity(rng):
    values = rng.normal(size=(3, 20, 4000)) * np.array([5, 1, 1])[:, None, None]
    labels = {"participants": np.tile(np.arange(20), 3), "conditions": np.repeat(list("abc"), 20)}
    fit = group_contrast(values.reshape(60, -1), "a - b; b - c", **labels, n_permutations=0)
    assert_rejects_at_alpha(fit.p_uncorrected)


def test_equal_noise_keeps_the_detections_of_permutations(rng):
    found = np.zeros((2, 2))
    for seed in range(30):
        score, brain = rng.exponential(size=30), rng.normal(size=(30, 500))
        brain[:, :25] += 0.8 * score[:, None]
        old = {"relabeling": "permute", "standard_errors": "classical"}
        for row, options in enumerate([{}, old]):
            fit = regress(brain, score, n_permutations=199, seed=seed, **options)
            found[row] += np.sum(fit.p_fwe <= 0.05), np.sum(fit.p_fdr <= 0.05)
    assert (found[0] > 0.85 * found[1]).all()


@given(st.integers(0, 999), st.integers(1, 400), st.floats(0, 1.5))
def test_discoveries_are_those_of_the_fdr_map(seed, n_features, effect):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(12, n_features)) + effect * rng.random(n_features)
    fit = group_contrast(values, n_permutations=0)
    assert_array_equal(np.sort(fit.discoveries(0.05)), np.flatnonzero(fit.p_fdr <= 0.05))


def test_only_a_curved_confound_gets_its_rank_and_square(rng):
    motion, age, brain = rng.lognormal(size=200), rng.random(200), rng.normal(size=(200, 3))
    score, confounds = np.log(motion) + age + rng.normal(size=200), np.column_stack([age, motion])
    result = regress(brain, score, confounds=confounds, n_permutations=0)
    design = sm.add_constant(np.column_stack([score, confounds, stats.rankdata(motion), motion**2]))
    assert result.curved == (1,)
    assert_allclose(result.t, [sm.OLS(y, design).fit().tvalues[1] for y in brain.T])
    assert not regress(brain, score, confounds=confounds, curved_confounds=False).curved
    named = {"confounds": np.column_stack([score, confounds]), "confound_names": ["s", "a", "m"]}
    assert_allclose(group_contrast(brain, "s", **named, n_permutations=0).t, result.t)


def test_groups_that_differ_in_a_curve_get_it_removed(rng):
    confounds = rng.uniform(-2, 2, (80, 2))
    groups = np.where(confounds[:, 1] ** 2 + rng.normal(size=80) > 1.3, "a", "b")
    result = group_contrast(rng.normal(size=(80, 3)), "a - b", groups=groups, confounds=confounds)
    assert (result.curved, result.df) == ((1,), 80 - 6)


def test_straight_confounds_are_seldom_taken_for_curves(rng):
    confounds = rng.normal(size=(500, 50, 3))
    scores = confounds.sum(axis=2) + rng.normal(size=(500, 50))
    curved = [
        Confounds.of(50, c).with_curves(s).curved for c, s in zip(confounds, scores, strict=True)
    ]
    assert sum(map(bool, curved)) <= stats.binom.isf(0.001, 500, 0.02)


def test_one_family_is_refused(rng):
    with pytest.raises(InputError, match="one family"):
        regress(rng.normal(size=(10, 3)), np.arange(10), families=np.zeros(10))


def test_skew_that_the_map_shares_is_allowed_for(rng):
    fits = [
        group_contrast(rng.gamma(8, size=(25, 1000)) - 8, n_permutations=19, seed=seed)
        for seed in range(200)
    ]
    assert np.mean([fit.skew for fit in fits]) == pytest.approx(2 / 8**0.5 / 25**0.5, rel=0.15)
    assert np.mean([fit.p_fwe.min() <= 0.05 for fit in fits]) <= 0.075
    assert np.mean([fit.p_fdr.min() <= 0.05 for fit in fits]) <= 0.075
    assert group_contrast(rng.normal(1, 1, size=(25, 1000)), n_permutations=0).skew == 0


def test_a_relabeling_has_a_cluster_just_if_its_peak_passes_the_threshold():
    """Both must allow alike for the nuisance, which takes more of a noisy person's data."""
    rng, mask = np.random.default_rng(0), np.ones((4, 4, 4), dtype=bool)
    score, confounds = rng.normal(size=24), rng.normal(size=(24, 5))
    brain = rng.normal(size=(24, mask.size)) * np.where(np.arange(24) < 4, 8, 1)[:, None]
    result = regress(brain, score, confounds=confounds, mask=mask, cluster_p=0.1)
    passes = result.null_max_r > cluster_forming_r(0.1, result.df, 1, "both")
    assert 0.05 < passes.mean() < 0.95
    assert ((result.clusters.size_test.null[0] > 0) == passes).all()
