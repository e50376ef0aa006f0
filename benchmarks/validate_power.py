"""The true power at the sample size that a pilot is told.

Pilots are drawn from a known truth: a real contrast's mean map, scaled to a peak d, in real noise
with random signs. Follow-ups of the printed size come from the same truth, and are tested without
the code under test. Real scans are found through NIPYPE_POWER_TEST_DATA. Prints a Markdown table.
"""

import argparse
from dataclasses import dataclass, replace
from functools import cached_property

import nibabel as nib
import numpy as np

from benchmarks.false_positives.noise import data_folder
from nipype_power.methods.power import (
    Pilot,
    fit_pilot,
    power_from_pilot,
    typical_smoothness,
)
from nipype_power.methods.power.places import peak_places, region_places
from nipype_power.methods.random_fields import SearchVolume
from nipype_power.options.power import PowerOptions
from nipype_power.simulate.fields import brain_space
from nipype_power.simulate.pilot import long_tailed_noise

MISLEADING = 0.6  # true power
N_FOLLOW_UPS = 40
LADDER = np.geomspace(6, 1000, 75).round().astype(int)
OPTIONS = PowerOptions(n_draws=1000)


@dataclass(frozen=True)
class Population:
    """Centered (people, voxels) noise, and the shape of the truth as a map of d with a peak of 1.

    Every design gets the same signal per participant: two samples differ by twice the d, and a
    standard normal score has the slope d, so r = d / √(1 + d²).
    """

    noise: np.ndarray
    shape: np.ndarray
    mask: np.ndarray
    design: str = "one-sample"
    signs: tuple[int, ...] = (-1, 1)

    @cached_property
    def volume(self) -> SearchVolume:
        """The search volume, at the whole population's smoothness."""
        return SearchVolume.of(self.mask, self.fwhm)

    @cached_property
    def fwhm(self) -> np.ndarray:
        """The noise's FWHM in voxels."""
        return fit_pilot(self.noise, self.mask).smoothness.fwhm

    @cached_property
    def signal(self) -> np.ndarray:
        """The mean map whose peak d is 1."""
        return self.shape * self.noise.std(axis=0)

    def regressor(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """Return the tested regressor, with participants along the last axis."""
        if self.design == "correlation":
            return rng.standard_normal(shape, dtype=np.float32)
        levels = np.float32([-1, 1] if self.design == "two-sample" else [1])
        return np.broadcast_to(np.resize(levels, shape[-1]), shape)

    def pilot(self, n: int, peak: float, rng: np.random.Generator) -> Pilot:
        """Draw and fit a pilot of ``n``."""
        people = rng.choice(len(self.noise), n, replace=False)
        x, signs = self.regressor((n,), rng), rng.choice(np.float32(self.signs), (n, 1))
        column = {"two-sample": {"groups": x}, "correlation": {"behavior": x}}.get(self.design, {})
        maps = peak * np.outer(x, self.signal) + signs * self.noise[people]
        return fit_pilot(maps, self.mask, **column)

    def power(
        self, n: int, peak: float, voxels: np.ndarray, sign: float, rng: np.random.Generator
    ) -> float:
        """Return how often ``n`` new people give a family-wise significant t in the ``voxels``."""
        n_people, shape = len(self.noise), (N_FOLLOW_UPS, n)
        people, signs = rng.integers(n_people, size=shape), rng.choice(self.signs, shape)
        x, has_slope = self.regressor(shape, rng), self.design != "one-sample"
        x = x - has_slope * x.mean(axis=1, keepdims=True)

        def total(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
            rows = zip(people, weights, strict=True)
            return np.array([np.bincount(*row, minlength=n_people) for row in rows]) @ values

        noise, spread, df = self.noise[:, voxels], (x**2).sum(axis=1)[:, None], n - 1 - has_slope
        error = total(signs * x, noise) / spread
        squares = total(signs**2, noise**2) - error**2 * spread
        squares -= has_slope * total(signs, noise) ** 2 / n
        t = sign * (peak * self.signal[voxels] + error) * np.sqrt(spread * df / squares)
        return float(np.mean(t.max(axis=1) > self.volume.threshold(df, alpha=0.05)))

    def ball(self, voxel: int, radius: np.ndarray) -> np.ndarray:
        """Return which voxels lie within ``radius`` of one."""
        places = np.argwhere(self.mask)
        return (((places - places[voxel]) / radius) ** 2).sum(axis=1) <= 1 + 1e-9

    def need(self, peak: float, voxels: np.ndarray, rng: np.random.Generator) -> float:
        """Return the smallest n of the ladder with a true power of 0.8 in the ``voxels``."""
        sign = np.sign(self.shape[voxels].mean())
        low, high = 0, len(LADDER)
        while low < high:
            middle = (low + high) // 2
            power = np.mean(
                [self.power(LADDER[middle], peak, voxels, sign, rng) for _ in range(10)]
            )
            low, high = (low, middle) if power >= 0.8 else (middle + 1, high)
        return float(np.r_[LADDER, np.inf][low])


@dataclass(frozen=True)
class Outcome:
    """Each pilot's safe and likely sample size, and the true power at the safe one or NaN."""

    safe: np.ndarray
    likely: np.ndarray
    power: np.ndarray

    @property
    def answered(self) -> np.ndarray:
        """Which pilots got a sample size."""
        return np.isfinite(self.safe)

    @property
    def misled(self) -> float:
        """The proportion of all pilots that got a sample size with too little power."""
        return float(np.mean(self.power < MISLEADING))

    def cells(self) -> list[str]:
        """Return the cells of the table."""
        shares = [f"{self.answered.mean():.0%}", f"{self.misled:.0%}"]
        if not self.answered.any():
            return [*shares, "", "", ""]
        power = self.power[self.answered]
        medians = (f"{np.median(n[self.answered]):.0f}" for n in (self.safe, self.likely))
        return [*shares, f"{power.mean():.2f} ± {power.std() / len(power) ** 0.5:.2f}", *medians]


def scans(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the (people, voxels) maps of a contrast such as ``heat-warmth``, and their mask."""
    folder = data_folder("wager2008_emotionreg" if name == "con" else "woo2014_pain_rejection")
    mask = nib.load(folder / "mask.nii.gz").get_fdata() > 0

    def read(condition: str) -> np.ndarray:
        paths = sorted(folder.glob(f"images/*_{condition}.nii.gz"))
        return np.array([nib.load(path).get_fdata(dtype=np.float32)[mask] for path in paths])

    first, *second = map(read, name.split("-"))
    return first - sum(second), mask


def real(truth: str, noise: str | None = None) -> Population:
    maps, mask = scans(truth)
    d = maps.mean(axis=0) / maps.std(axis=0)
    errors = scans(noise)[0] if noise else maps
    return Population(errors - errors.mean(axis=0), d / np.abs(d).max(), mask)


def plateau() -> Population:
    """One flat-topped response, 48 mm wide, in simulated noise: no voxel beats the ball's mean."""
    space = brain_space(5)
    places = np.argwhere(space.mask)
    inside = np.linalg.norm(places - places.mean(axis=0), axis=1) * 5 < 24
    noise = long_tailed_noise(space, 200, np.random.default_rng(0)).astype(np.float32)
    return Population(noise - noise.mean(axis=0), inside.astype(np.float32), space.mask)


POPULATIONS = {
    "heat-warmth": lambda: real("heat-warmth"),
    "other-noise": lambda: real("heat-warmth", "rejection-friend"),
    "rejection-friend": lambda: real("rejection-friend"),
    "reappraisal": lambda: real("con"),
    "plateau": plateau,
}


def experiment(
    population: Population,
    n: int,
    peak: float,
    n_pilots: int,
    *,
    options: PowerOptions = OPTIONS,
    map_only: bool = False,
    region: np.ndarray | None = None,
    rank: int = 1,
    seed: int = 0,
) -> Outcome:
    """Plan from random pilots of ``n``, for the peak of a ``rank`` or a ``region``; follow up."""
    rng, rows = np.random.default_rng([seed, n, round(100 * peak)]), []
    for index in range(n_pilots):
        pilot = population.pilot(n, peak, rng)
        if map_only:
            smoothness = typical_smoothness(pilot.smoothness.fwhm)
            pilot = replace(pilot, sample=None, smoothness=smoothness)
        result = power_from_pilot(pilot, options=options, seed=index)
        if region is None:
            center, place = peak_places(result, rank).popitem()
        else:
            (place,) = region_places(result, [np.flatnonzero(region)])
        power = np.nan
        if place.reached:
            voxels = population.ball(center, result.ball.radius) if region is None else region
            size, sign = int(place.sample_size), np.sign(place.effect)
            power = population.power(size, peak, voxels, sign, rng)
        likely = place.likely_sample_size if place.alternatives else place.sample_size
        rows.append((place.sample_size, likely, power))
    return Outcome(*np.transpose(rows))


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.validate_power", description=__doc__
    )
    parser.add_argument("population", choices=POPULATIONS)
    parser.add_argument(
        "--design", default="one-sample", choices=["one-sample", "two-sample", "correlation"]
    )
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 15, 30], help="of the pilots")
    parser.add_argument("--peaks", type=float, nargs="+", default=[0, 0.45, 0.7, 0.95, 1.2, 1.5])
    parser.add_argument("--pilots", type=int, default=100, help="for each row")
    parser.add_argument("--map-only", action="store_true", help="use only the t map and the FWHM")
    parser.add_argument(
        "--region", action="store_true", help="name the true peak's ball in advance"
    )
    parser.add_argument("--rank", type=int, default=1, help="follow up this peak of the table")
    parser.add_argument("--keep-signs", action="store_true", help="keep the skew of the noise")
    parser.add_argument("--estimator", default=OPTIONS.estimator)
    parser.add_argument("--seed", type=int, default=0)
    chosen = parser.parse_args()
    population = replace(POPULATIONS[chosen.population](), design=chosen.design)
    if chosen.keep_signs:
        population = replace(population, signs=(1,))
    strongest = np.flatnonzero(np.abs(population.shape) == np.abs(population.shape).max())
    best_ball = population.ball(strongest[len(strongest) // 2], population.fwhm)
    print("| Pilot | Peak d | Gets an n | Misled | Power | Safe n | Likely n | True need |")
    print("|---" * 8 + "|")
    for peak in chosen.peaks:
        need = population.need(peak, best_ball, np.random.default_rng(chosen.seed))
        for n in chosen.sizes:
            outcome = experiment(
                population,
                n,
                peak,
                chosen.pilots,
                options=replace(OPTIONS, estimator=chosen.estimator),
                map_only=chosen.map_only,
                region=best_ball if chosen.region else None,
                rank=chosen.rank,
                seed=chosen.seed,
            )
            cells = [str(n), f"{peak:g}", *outcome.cells(), f"{need:.0f}" if peak else ""]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
