import json
import time

import nibabel as nib
import numpy as np
import pytest

from nipype_power.errors import InputError
from nipype_power.io import sidecars
from nipype_power.io.runs.timing import Timing, read_timing


def write_run(path, step=1.0, unit="unknown"):
    image = nib.Nifti1Image(np.zeros((2, 2, 2, 10), np.float32), np.eye(4))
    image.header.set_zooms((1, 1, 1, step))
    image.header.set_xyzt_units("mm", unit)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.to_filename(path)
    return path


@pytest.mark.parametrize(
    ("step", "unit", "seconds"), [(0.72, "sec", 0.72), (2000, "msec", 2), (2.5, "unknown", 2.5)]
)
def test_header(tmp_path, step, unit, seconds):
    assert read_timing(write_run(tmp_path / "run.nii", step, unit)) == Timing(10, seconds)


@pytest.mark.parametrize(("step", "unit"), [(1, "unknown"), (0, "sec"), (2000, "sec")])
def test_a_header_without_a_credible_value_needs_help(tmp_path, step, unit):
    run = write_run(tmp_path / "run.nii", step, unit)
    with pytest.raises(InputError, match=r"run\.nii.*--repetition-time"):
        read_timing(run)
    assert read_timing(run, 1.5).duration == 15


def test_sidecars_override_the_header_and_are_inherited(tmp_path):
    run = write_run(tmp_path / "sub-1/func/sub-1_task-a_bold.nii.gz", 3, "sec")
    for name, content in {
        "dataset_description": {},
        "task-a_bold": {"RepetitionTime": 2, "SliceTimingCorrected": True},
        "task-bb_bold": {"RepetitionTime": 9},
    }.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    assert read_timing(run) == Timing(10, 2, 1)
    own = run.with_name("sub-1_task-a_bold.json")
    own.write_text('{"EchoTime": 0.03}')
    assert read_timing(run) == Timing(10, 2, 1)
    own.write_text('{"RepetitionTime": 1.5, "StartTime": 0.7}')
    assert read_timing(run) == Timing(10, 1.5, 0.7)
    assert read_timing(run, 4, 0) == Timing(10, 4, 0)


def write_files(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content))


def test_the_lowest_sidecar_wins_key_by_key_and_none_from_outside(tmp_path):
    run = write_run(tmp_path / "study/sub-1/ses-a/func/sub-1_ses-a_task-a_run-1_bold.nii")
    files = {
        "task-a_bold.json": {"VolumeTiming": [0]},
        "study/._task-a_bold.json": "not JSON",
        "study/task-a_run-01_bold.json": {"RepetitionTime": 3, "StartTime": 0.5},
        "study/sub-1/sub-1_bold.json": {"RepetitionTime": 2},
        "study/sub-1/sub-1_run-2_bold.json": {"RepetitionTime": 9},
    }
    write_files(tmp_path, files)
    assert read_timing(run) == Timing(10, 2, 0.5)


@pytest.mark.parametrize(
    ("sidecar", "expected"),
    [
        ({"VolumeTiming": list(range(4, 24, 2))}, Timing(10, 2, 4)),
        ({"VolumeTiming": list(range(4, 24, 2)), "StartTime": 0.5}, Timing(10, 2, 4.5)),
        ({"RepetitionTime": 8, "DelayTime": 6, "SliceTimingCorrected": True}, Timing(10, 8, 1)),
        ({"VolumeTiming": [0, 1, 6, 7, 12, 13, 18, 19, 24, 25]}, "VolumeTiming.*not evenly"),
        ({"VolumeTiming": [0, 2]}, "VolumeTiming.*each of its 10"),
        ({"StartTime": "n/a"}, "StartTime"),
    ],
)
def test_sparse_acquisitions(tmp_path, sidecar, expected):
    run = write_run(tmp_path / "run.nii", 3, "sec")
    write_files(tmp_path, {"run.json": sidecar})
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read_timing(run)
    else:
        assert read_timing(run) == expected


RAW = {"raw/dataset_description.json": {}, "raw/task-a_bold.json": {"RepetitionTime": 2}}
SLICES = RAW | {"raw/sub-1/func/sub-1_task-a_run-01_bold.json": {"SliceTiming": [0, 0.8, 1.6]}}
METHODS = "prep/logs/CITATION.md"
REPORT = "prep/sub-1/figures/sub-1_task-a_run-1_desc-summary_bold.html"


@pytest.mark.parametrize(
    ("version", "files", "start"),
    [
        ("20.2.3", SLICES, 0.8),
        ("1.5.8", SLICES, 0.8),
        ("20.2.4", SLICES, 0),
        ("20.2.0rc0", RAW, 0),
        ("20.2.1", RAW | {METHODS: "Runs were slice-time corrected"}, 0),
        ("20.2.1", {METHODS: "Runs were slice-time\ncorrected"}, 1),
        ("20.2.1", SLICES | {METHODS: "Runs were realigned"}, 0),
        ("20.2.1", SLICES | {REPORT: "<li>Slice timing correction: Not applied</li>"}, 0),
        ("20.2.1", {REPORT: "<li>Slice timing correction: Applied</li>"}, 1),
        ("20.2.1", {}, None),
    ],
)
def test_an_old_fmriprep_corrects_slice_timing_without_saying_so(tmp_path, version, files, start):
    name = "prep/sub-1/func/sub-1_task-a_run-1_space-T1w_desc-preproc_bold.nii"
    run, maker = write_run(tmp_path / name, 2, "sec"), {"Name": "fMRIPrep", "Version": version}
    description = {"PipelineDescription": maker} if version < "20" else {"GeneratedBy": [maker]}
    write_files(tmp_path, files | {"prep/dataset_description.json": description})
    events = tmp_path / "raw/task-a_events.tsv"
    if start is None:
        with pytest.raises(InputError, match=r"20\.2\.1 does not record.*StartTime"):
            read_timing(run, events_file=events)
        assert read_timing(run, start_time=1).start_time == 1
    else:
        timing = read_timing(run, events_file=events)
        assert timing.start_time == pytest.approx(start)
        assert bool(timing.notes) == (version != "20.2.4")


def test_a_sidecar_that_is_added_later_is_inherited(tmp_path, monkeypatch):
    monkeypatch.setattr(sidecars, "_CLOCK_TICK_SECONDS", 0.02)
    run = tmp_path / "sub-01" / "func" / "sub-01_task-a_bold.nii"
    time.sleep(0.03)
    assert sidecars.read_sidecars(run) == {}
    (tmp_path / "task-a_bold.json").write_text('{"RepetitionTime": 2}')
    time.sleep(0.03)
    assert sidecars.read_sidecars(run) == {"RepetitionTime": 2}
