"""Runs of a repeated movie, with a smooth response and fine-grained noise."""

from dataclasses import dataclass
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

from nipype_power.io.runs.nuisance import MOTION
from nipype_power.io.spaces import VolumeSpace
from nipype_power.io.tables.writing import write_tsv
from nipype_power.methods.arrays import Array
from nipype_power.methods.resampling import generator
from nipype_power.simulate.fields import brain_space, smooth_fields, write_run

_REPETITION_TIME = 2.0
_RUNS_PER_SESSION = 2
_N_FEATURES = 24  # of the movie, each with a map and a time course
_GAZE_PER_VOLUME = 10
_VISUAL_MM, _VISUAL_RADIUS_MM = np.array([0, -70, 5]), 55


@dataclass(frozen=True)
class SimulatedMovie:
    """The files of a simulated movie study, and its truth.

    Attributes
    ----------
    bold_files, confounds_files, gaze_files : list of Path
        Each run, its motion parameters and its eye tracking.
    control_files, control_confounds_files : list of Path
        Two runs a participant of another movie.
    mask_file : Path
        The brain mask.
    space : VolumeSpace
        Where the features of the true maps lie.
    responsive : (features,) array of bool
        The voxels at the back of the brain that follow the movie.
    """

    bold_files: list[Path]
    confounds_files: list[Path]
    gaze_files: list[Path]
    control_files: list[Path]
    control_confounds_files: list[Path]
    mask_file: Path
    space: VolumeSpace
    responsive: Array


def simulate_movie(
    folder: str | Path,
    *,
    n_participants: int = 1,
    n_runs: int = 8,
    n_volumes: int = 60,
    voxel_mm: float = 10.0,
    effect: float = 0.6,
    seed: int = 0,
) -> SimulatedMovie:
    """Write runs in sessions of two, their confounds and gaze, a mask and a ``control`` movie.

    The response is about two voxels smooth and most noise is white, so some smoothing helps and
    much hurts. Attention varies between runs, and with it the response and the gaze.

    Parameters
    ----------
    folder : path
        Where to write the files; it is made if need be.
    n_participants, n_runs, n_volumes : int
        The sample size, the runs of a participant, and the volumes of a run.
    voxel_mm : float
        Edge length of a voxel. Larger voxels give smaller files.
    effect : float
        Standard deviation of the response over that of the white noise, at full attention.
    seed : int
        Seed of all random draws.
    """
    rng, space = generator(seed, "simulated movie"), brain_space(voxel_mm)
    mm = nib.affines.apply_affine(space.grid.affine, np.argwhere(space.mask))
    responsive = np.linalg.norm(mm - _VISUAL_MM, axis=1) <= _VISUAL_RADIUS_MM
    root = Path(folder).absolute()
    (root / "control").mkdir(parents=True, exist_ok=True)
    study = SimulatedMovie([], [], [], [], [], root / "mask.nii.gz", space, responsive)
    space.write(np.ones(space.n_features), study.mask_file, name="mask")
    movie, other = (_slow_noise(rng, n_volumes, _N_FEATURES, 0.7) for _ in range(2))
    scan_path = _slow_noise(rng, n_volumes * _GAZE_PER_VOLUME, 2, 4)

    for participant in range(1, n_participants + 1):
        maps = smooth_fields(space, _N_FEATURES, 2 * voxel_mm, rng) * responsive
        maps *= effect / np.sqrt(_N_FEATURES)
        networks = smooth_fields(space, 60, 5 * voxel_mm, rng)
        for run in range(n_runs):
            name = _name(participant, run, "movie")
            attention = rng.uniform(0.6, 1)
            bold, confounds = _scan(root / name, space, attention * movie @ maps, networks, rng)
            study.bold_files.append(bold)
            study.confounds_files.append(confounds)
            wandering = _slow_noise(rng, len(scan_path), 2, 4) * np.sqrt(1 - attention**2)
            x, y = 5 * (attention * scan_path + wandering).T
            study.gaze_files.append(root / f"{name}_gaze.tsv")
            write_tsv(study.gaze_files[-1], {"x": x.round(2), "y": y.round(2)})
        for run in (0, _RUNS_PER_SESSION):
            stem = root / "control" / _name(participant, run, "other")
            bold, confounds = _scan(stem, space, other @ maps, networks, rng)
            study.control_files.append(bold)
            study.control_confounds_files.append(confounds)
    return study


def _name(participant: int, run: int, task: str) -> str:
    session, number = divmod(run, _RUNS_PER_SESSION)
    return f"sub-{participant:02d}_ses-{session + 1}_task-{task}_run-{number + 1}"


def _slow_noise(rng: np.random.Generator, length: int, count: int, sigma: float) -> Array:
    series = ndimage.gaussian_filter1d(rng.standard_normal((length, count)), sigma, axis=0)
    return (series - series.mean(axis=0)) / series.std(axis=0)


def _scan(
    stem: Path, space: VolumeSpace, response: Array, networks: Array, rng: np.random.Generator
) -> tuple[Path, Path]:
    """Add white noise, networks' fluctuations, drift and motion artifacts to a response."""
    length = len(response)
    steps = rng.standard_normal((length, 6)) * rng.uniform(0.01, 0.04)
    motion = np.cumsum(steps, axis=0) * np.repeat([1, 0.02], 3)
    values = response + rng.standard_normal(response.shape)
    values += 0.4 / np.sqrt(len(networks)) * _slow_noise(rng, length, len(networks), 1) @ networks
    values += np.outer(np.linspace(-1, 1, length), networks[0]) + 3 * motion[:, :3] @ networks[1:4]
    bold, confounds = Path(f"{stem}_bold.nii.gz"), Path(f"{stem}_desc-confounds_timeseries.tsv")
    write_run(bold, space, np.rint(2000 + 20 * values), _REPETITION_TIME)
    write_tsv(confounds, dict(zip(MOTION, motion.T, strict=True)))
    return bold, confounds
