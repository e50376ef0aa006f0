import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from nipype_power.simulate.timeseries import simulate_timeseries
from tests.checks import assert_plain_error


def study(folder, seed):
    made = simulate_timeseries(
        folder, n_participants=48, n_parcels=8, n_frames=60, effect=0.5, seed=seed
    )
    table = pd.read_csv(made.participants_file, sep="\t")
    low = table.memory < table.memory.quantile(0.4)
    table.assign(
        dx=np.where(low, "Patient", "control"),
        dx_group=np.where(low, 1, 2),
        level=pd.qcut(table.memory, 3, ["low", "mid", "high"]),
        rare=["x"] + ["y"] * 47,
    ).to_csv(made.participants_file, sep="\t", index=False)
    return ["--timeseries", *made.timeseries, "--participants", made.participants_file]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return study(tmp_path_factory.mktemp("first"), 0)


QUICK = ["--analyses", "none", "--n-permutations", 39, "--n-folds", 4]


def tsv(done, name):
    return pd.read_csv(done.folder / f"{name}.tsv", sep="\t")


def test_labels_are_classified_and_the_model_applies(command, data, tmp_path):
    done = command("predict", *data, "--behavior", "dx", "--site", "site", *QUICK)
    found, table = done.results["prediction"], tsv(done, "predictions")
    cases, weight = table.label == "Patient", {"sample_weight": table.weight}
    assert found["auc"] == pytest.approx(roc_auc_score(cases, table.decision, **weight))
    assert found["balanced_accuracy"] == pytest.approx(
        balanced_accuracy_score(table.label, table.predicted_label, **weight)
    )
    assert (found["positive_class"], found["p"]["auc"]) == ("Patient", 0.025)
    assert done.stdout.startswith("Connectivity predicts dx")

    model, new = done.folder / "model.json", study(tmp_path / "new", 1)
    tested = command("apply", model, *new, out="applied")
    table, found = tsv(tested, "predictions"), tested.results["prediction"]
    threshold = json.loads(model.read_text())["classes"]["threshold"]
    assert ((table.predicted > threshold) == (table.predicted_label == "Patient")).all()
    assert found["auc"] == pytest.approx(
        roc_auc_score(table.observed, table.predicted_adjusted, sample_weight=table.weight)
    )
    assert found["auc_low"] > 0.5
    assert_plain_error(
        command("apply", model, *new, "--behavior", "level", out="no"), "classes are"
    )


@pytest.mark.slow
def test_several_targets(command, data, tmp_path):
    columns = ["level", "dx", "dx_group", "memory"]
    done = command("predict", *data, "--behavior", *columns, *QUICK)
    *levels, text, codes, memory = (each["prediction"] for each in done.results["targets"])
    assert done.results["prediction"]["auc"] == pytest.approx(np.mean([x["auc"] for x in levels]))
    assert (codes["positive_class"], len(levels)) == ("1", 3)
    assert codes["auc"] == pytest.approx(text["auc"], abs=0.1)
    alone = command("predict", *data, "--behavior", "memory", *QUICK, out="alone")
    assert memory["r"] == alone.results["prediction"]["r"]
    assert memory["p_fwe"] >= memory["p"]["r"] == alone.results["prediction"]["p"]["r"]

    model = done.folder / "measure-dxGroup_model.json"
    table = tsv(command("apply", model, *study(tmp_path / "new", 1), out="applied"), "predictions")
    assert (table.predicted_label == table.label).mean() > 0.7


def test_a_label_with_one_member(command, data):
    assert_plain_error(command("predict", *data, "--behavior", "rare"), "'x' has 1")


@pytest.mark.slow
def test_abides_diagnosis(command, real_data):
    folder = real_data / "abide_ho"
    done = command(
        *("predict", "--timeseries", *(folder / "timeseries").iterdir()),
        *("--participants", folder / "participants.tsv", "--behavior", "dx_group"),
        *("--site", "site", "--analyses", "none", "--n-permutations", 0),
    )
    assert done.results["prediction"]["auc"] == pytest.approx(0.73, abs=0.03)
