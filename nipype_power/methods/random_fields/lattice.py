"""Checks on a voxel lattice's mask and on widths along its axes."""

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array


def as_mask(mask: ArrayLike, n_voxels: int | None = None) -> Array:
    """Return a 3-D boolean mask, cropped to its voxels, whose order stays the same."""
    inside = np.asarray(mask, dtype=bool)
    if inside.ndim != 3 or not inside.any():
        raise InputError(f"The mask must be 3-D and not empty; its shape is {inside.shape}.")
    if n_voxels is not None and n_voxels != np.count_nonzero(inside):
        raise InputError(
            f"The mask has {inside.sum()} voxels but the data have {n_voxels}. "
            "Give one value for each voxel of the mask."
        )
    spans = (np.flatnonzero(inside.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1)))
    return inside[tuple(slice(span[0], span[-1] + 1) for span in spans)]


def per_axis(widths: ArrayLike, name: str = "fwhm") -> Array:
    """Return one positive width for each of three axes, from one or three."""
    values = np.asarray(widths, dtype=np.float64).ravel()
    if len(values) not in (1, 3) or not (np.isfinite(values) & (values > 0)).all():
        raise InputError(f"{name} must be one or three positive numbers, not {values.tolist()}.")
    return values * np.ones(3)
