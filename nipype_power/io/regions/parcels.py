"""The mean signal of each parcel of an atlas in a BOLD run."""

from dataclasses import replace

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.images.files import open_image
from nipype_power.io.images.volumes import Grid, count_volumes, read_mask, read_volume
from nipype_power.io.regions.reading import list_regions
from nipype_power.io.runs.signals import read_run
from nipype_power.io.scans import Scan
from nipype_power.io.spaces import RegionSpace, VolumeSpace
from nipype_power.methods.arrays import Array


def read_parcel_signals(
    run: Scan, kept: Array, atlas_file: str, names_file: str | None = None
) -> tuple[RegionSpace, Array]:
    """Average the ``kept`` volumes of a run within each parcel of an atlas.

    Returns
    -------
    parcels : RegionSpace
        All that the atlas has, each with its voxels that lie in the run's mask and vary in time.
    signals : (kept volumes, parcels with such voxels) array
        As changes from the first volume.
    """
    space = _in_mask(run)
    # A stored model knows its parcels by name, so no table renames them unasked.
    atlas = list_regions([atlas_file], space, names_file, unnamed="parcel", look_beside=False)
    if len(atlas.all_regions) < 2:
        raise InputError(f"{atlas_file} is not an atlas. Give an image of whole-number labels.")
    in_atlas = atlas.paint(np.ones(atlas.n_features, dtype=bool), fill=False)
    space, column_of = space.restrict(in_atlas), in_atlas.cumsum() - 1
    values, _, varying = read_run(run, space, kept, fwhm_mm=0)
    if not varying.any():
        raise InputError(f"{run} has no data in {atlas_file}. Check that they share a space.")
    regions = []
    for region in atlas.all_regions:
        columns = column_of[region.members]
        members = columns[varying[columns]]
        coverage = region.coverage * len(members) / max(len(columns), 1)
        regions.append(replace(region, members=members, coverage=coverage))
    parcels = RegionSpace.of(regions, space)
    values -= values[0].copy()  # or single precision would round the means at the signal's level
    return parcels, parcels.means(values)


def count_parcel_voxels(run: Scan, atlas_file: str) -> float:
    """Return about how many of a run's voxels `read_parcel_signals` holds, at the most."""
    space = _in_mask(run)
    if count_volumes(open_image(atlas_file)) > 1:
        return space.n_features
    labels, grid = read_volume(atlas_file)
    labelled_mm3 = np.count_nonzero(labels) * grid.voxel_mm.prod()
    return min(space.n_features, labelled_mm3 / space.grid.voxel_mm.prod())


def _in_mask(run: Scan) -> VolumeSpace:
    grid = Grid.of(open_image(run.path))
    mask = read_mask(run.mask_file, grid) if run.mask_file else np.ones(grid.shape, dtype=bool)
    return VolumeSpace(mask, grid)
