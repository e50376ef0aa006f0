"""The mean signal of each parcel of an atlas in a BOLD run."""

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.images.files import open_image
from nipype_power.io.images.volumes import Grid, iter_volumes, read_mask
from nipype_power.io.regions.reading import list_regions
from nipype_power.io.spaces import VolumeSpace
from nipype_power.methods.arrays import Array


def read_parcel_signals(
    bold_file: str, atlas_file: str, mask_file: str | None = None, names_file: str | None = None
) -> tuple[list[str], Array, Array]:
    """Average a run within each parcel of an atlas, over the voxels that have data.

    Returns
    -------
    names : list of str
        Of all parcels that the atlas has, even if the run does not reach them.
    signals : (volumes, parcels) array
    coverage : (parcels,) array
        The proportion of each parcel that lies in the run's mask and varies in time.
    """
    image = open_image(bold_file)
    grid = Grid.of(image)
    inside = read_mask(mask_file, grid)[0] if mask_file else np.ones(grid.shape, dtype=bool)
    space = VolumeSpace(inside, grid)
    # A stored model knows its parcels by name, so no table renames them unasked.
    atlas = list_regions([atlas_file], space, names_file, unnamed="parcel", look_beside=False)
    parcels = atlas.all_regions
    if len(parcels) < 2:
        raise InputError(f"{atlas_file} is not an atlas. Give an image of whole-number labels.")
    sizes = np.array([len(parcel.members) for parcel in parcels])
    owners = np.repeat(np.arange(len(parcels)), sizes)
    places = space.positions[np.concatenate([parcel.members for parcel in parcels])]
    positions = np.ravel_multi_index(tuple(places.T), grid.shape, order="F")

    voxels = np.array([v.ravel(order="F").take(positions) for v in iter_volumes(image, grid)])
    has_data = np.isfinite(voxels).all(axis=0) & (voxels != voxels[0]).any(axis=0)
    owners = owners[has_data]
    if not len(owners):
        raise InputError(f"{bold_file} has no data in {atlas_file}. Check that they share a space.")
    counts = np.bincount(owners, minlength=len(parcels))
    sums = np.array([np.bincount(owners, row[has_data], len(parcels)) for row in voxels])
    coverage = counts / sizes.clip(1) * [parcel.coverage for parcel in parcels]
    return [parcel.name for parcel in parcels], sums / counts.clip(1), coverage
