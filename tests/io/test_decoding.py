import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

from nipype_power.errors import InputError
from nipype_power.interfaces import CheckRuns, CleanRun
from nipype_power.io.decoding.runs import by_participant
from nipype_power.io.scans import Scan
from nipype_power.io.tables.writing import write_tsv
from nipype_power.methods.decoding.cleaning import clean


@pytest.fixture
def write_run(tmp_path, rng):
    def write(name, length=20, values=None, seconds=2.0, affine=None):
        values = rng.normal(100, 1, (4, 4, 4, length)) if values is None else values
        affine = np.diag([3.0, 3, 3, 1]) if affine is None else affine
        image = nib.Nifti1Image(values.astype(np.float32), affine)
        image.header["pixdim"][4] = seconds
        image.to_filename(tmp_path / f"{name}.nii")
        return tmp_path / f"{name}.nii"

    return write


@pytest.fixture
def write_table(tmp_path):
    def write(name, **columns):
        write_tsv(tmp_path / f"{name}.tsv", columns)
        return tmp_path / f"{name}.tsv"

    return write


def source(**inputs):
    return CheckRuns(**inputs).inputs.open_source()


@pytest.mark.parametrize(
    ("n_runs", "across", "expected"),
    [(2, False, ["sub-1", "sub-2"]), (2, True, ["all"]), (1, False, ["all"])],
)
def test_participants_are_decoded_alone_unless_they_cannot_be(n_runs, across, expected):
    bold = [f"/d/sub-{who}_run-{run}.nii" for who in (1, 2) for run in range(n_runs)]
    assert (
        list(by_participant([Scan.of(path, condition="first") for path in bold], across=across))
        == expected
    )


def test_events_label_the_shifted_volumes(write_run, write_table):
    events = write_table(
        "events",
        onset=[0, 4, 13.1, 20, 38],
        duration=[6, 4, 0.2, 4, 1],
        trial_type=["a", "b", "a", "rest", "b"],
    )
    runs = [write_run("x"), write_run("y")]
    opened = source(
        bold_files=runs, events_files=events, hemodynamic_shift=4, ignore_labels=["rest"]
    )
    layout = opened.layouts["first"]
    assert layout.volumes.tolist() == [2, 3, 5, 9] * 2
    assert "".join(layout.labels) == "aaba" * 2
    assert "two classes were dropped (1)" in layout.notes[0]
    assert "outside the run were dropped (1)" in layout.notes[1]


def test_runs_are_aligned_to_the_movie_and_lose_their_dummies(write_run, write_table):
    runs = [write_run("a", 20), write_run("b", 24)]
    flags = [
        write_table(name, non_steady_state_outlier00=1 * (np.arange(length) < count))
        for name, length, count in [("c", 20, 3), ("d", 24, 1)]
    ]
    inputs = {"bold_files": runs, "confounds_files": flags, "nuisance": ["none"]}
    samples = source(**inputs, movie_onsets=[2, 8], movie_volumes=15).read(0)
    assert samples.layout.labels.tolist() == [*range(2, 15)] * 2
    assert samples.layout.volumes.tolist() == [*range(3, 16), *range(6, 19)]
    expected = clean(nib.load(runs[1]).get_fdata().reshape(64, -1).T[1:])[5:18]
    np.testing.assert_allclose(samples.values[13:], expected, atol=1e-6)


@pytest.mark.parametrize("header", ["", "label\tchunk\n"])
def test_one_table_labels_the_runs_in_the_order_given(header, write_run, tmp_path):
    table = tmp_path / "labels.tsv"
    table.write_text(
        header + "".join(f"{label}\t1\n" for label in ["a", "b", "n/a", "b", "b", "a"])
    )
    layout = source(bold_files=[write_run("z", 3), write_run("y", 3)], labels_files=table).layouts
    assert "".join(layout["first"].labels) == "bbaab"


