from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import ndimage, stats

from benchmarks.validate_power import POPULATIONS, experiment
from nipype_power.errors import InputError
from nipype_power.methods.power import fit_pilot, power_from_pilot, typical_smoothness
from nipype_power.methods.power.ball_effects import calibrated_effects
from nipype_power.methods.power.held_out import named_effects, selected_effects
from nipype_power.methods.power.places import peak_places, region_places
from nipype_power.methods.power.sample import PilotSample
from nipype_power.methods.power.sensitivity import influential_participant
from nipype_power.options.power import PowerOptions
from nipype_power.simulate.fields import brain_space, smooth_fields

SPACE = brain_space(6)
QUICK = PowerOptions(n_draws=1000, sizes=(40,), max_n=100)
BLOB = np.linalg.norm(np.argwhere(SPACE.mask) - [8, 14, 12], axis=1) < 4.5


@pytest.fixture(scope="module")
def noise():
    return smooth_fields(SPACE, 60, 13, np.random.default_rng(0))


@pytest.fixture(scope="module")
def pilot(noise):
    return fit_pilot(noise[:16] + 0.9 * BLOB, SPACE.mask)


@pytest.fixture(scope="module")
def result(pilot):
    return power_from_pilot(pilot, options=QUICK)


def test_pilot_statistics_match_scipy(noise):
    brain, labels = noise[:15].astype(float), np.arange(15) % 3
    score = np.arange(15.0) ** 2
    r = stats.pearsonr(brain, score[:, None], axis=0).statistic
    cases = [
        ({}, stats.ttest_1samp(brain, 0).statistic),
        ({"groups": labels > 0}, stats.ttest_ind(brain[labels > 0], brain[labels == 0]).statistic),
        ({"groups": labels}, stats.f_oneway(*(brain[labels == g] for g in range(3))).statistic),
        ({"behavior": score}, r * np.sqrt(13 / (1 - r**2))),
    ]
    for columns, expected in cases:
        found = fit_pilot(brain, SPACE.mask, **columns)
        assert_allclose(found.statistic, expected, atol=1e-8)
        assert_allclose(found.smoothness.fwhm, 13 / 6, rtol=0.03)
    assert fit_pilot(brain, SPACE.mask, groups=labels > 0).information == pytest.approx(50 / 15)


def test_estimates_and_jackknife_match_statsmodels_with_confounds_and_sites(rng):
    n, df = 18, 14
    group, site, age = np.arange(n) % 2, np.arange(n) // 9, rng.standard_normal(n)
    brain = rng.standard_normal((n, 3)) * rng.uniform(0.5, 2, (n, 1)) + (age + 5 * site)[:, None]
    model = np.column_stack([group, age, site, np.ones(n)])
    sample = PilotSample.of(brain, groups=group, confounds=age, sites=site)
    weights = 1 / (sample.noise + 0.02)

    def effects(rows):
        slopes = [sm.WLS(y, model[rows], weights[rows]).fit().params[0] for y in brain[rows].T]
        fits = [sm.OLS(y, model[rows]).fit() for y in brain[rows].T]
        return np.divide(slopes, [f.scale**0.5 for f in fits]) * (
            1 - 3 / (4 * fits[0].df_resid - 1)
        )

    found = sample.estimates(100)
    assert found.df == df
    assert_allclose(sample.statistic, [sm.OLS(y, model).fit().tvalues[0] for y in brain.T])
    assert_allclose(found.values[0], effects(np.arange(n)), atol=1e-5)
    left_out = np.array([effects(np.arange(n) != row) for row in range(n)])
    assert_allclose(found.variance, (n - 1) * left_out.var(axis=0), rtol=1e-3)


@pytest.mark.parametrize("design", ["one-sample", "two-sample", "correlation", "f"])
def test_the_bound_of_a_named_place_covers_the_truth(rng, design):
    n, ratio, bounds = 24, 0.7, []
    for _ in range(20):
        x = {"two-sample": np.arange(n) % 2, "f": np.arange(n) % 3}.get(design)
        columns = {"groups": x}
        if x is None:
            x = rng.standard_normal(n) if design == "correlation" else np.ones(n)
            columns = {"behavior": x} if design == "correlation" else {}
        signal = ratio * (x / x.std() if design == "f" else x)
        brain = signal[:, None] + rng.standard_normal((n, 200))
        found = named_effects(PilotSample.of(brain, **columns).estimates(200), "both")
        bounds.append([found.sign * found.likely, found.sign * found.safe])
    likely, safe = np.swapaxes(bounds, 0, 1)
    assert likely.mean() == pytest.approx(ratio, abs=0.06)
    assert 0.85 < np.mean(safe <= ratio) < 0.96


