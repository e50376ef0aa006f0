"""``apply`` does not test a model on those who trained it."""

import shutil

import numpy as np
import pandas as pd
import pytest

from nipype_power.interfaces import ApplyConnectomeModel, ConnectomePrediction

N = 30
RNG = np.random.default_rng(0)
SCORES = RNG.normal(size=2 * N).round(3)
MIXING = np.eye(12) + 0.15 * RNG.normal(size=(2 * N, 12, 12))  # each person's own connectivity


def scan(person, session=0):
    return np.random.default_rng([person, session]).normal(size=(60, 12)) @ MIXING[person]


def write_sample(folder, scans, scores, first_id=1):
    folder.mkdir()
    ids = [f"sub-{first_id + row:02d}" for row in range(len(scans))]
    for name, series in zip(ids, scans, strict=True):
        np.save(folder / f"{name}.npy", series)
    pd.DataFrame({"participant_id": ids, "score": scores}).to_csv(folder / "t.csv", index=False)
    return {"in_files": sorted(folder.glob("*.npy")), "participants_file": folder / "t.csv"}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    data = write_sample(folder / "data", [scan(person) for person in range(N)], SCORES[:N])
    quick = {"analyses": [], "n_permutations": 0, "write_report": False}
    ConnectomePrediction(**data, behavior="score", **quick).run(cwd=str(folder))
    return folder


@pytest.fixture
def apply(trained, tmp_path):
    def run(scans, scores, first_id=1, model=trained / "model.json", **options):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        data = write_sample(folder, scans, scores, first_id)
        node = ApplyConnectomeModel(model_file=model, write_report=False, **data, **options)
        outputs = node.run(cwd=str(folder)).outputs
        table = pd.read_csv(outputs.predictions_table, sep="\t")
        return outputs.r, np.flatnonzero(table.in_training).tolist()

    return run


def test_renamed_and_converted_scans_do_not_count(apply):
    known, new = [scan(person)[2:].round(2) for person in range(10)], map(scan, range(N, 2 * N))
    r, marked = apply([*known, *(new := list(new))], [*SCORES[:10], *SCORES[N:]], first_id=21)
    assert marked == list(range(10))
    assert (pytest.approx(r), []) == apply(new, SCORES[N:])  # other people under the same IDs


def test_the_training_sample_has_no_accuracy_unless_it_is_asked_for(apply):
    scans = list(map(scan, range(N)))
    r, marked = apply([*scans, scan(N)], SCORES[: N + 1])
    assert (np.isnan(r), marked) == (True, list(range(N)))
    assert apply(scans, SCORES[:N], include_training=True)[0] > 0.6


def test_new_scans_of_the_same_people_do_not_count(apply):
    again = [scan(person, session=1) for person in range(2 * N)]
    assert apply(again, SCORES + 0.5)[1] == list(range(N))
    unrecognizable = RNG.normal(size=(2 * N, 60, 12))
    assert apply(unrecognizable, SCORES)[1] == list(range(N))


def test_a_folder_without_fingerprints_is_checked_by_its_connectivity(apply, trained, tmp_path):
    older = shutil.copytree(trained, tmp_path / "older")
    (older / "fingerprints.tsv").unlink()
    scans = list(map(scan, range(N - 3, 2 * N)))
    assert apply(scans, SCORES[N - 3 :], model=older / "model.json")[1] == [0, 1, 2]


def test_a_model_alone_knows_its_whole_sample_and_says_what_it_cannot(command, trained, tmp_path):
    model = shutil.copy(trained / "model.json", tmp_path)
    assert "sub-" not in (trained / "model.json").read_text()
    data = ["--timeseries", *trained.glob("data/*.npy"), "--participants", trained / "data/t.csv"]
    done = command("apply", model, *data)
    assert "r" not in done.results["prediction"]
    assert "All 30 participants trained the model, so no accuracy" in done.results["answer"][0]
    done = command("apply", model, *data, "--exclude", "sub-01", out="part")
    assert "could not be checked" in done.results["answer"][0]


def test_the_user_is_told_who_was_left_out(command, trained, tmp_path):
    data = write_sample(tmp_path / "new", list(map(scan, range(N - 2, 2 * N))), SCORES[N - 2 :])
    files = ["--timeseries", *data["in_files"], "--participants", data["participants_file"]]
    results = command("apply", trained / "model.json", *files).results
    assert "2 of the 32 participants trained the model" in results["answer"][0]
    assert (results["n_participants"], list(results["left_out"])) == (N, ["sub-01", "sub-02"])
    assert "the same connectivity as sub-29" in results["left_out"]["sub-01"]
