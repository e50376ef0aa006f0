import json
import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.glm.first_level import FirstLevelModel, make_first_level_design_matrix
from nilearn.maskers import NiftiLabelsMasker
from nipype import Node

from nipype_power.errors import InputError
from nipype_power.interfaces import FirstLevelContrast, GroupRuns, ParcelTimeSeries
from nipype_power.io.runs.nuisance import MOTION
from nipype_power.simulate import simulate_fmriprep

pytestmark = pytest.mark.filterwarnings("ignore:The same contrast", "ignore:.*(mask|standardize)")


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fmriprep")
    return simulate_fmriprep(folder, n_participants=2, n_runs=2, voxel_mm=16)


@pytest.fixture
def runs(scans):
    """The inputs for the first participant."""
    return {
        "in_files": scans.bold_files[:2],
        "events_files": scans.events_files[:2],
        "confounds_files": scans.confounds_files[:2],
        "mask_files": scans.mask_files[:2],
        "contrasts": "face - house",
    }


@pytest.fixture
def fit(runs, tmp_path):
    return lambda **inputs: FirstLevelContrast(**runs | inputs).run(cwd=tmp_path).outputs


def load(path):
    return nib.load(path).get_fdata().copy()


def assert_same_maps(outputs, model, contrast, index=0):
    maps = model.compute_contrast(contrast, output_type="all")
    pairs = {"effect_maps": "effect_size", "variance_maps": "effect_variance", "t_maps": "stat"}
    for ours, theirs in pairs.items():
        expected = maps[theirs].get_fdata()
        error = abs(load(getattr(outputs, ours)[index]) - expected) / expected[expected != 0].std()
        # Rounding puts a rare voxel's autocorrelation in the next hundredth.
        assert np.mean(error[expected != 0] < 1e-3) > 0.99
        assert error.max() < 0.1


@pytest.mark.parametrize("extent", ["slice", "25mm"])
def test_equals_nilearn_on_real_runs(real_data, tmp_path, extent):
    folder = real_data / "haxby2001"
    patterns = (f"run-*_{extent}_bold.nii.gz", "run-*_events.tsv", "run-*_motion.txt")
    bold, events, motion = (sorted(folder.glob(pattern)) for pattern in patterns)
    mask = folder / f"{extent}_mask.nii.gz"
    contrasts = ["face - house", "(cat + face) / 2 - scrambledpix"]
    node = FirstLevelContrast(
        in_files=bold,
        events_files=events,
        confounds_files=motion,
        mask_files=mask,
        contrasts=contrasts,
        repetition_time=2.5,
    )
    outputs = node.run(cwd=tmp_path).outputs
    model = FirstLevelModel(t_r=2.5, mask_img=mask, smoothing_fwhm=6)
    model.fit(bold, events, [pd.DataFrame(np.loadtxt(path)).add_prefix("m") for path in motion])
    for index, contrast in enumerate(contrasts):
        assert_same_maps(outputs, model, contrast, index)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"smoothing_fwhm": 20}, {"smoothing_fwhm": 20}),
        (
            {
                "hrf_model": "spm",
                "hrf_derivative": True,
                "percent_change": False,
                "high_pass": 0.02,
            },
            {"hrf_model": "spm + derivative", "signal_scaling": False, "high_pass": 0.02},
        ),
    ],
)
def test_equals_nilearn_with_slice_timing_and_dropped_volumes(runs, fit, ours, theirs):
    model = FirstLevelModel(t_r=2, slice_time_ref=0.5, mask_img=runs["mask_files"][0], **theirs)
    motion = [pd.read_csv(path, sep="\t")[list(MOTION)] for path in runs["confounds_files"]]
    model.fit(runs["in_files"], runs["events_files"], motion, [np.arange(1, 80)] * 2)
    assert_same_maps(fit(**{"smoothing_fwhm": 0} | ours), model, "face - house")


