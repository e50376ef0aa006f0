"""Family-wise error of t and F maps, from the expected Euler characteristic (EC)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from nipype_power.methods.arrays import Array
from nipype_power.methods.random_fields.lattice import as_mask, per_axis
from nipype_power.options.base import Tail

ROUGHNESS = 4 * np.log(2)
"""Variance of the derivative of a unit Gaussian field whose FWHM is 1."""

_BRACKETS = np.geomspace(0.01, 50, 28)  # log of a threshold over the uncorrected one
_BISECTIONS = 36
_HEIGHTS = np.geomspace(0.01, 1e4, 2000)


def resel_counts(mask: ArrayLike, fwhm: ArrayLike) -> Array:
    """Return a 3-D mask's resel counts R0 to R3, as in SPM.

    R0 is the Euler characteristic and R3 the volume in cubes of one FWHM (Worsley et al., 1996).

    Parameters
    ----------
    mask : (x, y, z) array of bool
        The search volume.
    fwhm : float or (3,) array
        Smoothness of the noise, in voxels.
    """
    # Whole voxels, edges, faces and cubes, by the axes that they span.
    spanned: dict[tuple[int, ...], Array] = {(): as_mask(mask)}
    for axis in range(3):
        for axes, full in list(spanned.items()):
            along = np.moveaxis(full, axis, 0)
            spanned[(*axes, axis)] = np.moveaxis(along[1:] & along[:-1], 0, axis)
    counts = {axes: np.count_nonzero(full) for axes, full in spanned.items()}
    widths, resels = per_axis(fwhm), np.zeros(4)
    for axes in counts:
        larger = (other for other in counts if set(axes) <= set(other))
        net = sum((-1) ** (len(other) - len(axes)) * counts[other] for other in larger)
        resels[len(axes)] += net / widths[list(axes)].prod()
    return resels


def ec_densities(height: ArrayLike, df: ArrayLike, numerator_df: float | None = None) -> Array:
    """Return the EC per resel in 0 to 3 dimensions, along a new last axis.

    Parameters
    ----------
    height, df : arrays that broadcast
        The threshold, above 0, and the error degrees of freedom.
    numerator_df : float, optional
        Makes it an F field in place of a t field.
    """
    u, v = np.broadcast_arrays(np.asarray(height, np.float64), np.asarray(df, np.float64))
    per_dimension = (ROUGHNESS / (2 * np.pi)) ** (np.arange(4) / 2)
    if numerator_df is None:
        decay = np.exp(-(v - 1) / 2 * np.log1p(u**2 / v)) / np.sqrt(2 * np.pi)
        gamma = np.exp(special.gammaln((v + 1) / 2) - special.gammaln(v / 2)) / np.sqrt(v / 2)
        terms = [special.stdtr(v, -u), decay, gamma * u * decay, ((v - 1) / v * u**2 - 1) * decay]
        return np.stack(terms, axis=-1) * per_dimension
    k = numerator_df
    x = k * u / v
    shared = -special.gammaln(v / 2) - special.gammaln(k / 2) - (v + k - 2) / 2 * np.log1p(x)
    polynomials = [
        1,
        (v - 1) * x - (k - 1),
        (v - 1) * (v - 2) * x**2 - (2 * v * k - v - k - 1) * x + (k - 1) * (k - 2),
    ]
    terms = [special.fdtrc(k, v, u)]
    for j, polynomial in enumerate(polynomials, 1):
        # The density is undefined, and never used, where the dimension reaches the df.
        log_gamma = special.gammaln(np.maximum(v + k - j, 1e-3) / 2)
        scale = np.exp(shared + log_gamma + (k - j) / 2 * np.log(x))
        terms.append(2 ** (1 - j / 2) * scale * polynomial)
    return np.stack(terms, axis=-1) * per_dimension


@dataclass(frozen=True)
class SearchVolume:
    """The voxels over which family-wise error is controlled.

    The methods take the error ``df``. They are for t, or with ``numerator_df`` for F, which has
    only an upper tail. A two-sided t test at ``alpha`` is two one-sided tests at ``alpha / 2``.

    Attributes
    ----------
    resels : (4,) array
        The resel counts R0 to R3, from `resel_counts`.
    n_voxels : int
        The number of tests, for Bonferroni's bound.
    """

    resels: Array
    n_voxels: int

    @classmethod
    def of(cls, mask: ArrayLike, fwhm: ArrayLike) -> Self:
        """Measure a 3-D mask, for one or three FWHMs in voxels."""
        return cls(resel_counts(mask, fwhm), int(np.count_nonzero(mask)))

    def threshold(
        self, df: ArrayLike, *, alpha: float, numerator_df: float | None = None, tail: Tail = "both"
    ) -> Array:
        """Return the lower of the random-field and Bonferroni thresholds, for each ``df``."""
        level = alpha / n_tails(tail, numerator_df)
        return np.minimum(
            self.rft_threshold(df, level, numerator_df),
            self.bonferroni_threshold(df, level, numerator_df),
        )

    def bonferroni_threshold(
        self, df: ArrayLike, level: float, numerator_df: float | None = None
    ) -> Array:
        """Return Bonferroni's threshold for the upper tail."""
        return upper_quantile(level / self.n_voxels, df, numerator_df)

    def rft_threshold(
        self, df: ArrayLike, level: float, numerator_df: float | None = None
    ) -> Array:
        """Return the random-field threshold for the upper tail; infinite if the df are too few."""
        dfs = np.asarray(df, dtype=np.float64)[..., None]
        single = np.maximum(upper_quantile(level, dfs, numerator_df), _HEIGHTS[0])

        def too_low(log_ratio: Array) -> Array:
            ec = ec_densities(single * np.exp(log_ratio), dfs, numerator_df) @ self.resels
            return ec > -np.log1p(-level)

        # The EC is not monotone, and its largest root is the one that approximates the maximum.
        n_below = (too_low(_BRACKETS) * np.arange(1, len(_BRACKETS) + 1)).max(-1, keepdims=True)
        brackets = np.array([0, *_BRACKETS, _BRACKETS[-1]])
        low, high = brackets[n_below], brackets[n_below + 1]
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            low, high = np.where(too_low(middle), (middle, high), (low, middle))
        found = (n_below < len(_BRACKETS)) & (dfs > self._dimension)
        return np.where(found, single * np.exp(high), np.inf)[..., 0][()]

    def p_fwe(
        self,
        values: ArrayLike,
        df: float,
        *,
        numerator_df: float | None = None,
        tail: Tail = "both",
    ) -> Array:
        """Return the lower of the random-field and Bonferroni p of each t or F value.

        It is at most ``alpha`` where the value passes `threshold`, and 1 for NaN.
        """
        heights = np.asarray(values, dtype=np.float64)
        if numerator_df is None and tail != "positive":
            heights = np.abs(heights) if tail == "both" else -heights
        # Below its last peak the EC counts holes and handles, and says nothing of the maximum.
        rising = np.diff(ec_densities(_HEIGHTS, df, numerator_df) @ self.resels) > 1e-12
        last_peak = _HEIGHTS[1:][rising].max(initial=_HEIGHTS[0])
        valid_from = last_peak if df > self._dimension else np.inf
        bonferroni_from = self.bonferroni_threshold(df, 1 - 1e-9, numerator_df)
        tested = heights > max(min(valid_from, float(bonferroni_from)), 0)
        high = np.minimum(heights[tested], 1e30)
        densities = ec_densities(high, df, numerator_df)
        rft = -np.expm1(-np.maximum(densities @ self.resels, 0))
        uncorrected = densities[:, 0]
        p = np.ones(heights.shape)
        p[tested] = np.where(high > valid_from, rft, 1).clip(
            uncorrected, self.n_voxels * uncorrected
        )
        return np.minimum(n_tails(tail, numerator_df) * p, 1)

    @property
    def _dimension(self) -> int:
        return int(np.flatnonzero(self.resels).max(initial=0))


def n_tails(tail: Tail, numerator_df: float | None) -> int:
    """Return over how many tails a test divides its alpha. F has only the upper one."""
    return 2 if tail == "both" and numerator_df is None else 1


def upper_quantile(p: ArrayLike, df: ArrayLike, numerator_df: float | None) -> Array:
    """Return the t, or with ``numerator_df`` the F, that is exceeded with probability ``p``."""
    error_df = np.asarray(df, dtype=np.float64)
    if numerator_df is None:
        return -special.stdtrit(error_df, p)
    return error_df / numerator_df * (1 / special.betaincinv(error_df / 2, numerator_df / 2, p) - 1)
