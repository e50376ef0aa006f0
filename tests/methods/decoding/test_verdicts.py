"""What the decoding reports conclude."""

from dataclasses import replace

import numpy as np
import pytest

from nipype_power.io.decoding.plans import RunPlan
from nipype_power.io.decoding.samples import SampleLayout
from nipype_power.io.scans import Scan
from nipype_power.methods.decoding import decode
from nipype_power.methods.decoding.learning_curve import LearningCurve
from nipype_power.methods.estimate import Estimate
from nipype_power.options.decoding import DecodingOptions, SampleOptions, SearchlightOptions
from nipype_power.reports.decoding.classification import (
    accuracy_summary_figure,
    classification_answer,
)
from nipype_power.reports.decoding.curves import advise_on_runs
from nipype_power.reports.decoding.inference import describe_null
from nipype_power.reports.decoding.searchlight import searchlight_verdict

VOLUMES = np.arange(96)
LAYOUT = SampleLayout(
    origin="table",
    labels=VOLUMES // 3 % 4 == 0,
    runs=VOLUMES // 24,
    volumes=VOLUMES % 24 + 2,
    groups=None,
    blocks=None,
    left_out_together="run",
    units=(RUNS := [Scan.of(f"sub-01_run-{run}.nii") for run in range(4)]),
    plans=[RunPlan(run, 30, 2, np.empty((28, 0)), np.nan, ()) for run in RUNS],
    left_out={},
)


@pytest.fixture
def result(rng):
    return decode(rng.normal(size=(96, 3)), **LAYOUT.arguments(), n_permutations=19)


@pytest.mark.parametrize(
    ("n_permutations", "n_better", "n_ties", "verdict"),
    [
        (99, 0, 0, "is above chance (p = 0.010, the smallest possible with 99"),
        (99, 2, 2, "is above chance (p = 0.030, the smallest possible, since"),
        (99, 4, 0, "is above chance (p = 0.050)."),
        (99, 5, 0, "could be chance (p = 0.060)."),
        (99, 24, 24, "too few ways to reach significance: no p below 0.250"),
        (9, 0, 0, "permutations are too few"),
        (0, 0, 0, "No permutation test was run."),
    ],
)
def test_the_verdict_follows_p(n_permutations, n_better, n_ties, verdict, result):
    null = 1.0 * (np.arange(n_permutations) < n_better)
    result = replace(result, null_accuracy=null, smallest_p=(1 + n_ties) / (1 + n_permutations))
    options = DecodingOptions(n_permutations=n_permutations)
    answer = classification_answer(LAYOUT, result, SampleOptions(), options)
    assert verdict in answer
    assert answer.startswith(f"Balanced accuracy is {result.balanced_accuracy:.1%}")
    assert f"{result.accuracy:.1%} (" not in answer
    assert "96 of the 120 volumes of 4 runs, leaving out 8 at the start of a run and 16" in answer


def test_a_searchlight_names_its_family_of_tests(result):
    headline = {"n_centers": 1200, "n_significant": 0, "peak": {"p_fwe": 0.3}}
    tested, result = SearchlightOptions(n_permutations=19), replace(result, smallest_p=0.05)
    verdict = searchlight_verdict(result, headline, tested, 3)
    assert verdict.startswith("No center is significant")
    assert "1,200 centers of the main map alone" in verdict
    headline |= {"n_significant": 7, "peak": {"p_fwe": 0.05}}
    verdict = searchlight_verdict(result, headline, tested, 1)
    assert verdict.startswith("7 centers are significant")
    assert "smallest possible" in verdict
    assert "not tested" in searchlight_verdict(result, headline, SearchlightOptions(), 1)


@pytest.mark.parametrize(
    ("relabeling", "words"), [("auto", "shifted circularly"), ("permute", "blocks traded labels")]
)
def test_the_methods_name_the_null_that_ran(relabeling, words, rng):
    settings = {"n_permutations": 3, "relabeling": relabeling}
    result = decode(rng.normal(size=(96, 3)), **LAYOUT.arguments(), **settings)
    assert words in describe_null(LAYOUT, result, DecodingOptions(**settings))


@pytest.mark.parametrize(
    ("accuracy", "margin", "changes", "advice"),
    [
        ([0.8, 0.8, 0.8], 0.05, {}, "would add little"),
        ([0.6, 0.7, 0.8], 0.05, {}, "may raise it"),
        ([0.52, 0.52, 0.52], 0.05, {}, "No effect was shown"),
        ([0.8, 0.8, 0.8], 0.05, {"not_significant": True}, "No effect was shown"),
        ([0.8, 0.8, 0.8], 0.25, {}, "too few"),
        ([0.8, 0.8, 0.8], 0.05, {"n_runs": np.array([1, 2, 3])}, "too few"),
        ([0.6, 0.7, 0.8], 0.05, {"n_participants": 4}, "too few"),
    ],
)
def test_advice_needs_an_effect_and_enough_data(accuracy, margin, changes, advice):
    limits = Estimate(*np.add.outer([0, -margin, margin], accuracy))
    curve = replace(LearningCurve(np.array([2, 4, 6]), limits, 0.5), **changes)
    assert advice in advise_on_runs(curve, "run")
    assert (curve.runs_needed is not None) == (advice == "would add little")


def test_a_null_that_is_constant_but_for_rounding_is_drawn(result):
    third = np.resize([1 / 3, np.nextafter(1 / 3, 1)], 19)
    assert accuracy_summary_figure(LAYOUT, replace(result, null_accuracy=third)).png