def test_constant_and_missing_voxels_are_dropped_and_counted(write_run, rng):
    values = rng.normal(size=(4, 4, 4, 20))
    values[0, 0, :3], values[1, 1, 1, 5] = 7, np.nan
    opened = source(bold_files=[write_run("a"), write_run("b", values=values)])
    for fwhm in (6, 0):
        samples = opened.read(fwhm)
        assert (samples.mask_summary.n_constant, samples.mask_summary.n_missing) == (3, 1)
        np.testing.assert_allclose(samples.values.std(axis=0), np.ones(60), rtol=1e-5)


def test_a_second_acquisition_is_interpolated_onto_the_first(write_run, rng):
    slopes = rng.normal(size=(2, 3, 20))
    coarse = np.array([[-6.0, 0, 0, 12], [0, 6, 0, 0], [0, 0, 6, 0], [0, 0, 0, 1]])

    def ramp(shape, affine, run):
        mm = nib.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1))
        return (mm + 1) @ slopes[run]

    first = [write_run(f"a{i}", values=ramp((4, 4, 4), np.diag([3, 3, 3, 1]), i)) for i in (0, 1)]
    second = [write_run(f"b{i}", values=ramp((3, 3, 3), coarse, i), affine=coarse) for i in (0, 1)]
    opened = source(bold_files=first, second_bold_files=second)
    np.testing.assert_allclose(opened.read(0).values, opened.read(0, "second").values, atol=1e-4)


def test_clean_run_writes_the_smoothed_and_trimmed_run(write_run, tmp_path):
    run = write_run("sub-1_desc-preproc_bold")
    node = CleanRun(in_file=run, smoothing_fwhm=5, dummy_volumes=2, movie_onsets=[6])
    outputs = node.run(cwd=tmp_path).outputs
    smoothed = ndimage.gaussian_filter(nib.load(run).get_fdata(), [5 / 2.35482 / 3] * 3 + [0])
    image = nib.load(outputs.out_file)
    expected = clean(smoothed.reshape(64, -1).T[2:])[1:]
    np.testing.assert_allclose(image.get_fdata().reshape(64, -1).T, expected, atol=1e-3)
    assert (outputs.first_volume, image.header.get_zooms()[3]) == (3, 2)
    assert outputs.out_file.endswith("sub-1_desc-clean_bold.nii.gz")


def test_bad_runs_are_refused(write_run, write_table):
    a, b = write_run("a"), write_run("b")
    events = write_table("events", onset=[0, 20], duration=[8, 8], trial_type=["x", "y"])
    late = write_table("late", onset=[0, 9000, 18000], duration=[8] * 3, trial_type="xyx")
    short = write_table("short", trans_x=range(19))
    copy = write_run("copy", values=nib.load(a).get_fdata())
    cases = {
        "equal length": {"bold_files": [a, write_run("c", 21)]},
        "given twice": {"bold_files": [a, b, a]},
        "the same data": {"bold_files": [a, b, copy]},
        "another grid": {"bold_files": [a, write_run("d", affine=np.eye(4))]},
        "repetition times differ": {"bold_files": [a, write_run("e", seconds=3)]},
        "repetition time": {"bold_files": [a, write_run("f", seconds=0)], "events_files": events},
        "past the end": {"bold_files": [a, b], "events_files": late},
        "19 rows": {"bold_files": [a, b], "confounds_files": [short, short]},
        "19 labels": {"bold_files": [a, b], "labels_files": short, "label_column": "trans_x"},
        "one volume": {"bold_files": [a, write_run("g", 1)]},
        "no ses-": {"bold_files": [a, write_run("ses-1")]},
    }
    for message, inputs in cases.items():
        with pytest.raises(InputError, match=message):
            source(**inputs).read(0)


def test_classes_are_one_whatever_their_case(write_run, write_table):
    runs = [write_run("run-1"), write_run("run-2")]
    events = [
        write_table(f"run-{run}_events", onset=[0, 10, 20], duration=[8] * 3, trial_type=kinds)
        for run, kinds in {1: ["face", "1", "rest"], 2: ["Face", "1.0", "Rest"]}.items()
    ]
    layout = source(bold_files=runs, events_files=events, ignore_labels=["REST"]).layouts["first"]
    assert set(layout.labels) == {"Face", "1"}
    with pytest.raises(InputError, match=r"'rset'.*Choose from"):
        source(bold_files=runs, events_files=events, ignore_labels=["rset"])


