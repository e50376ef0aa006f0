import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, signal, stats

from nipype_power.errors import InputError
from nipype_power.methods.first_level import (
    design_variance,
    fit_run,
    run_weights,
)
from nipype_power.methods.first_level.model import cosine_drifts
from nipype_power.methods.smoothing import masked_smoother
from tests.checks import assert_rejects_at_alpha

CONTRASTS = np.array([[1.0, -1, 0, 0], [0, 0.5, 0, 0]])


def make_run(rng, n_volumes=60, n_voxels=700, rho=0.4):
    design = np.c_[rng.standard_normal((n_volumes, 3)), np.ones(n_volumes)]
    noise = signal.lfilter([1], [1, -rho], rng.standard_normal((n_volumes, n_voxels)), axis=0)
    return noise, design


@pytest.mark.parametrize("noise_model", ["ar1", "ols"])
def test_equals_least_squares_on_whitened_data(rng, noise_model):
    noise, design = make_run(rng)
    bold = noise + design @ rng.standard_normal((4, noise.shape[1]))
    fit = fit_run(bold, design, CONTRASTS, noise_model=noise_model)
    for voxel in (0, 333, 699):
        residuals = sm.OLS(bold[:, voxel], design).fit().resid
        rho = sm.tsa.acf(residuals, adjusted=True)[1] * (noise_model == "ar1")
        whiten = np.eye(60) - np.trunc(100 * rho) / 100 * np.eye(60, k=-1)
        expected = sm.OLS(whiten @ bold[:, voxel], whiten @ design).fit().t_test(CONTRASTS)
        np.testing.assert_allclose(fit.effect[:, voxel], expected.effect)
        np.testing.assert_allclose(fit.variance[:, voxel], expected.sd**2)
        assert fit.df == expected.df_denom


def test_a_long_run_with_few_regressors_is_near_its_level(rng):
    noise, design = make_run(rng, 300, 2000)
    design[:, 0] = np.arange(300) // 10 % 2
    fit = fit_run(noise, design, [1, 0, 0, 0])
    assert_rejects_at_alpha(2 * stats.t.sf(abs(fit.effect[0]) / fit.variance[0] ** 0.5, fit.df))


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.floats(1e-6, 1e6), st.integers(0, 99))
def test_scale_repeats_and_threads_change_nothing(scale, seed):
    bold, design = make_run(np.random.default_rng(seed))
    expected = fit_run(bold, design, CONTRASTS)
    wider = np.c_[design * [1, 1, scale, 1], design[:, 2], np.zeros(60)]
    fit = fit_run(bold, wider, np.pad(CONTRASTS, ((0, 0), (0, 2))), num_threads=2)
    np.testing.assert_allclose(fit.effect, expected.effect, atol=1e-10)
    np.testing.assert_allclose(fit.variance, expected.variance)


def test_contrasts_that_cannot_be_estimated(rng):
    bold, design = make_run(rng)
    design[:, 0] = design[:, 2]
    assert np.isinf(design_variance(design, CONTRASTS)).tolist() == [True, False]
    with pytest.raises(InputError, match="cannot estimate"):
        fit_run(bold, design, CONTRASTS)


def test_sessions_weigh_equally_and_poor_runs_not_at_all():
    variances = np.array([[1, 1], [2, np.inf], [1, 500], [3, 1]])
    expected = np.array([[1, 3], [1, 0], [1, 0], [3, 3]]) / 6
    np.testing.assert_allclose(run_weights(variances, list("aaab")), expected)


def test_smoothing_equals_scipy(rng):
    volume = rng.standard_normal((9, 14, 11)).astype(np.float32)
    mask = np.pad(rng.random((6, 9, 9)) < 0.6, ((0, 3), (2, 3), (1, 1)))
    sigma = np.array([1.0, 0.5, 2.0])
    smooth = masked_smoother(mask, sigma * 2.354820045)
    np.testing.assert_allclose(
        smooth(volume), ndimage.gaussian_filter(volume, sigma)[mask], atol=1e-6
    )
    assert np.array_equal(masked_smoother(mask, np.zeros(3))(volume), volume[mask])


@settings(deadline=None, max_examples=25)
@given(st.integers(20, 400), st.sampled_from([0.72, 2, 2.5]), st.sampled_from([0, 1 / 128, 0.01]))
def test_drifts_equal_those_of_nilearn(n_volumes, repetition_time, high_pass):
    from nilearn.glm.first_level import make_first_level_design_matrix

    times = (np.arange(n_volumes) + 0.5) * repetition_time
    expected = make_first_level_design_matrix(times, high_pass=high_pass).drop(columns="constant")
    np.testing.assert_allclose(cosine_drifts(times, high_pass), expected, atol=1e-12)
