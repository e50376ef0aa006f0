"""The one reader of BOLD runs, as volumes, CIFTI or GIFTI: their space and smoothed signals."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import compress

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
from nipype_power.methods.parallel import map_blocks
from nipype_power.methods.smoothing import masked_smoother

_BRAIN_BRIGHTNESS = 0.1  # of the 98th percentile, as in FSL's FEAT


def shared_space(bold_files: Sequence[str], mask_files: Sequence[str]) -> VolumeSpace:
    """Return the voxels in all masks or, without any, those that are bright in all runs."""
    images = [open_image(path) for path in bold_files]
    grid = Grid.of(images[0])
    for image in images:
        check_grid(image, grid)
    masks = [read_mask(path, grid, merge_labels=False)[0] for path in dict.fromkeys(mask_files)]
    if not masks:
        firsts = [np.nan_to_num(next(iter_volumes(image, grid))) for image in images]
        masks = [first > _BRAIN_BRIGHTNESS * np.percentile(first, 98) for first in firsts]
        if any(np.sum(first < 0) > np.sum(first > 0) / 2 for first in firsts):
            raise InputError(
                f"{bold_files[0]} has no mean image to find the brain in. Give a mask."
            )
    if not (mask := np.all(masks, axis=0)).any():
        raise InputError(
            f"{bold_files[0]} and its fellow runs share no brain voxels. Check their masks."
        )
    return VolumeSpace(mask, grid)


def smoother_for(space: Space, fwhm_mm: float) -> Callable[[Array], Array]:
    """Return what smooths a volume of this space, if at all, and gives its values in the mask."""
    if not fwhm_mm:
        # Volumes are stored in Fortran order.
        positions = np.ravel_multi_index(np.nonzero(space.mask), space.mask.shape, order="F")
        return lambda volume: volume.ravel(order="F").take(positions)
    if not isinstance(space, VolumeSpace):
        raise InputError(f"Only volumes can be smoothed, not {space.unit}s. Use a FWHM of 0.")
    return masked_smoother(space.mask, fwhm_mm / space.grid.voxel_mm)


def read_signals(
    volumes: Iterable[Array], space: Space, kept: Array, *, fwhm_mm: float, num_threads: int = 1
) -> Array:
    """Return a run's ``kept`` volumes, smoothed, as a (volumes, features) array; NaN becomes 0."""
    smooth = smoother_for(space, fwhm_mm)
    signals = np.empty((kept.sum(), space.n_features), dtype=np.float32)
    rows = map_blocks(smooth, compress(volumes, kept), num_threads=num_threads)
    for row, values in enumerate(rows):
        signals[row] = np.where(np.isfinite(values), values, 0)
    return signals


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


def read_run(run: Scan, space: Space, steady: Array, fwhm_mm: float, num_threads: int = 1) -> Array:
    """Return the ``steady`` volumes, smoothed, as a (volumes, features) array.

    On surfaces, what is missing or constant becomes 0 and does not reach its neighbors.
    """
    if isinstance(space, VolumeSpace):
        volumes = run.source.read(space, keep_zeros=True)
        return read_signals(volumes, space, steady, fwhm_mm=fwhm_mm, num_threads=num_threads)
    whole = np.asarray(run.source.read(space, keep_zeros=True))
    if len(whole) != len(steady):
        raise InputError(f"{run} holds {len(whole)} volumes, and its header says {len(steady)}.")
    signals = whole[np.ix_(steady, space.mask)]
    del whole
    varies = np.isfinite(signals).all(axis=0) & (signals != signals[0]).any(axis=0)
    signals[:, ~varies] = 0
    if varies.any():
        signals[:, varies] = space.restrict(varies).smooth(signals[:, varies], fwhm_mm)
    return signals
