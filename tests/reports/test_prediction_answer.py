"""What the answers of ``predict`` and ``apply`` claim, given a result."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from nipype_power.methods.connectome import cpm
from nipype_power.methods.connectome.several import Prediction
from nipype_power.methods.connectome.targets import Target
from nipype_power.methods.connectome.transfer import score_new_sample
from nipype_power.methods.estimate import Estimate
from nipype_power.options.connectome import ApplicationOptions, FrameOptions, PredictionOptions
from nipype_power.reports.prediction.answer import PredictionAnswer, describe_basis
from nipype_power.reports.prediction.application import application_verdict

SCORE = np.arange(20.0)


def sample_of(n=100, state="static"):
    return SimpleNamespace(
        participants=range(n),
        left_out={"sub-1": "no score", "sub-2": "no scan"},
        design=SimpleNamespace(names=lambda role: ["memory"] * (role == "behavior")),
        scans=SimpleNamespace(lengths=np.array([80, 120])),
        options=FrameOptions(state=state, n_frames=20),
        n_censored=7,
    )


def answer(r=0.5, low=0.3, n_better=0, n_relabelings=99, tables=None, sample=None, **options):
    null = np.where(np.arange(n_relabelings) < n_better, 1.0, -1.0)
    result = replace(
        cpm(np.zeros((20, 3)), SCORE, folds=2, n_permutations=0),
        pass_metrics=np.array([[r, 1, 1, 1]]),
        r_estimate=Estimate(r, low, 0.7),
        null=np.outer(null, np.ones(4)),
    )
    curves = {
        "learning_curve": [{"n": 45, "r": r / 2}, {"n": 90, "r": r}],
        "states": [{"state": "static", "r": r}],
        "frame_curve": [{"state": "Mx", "n_frames": 10, "n_frames_found": 10, "r": r}],
    }
    sample, target = sample or sample_of(), Target("memory", SCORE)
    prediction = Prediction(target, None, result, tables or curves, result.p_value)
    told = PredictionAnswer(sample, PredictionOptions(**options), prediction)
    return " ".join([*told.findings(), describe_basis(sample, ())])


@pytest.mark.parametrize(
    ("case", "lead", "advises"),
    [
        ({"n_better": 4}, "Connectivity predicts memory", True),
        ({"n_better": 5}, "These data do not show", False),
        ({"n_better": 4, "alpha": 0.01}, "These data do not show", False),
        ({"r": -0.1, "low": -0.4, "pool_folds": True}, "These data do not show", False),
        ({"low": -0.05}, "Connectivity predicts memory", False),
        ({"sample": sample_of(14)}, "Connectivity predicts memory", False),
        ({"n_relabelings": 0}, "In people whom the model", True),
        ({"n_relabelings": 9, "r": 0.1, "low": -0.2}, "In people whom the model", False),
    ],
)
def test_verdict_and_advice(case, lead, advises):
    text = answer(**case)
    assert text.startswith(lead)
    assert ("more would probably help" in text) == ("10 frames are enough" in text) == advises


def test_the_answer_says_what_it_rests_on():
    text = answer()
    assert "r = 0.50 (95% CI 0.30 to 0.70)" in text
    assert "p = 0.010, the smallest possible with 99" in text
    assert "2 more were left out" in text
    assert "all frames: 80 to 120 a scan, after 7" in text
    assert "smallest possible" not in answer(n_better=1)
    assert "highest peaks (Mx): at most 20 of" in answer(sample=sample_of(state="Mx"))


def test_several_scores_are_said_to_need_complete_cases():
    several = sample_of()
    several.design.names = lambda role: ["memory", "speed"] * (role == "behavior")
    assert "a value for each of memory and speed" in describe_basis(several, ())
    assert "a value for each" not in describe_basis(sample_of(), ())


def test_networks_are_judged_by_their_corrected_p():
    tables = {
        "selection": [{"r": r, "p_fwe": p} for r, p in [(0.4, 0.05), (0.3, 0.06), (-0.1, 0.01)]],
        "lesion": [
            {"network": name, "mae_change": 0.1, "mae_change_p_fwe": p}
            for name, p in [("Visual", 0.06), ("Motor", 0.05)]
        ],
    }
    text = answer(tables=tables)
    assert "Of 3 models within or between networks, 1 predicts memory, corrected" in text
    assert "rises without Motor, corrected over 2 lesions" in text


@pytest.mark.parametrize(
    ("p", "n_permutations", "lead"),
    [
        (0.05, 99, "The model predicts memory"),
        (0.06, 99, "These data do not show"),
        (np.nan, 0, "In this sample, memory is predicted at"),
    ],
)
def test_verdict_on_a_new_sample(p, n_permutations, lead):
    result = replace(score_new_sample(SCORE**2, SCORE, n_permutations=0), p_values={"r": p})
    options = ApplicationOptions(n_permutations=n_permutations)
    assert application_verdict(sample_of(), result, options).startswith(lead)
