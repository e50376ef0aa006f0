"""Whether a finding rests on one or two participants."""

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.confounds import orthonormal
from nipype_power.methods.linear_model import GLMDesign

_MOST = 2
_KEPT = 0.5
_PROPORTION_WORTH_A_REFIT = 0.25  # of the effect, that the strongest participants supply


def decisive_participants(residuals: Array, model: GLMDesign) -> tuple[int, ...]:
    """Return the one or two participants without whom less than half of the effect is left.

    Losing significance would be no criterion: any finding near the threshold loses it without its
    two best participants.

    Parameters
    ----------
    residuals : (rows,) array
        The finding's mean, in the model without the effect.
    model : GLMDesign
        The effect that was tested.
    """
    n_people = len(model.families)
    along = model.directions.T @ residuals
    support = (residuals * (model.directions @ along)).reshape(-1, n_people).sum(axis=0)
    strongest = np.argsort(-support)[:_MOST]
    if support[strongest].sum() <= _PROPORTION_WORTH_A_REFIT * support.sum():
        return ()
    whole = np.linalg.norm(along) / np.linalg.norm(residuals)
    for count in range(1, _MOST + 1):
        kept = np.tile(~np.isin(np.arange(n_people), strongest[:count]), model.n_values)
        nuisance = orthonormal(model.nuisance[kept], scale=1)
        columns = np.column_stack([residuals, model.directions @ along])[kept]
        lengths = np.linalg.norm(columns, axis=0)
        columns -= nuisance @ (nuisance.T @ columns)
        left = np.linalg.norm(columns, axis=0)
        left[left < 1e-6 * lengths] = 0
        if divide(columns[:, 0] @ columns[:, 1], left.prod()) < _KEPT * whole:
            return tuple(strongest[:count].tolist())
    return ()
