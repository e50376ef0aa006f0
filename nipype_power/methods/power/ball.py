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

    def sums(self, mask: Array, *maps: Array | float) -> list[Array]:
        """Sum each map, of one value a voxel of the mask, over the ball around each voxel."""
        inside = as_mask(mask)
        reach = np.array(self.footprint.shape) // 2
        shape = [fft.next_fast_len(int(length), real=True) for length in inside.shape + reach]
        shape = np.maximum(shape, self.footprint.shape).tolist()
        kernel = fft.rfftn(self.footprint.astype(np.float32), shape)
        box = tuple(map(slice, reach, reach + inside.shape))
        volume, sums = np.zeros(inside.shape, dtype=np.float32), []
        for values in maps:
            volume[inside] = values
            spectrum = fft.rfftn(volume, shape)
            spectrum *= kernel
            sums.append(fft.irfftn(spectrum, shape)[box][inside].astype(np.float64))
        return sums

    def means(self, mask: Array, *maps: Array) -> list[Array]:
        """Return each voxel's ball size, rounded to a few kinds, and then each map's ball means."""
        counts, *sums = self.sums(mask, 1, *maps)
        counts = counts.round().astype(int)
        # Each size of cut ball needs a table of its own.
        steps = np.round(
            np.log(np.arange(1, self.n_voxels + 1) / self.n_voxels) / np.log(_SIZE_STEP)
        )
        rounded = np.maximum(np.round(self.n_voxels * _SIZE_STEP**steps), 1).astype(int)
        return [rounded[counts - 1], *(total / counts for total in sums)]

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

    def mean_correlation(self, sizes: Array, power: int = 1) -> Array:
        """Return the mean of a power of the correlation over all pairs in cut balls."""
        points = self.n_points(sizes)
        totals = np.cumsum(2 * np.tril(self.correlation**power).sum(axis=1) - 1)
        return totals[points - 1] / points**2

    @cached_property
    def whole_correlation(self) -> float:
        """The mean correlation over all pairs in the whole ball: the variance of its mean."""
        return float(self.correlation.mean())

    @property
    def reach(self) -> float:
        """The radius in FWHMs, or 1 if it is less."""
        return max(1.0, float((self.radius / self.smoothness.fwhm).prod() ** (1 / 3)))

    @cached_property
    def voxels_per_independent(self) -> float:
        """How many voxels' ball means tell as much about their spread as one independent value."""
        distance, step = np.linspace(0, 30, 1500, retstep=True)
        shared = np.minimum(self.smoothness.correlation(distance) / self.whole_correlation, 1)
        resels = 4 * np.pi * distance**2 @ shared**2 * step
        return max(1.0, float(resels * self.smoothness.fwhm.prod()))
