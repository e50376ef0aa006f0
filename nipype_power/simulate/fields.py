"""A brain-shaped mask, smooth random fields inside it, and runs made of them."""

from itertools import product
from pathlib import Path

import numpy as np
from isal import igzip
from nibabel.affines import apply_affine
from scipy import ndimage

from nipype_power.io.anatomy import template
from nipype_power.io.spaces import Space, VolumeSpace
from nipype_power.methods.arrays import Array

_N_FOR_VARIANCE = 200
_LOWEST_MM = -54


def brain_space(voxel_mm: float) -> VolumeSpace:
    """Return the MNI brain less its outer 2 mm, on a grid with a margin for fields that wrap."""
    box = template.ellipsoid_space(voxel_mm).grid
    mm = apply_affine(box.affine, np.moveaxis(np.indices(box.shape), 0, -1))
    mask = mm[..., 2] > _LOWEST_MM
    for corner in product((-2, 2), repeat=3):
        mask &= template.values_at(*template.mni_template(), mm + corner) > 0
    return VolumeSpace(mask, box)


def smooth_fields(space: Space, count: int, fwhm_mm: float, rng: np.random.Generator) -> Array:
    """Return independent Gaussian fields of unit variance, of shape (count, features)."""
    if not isinstance(space, VolumeSpace):
        # The variance differs from place to place, and is estimated from further fields.
        white = rng.standard_normal((count + _N_FOR_VARIANCE, space.n_features), dtype=np.float32)
        smoothed = space.smooth(white, fwhm_mm)
        return smoothed[:count] / smoothed[count:].std(axis=0)
    sigma = fwhm_mm / np.sqrt(8 * np.log(2)) / space.grid.voxel_mm
    impulse = np.zeros(space.grid.shape)
    impulse[0, 0, 0] = 1
    spread = np.linalg.norm(ndimage.gaussian_filter(impulse, sigma, mode="wrap"))
    fields = np.empty((count, space.n_features), dtype=np.float32)
    for field in fields:
        white = rng.standard_normal(space.grid.shape, dtype=np.float32)
        field[:] = ndimage.gaussian_filter(white, sigma, mode="wrap")[space.mask] / spread
    return fields


def write_run(path: Path, space: VolumeSpace, signals: Array, repetition_time: float) -> None:
    """Write (volumes, voxels) whole numbers as a 4-D image."""
    volumes = np.zeros((*space.grid.shape, len(signals)), dtype=np.int16)
    volumes[space.mask] = signals.T
    image = space.grid.image(volumes)
    image.header.set_zooms((*space.grid.voxel_mm, repetition_time))
    image.header.set_xyzt_units("mm", "sec")
    path.write_bytes(igzip.compress(image.to_bytes(), mtime=0))
