import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from nipype_power.interfaces import Searchlight
from nipype_power.io.tables.writing import write_tsv
from nipype_power.methods.decoding import decode
from nipype_power.simulate.fmriprep import simulate_fmriprep
from nipype_power.simulate.movie import simulate_movie
from tests.checks import assert_plain_error

QUICK = ("--n-permutations", 19, "--nprocs", 1)


@pytest.fixture(autouse=True)
def without_pictures(monkeypatch):
    monkeypatch.setattr(
        "matplotlib.figure.Figure.savefig", lambda _, file, **rest: file.write(b".")
    )


@pytest.fixture(scope="module")
def movie(tmp_path_factory):
    folder = tmp_path_factory.mktemp("movie")
    return simulate_movie(folder, n_participants=2, n_runs=6, n_volumes=24, voxel_mm=18, effect=1.2)


def table(finished, name):
    return pd.read_csv(finished.folder / f"{name}.tsv", sep="\t")


def volume(finished, stat):
    return nib.load(next(finished.folder.rglob(f"{stat}_statmap.nii.gz"))).get_fdata()


def test_decode_tells_everything_about_a_movie(command, movie):
    finished = command(
        "decode", "--bold", *movie.bold_files[5::-1], "--mask", movie.mask_file,
        "--confounds-files", *movie.confounds_files, *movie.control_confounds_files,
        "--nuisance", "motion", "--control-bold", *movie.control_files[:2],
        "--gaze-files", *movie.gaze_files, "--sweep-fwhm", 20, "--n-components", 16, *QUICK,
    )  # fmt: skip
    results, predictions = finished.results, table(finished, "predictions")
    assert "whole scan session at a time (3 folds)" in finished.stdout
    assert results["decoding"]["p_value"] == 0.05
    assert "all 144 volumes of 6 runs" in " ".join(finished.stdout.split())
    accuracy = (predictions.observed == predictions.predicted).mean()
    chance = 1 / 24
    assert accuracy == results["decoding"]["accuracy"] > 4 * chance
    assert results["cross_stimulus"]["accuracy"] < 2 * chance
    assert table(finished, "sweep").accuracy[0] == pytest.approx(accuracy)
    assert table(finished, "learning_curve").accuracy.iloc[-1] == pytest.approx(accuracy)
    assert 0.3 < results["runs"]["gaze"]["consistency"] < 1
    for stat in ("stat-F", "desc-rms_stat-pattern"):
        assert movie.responsive[volume(finished, stat)[movie.space.mask].argmax()]


def test_decode_summarizes_participants_and_compares_acquisitions(command, movie, tmp_path):
    noisy = simulate_movie(tmp_path, n_participants=2, n_runs=6, n_volumes=24, voxel_mm=24)
    finished = command(
        "decode", "--bold", *movie.bold_files, "--second-bold", *noisy.bold_files,
        "--classifier", "nmc", "--n-permutations", 0,
    )  # fmt: skip
    each = table(finished, "participants")
    assert each.participant_id.tolist() == ["sub-01", "sub-02"]
    assert finished.results["decoding"]["accuracy"] == pytest.approx(each.accuracy.mean())
    first, second = table(finished, "sweep").accuracy
    assert first == pytest.approx(each.accuracy.mean())
    assert first > second
    assert len(table(finished, "predictions")) == 2 * 6 * 24
    assert (finished.folder / "sub-02/sub-02_report.html").exists()
    assert np.isfinite(volume(finished, "sub-01_stat-cnrratio")).all()


@pytest.mark.parametrize("by_column", [False, True])
def test_decode_classifies_participants_images(by_column, command, study, tmp_path):
    columns = pd.read_csv(study.participants_file, sep="\t").assign(path=study.images)
    columns = columns.replace({"north": "=<b>north", "south": "south"})[::-1]
    columns.to_csv(tmp_path / "table.csv")
    images = ["--image-column", "path"] if by_column else ["--images", *study.images]
    flags = ["--participants", tmp_path / "table.csv", "--label-column", "site"]
    finished = command("decode", *images, *flags, "--classifier", "lda", *QUICK)
    predictions = table(finished, "predictions")
    assert finished.results["decoding"]["accuracy"] > 0.85
    assert predictions.observed.tolist() == ["'=<b>north", "south"] * 20
    assert set(predictions.groupby(["fold", "observed"]).size()) == {2}
    assert "<b>north" not in (finished.folder / "report.html").read_text()


