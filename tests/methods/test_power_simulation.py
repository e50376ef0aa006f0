import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from statsmodels.stats import power as textbook

from benchmarks.validate_simulated_power import TESTS, nested_power
from nipype_power.errors import InputError
from nipype_power.methods.confounds import unit_residuals
from nipype_power.methods.jobs import Job
from nipype_power.methods.power import StudyDesign, typical_smoothness
from nipype_power.methods.power.ball import Ball
from nipype_power.methods.power.literature import PublishedPeak, attenuation, effect_of_peak
from nipype_power.methods.power.noise import noise_fields, standardized
from nipype_power.methods.power.region_means import RegionMeanTest
from nipype_power.methods.power.scenarios import Scenario
from nipype_power.methods.power.simulation import Simulation, detectable_effect
from nipype_power.methods.power.studies import Simulator
from nipype_power.methods.random_fields import SearchVolume
from nipype_power.methods.spatial.graph import Graph
from nipype_power.options.power import PowerOptions

MASK = np.ones((12, 12, 4), dtype=bool)
GRAPH, SMOOTHNESS = Graph.of_volume(MASK), typical_smoothness(2)
REGION = np.flatnonzero(np.linalg.norm(np.argwhere(MASK) - [4, 4, 2], axis=1) < 2.5)
FIELDS = noise_fields(MASK, SMOOTHNESS, 1500, np.random.default_rng(0))
NOISE = standardized(FIELDS)
DESIGNS = [
    StudyDesign(),
    StudyDesign("paired", n_covariates=2),
    StudyDesign("two-sample", n_covariates=1, group_ratio=2),
    StudyDesign("correlation"),
    StudyDesign("f", 2),
]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sampled_from(DESIGNS), st.integers(10, 200), st.floats(-2, 2))
def test_a_simulated_map_is_that_of_its_participants(design, n, ratio):
    simulator = Simulator(NOISE, None, design, PowerOptions())
    effect = Scenario.filling([REGION], ratio, MASK.size).ratios
    study = simulator._draw(n, 0, 0)
    (found,) = simulator._correlations([study], effect, relabeled=True)
    people = study.noise @ NOISE + np.outer(study.regressor, effect)
    residuals, _ = unit_residuals(people, study.model.nuisance)
    assert study.model.df == design.df(n)
    assert_allclose(found[0], study.model.directions.T @ residuals, atol=1e-4)
    assert_allclose(found[1:], study.relabeled @ residuals, atol=1e-4)


@pytest.mark.parametrize("design", DESIGNS, ids=lambda design: design.name)
def test_one_feature_has_the_power_of_the_noncentral_distribution(design, rng):
    options, noise = PowerOptions(), standardized(rng.normal(size=(128, 1)))
    ratio = np.array([0.9 if design.name == "two-sample" else 0.42])
    found = Simulator(noise, None, design, options).run(
        ratio, [np.array([0])], 40, 400, planned_only=True, seed=0
    )
    expected = RegionMeanTest(design, options).power(40, ratio[0])
    assert found.power[0, 0] == pytest.approx(expected, abs=0.08)  # 3 simulation errors


def test_without_an_effect_each_test_keeps_its_level():
    simulator = Simulator(NOISE, GRAPH, StudyDesign(), PowerOptions(tail="positive"))
    found = simulator.run(np.full(MASK.size, 1e-9), [np.arange(MASK.size)], 20, 500, seed=0)
    assert found.power.max() < 0.085
    assert found.power.min() > 0.015


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "n", "ratio"), [("one-sample", 20, 0.7), ("correlation", 40, 0.45)]
)
def test_pooled_thresholds_give_the_power_of_whole_tests(design, n, ratio, rng):
    def noise(n):
        return FIELDS[rng.choice(len(FIELDS), n, replace=False)]

    simulator = Simulator(NOISE, GRAPH, StudyDesign(design), PowerOptions())
    scenario = Scenario.filling([REGION], ratio, MASK.size)
    promised = simulator.run(scenario.ratios, [REGION], n, 1000, seed=0).power[:, 0]
    assert tuple(simulator.tests) == TESTS
    true = nested_power(noise, GRAPH, scenario, design, n, 400, rng)
    assert_allclose(promised, true, atol=0.09)  # 3 simulation errors


