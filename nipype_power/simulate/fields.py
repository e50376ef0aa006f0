"""A brain-shaped mask and smooth random fields inside it."""

import numpy as np
from scipy import ndimage

from nipype_power.io.spaces import VolumeSpace
from nipype_power.io.template import brain_space
from nipype_power.methods.arrays import Array

__all__ = ["brain_space", "smooth_fields"]


def smooth_fields(
    space: VolumeSpace, count: int, fwhm_mm: float, rng: np.random.Generator
) -> Array:
    """Return independent Gaussian fields of unit variance, of shape (count, features)."""
    sigma = fwhm_mm / np.sqrt(8 * np.log(2)) / space.grid.voxel_mm
    impulse = np.zeros(space.grid.shape)
    impulse[0, 0, 0] = 1
    spread = np.linalg.norm(ndimage.gaussian_filter(impulse, sigma, mode="wrap"))
    fields = np.empty((count, space.n_features), dtype=np.float32)
    for field in fields:
        white = rng.standard_normal(space.grid.shape, dtype=np.float32)
        field[:] = ndimage.gaussian_filter(white, sigma, mode="wrap")[space.mask] / spread
    return fields
