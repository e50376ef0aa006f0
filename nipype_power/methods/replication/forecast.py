"""What each finding of a study will look like in new people."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, as_matrix, divide
from nipype_power.methods.confounds import unit_residuals
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.glm_result import GLMResult, to_statistic
from nipype_power.methods.linear_model import GLMDesign
from nipype_power.methods.parallel import fitting, single_threaded_blas, slices
from nipype_power.methods.replication.chance import replication_chance, sizes_needed
from nipype_power.methods.replication.influence import decisive_participants
from nipype_power.methods.replication.noncentral import EffectScale, Noncentral
from nipype_power.methods.replication.shrinkage import Posterior
from nipype_power.methods.resampling import generator
from nipype_power.options import RunOptions

REPLICATION_ALPHA = 0.05
_N_NOISE_MAPS = 100
NOISE_FEATURES = 2000
_DRAWS_FOR_CHANCE = 40
# Chosen on the tuning data of docs/validation/replication.md.
_PENALTY_PER_LOG_SIZE, _CLUSTER_SUPPORT = 0.2, 0.1


@dataclass(frozen=True)
class FindingForecast:
    """What to expect of one finding in new people from the same population.

    Attributes
    ----------
    expected : Estimate
        The finding's ``effect_size`` without the bias of selection, with a 95% interval.
    probability : float
        The chance that `replicate` confirms it in a study of the same size: a one-sided test of
        its members' mean at 0.05, corrected over all findings of this test.
    probability_alone : float
        The same, if it were the only finding to be tested.
    sample_size : int or None
        The participants at which ``probability`` reaches 80%. None if 100 times as many fall short.
    rests_on : tuple of int
        The one or two participants, by their place in the model, without whom less than half of the
        effect is left. Mostly empty.
    """

    expected: Estimate[float]
    probability: float
    probability_alone: float
    sample_size: int | None
    rests_on: tuple[int, ...]


@single_threaded_blas()
def forecast_findings(
    values: ArrayLike, model: GLMDesign, result: GLMResult, *, seed: int = RunOptions.seed
) -> list[FindingForecast]:
    """Estimate each finding's true effect, and its chance to replicate.

    Parameters
    ----------
    values : (rows, features) array
        What the model was fitted to.
    model : GLMDesign
        The effect that was tested.
    result : GLMResult
        From `regress` or `group_contrast`.
    seed : int
        Of the sign flips that stand in for the noise of new samples.

    Returns
    -------
    list of FindingForecast
        One for each of ``result.findings``. The result's own ``forecasts`` calls this function.
    """
    if not result.findings:
        return []
    features = as_matrix(values, "values", n_rows=len(model.tested))
    if features.shape[1] != len(result.partial_r):
        raise InputError(
            f"values has {features.shape[1]} features, and the result {len(result.partial_r)}. "
            "Give the data that were analyzed."
        )
    distribution = Noncentral.of(result)
    heights = distribution.height(result.robust_statistic).astype(np.float64)
    varying = np.flatnonzero(result.partial_r)
    posterior = Posterior.fit(
        heights[varying],
        distribution,
        _noise_maps(features, varying, model, seed),
        _independent_tests(result, len(varying)),
        generator(seed, "priors"),
    )
    weakest = min(np.abs(heights[finding.members]).min() for finding in result.findings)
    quantiles = cache(
        partial(posterior.quantiles, up_to=float(distribution.stabilize(weakest)) + 1)
    )

    expected, of_means, rests_on = [], [], []
    levels = (np.arange(_DRAWS_FOR_CHANCE) + 0.5) / _DRAWS_FOR_CHANCE
    for finding, penalty in zip(result.findings, _size_penalties(result), strict=True):
        mean, coherence = mean_and_coherence(features, finding.members, model)
        draws = posterior.draws(heights[finding.members], coherence, quantiles(penalty))
        expected.append(summarize(EffectScale.of(result, finding.members).effect(draws)))
        of_means.append(finding.sign * draws[(levels * len(draws)).astype(int)] / coherence)
        rests_on.append(decisive_participants(mean, model))

    noncentralities = np.array(of_means)
    chances = replication_chance(noncentralities, distribution, REPLICATION_ALPHA)
    alone = distribution.power(noncentralities, REPLICATION_ALPHA).mean(axis=1)
    sizes = sizes_needed(noncentralities, distribution, REPLICATION_ALPHA, model)
    return list(map(FindingForecast, expected, chances.tolist(), alone.tolist(), sizes, rests_on))


def _size_penalties(result: GLMResult) -> list[float]:
    """Return how far each finding's size speaks against a large effect.

    A feature's posterior knows only its own height. But a true effect near the threshold lifts its
    neighbors too, so a speck beside large findings owes more to noise than their members do.
    """
    sizes = np.array([len(finding.members) for finding in result.findings])
    penalties = _PENALTY_PER_LOG_SIZE * np.log(np.average(sizes, weights=sizes) / sizes)
    support = _CLUSTER_SUPPORT if result.inference in ("cluster", "tfce") else 0
    return np.round(penalties - support, 1).tolist()


def _noise_maps(features: Array, varying: Array, model: GLMDesign, seed: int) -> Array:
    """Return normal deviates with the noise's correlations, by flipping whole families."""
    some = varying[:: -(-len(varying) // NOISE_FEATURES)]
    values, whole_model = features[:, some], np.hstack([model.nuisance, model.directions])
    residuals = unit_residuals(values, whole_model, out=values)[0]
    n_tested = model.tested.shape[1]
    flipped = model.sign_flips(_N_NOISE_MAPS, seed).all()[:, None] * model.directions.T
    along = np.tensordot(flipped.astype(residuals.dtype), residuals, 1)
    along = divide(along, np.sqrt(np.mean(along**2, dtype=np.float64)))
    if n_tested > 1:
        along = Noncentral(np.inf, n_tested, True).deviate(np.linalg.norm(along, axis=1), 0)
    deviates = along.reshape(len(along), -1)
    return np.vstack([deviates, -deviates])


def _independent_tests(result: GLMResult, n_features: int) -> float:
    """Return the number of independent tests whose largest statistic is as large as the map's."""
    if not len(result.null_max_r):
        return n_features
    typical = to_statistic(np.abs(np.median(result.null_max_r)), result.df, result.numerator_df)
    if result.numerator_df > 1:
        p = special.fdtrc(result.numerator_df, result.df, typical)
    else:
        p = special.stdtr(result.df, -typical) * (2 if result.tail == "both" else 1)
    return float(np.clip(np.log(2) / max(p, 1e-300), 1, n_features))


def mean_and_coherence(features: Array, members: Array, model: GLMDesign) -> tuple[Array, float]:
    """Return the residuals of the members' mean, and its noise over that of a single member."""
    total, noise = np.zeros(len(features)), 0.0
    for part in slices(len(members), fitting(len(features) // 2)):
        unit, lengths = unit_residuals(features[:, members[part]], model.nuisance)
        total += unit @ lengths
        noise += lengths @ np.linalg.norm(_without_effect(unit, model), axis=0)
    coherence = np.linalg.norm(_without_effect(total, model)) / noise if noise else 1.0
    return total / len(members), float(np.clip(coherence, len(members) ** -0.5, 1))


def _without_effect(residuals: Array, model: GLMDesign) -> Array:
    return residuals - model.directions @ (model.directions.T @ residuals)


def summarize(draws: Array) -> Estimate[float]:
    """Return the mean of sorted, equally likely values, and their central 95%."""
    in_tail = len(draws) // 40
    return Estimate(float(draws.mean()), float(draws[in_tail]), float(draws[-1 - in_tail]))
