"""The ball of voxels within which a detection counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from nipype_power.methods.arrays import Array
from nipype_power.methods.random_fields import Smoothness
from nipype_power.methods.random_fields.lattice import as_mask

MAX_RADIUS = 40  # voxels
_MAX_POINTS = 1500
_SIZE_STEP = 0.87  # balls cut by a mask are grouped into sizes that differ by this factor
_ON_THE_SURFACE = np.array([0.80, 0.52, 0.30])


def _distances(radius: Array) -> Array:
    """Return the squared distance, in radii, of each voxel in a box around the center."""
    x, y, z = np.ix_(*(np.arange(-int(r + 1e-9), int(r + 1e-9) + 1) / r for r in radius))
    return x**2 + y**2 + z**2


@dataclass(frozen=True)
class Ball:
    """The voxels within ``radius`` voxels of a center, along each axis, and the noise in them."""

    radius: Array
    smoothness: Smoothness

    @cached_property
    def footprint(self) -> Array:
        """The ball as a 3-D mask."""
        return _distances(self.radius) <= 1 + 1e-9

    @property
    def n_voxels(self) -> int:
        """Size of the whole ball."""
        return int(self.footprint.sum())

    def around(self, mask: Array, voxel: int) -> Array:
        """Return which voxels of the mask lie in the ball around one of them."""
        places = np.argwhere(mask)
        return (((places - places[voxel]) / self.radius) ** 2).sum(axis=1) <= 1 + 1e-9

    def sums(self, mask: Array, maps: Array) -> Array:
        """Sum (maps, voxels of the mask) over the ball around each voxel."""
        inside = as_mask(mask)
        reach = np.array(self.footprint.shape) // 2
        shape = [fft.next_fast_len(int(length), real=True) for length in inside.shape + reach]
        shape = np.maximum(shape, self.footprint.shape).tolist()
        kernel = fft.rfftn(self.footprint.astype(np.float32), shape)
        places = np.ravel_multi_index(np.nonzero(inside), shape)
        shifted = places + np.ravel_multi_index(tuple(reach), shape)
        volume, sums = np.zeros(shape, dtype=np.float32), np.empty(maps.shape, dtype=np.float32)
        for values, total in zip(maps, sums, strict=True):
            volume.ravel()[places] = values
            spectrum = fft.rfftn(volume)
            spectrum *= kernel
            total[:] = fft.irfftn(spectrum, shape, overwrite_x=True).ravel()[shifted]
        return sums

    def counts(self, mask: Array) -> Array:
        """Return how many voxels of the mask lie in the ball around each of them."""
        return self.sums(mask, np.ones((1, np.count_nonzero(mask))))[0].round().astype(int)

    def rounded(self, counts: Array) -> Array:
        """Round the sizes of cut balls to a few kinds, since each needs a table of its own."""
        steps = np.round(np.log(counts / self.n_voxels) / np.log(_SIZE_STEP))
        return np.maximum(np.round(self.n_voxels * _SIZE_STEP**steps), 1).astype(int)

    @cached_property
    def correlation(self) -> Array:
        """Noise correlation of the points that stand for the ball; any first few are a cut ball.

        The points are the voxels, or in a large ball a coarser lattice, which bounds the cost and
        errs toward less power.
        """
        coarsening = max(1.0, (self.n_voxels / _MAX_POINTS) ** (1 / 3))
        # In this order of the axes, the way in which an image is stored changes nothing.
        axes = np.lexsort([self.radius, self.smoothness.fwhm])
        radius = self.radius[axes] / coarsening
        inside = _distances(radius) <= 1 + 1e-9
        offsets = np.argwhere(inside) - np.array(inside.shape) // 2
        order = np.argsort(((offsets / radius - _ON_THE_SURFACE) ** 2).sum(axis=1), kind="stable")
        points = offsets[order] * coarsening / self.smoothness.fwhm[axes]
        squared = sum(np.subtract.outer(along, along) ** 2 for along in points.T)
        return self.smoothness.correlation(np.sqrt(squared))

    def n_points(self, sizes: Array) -> Array:
        """Return how many of the points stand for cut balls of these sizes."""
        return np.maximum(np.round(sizes / self.n_voxels * len(self.correlation)), 1).astype(int)
