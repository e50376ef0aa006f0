import json
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from nipype_power.interfaces import ConnectomePrediction, FrameConnectivity
from nipype_power.io.connectome.model import read_model
from nipype_power.methods.connectome import cpm
from nipype_power.simulate.timeseries import simulate_timeseries
from tests.checks import assert_plain_error

QUICK = ["--model", "cpm", "--analyses", "none", "--n-permutations", "19", "--n-folds", "4"]


@pytest.fixture(scope="module")
def rest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rest")
    return simulate_timeseries(folder, n_participants=40, n_parcels=8, n_frames=80, effect=0.5)


@pytest.fixture(scope="module")
def trained(rest, tmp_path_factory):
    node = ConnectomePrediction(
        in_files=rest.timeseries,
        participants_file=rest.participants_file,
        behavior="memory",
        confounds="age",
        model="cpm",
        analyses=[],
        n_permutations=19,
        n_folds=4,
    )
    return node.run(cwd=str(tmp_path_factory.mktemp("trained"))).outputs


def data(rest, behavior="memory"):
    return ["--participants", rest.participants_file, "--behavior", behavior]


def tsv(path):
    return pd.read_csv(path, sep="\t")


def test_node_agrees_with_the_function(rest, trained):
    people, table = tsv(rest.participants_file), tsv(trained.predictions_table)
    edges = tsv(trained.connectivity_tables[0]).iloc[:, 1:].to_numpy()
    kept = tsv(rest.outliers_files[0]).framewise_displacement == 0
    assert not kept.all()
    assert_allclose(
        np.tanh(edges[0, :7]), tsv(rest.timeseries[0])[kept].corr().iloc[0, 1:], atol=1e-5
    )
    expected = cpm(edges, people.memory, folds=table.fold, confounds=people.age, n_permutations=0)
    assert_allclose(table.predicted, expected.predictions, atol=1e-3)
    assert_allclose(table.observed, expected.observed)
    assert_allclose(tsv(trained.edges_table).positive_frequency, expected.selection_frequency[0])


@pytest.mark.parametrize("source", ["--timeseries", "--matrices", "--bids-derivatives"])
def test_every_source_gives_the_nodes_result(command, rest, trained, source):
    files = {
        "--timeseries": rest.timeseries[::-1],
        "--matrices": trained.connectivity_tables,
        "--bids-derivatives": [rest.participants_file.parent],
    }[source]
    done = command("predict", source, *files, *data(rest), "--confounds", "age", *QUICK)
    assert done.results["prediction"]["r"] == pytest.approx(trained.r, abs=1e-5)
    assert done.results["prediction"]["p"]["r"] == trained.p_value == 0.05
    assert done.stdout.startswith("Connectivity predicts memory")
    assert "nobody was left out" in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("flags", "ran", "did_not"),
    [
        ([], ["19 random sign flips", "shared their sign"], ["stayed within", "were pooled"]),
        (["--relabeling", "permute", "--pool-folds"], ["stayed within", "were pooled"], ["flips"]),
    ],
)
def test_the_methods_describe_what_ran(command, rest, flags, ran, did_not):
    design = ["--site", "site", "--family", "family"]
    done = command(
        "predict", "--timeseries", *rest.timeseries, *data(rest), *design, *QUICK, *flags
    )
    page, found = (done.folder / "report.html").read_text(), done.results["prediction"]
    assert all(text in page for text in ran)
    assert not any(text in page for text in did_not)
    assert (
        (found["r"] == pytest.approx(found["pooled_r"])) == (found["r_low"] is None) == bool(flags)
    )


@pytest.mark.slow
def test_all_analyses_give_the_same_in_blocks(command, rest):
    arguments = [
        *(
            "predict",
            "--timeseries",
            *rest.timeseries,
            *data(rest),
            "--networks",
            rest.networks_file,
        ),
        *("--analyses", "models", "frames", "participants", "robustness", "state-robustness"),
        *("--transfer-by", "site", "--model", "cmep"),
        *("--n-folds", 3, "--n-permutations", 19, "--n-draws", 2, "--n-robustness-draws", 2),
        *("--state", "Mx", "--n-frames", 10, "--family", "family", "--stratify", "age"),
    ]
    whole = command(*arguments)
    split = command(*arguments, "--plugin", "MultiProc", "--nprocs", 2, out="split")
    tables = {path.name: path.read_bytes() for path in whole.folder.glob("*.tsv")}
    assert {"selection.tsv", "lesion.tsv", "robustness.tsv", "frame_curve.tsv"} < tables.keys()
    assert tables == {path.name: path.read_bytes() for path in split.folder.glob("*.tsv")}
    assert len(tsv(whole.folder / "robustness_draws.tsv")) == (3 + 6) * 4 * 2
    figures = {path.name.split("-")[1] for path in whole.folder.glob("figures/*")}
    assert {f"{name}_figure.png" for name in ("robustness", "controls", "similarity")} < figures
    states = {row["state"]: row for row in whole.results["states"]}
    assert states["Mx"]["r"] == pytest.approx(whole.results["prediction"]["r"])
    assert 0.05 < states["Mx"]["displacement_mm"] < 0.35


def test_an_empty_mask_is_reported(command, rest):
    done = command(
        "predict", "--timeseries", *rest.timeseries, *data(rest), *QUICK, "--p-threshold", "1e-30"
    )
    assert done.results["prediction"]["n_empty_masks"] == 4
    assert done.stdout.startswith("These data do not show")
    assert "no edge passed" in (done.folder / "report.html").read_text()


