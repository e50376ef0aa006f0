"""What a pilot says about the true effect in each ball: two estimators."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.power.ball import Ball
from nipype_power.methods.power.design import equal_shares
from nipype_power.methods.power.pilot import Pilot

MIN_BALLS = 20
"""How many balls a mask must have room for, to learn the distribution of effects from it."""

_MAGNITUDES = np.geomspace(0.005, 50, 464)
RATIOS = np.r_[-_MAGNITUDES[::-1], 0, _MAGNITUDES]
"""The signal-to-noise ratios over which beliefs are spread, 2% apart."""

_N_BINS = 400
_N_PRIOR_POINTS = 121
_EM_STEPS = 200
_TYPICAL_MEAN_EFFECT = 0.1  # scale of the Cauchy prior on the mean effect over the whole mask


@dataclass(frozen=True)
class Beliefs:
    """Distributions of the true effect, one for each kind of voxel: those alike in the pilot.

    Attributes
    ----------
    kinds : (voxels,) array of int
    ball_sizes : (kinds,) array of int
    ratios : (ratios,) array, rising and symmetric around 0
    weights : (kinds, ratios) array, whose rows sum to 1
    """

    kinds: Array
    ball_sizes: Array
    ratios: Array
    weights: Array


def ball_mean_beliefs(pilot: Pilot, ball: Ball, search: Array) -> Beliefs:
    """Take the ball's mean statistic as the truth, as published."""
    kinds, sizes, means = _group(pilot.statistic[search[pilot.mask]], search, ball)
    if k := pilot.design.numerator_df:
        means = np.sqrt(k * np.maximum(means - 1, 0))
    return Beliefs(
        kinds, sizes, RATIOS, _spread(means[:, None] / pilot.delta_per_ratio, np.ones(1))
    )


def calibrated_beliefs(pilot: Pilot, ball: Ball, search: Array) -> Beliefs:
    """Return empirical-Bayes posteriors, with a prior learned from the pilot's whole mask."""
    if len(pilot.statistic) < MIN_BALLS * max(ball.n_voxels, pilot.smoothness.fwhm.prod() * 4):
        raise InputError(
            f"The mask of {len(pilot.statistic):,} voxels is too small to learn the distribution "
            f"of effects from: it needs room for {MIN_BALLS} separate balls, and one of "
            f"{ball.n_voxels:,} voxels was asked for. Give the whole brain as --mask and your "
            "region as --search-mask, or state an effect with --effect-size."
        )
    tamed = _tame(pilot.statistic * 1.0, pilot)
    kinds, sizes, means = _group(tamed, pilot.mask, ball)
    model = _BallMeanModel(pilot, ball, means)
    prior = _fit_prior(model.likelihood(sizes, means), np.bincount(kinds))
    if (search != pilot.mask).any():
        kinds, sizes, means = _group(tamed[search[pilot.mask]], search, ball)
    posterior = model.likelihood(sizes, means) * prior
    posterior /= posterior.sum(axis=1, keepdims=True)

    # Two errors are common to all voxels, so the prior has absorbed them: the shift of the
    # pilot's whole mean map, and the chance range of its scores.
    shifts, weights = _global_shift(pilot, float(prior @ model.deltas))
    spread = pilot.design.regressor_spread(pilot.df, equal_shares(9))
    ratios = (model.deltas[:, None] - shifts)[..., None] / spread / pilot.delta_per_ratio
    if pilot.design.numerator_df:
        ratios = ratios.clip(min=0)
    to_truth = _spread(ratios.reshape(len(ratios), -1), np.repeat(weights, len(spread)))
    return Beliefs(kinds, sizes, RATIOS, posterior @ to_truth)


def _tame(statistic: Array, pilot: Pilot) -> Array:
    """Return a statistic on a scale where it is about normal, even at 3 degrees of freedom."""
    k = pilot.design.numerator_df
    return np.arcsinh((np.sqrt(k * statistic) if k else statistic) / np.sqrt(2 * pilot.df))


