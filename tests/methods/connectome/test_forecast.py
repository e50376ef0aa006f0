from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nipype_power.methods.connectome import fit_model, forecast_prediction, ridge
from nipype_power.methods.connectome.forecast import LearningCurves
from nipype_power.methods.connectome.plan import Plan
from nipype_power.methods.connectome.validation import Validation
from nipype_power.methods.estimate import Estimate
from nipype_power.options.connectome import ValidationOptions

SIZES = np.array([25, 50, 100, 200])


def curves(r, margin=0.1, sizes=SIZES):
    low, high = np.tanh(np.arctanh(r[-1]) + np.array([-margin, margin]))
    return LearningCurves.of(sizes, r, Estimate(r[-1], low, high))


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.floats(0.3, 0.9), st.floats(10, 300))
def test_an_exact_curve_is_inside_a_forecast_that_rises(ceiling, halfway):
    def true_r(n):
        return np.sqrt(ceiling / (1 + (halfway / n) ** 0.8))

    ahead = np.array([400, 800, 1600])
    value, low, high = curves(true_r(SIZES), margin=0.05).r_at(ahead)
    assert ((low < true_r(ahead)) & (true_r(ahead) < high) & (high < 1)).all()
    assert (np.diff(value) > 0).all()


def test_a_flat_curve_stays_flat_and_a_steep_one_rises():
    flat, steep = (curves(r).r_at(800).value for r in ([0.5] * 4, [0.15, 0.25, 0.37, 0.5]))
    assert flat < 0.55 < 0.6 < steep


@pytest.mark.parametrize(
    ("found", "why"),
    [
        (curves([0, 0, 0.02, 0.05]), "above chance"),
        (curves([0.4, 0.5], sizes=SIZES[2:]), "3 sizes"),
        (curves([0.3, 0.4, 0.5], sizes=[12, 25, 50]), "60 participants"),
    ],
)
def test_no_forecast(found, why):
    assert why in found.why_not
    assert np.isnan(found.r_at([[400, 800]])).all()


def test_a_pilot_forecasts_a_larger_sample(rng):
    edges = rng.standard_normal((4000, 66)) @ rng.standard_normal((66, 66))
    cause = edges @ rng.standard_normal(66)
    score = cause / cause.std() + rng.standard_normal(4000)
    forecast = forecast_prediction(edges[:150], score[:150], n_folds=5, n_draws=2).r_at([600, 9000])
    predicted = fit_model(edges[:600], score[:600]).predict(edges[600:])
    assert forecast.low[0] < np.corrcoef(predicted, score[600:])[0, 1] < forecast.high[0]
    assert np.isnan(forecast.value[1])


def test_a_study_of_many_sites_gets_a_forecast(rng):
    edges, sites = rng.standard_normal((160, 10)), np.arange(160) % 20
    score = edges.sum(axis=1) + rng.standard_normal(160)
    assert not forecast_prediction(edges, score, sites=sites, n_folds=4, n_draws=1).why_not


def test_a_common_scale_hardly_changes_ridge(rng):
    sites = np.arange(500) % 3
    edges = rng.standard_normal((500, 600)) * rng.uniform(0.5, 2, 600) + sites[:, None]
    score = edges[:, :200].sum(axis=1) + 10 * rng.standard_normal(500)
    plan = Plan.of(score, ValidationOptions(n_folds=4), seed=0, sites=sites)
    exact, common = (
        Validation.of([edges], replace(plan, common_scale=is_common)).metrics(score[:, None])[0, 0]
        for is_common in (False, True)
    )
    assert exact != common
    assert_allclose(common, exact, atol=0.005)


def test_single_precision_changes_no_penalty_of_ridge(rng):
    edges = (rng.standard_normal((40, 3000)) + 5).astype(np.float32)
    score, design = edges[:, :1500].sum(axis=1), {"sites": np.arange(40) % 4, "folds": 20}
    single, double = (
        ridge(values, score, **design, n_permutations=0) for values in (edges, edges.astype(float))
    )
    assert single.tuning == double.tuning
    assert_allclose(single.weights, double.weights, atol=1e-4 * double.weights.std())
    assert_allclose(single.predictions, double.predictions, atol=1e-4 * score.std())
