"""Behavior PLS: the brain patterns that correlate most with a set of measures."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, as_matrix, correlate, divide
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.folds import make_folds
from nipype_power.methods.parallel import Progress, no_progress, single_threaded_blas, stage
from nipype_power.methods.pls.bootstrap import bootstrap_saliences
from nipype_power.methods.pls.cross_validation import held_out_scores
from nipype_power.methods.pls.decomposition import fit
from nipype_power.methods.pls.permutation import permutation_null
from nipype_power.methods.resampling import (
    bootstraps,
    percentile_interval,
    permutation_p,
    permutations,
)
from nipype_power.options import BehaviorPLSOptions, RunOptions


@dataclass(frozen=True)
class BehaviorPLSResult:
    """Latent variables (LVs), strongest first. Whatever was not computed is NaN.

    Attributes
    ----------
    singular_values, p_values : (LVs,) arrays
    brain_saliences : (features, LVs) array
    behavior_saliences : (measures, LVs) array
    bootstrap_ratios, standard_errors : (features, LVs) arrays
        Salience times singular value, over its standard error. A ratio is not a z score.
    p_fwe : (features, LVs) array
        Family-wise p of each salience, within its LV.
    brain_scores, behavior_scores : (participants, LVs) arrays
        The data, less the confounds, times the saliences.
    composite_scores : (participants, LVs) array
        The z-scored measures times their saliences, which unlike ``behavior_scores`` does not
        depend on the measures' units.
    correlations : (measures, LVs) array
        Of each measure with the brain scores. Circular: large even without an effect.
    correlation_intervals : (2, measures, LVs) array
    in_sample_r, held_out_r : (LVs,) arrays
        Correlation of brain scores with the composite scores: circular, and
        cross-validated.
    held_out_brain_scores, held_out_behavior_scores : (participants, LVs) arrays
    """

    singular_values: Array
    p_values: Array
    brain_saliences: Array
    behavior_saliences: Array
    bootstrap_ratios: Array
    standard_errors: Array
    p_fwe: Array
    brain_scores: Array
    behavior_scores: Array
    composite_scores: Array
    correlations: Array
    correlation_intervals: Array
    in_sample_r: Array
    held_out_r: Array
    held_out_brain_scores: Array
    held_out_behavior_scores: Array

    @property
    def covariance_explained(self) -> Array:
        """Each LV's share of the summed squared singular values."""
        return self.singular_values**2 / np.sum(self.singular_values**2)


@single_threaded_blas()
def behavior_pls(
    brain: ArrayLike,
    behavior: ArrayLike,
    *,
    confounds: ArrayLike | None = None,
    sites: ArrayLike | None = None,
    families: ArrayLike | None = None,
    n_permutations: int = BehaviorPLSOptions.n_permutations,
    n_bootstraps: int = BehaviorPLSOptions.n_bootstraps,
    n_folds: int = BehaviorPLSOptions.n_folds,
    confidence: float = BehaviorPLSOptions.confidence,
    intervals: bool = BehaviorPLSOptions.intervals,
    fwe_map: bool = BehaviorPLSOptions.fwe_map,
    permutation_indices: ArrayLike | None = None,
    bootstrap_indices: ArrayLike | None = None,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    progress: Progress = no_progress,
) -> BehaviorPLSResult:
    """Decompose the partial correlations of the measures with the features.

    Parameters
    ----------
    brain : (participants, features) array
    behavior : (participants,) or (participants, measures) array
    confounds : (participants, columns) array, optional
        Numeric; refitted in each permutation and fold.
    sites : (participants,) array of labels, optional
        Site means are removed, and permutations stay within a site.
    families : (participants,) array of labels, optional
        Permutations, bootstrap draws and folds keep families whole.
    n_permutations, n_bootstraps, n_folds, confidence, intervals, fwe_map
        See `BehaviorPLSOptions`.
    permutation_indices, bootstrap_indices : (resamples, participants) arrays of int, optional
        Row numbers to use in place of random ones. Permutations reorder the behavior.
    seed, num_threads
        See `RunOptions`.
    progress : callable, optional
        Receives the share of the work that is done.

    Returns
    -------
    BehaviorPLSResult
    """
    BehaviorPLSOptions(
        n_permutations=n_permutations,
        n_bootstraps=n_bootstraps,
        n_folds=n_folds,
        confidence=confidence,
    )
    RunOptions(seed=seed, num_threads=num_threads)
    features = as_matrix(brain, "brain")
    n_rows = len(features)
    model = Confounds.of(n_rows, confounds, sites)
    measures, measure_lengths = model.standardize_behavior(behavior)
    residuals, lengths = model.standardize(features)
    if not lengths.any():
        raise InputError("No feature varies across participants. Check the images and the mask.")
    orders = permutations(
        n_rows,
        n_permutations,
        seed=seed,
        sites=sites,
        families=families,
        indices=permutation_indices,
    )
    draws = bootstraps(
        n_rows,
        n_bootstraps,
        seed=seed,
        families=families,
        varying=measures,
        indices=bootstrap_indices,
    )

    singular_values, saliences, scaled = fit(measures.T.astype(residuals.dtype) @ residuals)
    n_lvs = len(singular_values)
    brain_saliences = scaled / singular_values[:, None]
    brain_scores = residuals @ (brain_saliences * lengths).T.astype(residuals.dtype)
    brain_scores = brain_scores + brain_saliences @ features.mean(axis=0, dtype=np.float64)
    adjusted = measures * measure_lengths + as_matrix(behavior, "behavior").mean(axis=0)

    held_out = np.full((2, n_rows, n_lvs), np.nan)
    if n_folds:
        folds = make_folds(n_rows, n_folds, seed=seed, strata=sites, families=families)
        held_out[:] = held_out_scores(residuals, lengths, measures, model, folds, n_lvs=n_lvs)

    null_values, null_maxima = permutation_null(
        residuals,
        measures,
        model,
        orders,
        n_lvs=n_lvs,
        maxima=fwe_map,
        num_threads=num_threads,
        progress=stage(progress, 0, 0.25),
    )
    errors = np.full(scaled.shape, np.nan)
    limits = np.full((2, *saliences.shape), np.nan)
    if draws.count:
        errors, drawn = bootstrap_saliences(
            residuals,
            measures,
            saliences,
            scaled,
            draws,
            brain_lengths=lengths if intervals else None,
            num_threads=num_threads,
            progress=stage(progress, 0.25, 1),
        )
        if intervals:
            limits = percentile_interval(drawn, confidence)

    return BehaviorPLSResult(
        singular_values=singular_values,
        p_values=np.array(list(map(permutation_p, singular_values, null_values.T))),
        brain_saliences=brain_saliences.T,
        behavior_saliences=saliences,
        bootstrap_ratios=divide(scaled, errors).T,
        standard_errors=errors.T,
        p_fwe=np.array(list(map(permutation_p, np.abs(scaled), null_maxima.T))).T,
        brain_scores=brain_scores,
        behavior_scores=adjusted @ saliences,
        composite_scores=measures @ saliences * np.sqrt(n_rows),
        correlations=correlate(measures[..., None], brain_scores[:, None]),
        correlation_intervals=limits,
        in_sample_r=correlate(measures @ saliences, brain_scores),
        held_out_r=correlate(*held_out),
        held_out_brain_scores=held_out[0],
        held_out_behavior_scores=held_out[1],
    )
