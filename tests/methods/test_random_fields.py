import json
import re
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import ndimage, stats

from nipype_power.errors import InputError
from nipype_power.methods.random_fields import (
    SearchVolume,
    ec_densities,
    estimate_fwhm,
    estimate_smoothness,
    resel_counts,
)

REFERENCE = Path(__file__).parent / "reference" / "power"
SHAPE = np.array([40, 44, 36])
ELLIPSOID = (((np.indices(SHAPE).T - (SHAPE - 1) / 2) / [17, 19, 15]) ** 2).sum(axis=-1).T <= 1


def rows(name):
    return list(pd.read_csv(REFERENCE / f"{name}.tsv", sep="\t").itertuples())


def numerator(row):
    return row.df1 if row.stat == "F" else None


def noise(rng, n, fwhm, mask=ELLIPSOID):
    sigma = np.array(fwhm) / np.sqrt(8 * np.log(2))
    white = (rng.standard_normal(mask.shape) for _ in range(n))
    fields = np.array([ndimage.gaussian_filter(w, sigma, mode="wrap", truncate=5) for w in white])
    return fields[:, mask] / fields.std()


def test_resel_counts_match_spm():
    masks = np.load(REFERENCE / "masks.npz")
    for row in rows("resels_spm"):
        found = resel_counts(masks[row.mask], [row.fwhm_x, row.fwhm_y, row.fwhm_z])
        assert_allclose(found, [row.R0, row.R1, row.R2, row.R3], rtol=1e-9)


def test_densities_match_nipy():
    for row in rows("ec_density_nipy"):
        expected = [row.rho0, row.rho1, row.rho2, row.rho3]
        assert_allclose(ec_densities(row.u, row.df2, numerator(row)), expected, rtol=1e-6)


def test_thresholds_and_p_match_spm():
    for row in rows("thresholds_spm"):
        resels, k = np.array([row.R0, row.R1, row.R2, row.R3]), numerator(row)
        volume = SearchVolume(resels, row.voxels)
        found = [
            volume.rft_threshold(row.df2, row.alpha, k),
            volume.bonferroni_threshold(row.df2, row.alpha, k),
            volume.threshold(row.df2, alpha=row.alpha, numerator_df=k, tail="positive"),
            SearchVolume(resels, 10**30).p_fwe(
                1.1 * row.u_rft, row.df2, numerator_df=k, tail="positive"
            ),
        ]
        assert_allclose(found, [row.u_rft, row.u_bonferroni, row.u_min, row.p_rft_at_1p1u], 1e-6)


def test_real_spm_analyses_match_to_their_printed_digits(real_data):
    folder = real_data / "rft_reference"
    analyses = json.loads((folder / "spm" / "reference.json").read_text())
    expected = {
        "spm_group_ols": "8.975",
        "spm_covariate": "10.182",
        "spm_non_sphericity": "37.909",
        "spm_default": "5.310",
        "spm_thr_voxelfwep05": "5.310",
        "spm_con_f": "30.187",
        "spm_full_example001": "4.85242",
    }
    for name, printed in expected.items():
        analysis = analyses[name]
        mask = nib.load(folder / analysis["mask"]).get_fdata() > 0
        volume = SearchVolume.of(mask, analysis["fwhm_voxels"])
        assert_allclose(volume.resels, analysis["resel_counts"], rtol=1e-6)
        k = 1 if re.search("sphericity|con_f", name) else None
        found = volume.threshold(analysis["error_df"], alpha=0.05, numerator_df=k, tail="positive")
        assert f"{found:.{len(printed.partition('.')[2])}f}" == printed


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    shape=st.tuples(*[st.integers(1, 30)] * 3),
    fwhm=st.floats(0.5, 12),
    df=st.integers(2, 3000),
    k=st.sampled_from([None, 1, 2, 5]),
    tail=st.sampled_from(["both", "positive"]),
)
def test_p_is_monotone_bounded_and_agrees_with_the_threshold(shape, fwhm, df, k, tail):
    volume = SearchVolume.of(np.ones(shape), fwhm)
    threshold = volume.threshold(df, alpha=0.05, numerator_df=k, tail=tail)
    assert volume.p_fwe(threshold, df, numerator_df=k, tail=tail) == pytest.approx(0.05, rel=1e-5)
    values = np.linspace(0, 2 * threshold, 200)
    p = volume.p_fwe(values, df, numerator_df=k, tail=tail)
    single = stats.f.sf(values, k, df) if k else stats.t.sf(values, df) * (1 + (tail == "both"))
    assert (np.diff(p) <= 1e-12).all()
    assert (p >= single * (1 - 1e-9)).all()
    assert (p[1:] <= volume.n_voxels * single[1:] * (1 + 1e-9)).all()


