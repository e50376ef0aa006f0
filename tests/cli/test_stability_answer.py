"""What the stability report says of studies whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.validate_stability import factor_noise

FEW = ("--sizes", 30, "--n-partitions", 3, "--n-permutations", 39, "--n-bootstraps", 10)


@pytest.fixture
def answer(command, tmp_path, monkeypatch):
    """Run the command on a table of features; ``text`` is the answer, with plain spaces."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, file, **k: file.write(b"png"))

    def run(brain, *flags, **columns):
        people = pd.Index([f"sub-{i:02}" for i in range(len(brain))], name="participant_id")
        pd.DataFrame(brain, people).add_prefix("roi").to_csv(features := tmp_path / "brain.csv")
        if columns:
            pd.DataFrame(columns, people).to_csv(table := tmp_path / "people.csv")
            flags += ("--participants", table)
        done = command("stability", "--images", features, *flags, *FEW)
        assert done.status == 0, done.stderr
        done.text = " ".join(done.stdout.split())
        done.found = next(iter(done.results["stability"].values()))["regression"]
        done.page = (done.folder / "report.html").read_text()
        return done

    return run


def test_a_focal_effect_replicates_and_gets_no_sample_size(answer, rng):
    done = answer(factor_noise(rng, 60) + 2 * (np.arange(400) < 10), "--contrast", "mean")
    assert "The findings for the mean response replicate:" in done.text
    assert "FWE-corrected for the 400" in done.text
    assert done.found["jaccard"] > 0.9
    assert "takes about" not in done.text
    assert "fewer than" not in done.text


@pytest.mark.parametrize("n_features", [1, 30])
def test_a_region_with_one_effect_throughout_replicates(answer, rng, n_features):
    done = answer(rng.normal(0.84, 1, (60, n_features)), "--contrast", "mean")
    assert "The findings for the mean response replicate:" in done.text
    verdict = done.found["verdict"]
    assert verdict["effect_held_out_low"] < 0.84 < verdict["effect_held_out_high"]
    assert (done.found["spearman"] is None) == (n_features == 1)
    assert ("no map to correlate" in done.text) == (n_features == 1)
    assert "was forecast" not in done.page


def test_noise_gets_no_advice_and_the_answer_counts_who_is_missing(answer, rng):
    score = np.r_[rng.normal(size=60), np.nan, np.nan]
    done = answer(factor_noise(rng, 62), "--behavior", "score", score=score)
    assert "These data do not show that the map of score replicates." in done.text
    assert "60 participants; 2 more were left out" in done.text
    assert "not corrected for the 400" in done.text
    assert "fewer than" not in done.text.lower()
    assert "random sign flips" in done.page
    assert "permutations of" not in done.page


def test_a_dense_effect_gets_a_sample_size_and_its_curved_confound_is_named(answer, rng):
    age, own = rng.uniform(-2, 2, 60), rng.normal(size=60)
    brain = np.outer(own, rng.normal(0, 0.3, 400)) + rng.normal(size=(60, 400))
    flags = ("--behavior", "score", "--confounds", "age", "--relabeling", "permute")
    done = answer(brain, *flags, score=own + age**2, age=age)
    assert "The findings for score replicate:" in done.text
    assert "A similarity of 0.7 takes about" in done.text
    assert "depends nonlinearly on age" in done.text
    assert "39 permutations of" in done.page
    assert "sign flip" not in done.page
