"""Each format's way to list its maps and to read them as vectors."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import nibabel as nib
import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.images.cifti import Cifti, open_cifti
from nipype_power.io.images.files import Image, open_image, read_values
from nipype_power.io.images.intent import Intent
from nipype_power.io.images.surfaces import STRUCTURE, anatomy_of, count_vertices, side_name
from nipype_power.io.images.volumes import (
    Grid,
    background,
    count_volumes,
    iter_volumes,
    states_orientation,
)
from nipype_power.io.names import participant_in, refuse_repeats
from nipype_power.io.spaces import (
    CiftiParcelSpace,
    CiftiSpace,
    GiftiSpace,
    Space,
    TableSpace,
    VolumeSpace,
)
from nipype_power.io.spaces.cortex import SurfaceFile
from nipype_power.io.tables import is_table
from nipype_power.io.tables.matrices import NamedMatrix, read_numbers
from nipype_power.methods.arrays import Array


@dataclass(frozen=True)
class Source(ABC):
    """An opened file, with the participant ID, or None, of each map in it."""

    path: str
    ids: list[str | None]

    @abstractmethod
    def space(self) -> Space:
        """Return the space of all the file's features."""

    @abstractmethod
    def read(self, space: Space, *, keep_zeros: bool) -> Iterable[Array]:
        """Give each map in the shape of the space's mask, NaN without data, or refuse the space."""

    def read_one(self, space: Space) -> Array:
        """Return the only map of a mask, with 0 for NaN."""
        if len(self.ids) != 1:
            raise InputError(f"The mask {self.path} holds {len(self.ids)} maps. Give one.")
        return np.nan_to_num(self.read_first(space))

    def read_first(self, space: Space) -> Array:
        """Return the first map as it is stored, in the shape of the space's mask."""
        return next(iter(self.read(space, keep_zeros=True)))

    @property
    def states_orientation(self) -> bool:
        """Whether left and right are known."""
        return True

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on what in the file was not read."""
        return ()

    @cached_property
    def intent(self) -> Intent:
        """What the values are, as far as the file says."""
        return Intent.named(self.path)

    @property
    def structure(self) -> str | None:
        """The hemisphere of a surface, if the file says."""
        return None

    def _mismatch(self, what: str) -> InputError:
        return InputError(
            f"{self.path} has other {what} than the other files. Give files of one kind and space."
        )


@dataclass(frozen=True)
class _Volumes(Source):
    image: Image

    def space(self) -> Space:
        grid = Grid.of(self.image)
        return VolumeSpace(np.ones(grid.shape, dtype=bool), grid)

    def read(self, space: Space, *, keep_zeros: bool) -> Iterable[Array]:
        if not isinstance(space, VolumeSpace):
            raise self._mismatch("features")
        integers = self.image.get_data_dtype().kind in "iu"
        for volume in iter_volumes(self.image, space.grid):
            if keep_zeros:
                yield volume
            else:
                yield np.where(background(volume, stored_as_integers=integers), np.nan, volume)

    @property
    def states_orientation(self) -> bool:
        return states_orientation(self.image)

    @property
    def intent(self) -> Intent:
        return Intent.of(self.image)


@dataclass(frozen=True)
class _Vertices(Source):
    image: Image
    n_vertices: int
    anatomy: dict[str, str]

    def space(self) -> Space:
        side = SurfaceFile(self.n_vertices, self.anatomy)
        return GiftiSpace(np.ones(self.n_vertices, dtype=bool), (side,))

    def read(self, space: Space, *, keep_zeros: bool) -> Array:
        if not isinstance(space, GiftiSpace) or len(space.mask) != self.n_vertices:
            raise self._mismatch("surface points")
        wanted = space.sides[0].structure
        if wanted and self.structure not in (None, wanted):
            raise InputError(
                f"{self.path} lies on the {side_name(self.structure)}, and the other files on the "
                f"{side_name(wanted)}. Give the same surfaces for everyone."
            )
        values = read_values(self.image)
        if not isinstance(self.image, nib.GiftiImage):
            values = values.reshape(self.n_vertices, -1, order="F").T
        return values if keep_zeros else _without_zeros(values)

    @property
    def structure(self) -> str | None:
        return self.anatomy.get(STRUCTURE)


@dataclass(frozen=True)
class _Grayordinates(Source):
    cifti: Cifti

    def space(self) -> Space:
        axis = self.cifti.columns
        kind = CiftiParcelSpace if isinstance(axis, nib.cifti2.ParcelsAxis) else CiftiSpace
        return kind(np.ones(len(axis), dtype=bool), axis)

    def read(self, space: Space, *, keep_zeros: bool) -> Array:
        axis, wanted = self.cifti.columns, getattr(space, "axis", None)
        if axis is not wanted and (type(axis) is not type(wanted) or axis != wanted):
            raise self._mismatch(f"{self.space().unit}s")
        values = self.cifti.read()
        return (
            _without_zeros(values) if isinstance(space, CiftiSpace) and not keep_zeros else values
        )


def _without_zeros(values: Array) -> Array:
    """Take 0 for no data, as programs write it on the medial wall and outside the field of view."""
    return np.where(values == 0, np.nan, values)


@dataclass(frozen=True)
class _Features(Source):
    matrix: NamedMatrix

    def space(self) -> Space:
        return TableSpace(np.ones(len(self.matrix.parcels), dtype=bool), self.matrix.parcels)

    def read(self, space: Space, *, keep_zeros: bool) -> Array:
        position = {name: index for index, name in enumerate(self.matrix.parcels)}
        if not isinstance(space, TableSpace) or set(space.names) != position.keys():
            raise self._mismatch("features")
        return self.matrix.values.take([position[name] for name in space.names], axis=1)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.matrix.notes


def open_source(path: str | Path) -> Source:
    """Open an image or a feature table of any supported format."""
    path = str(path)
    if is_table(path):
        return _open_table(path)
    if cifti := open_cifti(path):
        if not isinstance(cifti.rows, nib.cifti2.ScalarAxis | nib.cifti2.SeriesAxis):
            raise InputError(f"{path} does not hold scalar maps. Give a dscalar or pscalar file.")
        names = list(getattr(cifti.rows, "name", [""] * len(cifti.rows)))
        return _Grayordinates(path, _ids(path, names), cifti)
    image = open_image(path)
    if isinstance(image, nib.GiftiImage):
        names = [array.meta.get("Name", "") for array in image.darrays]
    else:
        names = [""] * count_volumes(image)
    if n_vertices := count_vertices(image, path):
        return _Vertices(path, _ids(path, names), image, n_vertices, anatomy_of(image, path))
    return _Volumes(path, _ids(path, names), image)


def _ids(path: str, map_names: Sequence[str]) -> list[str | None]:
    if len(map_names) == 1:
        return [participant_in(path) or participant_in(map_names[0])]
    return [participant_in(name) for name in map_names]


def _open_table(path: str) -> Source:
    matrix = read_numbers(path)
    if matrix.row_title == "feature":  # a map as we write it: a row for each feature
        matrix = matrix.transposed()
        ids = _ids(path, matrix.row_names or ())
    elif matrix.has_ids:
        ids = list(matrix.row_names or ())
    else:
        ids = _ids(path, matrix.row_names or [""] * len(matrix.values))
    names = matrix.parcels
    refuse_repeats(
        names, lambda first, _: f"{path} has two features named '{names[first]}'. Rename one."
    )
    return _Features(path, ids, replace(matrix, values=matrix.values.astype(np.float32)))
