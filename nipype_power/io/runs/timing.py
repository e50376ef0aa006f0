"""When the volumes of a BOLD run were acquired."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import nibabel as nib
import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.images.cifti import open_cifti
from nipype_power.io.images.files import Image, open_image, reading
from nipype_power.io.images.volumes import count_volumes
from nipype_power.io.runs.slice_timing import unstated_start_time
from nipype_power.io.sidecars import read_sidecars
from nipype_power.methods.arrays import Array

_ROUNDING = 0.01  # seconds by which evenly spaced volumes may seem to be off
_LONGEST_TR = 60.0  # seconds; beyond it, the value is in milliseconds
_SECONDS_IN = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6, "unknown": 1.0}


@dataclass(frozen=True)
class Timing:
    """The clock of a run, in seconds.

    Attributes
    ----------
    n_volumes : int
    repetition_time : float
    start_time : float
        The moment that the first volume stands for. Slice-timing correction moves it from 0.
    notes : tuple of str
        What had to be inferred, as sentences for a report.
    """

    n_volumes: int
    repetition_time: float
    start_time: float = 0.0
    notes: tuple[str, ...] = field(default=(), compare=False)

    @property
    def duration(self) -> float:
        """Length of the run."""
        return self.n_volumes * self.repetition_time

    @property
    def times(self) -> Array:
        """The moment that each volume stands for."""
        return self.start_time + self.repetition_time * np.arange(self.n_volumes)


def read_timing(
    bold_file: str | Path,
    repetition_time: float | None = None,
    start_time: float | None = None,
    *,
    events_file: str | Path | None = None,
) -> Timing:
    """Read a run's timing, and none of its data.

    Parameters
    ----------
    bold_file : path
        A 4-D volume, or a CIFTI or GIFTI series.
    repetition_time : float, optional
        By default ``RepetitionTime`` of the JSON sidecars, the even step of their
        ``VolumeTiming``, or else the value in the header.
    start_time : float, optional
        By default ``StartTime`` of the sidecars, or else the middle of the acquisition if slice
        timing was corrected, or else 0.
    events_file : path, optional
        The run's events. They lie in the raw dataset, which tells what an old fMRIPrep did.
    """
    n_volumes, stated_seconds = _read_header(bold_file)
    metadata = read_sidecars(bold_file)
    first, step = _volume_timing(metadata, n_volumes, bold_file)
    seconds = repetition_time or step or metadata.get("RepetitionTime") or stated_seconds
    if not seconds:
        raise InputError(
            f"Neither the header of {bold_file} nor a JSON sidecar gives its repetition time (TR). "
            "Pass --repetition-time, in seconds."
        )
    if not isinstance(seconds, int | float) or not 0 < seconds <= _LONGEST_TR:
        raise InputError(
            f"The repetition time (TR) of {bold_file} is {seconds!r}, which cannot be in seconds. "
            "Pass --repetition-time, in seconds."
        )
    if start_time is not None:
        return Timing(n_volumes, float(seconds), float(start_time))
    shift, notes = _slice_time_shift(metadata, seconds, Path(bold_file).absolute(), events_file)
    return Timing(n_volumes, float(seconds), first + shift, notes)


def _volume_timing(
    metadata: dict[str, Any], n_volumes: int, bold_file: str | Path
) -> tuple[float, float | None]:
    """Return the first onset and the step of ``VolumeTiming``, or 0 and None without it."""
    if not (listed := metadata.get("VolumeTiming")):
        return 0.0, None
    is_numeric = isinstance(listed, list) and all(isinstance(t, int | float) for t in listed)
    if not is_numeric or len(listed) != n_volumes:
        raise InputError(
            f"The VolumeTiming of {bold_file} does not list a time for each of its {n_volumes} "
            "volumes. Correct the sidecar."
        )
    even, step = np.linspace(listed[0], listed[-1], n_volumes, retstep=True)
    if np.abs(even - listed).max() > _ROUNDING:
        raise InputError(
            f"By its VolumeTiming, the volumes of {bold_file} are not evenly spaced, as the models "
            "of drift and noise need. Fit such runs with another tool, and give their maps."
        )
    return float(listed[0]), float(step) if n_volumes > 1 else None


def _slice_time_shift(
    metadata: dict[str, Any], seconds: float, bold_file: Path, events_file: str | Path | None
) -> tuple[float, tuple[str, ...]]:
    def stated(key: str, default: float) -> float:
        value = metadata.get(key, default)
        if not isinstance(value, int | float):
            raise InputError(f"The {key} of {bold_file} is {value!r}. Give a number of seconds.")
        return float(value)

    if "StartTime" in metadata:
        return stated("StartTime", 0), ()
    if "SliceTimingCorrected" in metadata:
        if str(metadata["SliceTimingCorrected"]).lower() not in ("true", "1"):
            return 0.0, ()
        acquiring = stated("AcquisitionDuration", seconds - stated("DelayTime", 0))
        # Converters also use that key for the length of the whole run.
        return min(acquiring, seconds) / 2, ()
    shift = unstated_start_time(bold_file, seconds, events_file)
    if shift is None:
        return 0.0, ()
    did = f"shifted the volumes by {shift:.3g} s" if shift else "made none"
    return shift, (
        "fMRIPrep up to 20.2.3 does not record its slice-timing correction. By its reports or the "
        f"raw dataset it {did}, and the events were timed accordingly.",
    )


def _read_header(path: str | Path) -> tuple[int, float | None]:
    """Return the number of volumes, and the repetition time if the header has it."""
    if cifti := open_cifti(path):
        return len(cifti.rows), getattr(cifti.rows, "step", None)
    if str(path).lower().endswith(".gii"):
        # Only the start is parsed, since nibabel would decode all the data.
        with reading(path), Path(path).open("rb") as stream:
            root = next(ElementTree.iterparse(stream, events=["start"]))[1]
            return int(root.get("NumberOfDataArrays", "")), None
    image = open_image(path)
    if isinstance(image, nib.GiftiImage):
        return len(image.darrays), None
    return count_volumes(image), _header_seconds(image)


def _header_seconds(image: Image) -> float | None:
    if len(zooms := image.header.get_zooms()) < 4:
        return None
    unit = image.header.get_xyzt_units()[1] if hasattr(image.header, "get_xyzt_units") else None
    step = float(f"{zooms[3]:.7g}")  # stored in single precision
    if unit in (None, "unknown") and step == 1:
        return None  # what programs write when they do not know
    return step * _SECONDS_IN.get(unit or "unknown", 0)