def test_the_held_out_effect_of_noise_is_0_unless_relatives_are_split(rng):
    families, found = np.repeat(np.arange(14), 2), []
    for _ in range(8):
        brain = rng.standard_normal((14, 500))[families] + 0.3 * rng.standard_normal((28, 500))
        samples = (PilotSample.of(brain, families=given) for given in (families, None))
        found.append([selected_effects(s.estimates(500), "both", seed=0) for s in samples])
    whole, split = np.array([[effects.likely.max() for effects in row] for row in found]).mean(0)
    assert np.mean([row[0].observed.max() for row in found]) > 0.8
    assert whole < 0.25 < 0.5 < split


@settings(max_examples=15)
@given(
    st.integers(4, 40), st.floats(0, 2), st.sampled_from(["positive", "both"]), st.integers(0, 99)
)
def test_safe_is_below_likely_and_both_mirror_with_the_data(n, effect, tail, seed):
    brain = np.random.default_rng(seed).standard_normal((n, 40)) + effect
    found = selected_effects(PilotSample.of(brain).estimates(40), tail, seed=0)
    other_tail = "negative" if tail == "positive" else tail
    mirrored = selected_effects(PilotSample.of(-50 * brain).estimates(40), other_tail, seed=0)
    assert (found.safe >= 0).all()
    assert (found.safe <= found.likely).all()
    assert_allclose(mirrored.sign * mirrored.safe, -found.sign * found.safe, atol=1e-3)


def test_a_curved_confound_gives_no_effect(noise):
    motion = np.linspace(-2, 2, 40)
    score = motion**2 + 0.3 * np.random.default_rng(1).standard_normal(40)
    brain = noise[:40] + np.outer(motion**2, BLOB)
    ignored, named = (
        fit_pilot(brain, SPACE.mask, behavior=score, confounds=given) for given in (None, motion)
    )
    assert named.sample.confounds.curved == (0,)
    assert np.isfinite(power_from_pilot(ignored, options=QUICK).sample_size[BLOB]).any()
    assert np.isinf(power_from_pilot(named, options=QUICK).sample_size[BLOB]).all()


def test_ball_mean_estimator_is_the_published_one(pilot):
    result = power_from_pilot(pilot, options=replace(QUICK, estimator="ball-mean"))
    total, count = (
        ndimage.convolve(volume * 1.0, result.ball.footprint * 1.0, mode="constant")[SPACE.mask]
        for volume in (SPACE.expand(pilot.statistic), SPACE.mask)
    )
    assert_allclose(result.effect, total / count / np.sqrt(16), atol=0.005)


def test_pilot_finds_the_blob_and_nothing_else(pilot, result):
    marked = result.power(40) >= 0.8
    assert marked.sum() >= 20
    assert BLOB[marked].mean() > 0.95
    assert (np.diff(result.curves) >= -1e-12).all()
    ((voxel, peak),) = peak_places(result, 1).items()
    assert BLOB[voxel]
    assert voxel == result.promise.argmax()
    assert peak.sample_size == result.sample_size[voxel] == result.sample_size.min()
    assert peak.effect == result.effect[voxel]
    assert 0.5 < peak.effect < peak.likely_effect < result.effects.supported.observed.max()
    assert peak.likely_sample_size < peak.sample_size

    small = power_from_pilot(pilot, search_mask=SPACE.expand(BLOB), options=QUICK)
    assert (small.thresholds < result.thresholds).all()
    assert small.sample_size.min() < result.sample_size.min()


def test_selecting_inflates_the_observed_effect_but_not_the_likely_one(rng):
    truth = np.repeat([0.9, 0], [30, 500])
    pilots = [PilotSample.of(truth + rng.standard_normal((24, 530))) for _ in range(40)]
    found = [selected_effects(pilot.estimates(530), "both", seed=0) for pilot in pilots]
    assert np.mean([effects.observed.max() for effects in found]) > 1.3
    assert np.mean([effects.likely.max() for effects in found]) == pytest.approx(0.9, abs=0.12)
    assert np.mean([effects.safe.max() < 0.9 for effects in found]) > 0.7


