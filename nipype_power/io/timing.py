"""When the volumes of a BOLD run were acquired."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel as nib

from nipype_power.errors import InputError
from nipype_power.io.images import Image, open_image
from nipype_power.io.names import entities
from nipype_power.io.volumes import count_volumes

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
    """

    n_volumes: int
    repetition_time: float
    start_time: float = 0.0

    @property
    def duration(self) -> float:
        """Length of the run."""
        return self.n_volumes * self.repetition_time


def read_timing(
    bold_file: str | Path, repetition_time: float | None = None, start_time: float | None = None
) -> Timing:
    """Read a run's timing, and none of its data.

    Parameters
    ----------
    bold_file : path
        A 4-D volume or a CIFTI series.
    repetition_time : float, optional
        By default ``RepetitionTime`` of the JSON sidecars, or else the value in the header.
    start_time : float, optional
        By default ``StartTime`` of the sidecars, or else half a repetition time if they say
        ``SliceTimingCorrected``, or else 0.
    """
    image = open_image(bold_file)
    is_cifti = isinstance(image, nib.Cifti2Image)
    if isinstance(image, nib.GiftiImage):
        raise InputError(f"{bold_file} is a GIFTI file. Give a 4-D volume.")
    metadata = read_sidecars(bold_file)
    seconds = repetition_time or metadata.get("RepetitionTime") or _header_seconds(image)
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
    if start_time is None:
        corrected = bool(metadata.get("SliceTimingCorrected"))
        start_time = metadata.get("StartTime", corrected * seconds / 2)
    n_volumes = image.shape[0] if is_cifti else count_volumes(image)
    return Timing(int(n_volumes), float(seconds), float(start_time))


def _header_seconds(image: Image) -> float | None:
    if isinstance(image, nib.Cifti2Image):
        return getattr(image.header.get_axis(0), "step", None)
    if len(zooms := image.header.get_zooms()) < 4:
        return None
    unit = image.header.get_xyzt_units()[1] if hasattr(image.header, "get_xyzt_units") else None
    step = float(f"{zooms[3]:.7g}")  # stored in single precision
    if unit in (None, "unknown") and step == 1:
        return None  # what programs write when they do not know
    return step * _SECONDS_IN.get(unit or "unknown", 0)


def sidecars(path: str | Path) -> list[Path]:
    """Return the JSON files that describe a file, the most specific last.

    That is its own sidecar or, for a BOLD run without one, those that it inherits in its dataset.
    """
    path = Path(path).absolute()
    stem = path.name.partition(".")[0]
    if (own := path.with_name(f"{stem}.json")).is_file():
        return [own]
    if not stem.endswith("_bold"):
        return []
    found: list[Path] = []
    described = entities(path.name).items()
    for folder in path.parents[:4]:
        candidates = sorted(folder.glob("*.json"), key=lambda other: len(other.name))
        found[:0] = [
            other
            for other in candidates
            if other.stem.split("_")[-1] == "bold" and entities(other.name).items() <= described
        ]
        if (folder / "dataset_description.json").exists():
            return found
    return []


def read_sidecars(path: str | Path) -> dict[str, Any]:
    """Return the metadata in a file's `sidecars`."""
    return {key: value for file in sidecars(path) for key, value in read_metadata(file).items()}


def read_metadata(path: Path) -> dict[str, Any]:
    """Read one of a dataset's JSON files."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read {path} ({error}). Correct it or remove it.") from None
