"""What accuracy goes with: spatial scale, head motion and gaze."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from nipype_power.methods.arrays import Array, correlate, divide
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.decoding.classifiers import class_sums
from nipype_power.methods.decoding.held_out import component_scores
from nipype_power.methods.decoding.local.neighborhoods import Lattice
from nipype_power.methods.decoding.reproducibility import reproducibility
from nipype_power.methods.parallel import feature_slices, fitting, single_threaded_blas, slices
from nipype_power.methods.resampling import permutation_p, permutations

N_COMPONENTS_SHOWN = 8
LOW_FREQUENCY = 0.25
"""The upper limit of low spatial frequencies, in cycles per voxel."""
EXTREME_GAZE = 5
"""Robust standard deviations beyond which a gaze sample is discarded."""
_MAD_TO_SD = 1.4826
_PERMUTATIONS = 2000


@dataclass(frozen=True)
class Components:
    """The leading principal components of all voxels; each array has a row a component.

    Attributes
    ----------
    variance : array
        Proportion of the total.
    f : array
        Reproducibility of the time course. The PCA sees no labels, so white noise gives about 1.
    low_frequency : array
        Proportion of the map's power at low spatial frequencies; NaN but for voxels.
    maps : (components, features) array
        The axes, of length 1.
    time_courses : (components, classes) array
        The mean score of each class.
    """

    variance: Array
    f: Array
    low_frequency: Array
    maps: Array
    time_courses: Array


@single_threaded_blas()
def describe_components(
    data: Array, labels: Array, count: int, *, mask: Array | None = None, num_threads: int = 1
) -> Components:
    """Describe the first ``count`` components of (volumes, features) data in a 3-D ``mask``."""
    everything = np.ones((1, len(data)), dtype=bool)
    (scores,) = component_scores(data, count, everything, num_threads=num_threads)
    maps, total = np.empty((scores.shape[1], data.shape[1]), dtype=np.float32), 0.0
    for features in feature_slices(data):
        block = data[:, features] - data[:, features].mean(axis=0, dtype=np.float64)
        maps[:, features] = scores.T @ block
        total += np.einsum("ij,ij->", block, block)
    codes = np.unique(labels, return_inverse=True)[1]
    return Components(
        (scores**2).sum(axis=0) / total,
        reproducibility(scores, labels).f,
        np.full(len(maps), np.nan) if mask is None else low_frequency_power(maps, mask),
        divide(maps, np.linalg.norm(maps, axis=1, keepdims=True)),
        class_sums(scores, codes[None], codes.max() + 1)[0].T / np.bincount(codes),
    )


def low_frequency_power(maps: Array, mask: Array) -> Array:
    """Return the proportion of power up to `LOW_FREQUENCY` of centered (maps, voxels) maps."""
    from scipy import fft, ndimage

    inside = mask[ndimage.find_objects(mask.astype(np.int8))[0]]
    frequencies = np.meshgrid(*map(fft.fftfreq, inside.shape), indexing="ij")
    low = np.linalg.norm(frequencies, axis=0) <= LOW_FREQUENCY
    volume, proportions = np.zeros(inside.shape, dtype=np.float32), []
    for values in maps:
        volume[inside] = values - values.mean()
        power = np.abs(fft.fftn(volume)) ** 2
        proportions.append(divide(power[low].sum(), power.sum()))
    return np.array(proportions)


@single_threaded_blas()
def local_smoothness(data: Array, mask: Array, offsets: Array) -> Array:
    """Return the mean correlation over time of adjacent voxels, within each voxel's searchlight."""
    every = np.arange(data.shape[1])
    ahead = Lattice(mask, np.eye(3, dtype=int)).around(every)
    links = np.zeros((2, len(every) + 1))  # the extra voxel stands for those outside the mask
    for part in slices(len(every), fitting(2 * len(data), 1024)):
        nearby, places = np.unique(np.vstack([every[part], ahead[part].T]), return_inverse=True)
        unit = Confounds.of(len(data)).standardize(data.take(nearby, axis=1))[0].T.copy()
        own, *adjacent = places.reshape(4, -1)
        for other, present in zip(adjacent, ahead[part].T >= 0, strict=True):
            links[0, part] += present * np.einsum("ij,ij->i", unit[own], unit[other])
            links[1, part] += present
    neighborhoods = Lattice(mask, offsets)
    sums = [links[:, neighborhoods.around(every[part])].sum(axis=2) for part in slices(len(every))]
    return divide(*np.hstack(sums))


