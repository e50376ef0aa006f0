from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from nipype_power.errors import InputError
from nipype_power.methods.connectome import (
    Frames,
    connectivity,
    cpm,
    fisher_z,
    fit_model,
    select_frames,
)
from nipype_power.methods.connectome.evaluations import Outcome, run_evaluations
from nipype_power.methods.connectome.experiment import Experiment
from nipype_power.methods.connectome.networks import lesion_rows, selection_rows
from nipype_power.methods.connectome.plan import Plan
from nipype_power.methods.connectome.scans import Scans
from nipype_power.methods.connectome.states import StateSummary
from nipype_power.methods.connectome.transfer import score_new_sample
from nipype_power.methods.jobs import Job
from nipype_power.options.connectome import PredictionOptions
from nipype_power.simulate.timeseries import NETWORKS, network_of

FOLDS = np.arange(53) % 3
DEFAULTS = {
    "model": "cpm",
    "n_permutations": 0,
    "analyses": (),
    "n_draws": 2,
    "n_robustness_draws": 2,
}


def experiment(sample, *, data=None, folds=FOLDS, **settings):
    options = PredictionOptions(**DEFAULTS | settings)
    frames = [Frames(series, np.arange(120)) for series in sample.series]
    scans = Scans(frames, np.arange(53), np.full(53, 120), options, seed=0)
    plan = Plan.of(sample.score, options, seed=0, fold_labels=folds)
    return Experiment(plan, sample.edges[None], options, scans, **data or {})


def tables_of(experiment):
    return experiment.run()[1]


def test_frame_curve_equals_a_prediction_from_those_frames(sample):
    settings = {
        "frame_counts": (5, 30),
        "curve_states": ("HiCo", "random"),
        "n_frame_permutations": 19,
    }
    tables = tables_of(experiment(sample, analyses=("frames",), **settings))
    edges = [
        fisher_z(connectivity(each[select_frames(each, "HiCo", 30)])) for each in sample.series
    ]
    expected = cpm(edges, sample.score, folds=FOLDS, n_permutations=0).r
    _, many, few_random, many_random = tables["frame_curve"]
    assert (many["r"], many["p"]) == pytest.approx((expected, 0.05), abs=1e-5)
    assert many_random["r"] > few_random["r"]
    assert many_random["r_sd"] > 0
    assert len(tables["states"]) == 8


def test_spacing_is_related_to_a_score_that_follows_it(sample, rng):
    found = experiment(sample)
    summary = StateSummary.of(found.scans, (), ())
    spacing = np.array([row["spacing"] for row in summary.by_scan if row["state"] == "Mx"])
    score = stats.zscore(spacing) + 0.5 * rng.standard_normal(53)
    tested = summary.spacing_against(replace(found.plan, score=score), found.scans)
    assert tested["Mx"]["spacing_r"] == pytest.approx(stats.pearsonr(spacing, score)[0])
    assert tested["Mx"]["spacing_p_fwe"] < 0.01 < tested["random"]["spacing_p_fwe"]


def test_learning_curve_trains_on_as_many_as_it_says(sample):
    found = experiment(sample, analyses=("participants",), sizes=(12,), n_draws=1, model="ridge")
    plan, predictions = found.evaluations[1].plan, np.empty(53)
    for fold in range(3):
        rows = plan.training(FOLDS, fold, 0)
        assert rows.sum() == 12
        assert not rows[fold == FOLDS].any()
        model = fit_model(sample.edges[rows], sample.score[rows], model="ridge")
        predictions[fold == FOLDS] = model.predict(sample.edges[fold == FOLDS])
    small, full = tables_of(found)["learning_curve"]
    assert small["mae"] == pytest.approx(np.abs(predictions - sample.score).mean())
    assert (small["n"], full["n"]) == (12, 35)


def test_learning_curve_leaves_out_sizes_that_one_family_would_fill(sample):
    options = PredictionOptions(analyses=("participants",), n_permutations=0)
    plan = Plan.of(sample.score, options, seed=0, families=np.maximum(np.arange(53), 24))
    assert tables_of(Experiment(plan, sample.edges[None], options)) == {}


