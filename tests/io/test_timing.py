import json

import nibabel as nib
import numpy as np
import pytest

from nipype_power.errors import InputError
from nipype_power.io.timing import Timing, read_timing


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
    run.with_name("sub-1_task-a_bold.json").write_text('{"RepetitionTime": 1.5, "StartTime": 0.7}')
    assert read_timing(run) == Timing(10, 1.5, 0.7)
    assert read_timing(run, 4, 0) == Timing(10, 4, 0)
