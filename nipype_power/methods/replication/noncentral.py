"""The noncentral t and F distributions, in closed forms that hold far out in the tails."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.glm_result import GLMResult
from nipype_power.methods.random_fields.search_volume import upper_quantile


@dataclass(frozen=True)
class Noncentral:
    """The distribution of a height: Student's t, or the root of F times its numerator's df.

    A height estimates its noncentrality, which for F is the root of the usual parameter.

    Attributes
    ----------
    df, numerator_df : float
    is_f : bool
    """

    df: float
    numerator_df: float = 1
    is_f: bool = False

    @classmethod
    def of(cls, result: GLMResult) -> Self:
        """Return the distribution of a result's robust statistic."""
        return cls(result.errors.df, result.errors.numerator_df, result.numerator_df > 1)

    def height(self, statistic: Array) -> Array:
        """Turn t or F into a height."""
        return np.sqrt(statistic * self.numerator_df) if self.is_f else statistic

    def deviate(self, height: ArrayLike, noncentrality: ArrayLike) -> Array:
        """Return the standard normal value with the same cumulative probability.

        For t it is the signed root of the likelihood ratio. For F it is Paulson's cube root, of
        Patnaik's central F with the same mean and variance.
        """
        t, delta, df = np.asarray(height), np.asarray(noncentrality), self.df
        if self.is_f:
            mean = self.numerator_df + delta**2
            above, below = 2 * (mean + delta**2) / (9 * mean**2), 2 / (9 * df)
            root = np.cbrt(t**2 / mean)
            return ((1 - below) * root - 1 + above) / np.sqrt(above + below * root**2)
        df = max(df - 0.5, 0.5)
        sd = (t * delta + np.sqrt((t * delta) ** 2 + 4 * df * (t**2 + df))) / (2 * (t**2 + df))
        deviance = (t * sd - delta) ** 2 + df * (sd**2 - 1 - 2 * np.log(sd))
        return np.sign(t - delta) * np.sqrt(np.maximum(deviance, 0))

    def critical(self, level: ArrayLike) -> Array:
        """Return the height that a one-sided test at ``level`` must exceed."""
        numerator_df = self.numerator_df if self.is_f else None
        return self.height(upper_quantile(level, self.df, numerator_df))

    def two_sided_critical(self, level: float) -> float:
        """Return the height with this p in an undirected test, as F always is."""
        return float(self.critical(level if self.is_f else level / 2))

    def power(self, noncentrality: ArrayLike, level: ArrayLike) -> Array:
        """Return the chance that a one-sided test at ``level`` is significant."""
        return special.ndtr(-self.deviate(self.critical(level), noncentrality))

    def stabilize(self, height: ArrayLike) -> Array:
        """Put heights on a scale on which their SD is about 1, whatever the noncentrality."""
        return np.sqrt(2 * self.df) * np.arcsinh(np.asarray(height) / np.sqrt(2 * self.df))

    def unstabilize(self, stabilized: ArrayLike) -> Array:
        """Undo `stabilize`."""
        return np.sqrt(2 * self.df) * np.sinh(np.asarray(stabilized) / np.sqrt(2 * self.df))


@dataclass(frozen=True)
class EffectScale:
    """Turns a noncentrality into a standardized effect, and back.

    Attributes
    ----------
    total_df : float
        The degrees of freedom that the nuisance leaves.
    d_per_t : float or None
        For Cohen's d. Without it, the effect is a partial correlation.
    inflation : float
        The ordinary statistic's squared height over that of the robust one.
    """

    total_df: float
    d_per_t: float | None = None
    inflation: float = 1

    @classmethod
    def of(cls, result: GLMResult, members: Array) -> Self:
        """Return the scale of the robust statistic at some features."""
        errors, peak = result.errors, members[np.abs(result.statistic[members]).argmax()]
        inflation = errors.inflation[members].mean() * result.numerator_df / errors.numerator_df
        d_per_t = None
        if result.effect_size_type == "d":
            d_per_t = float(divide(result.effect_size[peak], result.statistic[peak])) or 1.0
        return cls(result.df + result.numerator_df, d_per_t, float(inflation))

    def effect(self, noncentrality: ArrayLike) -> Array:
        """Return Cohen's d or the partial correlation."""
        ordinary = np.asarray(noncentrality) * np.sqrt(self.inflation)
        if self.d_per_t is None:
            return ordinary / np.sqrt(ordinary**2 + self.total_df)
        return ordinary * self.d_per_t

    def noncentrality(self, effect: ArrayLike) -> Array:
        """Undo `effect`."""
        size = np.asarray(effect)
        if self.d_per_t is None:
            return size * np.sqrt(self.total_df / np.maximum(1 - size**2, 1e-12) / self.inflation)
        return size / self.d_per_t / np.sqrt(self.inflation)
