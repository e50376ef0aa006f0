"""Regions in a volume: label images, stacks of masks or probabilities, and spheres."""

import numpy as np
from nibabel.affines import apply_affine

from nipype_power.errors import InputError
from nipype_power.io.images.files import Image
from nipype_power.io.images.volumes import Grid, count_volumes, iter_volumes, resample_labels
from nipype_power.io.regions.labels import Atlas, regions_of, whole_numbers
from nipype_power.io.regions.names import name_column
from nipype_power.io.spaces import CiftiSpace, Region, Space, VolumeSpace
from nipype_power.io.tables import read_table
from nipype_power.io.tables.columns import read_matrix
from nipype_power.methods.arrays import Array

_LEAST_PROBABILITY = 0.25  # as in FSL's maxprob-thr25 atlases
RADIUS_HEADERS = ("radius", "radius_mm", "radius (mm)", "r")
_RADII_MM = (0.01, 100)


def _feature_numbers(space: Space, path: str) -> tuple[Array, Grid]:
    """Return the space's grid, and a volume with each voxel's feature or else -1."""
    if isinstance(space, VolumeSpace):
        return space.feature_numbers(), space.grid
    if not (isinstance(space, CiftiSpace) and space.is_voxel.any()):
        raise InputError(
            f"{path} has regions in a volume, and the data are {space.unit}s: it is in another "
            "space. For surfaces, give a label.gii, .annot or dlabel.nii file."
        )
    volume, features = space.subcortex()
    return volume.expand(features, fill=-1), volume.grid


def read_volume_atlas(image: Image, path: str, space: Space) -> Atlas:
    """Read a label image, or a volume for each region, from any grid by nearest neighbor."""
    own, (features, grid) = Grid.of(image), _feature_numbers(space, path)

    def on_grid(labels: Array) -> list[Region]:
        moved = resample_labels(labels, own, grid)
        places = apply_affine(np.linalg.solve(grid.affine, own.affine), np.argwhere(labels)).round()
        in_view = ((places >= 0) & (places < grid.shape)).all(axis=1)
        numbers, region, sizes = np.unique(
            labels[labels != 0], return_inverse=True, return_counts=True
        )
        # In voxels of the grid, and counting what lies beyond its field of view.
        counts = np.bincount(np.searchsorted(numbers, moved[moved != 0]), minlength=len(numbers))
        full = counts * sizes / np.bincount(region, in_view, len(numbers)).clip(1)
        inside = features >= 0
        return regions_of(features[inside], moved[inside], numbers, full)

    volumes = map(np.nan_to_num, iter_volumes(image, own))
    if count_volumes(image) == 1:
        return Atlas(on_grid(whole_numbers(next(volumes), path)))
    best, winner = np.zeros(own.shape, dtype=np.float32), np.zeros(own.shape, dtype=np.int32)
    masks: list[Region] | None = []
    for number, volume in enumerate(volumes, 1):
        if volume.min() < -1e-3 * volume.max() or volume.max() > 100.5:
            raise InputError(
                f"{path} has {count_volumes(image)} volumes that are neither masks nor "
                "probabilities. Give a 3-D label image, or threshold each volume into a mask."
            )
        if masks is not None and np.isin(volume, (0, volume.max())).all():
            masks += on_grid(number * (volume > 0))
        else:
            masks = None
        winner[volume > best] = number
        np.maximum(best, volume, out=best)
    if masks is not None:
        return Atlas(masks, "each volume a region")
    certain = 1 if best.max() < 1.01 else 100
    return Atlas(
        on_grid(winner * (best >= _LEAST_PROBABILITY * certain)),
        f"each voxel in its likeliest region, if that has at least {_LEAST_PROBABILITY:.0%}",
    )


def read_spheres(path: str, space: Space, radius_mm: float | None) -> Atlas:
    """Read a table of centers in mm. A sphere has the voxels whose centers lie in it."""
    table, (features, grid) = read_table(path), _feature_numbers(space, path)
    axes = [table.first_of((f"{a}_mm", f"MNI {a}", f"{a} (mm)")) or a for a in "xyz"]
    if not all(map(table.matching, axes)):
        raise InputError(
            f"{table.name} needs the columns name, x, y and z, in mm, to be read as spheres. A "
            "table that names the labels of an atlas goes to --region-names."
        )
    columns = [*axes, *filter(None, [table.first_of(RADIUS_HEADERS)])]
    if (len(columns) > 3) == bool(radius_mm):
        raise InputError(
            f"Give the spheres' radius once: in a column radius of {table.name}, or with "
            "--region-radius-mm."
        )
    rows = read_matrix(table, list(map(table.find, columns)))
    rows = np.column_stack([rows, np.full(len(rows), radius_mm)]) if radius_mm else rows
    names = table.cells(column) if (column := name_column(table)) else [""] * len(rows)
    regions = []
    for number, (name, row, line) in enumerate(zip(names, rows, table.lines, strict=True), 1):
        if np.isnan(row).any() or not _RADII_MM[0] <= row[3] <= _RADII_MM[1]:
            raise InputError(
                f"Line {line} of {table.name} needs three coordinates and a radius above 0 and up "
                f"to {_RADII_MM[1]} mm. Correct it."
            )
        voxels = _voxels_within(row[:3], row[3], grid)
        found = features[*voxels[((voxels >= 0) & (voxels < grid.shape)).all(axis=1)].T]
        name = name or "({:g}, {:g}, {:g}) mm".format(*row)
        regions.append(Region(name, number, found[found >= 0], (found >= 0).sum() / len(voxels)))
    radii = " to ".join(dict.fromkeys(f"{r:g}" for r in (rows[:, 3].min(), rows[:, 3].max())))
    return Atlas(regions, f"spheres with a radius of {radii} mm")


def _voxels_within(center_mm: Array, radius_mm: float, grid: Grid) -> Array:
    """Return the indices of a sphere's voxels, or else of the nearest one, even off the grid."""
    to_voxels = np.linalg.inv(grid.affine)
    nearest = apply_affine(to_voxels, center_mm).round().astype(int)
    reach = np.ceil(radius_mm * np.linalg.norm(to_voxels[:3, :3], axis=1)).astype(int) + 1
    box = np.argwhere(np.ones(2 * reach + 1, dtype=bool)) + nearest - reach
    distances = np.linalg.norm(apply_affine(grid.affine, box) - center_mm, axis=1)
    return box[distances <= max(radius_mm, distances.min()) + 1e-6]
