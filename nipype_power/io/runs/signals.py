"""The one reader of BOLD runs, as volumes, CIFTI or GIFTI: their space and smoothed signals."""

from collections.abc import Iterable, Sequence, Sized
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.images.files import open_image
from nipype_power.io.images.surfaces import is_surface_file
from nipype_power.io.images.volumes import Grid, check_grid, iter_volumes, read_mask
from nipype_power.io.maps import read_mask_of
from nipype_power.io.names import participant_in
from nipype_power.io.scans import Scan
from nipype_power.io.spaces import Space, VolumeSpace
from nipype_power.io.spaces.meshes import participants_meshes, with_meshes
from nipype_power.methods.arrays import Array
from nipype_power.methods.parallel import map_blocks, slices
from nipype_power.methods.smoothing import masked_smoother

_BRAIN_BRIGHTNESS = 0.1  # of the 98th percentile, as in FSL's FEAT
_SMOOTHED_AT_ONCE = 256  # volumes; smoothing a whole run would copy it three times


def shared_space(bold_files: Sequence[str], mask_files: Sequence[str]) -> VolumeSpace:
    """Return the voxels in all masks or, without any, those that are bright in all runs."""
    images = [open_image(path) for path in bold_files]
    grid = Grid.of(images[0])
    for image in images:
        check_grid(image, grid)
    masks = [read_mask(path, grid, merge_labels=False) for path in dict.fromkeys(mask_files)]
    if not masks:
        firsts = [np.nan_to_num(next(iter_volumes(image, grid))) for image in images]
        masks = [first > _BRAIN_BRIGHTNESS * np.percentile(first, 98) for first in firsts]
        if any(np.sum(first < 0) > np.sum(first > 0) / 2 for first in firsts):
            raise InputError(
                f"{bold_files[0]} has no mean image to find the brain in. Give a mask."
            )
    if not (mask := np.all(masks, axis=0)).any():
        raise InputError(
            f"No brain voxel is common to {bold_files[0]} and the other runs. Check their masks."
        )
    return VolumeSpace(mask, grid)


class RunSignals(NamedTuple):
    """A run's signals, and what each feature held before smoothing.

    Attributes
    ----------
    values : (volumes, features) array
        In single precision, with 0 for NaN.
    complete : (features,) array of bool
        Whether it was finite in every volume.
    varying : (features,) array of bool
        Whether it was complete, and not constant.
    """

    values: Array
    complete: Array
    varying: Array


def read_run(
    run: Scan, space: Space, kept: Array, fwhm_mm: float, num_threads: int = 1
) -> RunSignals:
    """Read the ``kept`` volumes of a run on this space; see `read_signals`."""
    volumes = run.source.read(space, keep_zeros=True)
    if isinstance(volumes, Sized) and len(volumes) != len(kept):
        raise InputError(f"{run} holds {len(volumes)} volumes, and its header says {len(kept)}.")
    return read_signals(volumes, space, kept, fwhm_mm=fwhm_mm, num_threads=num_threads)


def read_signals(
    volumes: Iterable[Array], space: Space, kept: Array, *, fwhm_mm: float, num_threads: int = 1
) -> RunSignals:
    """Smooth and mask the ``kept`` volumes, one at a time.

    A volume is smoothed as a whole, and then masked. In any other space, features that are missing
    or constant become 0, and do not reach their neighbors.
    """
    # Volumes are stored in Fortran order.
    positions = np.ravel_multi_index(np.nonzero(space.mask), space.mask.shape, order="F")
    smooth = None
    if fwhm_mm and isinstance(space, VolumeSpace):
        smooth = masked_smoother(space.mask, fwhm_mm / space.grid.voxel_mm)

    def in_mask(volume: Array) -> tuple[Array, Array]:
        raw = volume.ravel(order="F").take(positions)
        return raw, smooth(volume) if smooth else raw

    values = np.empty((kept.sum(), space.n_features), dtype=np.float32)
    low, high = (np.full(space.n_features, start, np.float32) for start in (np.inf, -np.inf))
    rows = map_blocks(in_mask, compress(volumes, kept), num_threads=num_threads)
    for row, (raw, smoothed) in enumerate(rows):
        np.minimum(low, raw, out=low)
        np.maximum(high, raw, out=high)
        values[row] = np.where(np.isfinite(smoothed), smoothed, 0)
    complete = np.isfinite(low) & np.isfinite(high)
    varying = complete & (low < high)
    if not isinstance(space, VolumeSpace):
        values[:, ~varying] = 0
        if fwhm_mm and varying.any():
            with_data = space.restrict(varying)
            for block in slices(len(values), _SMOOTHED_AT_ONCE):
                values[block, varying] = with_data.smooth(values[block, varying], fwhm_mm)
    return RunSignals(values, complete, varying)


def space_of_runs(
    runs: Sequence[Scan], mask_files: Sequence[str], surfaces: Sequence[str]
) -> Space:
    """Return the space of one participant's runs, within the masks and with its meshes.

    Where ``surfaces`` are those of participants, this participant's own are preferred.
    """
    run = runs[0]
    if not is_surface_file(run.path):
        return with_meshes(shared_space([str(r.path) for r in runs], mask_files), (), surfaces)
    space = run.source.space()
    if masks := list(dict.fromkeys(mask_files)):
        space = replace(space, mask=read_mask_of(space, masks)[0])
    if not any(map(participant_in, surfaces)):
        return with_meshes(space, [run.path], surfaces)
    own = [path for path in surfaces if participant_in(path) == participant_in(run.path)]
    return with_meshes(space, [run.path], own or participants_meshes([run.path]) or surfaces)
