"""Cuts through a volume, as pictures of which feature each pixel shows, and of the anatomy."""

from collections.abc import Sequence

import numpy as np
from nibabel import affines, orientations

from nipype_power.io.anatomy.names import in_mni
from nipype_power.io.anatomy.template import mni_template, values_on_grid
from nipype_power.io.spaces import VolumeSpace
from nipype_power.methods.arrays import Array
from nipype_power.methods.resampling import group_rows
from nipype_power.methods.spatial.graph import Graph
from nipype_power.reports.brain.cortex import BACKGROUND

CUTS_PER_ROW = 7
_MOST_ROWS = 3
_PIXELS = 180  # along a slice's longer side


class Upright:
    """A volume with its axes toward the right, the front and the top, and the image beneath it.

    Attributes
    ----------
    features : 3-D array of int
        The feature in each voxel, or `BACKGROUND`.
    positions : (features, 3) array of int
    affine : (4, 4) array
    anatomy : (volume, affine) or None
        From 0 to 255.
    anatomy_name : str
    low, high : (3,) arrays of int
        The first and last voxel of a box around the mask and the anatomy; it may leave the grid.
    axis : int
        Across the slices: axial, unless the data are a thin slab in another plane.
    """

    def __init__(self, space: VolumeSpace) -> None:
        to_ras = orientations.io_orientation(space.grid.affine)
        self.affine = space.grid.affine @ orientations.inv_ornt_aff(to_ras, space.grid.shape)
        numbers = space.expand(np.arange(space.n_features), BACKGROUND)
        self.features = orientations.apply_orientation(numbers, to_ras)
        inside = self.features >= 0
        self.positions = np.empty((space.n_features, 3), dtype=int)
        self.positions[self.features[inside]] = np.argwhere(inside)
        self.voxel_mm = affines.voxel_sizes(self.affine)
        self.low, self.high = self.positions.min(axis=0), self.positions.max(axis=0)
        spans = self.high - self.low + 1
        self.axis = int(spans.argmin()) if spans.min() < min(4, spans[2]) else 2
        self.anatomy, self.anatomy_name = space.anatomy.image, "the given image"
        if not self.anatomy and in_mni(space):
            self.anatomy, self.anatomy_name = mni_template(), "the ICBM 152 template"
        if self.anatomy:
            volume, affine = self.anatomy
            bright = 4 * np.argwhere(volume[::4, ::4, ::4] > 40)
            voxels = affines.apply_affine(np.linalg.solve(self.affine, affine), bright)
            corners = np.vstack([np.floor(voxels) - 1, np.ceil(voxels) + 1, self.low, self.high])
            self.low, self.high = corners.min(axis=0).astype(int), corners.max(axis=0).astype(int)

    @property
    def size_mm(self) -> Array:
        """The sides of the box."""
        return (self.high - self.low + 1) * self.voxel_mm

    def steps(self, axis: int, step_mm: float) -> Array:
        """Return evenly spaced places along a side of the box, in voxels."""
        count = max(1, round(self.size_mm[axis] / step_mm))
        return self.low[axis] - 0.5 + (np.arange(count) + 0.5) * step_mm / self.voxel_mm[axis]

    def sample(self, steps: Sequence[Array]) -> tuple[Array, Array]:
        """Return the features, and the anatomy from 0 to 1, where three axes' places cross."""
        features = values_on_grid(self.features, np.eye(4), steps, BACKGROUND)
        if not self.anatomy:
            return features, np.where(features >= 0, 0.85, 0)
        volume, affine = self.anatomy
        return features, values_on_grid(volume, np.linalg.solve(affine, self.affine), steps) / 255

    def mosaic(self, cuts: Sequence[int]) -> tuple[Array, Array, list[str]]:
        """Return `sample` for slices side by side, from the lowest row up, and their titles."""
        pixel_mm = np.delete(self.size_mm, self.axis).max() / _PIXELS
        steps = [self.steps(axis, pixel_mm) for axis in range(3)]
        steps[self.axis] = np.array(cuts)
        margins = (0, 0), (2, 2), (2, 2)
        features, anatomy = (
            np.concatenate(np.pad(np.moveaxis(own, self.axis, 0), margins, constant_values=fill)).T
            for own, fill in zip(self.sample(steps), (BACKGROUND, 0), strict=True)
        )
        centers = np.tile((self.low + self.high) / 2, (len(cuts), 1))
        centers[:, self.axis] = cuts
        places = affines.apply_affine(self.affine, centers)[:, self.axis]
        titles = [f"{'xyz'[self.axis]} = {mm:z.0f} mm".replace("-", "−") for mm in places]
        return features, anatomy, titles

    def blobs(self, marked: Array) -> list[Array]:
        """Split (features,) booleans into sets of features that touch."""
        if not len(chosen := np.flatnonzero(marked)):
            return []
        labels = Graph.of_voxels(self.positions[chosen]).components(np.ones(len(chosen)))
        return [chosen[rows] for rows in group_rows(labels - 1)]

    def choose_cuts(self, strength: Array, targets: Sequence[Array]) -> tuple[list[int], int]:
        """Choose slices through the strongest feature and each set of features in ``targets``.

        Returns
        -------
        cuts : list of int
            They fill whole rows, if the volume has as many.
        n_missed : int
            The targets for which there was no room.
        """
        depths = self.positions[:, self.axis]
        shown = np.zeros((len(targets), depths.max() + 1))
        for row, members in zip(shown, targets, strict=True):
            np.add.at(row, depths[members], strength[members] + 1e-9)
        # Each target counts once, and a little more in the slice that has most of it.
        shown = (shown > 0) + 0.2 * shown / shown.max(axis=1, keepdims=True, initial=1e-9)
        at_peak = np.sort(depths[strength == strength.max()])
        cuts = [int(at_peak[len(at_peak) // 2])]
        while len(shown := shown[shown[:, cuts[-1]] == 0]):
            if len(cuts) == CUTS_PER_ROW * _MOST_ROWS:
                break
            cuts.append(int(shown.sum(axis=0).argmax()))
        first, last = np.quantile(depths, [0.04, 0.96])
        free = [depth for depth in np.unique(depths).tolist() if first <= depth <= last]
        while len(cuts) % CUTS_PER_ROW and (free := [own for own in free if own not in cuts]):
            cuts.append(free[np.abs(np.subtract.outer(free, cuts)).min(axis=1).argmax()])
        return sorted(cuts), len(shown)


def as_gray(anatomy: Array) -> Array:
    """Lighten an image for white paper."""
    return np.where(anatomy > 0, 0.1 + 0.9 * anatomy, 1)
