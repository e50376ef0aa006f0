import itertools
import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nipype_power.execution import verify_results
from nipype_power.simulate import simulate_fmriprep
from tests.checks import assert_plain_error

FACES = ("--contrast", "face - house")


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fmriprep")
    return simulate_fmriprep(
        folder, n_participants=10, sessions=("pre", "post"), n_volumes=50, voxel_mm=24
    )


def effect_maps(folder):
    paths = sorted(folder.rglob("sub-*_stat-effect_statmap.nii.gz"))
    return np.array([nib.load(path).get_fdata() for path in paths])


def assert_t_map_follows(finished, maps, scores, mask):
    (path,) = finished.folder.glob("contrast-*_stat-t_statmap.nii.gz")
    r = stats.pearsonr(maps[:, mask], np.array(scores)[:, None]).statistic
    expected = r * np.sqrt((len(maps) - 2) / (1 - r**2))
    np.testing.assert_allclose(nib.load(path).get_fdata()[mask], expected, atol=1e-3)


def test_sessions_are_averaged_and_restless_people_left_out(scans, command):
    finished = command(
        *("regress", "--bids-derivatives", scans.folder, *FACES, "--behavior", "memory"),
        *("--average-sessions", "--max-mean-fd", 0.5, "--exclude", "1"),
    )
    assert list(finished.results["left_out"]) == ["sub-01", "sub-10"]
    assert "0.5 mm" in finished.results["left_out"]["sub-10"]
    table = pd.read_csv(scans.participants_file.parent / "phenotype/cognition.tsv", sep="\t")
    memory = table.groupby("participant_id").memory.mean()[1:9]
    maps, mask = effect_maps(finished.folder), scans.space.mask
    assert_t_map_follows(finished, maps, memory, mask)
    assert (stats.pearsonr(maps[:, mask], scans.true_effects[1:9], axis=1).statistic > 0.7).all()
    motion = pd.concat(pd.read_csv(path, sep="\t") for path in scans.confounds_files[-2:])
    joined = pd.read_csv(finished.folder / "participants.tsv", sep="\t", index_col=0)
    assert joined.mean_fd["sub-10"] == pytest.approx(motion.framewise_displacement.mean())
    assert finished.results["scans"]["settings"]["contrasts"] == ["face - house"]
    assert "Gaussian kernel of 6 mm" in (finished.folder / "report.html").read_text()

    # Every run has the same mask and sidecar, and each must still count as an input.
    checked = {name for name, _ in verify_results(finished.folder, [scans.folder]).inputs}
    for files in (scans.bold_files, scans.events_files, scans.mask_files, scans.confounds_files):
        assert {str(path.relative_to(scans.folder)) for path in files[2:18]} <= checked

    # The output is itself a folder of maps.
    again = command(
        *("regress", "--bids-derivatives", finished.folder, *FACES, "--behavior", "memory"),
        *("--max-mean-fd", 0.5, "--exclude", "1", "--n-permutations", 0),
        out="again",
    )
    assert_t_map_follows(again, maps, memory, mask)
    assert again.results["left_out"]["sub-10"] == finished.results["left_out"]["sub-10"]


def test_one_session_of_linked_files_with_its_own_table_rows(scans, command, tmp_path):
    """As in a DataLad dataset, the content has names that say nothing."""
    linked, annex = shutil.copytree(scans.folder, tmp_path / "linked"), tmp_path / "annex"
    annex.mkdir()
    for number, path in enumerate(sorted(linked.rglob("sub-*.*"))):
        path.symlink_to(path.rename(annex / f"MD5E-{number}{''.join(path.suffixes)}"))
    finished = command(
        *("regress", "--bids-derivatives", linked, *FACES, "--behavior", "sleep"),
        *("--session-label", "post", "--participant-label", *"23456", "--n-permutations", 0),
    )
    tables = sorted(scans.participants_file.parent.glob("sub-0[2-6]/*_sessions.tsv"))
    sleep = [pd.read_csv(path, sep="\t", index_col=0).sleep["ses-post"] for path in tables]
    assert_t_map_follows(finished, effect_maps(finished.folder), sleep, scans.space.mask)


def test_ready_maps_are_averaged_over_runs_and_then_sessions(scans, command, tmp_path, rng):
    values = rng.standard_normal((8, 3, scans.space.n_features))
    for person, index in np.ndindex(8, 3):
        name = f"sub-{person + 1}_ses-{'aab'[index]}_run-{index}_stat-reho_boldmap.nii.gz"
        (path := tmp_path / f"xcp_d/sub-{person + 1}/func" / name).parent.mkdir(
            parents=True, exist_ok=True
        )
        scans.space.write(values[person, index], path, name="reho")
    table = pd.DataFrame({"id": range(1, 9), "=score": rng.standard_normal(8)})
    table.to_csv(tmp_path / "own.csv", index=False)
    finished = command(
        *("regress", "--bids-derivatives", tmp_path / "xcp_d", "--average-sessions"),
        *("--participants", tmp_path / "own.csv", "--behavior", "=score", "--n-permutations", 0),
    )
    means = np.array([scans.space.expand([0.25, 0.25, 0.5] @ own) for own in values])
    assert_t_map_follows(finished, means, table["=score"], scans.space.mask)


