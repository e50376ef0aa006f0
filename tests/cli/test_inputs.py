"""Every command takes its inputs alike."""

import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nipype import Node
from scipy import stats

from nipype_power import interfaces
from nipype_power.cli.app import build_parser
from nipype_power.errors import InputError
from nipype_power.io.power.pilot import read_pilot_study
from nipype_power.options import ReadingOptions
from nipype_power.options.inputs import PowerInputs
from nipype_power.options.naming import with_flags, with_traits
from nipype_power.simulate import simulate_fmriprep
from tests.checks import assert_plain_error

COMMANDS = {
    "regress": ("GroupContrast", "--images"),
    "pls": ("TaskPLS", "--images"),
    "stability": ("DrawSubsamples", "--images"),
    "power": ("RFTPower", "--images"),
    "decode": ("LDAClassification", "--images"),
    "searchlight": ("Searchlight", "--images"),
    "predict": ("ConnectomePrediction", "--behavior b --timeseries"),
    "apply": ("ApplyConnectomeModel", "model.json --timeseries"),
}
PARSER = build_parser()


@pytest.fixture(autouse=True)
def no_rendering(monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, file, **k: file.write(b"png"))


@pytest.mark.parametrize("name", COMMANDS)
def test_each_flag_of_the_data_is_a_trait_and_back(name):
    node, source = COMMANDS[name]
    flag_of = PARSER.parse_args([name, *source.split(), "x", "-o", "x"]).flag_of
    traits = getattr(interfaces, node)().inputs.copyable_trait_names()
    assert {"id_column", "exclude", "participant_label", "max_mean_fd"} <= {*flag_of} & {*traits}
    for trait in {*flag_of} & {*traits} - {"contrasts"}:
        assert with_traits(flag_of[trait], traits) == f"`{trait}`"
        assert with_flags(f"`{trait}`", flag_of) == flag_of[trait]


def test_a_node_names_traits_and_the_command_flags(command, study, study_inputs, tmp_path):
    inputs = study_inputs | {"in_files": study.images[1:]}
    with pytest.raises(Exception, match="pass `allow_missing_images` to"):
        Node(interfaces.BrainBehaviorRegression(**inputs), "node", base_dir=tmp_path).run()
    flags = ("--participants", study.participants_file, "--behavior", "memory")
    done = command("regress", "--images", *study.images[1:], *flags)
    assert_plain_error(done, "pass --allow-missing-images to")


@pytest.mark.parametrize(
    "words",
    [
        "regress --behavior memory --n-permutations 0",
        "decode --label-column site --n-permutations 0 --classifier nmc --no-learning-curve",
    ],
)
def test_choosing_participants(command, study, tmp_path, words):
    table = pd.read_csv(study.participants_file, sep="\t")
    table = table.assign(who=table.pop("participant_id"), mean_fd=[0.1, 0.1, 0.9, *[0.2] * 37])
    table.to_csv(tmp_path / "p.csv", index=False)
    (tmp_path / "ids.txt").write_text("\n".join(map(str, range(1, 21))))
    done = command(
        *words.split(),
        *(
            "--images",
            study.mask_file.parent / "sub-*.nii.gz",
            "--participants",
            tmp_path / "p.csv",
        ),
        *("--id-column", "who", "--participant-label", f"@{tmp_path / 'ids.txt'}"),
        *("--exclude", 2, "--max-mean-fd", 0.5),
    )
    assert done.results["n_participants"] == 18
    assert done.results["left_out"] == {
        "sub-002": "excluded on request",
        "sub-003": "mean framewise displacement above 0.5 mm",
    }


def test_conditions_are_labels_however_they_are_written(study, tmp_path):
    table = pd.DataFrame(
        {
            "participant_id": np.repeat(range(8), 2),
            "condition": ["null", "1"] * 4 + ["NULL", "1.0"] * 4,
            "file": study.images[:16],
        }
    )
    table.to_csv(path := tmp_path / "long.csv", index=False)
    inputs = {"participants_file": path, "image_column": "file"}
    node = interfaces.GroupContrast(**inputs, conditions=["Null", "01"])
    cohort = node.inputs.match(infer_condition=True)
    assert [scan.condition for scan in cohort.scans] == ["1", "NULL"] * 8
    with pytest.raises(InputError, match="no condition 'nul'"):
        interfaces.GroupContrast(**inputs, conditions="nul").inputs.match(infer_condition=True)

    pilot, is_paired = read_pilot_study(
        PowerInputs(**inputs, contrasts="null - 1"), ReadingOptions()
    )
    maps = node.inputs.read_study(cohort).brain
    np.testing.assert_array_equal(pilot.brain, maps[1::2] - maps[::2])
    assert is_paired


def test_images_in_a_column_are_part_of_the_cache(study, tmp_path):
    images = [shutil.copy(path, tmp_path) for path in study.images[:2]]
    pd.DataFrame({"id": [1, 2], "file": images}).to_csv(table := tmp_path / "t.csv")
    inputs = interfaces.LDAClassification(participants_file=table, image_column="file").inputs
    before = inputs.get_hashval()[1]
    shutil.copy(study.images[2], images[0])
    assert inputs.get_hashval()[1] != before


@pytest.mark.slow
def test_sessions_are_conditions(command, tmp_path):
    runs = simulate_fmriprep(
        tmp_path / "f", n_participants=6, sessions=("pre", "post"), n_volumes=50, voxel_mm=24
    )
    flags = ("--condition", "ses", "--group-contrast", "post - pre", "--n-permutations", 0)
    fitted = command("regress", "--bids-derivatives", runs.folder, "--contrast", "face", *flags)
    again = command("regress", "--bids-derivatives", fitted.folder, *flags, out="again")
    post, pre = (
        [nib.load(p).get_fdata()[runs.space.mask] for p in sorted(fitted.folder.rglob(pattern))]
        for pattern in ("sub-*_ses-post_*effect*.gz", "sub-*_ses-pre_*effect*.gz")
    )
    assert len(post) == len(pre) == 6
    for done in (fitted, again):
        t = nib.load(min(done.folder.glob("contrast-*stat-t_*.gz"))).get_fdata()[runs.space.mask]
        np.testing.assert_allclose(t, stats.ttest_rel(post, pre).statistic, rtol=1e-3, atol=1e-3)


@pytest.mark.slow
def test_decoding_from_a_dataset_lists_who_is_left_out(command, tmp_path):
    runs = simulate_fmriprep(
        tmp_path / "f", n_participants=10, sessions=("a", "b"), n_volumes=50, voxel_mm=24
    )
    done = command(
        *("decode", "--bids-derivatives", runs.folder, "--participant-label", 1, 2, 3, 10),
        *("--exclude", 3, "--max-mean-fd", 0.5, "--n-permutations", 0, "--no-learning-curve"),
    )
    assert list(done.results["participants"]) == ["sub-01", "sub-02"]
    assert list(done.results["left_out"]) == ["sub-03", "sub-10"]
    assert "2 more were left out" in done.stdout


def test_files_of_an_old_fmriprep(command, tmp_path):
    (folder := tmp_path / "f/sub-1/func").mkdir(parents=True)
    (folder / "sub-1_task-a_bold_space-MNI152NLin2009cAsym_preproc.nii.gz").touch()
    done = command("regress", "--bids-derivatives", tmp_path / "f", "--contrast", "a")
    assert_plain_error(done, "before version 1.2")
