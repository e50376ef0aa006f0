"""A simulated study and a command line for each workflow, tiny or of a realistic size."""

import shlex
from pathlib import Path
from typing import NamedTuple

from nipype_power import simulate
from nipype_power.cli import main


class Case(NamedTuple):
    """A kind of study, a command with its data, and the flags that make it quick."""

    kind: str
    command: str
    quick: str = ""


_TABLE = "--participants participants.tsv --behavior memory"
_STUDY = f"--images sub-*.nii.gz {_TABLE} --confounds age --site site"
_SCANS = f"--timeseries sub-*/func/*timeseries.tsv {_TABLE}"
_RUNS = "--bold sub-*_bold.nii.gz --mask mask.nii.gz --time-points"
_CONDITIONS = "--participants design.tsv --image-column file --group group"
_COSTS = "--pilot-minutes 6 --cost-per-participant 500 --cost-per-minute 10"
_FEW = "--n-permutations 50 --n-bootstraps 50"

CASES = {
    "regress": Case("study", f"regress {_STUDY}", "--n-permutations 50"),
    "pls": Case("study", f"pls {_STUDY}", _FEW),
    "stability": Case(
        "study", f"stability {_STUDY} --n-partitions 1 {_FEW}", "--sizes 12 --n-partitions 2"
    ),
    "contrast": Case("task", f"regress {_CONDITIONS} --contrast hard-easy", "--n-permutations 50"),
    "task-pls": Case("task", f"pls {_CONDITIONS} {_FEW}"),
    "reliability": Case("task", "reliability --images sub-*.nii.gz --condition contrast"),
    "budget": Case("timeseries", f"budget {_SCANS} {_COSTS}"),
    "similarity": Case("study", "similarity sub-*[1-4]_*.nii.gz --threshold 1"),
    "power": Case("pilot", "power --images sub-*.nii.gz"),
    "power-tfce": Case(
        "pilot",
        "power --images sub-*.nii.gz --search-mask regions.nii.gz --inference tfce --n-studies 100",
        "--n-studies 40 --max-n 20 --sizes 20",
    ),
    "power-mean": Case(
        "pilot", "power --images sub-*.nii.gz --regions regions.nii.gz --region-mean"
    ),
    "replicate": Case("study", f"replicate first {_STUDY} --reused-ids", "--n-permutations 50"),
    "predict": Case(
        "timeseries",
        f"predict {_SCANS} --model cmep --n-permutations 20 --analyses models",
        "--n-folds 3",
    ),
    "ridge": Case(
        "timeseries",
        f"predict {_SCANS}",
        "--n-folds 3 --n-draws 1 --frame-counts 20 --curve-states Mx",
    ),
    "apply": Case("timeseries", f"apply trained/model.json {_SCANS}"),
    "decode": Case("movie", f"decode {_RUNS} --n-permutations 10", "--n-components 8"),
    "searchlight": Case("movie", f"searchlight {_RUNS} --classifier gnb"),
    "decode-betas": Case(
        "fmriprep-runs",
        "decode --bids-derivatives . --betas trial --classifier lda --n-permutations 19",
        "--participant-label 1",
    ),
    "searchlight-group": Case("fmriprep-runs", "searchlight --bids-derivatives . --betas run"),
    "first-level": Case(
        "fmriprep",
        "regress --bids-derivatives . --contrast face-house --behavior memory",
        "--n-permutations 50",
    ),
}
# The simulators' arguments for a tiny study and for a realistic one.
_SIZES = {
    "study": ({"n_participants": 24, "voxel_mm": 14}, {"n_participants": 800, "voxel_mm": 3}),
    "task": ({"n_participants": 12, "voxel_mm": 14}, {"n_participants": 200, "voxel_mm": 3}),
    "pilot": ({"n_participants": 10, "voxel_mm": 8}, {"n_participants": 60, "voxel_mm": 2}),
    "timeseries": (
        {"n_participants": 24, "n_parcels": 8, "n_frames": 100},
        {"n_participants": 150, "n_parcels": 150, "n_frames": 200},
    ),
    "movie": (
        {"n_runs": 4, "n_volumes": 20, "voxel_mm": 20},
        {"n_runs": 4, "n_volumes": 100, "voxel_mm": 4},
    ),
    "fmriprep-runs": (
        {"n_participants": 2, "n_runs": 3, "n_volumes": 60, "voxel_mm": 30},
        {"n_participants": 3, "n_runs": 4, "n_volumes": 120, "voxel_mm": 8},
    ),
    "fmriprep": (
        {"n_participants": 4, "n_volumes": 50, "voxel_mm": 24},
        {"n_participants": 4, "n_volumes": 300, "voxel_mm": 3},
    ),
}


def command_line(name: str, folder: Path, *, tiny: bool) -> list[str]:
    """Return a case's arguments, simulating its study under a folder unless it is there."""
    kind, command, quick = CASES[name]
    study = folder / kind
    if not study.exists():
        getattr(simulate, f"simulate_{kind.removesuffix('-runs')}")(study, **_SIZES[kind][not tiny])
    if name == "apply" and not (study / "trained").exists():
        others = simulate.simulate_timeseries(study / "others", **_SIZES[kind][not tiny], seed=1)
        data = ["--timeseries", *others.timeseries, "--participants", others.participants_file]
        fit = ["--behavior", "memory", "--n-permutations", 0, "--analyses", "none"]
        main(list(map(str, ["predict", *data, *fit, "-o", study / "trained"])))
    if name == "replicate" and not (study / "first").exists():
        size = _SIZES[kind][not tiny] | {"n_participants": 60}
        earlier = simulate.simulate_study(study / "earlier", **size, effect=0.4, seed=1)
        data = ["--images", *earlier.images, "--participants", earlier.participants_file]
        fit = ["--behavior", "memory", "--n-permutations", 99]
        main(list(map(str, ["regress", *data, *fit, "-o", study / "first"])))
    first, *words = shlex.split(f"{command} {quick if tiny else ''}")
    files = ([study] if word == "." else sorted(study.glob(word)) for word in words)
    return [
        first,
        *(str(x) for word, found in zip(words, files, strict=True) for x in found or [word]),
    ]
