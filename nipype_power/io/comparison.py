"""Statistic maps to compare, in which a zero or NaN means either "not active" or "no data"."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.images.volumes import background
from nipype_power.io.maps import Maps, list_maps, read_maps
from nipype_power.io.privacy import public_names
from nipype_power.io.scans import Scan
from nipype_power.io.spaces import TableSpace, VolumeSpace
from nipype_power.methods.arrays import Array

_GAP = 0.05  # of the range of heights
_GAP_IN_SPACINGS = 10  # so that the gap is no accident of having few values
_LARGE_CUT = 0.1
_ALWAYS_POSITIVE = ("accuracy", "power", "cnr", "smoothness")


@dataclass(frozen=True)
class Compared:
    """Maps with 0 where they have no value, their ``names``, and those that are ``thresholded``."""

    maps: Maps
    names: list[str]
    thresholded: list[str]


def read_compared(paths: Sequence[str], mask_file: str | None, *, shared_only: bool) -> Compared:
    """Read the maps that are to be compared.

    Parameters
    ----------
    paths : sequence of str
    mask_file : str or None
        Without it, the features are those that any map has a value for.
    shared_only : bool
        Whether to leave out the features that an unthresholded map has no data for.
    """
    scans = list_maps(paths)
    if len(scans) < 2:
        raise InputError(f"{scans[0]} is the only map. Give at least two to compare.")
    names = dict(zip(map(str, scans), public_names(list(map(str, scans))), strict=True))
    space = scans[0].source.space()
    covered, thresholded = space.mask.copy(), {}

    def fill(scan: Scan, values: Array) -> Array:
        filled = np.where(np.isfinite(values), values, 0)
        if _is_thresholded(filled, scan.source.intent.statistic):
            thresholded[names[str(scan)]] = filled == 0
        elif isinstance(space, VolumeSpace):
            covered[background(filled, stored_as_integers=True) | ~np.isfinite(values)] = False
        else:
            covered[~np.isfinite(values) if isinstance(space, TableSpace) else filled == 0] = False
        return filled

    maps = read_maps(scans, mask_file, keep_zeros=True, keep_constant=True, prepare=fill)
    has_value = np.asarray(maps.values.any(axis=0))
    if mask_file is None and has_value.any():
        maps = maps.restrict(has_value)
    cautions, lacking = [], ~covered[maps.space.mask]
    if shared_only and lacking.any():
        if np.sum(~lacking) < 2:
            raise InputError("The maps have no data in common. Check that they share a space.")
        summary = replace(maps.mask_summary, n_missing=int(lacking.sum()))
        maps = replace(maps.restrict(~lacking), mask_summary=summary)
        if mask_file is None and lacking.mean() > _LARGE_CUT:
            cautions.append(
                f"{lacking.mean():.0%} of the {space.unit}s lack data in some map, and were left "
                "out of all comparisons."
            )
    mostly_cut = [
        name
        for name, is_zero in thresholded.items()
        if is_zero[maps.space.mask].mean() > _LARGE_CUT
    ]
    in_order = [names[str(scan)] for scan in scans]
    return Compared(replace(maps, cautions=tuple(cautions)), in_order, mostly_cut)


def _is_thresholded(values: Array, statistic: str) -> bool:
    """Tell whether a map lacks one sign or the values near 0, which an intact map has."""
    if statistic.endswith(_ALWAYS_POSITIVE):
        return False
    flat = values.ravel(order="K")  # in the order of memory, which is several times faster
    present = flat[flat != 0]
    if not len(present) or (statistic != "F" and (present.min() > 0 or present.max() < 0)):
        return True
    heights = np.abs(present)
    return bool(heights.min() > np.ptp(heights) * max(_GAP, _GAP_IN_SPACINGS / len(heights)))
