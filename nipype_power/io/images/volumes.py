"""Volumes on a common voxel grid."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel import orientations

from nipype_power.errors import InputError
from nipype_power.io.images.files import Image, companions, open_image, read_values, stored_values
from nipype_power.io.images.masks import selected_by
from nipype_power.methods.arrays import Array

_GRID_TOLERANCE = 0.01  # voxels; affines are stored rounded
_ALIGNED = 2  # NIfTI's code for a space that is not specified further
_MM_PER_UNIT = {1: 1000, 3: 0.001}  # NIfTI's codes for meters and microns
_LARGEST_VOXEL_MM = 100
_AFNI_SPACES = {"ORIG": 1, "TLRC": 3, "MNI": 4}


@dataclass(frozen=True)
class Grid:
    """A voxel grid: its shape, its (4, 4) voxel-to-mm affine and NIfTI's codes for its space."""

    shape: tuple[int, ...]
    affine: Array
    sform_code: int = _ALIGNED
    qform_code: int = 0

    @classmethod
    def of(cls, image: Image) -> "Grid":
        """Return the grid of an opened volume."""
        path = image.get_filename()
        if not isinstance(image, nib.spatialimages.SpatialImage):
            raise InputError(f"{path} is not a volume. Give a NIfTI, Analyze or AFNI image.")
        if not np.isfinite(image.affine).all() or not np.linalg.det(image.affine):
            raise InputError(f"{path} has no valid affine in its header. Create it again.")
        shape = tuple(map(int, (*image.shape, 1, 1)[:3]))
        if isinstance(image.header, nib.brikhead.AFNIHeader):
            return cls(shape, image.affine, _AFNI_SPACES.get(image.header.get_space(), _ALIGNED))
        if not isinstance(image.header, nib.Nifti1Header):
            return cls(shape, image.affine)
        sform_code, qform_code = int(image.header["sform_code"]), int(image.header["qform_code"])
        return cls(shape, _in_mm(image), sform_code or qform_code or _ALIGNED, qform_code)

    @property
    def voxel_mm(self) -> Array:
        """Length of a voxel along each axis."""
        return nib.affines.voxel_sizes(self.affine)

    def reorientation_from(self, other: "Grid") -> Array | None:
        """Return the flips and axis swaps that turn another grid into this one, if any do."""
        if self.shape == other.shape and np.array_equal(self.affine, other.affine):
            return np.array([[0, 1], [1, 1], [2, 1]])
        change = orientations.ornt_transform(
            orientations.io_orientation(other.affine), orientations.io_orientation(self.affine)
        )
        shape = tuple(other.shape[axis] for axis in np.argsort(change[:, 0]))
        affine = other.affine @ orientations.inv_ornt_aff(change, other.shape)
        corners = np.array(list(np.ndindex(2, 2, 2))) * self.shape
        moved = nib.affines.apply_affine(np.linalg.solve(self.affine, affine), corners)
        same = shape == self.shape and np.abs(moved - corners).max() < _GRID_TOLERANCE
        return change if same else None

    def image(self, volume: Array) -> nib.Nifti1Image:
        """Return an array as an image on this grid, with a fresh header."""
        image = nib.Nifti1Image(volume, self.affine)
        image.set_sform(self.affine, self.sform_code)
        image.set_qform(self.affine, self.qform_code)
        image.header.set_xyzt_units("mm")
        return image

    def __str__(self) -> str:
        origin = ", ".join(f"{value:g}" for value in self.affine[:3, 3].round(2))
        size = "×".join(f"{value:.3g}" for value in self.voxel_mm)
        return f"{'×'.join(map(str, self.shape))} voxels of {size} mm from ({origin})"


def _in_mm(image: Image) -> Array:
    """Return a NIfTI image's affine in mm."""
    scale = _MM_PER_UNIT.get(int(image.header["xyzt_units"]) % 8, 1)
    if scale * nib.affines.voxel_sizes(image.affine).min() > _LARGEST_VOXEL_MM:
        scale = 1  # voxels of 2 m: the unit is what is wrong
    return np.diag([scale, scale, scale, 1]) @ image.affine