def test_equals_nilearn_with_a_real_confounds_table(real_data, tmp_path):
    (path,) = real_data.glob("bids_tables/confounds/sub-03_*.tsv.gz")
    run = simulate_fmriprep(tmp_path, n_participants=1, n_volumes=325, voxel_mm=20)
    bold, events = (
        shutil.copy(files[0], tmp_path / name)
        for files, name in [(run.bold_files, "bold.nii.gz"), (run.events_files, "events.tsv")]
    )
    node = FirstLevelContrast(
        in_files=bold,
        events_files=events,
        confounds_files=path,
        mask_files=run.mask_files,
        contrasts="face - house",
        nuisance=["motion24", "acompcor", "outliers"],
    )
    chosen = r"^(trans_|rot_|a_comp_cor_0[0-5]$|cosine|motion_outlier)"
    confounds = pd.read_csv(path, sep="\t").filter(regex=chosen).bfill()
    # fMRIPrep's cosines are among our drifts, and nilearn cannot take a regressor twice.
    confounds = confounds.drop(columns=confounds.filter(like="cosine"))
    model = FirstLevelModel(t_r=2, mask_img=run.mask_files[0], smoothing_fwhm=6)
    model.fit(bold, events, confounds)
    assert_same_maps(node.run(cwd=tmp_path).outputs, model, "face - house")


def test_recovers_the_true_effect_without_a_mask(scans, runs, fit):
    outputs = fit(mask_files=[], smoothing_fwhm=0, hrf_model="spm")
    effect = load(outputs.effect_maps[0])
    assert np.array_equal(effect != 0, scans.space.mask)
    slope, intercept = np.polyfit(scans.true_effects[0], effect[scans.space.mask], 1)
    assert (slope, intercept) == pytest.approx((1, 0), abs=0.08)
    assert outputs.effect_maps[0].endswith(
        "sub-01_contrast-faceMinusHouse_stat-effect_statmap.nii.gz"
    )
    tables = pd.concat(pd.read_csv(path, sep="\t") for path in runs["confounds_files"])
    assert outputs.mean_fd == pytest.approx(tables.framewise_displacement.mean())


@pytest.mark.parametrize("last_row", ["", "159\t1\thouse\n", "156\t1\thouse\n"])
def test_a_run_with_too_little_of_a_condition_is_left_out(runs, fit, tmp_path, last_row):
    events = tmp_path / "events.tsv"
    events.write_text(f"onset\tduration\ttrial_type\n8\t12\tFace\n48\t12\tface\n{last_row}")
    outputs = fit(events_files=[runs["events_files"][0], events])
    assert any("run-2" in note and "left out" in note for note in outputs.notes)
    both = load(outputs.effect_maps[0])
    first = fit(**{name: files[:1] for name, files in runs.items() if name != "contrasts"})
    np.testing.assert_array_equal(both, load(first.effect_maps[0]))


def test_mistakes(scans, runs, fit, tmp_path):
    image = nib.load(runs["in_files"][0])
    values = image.get_fdata()
    centered = nib.Nifti1Image(values - values.mean(axis=3, keepdims=True), image.affine)
    centered.to_filename(tmp_path / "centered.nii")
    mistakes = {
        "No confounds file goes with .*run-0?2": {"confounds_files": runs["confounds_files"][0]},
        "belong to sub-01, sub-02": {name: [] for name in ("confounds_files", "mask_files")}
        | {"in_files": scans.bold_files, "events_files": scans.events_files},
        r"Choose from face, house": {"contrasts": "face - horse"},
        "in Hz": {"high_pass": 128},
        "No run can estimate": {"high_pass": 0.24},
        "single volume": {"in_files": runs["mask_files"], "repetition_time": 2},
        "`percent_change=False`": {
            "in_files": [tmp_path / "centered.nii"] * 2,
            "repetition_time": 2,
        },
    }
    for message, inputs in mistakes.items():
        with pytest.raises(InputError, match=message):
            fit(**inputs)


