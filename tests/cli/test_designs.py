"""Factors, slopes and gaps, from the files to the answer."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nipype_power.errors import InputError
from nipype_power.interfaces import BrainBehaviorRegression, GroupContrast, TaskPLS
from nipype_power.io.outputs import read_json

N = 14
IDS = [f"sub-{number:02}" for number in range(N)]


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("designs"), np.random.default_rng(0)
    levels = {"participant_id": IDS, "ses": ["pre", "post"], "task": ["audio", "visual"]}
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(False)
    table["file"] = [str(folder / "{}_ses-{}_task-{}.nii".format(*row)) for row in table.to_numpy()]
    maps = rng.normal(size=(len(table), 4, 4, 4)).astype("f4")
    for path, values in zip(table.file, maps, strict=True):
        nib.save(nib.Nifti1Image(values, np.diag([3, 3, 3, 1])), path)
    table["score"] = np.repeat(rng.normal(size=2 * N), 2)
    return table.assign(first=maps[:, 0, 0, 0], dx_group=np.repeat([1, 2], 2 * N))


def run(node, tmp_path, table=None, **inputs):
    if table is not None:
        table.to_csv(tmp_path / "table.csv", index=False)
        inputs["participants_file"] = tmp_path / "table.csv"
    outputs = node(n_permutations=19, **inputs).run(cwd=tmp_path).outputs
    return outputs, read_json(outputs.results_file)


def first_voxel(path):
    return nib.load(path).get_fdata()[0, 0, 0]


def test_several_factors_are_all_tested_by_default(command, long):
    done = command("regress", "--images", *long.file, "--condition", "task", "ses")
    assert list(done.results["contrasts"]) == ["task", "ses", "task × ses"]
    assert "a main effect of task (audio against visual)" in done.results["answer"][0]
    cells = long.pivot_table("first", "participant_id", ["task", "ses"])
    known = stats.ttest_rel(*(cells[task].eval("post - pre") for task in ("audio", "visual")))
    (path,) = done.folder.glob("contrast-taskSes_*stat-t_*")
    assert first_voxel(path) == pytest.approx(known.statistic, abs=1e-4)


def test_task_pls_takes_a_column_crossed_with_an_entity(long, tmp_path):
    table = long[["participant_id", "ses"]].drop_duplicates()
    inputs = {"in_files": list(long.file), "condition": ["task", "ses"], "n_bootstraps": 20}
    outputs, _ = run(TaskPLS, tmp_path, table, **inputs, contrasts="audio:post - audio:pre")
    assert "crossed task (audio, visual) and ses (post, pre)" in outputs.methods_text


def test_factors_may_share_their_levels(long, tmp_path):
    table = long.replace({"pre": "1", "post": "2", "audio": "1", "visual": "2"})
    inputs = {"image_column": "file", "condition": ["task", "ses"], "conditions": "task-1"}
    outputs, _ = run(GroupContrast, tmp_path, table, **inputs, contrasts="ses-2 - ses-1")
    cells = long.query("task == 'audio'").pivot_table("first", "participant_id", "ses")
    known = stats.ttest_rel(cells.post, cells.pre).statistic
    assert first_voxel(outputs.t_maps[0]) == pytest.approx(known, abs=1e-4)


def test_the_answer_says_which_slope_and_which_groups(long, tmp_path):
    table = long.query("task == 'audio'")
    inputs = {"image_column": "file", "condition": "ses", "group": "dx_group", "confounds": "score"}
    contrasts = ["post:score - pre:score", "1 - 2", "mean"]
    outputs, results = run(GroupContrast, tmp_path, table, **inputs, contrasts=contrasts)
    slope = "the slope of the brain's change (post minus pre) on the same change in score"
    assert slope in results["answer"][0]
    assert slope in outputs.methods_text
    assert "controlling for score" not in results["answer"][0]
    assert "an effect of dx_group 1 against 2" in results["answer"][1]
    assert "a mean response" in results["answer"][2]


def test_each_contrast_has_its_own_participants(long, tmp_path):
    inputs = {"in_files": list(long.file[1:]), "condition": ["task", "ses"]}
    contrasts = ["visual:post - visual:pre", "ses"]
    with pytest.raises(InputError, match="sub-00 has no image of 'audio × pre'"):
        run(GroupContrast, tmp_path, **inputs, contrasts=contrasts)
    inputs["allow_missing_images"] = True
    found = run(GroupContrast, tmp_path, **inputs, contrasts=contrasts)[1]["contrasts"]
    assert [own["n_participants"] for own in found.values()] == [N, N - 1]
    assert [own["df"] for own in found.values()] == [N - 1, N - 2]
    assert found["ses"]["left_out"] == {"sub-00": "no image of 'audio × pre'"}
    alone = run(GroupContrast, tmp_path, **inputs, contrasts="ses")[1]
    assert (alone["n_participants"], list(alone["left_out"])) == (N - 1, ["sub-00"])


def test_each_measure_has_its_own_participants(long, tmp_path, rng):
    scores = pd.DataFrame(rng.normal(size=(N, 4)), columns=list("abcd")).mask(np.eye(N, 4) > 0)
    scores.loc[N - 1] = np.nan
    table = long[::4].reset_index().join(scores)
    inputs = {"image_column": "file", "behavior": list("abcd")}
    outputs, results = run(BrainBehaviorRegression, tmp_path, table, **inputs)
    assert list(results["left_out"]) == [IDS[-1]]
    assert set(results["regression"]["b"]["left_out"]) == {IDS[1], IDS[-1]}
    assert results["regression"]["b"]["n_participants"] == N - 2
    assert first_voxel(outputs.r_maps[1]) == pytest.approx(table["first"].corr(table.b), abs=1e-4)
    assert "of the 4 measures" in results["answer"][0]
    assert results["answer"][1].startswith(f"This is based on {N - 1} participants")
