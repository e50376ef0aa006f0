"""A first analysis, or a paper, and a second sample."""

import csv
import json
import shutil
from functools import partial
from types import SimpleNamespace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nipype_power import interfaces
from nipype_power.errors import InputError
from nipype_power.methods.findings import Finding
from nipype_power.methods.regression import regress
from nipype_power.methods.replication import retest_findings
from nipype_power.simulate import simulate_pilot, simulate_study, simulate_task

FEW = {"n_permutations": 39}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    def run_node(name, **inputs):
        folder = tmp_path_factory.mktemp(name)
        with pytest.MonkeyPatch.context() as patch:  # rendering would take most of the time
            patch.setattr("matplotlib.figure.Figure.savefig", lambda _, file, **rest: None)
            getattr(interfaces, name)(**inputs).run(cwd=folder)
        table = folder / "findings.tsv"
        return SimpleNamespace(
            folder=folder,
            results=json.loads((folder / "results.json").read_text()),
            findings=pd.read_csv(table, sep="\t") if table.exists() else None,
        )

    return run_node


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("both")
    return simulate_study(folder, n_participants=80, voxel_mm=16, effect=0.35)


def half(data, part):
    table = {"participants_file": data.participants_file, "allow_missing_images": True}
    return {"in_files": data.images[40 * part : 40 * (part + 1)], **table}


@pytest.fixture(scope="module")
def first(run, data):
    model = {"behavior": "memory", "confounds": "age", "curved_confounds": False}
    return run("BrainBehaviorRegression", **half(data, 0), **model, **FEW)


@pytest.fixture(scope="module")
def second(run, data, first):
    return run("Replication", first_result=first.folder, **half(data, 1))


def partial_r(data, weights):
    """The second half's r of memory with a weighted sum of voxels, controlling for age."""
    table = pd.read_csv(data.participants_file, sep="\t")[40:]
    score = [np.sum(nib.load(path).get_fdata() * weights) for path in data.images[40:]]
    inverse = np.linalg.inv(np.corrcoef([score, table.memory, table.age]))
    return -inverse[0, 1] / np.sqrt(inverse[0, 0] * inverse[1, 1])


def test_first_findings_are_measured_with_the_first_model(data, first, second):
    numbers = nib.load(first.folder / "contrast-memory_stat-finding_statmap.nii.gz").get_fdata()
    last, found = numbers == numbers.max(), second.findings
    each = [
        partial_r(data, np.arange(last.size).reshape(last.shape) == i) for i in np.flatnonzero(last)
    ]
    assert found.effect_size.iloc[-1] == pytest.approx(np.mean(each), abs=1e-4)
    assert found.first_effect_size.tolist() == pytest.approx(first.findings.effect_size, abs=1e-5)
    assert found.expected_effect_size.tolist() == pytest.approx(first.findings.expected_effect_size)
    assert (found.replicated == (found.p <= 0.05)).all()
    assert found.verdict[0] == "replicated"
    assert second.results["answer"][0].startswith(f"{found.replicated.sum()} of {len(found)} ")


@pytest.mark.parametrize(
    ("behavior", "words"), [("memory", "replicated"), ("speed", "did not replicate")]
)
def test_one_finding_with_sites_and_families(run, data, first, behavior, words):
    model = {"behavior": behavior, "site": "site", "family": "family", "findings": [1]}
    found = run("Replication", first_result=first.folder, **half(data, 1), **model)
    assert found.results["answer"][0].startswith(f"The finding {words} (")

    numbers = nib.load(first.folder / "contrast-memory_stat-finding_statmap.nii.gz").get_fdata()
    brain = np.array([nib.load(path).get_fdata()[numbers == 1] for path in data.images[40:]])
    people = pd.read_csv(data.participants_file, sep="\t")[40:].to_dict("list")
    columns = {"confounds": people["age"], "sites": people["site"], "families": people["family"]}
    analyze = partial(regress, behavior=people[behavior], curved_confounds=False, **columns)
    finding = Finding(np.arange(brain.shape[1]), 0, found.findings["sign"][0], 0, 0)
    (expected,) = retest_findings([finding], brain, analyze)
    assert found.findings.p[0] == pytest.approx(expected.p, rel=1e-3)
    assert found.findings.effect_size[0] == pytest.approx(expected.effect_size.value, abs=1e-5)


