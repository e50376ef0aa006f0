"""Power and sample-size maps beside the mere reading of the pilot: no peer runs in Python."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np

from benchmarks.timing import Row, cpu_seconds
from nipype_power.io.images.volumes import Grid
from nipype_power.io.spaces import VolumeSpace
from nipype_power.methods.group_contrast import group_contrast
from nipype_power.methods.power import StudyDesign, fit_pilot, power_from_pilot, typical_smoothness
from nipype_power.methods.power.literature import SENSITIVITY
from nipype_power.methods.power.noise import N_NOISE_MAPS, noise_fields, standardized
from nipype_power.methods.power.scenarios import Scenario
from nipype_power.methods.power.simulation import Simulation
from nipype_power.methods.power.studies import Simulator
from nipype_power.options.power import PowerOptions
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
    yield tfce_curve(space)


def tfce_curve(space: VolumeSpace, n_studies: int = 40) -> Row:
    """Time the default plan for a ball with d = 0.6 from some of its studies, and a TFCE test."""
    rng, graph, options = np.random.default_rng(0), space.graph(), PowerOptions(inference="tfce")
    start = time.process_time()
    noise = standardized(noise_fields(space.mask, typical_smoothness(4), N_NOISE_MAPS, rng))
    ball = np.flatnonzero(np.linalg.norm(space.positions - SHAPE // 2, axis=1) <= 8)
    scenario = Scenario.filling([ball], 0.6, space.n_features)
    simulator = Simulator(noise, graph, StudyDesign(), options)
    simulation = Simulation.of(simulator, [scenario], SENSITIVITY, seed=0)
    seconds = time.process_time() - start
    for factor in (1, SENSITIVITY[0]):
        tasks = [task for task in simulation.tasks if (task.factor == 1) == (factor == 1)]
        study = (factor * scenario.ratios, [ball], tasks[len(tasks) // 2].n, n_studies)
        each = cpu_seconds(
            partial(simulator.run, *study, planned_only=factor != 1, seed=0), repeats=1
        )
        seconds += each / n_studies * sum(map(simulation.n_studies, tasks))
    test = partial(group_contrast, noise[:40], graph=graph, inference="tfce")
    few, many = (cpu_seconds(partial(test, n_permutations=n), repeats=1) for n in (20, 270))
    return Row(
        f"TFCE power curve, {space.n_features:,} voxels (extrapolated)",
        seconds,
        "60,000 of our own TFCE relabelings",
        (many - few) / 250 * 60_000,
    )


def _read(paths: list[Path]) -> list[np.ndarray]:
    return [nib.load(path).get_fdata() for path in paths]


def _both_maps(brain: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    result = power_from_pilot(fit_pilot(brain, mask))
    return result.power(40), result.sample_size
