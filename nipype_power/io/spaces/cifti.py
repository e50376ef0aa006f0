"""Grayordinates and parcels along a CIFTI axis."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from nipype_power.io.images.cifti import scalar_header, write_scalars
from nipype_power.io.images.intent import Intent
from nipype_power.io.images.volumes import Grid
from nipype_power.io.spaces.base import Extent, Space
from nipype_power.io.spaces.cortex import CorticalSpace, Surface
from nipype_power.io.spaces.volume import VolumeSpace, locate_voxel, voxel_extent
from nipype_power.methods.arrays import Array
from nipype_power.methods.smoothing import smooth_voxels
from nipype_power.methods.spatial.graph import Graph
from nipype_power.options.regression import Neighbors

_PREFIX = "CIFTI_STRUCTURE_"


@dataclass(frozen=True)
class _AlongAxis(Space):
    axis: Any

    @cached_property
    def _header(self) -> bytes:
        return scalar_header(self.axis)

    def _write(self, values: Array, path: Path, intent: Intent, fill: float) -> None:
        row = self.expand(values.astype(np.float32), fill)
        write_scalars(row, intent.statistic, self._header, path)


@dataclass(frozen=True)
class CiftiSpace(_AlongAxis, CorticalSpace):
    """Grayordinates: vertices of the cortex, and voxels of subcortical structures."""

    axis: nib.cifti2.BrainModelAxis

    unit = "grayordinate"
    extension = ".dscalar.nii"

    @cached_property
    def _structures(self) -> Array:
        return self.axis.name[self.mask]

    @cached_property
    def is_voxel(self) -> Array:
        """Which features lie in the volume."""
        return ~np.isin(self._structures, list(self.axis.nvertices))

    @cached_property
    def voxels(self) -> Array:
        """Each feature's (i, j, k) in the volume, or -1 on a surface."""
        return self.axis.voxel[self.mask]

    def subcortex(self) -> tuple[VolumeSpace, Array]:
        """Return the voxels as a volume of their own, and which feature each one is."""
        features = np.full(self.axis.volume_shape, -1)
        features[*self.voxels[self.is_voxel].T] = np.flatnonzero(self.is_voxel)
        volume = VolumeSpace(features >= 0, Grid(features.shape, self.axis.affine))
        return volume, features[volume.mask]

    def all_surfaces(self) -> list[Surface]:  # noqa: D102
        vertices = self.axis.vertex[self.mask]
        return [
            Surface(_gifti_name(name), int(n_vertices), features, vertices[features])
            for name, n_vertices in self.axis.nvertices.items()
            for features in [np.flatnonzero(self._structures == name)]
        ]

    def _graphs(self, neighbors: Neighbors) -> list[tuple[Graph, Array]]:
        graphs = super()._graphs(neighbors)
        if len(features := np.flatnonzero(self.is_voxel)):
            graphs.append((Graph.of_voxels(self.voxels[features], neighbors), features))
        return graphs

    def locate(self, feature: int) -> dict[str, Any]:  # noqa: D102
        structure = str(self._structures[feature])
        place = super().locate(feature) | {"structure": _gifti_name(structure)}
        if self.is_voxel[feature]:
            words = structure.removeprefix(_PREFIX).lower().split("_")
            words.sort(key=lambda word: word not in ("left", "right"))
            place |= locate_voxel(self.voxels[feature], self.axis.affine)
            place["label"] += f" in the {' '.join(words)}"
            place["hemisphere"] = {"left": "L", "right": "R"}.get(words[0])
        return place

    def extent(self, members: Array) -> Extent:  # noqa: D102
        is_voxel = self.is_voxel[members]
        if len(is_voxel) and is_voxel.all():
            return voxel_extent(len(is_voxel), self.axis.affine)
        return super().extent(members)

    def describe(self) -> str:  # noqa: D102
        if not self.is_voxel.any() or not self.has_meshes:
            return super().describe()
        joined = "Clusters may span subcortical structures that touch, but never reach the cortex."
        return f"{super().describe()} {joined}".strip()

    def _smooth(self, values: Array, fwhm_mm: float) -> Array:
        smoothed = super()._smooth(values, fwhm_mm)
        for name in np.unique(self._structures[self.is_voxel]):
            own = np.flatnonzero(self._structures == name)
            fwhm_voxels = fwhm_mm / nib.affines.voxel_sizes(self.axis.affine)
            smoothed[:, own] = smooth_voxels(values[:, own], self.voxels[own], fwhm_voxels)
        return smoothed


@dataclass(frozen=True)
class CiftiParcelSpace(_AlongAxis):
    """Parcels along a CIFTI axis."""

    axis: nib.cifti2.ParcelsAxis

    unit = "parcel"
    extension = ".pscalar.nii"


def _gifti_name(structure: str) -> str:
    return str(structure).removeprefix(_PREFIX).title().replace("_", "")
