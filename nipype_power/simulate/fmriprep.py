"""A folder like fMRIPrep's, with the raw dataset's events and tables inside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
from scipy import signal, stats

from nipype_power import __version__
from nipype_power.io.outputs import write_json
from nipype_power.io.runs.nuisance import HEAD_RADIUS_MM, MOTION
from nipype_power.io.sidecars import DESCRIPTION
from nipype_power.io.spaces import CorticalSpace, Space, VolumeSpace
from nipype_power.io.tables.writing import write_tsv
from nipype_power.methods.arrays import Array
from nipype_power.methods.resampling import generator
from nipype_power.simulate.cortex import (
    grayordinate_space,
    surface_space,
    write_participants_meshes,
    write_surface_run,
)
from nipype_power.simulate.fields import brain_space, smooth_fields, write_run

_SPACE = "space-MNI152NLin2009cAsym"
_TR, _BLOCK, _PAUSE = 2.0, 12.0, 8.0  # seconds
_CONDITIONS = ("face", "house")
_N_PARCELS = 24


@dataclass(frozen=True)
class SimulatedFmriprep:
    """The files of a simulated fMRIPrep folder, and its truth.

    Attributes
    ----------
    folder : Path
        What ``--bids-derivatives`` takes.
    participants_file : Path
        The raw dataset's ``participants.tsv``.
    atlas_file : Path
        A label image in the runs' space.
    bold_files, events_files, confounds_files, mask_files : list of Path
        One for each run; GIFTI runs have a left and a right file.
    space : Space
        Where the features of the true maps lie.
    true_effects : (participants, features) array
        The response to ``face`` minus that to ``house``, in percent.
    """

    folder: Path
    participants_file: Path
    atlas_file: Path
    bold_files: list[Path]
    events_files: list[Path]
    confounds_files: list[Path]
    mask_files: list[Path]
    space: Space
    true_effects: Array


def simulate_fmriprep(
    folder: str | Path,
    *,
    n_participants: int = 30,
    sessions: Sequence[str] = (),
    n_runs: int = 1,
    n_volumes: int = 80,
    voxel_mm: float = 14.0,
    file_format: Literal["nifti", "cifti", "gifti"] = "nifti",
    seed: int = 0,
) -> SimulatedFmriprep:
    """Write preprocessed runs of the task ``faces``, an atlas, and ``sourcedata/raw``.

    The contrast of ``face`` and ``house`` relates to ``memory``, which is in a phenotype table
    with a row for each session. ``age`` and ``sex`` in ``participants.tsv`` have no effect. Runs
    have drift, autocorrelated noise, motion artifacts and a bright first volume. Every tenth
    participant moves much.

    Parameters
    ----------
    folder : path
        Where to write the files; it is made if need be.
    n_participants : int
        The sample size.
    sessions : sequence of str
        Their labels; by default the study has no sessions.
    n_runs, n_volumes : int
        Runs in a session, and volumes in a run.
    voxel_mm : float
        Edge length of a voxel. Larger voxels give smaller files.
    file_format : {"nifti", "cifti", "gifti"}
        The last two lie on a coarse cortex, and come with each participant's midthickness surfaces
        in place of masks and the atlas.
    seed : int
        Seed of all random draws.
    """
    rng = generator(seed, "simulated fMRIPrep")
    on_cortex = {"cifti": grayordinate_space, "gifti": surface_space}
    space: Space = on_cortex[file_format]() if file_format != "nifti" else brain_space(voxel_mm)
    common, pattern, artifact = smooth_fields(space, 3, 36, rng)
    ability = rng.standard_normal(n_participants)
    effects = 0.4 * common + 0.15 * np.outer(ability, pattern)
    effects += 0.3 * smooth_fields(space, n_participants, 20, rng)

    root = Path(folder).absolute()
    raw, ids = root / "sourcedata" / "raw", [f"sub-{n:02d}" for n in range(1, n_participants + 1)]
    atlas_file = root / f"{_SPACE}_atlas-blobs_dseg.nii.gz"
    study = SimulatedFmriprep(
        root, raw / "participants.tsv", atlas_file, [], [], [], [], space, effects
    )
    for row, session, run in product(range(n_participants), sessions or [""], range(n_runs)):
        parts = [ids[row], *([f"ses-{session}"] if session else [])]
        stem = Path(*parts, "func", "_".join([*parts, "task-faces", f"run-{run + 1}"]))
        for parent in (root, raw):
            (parent / stem).parent.mkdir(parents=True, exist_ok=True)
        study.events_files.append(raw / f"{stem}_events.tsv")
        study.confounds_files.append(root / f"{stem}_desc-confounds_timeseries.tsv")
        face, house = _write_events(study.events_files[-1], n_volumes, rng)
        motion = _write_confounds(study.confounds_files[-1], n_volumes, row % 10 == 9, rng)
        percent = np.outer(face, 0.5 + effects[row]) + 0.5 * house[:, None]
        signals = _as_scanned(percent + np.outer(motion, artifact), rng)
        if isinstance(space, VolumeSpace):
            study.mask_files.append(root / f"{stem}_{_SPACE}_desc-brain_mask.nii.gz")
            space.write(np.ones(space.n_features), study.mask_files[-1], name="mask")
            study.bold_files.append(root / f"{stem}_{_SPACE}_desc-preproc_bold.nii.gz")
            write_run(study.bold_files[-1], space, signals, _TR)
        else:
            study.bold_files.extend(write_surface_run(root / stem, space, signals, _TR))

    for path in study.bold_files:
        timing = {"RepetitionTime": _TR, "SliceTimingCorrected": True, "StartTime": _TR / 2}
        sidecar = path.with_name(f"{path.name.partition('.')[0]}.json")
        write_json(sidecar, timing | {"TaskName": "faces", "SkullStripped": True})
    if isinstance(space, CorticalSpace):
        write_participants_meshes(root, ids, space, rng)
    else:
        parcels = smooth_fields(space, _N_PARCELS, 60, rng).argmax(axis=0) + 1
        space.write(parcels, atlas_file, name="atlas")
    _write_tables(raw, ids, sessions, ability, rng)
    description = {"Name": "Simulated faces", "BIDSVersion": "1.10.0", "DatasetType": "raw"}
    write_json(raw / DESCRIPTION, description)
    maker = {"Name": "nipype-power", "Version": __version__}
    write_json(
        root / DESCRIPTION, description | {"DatasetType": "derivative", "GeneratedBy": [maker]}
    )
    (root / ".bidsignore").write_text(f"*_timeseries.tsv\n/{atlas_file.name}\n")
    return study


def _write_events(path: Path, n_volumes: int, rng: np.random.Generator) -> list[Array]:
    """Write blocks in random order, and return each condition's response."""
    onsets = np.arange(_PAUSE, n_volumes * _TR - _BLOCK, _BLOCK + _PAUSE)
    kinds = rng.permutation(np.resize(_CONDITIONS, len(onsets)))
    write_tsv(path, {"onset": onsets, "duration": [_BLOCK] * len(onsets), "trial_type": kinds})
    since = _TR * (np.arange(n_volumes) + 0.5)[:, None] - onsets
    # A block's response is the integral of the double-gamma response over the block.
    rise, fall = (
        (6 * stats.gamma.cdf(time, 6) - stats.gamma.cdf(time, 16)) / 5
        for time in (since, since - _BLOCK)
    )
    return [(rise - fall) @ (kinds == name) for name in _CONDITIONS]


