"""Brain and behavior scores of participants who had no part in the fit."""

import numpy as np

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.confounds import subset_correlations
from nipype_power.methods.folds import training_sets
from nipype_power.methods.pls.behavior_block import BehaviorBlock
from nipype_power.methods.pls.decomposition import fit
from nipype_power.methods.pls.model import Model


def held_out_scores(
    model: Model, block: BehaviorBlock, folds: Array, contrasts: Array | None, *, n_lvs: int
) -> Array:
    """Score each fold with the confounds, scaling and saliences of the other folds.

    The model holds residuals of the whole sample. That leaks nothing, since each fold's own fit
    absorbs whatever combination of the confounds was taken out before.

    Parameters
    ----------
    model : Model
        Of the one ``block``.
    block : BehaviorBlock
    folds : (people,) array of int
    contrasts : (effects, LVs) array or None
    n_lvs : int

    Returns
    -------
    (2, caller's rows, LVs) array
        Brain scores, then behavior scores.
    """
    trainings, (lengths,), n_features = training_sets(folds), model.lengths, model.brain.shape[1]
    if not all(trainings[:, cell.people].any(axis=1).all() for cell in block.cells):
        raise InputError("A whole group is one family, so it cannot be held out. Set n_folds to 0.")
    patterns = np.zeros((len(trainings), n_lvs, n_features), dtype=model.brain.dtype)
    saliences = np.zeros((len(trainings), len(model.design), n_lvs))
    for fold, cross_block in enumerate(_cross_blocks(model, block, trainings)):
        found = fit(cross_block, contrasts)
        rank = min(n_lvs, len(found.singular_values))
        patterns[fold, :rank] = found.brain_saliences[:rank]
        saliences[fold, :, :rank] = found.design_saliences[:, :rank]
    by_cell = saliences.reshape(len(trainings), len(block.cells), -1, n_lvs)
    scores = np.zeros((2, len(block.behavior), n_lvs))
    for number, cell in enumerate(block.cells):
        weights = patterns if lengths is None else patterns * lengths[number]
        projections = weights.reshape(-1, n_features) @ model.brain[cell.prepared].T
        projections = projections.astype(np.float64).reshape(len(trainings), n_lvs, -1)
        for fold, training in enumerate(trainings[:, cell.people]):
            if training.all():
                continue
            brain = cell.confounds.remove_fitted_on(training, projections[fold].T)
            measures = cell.confounds.remove_fitted_on(training, block.behavior[cell.rows])
            if lengths is not None:
                measures = divide(measures, measures[training].std(axis=0))
            both = np.stack([brain, measures @ by_cell[fold, number]])
            scores[:, cell.rows[~training]] = both[:, ~training]
    return scores


def _cross_blocks(model: Model, block: BehaviorBlock, trainings: Array) -> Array:
    parts = []
    for cell in block.cells:
        brain, measures = model.brain[cell.prepared], block.behavior[cell.rows]
        subsets = trainings[:, cell.people]
        if block.association == "correlation":
            parts.append(subset_correlations(brain, measures, cell.confounds, subsets))
            continue
        weights = np.zeros((len(subsets), *measures.T.shape), dtype=brain.dtype)
        for weight, rows in zip(weights, subsets, strict=True):
            weight[:, rows] = block.weights(cell.confounds[rows], measures[rows]).T
        parts.append(weights @ brain)
    return np.concatenate(parts, axis=1)