@dataclass(frozen=True)
class Association:
    """The correlation ``r`` of two measures, and its two-sided permutation p."""

    first: Array
    second: Array
    r: float
    p: float


def associate(first: Array, second: Array, *, seed: int) -> Association:
    """Correlate two measures of runs, or two symmetric matrices of pairs of runs.

    Pairs share runs, so a permutation moves whole runs (Mantel, 1967).
    """
    n_runs = len(first)
    orders = np.vstack([np.arange(n_runs), permutations(n_runs, _PERMUTATIONS, seed=seed).all()])
    cells = np.triu_indices(n_runs, 1) if first.ndim == 2 else (np.arange(n_runs),)
    moved = second[tuple(orders[:, index] for index in cells)]
    r = correlate(first[cells][:, None], moved.T)
    p = permutation_p(np.abs(r[0]), np.abs(r[1:]))
    return Association(first[cells], second[cells], float(r[0]), float(p))


@dataclass(frozen=True)
class GazeConsistency:
    """The (runs, runs) ``correlations`` of gaze, and each run's proportion ``discarded``."""

    correlations: Array
    discarded: Array

    @property
    def median(self) -> float:
        """The participant's consistency: the median over pairs of runs."""
        return float(np.median(self.correlations[np.triu_indices(len(self.discarded), 1)]))


@dataclass(frozen=True)
class RunComparison:
    """How the runs differ in accuracy. What could not be measured is None or absent.

    Attributes
    ----------
    pairs : (training run, test run) array or None
        The accuracy between each pair.
    gaze : GazeConsistency or None
    associations : dict
        Of accuracy with ``motion`` over runs, and with ``gaze`` over pairs of runs.
    """

    pairs: Array | None
    gaze: GazeConsistency | None
    associations: dict[str, Association]


def gaze_consistency(traces: Sequence[Array]) -> GazeConsistency:
    """Correlate the gaze of each pair of runs, over the samples that are valid in both.

    Parameters
    ----------
    traces : sequence of (samples, 2) arrays
        Horizontal and vertical position from the movie's start, at one rate; NaN where lost.
    """
    length = min(map(len, traces))
    cleaned = [_clean_gaze(trace[:length]) for trace in traces]
    valid = np.array([np.isfinite(trace[:, 0]) for trace in cleaned])
    correlations = np.eye(len(traces))
    for first, second in combinations(range(len(traces)), 2):
        if (both := valid[first] & valid[second]).any():
            one, other = (
                cleaned[run][both] - cleaned[run][both].mean(axis=0) for run in (first, second)
            )
            correlations[first, second] = correlations[second, first] = correlate(
                one.ravel(), other.ravel()
            )
    return GazeConsistency(correlations, 1 - valid.mean(axis=1))


def _clean_gaze(trace: Array) -> Array:
    """Discard samples of extreme position or speed, and remove the tracker's linear drift."""
    valid = np.isfinite(trace.sum(axis=1))
    cleaned = np.full(trace.shape, np.nan)
    if valid.sum() > 2:
        kept = trace[valid]
        measures = np.hstack([kept, np.diff(kept, axis=0, prepend=kept[:1])])
        distances = np.abs(measures - np.median(measures, axis=0))
        spread = _MAD_TO_SD * np.median(distances, axis=0)
        valid[valid] = (divide(distances, spread) <= EXTREME_GAZE).all(axis=1)
        cleaned[valid] = Confounds.of(valid.sum(), np.flatnonzero(valid)).remove(trace[valid])
    return cleaned
