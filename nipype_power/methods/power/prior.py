"""How effects are distributed over a brain, learned from a pilot with due uncertainty.

A candidate distribution has a baseline at most voxels and a normal spread of responses at the rest.
A brain holds few independent balls, so the candidates are averaged and none is picked: the best fit
would take a pilot whose noise happens to be wide for one with strong effects.
"""

import numpy as np
from scipy import special

from nipype_power.methods.arrays import Array
from nipype_power.methods.power.ball_means import BallMeanModel
from nipype_power.methods.power.design import equal_shares

_SHARES = np.r_[0, np.geomspace(0.003, 1, 9)]  # of the voxels that respond
_SIZES = np.geomspace(0.08, 2.5, 18)  # root mean square response, as a signal-to-noise ratio
_ANGLES = np.radians([8, 20, 35, 55, 90, 125, 145, 160, 172])  # its SD against its mean
_NO_RESPONSE = 0.4  # prior probability that nothing responds
_TYPICAL_BASELINE = 0.1  # scale of the Cauchy prior on an effect that the whole mask shares
_N_SHIFTS = 41


def learn_prior(
    model: BallMeanModel, likelihood: Array, counts: Array, mean: float, df: float
) -> tuple[Array, Array]:
    """Return shifts of the pilot's whole map, and their joint distribution with the levels.

    Parameters
    ----------
    model : BallMeanModel
    likelihood : (kinds, levels) array
    counts : (kinds,) array
        How many independent observations each kind is worth.
    mean : float
        Of all ball means.
    df : float
        The pilot's.

    Returns
    -------
    shifts : (shifts,) array
    joint : (levels, shifts) array
    """
    share, size, angle = (a.ravel() for a in np.meshgrid(_SHARES, _SIZES, _ANGLES))
    size = model.level(size) - model.null
    baselines = mean - share * size * np.cos(angle)
    responses = _normals(model.levels, baselines + size * np.cos(angle), size * np.sin(angle))
    candidates = _normals(model.levels, baselines, 0 * size)
    candidates += share[:, None] * (responses - candidates)

    fits = np.log(candidates @ likelihood.T) @ counts
    weights = np.where(share > 0, (1 - _NO_RESPONSE) / (len(_SHARES) - 1), _NO_RESPONSE)
    weights *= np.exp(fits - fits.max())

    # A map that is raised everywhere is more often a lucky pilot than a whole brain's response.
    shifts = model.shift_sd * special.stdtrit(df, equal_shares(_N_SHIFTS))
    typical = model.level(np.array(_TYPICAL_BASELINE)) - model.null

    def plausible(level: Array | float) -> Array:
        return 1 / (1 + ((level - shifts - model.null) / typical) ** 2)

    joint = candidates.T @ (weights[:, None] * plausible(baselines[:, None])) * plausible(mean)
    return shifts, np.maximum(joint / joint.sum(), 1e-30)


def _normals(grid: Array, centers: Array, spreads: Array) -> Array:
    """Return normal distributions over an even grid, whose ends take the tails."""
    step = grid[1] - grid[0]
    edges = (grid[1:] - step / 2 - centers[:, None]) / np.hypot(spreads, step / 2)[:, None]
    return np.diff(special.ndtr(edges), prepend=0, append=1)