@pytest.mark.parametrize(
    "others",
    [
        {"": range(8)},
        {"time": range(0, 16, 2)},
        {"n": [1, 2, 3, 4] * 2, "block": [1] * 4 + [2] * 4},
    ],
)
@pytest.mark.parametrize("classes", [["a", "null", "null", "a"], ["2", "1", "1", "2"]])
def test_counters_are_no_classes(write_run, write_table, others, classes):
    table = write_table("labels", **others, kind=classes * 2)
    runs = [write_run("x", 4), write_run("y", 4)]
    assert (
        source(bold_files=runs, labels_files=table).layouts["first"].labels.tolist() == classes * 2
    )
    with pytest.raises(InputError, match="--label-column"):
        source(bold_files=runs, labels_files=write_table("two", kind=classes, hand="lrlr"))


@pytest.mark.parametrize(
    ("name", "level", "length", "seconds", "are_betas"),
    [
        ("betas", 100, 60, 2, True),
        ("run", 0, 8, 2, True),
        ("run", 0, 60, 1, True),
        ("run", 0, 60, 2, False),
        ("run", 100, 8, 2, False),
    ],
)
def test_betas_are_not_detrended(
    write_run, write_table, rng, name, level, length, seconds, are_betas
):
    values = rng.normal(level, 1, (2, 4, 4, 4, length))
    runs = [write_run(f"{name}{i}", values=own, seconds=seconds) for i, own in enumerate(values)]
    labels = write_table("labels", label=np.repeat(["a", "b"], length // 2))
    samples = source(bold_files=runs, labels_files=labels).read(0)
    assert np.allclose(samples.values[:length], values[0].reshape(64, -1).T) == are_betas
    assert any("betas" in caution for caution in samples.layout.cautions) == are_betas


def test_beta_images_are_decoded_within_each_participant(write_run, write_table, rng):
    paths = [write_run(f"beta{i}", values=rng.normal(size=(4, 4, 4))) for i in range(12)]
    columns = {"path": paths, "run": [1, 1, 2, 2, 3, 3] * 2, "condition": "ab" * 6}

    def layouts(columns, **options):
        table = write_table("betas", **columns)
        inputs = CheckRuns(participants_file=table, image_column="path", **options).inputs
        return {name: open_it().layouts["first"] for name, open_it in inputs.analyses().items()}

    (alone,) = layouts(columns).values()
    assert (alone.left_out_together, np.bincount(alone.scheme.folds).tolist()) == ("run", [4] * 3)
    gaps = columns | {"path": [None, *paths[1:]], "condition": [*"ab" * 5, "a", None]}
    assert list(layouts(gaps)["all"].left_out.values()) == ["no image", "no value for condition"]
    columns["participant_id"] = "x" * 6 + "y" * 6
    assert [len(layout.labels) for layout in layouts(columns).values()] == [6, 6]
    assert layouts(columns, across_participants=True)["all"].left_out_together == "fold"
    with pytest.raises(InputError, match="column 'run'"):
        layouts({"path": paths, "condition": "ab" * 6})


def test_runs_of_those_who_are_left_out_keep_their_place_in_the_labels(write_run, write_table):
    runs = [write_run(f"sub-{who}_run-{run}", 2) for who in (1, 2) for run in (1, 2)]
    opened = source(bold_files=runs, labels_files=write_table("l", label="ababcddc"), exclude="1")
    assert "".join(opened.layouts["first"].labels) == "cddc"
    assert opened.layouts["first"].left_out == {"sub-1": "excluded on request"}


def test_the_start_time_moves_the_labelled_volumes(write_run, write_table):
    events = write_table("events", onset=[1, 11], duration=[4, 4], trial_type="ab")
    inputs = {"bold_files": [write_run("x"), write_run("y")], "events_files": events}
    for start, expected in {0: [1, 2, 6, 7], 1: [0, 1, 5, 6]}.items():
        layout = source(**inputs, hemodynamic_shift=0, start_time=start).layouts["first"]
        assert layout.volumes.tolist() == expected * 2
