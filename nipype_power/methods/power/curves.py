"""Power against sample size, whichever test it is for and however it was computed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.power.design import StudyDesign
from nipype_power.options.power import PowerOptions

_EVERY_N_UP_TO = 150
_LADDER_STEP = 1.02


@dataclass(frozen=True)
class PlaceCurves:
    """The power to detect the effect at one place: a ball, a region or a single feature.

    Attributes
    ----------
    members : (members,) array of int
        The place's features.
    effect : float
        The effect size that is planned for.
    n : (sample sizes,) array of int
        Participants analyzed.
    power, proportion_found : dict of (sample sizes,) arrays
        By the test's name, the planned one first: the chance of a detection anywhere in the place,
        and the expected proportion of it that is significant. That is also the power of one of its
        features.
    target : float
        The power to reach.
    alternatives : sequence of PlaceCurves
        The same for other effect sizes: a pilot's likely one, or a smaller and a larger one.
    """

    members: Array
    effect: float
    n: Array
    power: Mapping[str, Array]
    proportion_found: Mapping[str, Array]
    target: float
    alternatives: Sequence["PlaceCurves"] = ()

    @property
    def test(self) -> str:
        """The name of the planned test."""
        return next(iter(self.power))

    def needs(self, test: str) -> float:
        """Return the participants to analyze for the target power; infinite if not reached."""
        return float(needed(self.n, self.power[test][None], self.target)[0])

    @property
    def sample_size(self) -> float:
        """What the planned test `needs`."""
        return self.needs(self.test)

    @property
    def reached(self) -> bool:
        """Whether some sample size gives the target power."""
        return bool(np.isfinite(self.sample_size))

    @property
    def likely_effect(self) -> float:
        """The best estimate of the effect, where `effect` is its lower bound."""
        return self.alternatives[0].effect

    @property
    def likely_sample_size(self) -> float:
        """What `likely_effect` needs. Simulation error never lifts it above `sample_size`."""
        return min(self.alternatives[0].sample_size, self.sample_size)

    def at(self, n: float, test: str | None = None) -> tuple[float, float]:
        """Return the power and the proportion found with ``n`` participants."""
        test = test or self.test
        power = np.interp(n, self.n, self.power[test])
        return float(power), float(np.interp(n, self.n, self.proportion_found[test]))


def sample_sizes(design: StudyDesign, options: PowerOptions) -> Array:
    """Return the sample sizes of a curve: every small one, then steps of 2%."""
    largest = design.check_sizes(options)
    steps = np.arange(np.log(_EVERY_N_UP_TO), np.log(largest), np.log(_LADDER_STEP))
    n = np.r_[:_EVERY_N_UP_TO, np.exp(steps).round(), options.reported_sizes, largest].astype(int)
    return np.unique(n.clip(design.min_n, largest))


def needed(n: Array, curves: Array, target: float) -> Array:
    """Return the first sample size at which each of (curves, ``n``) reaches the target, or inf."""
    rows, after = np.arange(len(curves)), (curves >= target).argmax(axis=1)
    before = np.maximum(after - 1, 0)
    low, high = curves[rows, before], curves[rows, after]
    steps = np.ceil(divide(target - low, high - low) * (n[after] - n[before]))
    return np.where(high >= target, n[before] + steps, np.inf)


def to_recruit(n: Array | float, dropout: float) -> Array:
    """Return how many to recruit so that ``n`` are expected to be left after drop-out."""
    return np.ceil(np.round(np.divide(n, 1 - dropout), 9))
