"""The singular value decomposition of a cross-block matrix, with signs fixed by a rule."""

import numpy as np

from nipype_power.methods.arrays import Array

_TIE = 1 - 1e-4


def decompose(cross_products: Array) -> tuple[Array, Array]:
    """Return the singular values and behavior saliences of R, given R R'.

    Each LV's largest behavior salience is positive; of equally large ones, the first.

    Parameters
    ----------
    cross_products : (..., measures, measures) array

    Returns
    -------
    singular_values : (..., measures) array, falling
    saliences : (..., measures, LVs) array
    """
    squares, vectors = np.linalg.eigh(cross_products)
    squares, vectors = squares[..., ::-1], vectors[..., ::-1]
    sizes = np.abs(vectors)
    leading = (sizes >= _TIE * sizes.max(axis=-2, keepdims=True)).argmax(axis=-2, keepdims=True)
    signs = np.sign(np.take_along_axis(vectors, leading, axis=-2))
    return np.sqrt(np.maximum(squares, 0)), vectors * signs


def fit(cross_block: Array) -> tuple[Array, Array, Array]:
    """Decompose R, of shape (measures, features), keeping the LVs within its rank.

    Returns
    -------
    singular_values : (LVs,) array
    behavior_saliences : (measures, LVs) array
    scaled_saliences : (LVs, features) array
        Brain saliences times singular values, in the precision of ``cross_block``.
    """
    double = cross_block.astype(np.float64)
    singular_values, saliences = decompose(double @ double.T)
    rounding = max(100 * float(np.finfo(cross_block.dtype).eps), 1e-7)
    kept = singular_values > rounding * singular_values[0]
    scaled = (saliences[:, kept].T @ double).astype(cross_block.dtype)
    return singular_values[kept], saliences[:, kept], scaled
