"""Power curves for every voxel, and the maps that are read from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.power.ball import Ball
from nipype_power.methods.power.ball_effects import BallEffects, known_effects
from nipype_power.methods.power.curves import needed, to_recruit
from nipype_power.methods.power.design import StudyDesign
from nipype_power.methods.power.formula import BallPower
from nipype_power.methods.random_fields import SearchVolume
from nipype_power.options.base import Tail
from nipype_power.options.power import PowerOptions

_N_BINS = 400  # between no effect and the largest


@dataclass(frozen=True)
class PowerResult:
    """Power against sample size. Maps have a value for each voxel of the search mask, in C order.

    Power is the probability that some voxel of the ball passes the family-wise threshold, in the
    direction of the effect. From a pilot, it is that of the safe effect.

    Attributes
    ----------
    effects : BallEffects
        What the pilot supports, or what was stated.
    formula : BallPower
        Turns any effect into a power curve.
    search_mask : (x, y, z) array of bool
        The voxels over which the study will correct.
    ball : Ball
        The neighborhood of a voxel within which a detection counts.
    design : StudyDesign
        The planned test.
    options : PowerOptions
        The settings that were used.
    """

    effects: BallEffects
    formula: BallPower
    search_mask: Array
    ball: Ball
    design: StudyDesign
    options: PowerOptions

    @property
    def n(self) -> Array:
        """The sample sizes: participants analyzed, in all groups together."""
        return self.formula.n

    @property
    def thresholds(self) -> Array:
        """The family-wise threshold of t or F at each sample size."""
        return self.formula.thresholds

    @property
    def volume(self) -> SearchVolume:
        """The voxels and resels over which the error is controlled."""
        return self.formula.volume

    @property
    def tail(self) -> Tail:
        """The direction in which effects count."""
        return self.design.tested_tail(self.options.tail)

    @property
    def like_noise(self) -> bool:
        """Whether the lower bound of every effect is 0, so that the pilot may be noise."""
        return not self.effects.supported.safe.any()

    @cached_property
    def detectable_effect(self) -> Array:
        """The smallest even effect with the target power at each sample size; NaN if none has."""
        return self.design.as_effect_size(self.formula.detectable(self.options.target_power))

    @property
    def ball_sizes(self) -> Array:
        """Map of the voxels that the mask leaves of each ball, rounded to a few sizes."""
        return self.formula.rounded_sizes

    @cached_property
    def kinds(self) -> Array:
        """Map of each voxel's row in `curves`, which voxels with like balls and effects share."""
        safe, sign = self.effects.supported.safe, self.effects.supported.sign
        bins = sign * np.ceil(divide(safe, safe.max()) * _N_BINS) + _N_BINS
        codes = self.ball_sizes * (2 * _N_BINS + 1) + bins.astype(int)
        return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]

    @cached_property
    def kind_ratios(self) -> Array:
        """The signed signal-to-noise ratio of each kind."""
        ratios = self.effects.supported.sign * self.effects.supported.safe
        return np.bincount(self.kinds, ratios) / np.bincount(self.kinds)

    @property
    def kind_effects(self) -> Array:
        """The effect size of each kind."""
        return self.design.as_effect_size(self.kind_ratios)

    @cached_property
    def curves(self) -> Array:
        """Power of the ball, of shape (kinds, sample sizes)."""
        sizes = np.bincount(self.kinds, self.ball_sizes) / np.bincount(self.kinds)
        ratios, unevenness = np.abs(self.kind_ratios), self.effects.unevenness
        # The kinds are sorted by size.
        return np.vstack(
            [
                self.formula.curves(size, ratios[sizes == size], unevenness)
                for size in np.unique(sizes)
            ]
        )

    @cached_property
    def single_voxel_curves(self) -> Array:
        """Power of one voxel with the ball's effect, of shape (kinds, sample sizes)."""
        return self.formula.curves(1, np.abs(self.kind_ratios))

    @property
    def effect(self) -> Array:
        """Map of the effect size that is planned for: d, f or r."""
        return self.kind_effects[self.kinds]

    def smallest_effect(self, n: int) -> float:
        """Return the `detectable_effect` of ``n`` participants."""
        return float(self.detectable_effect[self.column(n)])

    def with_effect(self, effect_size: float) -> "PowerResult":
        """Return the power of another known effect that fills the ball."""
        ratios = np.full(self.search_mask.sum(), self.design.as_ratio(effect_size))
        return replace(self, effects=known_effects(ratios, self.tail))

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
        return needed(self.n, curves, self.options.target_power)

    @cached_property
    def sample_size(self) -> Array:
        """Map of the participants to analyze for the target power; infinite where not reached."""
        return self.needed(self.curves)[self.kinds]

    def to_recruit(self, n: Array | float) -> Array:
        """Return how many to recruit so that ``n`` are expected to be left after drop-out."""
        return to_recruit(n, self.options.dropout)

    @property
    def not_reached(self) -> int:
        """A number above every sample size, to stand for infinity in a file."""
        return int(self.to_recruit(self.n[-1])) + 1

    @cached_property
    def promise(self) -> Array:
        """Map of how promising each voxel is, as a rank. The answer is about the highest.

        A smaller sample size ranks higher, then a stronger effect, then a more central voxel.
        """
        places = np.argwhere(self.search_mask)
        off_center = ((places - places.mean(axis=0)) ** 2).sum(axis=1)
        keys = [-off_center, self.ball_sizes, self.effects.supported.observed, -self.sample_size]
        ranks = np.empty(len(places))
        ranks[np.lexsort(keys)] = np.arange(len(places))
        return ranks

    def summary(self, n: int) -> dict[str, Any]:
        """Return what a study of ``n`` analyzed participants can detect, for ``results.json``."""
        return {
            "n": n,
            "to_recruit": int(self.to_recruit(n)),
            "threshold": self.thresholds[self.column(n)],
            "detectable_effect": self.detectable_effect[self.column(n)],
            "voxels_at_target": int((self.power(n) >= self.options.target_power).sum()),
        }
