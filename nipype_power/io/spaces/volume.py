"""The voxels of a grid."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from isal import igzip

from nipype_power.io.images.intent import Intent
from nipype_power.io.images.volumes import Grid
from nipype_power.io.spaces.base import Extent, Space
from nipype_power.methods.arrays import Array
from nipype_power.methods.smoothing import smooth_voxels
from nipype_power.methods.spatial.graph import Graph
from nipype_power.options.regression import Neighbors


def locate_voxel(voxel: Array, affine: Array) -> dict[str, Any]:
    """Give a voxel's ``label``, its indices and its place in mm."""
    mm = nib.affines.apply_affine(affine, voxel).round(2) + 0.0
    label = "({}, {}, {}) mm".format(*(round(value) for value in mm))
    return {"label": label, "voxel": voxel.tolist(), "mm": mm.tolist()}


def voxel_extent(n_voxels: int, affine: Array) -> Extent:
    """Return the volume of so many voxels."""
    return Extent(n_voxels * round(float(abs(np.linalg.det(affine[:3, :3]))), 6), "mm³")


@dataclass(frozen=True)
class VolumeSpace(Space):
    """Voxels of a grid."""

    grid: Grid

    unit = "voxel"
    extension = ".nii.gz"

    @property
    def lattice(self) -> Array:  # noqa: D102
        return self.mask

    def graph(self, neighbors: Neighbors = "faces") -> Graph:  # noqa: D102
        return Graph.of_voxels(self.positions, neighbors)

    def locate(self, feature: int) -> dict[str, Any]:  # noqa: D102
        return locate_voxel(self.positions[feature], self.grid.affine)

    def extent(self, members: Array) -> Extent:  # noqa: D102
        return voxel_extent(len(self.positions[members]), self.grid.affine)

    def _smooth(self, values: Array, fwhm_mm: float) -> Array:
        return smooth_voxels(values, self.positions, fwhm_mm / self.grid.voxel_mm)

    def _write(self, values: Array, path: Path, intent: Intent, fill: float) -> None:
        image = self.grid.image(self.expand(values.astype(np.float32), fill))
        intent.write_to(image.header)
        path.write_bytes(igzip.compress(image.to_bytes(), mtime=0))
