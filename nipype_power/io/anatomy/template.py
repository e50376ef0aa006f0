"""The MNI brain that comes with nilearn, and whether a volume lies in its space."""

import importlib.util
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import nibabel as nib
import numpy as np
from isal import igzip

from nipype_power.io.images.volumes import Grid
from nipype_power.io.spaces import VolumeSpace
from nipype_power.methods.arrays import Array

_FIELD_OF_VIEW_MM = np.array([156, 188, 148])
_CENTER_MM = np.array([0, -18, 14])
_TALAIRACH, _MNI = 3, 4  # NIfTI's codes
_MNI_BOXES_MM = np.array(
    [
        [[-78, -112, -50], [78, 76, 85]],  # SPM until version 8
        [[-78, -112, -70], [78, 76, 85]],  # SPM12
        [[-90, -126, -72], [90, 90, 108]],  # FSL
        [[-96, -132, -78], [96, 96, 114]],  # ICBM 2009c, as in fMRIPrep
        [[-98, -134, -72], [98, 98, 116]],  # ICBM 2009a
    ]
)
_SMALLEST_DICE = 0.9  # the template at 90% of its size, like a typical head's brain, gives 0.84


def package_folder(name: str) -> Path:
    """Return where a package is installed, without the time that importing it takes."""
    package = importlib.util.find_spec(name)
    if package is None or package.origin is None:
        raise ModuleNotFoundError(f"{name} is not installed.")
    return Path(package.origin).parent


@cache
def mni_template() -> tuple[Array, Array]:
    """Return the T1 image of ICBM 152 (2009a), which is 0 outside the brain, and its affine."""
    name = "datasets/data/mni_icbm152_t1_tal_nlin_sym_09a_converted.nii.gz"
    image = nib.Nifti1Image.from_bytes(
        igzip.decompress((package_folder("nilearn") / name).read_bytes())
    )
    return np.asarray(image.dataobj), image.affine


def values_at(volume: Array, affine: Array, mm: Array, fill: float = 0) -> Array:
    """Return the values of the voxels nearest to (..., 3) places, and ``fill`` beyond the grid."""
    voxels = np.floor(nib.affines.apply_affine(np.linalg.inv(affine), mm) + 0.5).astype(int)
    inside = ((voxels >= 0) & (voxels < volume.shape)).all(axis=-1)
    values = np.full(inside.shape, fill, dtype=volume.dtype)
    values[inside] = volume[*voxels[inside].T]
    return values


def values_on_grid(
    volume: Array, to_voxels: Array, steps: Sequence[Array], fill: float = 0
) -> Array:
    """Do as `values_at`, but faster, for all the places where three axes' ``steps`` cross.

    ``to_voxels`` is the affine from those places to the volume's voxels.
    """
    axes, voxels = np.ix_(*steps), []
    for row, size in zip(to_voxels, volume.shape, strict=False):
        # Without the zero terms, an index varies along one axis only, unless the grid is oblique.
        place = row[3] + sum(slope * axis for slope, axis in zip(row, axes, strict=False) if slope)
        voxels.append(np.floor(place + 0.5).astype(int).clip(-1, size) + 1)
    return np.pad(volume, 1, constant_values=fill)[*voxels]


def is_in_mni(space: VolumeSpace) -> bool:
    """Tell whether the header says MNI, or else the grid or the mask's outline is a template's.

    Most programs write no more than "aligned" into the header.
    """
    grid = space.grid
    if grid.sform_code == _MNI:
        return True
    if (np.abs(grid.affine[:3, :3]) > 1e-3).sum() > 3:  # oblique, as acquired
        return False
    corners = nib.affines.apply_affine(grid.affine, [[0, 0, 0], np.subtract(grid.shape, 1)])
    distances = np.abs(np.sort(corners, axis=0) - _MNI_BOXES_MM).max(axis=(1, 2))
    if grid.sform_code != _TALAIRACH and distances.min() <= grid.voxel_mm.max():
        return True
    brain = mni_brain_on(grid)
    if brain.sum() * grid.voxel_mm.prod() < 0.8 * np.count_nonzero(mni_template()[0]):
        return False
    return bool(2 * (brain & space.mask).sum() >= _SMALLEST_DICE * (brain.sum() + space.n_features))


def mni_brain_on(grid: Grid) -> Array:
    """Return which voxels of a grid have their center in the template's brain."""
    template, affine = mni_template()
    steps = [np.arange(size) for size in grid.shape]
    return values_on_grid(template, np.linalg.solve(affine, grid.affine), steps) > 0


def ellipsoid_space(voxel_mm: float) -> VolumeSpace:
    """Return an ellipsoid of about the size and place of a brain in MNI space."""
    shape = np.ceil(_FIELD_OF_VIEW_MM / voxel_mm).astype(int)
    middle = (shape - 1) / 2
    affine = np.diag([voxel_mm] * 3 + [1.0])
    affine[:3, 3] = _CENTER_MM - middle * voxel_mm
    offsets = (np.moveaxis(np.indices(shape), 0, -1) - middle) * voxel_mm
    mask = ((offsets / (0.45 * _FIELD_OF_VIEW_MM)) ** 2).sum(axis=-1) <= 1
    return VolumeSpace(mask, Grid(tuple(shape.tolist()), affine))