def test_a_named_region_keeps_an_effect_too_weak_to_be_selected(noise):
    weak = fit_pilot(noise[16:32] - 0.25 * BLOB, SPACE.mask)
    result = power_from_pilot(weak, options=replace(QUICK, max_n=1000))
    (region,) = region_places(result, [np.flatnonzero(BLOB)])
    assert region.likely_effect == pytest.approx(weak.statistic[BLOB].mean() / 4, abs=0.03)
    assert region.likely_effect < region.effect < result.effect[BLOB].mean()
    assert region.reached


def test_a_map_alone_supports_about_what_its_images_do(pilot, result):
    alone = replace(pilot, sample=None)
    ((voxel, found),) = peak_places(power_from_pilot(alone, options=QUICK), 1).items()
    assert BLOB[voxel]
    assert found.effect == pytest.approx(result.effect.max(), abs=0.12)
    wide = replace(alone, smoothness=typical_smoothness(pilot.smoothness.fwhm))
    planned = power_from_pilot(wide, options=QUICK)
    voxels, ball = planned.effects.voxels, planned.ball
    balls = voxels.averaged(lambda maps: ball.sums(SPACE.mask, maps) / ball.counts(SPACE.mask))
    whole = ball.counts(SPACE.mask) == ball.n_voxels
    kept = balls.variance[whole].mean() / voxels.variance[whole].mean()
    assert kept == pytest.approx(ball.correlation.mean(), abs=0.06)


def test_three_groups_from_images_and_from_their_f_map(noise, result):
    groups = np.arange(24) % 3

    def safe(f, map_only):
        pilot = fit_pilot(
            noise[:24] + np.outer(f * groups / groups.std(), BLOB), SPACE.mask, groups=groups
        )
        pilot = replace(pilot, sample=None) if map_only else pilot
        return calibrated_effects(pilot, result.ball, SPACE.mask, "positive", 0).supported.safe

    assert 0 < safe(0.9, True)[BLOB].max() < safe(0.9, False)[BLOB].max() < 0.9
    assert not safe(0, True).any()
    assert not safe(0, False).any()


def test_sign_scale_and_orientation_change_nothing(noise, pilot):
    expected = power_from_pilot(pilot, options=QUICK).power(40)
    volumes = np.array([SPACE.expand(row) for row in -1000 * (noise[:16] + 0.9 * BLOB)])
    mask = SPACE.mask.T[::-1]
    turned = fit_pilot(volumes.transpose(0, 3, 2, 1)[:, ::-1][:, mask], mask)
    found = np.zeros(mask.shape)
    found[mask] = power_from_pilot(turned, options=QUICK).power(40)
    assert_allclose(found[::-1].T[SPACE.mask], expected, atol=0.01)


def test_one_participant_on_whom_a_correlation_rests_is_named(noise, pilot, result):
    assert influential_participant(pilot, result) is None
    score = np.r_[np.linspace(-1, 1, 15), 6]
    brain = noise[:16] + np.outer(0.6 * score, BLOB)
    lucky = fit_pilot(brain, SPACE.mask, behavior=score)
    plan = power_from_pilot(lucky, options=QUICK)
    found = influential_participant(lucky, plan)
    assert (found.row, found.decides) == (15, True)
    assert found.sample_size >= 2 * plan.sample_size.min()


def test_refuses_pilots_that_are_too_small(noise):
    for message, n, columns in [
        ("at least 4", 3, {}),
        ("3 families", 9, {"families": np.arange(9) // 3}),
        ("one participant", 9, {"groups": np.arange(9) > 0}),
    ]:
        with pytest.raises(InputError, match=message):
            fit_pilot(noise[:n], SPACE.mask, **columns)


@pytest.mark.slow
@pytest.mark.usefixtures("real_data")
def test_the_printed_sample_size_delivers_in_real_noise():
    population = POPULATIONS["other-noise"]()
    none, moderate, strong = (experiment(population, 15, peak, 50) for peak in (0, 0.7, 1.2))
    # The limits are 15%, 0.75 and 90%, less two standard errors of 50 pilots.
    assert max(none.misled, moderate.misled, strong.misled) <= 0.25
    assert np.nanmean(moderate.power) >= 0.63
    assert np.nanmean(strong.power) >= 0.75
    assert strong.answered.mean() >= 0.82
