"""Gaussian smoothing of the voxels in a mask."""

from collections.abc import Callable

import numpy as np

from nipype_power.methods.arrays import Array

_FWHM_IN_SIGMAS = np.sqrt(8 * np.log(2))


def masked_smoother(mask: Array, fwhm_voxels: Array) -> Callable[[Array], Array]:
    """Return the function that smooths a volume and gives its values in the mask, in C order.

    As in SPM and nilearn, voxels outside the mask contribute. NaN counts as 0.

    Parameters
    ----------
    mask : (x, y, z) array of bool
    fwhm_voxels : (3,) array
    """
    from scipy import ndimage

    box = ndimage.find_objects(mask.astype(np.int8))[0]
    # One matrix an axis lets BLAS do the work, and only for the box around the mask.
    along_x, along_y, along_z = (
        ndimage.gaussian_filter1d(np.eye(length, dtype=np.float32), sigma, axis=0)[inside]
        if sigma
        else np.eye(length, dtype=np.float32)[inside]
        for length, sigma, inside in zip(
            mask.shape, fwhm_voxels / _FWHM_IN_SIGMAS, box, strict=True
        )
    )
    # Volumes are stored in Fortran order, so their transposes are contiguous.
    positions = np.ravel_multi_index(np.nonzero(mask[box]), mask[box].shape, order="F")

    def smooth(volume: Array) -> Array:
        if not np.isfinite(volume).all():
            volume = np.nan_to_num(volume, posinf=0, neginf=0)
        if not fwhm_voxels.any():
            return volume[box].ravel(order="F").take(positions)
        planes = np.tensordot(along_z, np.ascontiguousarray(volume.T), 1)
        return np.tensordot(along_y @ planes, along_x.T, 1).take(positions)

    return smooth
