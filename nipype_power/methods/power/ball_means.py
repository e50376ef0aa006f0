"""How a pilot's ball means scatter around their true levels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.power.ball import MAX_RADIUS, Ball
from nipype_power.methods.power.pilot import Pilot, typical_smoothness
from nipype_power.methods.random_fields import SearchVolume

_N_LEVELS = 121
_TYPICAL_WEIGHT = 300  # what real scans have taught us, in df times independent balls
_FEW_DF = 5.5  # below this, real pilots are less reliable than their residuals imply
_FAR = 2  # radii at which noise is only correlated through its long tail
_SURROUND = 3  # radii
_MAX_REMOVED = 0.7  # of the surround
_FAR_GAIN = 2.1  # variance that this takes off, over the share removed times the far variance
_MAX_SURROUND_SDS = 4
_LOCAL_ALPHA, _OVERALL_ALPHA = 0.045, 0.005
_NORMAL_DF = 10_000


def tame(statistic: Array, pilot: Pilot) -> Array:
    """Return a statistic on a scale where it is about normal, even at 3 degrees of freedom."""
    k = pilot.design.numerator_df
    return np.arcsinh((np.sqrt(k * statistic) if k else statistic) / np.sqrt(2 * pilot.df))


@dataclass(frozen=True)
class _NoiseShares:
    """Parts of the noise variance, in units of the pilot's own estimate of it.

    Attributes
    ----------
    within : float
        Averages out within a ball.
    between : float
        Scatters the balls' means. ``far`` is the part of it that distant balls share.
    shared : float
        Shifts the whole map.
    """

    within: float
    between: float
    far: float
    shared: float

    @classmethod
    def of(cls, ball: Ball) -> Self:
        smoothness, mean = ball.smoothness, ball.whole_correlation
        far = float(smoothness.correlation(np.array(_FAR * ball.reach))) - smoothness.global_share
        between = max(mean - smoothness.global_share, mean / 5)
        return cls(1 - mean, between, min(max(far, 0), between / 2), smoothness.global_share)

    def toward(self, other: Self, weight: float) -> Self:
        """Move toward other noise of the same ``within``, the part that a pilot measures well."""
        scale = divide(self.within, other.within) if other.within > 0.01 else 1.0
        moved = {
            name: (1 - weight) * getattr(self, name) + weight * scale * getattr(other, name)
            for name in ("between", "far", "shared")
        }
        return type(self)(self.within, **moved)


class BallMeanModel:
    """The normal distribution of a ball's mean tamed statistic. Its expectation is the *level*.

    Attributes
    ----------
    levels : (levels,) array
        An even grid that covers the ``observed`` means and ``null``, the level of no effect.
    shift_sd : float
        Of the error that moves all levels together.
    """

    def __init__(self, pilot: Pilot, ball: Ball, observed: Array) -> None:
        self._pilot, self._ball = pilot, ball
        # A few people say little about wide noise, and a pilot that has too little of it in its
        # residuals is just the one whose t map looks too good.
        self._own = _NoiseShares.of(ball)
        typical = _NoiseShares.of(Ball(ball.radius, typical_smoothness(ball.smoothness.fwhm)))
        known = pilot.df * len(observed) / ball.voxels_per_independent
        noise = self._noise = self._own.toward(typical, 1 / (1 + known / _TYPICAL_WEIGHT))
        self._delta_per_ratio = pilot.delta_per_ratio * np.sqrt(
            noise.within + noise.between + noise.shared
        )
        self._removed = min(_MAX_REMOVED, 2 * noise.far / noise.between)

        reach = np.abs(observed).max() + 1.5
        angles = np.linspace(0 if pilot.design.numerator_df else -reach, reach, 201)
        self._deltas = np.sqrt(2 * pilot.df) * np.sinh(angles)
        self._levels, linear, rest = _moments(self._deltas, pilot)
        self.null = float(self.level(np.zeros(())))
        limits = np.r_[observed.min(), observed.max(), self.null]
        margin = 0.1 * np.ptp(limits) + 0.01 / np.sqrt(pilot.df)
        self.levels = np.linspace(limits.min() - margin, limits.max() + margin, _N_LEVELS)
        self._linear, self._rest = (np.interp(self.levels, self._levels, v) for v in (linear, rest))
        self.shift_sd = self._sd_at_null(noise.shared)

    def level(self, ratio: Array) -> Array:
        """Return the levels of signal-to-noise ratios."""
        return np.interp(ratio * self._delta_per_ratio, self._deltas, self._levels)

    def ratio(self, level: Array) -> Array:
        """Return the signal-to-noise ratios of levels."""
        return np.interp(level, self._levels, self._deltas) / self._delta_per_ratio

    def wide_noise(self, tamed: Array) -> Array:
        """Return what to take off each ball's mean because its wide surround is raised too.

        Wide noise has few degrees of freedom, so it makes whole pilots lucky. Taking it out costs
        some of any wide signal, but never more than noise could explain.
        """
        ball, mask = self._ball, self._pilot.mask
        radius = np.minimum(_SURROUND * ball.reach * ball.smoothness.fwhm, MAX_RADIUS)
        _, surround = Ball(radius, ball.smoothness).means(mask, tamed)
        limit = _MAX_SURROUND_SDS * self._sd_at_null(self._noise.far)
        return self._removed * (surround - surround.mean()).clip(-limit, limit)

    def likelihood(self, sizes: Array, means: Array) -> Array:
        """Return that of means less `wide_noise`, (kinds, levels), up to a factor for each row."""
        variance = self._variance(sizes, gain=_FAR_GAIN * self._removed * self._noise.far)
        log = -((means[:, None] - self.levels) ** 2 / variance + np.log(variance)) / 2
        return np.exp((log - log.max(axis=1, keepdims=True)).clip(min=-60))

    def beyond_noise(self, sizes: Array, means: Array, overall: float, search: Array) -> bool:
        """Test if a searched ball stands out from the ``overall`` mean, or that mean from null."""
        # `_FAR_GAIN` suits pilots with effects; a test may count only on what far noise must give.
        gain = (2 - self._removed) * self._removed * self._noise.far
        at_null = np.abs(self.levels - self.null).argmin()
        z = (means - overall) / np.sqrt(self._variance(sizes, gain)[:, at_null])
        # A ball smooths like a Gaussian with a fifth of its squared radius as variance.
        fwhm = np.hypot(self._ball.smoothness.fwhm, self._ball.radius * np.sqrt(8 * np.log(2) / 5))
        local = SearchVolume.of(search, fwhm).threshold(_NORMAL_DF, alpha=_LOCAL_ALPHA, tail="both")
        shift = special.stdtrit(self._pilot.df, 1 - _OVERALL_ALPHA / 2) * self.shift_sd
        return bool(np.abs(z).max() > local or abs(overall - self.null) > shift)

    def _variance(self, sizes: Array, gain: float) -> Array:
        # The part that is linear in the noise is correlated like it, and the rest like its square.
        ball = self._ball
        cut = np.maximum(ball.mean_correlation(sizes) - ball.whole_correlation, 0)
        first = self._noise.between + cut - gain
        second = ball.mean_correlation(sizes, 2)
        second = np.maximum(second - self._own.shared**2, second / 5)
        variance = np.outer(first, self._linear) + np.outer(second, self._rest)
        return variance * max(1, _FEW_DF / self._pilot.df) ** 3

    def unevenness(self, within: float, prior: Array, sizes: Array) -> float:
        """Return `Beliefs.unevenness`, from the mean variance ``within`` balls of these sizes."""
        if self._pilot.design.numerator_df or self._ball.n_voxels == 1:
            return 0.0
        first, second = (1 - self._ball.mean_correlation(sizes, power).mean() for power in (1, 2))
        linear, rest = first * prior @ self._linear, second * prior @ self._rest
        excess = divide(max(within - linear - rest, 0), linear)
        return float(np.sqrt(excess) / self._delta_per_ratio)

    def _sd_at_null(self, share: float) -> float:
        variance = share * self._linear + share**2 * self._rest
        return float(np.sqrt(np.interp(self.null, self.levels, variance)))


def _moments(deltas: Array, pilot: Pilot) -> tuple[Array, Array, Array]:
    """Return the tamed statistic's mean, its variance that is linear in the noise, and the rest."""
    k, df = pilot.design.numerator_df, pilot.df
    nodes, weights = np.polynomial.hermite_e.hermegauss(12)
    weights /= weights.sum()
    z, error = nodes[:, None, None], _chi_squared(df, nodes)[:, None] / df
    numerator = deltas[:, None, None, None] + z
    if k:
        others = _chi_squared(k - 1, nodes) if k > 1 else 0
        tamed = tame((numerator**2 + others) / k / error, pilot)
    else:
        tamed = tame(numerator / np.sqrt(error), pilot)

    def expect(values: Array) -> Array:
        return (values * (weights[:, None, None] * weights[:, None] * weights)).sum((1, 2, 3))

    mean, linear = expect(tamed), expect(tamed * z) ** 2
    return mean, linear, expect(tamed**2) - mean**2 - linear


def _chi_squared(df: float, normal: Array) -> Array:
    return special.chdtri(df, special.ndtr(-normal))
