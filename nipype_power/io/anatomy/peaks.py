"""The table of a map's findings, with their peaks and sub-peaks by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from nibabel import affines

from nipype_power.io.anatomy.names import anatomical_names
from nipype_power.io.spaces import CiftiSpace, CorticalSpace, Space, VolumeSpace
from nipype_power.methods.arrays import Array
from nipype_power.methods.findings import Finding
from nipype_power.methods.peaks import local_peaks

APART_MM = 8
MOST_PEAKS = 16
PEAK_COLUMNS = (
    *("finding", "peak", "name", "x_mm", "y_mm", "z_mm", "place", "statistic", "peak_p"),
    *("finding_p", "n_features", "extent", "extent_unit"),
)


def peak_rows(
    space: Space, findings: Sequence[Finding], statistic: Array, p_values: Array
) -> list[dict[str, Any]]:
    """Return the `PEAK_COLUMNS` and the ``feature`` of each finding's peaks, numbered from 1.

    ``statistic`` and the corrected ``p_values`` are of shape (features,).
    """
    places_mm, radius_mm = _places_mm(space), float(APART_MM)
    if isinstance(space, VolumeSpace):  # a peak is above all the voxels that touch it
        radius_mm = max(APART_MM, 1.001 * float(np.linalg.norm(space.grid.voxel_mm)))
    rows: list[dict[str, Any]] = []
    for number, finding in enumerate(findings, 1):
        members, peaks = finding.members, [finding.peak]
        if len(members) > 1 and np.isfinite(own := places_mm[members]).all():
            found = local_peaks(np.abs(statistic[members]), own, radius_mm, MOST_PEAKS)
            peaks = members[found].tolist()
        extent = space.extent(members)
        for rank, feature in enumerate(peaks, 1):
            place = space.locate(feature)
            values = (
                *(number, rank, None, *place.get("mm", [None] * 3), place["label"]),
                *(float(statistic[feature]), float(p_values[feature]), finding.p),
                *(len(members), *extent),
            )
            rows.append(dict(zip(PEAK_COLUMNS, values, strict=True)) | {"feature": int(feature)})
    names = anatomical_names(space, [row["feature"] for row in rows])
    return [row | {"name": name} for row, name in zip(rows, names, strict=True)]


def peak_columns(key: str, rows: dict[Any, list[dict[str, Any]]]) -> dict[str, list[Any]]:
    """Stack the `peak_rows` of several maps, which a first column called ``key`` tells apart."""
    columns = {name: [row[name] for own in rows.values() for row in own] for name in PEAK_COLUMNS}
    return {key: [name for name, own in rows.items() for _ in own], **columns}


def _places_mm(space: Space) -> Array:
    """Return (features, 3) coordinates, NaN for features that have none."""
    if isinstance(space, VolumeSpace):
        return affines.apply_affine(space.grid.affine, space.positions)
    places = np.full((space.n_features, 3), np.nan)
    if isinstance(space, CorticalSpace) and space.has_meshes:
        for surface in space.surfaces:
            places[surface.features] = space.meshes[surface.structure].vertices[surface.vertices]
    if isinstance(space, CiftiSpace) and space.is_voxel.any():
        volume, features = space.subcortex()
        places[features] = _places_mm(volume)
    return places
