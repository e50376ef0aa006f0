"""The slice-timing correction that fMRIPrep, up to 20.2.3, made without a word in the sidecar."""

import re
from pathlib import Path

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.bids.raw_dataset import find_raw_dataset
from nipype_power.io.names import entities
from nipype_power.io.sidecars import dataset_root, read_description, read_sidecars

_LAST_SILENT_VERSION = (20, 2, 3)
_OF_AN_OUTPUT = re.compile(r"_(space|cohort|res|den|desc)-[^_]+")


def unstated_start_time(
    bold_file: Path, repetition_time: float, events_file: str | Path | None
) -> float | None:
    """Return the second that an old fMRIPrep's first volume stands for; None for any other run.

    These versions correct a run if its raw sidecar has ``SliceTiming`` and they are not told to
    ignore it, and shift it to the mean of the slices' times.
    """
    root = dataset_root(bold_file)
    version = _fmriprep_version(root) if root else ()
    if root is None or not version or version > _LAST_SILENT_VERSION:
        return None
    raw = dataset_root(events_file) if events_file else None
    if raw in (None, root):
        raw = find_raw_dataset(root)[0]
    metadata = read_sidecars(bold_file)
    if raw:
        # A combination of echoes names none, while each raw echo has a sidecar.
        name = re.sub(r"_bold\b", "_echo-1_bold", _OF_AN_OUTPUT.sub("", bold_file.name))
        metadata |= read_sidecars(raw / bold_file.relative_to(root).with_name(name))
    slices = metadata.get("SliceTiming")

    corrected = _run_report_says(root, bold_file)
    if corrected is None:
        # The methods text is of a whole study, in which some runs may have no slice times.
        corrected = False if raw and not slices and _has_sidecars(raw) else _methods_say(root)
    if corrected is None and not raw and not slices:
        raise InputError(
            f"fMRIPrep {'.'.join(map(str, version))} does not record whether it corrected the "
            f"slice timing of {bold_file.name}, and neither its reports nor the raw dataset were "
            "found. Add StartTime to the sidecar or pass --start-time: half the TR if it did, or 0."
        )
    if corrected is False or not (corrected or slices):
        return 0.0
    return float(np.mean(slices)) if slices else repetition_time / 2


def _fmriprep_version(root: Path) -> tuple[int, ...]:
    description = read_description(root)
    makers = description.get("GeneratedBy") or description.get("PipelineDescription")
    for maker in makers if isinstance(makers, list) else [makers]:
        if isinstance(maker, dict) and str(maker.get("Name")).lower() == "fmriprep":
            found = re.match(r"v?(\d+)\.(\d+)\.?(\d*)", str(maker.get("Version")))
            return tuple(int(part or 0) for part in found.groups()) if found else ()
    return ()


def _has_sidecars(raw: Path) -> bool:
    patterns = ("*bold.json", "sub-*/func/*bold.json", "sub-*/ses-*/func/*bold.json")
    return any(path for pattern in patterns for path in raw.glob(pattern))


def _run_report_says(root: Path, bold_file: Path) -> bool | None:
    stem = _OF_AN_OUTPUT.sub("", bold_file.name).partition("_bold")[0]
    participant = root / f"sub-{entities(bold_file.name).get('sub')}"
    for folder in (participant, bold_file.parents[1]):
        text = _text(folder / "figures" / f"{stem}_desc-summary_bold.html")
        if found := re.search(r"Slice timing correction: (\w+)", text):
            return found[1] == "Applied"
    return None


def _methods_say(root: Path) -> bool | None:
    text = " ".join(_text(root / "logs" / "CITATION.md").split())
    return "slice-time corrected" in text if text else None


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
