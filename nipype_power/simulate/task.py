"""A task study: two groups, three conditions, and a rating."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nipype_power.io.spaces import VolumeSpace
from nipype_power.io.tables.writing import write_tsv
from nipype_power.methods.arrays import Array
from nipype_power.methods.resampling import generator
from nipype_power.simulate.fields import brain_space, smooth_fields

LOADS = {"easy": 0.0, "medium": 0.5, "hard": 1.0}


@dataclass(frozen=True)
class SimulatedTask:
    """The files of a simulated task study, and its truth.

    Attributes
    ----------
    images : list of Path
        Named ``sub-<ID>_contrast-<condition>_statmap.nii.gz``.
    participants_file : Path
        A row for each participant.
    design_file : Path
        The same as a long table, with the columns ``condition`` and ``file``.
    mask_file : Path
        The brain mask.
    space : VolumeSpace
        Where the features of the true maps lie.
    true_effect : (features,) array
        Of hard − easy, as the mean of both groups.
    """

    images: list[Path]
    participants_file: Path
    design_file: Path
    mask_file: Path
    space: VolumeSpace
    true_effect: Array


def simulate_task(
    folder: str | Path,
    *,
    n_participants: int = 48,
    voxel_mm: float = 8.0,
    effect: float = 0.6,
    seed: int = 0,
) -> SimulatedTask:
    """Write an image for each participant and condition, a mask and both forms of table.

    One pattern grows with the load, from easy to hard. Another grows with it in the young and
    shrinks in the old. A third grows with it in proportion to ``accuracy``. ``motion`` has no
    effect. Half of the noise is the participant's own in all conditions.

    Parameters
    ----------
    folder : path
        Where to write the files; it is made if need be.
    n_participants : int
        The sample size.
    voxel_mm : float
        Edge length of a voxel. Larger voxels give smaller files.
    effect : float
        Standard deviation over voxels of the first pattern, in those of one condition's noise.
    seed : int
        Seed of all random draws.
    """
    rng = generator(seed, "simulated task")
    space = brain_space(voxel_mm)
    task, aging, skill = effect * smooth_fields(space, 3, 28, rng)
    young, ability = np.arange(n_participants) % 2, rng.standard_normal(n_participants)
    slopes = task + 0.7 * np.outer(young - 0.5, aging) + 0.4 * np.outer(ability, skill)

    root = Path(folder).absolute()
    root.mkdir(parents=True, exist_ok=True)
    ids = [f"sub-{number:03d}" for number in range(1, n_participants + 1)]
    images = []
    for participant, slope in zip(ids, slopes, strict=True):
        own, *noises = smooth_fields(space, 1 + len(LOADS), 12, rng)
        for (condition, load), noise in zip(LOADS.items(), noises, strict=True):
            images.append(root / f"{participant}_contrast-{condition}_statmap.nii.gz")
            space.write(own + noise + load * slope, images[-1], name="contrast")
    study = SimulatedTask(
        images, root / "participants.tsv", root / "design.tsv", root / "mask.nii.gz", space, task
    )
    space.write(np.ones(space.n_features), study.mask_file, name="mask")
    people = {
        "participant_id": np.array(ids),
        "group": np.array(["old", "young"])[young],
        "accuracy": (75 + 8 * ability).round(1),
        "motion": rng.gamma(4, 0.04, n_participants).round(3),
    }
    write_tsv(study.participants_file, people)
    rows = {name: np.repeat(values, len(LOADS)) for name, values in people.items()}
    rows["condition"] = np.tile(list(LOADS), n_participants)
    rows["file"] = np.array([path.name for path in images])
    write_tsv(study.design_file, rows)
    return study
