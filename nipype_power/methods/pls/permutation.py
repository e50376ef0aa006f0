"""The permutation null of singular values and of the largest salience."""

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.max_statistic import max_correlation
from nipype_power.methods.parallel import Progress, map_blocks, no_progress, slices
from nipype_power.methods.pls.decomposition import decompose
from nipype_power.methods.resampling import Draws


def permutation_null(
    brain: Array,
    behavior: Array,
    confounds: Confounds,
    orders: Draws,
    *,
    n_lvs: int,
    maxima: bool,
    num_threads: int = 1,
    progress: Progress = no_progress,
) -> tuple[Array, Array]:
    """Refit confounds and saliences under each permutation of the behavior's residuals.

    Parameters
    ----------
    brain, behavior : (rows, features) and (rows, measures) arrays
        From `Confounds.standardize`.
    confounds : Confounds
    orders : Draws
    n_lvs : int
    maxima : bool
        Whether to find the largest saliences too, which takes a pass over all features.

    Returns
    -------
    singular_values, max_saliences : (permutations, LVs) arrays
        The second has no rows unless ``maxima`` is set.
    """
    n_rows, n_measures = behavior.shape
    empty = np.empty((0, n_lvs), dtype=brain.dtype)
    singular_values, max_saliences = [empty], [empty]
    if not orders.count:
        return empty, empty
    # R R' = Y' (Z Z') Y, so with the Gram matrix a permutation costs nothing per feature.
    gram = np.zeros((n_rows, n_rows))
    blocks = (brain[:, features] for features in slices(brain.shape[1]))
    for part in map_blocks(lambda block: block @ block.T, blocks, num_threads=num_threads):
        gram += part
    for order in orders.blocks(progress):
        flat, _ = confounds.standardize(behavior[order.T].reshape(n_rows, -1))
        shuffled = flat.reshape(n_rows, -1, n_measures).transpose(1, 0, 2)
        projected = (gram @ flat).reshape(n_rows, -1, n_measures).transpose(1, 0, 2)
        values, saliences = decompose(shuffled.transpose(0, 2, 1) @ projected)
        singular_values.append(values[:, :n_lvs].astype(brain.dtype))
        if maxima:
            composites = (shuffled @ saliences[..., :n_lvs]).transpose(0, 2, 1).reshape(-1, n_rows)
            largest = max_correlation(composites, brain, num_threads=num_threads)
            max_saliences.append(largest.reshape(-1, n_lvs))
    return np.concatenate(singular_values), np.concatenate(max_saliences)
