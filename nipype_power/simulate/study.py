"""A brain-behavior study with one contrast image a participant."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nipype_power.io.spaces import VolumeSpace
from nipype_power.io.tables.writing import write_tsv
from nipype_power.methods.arrays import Array
from nipype_power.methods.resampling import generator
from nipype_power.simulate.fields import brain_space, smooth_fields


@dataclass(frozen=True)
class SimulatedStudy:
    """The files of a simulated study, and its truth.

    Attributes
    ----------
    images : list of Path
        One contrast image a participant.
    participants_file, mask_file : Path
        The participants table and the brain mask.
    space : VolumeSpace
        Where the features of the true maps lie.
    true_r : (features,) array
        Each voxel's correlation with ``memory``, controlling for ``age`` and ``site``.
    """

    images: list[Path]
    participants_file: Path
    mask_file: Path
    space: VolumeSpace
    true_r: Array


def simulate_study(
    folder: str | Path,
    *,
    n_participants: int = 120,
    voxel_mm: float = 6.0,
    effect: float = 0.13,
    seed: int = 0,
) -> SimulatedStudy:
    """Write contrast images, a mask and a participants table.

    The brain relates to ``memory`` but not to ``speed``. Both measures and the brain depend on
    ``age``, the brain on ``site`` too. ``sex`` and ``family`` have no effect.

    Parameters
    ----------
    folder : path
        Where to write the files; it is made if need be.
    n_participants : int
        The sample size.
    voxel_mm : float
        Edge length of a voxel. Larger voxels give smaller files.
    effect : float
        Standard deviation over voxels of the true correlation with ``memory``.
    seed : int
        Seed of all random draws.
    """
    rng = generator(seed, "simulated study")
    space = brain_space(voxel_mm)
    pattern, aging, scanner = smooth_fields(space, 3, 28, rng)
    true_r = np.tanh(effect * pattern)
    ability, speed, maturity = rng.standard_normal((3, n_participants))
    site = np.arange(n_participants) % 2
    brain = smooth_fields(space, n_participants, 12, rng) * np.sqrt(1 - true_r**2)
    brain += np.outer(ability, true_r) + 0.2 * np.outer(maturity, aging)
    brain += 0.3 * np.outer(site, scanner)

    root = Path(folder).absolute()
    root.mkdir(parents=True, exist_ok=True)
    ids = [f"sub-{number:03d}" for number in range(1, n_participants + 1)]
    study = SimulatedStudy(
        [root / f"{participant}_con.nii.gz" for participant in ids],
        root / "participants.tsv",
        root / "mask.nii.gz",
        space,
        true_r,
    )
    for path, values in zip(study.images, brain, strict=True):
        space.write(values, path, name="contrast")
    space.write(np.ones(space.n_features), study.mask_file, name="mask")
    columns = {
        "participant_id": ids,
        "memory": (50 + 8 * ability - 4 * maturity).round(2),
        "speed": (100 + 12 * speed - 6 * maturity).round(2),
        "age": (50 + 9 * maturity).round(2),
        "sex": rng.choice(["F", "M"], n_participants),
        "site": np.array(["north", "south"])[site],
        "family": [f"family{row // 4}{'ab'[row % 2]}" for row in range(n_participants)],
    }
    write_tsv(study.participants_file, columns)
    return study
