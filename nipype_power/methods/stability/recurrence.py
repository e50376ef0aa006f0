"""How often a smaller study finds each finding of the whole sample again."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.findings import Finding, finding_numbers
from nipype_power.methods.glm_result import GLMResult, to_statistic
from nipype_power.methods.stability.inference import significant_signs

_SDS_IN_INTERVAL = 3.92


class Recurrence(NamedTuple):
    """One finding of the whole sample, against the subsample size.

    Attributes
    ----------
    finding : Finding
        As `regress` reports it with the same seed.
    found_again : Estimate of (sizes,) arrays
        Proportion of subsamples in which any member is significant, with the same sign, under the
        chosen inference. These people selected the finding, so it is too high for new ones.
    in_new_samples : (sizes,) array
        The same without that selection bias.
    """

    finding: Finding
    found_again: Estimate[Array]
    in_new_samples: Array


@dataclass(frozen=True)
class WholeSampleFindings:
    """What the subsamples are searched for.

    Attributes
    ----------
    result : GLMResult
        The test of the whole sample.
    numbers : (features,) array of int
        Each feature's finding, from 1.
    expected_t, uncertainty : (features,) arrays
        The t of the findings' members without selection bias, and its standard deviation.
    """

    result: GLMResult
    numbers: Array
    expected_t: Array
    uncertainty: Array

    @classmethod
    def of(cls, result: GLMResult) -> Self:
        """Shrink each finding by as much as its expected effect lies below the observed one."""
        numbers = finding_numbers(result.findings, len(result.statistic))
        # The first row stands for the features outside all findings.
        expected = np.array([(0, 0, 0), *(own.expected for own in result.forecasts)])
        observed = np.array([1, *(own.effect_size for own in result.findings)])
        shrinkage = divide(expected.T, observed)[:, numbers]
        if result.effect_size_type == "d":
            t, low, high = shrinkage * result.statistic
        else:
            t, low, high = to_statistic(shrinkage * result.partial_r, result.df)
        return cls(result, numbers, t, np.abs(high - low) / _SDS_IN_INTERVAL)

    def found_in(self, subsample: GLMResult | None) -> Array:
        """Return (2, findings) flags: found in this subsample, and in its unbiased version."""
        n_findings = len(self.result.findings)
        if subsample is None or not n_findings:
            return np.zeros((2, n_findings), dtype=bool)
        whole, t = self.result.statistic, subsample.statistic
        # A subsample's t has the mean scale × the whole sample's t, and the variance 1 − scale².
        # A new sample's has the mean scale × the true t, which is uncertain, and the variance 1.
        scale = np.sqrt(subsample.df / self.result.df)
        widening = np.hypot(1, scale * self.uncertainty) / np.sqrt(1 - scale**2)
        unbiased = scale * self.expected_t + widening * (t - scale * whole)
        versions = (t, np.where(self.numbers, unbiased, t).astype(t.dtype))
        agree = [significant_signs(subsample, own) * whole > 0 for own in versions]
        return np.array([np.bincount(self.numbers, own, n_findings + 1)[1:] > 0 for own in agree])
