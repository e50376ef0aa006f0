"""The largest correlation in the map under each permutation: the null for FWE control."""

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.parallel import map_blocks, slices
from nipype_power.options.base import Tail

_FEATURES_PER_TILE = 512  # keeps a permutations × features product in cache


def directed(values: Array, tail: Tail) -> Array:
    """Return the values so that larger means more extreme in the tested direction."""
    return {"both": np.abs, "positive": np.positive, "negative": np.negative}[tail](values)


def max_correlation(
    tested: Array,
    brain: Array,
    *,
    nuisance: Array | None = None,
    tail: Tail = "both",
    num_threads: int = 1,
) -> Array:
    """Return each regressor's most extreme (partial) correlation with any feature.

    Parameters
    ----------
    tested : (draws, rows) array
        One regressor a draw.
    brain : (rows, features) array
        Columns of length 1.
    nuisance : (columns, draws, rows) array, optional
        For each draw, orthonormal regressors to partial out, orthogonal to the tested one.
    tail : {"both", "positive", "negative"}
    num_threads : int

    Returns
    -------
    (draws,) array, in the precision of ``brain``
    """
    regressors = tested[None] if nuisance is None else np.concatenate([tested[None], nuisance])
    stacked = regressors.reshape(-1, len(brain)).astype(brain.dtype)
    rounding = np.finfo(brain.dtype).eps

    def most_extreme(features: slice) -> Array:
        block = brain[:, features]
        best = np.full(len(tested), -np.inf, dtype=brain.dtype)
        for tile in slices(block.shape[1], _FEATURES_PER_TILE):
            products = (stacked @ block[:, tile]).reshape(*regressors.shape[:2], -1)
            correlations = products[0]
            if len(products) > 1:
                left = 1 - np.einsum("kij,kij->ij", products[1:], products[1:])
                correlations /= np.sqrt(np.maximum(left, rounding, out=left), out=left)
            if tail != "negative":
                np.maximum(best, correlations.max(axis=1), out=best)
            if tail != "positive":
                np.maximum(best, -correlations.min(axis=1), out=best)
        return best

    maxima = map_blocks(most_extreme, slices(brain.shape[1]), num_threads=num_threads)
    return np.max(list(maxima), axis=0)
