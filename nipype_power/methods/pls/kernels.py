"""The compiled inner loop of the PLS bootstrap."""

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.compiled import kernel


@kernel
def scale_and_accumulate(
    products: Array, squares: Array, observed: Array, floor: float, moments: Array
) -> None:
    """Turn each draw's covariances into correlations, in place, and sum their deviations.

    Parameters
    ----------
    products : (1 + LVs, draws, features) array
        Each draw's feature means, then its covariances with each LV's composite.
    squares : (draws, features) array
        Each draw's mean squares; overwritten.
    observed : (LVs, features) array
    floor : float
        A variance below this share of the mean square is rounding, and gives a correlation of 0.
    moments : (2, LVs, features) array
        Receives the sums of the deviations from ``observed`` and of their squares.
    """
    zero, one = squares.dtype.type(0), squares.dtype.type(1)
    for draw in range(len(squares)):
        mean, scale = products[0, draw], squares[draw]
        for feature in range(len(scale)):
            variance = scale[feature] - mean[feature] * mean[feature]
            varies = variance > floor * scale[feature]
            scale[feature] = one / np.sqrt(variance) if varies else zero
        for lv in range(len(observed)):
            salience, center = products[1 + lv, draw], observed[lv]
            total, total_square = moments[0, lv], moments[1, lv]
            for feature in range(len(scale)):
                salience[feature] *= scale[feature]
                deviation = salience[feature] - center[feature]
                total[feature] += deviation
                total_square[feature] += deviation * deviation
