"""A stand-in for a brain mask, where there are no images."""

import numpy as np

from nipype_power.io.spaces import VolumeSpace
from nipype_power.io.volumes import Grid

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
