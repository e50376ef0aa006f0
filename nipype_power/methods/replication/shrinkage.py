"""What a feature's true effect may be, given its statistic and those of the whole map.

This is empirical Bayes. The map's histogram is the distribution of true effects, blurred by known
noise, so that distribution can be estimated. A posterior under it needs no correction for having
been picked, since it is conditional on the very statistic that picked it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.replication.noncentral import Noncentral

FEWEST_FEATURES = 30
"""Fewer features have no histogram whose mean and SD would mean anything."""

_N_PRIORS, _N_QUANTILES, _EM_STEPS = 32, 40, 100
# In standard errors:
_STEP, _MARGIN = 0.25, 4.0  # of the grid
_LARGEST = 20.0  # beyond it, selection adds nothing more
_NORMAL_SDS = np.geomspace(0.1, 10, 40)
_SMALLEST_NOISE_SD = 0.3
# The next five were chosen on the tuning data of docs/validation/replication.md.
_UNSEEN_EFFECTS, _UNSEEN_SCALE = 0.1, 3.0
_SMALL_VARIANCE = 0.05
_PRICE_OF_FLEXIBILITY = 3.0  # in log likelihood
_WIDENING = 1.1  # for the prior's shape, which is never quite right


@dataclass(frozen=True)
class Posterior:
    """The true noncentrality behind each height, under several plausible priors.

    Attributes
    ----------
    distribution : Noncentral
    grid : (points,) array
        Stabilized heights, which serve for both observed and true ones.
    weights : (priors, observed points, true points) array
    """

    distribution: Noncentral
    grid: Array
    weights: Array

    @classmethod
    def fit(
        cls,
        heights: Array,
        distribution: Noncentral,
        null_deviates: Array,
        n_independent: float,
        rng: np.random.Generator,
    ) -> Self:
        """Estimate the distribution of true effects, several times to show how uncertain it is.

        Parameters
        ----------
        heights : (features,) array
        distribution : Noncentral
        null_deviates : (maps, some features) array
            Maps of noise alone. Correlated noise shifts and widens a whole histogram, and the
            observed map may have been shifted and widened like any of these.
        n_independent : float
            How many independent tests the map amounts to.
        rng : Generator
        """
        observed = distribution.stabilize(heights).clip(-_LARGEST, _LARGEST)
        lowest = 0 if distribution.is_f else min(observed.min(), 0) - _MARGIN
        grid = _STEP * np.arange(lowest // _STEP, (max(observed.max(), 0) + _MARGIN) // _STEP + 1)
        noise = _plausible_noise(distribution.deviate(heights, 0), null_deviates)
        likelihood = _likelihood(distribution, grid, *noise)
        counts = np.bincount(np.rint((observed - grid[0]) / _STEP).astype(int), minlength=len(grid))
        counts = _without_most_extreme(counts * n_independent / len(heights), grid)
        resampled = rng.gamma(counts, size=(len(likelihood), len(grid)))
        if len(heights) < FEWEST_FEATURES:
            priors = _spike_and_slab_prior(resampled, likelihood, grid)
        else:
            means = (observed.mean() - noise[0]) * (not distribution.is_f)
            normal = _normal_prior(counts, likelihood, grid, means)
            unimodal = _unimodal_prior(resampled, likelihood, grid)
            # A flexible prior finds a tail in any map with a finding, so it has to earn its place.
            ratios = (likelihood @ unimodal[..., None]) / (likelihood @ normal[..., None])
            flexible = special.expit(counts @ np.log(ratios) - _PRICE_OF_FLEXIBILITY)
            priors = flexible * unimodal + (1 - flexible) * normal
        return cls(distribution, grid, likelihood * priors[:, None])

    def quantiles(self, penalty: float = 0, up_to: float = 0) -> Array:
        """Return evenly spaced quantiles, stabilized, of shape (observed points, priors, levels).

        Each unit of noncentrality ``up_to`` some height lowers the log weight by ``penalty``.
        """
        weights = self.weights * np.exp(-penalty * np.abs(self.grid).clip(max=up_to))
        cumulative = np.cumsum(weights, axis=2).transpose(1, 0, 2).reshape(-1, len(self.grid))
        # One interpolation serves all rows, once each is lifted above the one before.
        lift = 2 * np.arange(len(cumulative))[:, None]
        levels = (np.arange(_N_QUANTILES) + 0.5) / _N_QUANTILES
        found = np.interp(
            lift + levels,
            (lift + divide(cumulative, cumulative[:, -1:])).ravel(),
            np.tile(self.grid + _STEP / 2, len(cumulative)),
        )
        return found.reshape(len(self.grid), -1, _N_QUANTILES)

    def draws(self, heights: Array, coherence: float, quantiles: Array) -> Array:
        """Return equally likely values for the mean noncentrality of some features, in order.

        Parameters
        ----------
        heights : (members,) array
        coherence : float
            The noise of their mean, over that of one of them.
        quantiles : array
            From `quantiles`.
        """
        observed = self.distribution.stabilize(heights)
        within = observed.clip(-_LARGEST, _LARGEST)
        below, fraction = np.divmod((within - self.grid[0]) / _STEP, 1)
        occupancy = np.bincount(np.r_[below, below + 1].astype(int), np.r_[1 - fraction, fraction])
        used = np.flatnonzero(occupancy)
        true = self.distribution.unstabilize(quantiles[used] + np.mean(observed - within))
        means = np.tensordot(occupancy[used] / len(heights), true, 1)
        # Errors cancel in a mean, though less than noise does, since true effects are smooth too.
        centers = means.mean(axis=1, keepdims=True)
        draws = np.sort(centers + _WIDENING * np.sqrt(coherence) * (means - centers), axis=None)
        return draws.clip(0) if self.distribution.is_f else draws


def _plausible_noise(deviates: Array, null_deviates: Array) -> tuple[Array, Array]:
    """Return the mean and SD of the noise, once for each prior.

    Studies with findings have more often had noise that widened or shifted the map. So each null
    map counts by how ordinary the true effects are that it leaves to be explained: a small variance
    is likelier than a large one, and their mean is of the order of their SD.
    """
    if len(deviates) < FEWEST_FEATURES:
        return np.zeros(_N_PRIORS), np.ones(_N_PRIORS)
    shifts, spreads = null_deviates.mean(axis=1), null_deviates.std(axis=1)
    left = deviates.var() - spreads**2
    variance = np.maximum(left, 0) + _SMALL_VARIANCE
    squared_mean = (deviates.mean() - shifts) ** 2
    possible = np.exp(-((np.minimum(left, 0) / (2 * _SMALL_VARIANCE)) ** 2) / 2)
    weights = np.cumsum(possible / variance**1.5 / (1 + squared_mean / variance) + 1e-12)
    chosen = np.searchsorted(weights, weights[-1] * (np.arange(_N_PRIORS) + 0.5) / _N_PRIORS)
    return shifts[chosen], spreads[chosen].clip(_SMALLEST_NOISE_SD)


def _likelihood(distribution: Noncentral, grid: Array, shift: Array, spread: Array) -> Array:
    """Return the chance of each bin, of shape (priors, observed points, true points)."""
    edges = np.r_[grid - _STEP / 2, grid[-1] + _STEP / 2].clip(0 if distribution.is_f else None)
    deviates = distribution.deviate(*map(distribution.unstabilize, (edges[:, None], grid)))
    scaled = (deviates - shift[:, None, None]) / spread[:, None, None]
    # The nearer tail keeps its precision.
    tails = np.copysign(special.ndtr(-np.abs(scaled)), -scaled)
    return np.maximum(np.diff(tails, axis=1) + np.diff(~np.signbit(scaled), axis=1), 1e-100)


def _without_most_extreme(counts: Array, grid: Array) -> Array:
    """Leave out one independent test, so that a lone peak does not shape its own prior."""
    order = np.argsort(-np.abs(grid))
    left = np.empty(len(counts))
    left[order] = np.diff(np.maximum(np.cumsum(counts[order]) - 1, 0), prepend=0)
    return left


def _unseen(grid: Array) -> Array:
    """Return pseudo-counts with a long tail, which let a lone strong effect stand."""
    density = 1 / (1 + (grid / _UNSEEN_SCALE) ** 2)
    return _UNSEEN_EFFECTS * density / density.sum()


def _normal_prior(counts: Array, likelihood: Array, grid: Array, means: Array) -> Array:
    """Return the (priors, points) normal distributions of true effects with the likeliest SD."""
    squares = ((grid[:, None] - means[:, None, None]) / _NORMAL_SDS) ** 2
    shapes = special.softmax(-squares / 2, axis=1) * counts.sum() + _unseen(grid)[:, None]
    best = (counts @ np.log(likelihood @ shapes)).argmax(axis=1)
    return shapes[np.arange(len(best)), :, best] / (counts.sum() + _UNSEEN_EFFECTS)


def _unimodal_prior(counts: Array, likelihood: Array, grid: Array) -> Array:
    """Return the (priors, points) likeliest distributions that fall away from 0 on both sides.

    They are mixtures of uniform ones that end at 0.
    """
    shapes = 1.0 * ((grid[:, None] * grid >= 0) & (np.abs(grid[:, None]) <= np.abs(grid)))
    return _fit_mixture(counts, likelihood, shapes, _unseen(grid), is_null=grid == 0)


def _spike_and_slab_prior(counts: Array, likelihood: Array, grid: Array) -> Array:
    """Return mixtures of no effect and a long tail: few features can tell no more than that."""
    shapes = np.column_stack([grid == 0, _unseen(grid)])
    return _fit_mixture(counts, likelihood, shapes, np.full(2, 0.5), is_null=np.arange(2) == 0)


def _fit_mixture(
    counts: Array, likelihood: Array, shapes: Array, pseudo_counts: Array, *, is_null: Array
) -> Array:
    """Weigh (points, shapes) distributions by expectation-maximization, starting from the null."""
    shapes = shapes / shapes.sum(axis=0)
    by_shape = likelihood @ shapes
    mixture = np.tile(pseudo_counts + is_null * counts.sum(axis=1).mean(), (len(counts), 1))
    for _ in range(_EM_STEPS):
        expected = (by_shape @ mixture[..., None])[..., 0]
        mixture = pseudo_counts + mixture * ((counts / expected)[:, None] @ by_shape)[:, 0]
    return mixture @ shapes.T / mixture.sum(axis=1, keepdims=True)