def test_tails_and_values_that_are_not_finite():
    volume = SearchVolume.of(ELLIPSOID, 4)
    t = np.array([-7, 7, np.nan, np.inf])
    p = volume.p_fwe(7, 20, tail="positive")
    assert_allclose(volume.p_fwe(t, 20), [2 * p, 2 * p, 1, 0], atol=1e-20)
    assert_allclose(volume.p_fwe(t, 20, tail="negative"), [p, 1, 1, 1])


@pytest.mark.slow
def test_family_wise_error_is_controlled(rng):
    mask = np.ones((20, 20, 20), dtype=bool)
    pool, errors = noise(rng, 600, 5, mask), []
    for _ in range(400):
        sample = pool[rng.choice(len(pool), 30, replace=False)] * rng.choice([-1, 1], (30, 1))
        t = sample.mean(axis=0) / sample.std(axis=0, ddof=1) * np.sqrt(30)
        volume = SearchVolume.of(mask, estimate_fwhm(sample - sample.mean(axis=0), mask, 29))
        errors.append(volume.p_fwe(np.abs(t).max(), 29) <= 0.1)
    assert 0.025 <= np.mean(errors) <= 0.12


@pytest.mark.parametrize("row", rows("smoothness_spm"), ids=lambda row: str(row.seed))
def test_fwhm_is_within_three_percent(row):
    truth = [row.true_x, row.true_y, row.true_z]
    fields = noise(np.random.RandomState(row.seed), row.n, truth)
    found = estimate_smoothness(fields - fields.mean(axis=0), ELLIPSOID, row.n - 1)
    assert_allclose(found.fwhm, truth, rtol=0.03)
    assert found.correlation(np.array(1.0)) == pytest.approx(0.25, abs=0.03)


def test_long_tail_and_global_shift_are_recovered(rng):
    fields = np.sqrt(0.6) * noise(rng, 30, 2.5) + np.sqrt(0.4) * noise(rng, 30, 8)
    found = estimate_smoothness(fields, ELLIPSOID, 30)
    lags = np.arange(1, 8)
    truth = 0.6 * 0.25 ** ((lags / 2.5) ** 2) + 0.4 * 0.25 ** ((lags / 8) ** 2)
    assert_allclose(found.correlation(lags / found.fwhm.mean()), truth, atol=0.025)
    assert found.global_share < 0.03
    shifted = fields + 0.5 * rng.choice([-1, 1], (30, 1))
    share = (shifted.mean(axis=1) ** 2).mean() / (shifted**2).mean()
    assert_allclose(estimate_smoothness(shifted, ELLIPSOID, 30).global_share, share, rtol=0.1)


def test_scale_empty_columns_slices_and_many_rows(rng):
    mask = np.ones((30, 30, 1), dtype=bool)
    fields = noise(rng, 400, 3, mask).astype(np.float32)
    fields *= rng.uniform(1e-20, 1e-18, 900).astype(np.float32)
    fields[:, ::7] = 0
    assert_allclose(estimate_fwhm(fields, mask, 400), 3, rtol=0.02)
    assert estimate_fwhm(rng.standard_normal((20, 900)), mask, 20).max() < 0.7
    assert np.isfinite(estimate_smoothness(fields[:, 1:2], mask[:1, :1], 400).fwhm).all()
    with pytest.raises(InputError, match="900 voxels"):
        estimate_fwhm(fields[:, 1:], mask, 400)