def test_an_absent_effect_is_too_small(run, data, first):
    found = run("Replication", first_result=first.folder, **half(data, 1), behavior="speed")
    assert found.findings.verdict.mode()[0] == "too small"


def test_a_folder_with_maps_only_gives_the_same_findings(run, data, first, second, tmp_path):
    old = shutil.copytree(first.folder, tmp_path / "old")
    for path in [*old.glob("*finding*"), old / "sample.tsv"]:
        path.unlink()
    results = json.loads((old / "results.json").read_text())
    for key in ("findings", "n_findings"):
        del results["regression"]["memory"][key]
    (old / "results.json").write_text(json.dumps(results))
    found = run("Replication", first_result=old, **half(data, 1)).findings
    assert found.p.tolist() == pytest.approx(second.findings.p)
    expected = second.findings.expected_effect_size
    assert found.expected_effect_size.tolist() == pytest.approx(expected, abs=0.06)


def test_another_grid_is_resampled(run, data, first, second, tmp_path):
    for path in data.images[40:]:
        image = nib.load(path)
        fine = np.kron(image.get_fdata(dtype="f4"), np.ones((2, 1, 1), "f4"))[::-1]
        flip = np.diag([-0.5, 1, 1, 1])
        flip[0, 3] = image.shape[0] - 0.75
        nib.save(nib.Nifti1Image(fine, image.affine @ flip), tmp_path / path.name)
    inputs = half(data, 1) | {"in_files": sorted(tmp_path.iterdir())}
    found = run("Replication", first_result=first.folder, **inputs).findings
    assert found.effect_size.tolist() == pytest.approx(second.findings.effect_size, abs=1e-4)
    assert found.n_features.tolist() == (2 * second.findings.n_features).tolist()


def test_people_of_the_first_sample_are_refused(run, data, first, second):
    def replicate(images, start, **more):
        ids = [f"sub-{number:03d}" for number in range(start, start + 40)]
        inputs = half(data, 1) | {"in_files": images, "participant_ids": ids}
        return run("Replication", first_result=first.folder, **inputs, **more)

    with pytest.raises(InputError, match=r"Both samples have sub-040 \(1 in all\)"):
        replicate(data.images[40:], 40)
    assert len(replicate(data.images[40:], 1, reused_ids=True).findings) == len(second.findings)
    with pytest.raises(InputError, match=r"maps of sub-041 \(there sub-004\)"):
        replicate([data.images[3], *data.images[41:]], 41, reused_ids=True)


def test_a_lacking_column_or_place_is_named(run, data, first, tmp_path):
    table = pd.read_csv(data.participants_file, sep="\t").drop(columns="age")
    table.to_csv(tmp_path / "people.csv", index=False)
    inputs = half(data, 1) | {
        "first_result": first.folder,
        "participants_file": tmp_path / "people.csv",
    }
    with pytest.raises(InputError, match="column 'age' in its model"):
        run("Replication", **inputs)
    numbers = nib.load(first.folder / "contrast-memory_stat-finding_statmap.nii.gz")
    mask, inputs = tmp_path / "mask.nii.gz", inputs | {"without": "age"}
    nib.save(nib.Nifti1Image(np.float32(numbers.get_fdata() != 1), numbers.affine), mask)
    found = run("Replication", **inputs, mask_file=mask)
    assert found.findings.verdict[0] == "not covered"
    assert found.results["first_study"]["model_changes"] == ["confounds: none in place of age"]
    with pytest.raises(InputError, match="covers none of the findings"):
        run("Replication", **inputs, mask_file=mask, findings=[1])


def test_other_first_folders_and_spaces_are_refused(run, data, first, second, tmp_path):
    empty = run("BrainBehaviorRegression", **half(data, 0), behavior="memory", n_permutations=9)
    for folder, message in [(empty, "no significant finding"), (second, "another kind")]:
        with pytest.raises(InputError, match=message):
            run("Replication", first_result=folder.folder, **half(data, 1))
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=list("abc"))
    table.insert(0, "participant_id", [f"sub-{number:03d}" for number in range(41, 81)])
    table.to_csv(tmp_path / "features.tsv", sep="\t", index=False)
    inputs = half(data, 1) | {"in_files": tmp_path / "features.tsv"}
    with pytest.raises(InputError, match="another space"):
        run("Replication", first_result=first.folder, **inputs)


