"""Power and sample-size maps beside the mere reading of the pilot: no peer runs in Python."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np

from benchmarks.timing import Row, cpu_seconds
from nipype_power.io.spaces import VolumeSpace
from nipype_power.io.volumes import Grid
from nipype_power.methods.power import fit_pilot, power_from_pilot
from nipype_power.simulate.fields import smooth_fields

SHAPE = np.array([91, 109, 91])


def compare() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    mask = (((np.indices(SHAPE).T - SHAPE // 2) / [36, 44, 35]) ** 2).sum(axis=-1).T <= 1
    space = VolumeSpace(mask, Grid(mask.shape, np.diag([2.0, 2, 2, 1])))
    effect = 0.3 * smooth_fields(space, 1, 24, rng)
    for fwhm in (4, 10):
        brain = effect + smooth_fields(space, 20, 2 * fwhm, rng)
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{number}.nii.gz") for number in range(len(brain))]
            for path, values in zip(paths, brain, strict=True):
                nib.save(space.grid.image(space.expand(values)), path)
            reading = cpu_seconds(partial(_read, paths))
        yield Row(
            f"Power and sample-size maps, 20 × {space.n_features:,}, FWHM {fwhm} voxels",
            cpu_seconds(partial(_both_maps, brain, mask), repeats=2),
            "reading the images with nibabel",
            reading,
        )


def _read(paths: list[Path]) -> list[np.ndarray]:
    return [nib.load(path).get_fdata() for path in paths]


def _both_maps(brain: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    result = power_from_pilot(fit_pilot(brain, mask))
    return result.power(40), result.sample_size
