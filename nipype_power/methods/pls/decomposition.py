"""The singular value decomposition of a cross-block matrix, with signs fixed by a rule."""

from typing import NamedTuple

import numpy as np

from nipype_power.methods.arrays import Array, divide

_TIE = 1 - 1e-4


def decompose(cross_products: Array) -> tuple[Array, Array]:
    """Return the singular values and design saliences of R, given R R'.

    Each LV's largest design salience is positive; of equally large ones, the first.

    Parameters
    ----------
    cross_products : (..., effects, effects) array

    Returns
    -------
    singular_values : (..., effects) array, falling
    saliences : (..., effects, LVs) array
    """
    squares, vectors = np.linalg.eigh(cross_products)
    squares, vectors = squares[..., ::-1], vectors[..., ::-1]
    sizes = np.abs(vectors)
    leading = (sizes >= _TIE * sizes.max(axis=-2, keepdims=True)).argmax(axis=-2, keepdims=True)
    signs = np.sign(np.take_along_axis(vectors, leading, axis=-2))
    return np.sqrt(np.maximum(squares, 0)), vectors * signs


class Decomposition(NamedTuple):
    """The latent variables (LVs) of a cross-block matrix.

    Attributes
    ----------
    singular_values : (LVs,) array
    design_saliences : (effects, LVs) array
    scaled_saliences : (LVs, features) array
        Brain saliences times singular values, in the precision of the matrix.
    """

    singular_values: Array
    design_saliences: Array
    scaled_saliences: Array

    @property
    def brain_saliences(self) -> Array:
        """Patterns of length 1, of shape (LVs, features)."""
        return divide(self.scaled_saliences, self.singular_values[:, None])


def fit(cross_block: Array, contrasts: Array | None = None) -> Decomposition:
    """Decompose R, of shape (effects, features), keeping the LVs within its rank.

    Given ``contrasts``, of shape (effects, LVs) and length 1, take the place of the fitted design
    saliences: that is non-rotated PLS.
    """
    double = cross_block.astype(np.float64)
    if contrasts is None:
        singular_values, saliences = decompose(double @ double.T)
        rounding = max(100 * float(np.finfo(cross_block.dtype).eps), 1e-7)
        contrasts = saliences[:, singular_values > rounding * singular_values[0]]
    scaled = contrasts.T @ double
    return Decomposition(
        np.linalg.norm(scaled, axis=1), contrasts, scaled.astype(cross_block.dtype)
    )