def _write_confounds(path: Path, n_volumes: int, restless: bool, rng: np.random.Generator) -> Array:
    """Write a random walk of the head, and return one of its translations."""
    steps = rng.normal(0, 0.15 if restless else rng.uniform(0.015, 0.05), (n_volumes, 6))
    walk = steps.cumsum(axis=0)
    columns = dict(zip(MOTION, (walk / np.repeat([1, HEAD_RADIUS_MM], 3)).T, strict=True))
    columns["framewise_displacement"] = np.r_[np.nan, np.abs(steps[1:]).sum(axis=1)]
    columns |= {name: rng.normal(1000, 2, n_volumes) for name in ("white_matter", "csf")}
    write_tsv(path, columns | {"non_steady_state_outlier00": 1 * (np.arange(n_volumes) == 0)})
    return walk[:, 0]


def _as_scanned(percent: Array, rng: np.random.Generator) -> Array:
    """Add noise, drift and a bright first volume to (volumes, features) responses."""
    noise = signal.lfilter([0.5], [1, -0.3], rng.standard_normal(percent.shape), axis=0)
    percent = percent + noise + np.linspace(-1, 1, len(percent))[:, None]
    percent[0] += 20
    return (10_000 + 100 * percent).round()


def _write_tables(
    raw: Path, ids: list[str], sessions: Sequence[str], ability: Array, rng: np.random.Generator
) -> None:
    people = {"age": rng.integers(20, 70, len(ids)), "sex": rng.choice(["F", "M"], len(ids))}
    write_tsv(raw / "participants.tsv", {"participant_id": ids, **people})
    labels, repeats = [f"ses-{label}" for label in sessions], len(sessions) or 1
    memory = 50 + 8 * ability.repeat(repeats) + rng.normal(0, 2, len(ids) * repeats)
    keys: dict[str, Array] = {"participant_id": np.repeat(ids, repeats)}
    if labels:
        keys["session_id"] = np.tile(labels, len(ids))
    (raw / "phenotype").mkdir(exist_ok=True)
    write_tsv(raw / "phenotype" / "cognition.tsv", keys | {"memory": memory.round(1)})
    for participant in ids if labels else ():
        sleep = {"session_id": np.array(labels), "sleep": rng.normal(7, 1, repeats).round(1)}
        write_tsv(raw / participant / f"{participant}_sessions.tsv", sleep)