def test_networks_that_carry_the_effect_are_found(sample):
    networks = np.array(NETWORKS)[network_of(12)]
    tables = tables_of(experiment(sample, data={"networks": networks}, n_permutations=199))
    assert len(tables["selection"]) == 10
    found = [
        (row["network"], row["other_network"]) for row in tables["selection"] if row["p_fwe"] < 0.01
    ]
    assert ("Default", "Control") in found
    assert ("Visual", "Motor") not in found
    harmful = [row["network"] for row in tables["lesion"] if row["mae_change_p_fwe"] <= 0.05]
    assert harmful == ["Default", "Control"]


def test_network_p_is_corrected_by_the_maximum():
    def outcome(r, null):
        return Outcome("", {}, np.full((1, 4), r), np.outer(null, np.ones(4)))

    outcomes = [outcome(0.5, [0.1, 0.2, 0.3]), outcome(0.1, [0.6, 0.0, 0.0])]
    first, second = selection_rows(outcomes)
    assert (first["p"], first["p_fwe"], first["p_bonferroni"], second["p_fwe"]) == (
        0.25,
        0.5,
        0.5,
        1,
    )
    lesion = lesion_rows(outcomes, outcome(0.25, [0.5, 0.0, 0.0]), "sign-flip")[0]
    assert (lesion["mae_change"], lesion["mae_change_p_fwe"]) == (0.25, 0.5)


def test_robustness_and_transfer(sample):
    samples = np.where(np.arange(53) < 38, "ours", "theirs")
    found = experiment(
        sample, data={"samples": samples}, folds=None, analyses=("robustness",), n_folds=3
    )
    rows = {(row["check"], row["model"]): row for row in tables_of(found)["robustness"]}
    assert len(rows) == 12
    assert rows["splits", "CMEP (nested)"]["mae_sd"] > 0
    assert (
        rows["splits", "CMEP (nested)"]["mae"] < rows["small training set", "CMEP (nested)"]["mae"]
    )

    # The other sample's units do not matter, beyond scaling the error.
    score = np.where(samples == "ours", sample.score, 100 + 15 * sample.score)
    rescaled = replace(
        found, plan=replace(found.plan, score=score), options=replace(found.options, analyses=())
    )
    before, after = (
        rows["transfer from ours", "CMEP (nested)"],
        tables_of(rescaled)["robustness"][0],
    )
    assert before["r"] > 0.6
    assert_allclose([after["r"], after["mae"]], [before["r"], 15 * before["mae"]])


def test_a_new_sample_is_tested_on_partial_correlations(sample, rng):
    predicted, score = sample.age + rng.normal(0, 0.3, (2, 53))
    assert score_new_sample(predicted, score, n_permutations=99).p_values["r"] == 0.01
    result = score_new_sample(predicted, score, confounds=sample.age, n_permutations=99)
    precision = np.linalg.inv(np.corrcoef([predicted, score, sample.age]))
    assert result.metrics["r"] == pytest.approx(
        -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
    )
    assert result.p_values["r"] > 0.05
    assert result.r_estimate.low < 0 < result.r_estimate.high


def test_cpm_gives_the_same_with_little_memory(sample, monkeypatch):
    whole = cpm(sample.edges, sample.score, n_permutations=20).null
    monkeypatch.setattr("nipype_power.methods.connectome.learners.cpm.MAX_PRODUCTS", 66 * 7)
    assert_allclose(cpm(sample.edges, sample.score, n_permutations=20).null, whole)


def test_blocks_change_no_result(sample):
    found = experiment(sample, n_permutations=1200, analyses=("participants",), sizes=(15,))
    whole = found.run()
    done = {}
    for number in reversed(range(7)):
        run_evaluations(found.evaluations, job=(job := Job(number, 7)))
        done |= job.done
    assert len(done) == sum(len(each.parts) for each in found.evaluations)
    split = found.run(Job(done=done))
    assert whole[0].null.shape == (1200, 4)
    assert_array_equal(split[0].null, whole[0].null)
    assert str(split[1]) == str(whole[1])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"analyses": ("frames",), "frame_counts": (121,)}, "shortest scan has 120"),
        ({"analyses": ("participants",), "sizes": (40,)}, "below a training set's 35"),
        ({"data": {"samples": np.arange(53) < 3}}, "too small"),
    ],
)
def test_mistakes(sample, settings, message):
    with pytest.raises(InputError, match=message):
        tables_of(experiment(sample, **settings))
