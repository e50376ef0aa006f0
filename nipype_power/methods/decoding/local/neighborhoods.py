"""The voxels around each center, and tiles of centers that share most of theirs."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array
from nipype_power.methods.resampling import group_rows

DEFAULT_RADIUS_VOXELS = 3
DEFAULT_DISC_MM = 10.0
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
    centers : (centers,) array of int
    starts_line : (centers,) array of bool
        Along a line, each center has most of its voxels in common with the one before.
    voxels : (voxels,) array of int
        The features in any of the neighborhoods, ascending.
    members : (centers, most voxels) array of int
        Each neighborhood as ascending positions in ``voxels``, then -1.
    sizes : (centers,) array of int
    """

    centers: Array
    starts_line: Array
    voxels: Array
    members: Array
    sizes: Array


class Neighborhoods(ABC):
    """The features around each center."""

    n_centers: int
    largest: int
    """The most features that a neighborhood can have."""

    @abstractmethod
    def around(self, centers: Array) -> Array:
        """Return the (centers, largest) ascending features around some centers, with gaps of -1."""

    @abstractmethod
    def divide(self, centers: Array, shape: tuple[int, int, int]) -> list[Array]:
        """Group centers that lie together, about as a box of this shape would."""

    @abstractmethod
    def line_up(self, centers: Array) -> tuple[Array, Array]:
        """Return a group's centers in the order of its `Tile`, and which of them start a line."""

    def tile(self, centers: Array, usable: Array) -> Tile:
        """Return the tile of some centers, holding only the ``usable`` features."""
        centers, starts_line = self.line_up(centers)
        around = self.around(centers)
        present = (around >= 0) & usable[around]
        sizes = present.sum(axis=1)
        used = np.zeros(len(usable), dtype=bool)
        used[around[present]] = True
        members = np.full((len(centers), sizes.max()), -1)
        members[np.arange(sizes.max()) < sizes[:, None]] = np.cumsum(used)[around[present]] - 1
        return Tile(centers, starts_line, np.flatnonzero(used), members, sizes)


class Lattice(Neighborhoods):
    """The same steps around each voxel of a mask."""

    def __init__(self, mask: Array, offsets: Array) -> None:
        self.positions = np.argwhere(mask)
        self.n_centers = len(self.positions)
        self.largest = min(len(offsets), self.n_centers)
        margin = np.abs(offsets).max(axis=0)
        features = np.full(mask.shape + 2 * margin, -1, dtype=np.int32)
        strides = np.array(features.strides) // features.itemsize
        self._places = (self.positions + margin) @ strides
        self._steps = offsets @ strides
        self._features = features.ravel()
        self._features[self._places] = np.arange(self.n_centers)

    def around(self, centers: Array) -> Array:  # noqa: D102
        return self._features[self._places[centers, None] + self._steps]

    def divide(self, centers: Array, shape: tuple[int, int, int]) -> list[Array]:  # noqa: D102
        boxes = (self.positions[centers] - self.positions.min(axis=0)) // shape
        codes = np.ravel_multi_index(tuple(boxes.T), boxes.max(axis=0) + 1)
        return [centers[rows] for rows in group_rows(codes)]

    def line_up(self, centers: Array) -> tuple[Array, Array]:  # noqa: D102
        steps = np.diff(self.positions[centers, :2], axis=0, prepend=-1)
        return centers, np.abs(steps).sum(axis=1) > 0


class Listed(Neighborhoods):
    """Any sets of features, such as discs on a surface or the regions of an atlas.

    Centers share their work only if they have (centers, 3) ``coordinates``.
    """

    _LINE, _MOST_CENTERS = 24, 384

    def __init__(
        self, sets: Sequence[ArrayLike], n_features: int, coordinates: ArrayLike | None
    ) -> None:
        self._sets, self.n_centers = [np.asarray(own) for own in sets], len(sets)
        listed = np.concatenate(self._sets) if min(map(len, self._sets), default=0) else np.empty(0)
        if listed.dtype.kind not in "iu" or listed.min() < 0 or listed.max() >= n_features:
            raise InputError(f"Each neighborhood must list columns from 0 to {n_features - 1}.")
        self.largest = max(map(len, self._sets))
        self._coordinates = None if coordinates is None else np.asarray(coordinates)

    def around(self, centers: Array) -> Array:  # noqa: D102
        sets = [self._sets[center] for center in centers]
        sizes = np.array(list(map(len, sets)))
        features = np.full((len(sets), sizes.max()), -1)
        features[np.arange(sizes.max()) < sizes[:, None]] = np.concatenate(sets)
        return np.sort(features)

    def divide(self, centers: Array, shape: tuple[int, int, int]) -> list[Array]:  # noqa: D102
        if self._coordinates is None:
            return list(centers[:, None])
        return self._halve(centers, min(math.prod(shape), self._MOST_CENTERS))

    def _halve(self, centers: Array, most: int) -> list[Array]:
        """Cut along the widest axis, again and again, into equal groups of at most this size."""
        if (n_groups := math.ceil(len(centers) / most)) == 1:
            return [centers]
        assert self._coordinates is not None
        places = self._coordinates[centers]
        order = centers[np.argsort(places[:, np.ptp(places, axis=0).argmax()], kind="stable")]
        first, second = np.split(order, [len(order) * (n_groups // 2) // n_groups])
        return self._halve(first, most) + self._halve(second, most)

    def line_up(self, centers: Array) -> tuple[Array, Array]:
        """Walk from each center to the nearest that is left."""
        order = [0]
        if self._coordinates is not None:
            from scipy.spatial.distance import cdist

            distances = cdist(*[self._coordinates[centers]] * 2, "sqeuclidean")
            while len(order) < len(centers):
                distances[:, order[-1]] = np.inf
                order.append(int(distances[order[-1]].argmin()))
        return centers[order], np.arange(len(centers)) % self._LINE == 0
