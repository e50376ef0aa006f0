"""The maps of a searchlight sweep, and their data on the way from one node to the next."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, Self

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.decoding.discs import discs_of
from nipype_power.io.decoding.runs import Role
from nipype_power.io.decoding.samples import SampleLayout, Samples, SampleSource
from nipype_power.io.images.volumes import Grid
from nipype_power.io.spaces import CorticalSpace, Space, VolumeSpace
from nipype_power.io.work_files import load_work, save_work
from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding.information import MAPS_FOR_A_GROUP
from nipype_power.methods.decoding.local.neighborhoods import (
    DEFAULT_DISC_MM,
    searchlight_offsets,
    searchlight_radius,
)
from nipype_power.options.decoding import SampleOptions, SearchlightOptions


@dataclass(frozen=True)
class Variant:
    """One map's acquisition, smoothing, and sphere, cube or disc."""

    acquisition: Role
    fwhm_mm: float
    radius_mm: float | None
    cube_voxels: int | None
    on_surface: bool

    @classmethod
    def all_of(
        cls, acquisitions: Sequence[Role], fwhm_mm: float, options: SearchlightOptions, space: Space
    ) -> list[Self]:
        """Return every combination, checked against the space. The main one comes first."""
        radius = options.radius_mm
        if isinstance(space, CorticalSpace):
            if options.cube_voxels or options.sweep_cube_voxels:
                raise InputError(
                    "A searchlight on a surface is a disc. Give --radius-mm, not a cube."
                )
            radius = radius or DEFAULT_DISC_MM
        elif not isinstance(space, VolumeSpace):
            raise InputError(
                f"A searchlight needs volumes or surfaces, not {space.unit}s. Use decode."
            )
        elif options.cube_voxels is None:
            radius = searchlight_radius(space.grid.affine, radius)
        sizes = [
            (radius, options.cube_voxels),
            *((radius, None) for radius in options.sweep_radius_mm),
            *((None, edge) for edge in options.sweep_cube_voxels),
        ]
        combinations = product(acquisitions, [fwhm_mm, *options.sweep_fwhm], sizes)
        on_surface = isinstance(space, CorticalSpace)
        variants = [cls(role, fwhm, *size, on_surface) for role, fwhm, size in combinations]
        if isinstance(space, VolumeSpace):
            for variant in variants:
                variant.offsets(space.grid)
        return list(dict.fromkeys(variants))

    def offsets(self, grid: Grid) -> Array:
        """Return the steps from a center to its searchlight's voxels."""
        return searchlight_offsets(grid.shape, grid.affine, self.radius_mm, self.cube_voxels)

    def geometry(self, space: Space) -> dict[str, Any]:
        """Return the arguments of `searchlight` that say where its neighborhoods lie."""
        if isinstance(space, VolumeSpace):
            # The default is left to the method, since it may exceed what a user is allowed to give.
            is_default = self.radius_mm == searchlight_radius(space.grid.affine, None)
            size = {
                "radius_mm": None if is_default else self.radius_mm,
                "cube_voxels": self.cube_voxels,
            }
            return {"mask": space.mask, "affine": space.grid.affine, **size}
        assert isinstance(space, CorticalSpace)
        assert self.radius_mm
        discs, places = discs_of(space, self.radius_mm)
        if max(map(len, discs)) == 1:
            raise InputError(
                f"Within {self.radius_mm:g} mm, no vertex has a neighbor. Raise --radius-mm."
            )
        return {"neighborhoods": discs, "coordinates": places}

    def baseline(self, main: Self) -> Self:
        """Return what this is compared with: its like in the first acquisition, or the main map."""
        return replace(self, acquisition="first") if self.acquisition != "first" else main

    @property
    def size(self) -> str:
        """The searchlight, in words."""
        if self.cube_voxels:
            return f"cube of {self.cube_voxels} voxels a side"
        return (
            f"{'geodesic disc' if self.on_surface else 'sphere'} of {self.radius_mm:.3g} mm radius"
        )

    def entities(self) -> tuple[tuple[str, str], ...]:
        """Return the entities that name its files, as pairs; a decimal point becomes p."""
        numbers = {"fwhm": self.fwhm_mm, "radius": self.radius_mm, "cube": self.cube_voxels}
        labels = [(k, f"{v:g}".replace(".", "p")) for k, v in numbers.items() if v is not None]
        return ("acq", self.acquisition), *labels

    def describe(self, accuracy: Array) -> dict[str, Any]:
        """Return its settings, with the mean, 95th percentile and peak of its map."""
        values = accuracy[np.isfinite(accuracy)]
        summary = (
            (values.mean(), np.quantile(values, 0.95), values.max()) if len(values) else [None] * 3
        )
        settings = {name: own for name, own in asdict(self).items() if name != "on_surface"}
        return settings | dict(zip(("accuracy", "percentile_95", "peak"), summary, strict=True))


def count_null_maps(options: SearchlightOptions) -> int:
    """Return how many whole maps of the null to keep: for a group, or all for its own test."""
    n_permutations = options.n_permutations or 0
    return min(n_permutations, MAPS_FOR_A_GROUP) if options.inference == "voxel" else n_permutations


@dataclass(frozen=True)
class Prepared:
    """All that the blocks of one participant's searchlight need. Its files are work files."""

    variants: list[Variant]
    centers: Array | None
    reading: SampleOptions
    options: SearchlightOptions
    layouts: list[SampleLayout]
    _sets: list[tuple[Role, float]]
    _files: Sequence[str] = ()

    @classmethod
    def hand_over(
        cls,
        folder: Path,
        source: SampleSource,
        variants: list[Variant],
        centers: Array | None,
        options: SearchlightOptions,
    ) -> list[str]:
        """Read the volumes that the variants need, one set at a time, and write them all."""
        sets = list(dict.fromkeys((v.acquisition, v.fwhm_mm) for v in variants))
        files = [
            save_work(folder / f"volumes-{number}.pkl", source.read(fwhm_mm, role))
            for number, (role, fwhm_mm) in enumerate(sets, 1)
        ]
        prepared = cls(variants, centers, source.options, options, [*source.layouts.values()], sets)
        return [save_work(folder / "prepared.pkl", prepared), *files]

    @staticmethod
    def take_over(files: Sequence[str]) -> "Prepared":
        """Open what `hand_over` wrote."""
        return replace(load_work(files[0]), _files=files[1:])

    def samples(self, variant: Variant) -> Samples:
        """Return a variant's volumes; processes on one machine share their memory."""
        position = self._sets.index((variant.acquisition, variant.fwhm_mm))
        return load_work(self._files[position], mapped=True)
