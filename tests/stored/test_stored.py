"""What version 0.1.0 stored still opens."""

import csv
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from nipype_power.cli import main
from nipype_power.execution import file_origin, share_results, verify_results
from nipype_power.io.connectome.model import read_model
from nipype_power.io.outputs import read_json


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("version-0.1.0.tar.xz"), tmp_path)
    return tmp_path / "stored"


@pytest.mark.parametrize("name", ["regress", "pls", "predict"])
def test_a_folder_is_verified_traced_and_shared(name, stored, tmp_path):
    found = verify_results(stored / name)
    assert (found.passed, found.others) == (True, [])
    origin = file_origin(stored / name, "results.json")
    assert len(origin.inputs) >= 25
    assert any(int(step.parameters.get("n_permutations", 0)) == 99 for step in origin.steps)
    assert share_results(stored / name, tmp_path / "copy").copied
    assert verify_results(tmp_path / "copy").passed
    files = (path for path in (tmp_path / "copy").rglob("*") if path.is_file())
    assert not any(b"sub-0" in path.read_bytes() for path in files)


def test_a_bare_record_is_verified_and_traced(stored, capsys):
    record = str(stored / "provenance")
    assert main(["verify", record, "--inputs", str(stored)]) == 0
    assert main(["verify", record]) == 2
    assert len(file_origin(record, "stat-penetration_statmap.nii.gz").inputs) == 2
    (stored / "sub-001_con.nii.gz").write_text("edited")
    assert main(["verify", record, "--inputs", str(stored)]) == 1


def test_a_new_analysis_replaces_a_folder(stored, command):
    (stored / "pls/notes.txt").write_text("mine")
    done = command("similarity", *stored.glob("sub-*"), out="stored/pls")
    found = verify_results(done.folder)
    assert (done.status, found.passed, found.others) == (0, True, ["notes.txt"])
    assert not (done.folder / "scores.tsv").exists()


@pytest.mark.parametrize("name", ["regress", "pls"])
def test_findings_are_replicated_from_a_folder_and_from_its_copy(name, stored, command, tmp_path):
    # A second sample with the first one's pattern, whatever the simulator makes today.
    pattern = {"regress": "contrast-memory_stat-t", "pls": "lv-1_stat-salience"}[name]
    image = nib.load(stored / name / f"{pattern}_statmap.nii.gz")
    rng, lines = np.random.default_rng(0), ["participant_id\tmemory\tage"]
    effect = image.get_fdata() / np.abs(image.get_fdata()).max()
    for number, (score, age) in enumerate(rng.normal(size=(20, 2)), 100):
        values = 5 * score * effect + rng.normal(size=image.shape)
        nib.Nifti1Image(values, image.affine).to_filename(tmp_path / f"sub-{number}.nii")
        lines.append(f"sub-{number}\t{score}\t{age}")
    (table := tmp_path / "second.tsv").write_text("\n".join(lines))
    share_results(stored / name, tmp_path / "copy")
    second = ["--images", *sorted(tmp_path.glob("sub-*.nii")), "--participants", table]
    whole, copy = (
        command("replicate", first, *second).results["replication"]
        for first in (stored / name, tmp_path / "copy")
    )
    assert whole["n_replicated"] == whole["n_findings"] > 0
    assert copy == whole


def test_a_models_training_participants_are_recognized(stored, command):
    edges = ["--matrices", stored / "predict/connectivity.tsv"]
    done = command("apply", stored / "predict/model.json", *edges)
    assert done.results["prediction"]["n_in_training"] == done.results["n_participants"]


def test_a_model_predicts_what_it_did(stored, command, tmp_path):
    content = read_json(stored / "predict/model.json")
    with (stored / "predict/connectivity.tsv").open() as stream:
        edges = np.array([row[1:] for row in csv.reader(stream, delimiter="\t")][1:], dtype=float)
    expected = content["intercept"] + edges @ content["weights"]
    np.testing.assert_allclose(read_model(stored / "predict/model.json").predict(edges), expected)

    share_results(stored / "predict", tmp_path / "copy")
    done = command(
        "apply", tmp_path / "copy/model.json", "--matrices", stored / "predict/connectivity.tsv"
    )
    predicted = np.loadtxt(done.folder / "predictions.tsv", skiprows=1, usecols=1)
    np.testing.assert_allclose(predicted, expected, rtol=1e-4)
