"""The effect that a pilot supports in the ball around each voxel."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.power.ball import Ball
from nipype_power.methods.power.held_out import SupportedEffects, selected_effects
from nipype_power.methods.power.noise import noise_fields
from nipype_power.methods.power.pilot import Pilot
from nipype_power.methods.power.sample import MAX_BLOCKS, EffectEstimates, hedges_factor
from nipype_power.methods.resampling import generator
from nipype_power.options.base import Tail

_CUT_BALL_EXPONENT = 0.25  # a ball that the mask cuts has a noisier mean, and fewer chances
_RESELS_PER_INDEPENDENT = 4


@dataclass(frozen=True)
class BallEffects:
    """The effects in the balls of a search volume.

    Attributes
    ----------
    supported : SupportedEffects
        Of the mean in the ball around each voxel.
    unevenness : float
        How much true effects vary within a ball: the SD of noise that would vary as much there.
    voxels : EffectEstimates or None
        Each voxel's own estimate; None where the effects are taken as known.
    """

    supported: SupportedEffects
    unevenness: float = 0.0
    voxels: EffectEstimates | None = None


def known_effects(ratios: Array, tail: Tail) -> BallEffects:
    """Take a signed ratio for each ball as the truth."""
    downward = ratios < 0 if tail == "both" else np.full(len(ratios), tail == "negative")
    sign = np.where(downward, -1, 1)
    size = (sign * ratios).clip(min=0)
    return BallEffects(SupportedEffects(sign * ratios, size, size, sign))


def ball_mean_effects(pilot: Pilot, ball: Ball, search: Array, tail: Tail) -> BallEffects:
    """Take the ball's mean statistic as the truth, as published."""
    (sums,) = ball.sums(search, pilot.statistic[None, search[pilot.mask]])
    means = sums / ball.counts(search)
    if k := pilot.design.numerator_df:
        means = np.sqrt(k * np.maximum(means - 1, 0))
    return known_effects(means / pilot.delta_per_ratio, tail)


def calibrated_effects(
    pilot: Pilot, ball: Ball, search: Array, tail: Tail, seed: int
) -> BallEffects:
    """Select the best ball on part of the pilot, and read its effect in the rest."""
    if pilot.sample:
        resels = len(pilot.statistic) / pilot.smoothness.fwhm.clip(min=1).prod()
        voxels = pilot.sample.estimates(resels / _RESELS_PER_INDEPENDENT)
    else:
        voxels = _estimates_from_map(pilot, seed)
    if not (searched := search[pilot.mask]).all():
        voxels = voxels.averaged(lambda maps: maps[:, searched])
    counts = ball.counts(search).astype(np.float32)
    balls = voxels.averaged(lambda maps: ball.sums(search, maps) / counts)
    preference = (counts / ball.n_voxels) ** _CUT_BALL_EXPONENT
    supported = selected_effects(balls, tail, preference=preference, seed=seed)
    unevenness = 0.0 if pilot.design.numerator_df else _unevenness(voxels, balls)
    return BallEffects(supported, unevenness, voxels)


def _unevenness(voxels: EffectEstimates, balls: EffectEstimates) -> float:
    """Return `BallEffects.unevenness`, from the variance within balls that is not noise."""
    within = np.mean(voxels.values**2) - np.mean(balls.values**2)
    noise = voxels.variance.mean()
    noise_within = noise - balls.variance.mean()
    if noise_within < 0.01 * noise:  # the balls are single voxels, or as good as that
        return 0.0
    return float(np.sqrt(divide(max(within - noise_within, 0) * noise, noise_within)))


def _estimates_from_map(pilot: Pilot, seed: int) -> EffectEstimates:
    """Return a statistic map's effects, with simulated noise in place of its participants."""
    df, statistic = pilot.df, pilot.statistic.astype(np.float64)
    if k := pilot.design.numerator_df:
        # F does not tell the pattern of the groups. Its z score understates the non-centrality.
        deltas = -special.ndtri(special.fdtrc(k, df, statistic).clip(1e-300, 1 - 1e-9))
        variance = np.ones_like(deltas)
    else:
        deltas = hedges_factor(df) * statistic
        variance = 1 + deltas**2 * (1 - (df - 2) / df / hedges_factor(df) ** 2)
    rng = generator(seed, "stand-in participants")
    fields = noise_fields(pilot.mask, pilot.smoothness, MAX_BLOCKS, rng)
    fields -= fields.mean(axis=0)
    fields *= np.sqrt(variance / (fields**2).sum(axis=0)) / pilot.delta_per_ratio
    values = (deltas / pilot.delta_per_ratio).astype(np.float32)
    return EffectEstimates(values[None], fields[:, None], df)
