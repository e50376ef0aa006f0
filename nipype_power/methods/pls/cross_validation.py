"""Brain and behavior scores of participants who had no part in the fit."""

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.confounds import Confounds, subset_correlations
from nipype_power.methods.folds import training_sets
from nipype_power.methods.pls.decomposition import fit


def held_out_scores(
    brain: Array,
    brain_lengths: Array,
    behavior: Array,
    confounds: Confounds,
    folds: Array,
    *,
    n_lvs: int,
) -> tuple[Array, Array]:
    """Score each fold with the confounds, scaling and saliences of the other folds.

    The inputs are residuals of the whole sample. That leaks nothing, since each fold's own fit
    absorbs whatever combination of the confounds was taken out before.

    Parameters
    ----------
    brain, brain_lengths : (rows, features) and (features,) arrays
        From `Confounds.standardize`.
    behavior : (rows, measures) array
    confounds : Confounds
    folds : (rows,) array of int
    n_lvs : int

    Returns
    -------
    brain_scores, behavior_scores : (rows, LVs) arrays
    """
    trainings = training_sets(folds)
    brain_saliences = np.zeros((len(trainings), n_lvs, brain.shape[1]), dtype=brain.dtype)
    behavior_scores = np.zeros((len(brain), n_lvs))
    cross_blocks = subset_correlations(brain, behavior, confounds, trainings)
    for training, cross_block, weights in zip(
        trainings, cross_blocks, brain_saliences, strict=True
    ):
        values, saliences, scaled = fit(cross_block)
        rank = min(n_lvs, len(values))
        weights[:rank] = (scaled / values[:, None])[:rank] * brain_lengths
        residuals = confounds.remove_fitted_on(training, behavior)
        z_scores = divide(residuals[~training], residuals[training].std(axis=0))
        behavior_scores[~training, :rank] = z_scores @ saliences[:, :rank]
    projections = (brain_saliences.reshape(-1, brain.shape[1]) @ brain.T).astype(np.float64)
    brain_scores = np.zeros_like(behavior_scores)
    for training, scores in zip(trainings, projections.reshape(-1, n_lvs, len(brain)), strict=True):
        brain_scores[~training] = confounds.remove_fitted_on(training, scores.T)[~training]
    return brain_scores, behavior_scores
