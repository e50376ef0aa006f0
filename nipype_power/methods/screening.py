"""Find maps that are copies of one another, or grossly unlike the rest."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.parallel import slices
from nipype_power.methods.resampling import generator

_SAMPLED_FEATURES = 4096
_COMPARED_FEATURES = 256
_N_DIRECTIONS = 8
_FEW_MAPS = 1000  # are compared sooner than a search tree is imported
_MIN_MAPS, _MIN_FEATURES = 5, 20
_SD_PER_MAD = 1.4826
_FAR_LEVEL = 2.5  # robust SDs between maps
_FAR_RATIO = 3
_COPY_DISTANCE = 0.01  # SDs between maps; rounding to 16 bits stays far below it


@dataclass(frozen=True)
class Screening:
    """What is odd about some maps, by row.

    Attributes
    ----------
    copies : dict
        For each copy, the first row that it equals.
    outliers : dict
        How each outlier differs, in words.
    """

    copies: dict[int, int]
    outliers: dict[int, str]


def screen_maps(maps: Array) -> Screening:
    """Screen a (maps, features) array. Very few maps or features say nothing, and pass."""
    if maps.shape[1] < _MIN_FEATURES:
        return Screening({}, {})
    sample = _some_features(maps, _SAMPLED_FEATURES)
    copies = _find_copies(_some_features(sample, _COMPARED_FEATURES).astype(np.float64))
    return Screening(copies, _find_outliers(sample) if len(maps) >= _MIN_MAPS else {})


def _some_features(maps: Array, most: int) -> Array:
    return maps[:, :: -(-maps.shape[1] // most)]


def _find_copies(maps: Array) -> dict[int, int]:
    # A robust scale, or one huge map would make all the others look alike.
    centered = maps - np.median(maps, axis=0)
    scale = np.quantile(np.abs(centered), 0.75, axis=0, method="lower")
    scale = np.where(scale > 0, scale, np.abs(centered).max(axis=0))
    scores = divide(centered, scale) / np.sqrt(maps.shape[1])
    copies = {}
    # Exact copies go first, or thousands of them would all be compared with each other.
    first_rows: dict[bytes, int] = {}
    for row, values in enumerate(scores):
        if (first := first_rows.setdefault(values.tobytes(), row)) != row:
            copies[row] = first
    distinct = np.array(list(first_rows.values()))
    for earlier, later in _close_pairs(scores[distinct]):
        copies.setdefault(int(distinct[later]), int(distinct[earlier]))
    return {row: copies.get(first, first) for row, first in sorted(copies.items())}


def _close_pairs(scores: Array) -> Iterator[tuple[int, int]]:
    """Yield each row that lies within `_COPY_DISTANCE` of an earlier one, after the first such."""
    # Close rows are close in any few directions too.
    directions = generator(0, "copies").normal(size=(scores.shape[1], _N_DIRECTIONS))
    places = scores @ np.linalg.qr(directions)[0]
    for row in _crowded_rows(places).tolist():
        near = np.flatnonzero(np.linalg.norm(places[:row] - places[row], axis=1) < _COPY_DISTANCE)
        close = near[np.linalg.norm(scores[near] - scores[row], axis=1) < _COPY_DISTANCE]
        if len(close):
            yield int(close[0]), row


def _crowded_rows(places: Array) -> Array:
    """Return rows that include all with a neighbor within `_COPY_DISTANCE`."""
    if len(places) <= _FEW_MAPS:
        return np.arange(len(places))
    from scipy.spatial import KDTree

    distances, _ = KDTree(places).query(places, k=2, distance_upper_bound=_COPY_DISTANCE)
    return np.flatnonzero(np.isfinite(distances[:, 1]))


def _find_outliers(maps: Array) -> dict[int, str]:
    # A median copies its values, so it takes a few features at a time.
    median = np.hstack([np.median(maps[:, part], axis=0) for part in slices(maps.shape[1], 256)])
    blocks = (maps[rows].astype(np.float64) for rows in slices(len(maps), 512))
    levels, spreads, distances = np.hstack(
        [[b.mean(axis=1), b.std(axis=1), np.linalg.norm(b - median, axis=1)] for b in blocks]
    )
    usual_level, usual_spread = np.median(levels), np.median(spreads)
    shifts = np.abs(levels - usual_level)
    # In a large sample some levels are far by chance; a gross one also exceeds a map's own spread.
    far_level = max(_FAR_LEVEL * _SD_PER_MAD * np.median(shifts), usual_spread)
    usual_distance = np.median(distances)
    outliers = {}
    for row, (level, spread, distance) in enumerate(zip(levels, spreads, distances, strict=True)):
        if spread > _FAR_RATIO * usual_spread or usual_spread > _FAR_RATIO * spread:
            outliers[row] = f"its SD is {spread:.3g}, against a usual {usual_spread:.3g}"
        elif shifts[row] > far_level:
            outliers[row] = f"its mean is {level:.3g}, against a usual {usual_level:.3g}"
        elif distance > _FAR_RATIO * usual_distance > 0:
            times = distance / usual_distance
            outliers[row] = f"it is {times:.1f} times as far from the median map as is usual"
    return outliers