def count_volumes(image: Image) -> int:
    """Return how many 3-D volumes an opened image holds."""
    return math.prod(image.shape[3:])


def check_grid(image: Image, grid: Grid) -> Array:
    """Return the reorientation that puts an opened image on the grid, or raise `InputError`."""
    own = Grid.of(image)
    change = grid.reorientation_from(own)
    if change is None:
        raise InputError(
            f"{image.get_filename()} is on another grid ({own}) than the other images ({grid}). "
            "Resample all images to one grid."
        )
    return change


def read_volumes(image: Image, grid: Grid, dtype: type = np.float32) -> Array:
    """Return an opened image as an (x, y, z, volumes) array in the orientation of the grid."""
    change = check_grid(image, grid)
    values = read_values(image, dtype).reshape(*Grid.of(image).shape, -1, order="F")
    return orientations.apply_orientation(values, change)


def iter_volumes(image: Image, grid: Grid) -> Iterator[Array]:
    """Yield what `read_volumes` returns one 3-D volume at a time, holding no more than that."""
    if count_volumes(image) == 1:
        yield read_volumes(image, grid)[..., 0]
        return
    change = check_grid(image, grid)
    with stored_values(image) as values:
        for index in np.ndindex(image.shape[:2:-1]):
            volume = np.asarray(values[(..., *index[::-1])], dtype=np.float32)
            yield orientations.apply_orientation(volume, change)


def states_orientation(image: Image) -> bool:
    """Tell whether a volume's files say which side is left."""
    if isinstance(image.header, nib.Nifti1Header):
        return bool(image.header["sform_code"] or image.header["qform_code"])
    if isinstance(image.header, nib.AnalyzeHeader):
        return any(path.suffix == ".mat" for path in companions(image.get_filename()))
    return True


def read_on_grid(path: str | Path, grid: Grid) -> tuple[Array, bool]:
    """Read a mask or label image onto a grid, by nearest neighbor if its own grid differs.

    Returns
    -------
    volume : array of the grid's shape
        0 where the image has NaN or does not reach.
    resampled : bool
    """
    volume, own = read_volume(path)
    return resample_labels(np.nan_to_num(volume), own, grid), grid.reorientation_from(own) is None


def read_volume(path: str | Path) -> tuple[Array, Grid]:
    """Read a 3-D image on its own grid."""
    image = open_image(path)
    grid = Grid.of(image)
    if count_volumes(image) != 1:
        raise InputError(f"{path} holds {count_volumes(image)} volumes. Give a 3-D image.")
    return read_volumes(image, grid)[..., 0], grid


def resample_labels(volume: Array, own: Grid, grid: Grid) -> Array:
    """Put a volume from its ``own`` grid on another by nearest neighbor, with 0 beyond it."""
    if (change := grid.reorientation_from(own)) is not None:
        return orientations.apply_orientation(volume, change)
    from scipy import ndimage

    to_own = np.linalg.solve(own.affine, grid.affine)
    return ndimage.affine_transform(
        volume, to_own, output_shape=grid.shape, order=0, mode="grid-constant"
    )


def read_mask(path: str | Path, grid: Grid, *, merge_labels: bool = True) -> Array:
    """Return a mask's voxels on a grid; see `selected_by`."""
    return selected_by(read_on_grid(path, grid)[0], path, merge_labels=merge_labels)


def background(volume: Array, *, stored_as_integers: bool) -> Array:
    """Return the zeros that mean "no data". Rounded values are 0 by chance too, but only singly."""
    zeros = volume == 0
    if not stored_as_integers:
        return zeros
    from scipy import ndimage

    return zeros & (ndimage.uniform_filter(zeros.astype(np.float32), 3) > 0.25)
