"""A brain-shaped mask and smooth random fields inside it."""

import numpy as np
from scipy import ndimage

from nipype_power.io.spaces import VolumeSpace
from nipype_power.io.volumes import Grid
from nipype_power.methods.arrays import Array

_FIELD_OF_VIEW_MM = np.array([156, 188, 148])
_CENTER_MM = np.array([0, -18, 14])


def brain_space(voxel_mm: float) -> VolumeSpace:
    """Return an ellipsoid of about the size and place of a brain in MNI space."""
    shape = np.ceil(_FIELD_OF_VIEW_MM / voxel_mm).astype(int)
    middle = (shape - 1) / 2
    affine = np.diag([voxel_mm] * 3 + [1.0])
    affine[:3, 3] = _CENTER_MM - middle * voxel_mm
    offsets = (np.moveaxis(np.indices(shape), 0, -1) - middle) * voxel_mm
    mask = ((offsets / (0.45 * _FIELD_OF_VIEW_MM)) ** 2).sum(axis=-1) <= 1
    return VolumeSpace(mask, Grid(tuple(shape.tolist()), affine))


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