def test_runs_are_grouped_and_all_models_checked(scans, tmp_path):
    inputs = {"in_files": scans.bold_files, "contrasts": ["face", "x=face - house"]}
    node = GroupRuns(**inputs, events_files=scans.events_files, participant_ids=["10", "9"] * 2)
    outputs = node.run(cwd=tmp_path).outputs
    assert outputs.in_files[0] == list(map(str, scans.bold_files[1::2]))
    assert outputs.map_participants == ["9", "9", "10", "10"]
    assert outputs.map_contrasts == ["face", "x"] * 2
    (faces := tmp_path / "faces.tsv").write_text("onset\tduration\ttrial_type\n8\t12\tface\n")
    with pytest.raises(InputError, match="sub-02: The contrast 'x=face - house'"):
        GroupRuns(**inputs, events_files=[*scans.events_files[:2], faces, faces]).run(cwd=tmp_path)


def test_an_edited_sidecar_reruns_the_node(runs, tmp_path):
    bold = shutil.copy(runs["in_files"][0], tmp_path / "sub-01_task-faces_bold.nii.gz")
    (tmp_path / "dataset_description.json").write_text("{}")
    inputs = {"in_files": bold, "events_files": runs["events_files"][0], "contrasts": "face"}
    maps = []
    for start in (0, 1):
        (tmp_path / "task-faces_bold.json").write_text(json.dumps({"StartTime": start}))
        node = Node(FirstLevelContrast(**inputs), name="fit", base_dir=tmp_path)
        maps.append(load(node.run().outputs.effect_maps[0]))
    assert not np.allclose(*maps)


def test_parcel_time_series_equal_nilearn(scans, tmp_path):
    bold, confounds = scans.bold_files[0], scans.confounds_files[0]
    node = ParcelTimeSeries(
        in_file=bold,
        atlas_file=scans.atlas_file,
        confounds_file=confounds,
        nuisance=["motion", "csf"],
    )
    ours = pd.read_csv(node.run(cwd=tmp_path).outputs.timeseries_file, sep="\t")
    drifts = make_first_level_design_matrix(2.0 * np.arange(80)).drop(columns="constant")
    removed = np.c_[pd.read_csv(confounds, sep="\t")[[*MOTION, "csf"]], drifts]
    image = nib.Nifti1Image(load(bold), nib.load(bold).affine)
    expected = NiftiLabelsMasker(scans.atlas_file).fit_transform(
        image, confounds=removed, sample_mask=np.arange(1, 80)
    )
    assert ours.iloc[0].isna().all()
    np.testing.assert_allclose(ours[1:], expected - expected.mean(axis=0), atol=1e-4)


def test_parcels_that_a_run_misses_keep_their_column(scans, tmp_path):
    image = nib.load(scans.bold_files[0])
    image.slicer[:, :, 3:].to_filename(tmp_path / "top.nii")
    atlas = scans.space.mask * np.array([1, 1, 2, 2, 3, 3, 3, 7, 7, 7], dtype=np.int16)
    atlas[..., 3][5:] = 3 * scans.space.mask[5:, :, 3]
    fine = image.affine @ nib.affines.from_matvec(np.eye(3) / 2, [-0.25] * 3)
    nib.Nifti1Image(np.kron(atlas, np.ones((2, 2, 2), np.int16)), fine).to_filename(
        tmp_path / "a.nii"
    )
    (tmp_path / "a.tsv").write_text("index\tname\n7\ttop\n3\tmiddle\n2\tlow\n1\tbase\n")
    node = ParcelTimeSeries(
        in_file=tmp_path / "top.nii", atlas_file=tmp_path / "a.nii", labels_file=tmp_path / "a.tsv"
    )
    outputs = node.run(cwd=tmp_path).outputs
    series = pd.read_csv(outputs.timeseries_file, sep="\t")
    assert series.isna().all().to_dict() == {
        "base": True,
        "low": True,
        "middle": False,
        "top": False,
    }
    low = (atlas[..., 3] == 2).sum() / (atlas == 2).sum()
    assert pd.read_csv(outputs.coverage_file, sep="\t").coverage.tolist() == pytest.approx(
        [0, low, 1, 1]
    )
    assert "base, low" in outputs.notes[-1]
