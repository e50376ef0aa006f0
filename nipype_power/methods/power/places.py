"""Power curves of peaks and regions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.power.result import PowerResult


@dataclass(frozen=True)
class Place:
    """A voxel, or the mean over a region's voxels.

    Attributes
    ----------
    number : int
        A peak's rank, or a region's label.
    voxel : int
        The peak, or the region's most promising voxel.
    n_voxels : int
    effect : float
    power, single_voxel_power : (sample sizes,) arrays
    sample_size : float
        Participants to analyze for the target power; infinite if it is not reached.
    """

    number: int
    voxel: int
    n_voxels: int
    effect: float
    power: Array
    single_voxel_power: Array
    sample_size: float

    def columns(self, result: PowerResult) -> dict[str, Array]:
        """Return the curves as the columns of a table."""
        return {"n": result.n, "power": self.power, "single_voxel_power": self.single_voxel_power}

    def at(self, n: float, result: PowerResult) -> tuple[float, float]:
        """Return the power of the ball and of a single voxel with ``n`` participants."""
        ball, single = (np.interp(n, result.n, c) for c in (self.power, self.single_voxel_power))
        return float(ball), float(single)

    def summary(self, result: PowerResult) -> dict[str, Any]:
        """Return the numbers for ``results.json``."""
        reached = np.isfinite(self.sample_size)
        return {
            "effect_size": self.effect,
            "sample_size": int(self.sample_size) if reached else None,
            "to_recruit": int(result.to_recruit(self.sample_size)) if reached else None,
            "power": {n: self.at(n, result)[0] for n in result.options.sizes},
            "single_voxel_power": {n: self.at(n, result)[1] for n in result.options.sizes},
        }


def peak_places(result: PowerResult, count: int) -> list[Place]:
    """Return the most promising voxels whose balls do not overlap, best first."""
    positions = np.argwhere(result.search_mask) / result.ball.radius
    left = result.promise.copy()
    places: list[Place] = []
    while len(places) < count and np.isfinite(left.max()):
        # Of equals, the most central stands for them best.
        tied = np.flatnonzero(left == left.max())
        best = tied[((positions[tied] - positions[tied].mean(axis=0)) ** 2).sum(axis=1).argmin()]
        places.append(_place(result, len(places) + 1, np.array([best])))
        offsets = positions - positions[best]
        left[np.einsum("ij,ij->i", offsets, offsets) <= 4] = -np.inf
    return places


def region_places(result: PowerResult, labels: Array) -> list[Place]:
    """Return the mean of each region, given a label for each voxel; 0 is no region."""
    numbers = np.unique(labels[labels != 0]).tolist()
    return [_place(result, number, np.flatnonzero(labels == number)) for number in numbers]


def _place(result: PowerResult, number: int, voxels: Array) -> Place:
    kinds, counts = np.unique(result.kinds[voxels], return_counts=True)
    shares = counts / len(voxels)
    power = shares @ result.curves[kinds]
    return Place(
        number=number,
        voxel=int(voxels[result.promise[voxels].argmax()]),
        n_voxels=len(voxels),
        effect=float(shares @ result.kind_effects[kinds]),
        power=power,
        single_voxel_power=shares @ result.single_voxel_curves[kinds],
        sample_size=float(result.needed(power[None])[0]),
    )
