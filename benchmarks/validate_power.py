"""Do power maps keep their promise? Random pilots promise, and other participants follow up.

Real scans are found through NIPYPE_POWER_TEST_DATA. Prints the rows of a Markdown table.
"""

import argparse
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np

from nipype_power.methods.arrays import divide
from nipype_power.methods.power import Pilot, fit_pilot, power_from_pilot, typical_smoothness
from nipype_power.methods.random_fields import SearchVolume
from nipype_power.options.power import PowerOptions
from nipype_power.simulate.fields import brain_space, smooth_fields
from nipype_power.simulate.pilot import long_tailed_noise

BANDS = (0.2, 0.5, 0.8)
FOLLOW_UPS = 2  # for each pilot


@dataclass(frozen=True)
class Population:
    """People to draw from: their maps, and a regressor's effect that is added when they are."""

    maps: np.ndarray
    mask: np.ndarray
    pilot_sizes: tuple[int, ...] = (5, 10, 15)
    follow_up_size: int = 40
    design: str = "one-sample"
    slope: np.ndarray | None = None
    random_signs: bool = False

    def draw(self, rows: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return these people's maps and regressor."""
        n, maps = len(rows), self.maps[rows]
        if self.random_signs:
            maps *= rng.choice(np.float32([-1, 1]), (n, 1))
        if self.slope is None:
            return maps, np.ones(n)
        n_groups = 3 if self.design == "f" else 2
        x = rng.standard_normal(n) if self.design == "correlation" else np.arange(n) % n_groups
        return maps + np.outer(x, self.slope).astype(np.float32), x

    def pilot(self, rows: np.ndarray, rng: np.random.Generator) -> Pilot:
        """Analyze these people as a pilot."""
        maps, x = self.draw(rows, rng)
        column = {"one-sample": {}, "correlation": {"behavior": x}}.get(self.design, {"groups": x})
        return fit_pilot(maps, self.mask, **column)

    def follow_up(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return t or F by least squares, without the code under test."""
        maps, x = self.draw(rows, rng)
        tested = np.eye(3)[x, 1:] if self.design == "f" else x[:, None]
        if self.slope is not None:
            maps, tested = maps - maps.mean(axis=0), tested - tested.mean(axis=0)
        basis, triangle = np.linalg.qr(tested)
        explained = (basis * np.sign(triangle.diagonal())).T.astype(np.float32) @ maps
        df = len(rows) - tested.shape[1] - (self.slope is not None)
        error = (np.einsum("ij,ij->j", maps, maps) - (explained**2).sum(axis=0)) / df
        return (
            (explained**2).mean(axis=0) / error if self.design == "f" else explained[0] / error**0.5
        )


@dataclass(frozen=True)
class Tally:
    """Voxels a pilot, and their mean promised and observed detection, in each band of promise."""

    pilot_size: int
    voxels: np.ndarray
    promised: np.ndarray
    observed: np.ndarray
    best_voxel: np.ndarray

    def __str__(self) -> str:
        bands = [
            f"{promised:.2f} → {observed:.2f} ({voxels:,.0f})" if voxels else "none"
            for voxels, promised, observed in zip(
                self.voxels, self.promised, self.observed, strict=True
            )
        ]
        best = "{:.2f} → {:.2f}".format(*self.best_voxel)
        return f"| {self.pilot_size} | {' | '.join(bands)} | {best} |"


def scans(first: str, second: str | None = None, *, null: bool = False) -> Population:
    folder = Path(os.environ["NIPYPE_POWER_TEST_DATA"], "data", "woo2014_pain_rejection")
    mask = nib.load(folder / "mask.nii.gz").get_fdata() > 0

    def read(condition: str) -> np.ndarray:
        paths = sorted(folder.glob(f"images/*_{condition}.nii.gz"))
        return np.array([nib.load(path).get_fdata(dtype=np.float32)[mask] for path in paths])

    maps = read(first) - (read(second) if second else 0)
    return Population(maps - null * maps.mean(axis=0), mask, random_signs=null)


def simulated(design: str, height: float, pilot_sizes: tuple[int, ...], n: int) -> Population:
    """Long-tailed noise, and smooth effects of both signs in a fifth of the brain."""
    rng, space = np.random.default_rng(1), brain_space(4)
    (field,) = smooth_fields(space, 1, 32, rng)
    slope = height * np.sign(field) * (np.abs(field) - 1.28).clip(0, 1)
    noise = long_tailed_noise(space, 600, rng)
    return Population(noise, space.mask, pilot_sizes, n, design, slope, random_signs=True)


POPULATIONS: dict[str, Callable[[], Population]] = {
    "heat-warmth": partial(scans, "heat", "warmth"),
    "warmth": partial(scans, "warmth"),
    "rejection-friend": partial(scans, "rejection", "friend"),
    "noise": partial(scans, "heat", "warmth", null=True),
    "two-sample": partial(simulated, "two-sample", 1.5, (16, 30), 80),
    "correlation": partial(simulated, "correlation", 0.75, (15, 30), 80),
    "f": partial(simulated, "f", 0.9, (15, 30), 90),
}


def experiment(
    population: Population, n_pilots: int, options: PowerOptions, *, map_only: bool, seed: int
) -> Iterator[Tally]:
    """Yield the outcome for each pilot size."""
    rng, n, mask = np.random.default_rng(seed), population.follow_up_size, population.mask
    options = replace(options, sizes=(n,), max_n=n, n_draws=1000)
    # The follow-ups' threshold comes from the smoothness of many, not from the pilot's.
    everyone = population.pilot(np.arange(min(len(population.maps), 60)), rng)
    design = everyone.design
    threshold = SearchVolume.of(mask, everyone.smoothness.fwhm).threshold(
        design.df(n), alpha=options.alpha, numerator_df=design.numerator_df, tail=options.tail
    )
    for pilot_size in population.pilot_sizes:
        totals, best = np.zeros((3, len(BANDS) + 1)), np.zeros(2)
        for index in range(n_pilots):
            people, others = np.split(rng.permutation(len(population.maps)), [pilot_size])
            pilot = population.pilot(people, rng)
            if map_only:
                pilot = replace(pilot, smoothness=typical_smoothness(pilot.smoothness.fwhm))
            result = power_from_pilot(pilot, options=options, seed=index)
            promised, observed = result.power(n), np.zeros(len(pilot.statistic))
            downward = (result.effect < 0) & (options.tail == "both")
            for _ in range(FOLLOW_UPS):
                statistic = population.follow_up(rng.permutation(others)[:n], rng)
                for sign, wanted in ((1, ~downward), (-1, downward)):
                    if (passing := sign * statistic > threshold).any():
                        (in_ball,) = result.ball.sums(mask, passing)
                        observed += wanted * (in_ball > 0.5) / FOLLOW_UPS
            band = np.digitize(promised, BANDS)
            totals += [np.bincount(band, x, len(BANDS) + 1) for x in (None, promised, observed)]
            best += promised.max(), observed[promised.argmax()]
        counts, *sums = totals[:, 1:]
        yield Tally(pilot_size, counts / n_pilots, *divide(sums, counts), best / n_pilots)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.validate_power", description=__doc__
    )
    parser.add_argument("population", choices=POPULATIONS)
    parser.add_argument("--pilots", type=int, default=200, help="for each pilot size")
    parser.add_argument("--map-only", action="store_true", help="use only the t map and the FWHM")
    parser.add_argument("--estimator", default=PowerOptions.estimator)
    parser.add_argument("--tail", default=PowerOptions.tail)
    parser.add_argument("--seed", type=int, default=0)
    chosen = parser.parse_args()
    options = PowerOptions(estimator=chosen.estimator, tail=chosen.tail)
    population = POPULATIONS[chosen.population]()
    for tally in experiment(
        population, chosen.pilots, options, map_only=chosen.map_only, seed=chosen.seed
    ):
        print("|", chosen.population, tally, flush=True)


if __name__ == "__main__":
    main()