def _group(values: Array, mask: Array, ball: Ball) -> tuple[Array, Array, Array]:
    """Return each voxel's kind, and each kind's ball size and ball mean, rising within a size."""
    counts = ball.counts(mask)
    means = ball.sums(values, mask) / counts
    bins = np.round(divide(means - means.min(), np.ptp(means)) * (_N_BINS - 1)).astype(int)
    codes, kinds = np.unique(ball.rounded(counts) * _N_BINS + bins, return_inverse=True)
    return kinds, codes // _N_BINS, np.bincount(kinds, means) / np.bincount(kinds)


class _BallMeanModel:
    """The normal distribution of a ball's mean tamed statistic, given its non-centrality."""

    def __init__(self, pilot: Pilot, ball: Ball, observed: Array) -> None:
        self._ball = ball
        k, df = pilot.design.numerator_df, pilot.df
        limits = np.linspace(0 if k else min(observed.min(), 0), observed.max(), _N_PRIOR_POINTS)
        self.deltas = np.sqrt(2 * df) * np.sinh(limits)

        nodes, weights = np.polynomial.hermite_e.hermegauss(12)
        weights /= weights.sum()
        z = nodes[:, None, None]
        error = _chi_squared(df, nodes)[:, None] / df
        numerator = self.deltas[:, None, None, None] + z
        if k:
            others = _chi_squared(k - 1, nodes) if k > 1 else 0
            tamed = _tame((numerator**2 + others) / k / error, pilot)
        else:
            tamed = _tame(numerator / np.sqrt(error), pilot)

        def expect(values: Array) -> Array:
            return (values * (weights[:, None, None] * weights[:, None] * weights)).sum((1, 2, 3))

        self._mean = expect(tamed)
        self._linear = expect(tamed * z) ** 2
        self._rest = expect(tamed**2) - self._mean**2 - self._linear

    def likelihood(self, sizes: Array, means: Array) -> Array:
        """Return it, up to a factor for each row, with shape (kinds, non-centralities)."""
        # The part that is linear in the noise is correlated like it, and the rest like its square.
        # What all voxels share does not scatter the balls; `_global_shift` deals with that.
        shared = self._ball.smoothness.global_share
        first, second = (self._ball.mean_correlation(sizes, power) for power in (1, 2))
        variance = np.outer(np.maximum(first - shared, first / 5), self._linear)
        variance += np.outer(np.maximum(second - shared**2, second / 5), self._rest)
        log = -((means[:, None] - self._mean) ** 2 / variance + np.log(variance)) / 2
        return np.exp((log - log.max(axis=1, keepdims=True)).clip(min=-60))


def _chi_squared(df: float, normal: Array) -> Array:
    return special.chdtri(df, special.ndtr(-normal))


def _fit_prior(likelihood: Array, counts: Array) -> Array:
    """Fit the weights of a mixture by EM. Stopping early keeps it smooth."""
    prior = np.full(likelihood.shape[1], 1 / likelihood.shape[1])
    shares = counts / counts.sum()
    for _ in range(_EM_STEPS):
        prior = np.maximum(prior * (shares / (likelihood @ prior) @ likelihood), 1e-100)
    return prior


def _global_shift(pilot: Pilot, mean_delta: float) -> tuple[Array, Array]:
    """Return the posterior of the error that shifts the whole map, as values and weights.

    A map that is raised everywhere is more often a lucky pilot than a whole brain's response.
    """
    shifts = np.sqrt(pilot.smoothness.global_share) * special.stdtrit(pilot.df, equal_shares(200))
    true_mean = (mean_delta - shifts) / pilot.delta_per_ratio
    return shifts, 1 / (1 + (true_mean / _TYPICAL_MEAN_EFFECT) ** 2)


def _spread(ratios: Array, weights: Array) -> Array:
    """Turn rows of weighted values into distributions over `RATIOS` that keep their means."""
    place = np.interp(ratios, RATIOS, np.arange(len(RATIOS)))
    below = np.minimum(place.astype(int), len(RATIOS) - 2)
    rows = np.arange(len(ratios))[:, None]
    spread = np.zeros((len(ratios), len(RATIOS)))
    np.add.at(spread, (rows, below), weights * (below + 1 - place))
    np.add.at(spread, (rows, below + 1), weights * (place - below))
    return spread / weights.sum()