@pytest.mark.slow
def test_several_contrasts_are_conditions(scans, command, tmp_path):
    data = ("--contrast", "face", "house", "--n-permutations", 20, "--average-sessions")
    task = command("pls", "--bids-derivatives", scans.folder, *data, "--n-bootstraps", 20)
    assert task.status == 0, task.stderr
    face, house = effect_maps(task.folder).reshape(10, 2, -1).swapaxes(0, 1)

    # Ready maps of two sessions, which are averaged within each condition.
    for path, session in itertools.product(task.folder.glob("sub-*/*.nii.gz"), "ab"):
        (folder := tmp_path / "maps" / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / path.name.replace("_contrast", f"_ses-{session}_contrast"))
    paired = ("--bids-derivatives", tmp_path / "maps", "--group-contrast", "face - house")
    (path,) = command("regress", *paired, *data, out="paired").folder.glob("contrast*stat-t_*.gz")
    inside = scans.space.mask.ravel()
    expected = stats.ttest_rel(face[:, inside], house[:, inside]).statistic
    np.testing.assert_allclose(nib.load(path).get_fdata().ravel()[inside], expected, atol=1e-3)


@pytest.mark.slow
def test_contrasts_are_crossed_with_sessions(scans, command):
    design = ("--contrast", "face", "house", "--condition", "ses", "--n-permutations", 0)
    done = command("regress", "--bids-derivatives", scans.folder, *design)
    assert list(done.results["contrasts"]) == ["contrast", "ses", "contrast × ses"]
    inside = scans.space.mask
    changes = effect_maps(done.folder)[:, inside].reshape(10, 4, -1).T
    expected = stats.ttest_1samp(np.einsum("vcp,c->pv", changes, [1, -1, -1, 1]), 0).statistic
    (path,) = done.folder.glob("contrast-contrastSes_*stat-t_*.gz")
    np.testing.assert_allclose(nib.load(path).get_fdata()[inside], expected, atol=1e-3)


@pytest.mark.slow
def test_prediction_from_runs_and_an_atlas(command, tmp_path):
    runs = simulate_fmriprep(tmp_path / "runs", n_participants=24, voxel_mm=20)
    data = ("--bids-derivatives", runs.folder, "--atlas-file", runs.atlas_file)
    model = ("--behavior", "memory", "--model", "ridge", "--n-folds", 3, "--n-permutations", 0)
    assert_plain_error(command("predict", *data[:2], *model), "--atlas-file")
    finished = command("predict", *data, *model, "--max-mean-fd", 0.5)
    assert finished.status == 0, finished.stderr
    assert list(finished.results["left_out"]) == ["sub-10", "sub-20"]
    assert finished.results["n_censored_frames"] == 22  # each run's first volume

    # The published time series have XCP-D's names, and give the same predictions.
    again = command(
        "predict", "--bids-derivatives", finished.folder, *model, "--max-mean-fd", 0.5, out="again"
    )
    tables = [(each.folder / "predictions.tsv").read_text() for each in (finished, again)]
    assert tables[0] == tables[1]
    applied = command("apply", finished.folder, *data, out="applied")
    assert applied.results["prediction"]["n_in_training"] == 22


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        ("power",),
        ("pls", "--behavior", "memory", "--confounds", "mean_fd", "--plugin", "MultiProc"),
    ],
)
def test_other_commands(scans, command, arguments):
    finished = command(
        *arguments, "--bids-derivatives", scans.folder, *FACES, "--session-label", "pre"
    )
    assert finished.status == 0, finished.stderr
    assert len(effect_maps(finished.folder)) == len(finished.results["scans"]["mean_fd"]) == 10


@pytest.mark.parametrize(
    ("arguments", "removed", "names"),
    [
        (["--session-label", "pre"], None, ["--contrast 'face - house'"]),
        (["--contrast", "face - horse"], None, ["horse", "face, house"]),
        (["--contrast", "face", "-", "house"], None, ["quotes"]),
        ([*FACES, "--confounds", "meanfd2"], None, ["Did you mean 'mean_fd'"]),
        ([*FACES, "--max-mean-fd", "0.001"], None, ["Everyone moved"]),
        ([*FACES, "--exclude", "sub-O1"], None, ["sub-O1"]),
        ([*FACES, "--nuisance", "acompcor"], None, ["a_comp_cor"]),
        (FACES, "sub-03*events.tsv", ["sub-03", "--bids-dir"]),
        (FACES, "sub-03*timeseries.tsv", ["sub-03", "--nuisance none"]),
        (FACES, "sub-03*bold.nii.gz", ["sub-03", "--allow-missing-images"]),
    ],
)
def test_mistakes_stop_the_run_before_any_fit(scans, command, tmp_path, arguments, removed, names):
    folder = tmp_path / "fmriprep"
    shutil.copytree(scans.folder, folder, ignore=shutil.ignore_patterns(removed or ""))
    common = ("--bids-derivatives", folder, "--behavior", "memory", "--average-sessions")
    assert_plain_error(command("stability", *common, *arguments), *names)
    assert not list(tmp_path.rglob("*statmap*"))


def test_sessions_and_spaces_are_not_guessed(scans, command, tmp_path):
    common = ("stability", *FACES, "--behavior", "memory", "--bids-derivatives")
    assert_plain_error(command(*common, scans.folder), "'ses'", "--session-label")
    native = shutil.copytree(scans.folder, tmp_path / "native")
    for path in sorted(native.rglob("sub-*_space-*")):
        path.rename(path.with_name(path.name.replace("MNI152NLin2009cAsym", "T1w")))
    assert_plain_error(command(*common, native, "--average-sessions"), "own space")


@pytest.mark.parametrize("flag", ["--max-mean-fd", "--smoothing-fwhm", "--session-label"])
def test_flags_without_effect_are_refused(study, command, flag):
    data = ("--images", *study.images, "--participants", study.participants_file)
    assert_plain_error(command("regress", *data, "--behavior", "memory", flag, 1), flag)
