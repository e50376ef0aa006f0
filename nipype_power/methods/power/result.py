"""Power curves for every voxel, and the maps that are read from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.power.ball import Ball
from nipype_power.methods.power.design import StudyDesign
from nipype_power.methods.random_fields import SearchVolume
from nipype_power.options.power import PowerOptions


@dataclass(frozen=True)
class PowerResult:
    """Power against sample size. Maps have a value for each voxel of the search mask, in C order.

    Power is the probability that some voxel of the ball passes the family-wise threshold.

    Attributes
    ----------
    n : (sample sizes,) array of int
        Participants analyzed, in all groups together.
    thresholds : (sample sizes,) array
    detectable_effect : (sample sizes,) array
        The smallest true effect size that reaches the target power; NaN if none does.
    kinds : (voxels,) array of int
        Each voxel's row in the next three arrays, which voxels that are alike share.
    curves, single_voxel_curves : (kinds, sample sizes) arrays
        Power of the ball, and of one voxel with the same effect.
    kind_effects : (kinds,) array
    search_mask : (x, y, z) array of bool
    volume : SearchVolume
    ball : Ball
    design : StudyDesign
    options : PowerOptions
    like_noise : bool
        Whether the pilot cannot be told from noise, which keeps all power low.
    """

    n: Array
    thresholds: Array
    detectable_effect: Array
    kinds: Array
    curves: Array
    single_voxel_curves: Array
    kind_effects: Array
    search_mask: Array
    volume: SearchVolume
    ball: Ball
    design: StudyDesign
    options: PowerOptions
    like_noise: bool

    @property
    def effect(self) -> Array:
        """Map of the effect size: d, f or r."""
        return self.kind_effects[self.kinds]

    def column(self, n: int) -> int:
        """Return where a sample size is in `n`."""
        if n not in self.n:
            raise InputError(f"Power was not computed for {n} participants. Add it to the sizes.")
        return int(np.searchsorted(self.n, n))

    def power(self, n: int) -> Array:
        """Return the map of power with ``n`` participants analyzed."""
        return self.curves[self.kinds, self.column(n)]

    def single_voxel_power(self, n: int) -> Array:
        """Return the map of the probability that the voxel itself passes the threshold."""
        return self.single_voxel_curves[self.kinds, self.column(n)]

    def needed(self, curves: Array) -> Array:
        """Return the first sample size at which each curve reaches the target; infinite if none."""
        target, rows = self.options.target_power, np.arange(len(curves))
        after = (curves >= target).argmax(axis=1)
        before = np.maximum(after - 1, 0)
        low, high = curves[rows, before], curves[rows, after]
        steps = np.ceil(divide(target - low, high - low) * (self.n[after] - self.n[before]))
        return np.where(high >= target, self.n[before] + steps, np.inf)

    @cached_property
    def sample_size(self) -> Array:
        """Map of the participants to analyze for the target power; infinite where not reached."""
        return self.needed(self.curves)[self.kinds]

    def to_recruit(self, n: Array | float) -> Array:
        """Return how many to recruit so that ``n`` are expected to be left after drop-out."""
        return np.ceil(np.round(np.divide(n, 1 - self.options.dropout), 9))

    @property
    def not_reached(self) -> int:
        """A number above every sample size, to stand for infinity in a file."""
        return int(self.to_recruit(self.n[-1])) + 1

    @cached_property
    def promise(self) -> Array:
        """Map that ranks voxels: by the sample size that they need, then by their mean power."""
        return self.curves.mean(axis=1)[self.kinds] - np.minimum(self.sample_size, self.n[-1] + 1)

    def summary(self, n: int) -> dict[str, Any]:
        """Return what ``n`` analyzed participants buy, for ``results.json``."""
        return {
            "n": n,
            "to_recruit": int(self.to_recruit(n)),
            "threshold": self.thresholds[self.column(n)],
            "detectable_effect": self.detectable_effect[self.column(n)],
            "voxels_at_target": int((self.power(n) >= self.options.target_power).sum()),
        }
