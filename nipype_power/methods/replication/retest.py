"""The test, in a second sample, of the findings that a first one fixed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, as_matrix
from nipype_power.methods.confounds import unit_residuals
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.findings import Finding
from nipype_power.methods.glm_result import GLMResult
from nipype_power.methods.parallel import single_threaded_blas
from nipype_power.methods.replication.forecast import mean_and_coherence
from nipype_power.methods.replication.noncentral import EffectScale, Noncentral
from nipype_power.options import RunOptions
from nipype_power.options.replication import ReplicationOptions

Verdict = Literal["replicated", "too small", "undecided"]
Analyze = Callable[..., GLMResult]
"""Fits the second sample's model to (rows, features) values, with `regress`'s keywords."""

_Z_95 = float(special.ndtri(0.975))


@dataclass(frozen=True)
class Retest:
    """One finding in the second sample.

    Attributes
    ----------
    effect_size : Estimate
        The mean d or r of its members, with a 95% interval. No selection inflates it.
    p : float
        `p_uncorrected` with Holm's correction over the findings.
    p_uncorrected : float
        Of the members' mean, one-sided in the finding's direction.
    sign : {1, -1}
        The direction that was tested.
    coherence : float
        The noise of the members' mean, over that of a single member.
    distribution : Noncentral
        Of this sample's statistic.
    scale : EffectScale
        How that turns into an effect size.
    """

    effect_size: Estimate[float]
    p: float
    p_uncorrected: float
    sign: int
    coherence: float
    distribution: Noncentral
    scale: EffectScale

    @property
    def effect_size_type(self) -> str:
        """The symbol of `effect_size`: d, r, or R for the multiple correlation."""
        return "d" if self.scale.d_per_t else "R" if self.distribution.is_f else "r"

    def is_below(self, effect_size: float) -> bool:
        """Tell whether the interval lies short of an effect of this magnitude."""
        return max(self.sign * limit for limit in self.effect_size) < abs(effect_size)

    def verdict(self, detectable: float = np.nan, alpha: float = 0.05) -> Verdict:
        """Judge the finding, given the smallest effect that the first study could have found."""
        if self.p <= alpha:
            return "replicated"
        return "too small" if self.is_below(detectable) else "undecided"


@single_threaded_blas()
def retest_findings(
    findings: Sequence[Finding],
    brain: ArrayLike,
    analyze: Analyze,
    *,
    n_permutations: int = ReplicationOptions.n_permutations,
    seed: int = RunOptions.seed,
) -> list[Retest]:
    """Test a first sample's findings in a second sample, corrected over these findings alone.

    Parameters
    ----------
    findings : sequence of Finding
        Of one measure or contrast in the first sample.
    brain : (rows, features) array
        The second sample's maps, with the first one's features.
    analyze : callable
        `regress` or `group_contrast` with all but ``brain`` filled in, as in
        ``functools.partial(regress, behavior=scores, confounds=ages)``.
    n_permutations : int
        Sign flips that check each parametric p; the larger of the two counts.
    seed : int
        Of these sign flips.

    Returns
    -------
    list of Retest
    """
    features = as_matrix(brain, "brain")
    if not findings:
        return []
    needed, columns = np.unique(np.concatenate([f.members for f in findings]), return_inverse=True)
    if needed[-1] >= features.shape[1]:
        raise InputError(
            f"brain has {features.shape[1]} features, and a finding holds feature {needed[-1]}. "
            "Give the second sample the first one's features."
        )
    means = np.column_stack([features[:, own.members].mean(axis=1) for own in findings])
    signs = np.array([own.sign for own in findings])
    means = means * signs
    of_means = analyze(means, n_permutations=0, tail="positive")
    p_values = np.maximum(of_means.p_uncorrected, _reached_by_flips(of_means, n_permutations, seed))
    each = analyze(features[:, needed], n_permutations=0)
    assert each.fitted is not None and each.fitted.values is not None
    values, distribution, retests = each.fitted.values(), Noncentral.of(each), []
    by_finding = np.split(columns, np.cumsum([len(own.members) for own in findings])[:-1])
    for members, sign, p, alone in zip(by_finding, signs, holm(p_values), p_values, strict=True):
        coherence = mean_and_coherence(values, members, each.fitted.model)[1]
        scale = EffectScale.of(each, members)
        size = float(each.effect_size[members].mean())
        estimate = effect_interval(size, distribution, scale, coherence)
        retests.append(
            Retest(estimate, float(p), float(alone), int(sign), coherence, distribution, scale)
        )
    return retests


def _reached_by_flips(result: GLMResult, count: int, seed: int) -> Array:
    """Return the proportion of sign flips that reach each effect.

    Sandwich errors are too small where one noisy participant has an extreme score, and flips are
    not. As a check on another p, this one may be 0, so that it sets no floor to Holm's.
    """
    assert result.fitted is not None and result.fitted.values is not None
    model = result.fitted.model
    residuals = unit_residuals(np.asarray(result.fitted.values(), np.float64), model.nuisance)[0]
    reached = np.zeros(residuals.shape[1])
    for block in model.relabel("auto", count, seed).blocks(n_values=model.tested.size):
        along = np.tensordot(block, residuals, 1)
        flipped = along[:, 0] if result.numerator_df == 1 else np.linalg.norm(along, axis=1)
        reached += np.sum(flipped >= result.partial_r - 1e-6, axis=0)
    return reached / max(count, 1)


def holm(p_values: Array) -> Array:
    """Return Holm's adjusted p values.

    >>> holm(np.array([0.04, 0.01, 0.03])).tolist()
    [0.06, 0.03, 0.06]
    """
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def effect_interval(
    size: float, distribution: Noncentral, scale: EffectScale, coherence: float
) -> Estimate[float]:
    """Return a mean effect size with its 95% interval; see `Retest` for ``coherence``."""
    if scale.d_per_t is None and not distribution.is_f:
        error = np.sqrt(scale.inflation / max(scale.total_df - 2, 1))
        margin = coherence * error * special.stdtrit(distribution.df, 0.975)
        center = np.arctanh(np.clip(size, -1 + 1e-12, 1 - 1e-12))
        low, high = np.tanh([center - margin, center + margin])
    else:
        height = scale.noncentrality(size)
        grid = distribution.unstabilize(distribution.stabilize(height) + np.linspace(8, -8, 161))
        grid = grid.clip(0) if distribution.is_f else grid
        deviates = coherence * np.array([_Z_95, -_Z_95])
        low, high = scale.effect(np.interp(deviates, distribution.deviate(height, grid), grid))
    return Estimate(size, min(float(low), size), max(float(high), size))