def test_curves_depend_on_neither_threads_nor_blocks():
    options = PowerOptions(inference="cluster", n_studies=40, sizes=(20,))
    simulator = Simulator(NOISE, GRAPH, StudyDesign(), options)
    scenario = Scenario.filling([REGION], -0.8, MASK.size)
    simulation = Simulation.of(simulator, [scenario], [0.7], seed=0)
    (whole,) = simulation.places(simulation.run())
    jobs = [Job(0, 2), Job(1, 2)]
    for num_threads, job in enumerate(jobs, 1):
        simulation.run(job, num_threads=num_threads)
    (split,) = simulation.places(simulation.run(Job(done=jobs[0].done | jobs[1].done)))
    for test, curve in whole.power.items():
        assert_array_equal(curve, split.power[test])
        assert (np.diff(curve) >= 0).all()
        assert (whole.proportion_found[test] <= curve).all()
    (weaker,) = whole.alternatives
    assert weaker.effect == 0.7 * -0.8
    assert whole.sample_size < weaker.sample_size < np.inf


def test_the_smallest_detectable_effect_has_the_target_power(rng):
    noise, options = standardized(rng.normal(size=(128, 1))), PowerOptions()
    simulator = Simulator(noise, None, StudyDesign(), options)
    found = detectable_effect(simulator, Scenario.filling([np.array([0])], 1, 1), 34, seed=0)
    assert found == pytest.approx(0.495, rel=0.08)


def test_a_regions_mean_has_textbook_power():
    one, two = (RegionMeanTest(StudyDesign(n), PowerOptions(), 4) for n in ("paired", "two-sample"))
    f = RegionMeanTest(StudyDesign("f", 2), PowerOptions())
    expected = [
        textbook.TTestPower().power(0.5, 30, 0.0125),
        textbook.TTestIndPower().power(0.8, 20, 0.0125),
        textbook.FTestAnovaPower().power(0.4, 60, 0.05, 3),
    ]
    assert_allclose([one.power(30, 0.5), two.power(40, 0.8), f.power(60, 0.4)], expected, atol=1e-5)
    assert one.power(30, one.detectable(30)) == pytest.approx(0.8, abs=1e-3)
    assert RegionMeanTest(StudyDesign("correlation"), PowerOptions()).curves(0.3).sample_size == 84


def test_reliabilities_attenuate_as_in_noisy_measures(rng):
    brain, score = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 200_000).T
    brain, score = brain + rng.normal(0, 1, 200_000), score + rng.normal(0, 0.5, 200_000)
    factor = attenuation((0.5, 0.8), StudyDesign("correlation"))
    assert 0.5 * factor == pytest.approx(np.corrcoef(brain, score)[0, 1], abs=0.01)
    for wrong in [(0.5,), (0, 1)]:
        with pytest.raises(InputError, match="--reliability"):
            attenuation(wrong, StudyDesign("correlation"))


@pytest.mark.parametrize(("d", "threshold"), [(0.3, 3.5), (0.8, 3.5), (0.6, 6.0)])
def test_a_published_peak_loses_its_inflation(d, threshold, rng):
    ball, n = Ball(np.full(3, 2.0), SMOOTHNESS), 24
    factor = np.linalg.cholesky(ball.correlation + 1e-6 * np.eye(ball.n_voxels))
    people = d + rng.standard_normal((6000, n, ball.n_voxels)) @ factor.T
    peaks = stats.ttest_1samp(people, 0, axis=1).statistic.max(axis=1)
    middle, high = np.quantile(peaks[peaks > threshold], [0.5, 0.85])
    assert middle / np.sqrt(n) > d + 0.25
    _, likely = effect_of_peak(PublishedPeak(-middle, n, threshold, 7), ball, StudyDesign())
    safe, _ = effect_of_peak(PublishedPeak(high, n, threshold, 7), ball, StudyDesign())
    assert [-likely, safe] == pytest.approx([d, d], abs=0.1)


def test_a_peak_is_read_as_papers_give_it():
    design, volume = StudyDesign(), SearchVolume.of(MASK, SMOOTHNESS.fwhm)
    as_t = PublishedPeak.of((5.2, 24, 0.001), design, volume)
    as_z = PublishedPeak.of((stats.norm.isf(stats.t.sf(5.2, 23)), 24, 3.0902), design, volume, "z")
    assert [as_z.t, as_z.threshold] == pytest.approx([5.2, as_t.threshold], abs=1e-3)
    assert as_t.threshold == pytest.approx(stats.t.isf(0.001, 23))
    for numbers, message in [
        ((3, 24, 3.5), "not above its threshold"),
        ((3, 24), "family-wise"),
        ((5, 24, 0.05), "neither a height"),
        ((24, 5.2), "takes the peak"),
    ]:
        with pytest.raises(InputError, match=message):
            PublishedPeak.of(numbers, design, volume)
