"""A finding's effect in the first study beside that in the second."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from nipype_power.methods.arrays import Array
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.replication.forecast import summarize
from nipype_power.methods.replication.noncentral import EffectScale, Noncentral
from nipype_power.methods.replication.retest import Retest, effect_interval
from nipype_power.methods.replication.shrinkage import Posterior
from nipype_power.methods.resampling import generator

PAPER_LEVEL = 0.001
"""The two-sided p that a paper's findings are taken to have passed: the most lenient in use."""


@dataclass(frozen=True)
class Shrinkage:
    """The correction for selection of a study of which only the maps are left."""

    posterior: Posterior
    quantiles: Array

    @classmethod
    def of_map(
        cls, heights: Array, distribution: Noncentral, p: Array, p_fwe: Array, seed: int
    ) -> Self:
        """Fit the posterior, counting independent tests by how far the correction raised p."""
        mid_range = (p_fwe > 0.02) & (p_fwe < 0.9) & (p > 0)
        implied = -np.log1p(-p_fwe[mid_range]) / p[mid_range]
        n_tests = float(np.median(implied).clip(1, len(p))) if len(implied) else len(p)
        rng = generator(seed, "priors")
        # Without residuals, let the noise's mean and SD vary as much as in a smooth map.
        noise = rng.standard_normal((200, 50))
        posterior = Posterior.fit(heights, distribution, noise, n_tests, rng)
        return cls(posterior, posterior.quantiles())


@dataclass(frozen=True, kw_only=True)
class FirstTest:
    """What is known of the first study's test.

    Attributes
    ----------
    n : int or None
        Its participants.
    threshold : float, optional
        The smallest height that passed. By default, the one with a two-sided p of ``level``.
    level : float
    distribution : Noncentral, optional
    scale : EffectScale, optional
        These two are by default those of the second sample's design, at ``n``.
    heights_are_z : bool
    shrinkage : Shrinkage, optional
    """

    n: int | None
    threshold: float | None = None
    level: float = PAPER_LEVEL
    distribution: Noncentral | None = None
    scale: EffectScale | None = None
    heights_are_z: bool = False
    shrinkage: Shrinkage | None = None

    def completed(self, retest: Retest, n_second: int) -> Self:
        """Fill in what follows from the first study having had the second one's design."""
        if self.n is None or self.scale is not None:
            return self
        own, more = retest.distribution, self.n - n_second
        total_df = max(retest.scale.total_df + more, own.numerator_df + 2)
        d_per_t = retest.scale.d_per_t and retest.scale.d_per_t * math.sqrt(n_second / self.n)
        distribution = replace(own, df=total_df - own.numerator_df)
        return replace(
            self,
            threshold=distribution.two_sided_critical(self.level),
            distribution=distribution,
            scale=EffectScale(total_df, d_per_t),
        )

    def detectable(self, expected: Estimate[float] | None = None) -> float:
        """Return the effect below which a second one is too small; NaN if that is not known.

        It is the effect that passes the first study's threshold in a third of studies (Simonsohn,
        2015). Among thousands of tests, smaller effects pass too, so the bar is lowered to an
        ``expected`` one, down to what a single test at 0.05 would detect.
        """
        if self.threshold is None or self.distribution is None or self.scale is None:
            return math.nan
        bars = []
        for height in (self.threshold, self.distribution.two_sided_critical(0.05)):
            grid = np.linspace(height + 1, 0, 200)
            found = np.interp(special.ndtri(2 / 3), self.distribution.deviate(height, grid), grid)
            bars.append(float(self.scale.effect(found)))
        return min(bars[0], max(abs(expected.value), bars[1])) if expected else bars[0]

    def reported(self, size: float, heights: Array | None, coherence: float) -> Estimate[float]:
        """Return a finding's effect as it was reported, with an interval that ignores selection."""
        if self.distribution is None or self.scale is None:
            return Estimate(size, math.nan, math.nan)
        if math.isnan(size) and heights is not None:
            if self.heights_are_z:
                tails = special.ndtr(-np.abs(heights).astype(float).clip(max=30))
                heights = -np.sign(heights) * special.stdtrit(self.distribution.df, tails)
            size = float(self.scale.effect(heights).mean())
        if math.isnan(size):
            return Estimate(size, size, size)
        is_one = heights is not None and len(heights) == 1
        return effect_interval(size, self.distribution, self.scale, 1 if is_one else coherence)

    def expected(self, heights: Array | None, coherence: float) -> Estimate[float] | None:
        """Return a finding's effect without the bias of selection, if `shrinkage` is known."""
        if self.shrinkage is None or self.scale is None or heights is None:
            return None
        draws = self.shrinkage.posterior.draws(heights, coherence, self.shrinkage.quantiles)
        return summarize(self.scale.effect(draws))


def pool(first: Estimate[float], second: Estimate[float]) -> Estimate[float]:
    """Combine two independent estimates of one effect, each weighted by its precision.

    >>> [round(x, 2) for x in pool(Estimate(0.2, 0.0, 0.4), Estimate(0.4, 0.2, 0.6))]
    [0.3, 0.16, 0.44]
    """
    both = np.array([first, second])
    weights = 1 / np.maximum(both[:, 2] - both[:, 1], 1e-9) ** 2
    weights /= weights.sum()
    value = float(weights @ both[:, 0])
    below, above = np.linalg.norm(weights * (both[:, 1:].T - both[:, 0]), axis=1).tolist()
    return Estimate(value, value - below, value + above)
