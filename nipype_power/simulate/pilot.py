"""A small pilot study with one contrast image a participant."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from nibabel import affines

from nipype_power.io.spaces import VolumeSpace
from nipype_power.io.tables.writing import write_tsv
from nipype_power.methods.arrays import Array
from nipype_power.methods.resampling import generator
from nipype_power.simulate.fields import brain_space, smooth_fields

# Center in mm, and height as a proportion of the largest effect.
_BLOBS = {(-42, -24, 14): 1.0, (44, -22, 12): 0.85, (0, 22, 38): 0.6, (0, -62, 28): -0.6}
_BLOB_RADIUS_MM = 22
_NOISE = {9: 0.6, 36: 0.4}  # FWHM in mm, and proportion of the variance


@dataclass(frozen=True)
class SimulatedPilot:
    """The files of a simulated pilot, and its truth.

    Attributes
    ----------
    images : list of Path
        One contrast image a participant.
    participants_file, mask_file, regions_file : Path
        The participants table, the brain mask, and a label image of the responding regions.
    space : VolumeSpace
        Where the features of the true maps lie.
    true_d : (voxels,) array
        Cohen's d of the mean.
    """

    images: list[Path]
    participants_file: Path
    mask_file: Path
    regions_file: Path
    space: VolumeSpace
    true_d: Array


def long_tailed_noise(space: VolumeSpace, count: int, rng: np.random.Generator) -> Array:
    """Return fields of unit variance, (count, voxels), correlated over short and long distances."""
    parts = [weight**0.5 * smooth_fields(space, count, mm, rng) for mm, weight in _NOISE.items()]
    return np.sum(parts, axis=0)


def simulate_pilot(
    folder: str | Path,
    *,
    n_participants: int = 24,
    voxel_mm: float = 4.0,
    effect: float = 1.1,
    seed: int = 0,
) -> SimulatedPilot:
    """Write contrast images, a mask, a label image of four responding regions and a table.

    The table's ``score`` and ``group`` have no effect.

    Parameters
    ----------
    folder : path
        Where to write the files; it is made if need be.
    n_participants : int
        The sample size.
    voxel_mm : float
        Edge length of a voxel. Larger voxels give smaller files.
    effect : float
        Cohen's d at the center of the strongest region.
    seed : int
        Seed of all random draws.
    """
    rng = generator(seed, "simulated pilot")
    space = brain_space(voxel_mm)
    mm = affines.apply_affine(space.grid.affine, np.argwhere(space.mask))
    distances = np.linalg.norm(mm[:, None] - list(_BLOBS), axis=-1) / _BLOB_RADIUS_MM
    true_d = effect * 0.5 ** (distances**4) @ list(_BLOBS.values())
    regions = np.where(distances.min(axis=1) < 0.75, distances.argmin(axis=1) + 1, 0)

    root = Path(folder).absolute()
    root.mkdir(parents=True, exist_ok=True)
    ids = [f"sub-{number:02d}" for number in range(1, n_participants + 1)]
    pilot = SimulatedPilot(
        [root / f"{participant}_con.nii.gz" for participant in ids],
        root / "participants.tsv",
        root / "mask.nii.gz",
        root / "regions.nii.gz",
        space,
        true_d,
    )
    for path, noise in zip(pilot.images, long_tailed_noise(space, len(ids), rng), strict=True):
        space.write(true_d + noise, path, name="contrast")
    space.write(np.ones(space.n_features), pilot.mask_file, name="mask")
    space.write(regions, pilot.regions_file, name="regions")
    columns: dict[str, Any] = {
        "participant_id": ids,
        "score": (50 + 10 * rng.standard_normal(len(ids))).round(2),
        "group": np.resize(["control", "patient"], len(ids)).tolist(),
    }
    write_tsv(pilot.participants_file, columns)
    return pilot