@pytest.mark.parametrize("role", ["family", "site"])
def test_what_relatives_or_a_site_share_is_not_decoded(role, command, tmp_path, rng):
    cluster = np.arange(120) // 3
    labels = cluster % 2
    features = 3 * rng.normal(size=(40, 200))[cluster] + rng.normal(size=(120, 200))
    ids = pd.Index(range(120), name="participant_id")
    pd.DataFrame(features, ids).add_prefix("f").to_csv(tmp_path / "brain.csv")
    pd.DataFrame({"class": labels, role: cluster}, ids).to_csv(tmp_path / "people.csv")
    flags = ["--images", tmp_path / "brain.csv", "--participants", tmp_path / "people.csv"]
    flags += ["--label-column", "class", "--classifier", "nnc", *QUICK]
    assert command("decode", *flags).results["decoding"]["accuracy"] > 0.85
    finished = command("decode", *flags, f"--{role}", role)
    assert finished.results["decoding"]["accuracy"] < 0.5 + 3 * 0.5 / np.sqrt(40)
    assert (table(finished, "predictions").fold.groupby(cluster).nunique() == 1).all()


@pytest.mark.parametrize("relabeling", ["auto", "permute"])
def test_people_with_sites_and_families_equal_the_array_function(
    relabeling, command, tmp_path, rng
):
    people = np.arange(48)
    family, site = people // 2, people // 16
    patient = family % 4 == 0
    features = (rng.normal(size=(48, 30)) * (1 + patient[:, None]) + site[:, None]).astype("f4")
    ids = pd.Index(people, name="participant_id")
    pd.DataFrame(features, ids).add_prefix("f").to_csv(tmp_path / "brain.csv")
    columns = pd.DataFrame({"class": 1 * patient, "site": site, "family": 10 + family}, ids)
    columns.loc[48] = [0, 0, 99]
    columns.to_csv(tmp_path / "people.csv")
    finished = command(
        "decode", "--images", tmp_path / "brain.csv", "--participants", tmp_path / "people.csv",
        "--label-column", "class", "--site", "site", "--family", "family",
        "--allow-missing-images", "--relabeling", relabeling, *QUICK,
    )  # fmt: skip
    expected = decode(
        features, patient, people, sessions=site, families=family, n_permutations=19,
        relabeling=relabeling,
    )  # fmt: skip
    found, answer = finished.results["decoding"], " ".join(finished.stdout.split())
    assert found["null_move"] == {"auto": "flip signs", "permute": "permute runs"}[relabeling]
    for name in ("accuracy", "balanced_accuracy", "interval", "p_value"):
        assert found[name] == pytest.approx(getattr(expected, name))
    assert f"Balanced accuracy is {expected.balanced_accuracy:.1%}" in answer
    assert "48 participants; 1 more was left out" in answer


def test_searchlight_in_blocks_equals_the_single_node(command, movie, tmp_path, monkeypatch):
    monkeypatch.setattr("nipype_power.cli.commands.searchlight.count_blocks", lambda _: 3)
    finished = command(
        "searchlight", "--bold", *movie.bold_files, "--classifier", "nmc", "--cube-voxels", 3,
        "--sweep-radius-mm", 20, *QUICK,
    )  # fmt: skip
    node = Searchlight(
        bold_files=movie.bold_files[6:], classifier="nmc", cube_voxels=3, n_permutations=19
    )
    outputs = node.run(cwd=tmp_path).outputs
    for stat, path in {"accuracy": outputs.accuracy_map, "pfwe": outputs.p_fwe_map}.items():
        expected = nib.load(path).get_fdata()
        np.testing.assert_array_equal(volume(finished, f"sub-02_stat-{stat}"), expected)
    own = [volume(finished, f"sub-0{who}_stat-accuracy") for who in (1, 2)]
    mean = volume(finished, "stat-accuracy")
    np.testing.assert_allclose(mean, np.mean(own, axis=0), rtol=1e-6)
    assert movie.responsive[mean[movie.space.mask].argmax()]
    sphere = "sub-01_acq-first_fwhm-0_radius-20_stat"
    difference = volume(finished, f"{sphere}-sweep") - own[0]
    np.testing.assert_allclose(volume(finished, f"{sphere}-difference"), difference, atol=1e-6)