def test_a_papers_map_and_coordinates(run, data, first, second, tmp_path):
    inputs = half(data, 1) | {"behavior": "memory", "confounds": "age", "first_n": 40}
    paper = first.folder / "contrast-memory_stat-thresholded_statmap.nii.gz"
    assert run("Replication", first_result=paper, **inputs).findings.replicated[0]
    with pytest.raises(InputError, match="not thresholded"):
        run("Replication", first_result=str(paper).replace("thresholded", "t"), **inputs)
    peak = first.findings.iloc[0]
    with (tmp_path / "peaks.csv").open("w") as file:
        rows = [["X", "Y", "Z", "T"], [peak.x_mm, peak.y_mm, peak.z_mm, peak.peak_statistic]]
        csv.writer(file, delimiter=";").writerows(rows)
    found = run("Replication", first_result=tmp_path / "peaks.csv", **inputs).findings
    t = peak.peak_statistic
    assert found.first_effect_size[0] == pytest.approx(t / np.hypot(t, 38**0.5))
    assert (found.sign[0], found.n_features[0], found.replicated[0]) == (peak.sign, 1, True)


def test_a_behavior_pattern_is_scored_in_the_second_sample(run, data):
    model = {"behavior": "memory", "confounds": "age", "curved_confounds": False}
    pls = run("BehaviorPLS", **half(data, 0), **model, n_bootstraps=0, **FEW)
    found = run("Replication", first_result=pls.folder, **half(data, 1)).findings
    weights = nib.load(pls.folder / "lv-1_stat-salience_statmap.nii.gz").get_fdata()
    assert found.effect_size[0] == pytest.approx(abs(partial_r(data, weights)), abs=1e-4)
    assert found.replicated[0]


def test_contrasts_and_task_patterns(run, tmp_path):
    task = simulate_task(tmp_path, n_participants=28, voxel_mm=20, effect=1.2)
    early, late = task.images[:42], task.images[42:]
    contrasts = ["hard - easy", "load=hard - medium; medium - easy"]
    first = run("GroupContrast", in_files=early, contrasts=contrasts, **FEW)
    assert first.findings.expected_effect_size.notna().all()
    found = run("Replication", first_result=first.folder, in_files=late).findings
    assert found.groupby("effect_size_type").replicated.first().to_dict() == {"R": True, "d": True}

    pls = run("TaskPLS", in_files=early, conditions=["easy", "hard"], n_bootstraps=0, **FEW)
    found = run("Replication", first_result=pls.folder, in_files=late, n_permutations=0).findings
    weights = nib.load(pls.folder / "lv-1_stat-salience_statmap.nii.gz").get_fdata()
    easy, hard = (
        [np.sum(nib.load(path).get_fdata() * weights) for path in late if name in path.name]
        for name in ("easy", "hard")
    )
    assert found.p[0] == pytest.approx(stats.ttest_rel(easy, hard).pvalue / 2, rel=0.01)


def test_the_title_names_a_mean_response(run, tmp_path):
    pilot = simulate_pilot(tmp_path, n_participants=24, voxel_mm=16, effect=2)
    first = run("GroupContrast", in_files=pilot.images[:12], contrasts=["mean"], **FEW)
    second = run("Replication", first_result=first.folder, in_files=pilot.images[12:])
    title = json.loads((second.folder / "report.json").read_text())["title"]
    assert title == "Did the findings for the mean response replicate?"


@pytest.mark.slow
def test_command_checks_the_first_folder(command, data):
    def flags(images):
        return (
            "--images",
            *images,
            "--participants",
            data.participants_file,
            "--allow-missing-images",
        )

    model = "--behavior", "memory", "--n-permutations", 39
    first = command("regress", *flags(data.images[:40]), *model, out="first").folder
    again = "replicate", first, *flags(data.images[40:])
    assert command(*again).results["replication"]["n_replicated"] > 0
    assert "would replace the first" in command(*again, out="first").stderr
    assert "in the first sample too" in command("replicate", first, *flags(data.images)).stderr
    with (first / "findings.tsv").open("a") as file:
        file.write("\n")
    assert "findings.tsv has changed" in command(*again).stderr
