"""The power of a test of regions' means, from the noncentral t or F."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.power.curves import PlaceCurves, sample_sizes
from nipype_power.methods.power.design import StudyDesign
from nipype_power.methods.power.sample import EffectEstimates, PilotSample
from nipype_power.methods.random_fields.search_volume import n_tails, upper_quantile
from nipype_power.options.power import PowerOptions

_CANDIDATE_RATIOS = np.geomspace(0.002, 50, 600)


@dataclass(frozen=True)
class RegionMeanTest:
    """One test for each region, corrected by Bonferroni.

    The largest statistic under relabelings, which `regress` corrects by, does as well for
    independent regions, and a little better for correlated ones.

    Examples
    --------
    >>> RegionMeanTest(StudyDesign(), PowerOptions()).curves(0.5).sample_size
    34.0
    """

    design: StudyDesign
    options: PowerOptions
    n_regions: int = 1

    @cached_property
    def n(self) -> Array:
        """The sample sizes."""
        return sample_sizes(self.design, self.options)

    def power(self, n: Array | int, ratio: Array | float) -> Array:
        """Return the chance that a region's mean is significant in its effect's direction."""
        k = self.design.numerator_df
        level = self.options.alpha / self.n_regions / n_tails(self.options.tail, k)
        threshold = upper_quantile(level, self.design.df(n), k)
        return self.design.exceedance(threshold, n, np.abs(ratio))

    def curves(self, effect: float, alternatives: Sequence[float] = ()) -> PlaceCurves:
        """Return the curve of a mean with this effect size, and those of other effect sizes."""
        power = {"mean": self.power(self.n, self.design.as_ratio(effect))}
        others = [self.curves(size) for size in alternatives]
        one_mean, target = np.zeros(1, dtype=int), self.options.target_power
        return PlaceCurves(one_mean, effect, self.n, power, power, target, others)

    def detectable(self, n: int) -> float:
        """Return the smallest effect size with the target power for ``n`` participants."""
        power = np.maximum.accumulate(self.power(n, _CANDIDATE_RATIOS))
        ratio = np.interp(self.options.target_power, power, _CANDIDATE_RATIOS, right=np.nan)
        return float(self.design.as_effect_size(np.asarray(ratio)))


def mean_estimates(sample: PilotSample) -> EffectEstimates:
    """Return the effects of a pilot whose features are regions' means."""
    # A few means do not tell who is noisy, so all participants weigh the same.
    return sample.estimates(n_independent=1e-6)