def test_both_commands_read_fmriprep_folders(command, tmp_path):
    simulate_fmriprep(tmp_path / "fmriprep", n_participants=2, n_runs=3, voxel_mm=24)
    flags = ["--bids-derivatives", tmp_path / "fmriprep", "--classifier", "nmc", *QUICK]
    decoded = command("decode", *flags, "--participant-label", "2")
    assert {"face", "house"} <= set(table(decoded, "predictions").observed)
    assert decoded.results["decoding"]["p_value"] == 0.05
    mapped = command("searchlight", *flags, "--across-participants", out="mapped")
    assert mapped.results["cross_validation"] == "leave one participant out"


def test_mistakes_end_in_a_plain_line(command, movie):
    runs = ["--bold", *movie.bold_files[:6]]
    assert_plain_error(command("decode", "--bold", movie.bold_files[0]), "single run")
    assert_plain_error(command("decode", "--bold", *movie.bold_files[:7]), "sub-02", "single run")
    assert_plain_error(command("decode", *runs[:3]), "two training runs")
    assert_plain_error(command("decode", *runs, "--tolerance", 30), "--tolerance")
    assert_plain_error(command("searchlight", *runs, "--radius-mm", 4), "under one voxel")


@pytest.mark.slow
def test_smooth_signal_in_fine_noise_is_best_at_intermediate_smoothing(command, tmp_path):
    runs = simulate_movie(tmp_path / "movie").bold_files
    finished = command("decode", "--bold", *runs, "--sweep-fwhm", 15, 60, "--n-permutations", 0)
    none, some, much = (row for _, row in table(finished, "sweep").iterrows())
    assert some.accuracy_low > max(none.accuracy, much.accuracy)


@pytest.mark.slow
def test_haxby_from_its_files(command, real_data):
    folder, reference = real_data / "haxby2001", real_data.parent / "methods/decoding/reference"
    flags = [
        "--bold", *folder.glob("*slice_bold.nii.gz"), "--events", *folder.glob("*events.tsv"),
        "--confounds-files", *folder.glob("*motion.txt"), "--mask", folder / "slice_mask.nii.gz",
        "--hemodynamic-shift", 0, "--n-permutations", 0,
    ]  # fmt: skip
    decoded = command("decode", *flags, "--n-voxels", 128, "--n-components", 32)
    expected = np.load(reference / "haxby_global.npz")
    assert decoded.results["decoding"]["n_correct"] == 509
    predicted = table(decoded, "predictions").predicted
    assert predicted.tolist() == expected["classes"][expected["pred_pca_lda"]].tolist()
    mapped = command("searchlight", *flags, "--classifier", "lda", "--radius-mm", 8, out="mapped")
    expected = np.load(reference / "haxby_searchlight.npz")["sphere_shrink_lda"]
    np.testing.assert_allclose(volume(mapped, "stat-accuracy"), expected, atol=1e-6)


@pytest.mark.slow
def test_movie_from_each_participants_table(command, real_data, tmp_path):
    for part in (1, 2):
        runs = np.load(real_data / f"studyforrest_parcels/segment{part}.npz")["bold"]
        for who, run in enumerate(runs):
            columns = {f"parcel{number}": values for number, values in enumerate(run.T)}
            write_tsv(tmp_path / f"sub-{who}_part{part}.tsv", columns)
    finished = command(
        "decode", "--bold", *tmp_path.glob("*part1.tsv"),
        "--control-bold", *tmp_path.glob("*part2.tsv"),
        "--drift-degree", 0, "--n-voxels", 128, "--n-permutations", 0, "--no-learning-curve",
    )  # fmt: skip
    assert finished.results["decoding"]["n_correct"] == 486
    assert finished.results["cross_stimulus"]["accuracy"] == pytest.approx(14 / 2250)
