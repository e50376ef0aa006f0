import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import RidgeCV

from nipype_power.errors import InputError
from nipype_power.methods.arrays import correlate
from nipype_power.methods.budget import scan_budget
from nipype_power.methods.budget.designs import Choices

COSTS = {"pilot_minutes": 4, "cost_per_participant": 500, "cost_per_minute": 10}
ERROR = 6  # the variance of one minute's error; the stable variance is 1


def scans(rng, signal, minutes):
    noise = rng.normal(size=(2, *signal.shape))
    return signal + noise[0] + np.sqrt(ERROR / minutes) * noise[1]


def pilot(rng, signal):
    """Two runs of two minutes."""
    stable = np.repeat(signal + rng.normal(size=signal.shape), 2, axis=0)
    brain = stable + np.sqrt(ERROR / 2) * rng.normal(size=stable.shape)
    return brain, *np.divmod(np.arange(len(brain)), 2)


@pytest.mark.parametrize("design", ["one-sample", "correlation"])
def test_cheapest_design_has_its_power_in_simulated_studies(rng, design):
    slope, is_correlation = 0.6, design == "correlation"
    size = slope / np.sqrt(1 + ERROR / 4 + is_correlation * slope**2)
    signal = slope * rng.normal(size=(600, 30)) if is_correlation else np.zeros((600, 30))
    result = scan_budget(*pilot(rng, signal), **COSTS, effect_size=size, design=design, n_tests=1)
    chosen = result.cheapest
    assert chosen.minutes in (15, 20)  # n × cost is least at √(500 / 10 × 6) = 17 minutes
    score = rng.normal(size=(chosen.n, 4000)) if is_correlation else np.ones((chosen.n, 4000))
    brain = scans(rng, slope * score, chosen.minutes)
    r = correlate(brain, score)
    p = 2 * stats.t.sf(abs(r) * np.sqrt((chosen.n - 2) / (1 - r**2)), chosen.n - 2)
    p = p if is_correlation else stats.ttest_1samp(brain, 0).pvalue
    assert np.mean(p < 0.05) == pytest.approx(chosen.forecast.value, abs=0.03)
    assert result.forecast(chosen.n - 1, chosen.minutes).value < 0.8 <= chosen.forecast.value


def test_missed_runs_and_their_shift_do_not_change_the_plan(rng):
    brain, people, runs = pilot(rng, np.full((1500, 1), 1.0))
    kept = (runs == 0) | (people % 2 == 0)
    shifted = brain + np.where(runs, 5, -5)[:, None]
    whole = scan_budget(brain, people, runs, **COSTS)
    gappy = scan_budget(shifted[kept], people[kept], runs[kept], **COSTS)
    assert gappy.model.growth.pilot_minutes == pytest.approx(8 / 3)
    assert gappy.forecast(12, 20).value == pytest.approx(whole.forecast(12, 20).value, abs=0.07)


def test_similarity_at_another_length(rng):
    effects, score = rng.normal(0, 0.25, 400), rng.normal(size=200)
    data = pilot(rng, np.outer(score, effects))
    result = scan_budget(*data, behavior=score.repeat(2), outcome="similarity", **COSTS)
    for minutes in (1, 16):
        scores = rng.normal(size=(40, 80, 1))
        maps = [correlate(scans(rng, own * effects, minutes), own) for own in scores]
        observed = stats.spearmanr(maps, axis=1).statistic[np.triu_indices(40, 1)].mean()
        assert result.forecast(80, minutes).value == pytest.approx(observed, abs=0.06)


@pytest.mark.parametrize("outcome", ["power", "similarity"])
def test_noise_seldom_gets_a_design(rng, outcome):
    studies = (pilot(rng, np.zeros((24, 50))) for _ in range(30 if outcome == "power" else 3))
    found = [scan_budget(*data, **COSTS, outcome=outcome, minutes=[4]).cheapest for data in studies]
    assert np.mean([design is not None for design in found]) <= 0.25


def test_chosen_designs_are_the_best_of_the_table(rng):
    data = pilot(rng, np.zeros((40, 10)))
    result = scan_budget(*data, **COSTS, effect_size=0.3, budget=50_000)
    table = result.table()
    assert result.cheapest.cost == table["cost"][table["forecast"] >= 0.8].min()
    assert result.best.forecast.value == table["forecast"][table["cost"] <= 50_000].max()
    assert np.all(table["forecast_low"] <= table["forecast"])
    assert np.all(table["forecast"] <= table["forecast_high"])


@settings(max_examples=50, deadline=None, derandomize=True)
@given(target=st.floats(1, 900), known_up_to=st.floats(1, 900))
def test_search_equals_trying_every_size(target, known_up_to):
    def curve(n, minutes):
        return np.where(n * minutes <= known_up_to, n * minutes, np.nan)

    choices, sizes = Choices(np.array([0.5, 1, 3]), 1, 1, 8, 200), np.arange(8, 201)
    expected = [[*sizes[curve(sizes, minutes) >= target], 0][0] for minutes in choices.minutes]
    assert choices.needed(curve, target).tolist() == expected


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"budget": 2000}, "buys 3 participants"),
        ({"pilot_minutes": None}, "--pilot-minutes"),
        ({"cost_per_participant": 0, "cost_per_minute": 0}, "free"),
        ({"effect_size": 0.95, "design": "correlation"}, "cannot show a correlation"),
        ({"design": "correlation"}, "needs --behavior"),
        ({"effect_size": 0.5, "outcome": "similarity"}, "is for power"),
        ({"outcome": "prediction"}, "--target"),
    ],
)
def test_bad_input(rng, changes, message):
    with pytest.raises(InputError, match=message):
        scan_budget(*pilot(rng, np.zeros((30, 20))), **COSTS | changes)


@pytest.mark.slow
def test_prediction_at_another_length(rng):
    effects, score = rng.normal(0, 0.15, 105), rng.normal(size=200)
    data = pilot(rng, np.outer(score, effects))
    result = scan_budget(*data, behavior=score.repeat(2), outcome="prediction", target=0.5, **COSTS)
    easy = scan_budget(*data, behavior=score.repeat(2), outcome="prediction", target=0.05, **COSTS)
    assert easy.cheapest.n == 60
    score, observed = rng.normal(size=3200), []
    for minutes in (1, 16):
        brain = scans(rng, np.outer(score, effects), minutes)
        ridge = RidgeCV(np.logspace(1, 5, 9)).fit(brain[:200], score[:200])
        observed.append(correlate(ridge.predict(brain[200:]), score[200:]))
    np.testing.assert_allclose(result.forecast(200, [1, 16]).value, observed, atol=0.1)
    assert result.cheapest.forecast.value >= 0.5


def test_memory_is_linear_in_the_participants(rng):
    data = pilot(rng, np.ones((4000, 5)))
    scan_budget(*(part[:100] for part in data), **COSTS)  # imports
    tracemalloc.start()
    scan_budget(*data, **COSTS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 8000 * 8 / 5  # a fifth of a matrix of participants by rows
