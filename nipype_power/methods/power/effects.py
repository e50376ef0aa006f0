"""What a pilot says about the true effect in each ball: two estimators."""

from dataclasses import dataclass

import numpy as np

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.power.ball import Ball
from nipype_power.methods.power.ball_means import BallMeanModel, tame
from nipype_power.methods.power.design import equal_shares
from nipype_power.methods.power.pilot import Pilot
from nipype_power.methods.power.prior import learn_prior

MIN_BALLS = 20
"""How many balls a mask must have room for, to learn the distribution of effects from it."""

_MAGNITUDES = np.geomspace(0.005, 50, 464)
RATIOS = np.r_[-_MAGNITUDES[::-1], 0, _MAGNITUDES]
"""The signal-to-noise ratios over which beliefs are spread, 2% apart."""

_N_BINS, _N_FITTED_BINS = 400, 30
_LEARNING_RATE = 0.3  # the candidate priors and the normal model are only approximate
_TYPICAL_UNEVENNESS = 0.21
_MAX_LUCK = 1.4
_NOISE_IF_IN_DOUBT = 0.6  # probability that a pilot which looks like noise is noise
_LUCKY_N = 5  # a pilot this small owes all its excess unevenness to luck, a larger one less


@dataclass(frozen=True)
class Beliefs:
    """Distributions of the true effect, one for each kind of voxel: those alike in the pilot.

    Attributes
    ----------
    kinds : (voxels,) array of int
    ball_sizes : (kinds,) array of int
    ratios : (ratios,) array, rising and symmetric around 0
    weights : (kinds, ratios) array, whose rows sum to 1
    unevenness : float
        How much the ratio varies within a ball: the SD of noise that would vary as much there.
    like_noise : bool
        Whether the pilot cannot be told from noise.
    """

    kinds: Array
    ball_sizes: Array
    ratios: Array
    weights: Array
    unevenness: float = 0.0
    like_noise: bool = False


def ball_mean_beliefs(pilot: Pilot, ball: Ball, search: Array) -> Beliefs:
    """Take the ball's mean statistic as the truth, as published."""
    sizes, means = ball.means(search, pilot.statistic[search[pilot.mask]])
    kinds, sizes, means = _group(means, sizes, _N_BINS)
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
    tamed = tame(pilot.statistic.astype(np.float64), pilot)
    sizes, means, mean_squares = ball.means(pilot.mask, tamed, tamed**2)
    model = BallMeanModel(pilot, ball, means)
    wide_noise = model.wide_noise(tamed)
    kinds, kind_sizes, kind_means = _group(means - wide_noise, sizes, _N_FITTED_BINS)
    worth = np.bincount(kinds) * _LEARNING_RATE / ball.voxels_per_independent
    likelihood = model.likelihood(kind_sizes, kind_means)
    shifts, joint = learn_prior(model, likelihood, worth, means.mean(), pilot.df)
    prior = joint.sum(axis=1)
    within = np.mean(mean_squares - means**2)
    unevenness = model.unevenness(within, prior, sizes)
    luck = np.clip(unevenness / _TYPICAL_UNEVENNESS, 1, _MAX_LUCK) ** (_LUCKY_N / pilot.n)

    searched, overall = search[pilot.mask], means.mean()
    if not searched.all():
        sizes, means = ball.means(search, tamed[searched])
    kinds, kind_sizes, kind_means = _group(means - wide_noise[searched], sizes, _N_BINS)
    like_noise = not model.beyond_noise(kind_sizes, kind_means, overall, search)
    # The surround may only weaken a ball, or a strong response would get a ring of the other sign.
    limits = np.minimum(means, model.null), np.maximum(means, model.null)
    kinds, sizes, means = _group((means - wide_noise[searched]).clip(*limits), sizes, _N_BINS)
    posterior = model.likelihood(sizes, means) * prior
    posterior /= posterior.sum(axis=1, keepdims=True)
    weights = posterior @ _undo_common_errors(model, shifts, joint, pilot, luck)
    if like_noise:
        weights += _NOISE_IF_IN_DOUBT * ((RATIOS == 0) - weights)
    unevenness = min(unevenness, _TYPICAL_UNEVENNESS)
    return Beliefs(kinds, sizes, RATIOS, weights, unevenness, like_noise)


def _undo_common_errors(
    model: BallMeanModel, shifts: Array, joint: Array, pilot: Pilot, luck: float
) -> Array:
    """Return each level's distribution over `RATIOS`, given the errors that all voxels share.

    They are the shift of the pilot's whole map, the ``luck`` of having drawn strong responders, and
    the chance range of its scores.
    """
    # Like the surround, the expected shift may only weaken an effect.
    expected = joint @ shifts / joint.sum(axis=1)
    centers = model.levels + np.where(expected * (model.levels - model.null) < 0, expected, 0)
    gains = luck * pilot.design.regressor_spread(pilot.df, equal_shares(9))
    ratios = model.ratio(centers[:, None] - shifts)[..., None] / gains
    weights = np.repeat(joint, len(gains), axis=1)
    return _spread(ratios.reshape(weights.shape), weights)


def _group(means: Array, sizes: Array, n_bins: int) -> tuple[Array, Array, Array]:
    """Return each voxel's kind, and each kind's ball size and ball mean, rising within a size."""
    bins = np.round(divide(means - means.min(), np.ptp(means)) * (n_bins - 1)).astype(int)
    codes = sizes * n_bins + bins
    present = np.bincount(codes) > 0
    kinds = (np.cumsum(present) - 1)[codes]
    return kinds, np.flatnonzero(present) // n_bins, np.bincount(kinds, means) / np.bincount(kinds)


def _spread(ratios: Array, weights: Array) -> Array:
    """Turn rows of weighted values into distributions over `RATIOS` that keep their means."""
    place = np.interp(ratios, RATIOS, np.arange(len(RATIOS)))
    below = np.minimum(place.astype(int), len(RATIOS) - 2)
    cells = (np.arange(len(ratios))[:, None] * len(RATIOS) + below).ravel()
    size = len(ratios) * len(RATIOS)
    spread = np.bincount(cells, (weights * (below + 1 - place)).ravel(), size)
    spread += np.bincount(cells + 1, (weights * (place - below)).ravel(), size)
    return spread.reshape(len(ratios), -1) / weights.sum(axis=-1, keepdims=True)
