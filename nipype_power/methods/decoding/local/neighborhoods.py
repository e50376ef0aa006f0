"""The voxels around each center, and tiles of centers that share most of theirs."""

from dataclasses import dataclass

import numpy as np

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array
from nipype_power.methods.resampling import group_rows

DEFAULT_RADIUS_VOXELS = 3
_ROUNDING = 1e-6  # affines are stored in single precision


def searchlight_radius(affine: Array, radius_mm: float | None) -> float:
    """Return the given radius in mm, or the default for voxels of this size."""
    return radius_mm or DEFAULT_RADIUS_VOXELS * float(np.linalg.norm(affine[:3, :3], axis=0).min())


def searchlight_offsets(
    shape: tuple[int, ...], affine: Array, radius_mm: float | None, cube_voxels: int | None
) -> Array:
    """Return the (voxels, 3) steps from a center to its sphere or cube, in C order.

    >>> len(searchlight_offsets((9, 9, 9), np.eye(4), 2.0, None))
    33
    """
    longest = np.array(shape) - 1
    if cube_voxels is not None:
        if radius_mm is not None:
            raise InputError("A searchlight is a sphere or a cube. Give one size, not both.")
        if cube_voxels % 2 == 0:
            raise InputError(f"A cube of {cube_voxels} voxels has no center. Give an odd edge.")
        return _box(np.minimum(cube_voxels // 2, longest))
    radius = searchlight_radius(affine, radius_mm) * (1 + _ROUNDING)
    reach = radius * np.linalg.norm(np.linalg.inv(affine[:3, :3]), axis=1)
    steps = _box(np.minimum(reach, longest).astype(int))
    steps = steps[np.linalg.norm(steps @ affine[:3, :3].T, axis=1) <= radius]
    if len(steps) == 1:
        size = "×".join(f"{mm:.3g}" for mm in np.linalg.norm(affine[:3, :3], axis=0))
        raise InputError(
            f"A radius of {radius:.3g} mm is under one voxel ({size} mm), so each searchlight "
            "would hold its center alone. Give a larger radius, in mm."
        )
    return steps


def _box(reach: Array) -> Array:
    return np.argwhere(np.ones(2 * reach + 1)) - reach


@dataclass(frozen=True)
class Tile:
    """Centers close to each other, with their neighborhoods.

    Attributes
    ----------
    positions : (centers, 3) array of int
        In C order.
    voxels : (voxels,) array of int
        The features in any of the neighborhoods, ascending.
    members : (centers, most voxels) array of int
        Each neighborhood as ascending positions in ``voxels``, then -1.
    sizes : (centers,) array of int
    """

    positions: Array
    voxels: Array
    members: Array
    sizes: Array


class Neighborhoods:
    """The neighborhoods of a mask's voxels, holding only its ``usable`` features."""

    def __init__(self, mask: Array, offsets: Array, usable: Array) -> None:
        self.positions = np.argwhere(mask)
        self.largest = min(len(offsets), len(self.positions))
        margin = np.abs(offsets).max(axis=0)
        features = np.full(mask.shape + 2 * margin, -1, dtype=np.int32)
        strides = np.array(features.strides) // features.itemsize
        self._places = (self.positions + margin) @ strides
        self._steps = offsets @ strides
        self._features = features.ravel()
        self._features[self._places[usable]] = np.flatnonzero(usable)

    def around(self, centers: Array) -> Array:
        """Return the (centers, offsets) features around some features, -1 where there is none."""
        return self._features[self._places[centers, None] + self._steps]

    def divide(self, centers: Array, shape: tuple[int, int, int]) -> list[Array]:
        """Group centers by the box of this shape that they lie in."""
        boxes = (self.positions[centers] - self.positions.min(axis=0)) // shape
        codes = np.ravel_multi_index(tuple(boxes.T), boxes.max(axis=0) + 1)
        return [centers[rows] for rows in group_rows(codes)]

    def tile(self, centers: Array) -> Tile:
        """Return the tile of some centers."""
        around = self.around(centers)
        present = around >= 0
        sizes = present.sum(axis=1)
        used = np.zeros(len(self.positions), dtype=bool)
        used[around[present]] = True
        members = np.full((len(centers), sizes.max()), -1)
        members[np.arange(sizes.max()) < sizes[:, None]] = np.cumsum(used)[around[present]] - 1
        return Tile(self.positions[centers], np.flatnonzero(used), members, sizes)
