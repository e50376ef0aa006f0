"""From events to betas, regions, surfaces and group maps."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.svm import SVC

from nipype_power.interfaces import LDAClassification, Searchlight
from nipype_power.methods.decoding import decode
from tests.checks import assert_plain_error
from tests.cli.test_decoding_commands import QUICK, table, volume, without_pictures  # noqa: F401

CLASSES = ["face", "house", "chair"]
SHAPE, TR = (8, 4, 4), 2.0


def simulate_run(rng, patterns):
    """Return (volumes, features) and the events; a response starts 4 s after its event."""
    kinds = np.concatenate([rng.permutation(3) for _ in range(2)])
    series = 100 + rng.normal(size=(64, patterns.shape[1]))
    for block, kind in enumerate(kinds):
        series[4 + 10 * block : 9 + 10 * block] += patterns[kind]
    events = {"onset": 4 + 20 * np.arange(6), "duration": 10, "trial_type": np.take(CLASSES, kinds)}
    return series, pd.DataFrame(events).assign(view=np.repeat(["front", "side"], 3))


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    """Three people with patterns of their own in the first quarter of the image."""
    folder, rng = tmp_path_factory.mktemp("task"), np.random.default_rng(0)
    affine = np.diag([4.0, 4, 4, 1])
    for who in "123":
        patterns = rng.normal(size=(3, 128)) * (np.arange(128) < 32)
        for run in range(4):
            series, events = simulate_run(rng, patterns)
            image = nib.Nifti1Image(series.T.reshape(*SHAPE, -1).astype("f4"), affine)
            image.header["pixdim"][4] = TR
            image.header.set_xyzt_units("mm", "sec")
            image.to_filename(folder / f"sub-{who}_run-{run}_bold.nii")
            events.to_csv(folder / f"sub-{who}_run-{run}_events.tsv", sep="\t", index=False)
    atlas = (1 + np.arange(128, dtype="i2") // 32).reshape(SHAPE)
    nib.Nifti1Image(atlas, affine).to_filename(folder / "atlas.nii")
    return folder


def runs_of(folder, who="*"):
    bold, events = (sorted(folder.glob(f"sub-{who}_*{end}")) for end in ("bold.*", "events.tsv"))
    return ["--bold", *bold, "--events", *events]


def test_a_group_is_decoded_by_region_and_across_views_from_betas(command, task):
    finished = command(
        "decode", *runs_of(task), "--betas", "trial", "--classes", "FACE", "house",
        "--cross", "view", "--regions", task / "atlas.nii", "--classifier", "lda",
        "--no-learning-curve", *QUICK,
    )  # fmt: skip
    assert set(table(finished, "predictions").observed) == {"face", "house"}
    assert len(table(finished, "predictions")) == 3 * 4 * 4
    regions = table(finished, "regions")
    assert (regions.p_fwe <= 0.05).tolist() == [True, False, False, False]
    own = [table(finished, f"sub-{who}/sub-{who}_regions").balanced_accuracy for who in "123"]
    np.testing.assert_allclose(regions.effect, np.mean(own, axis=0) - 0.5, atol=1e-6)
    crossed = table(finished, "cross_decoding")
    assert crossed.trained_on.tolist() == ["front", "side"]
    assert (crossed.accuracy > 0.8).all()
    assert (crossed.p_value < 0.05).all()


def test_the_group_searchlight_finds_the_planted_region(command, task):
    flags = ["--classifier", "gnb", "--radius-mm", 4, "--inference", "tfce", *QUICK]
    finished = command("searchlight", *runs_of(task), *flags)
    for stat in ("pfwe", "ptfce"):
        p = nib.load(finished.folder / f"stat-{stat}_statmap.nii.gz").get_fdata()
        assert (p[:2] <= 0.05).mean() > 0.9
        assert (p[4:] > 0.05).all()
    assert table(finished, "findings").x_mm[0] <= 8
    assert finished.results["searchlight"]["n_informative"] == 3


def test_onsets_that_are_shifted_already_cost_nothing(command, task, tmp_path):
    for path in task.glob("sub-1*events.tsv"):
        events = pd.read_csv(path, sep="\t")
        events.assign(onset=events.onset + 4).to_csv(tmp_path / path.name, sep="\t", index=False)
    flags = ["--bold", *task.glob("sub-1*bold.nii"), "--events", *tmp_path.glob("*events.tsv")]
    finished = command("decode", *flags, "--n-permutations", 0, "--no-learning-curve")
    lags = table(finished, "lags").set_index("lag")
    assert lags.n_folds[-1] == 4  # with a TR of 2 s, the same volumes as a lag of 0
    assert finished.results["decoding"]["balanced_accuracy"] > 0.95 > 0.8 > lags.accuracy[5]


def test_a_searchlight_on_two_hemispheres_uses_geodesic_discs(command, tmp_path, rng):
    # A strip that is folded back on itself: its two ends are 1 mm apart, and 20 mm along it.
    along, across = np.divmod(np.arange(22), 2)
    points = np.column_stack([2 * np.abs(along - 5), 2 * across, 1.0 * (along > 5)]).astype("f4")
    faces = (np.arange(20)[:, None] + [0, 1, 2]).astype("i4")
    patterns = 2 * rng.normal(size=(3, 44)) * (np.arange(44) < 4)
    runs = [simulate_run(rng, patterns) for _ in range(3)]
    for side, columns in {"L": slice(22), "R": slice(22, None)}.items():
        mesh = [
            nib.gifti.GiftiDataArray(points, "pointset"),
            nib.gifti.GiftiDataArray(faces, "triangle"),
        ]
        nib.GiftiImage(darrays=mesh).to_filename(tmp_path / f"hemi-{side}_midthickness.surf.gii")
        for run, (series, events) in enumerate(runs):
            volumes = [nib.gifti.GiftiDataArray(row) for row in series[:, columns].astype("f4")]
            name = tmp_path / f"sub-1_run-{run}_hemi-{side}_bold.func.gii"
            nib.GiftiImage(darrays=volumes).to_filename(name)
            events.to_csv(tmp_path / f"sub-1_run-{run}_events.tsv", sep="\t", index=False)
    finished = command(
        "searchlight", *runs_of(tmp_path), "--surfaces", *tmp_path.glob("*.surf.gii"),
        "--repetition-time", TR, "--radius-mm", 3, "--smoothing-fwhm", 1,
        "--classifier", "gnb", *QUICK,
    )  # fmt: skip
    left, right = (
        nib.load(finished.folder / f"hemi-{side}_stat-accuracy_statmap.func.gii").agg_data()
        for side in "LR"
    )
    assert left[:4].min() > 0.7 > max(left[10:].max(), right.max())


def test_a_label_that_is_only_motion_is_not_decoded(command, tmp_path, rng):
    motion = rng.gamma(2, size=80)
    features = rng.normal(size=(80, 20)) + np.outer(motion, rng.normal(size=20))
    ids = pd.Index(range(80), name="participant_id")
    pd.DataFrame(features, ids).add_prefix("f").to_csv(tmp_path / "brain.csv")
    people = pd.DataFrame({"class": 1 * (motion > np.median(motion)), "fd": motion}, ids)
    people[::-1].to_csv(tmp_path / "people.csv")
    flags = ["--images", tmp_path / "brain.csv", "--participants", tmp_path / "people.csv", *QUICK]
    assert command("decode", *flags).results["decoding"]["interval"][0] > 0.5
    finished = command("decode", *flags, "--confounds", "fd")
    assert finished.results["decoding"]["interval"][0] < 0.5
    assert table(finished, "learning_curve").accuracy_low.max() < 0.5


def test_mistakes_end_in_a_plain_line(command, task):
    runs = runs_of(task, "1")
    assert_plain_error(command("decode", *runs, "--classes", "face", "hose"), "no class 'hose'")
    assert_plain_error(command("decode", *runs, "--classes", "face"), "two classes")
    assert_plain_error(command("decode", *runs, "--cross", "veiw"), "--cross veiw")
    assert_plain_error(command("decode", *runs, "--cross", "trial_type"), "does not occur in")
    assert_plain_error(command("decode", *runs[:5], "--betas", "run"), "--events")
    untested = command("searchlight", *runs, "--inference", "tfce", "--n-permutations", 0)
    assert_plain_error(untested, "--n-permutations")


@pytest.mark.slow
def test_haxby_betas_equal_nilearn_and_scikit_learn(real_data):
    from nilearn.glm.first_level import FirstLevelModel

    folder = real_data / "haxby2001"
    bold, events, motion = (
        sorted(map(str, folder.glob(f"*{end}")))
        for end in ("slice_bold.nii.gz", "events.tsv", "motion.txt")
    )
    inputs = {"bold_files": bold, "events_files": events, "confounds_files": motion}
    inputs["mask_file"] = str(folder / "slice_mask.nii.gz")
    source = LDAClassification(**inputs, betas="run", nuisance=["motion"]).inputs.open_source()
    samples, betas = source.read(0), []
    labels, runs = samples.layout.labels, samples.layout.runs
    for run, files in enumerate(zip(bold, events, motion, strict=True)):
        model = FirstLevelModel(t_r=2.5, mask_img=inputs["mask_file"])
        model.fit(
            files[0],
            pd.read_csv(files[1], sep="\t"),
            pd.DataFrame(np.loadtxt(files[2])).add_prefix("m"),
        )
        maps = [
            model.compute_contrast(str(name), output_type="effect_size")
            for name in labels[runs == run]
        ]
        betas += [image.get_fdata()[samples.space.mask] for image in maps]
    assert np.quantile(np.abs(samples.values - betas), 0.995) < 1e-3
    svm = SVC(kernel="linear")
    expected = cross_val_predict(svm, betas, labels, groups=runs, cv=LeaveOneGroupOut())
    found = decode(samples.values, labels, runs, classifier="svm", n_permutations=0)
    assert found.predictions.tolist() == expected.tolist()

    samples = LDAClassification(**inputs).inputs.open_source().read(0)
    settings = {"n_voxels": 128, "n_components": 32, "n_permutations": 0}
    assert decode(samples.series, **samples.layout.arguments(), **settings).correct.sum() == 509


def test_a_group_is_tested_unless_that_is_turned_off(command, task):
    flags = [*runs_of(task, "[12]"), "--classifier", "gnb", "--radius-mm", 4, "--nprocs", 1]
    tested = command("searchlight", *flags)
    assert tested.results["settings"]["n_permutations"] == 19
    p = nib.load(tested.folder / "stat-pfwe_statmap.nii.gz").get_fdata()
    assert p[:2].min() <= 0.05 < p[4:].min()
    untested = command("searchlight", *flags, "--n-permutations", 0, out="untested")
    assert not list(untested.folder.rglob("*pfwe*"))


@pytest.mark.parametrize(("inference", "expected"), [("voxel", 0), ("tfce", 100)])
def test_one_participant_is_tested_if_an_inference_is_chosen(inference, expected, task):
    node = Searchlight(bold_files=sorted(task.glob("sub-1*bold.nii")), inference=inference)
    assert node.inputs.plan()[1].n_permutations == expected


@pytest.fixture
def coarse_runs(tmp_path, rng):
    """Voxels of 40 mm, of which only a corner is not 0."""
    for run in range(3):
        values = np.zeros((8, 8, 8, 10), dtype="f4")
        values[:4, :2, :2] = rng.normal(size=(4, 2, 2, 10))
        nib.Nifti1Image(values, np.diag([40.0, 40, 40, 1])).to_filename(tmp_path / f"{run}.nii")
    return sorted(tmp_path.glob("*.nii"))


def test_the_default_radius_may_exceed_what_can_be_typed(coarse_runs, tmp_path):
    node = Searchlight(bold_files=coarse_runs, classifier="nmc", write_report=False)
    sizes = nib.load(node.run(cwd=tmp_path).outputs.size_map).get_fdata()
    assert sizes[0, 0, 0] == 13  # up to 120 mm away: 4 along the edge, and 3 in each other row


def test_the_memory_estimate_counts_the_background_that_is_read(coarse_runs):
    source = LDAClassification(bold_files=coarse_runs).inputs.open_source()
    assert source.size_gb() * 2**30 == 30 * 8**3 * 4


def test_without_a_report_no_figure_is_drawn(task, tmp_path, monkeypatch):
    monkeypatch.delattr("matplotlib.figure.Figure.savefig")
    node = LDAClassification(
        bold_files=sorted(task.glob("sub-1*bold.nii")),
        events_files=sorted(task.glob("sub-1*events.tsv")),
        regions_file=task / "atlas.nii",
        classifier="nmc",
        n_permutations=0,
        write_report=False,
    )
    assert node.run(cwd=tmp_path).outputs.balanced_accuracy > 0.8