@pytest.mark.slow
def test_several_scans(rest, tmp_path):
    files = []
    for path in rest.timeseries:
        for run, half in enumerate((tsv(path)[:40], tsv(path)[40:]), 1):
            files.append(tmp_path / path.name.replace("_atlas", f"_run-{run}_atlas"))
            half.to_csv(files[-1], sep="\t", index=False)
    inputs = {"participants_file": rest.participants_file, "behavior": "memory", "analyses": []}

    def run(in_files, **more):
        node = ConnectomePrediction(
            in_files=in_files, model="ridge", n_permutations=0, **inputs, **more
        )
        return node.run(cwd=str(tmp_path)).outputs

    apart = run(files[::-1], scans="separate")
    assert apart.r == pytest.approx((run(files[::2]).r + run(files[1::2]).r) / 2)
    first, second = (tsv(path).iloc[:, 1:] for path in apart.connectivity_tables)
    assert_allclose(
        tsv(run(files).connectivity_tables[0]).iloc[:, 1:], (first + second) / 2, atol=1e-6
    )


@pytest.mark.parametrize(
    "analysis", [["pls", "--n-bootstraps", 20], ["stability", "--n-partitions", 2]]
)
def test_group_analyses_take_the_connectivity(command, rest, tmp_path, analysis):
    made = FrameConnectivity(in_files=rest.timeseries, state="HiCo").run(cwd=str(tmp_path)).outputs
    done = command(*analysis, "--images", *made.connectivity_tables, *data(rest))
    assert done.results["n_features"] == 28
    assert any(
        "Default_1--Control_3" in path.read_text() for path in done.folder.glob("*statmap.tsv")
    )


def test_an_exported_model_predicts_a_new_sample(command, trained, tmp_path):
    new = simulate_timeseries(tmp_path / "new", n_participants=30, n_parcels=8, effect=0.5, seed=1)
    for path in new.timeseries:
        tsv(path).assign(other=np.arange(150) % 3).iloc[:, ::-1].to_csv(path, sep="\t", index=False)
    arguments = ["apply", trained.model_file, "--timeseries", *new.timeseries]
    predicted = tsv(command(*arguments).folder / "predictions.tsv").predicted

    with open(trained.model_file) as stream:  # noqa: PTH123
        model = json.load(stream)
    kept = tsv(new.outliers_files[0]).framewise_displacement == 0
    r = tsv(new.timeseries[0])[kept][model["parcels"]].corr().to_numpy()
    edges = np.arctanh(r[np.triu_indices(8, 1)])
    assert model["format_version"] == 1
    assert predicted[0] == pytest.approx(model["intercept"] + edges @ model["weights"])
    assert read_model(trained.model_file).predict(edges[None])[0] == pytest.approx(predicted[0])

    tested = command(*arguments, "--participants", new.participants_file, out="tested").results
    assert tested["columns"]["confounds"] == ["age"]
    assert tested["prediction"]["p"]["r"] < 0.01


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "version 2"),
        ({"weights": [1, 2]}, "2 rows where 28"),
        ({"parcels": list("abcdefgh")}, "lack 8 of the model's 8 parcels"),
        ({"training": {}}, "n_participants"),
    ],
)
def test_a_model_that_does_not_fit(command, rest, trained, tmp_path, change, message):
    path = tmp_path / "model.json"
    shutil.copy(trained.model_file, path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert_plain_error(command("apply", path, "--timeseries", *rest.timeseries[:3]), message)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--n-frames", 500], "has only"),
        (["--frame-counts", 500], "shortest scan"),
        (["--positive-class", "a"], "two classes"),
        (["--cv", "site"], "--site"),
        (["--state", "MxCo", "--n-frames", 3], "a correlation needs 3"),
        (["--atlas", "x"], "--bids-derivatives"),
    ],
)
def test_mistakes(command, rest, flags, message):
    assert_plain_error(
        command("predict", "--timeseries", *rest.timeseries, *data(rest), *flags), message
    )


def test_a_network_table_that_does_not_match(command, rest, tmp_path):
    tsv(rest.networks_file)[1:].to_csv(path := tmp_path / "short.tsv", sep="\t", index=False)
    done = command("predict", "--timeseries", *rest.timeseries, *data(rest), "--networks", path)
    assert_plain_error(done, "short.tsv", "Default_1")


@pytest.mark.slow
def test_ridge_predicts_age_in_abide(command, real_data):
    folder = real_data / "abide_ho"
    arguments = [
        "--participants",
        folder / "participants.tsv",
        "--behavior",
        "age",
        "--model",
        "ridge",
    ]
    arguments += ["--analyses", "none", "--n-permutations", 0]
    done = command("predict", "--timeseries", *(folder / "timeseries").iterdir(), *arguments)
    assert (done.results["n_participants"], len(done.results["with_undefined_edges"])) == (871, 201)
    assert done.results["prediction"]["r"] == pytest.approx(0.74, abs=0.02)
    by_site = ["--matrices", done.folder / "connectivity.tsv", "--site", "site", "--cv", "site"]
    held_out = command("predict", *by_site, *arguments, out="sites")
    found = held_out.results["prediction"]
    assert found["pooled_r"] == pytest.approx(0.63, abs=0.03)
    assert 0.3 < found["r_low"] < found["r"] < found["r_high"]


def test_a_new_sample_may_be_alike_in_a_confound_or_too_small_to_test(command, trained, tmp_path):
    new = simulate_timeseries(tmp_path / "new", n_participants=12, n_parcels=8, seed=1)
    tsv(new.participants_file).assign(age=30).to_csv(table := tmp_path / "t.csv", index=False)
    arguments = ["apply", trained.model_file, "--participants", table, "--timeseries"]
    assert "r" in command(*arguments, *new.timeseries).results["prediction"]
    few = command(*arguments, *new.timeseries[:2], "--allow-missing-images", out="few")
    assert "No accuracy is given" in few.results["answer"][0]
    assert len(tsv(few.folder / "predictions.tsv")) == 2
