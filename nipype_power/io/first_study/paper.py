"""A paper's findings: a thresholded map, or a table of coordinates."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.first_study.claims import Claim, Correspondence
from nipype_power.io.maps import list_maps
from nipype_power.io.regions.voxels import RADIUS_HEADERS, read_spheres
from nipype_power.io.spaces import EdgeSpace, Space
from nipype_power.io.tables import TextTable, is_table, read_table
from nipype_power.io.tables.columns import read_column
from nipype_power.methods.arrays import Array
from nipype_power.methods.findings import group_findings
from nipype_power.options.replication import PaperOptions

_T_COLUMNS = ("t", "t value", "t score", "t stat", "peak t", "peak stat", "peak statistic")
_Z_COLUMNS = ("z value", "z score", "z stat", "peak z", "z max")
_SIZE_COLUMNS = ("effect size", "d", "cohens d", "cohen's d", "correlation")
_SIGNS = {1: ("1", "+1", "+", "positive", "pos"), -1: ("-1", "-", "negative", "neg")}
_MOSTLY = 0.5


def read_paper(
    paths: Sequence[str], second: Space, options: PaperOptions
) -> tuple[list[Claim], bool, Correspondence | None]:
    """Return the findings among the second sample's features, and whether their heights are z."""
    table = read_table(paths[0]) if is_table(paths[0]) else None
    if table and table.header[0] != "feature":
        claims, is_z = _from_coordinates(paths[0], table, second, options.sphere_radius_mm)
        link = None
    else:
        claims, is_z, link = _from_map(paths, second)
    return [_flipped(claim) for claim in claims] if options.flip_signs else claims, is_z, link


def _flipped(claim: Claim) -> Claim:
    heights = None if claim.heights is None else -claim.heights
    return replace(claim, sign=-claim.sign, effect_size=-claim.effect_size, heights=heights)


def _from_map(paths: Sequence[str], second: Space) -> tuple[list[Claim], bool, Correspondence]:
    scans = list_maps(paths)
    if len(scans) > 1:
        raise InputError(f"{paths[0]} holds {len(scans)} maps. Give one thresholded map.")
    source = scans[0].source
    space, statistic = source.space(), source.intent.statistic
    values = np.nan_to_num(source.read_first(space))[space.mask]
    if not values.any():
        raise InputError(f"{paths[0]} is 0 everywhere, so it has no findings. Check the file.")
    link = Correspondence.of(space, second)
    if np.mean(np.append(values, 0)[link.in_first] != 0) > _MOSTLY and (
        np.abs(values[values != 0]).min() < 0.1 * np.abs(values).max()
    ):
        raise InputError(
            f"{paths[0]} has values nearly everywhere, so it is not thresholded. Give a map that "
            "is 0 outside the findings."
        )
    # The second sample's meshes serve a map on the same vertices.
    space = replace(space, meshes=second.meshes) if hasattr(second, "meshes") else space  # type: ignore[call-arg]
    graph = None if isinstance(second, EdgeSpace) else space.graph("corners")
    claims = [
        Claim(
            number=number,
            place=space.locate(own.peak)["label"],
            members=own.members,
            sign=own.sign,
            effect_size=own.effect_size if statistic in ("d", "r") else math.nan,
            heights=values[own.members] if statistic in ("t", "z") else None,
        )
        for number, own in enumerate(group_findings(0 * values, 1, values, values, graph), 1)
    ]
    return list(map(link.place, claims)), statistic == "z", link


def _from_coordinates(
    path: str, table: TextTable, second: Space, radius_mm: float
) -> tuple[list[Claim], bool]:
    if table.matching("r"):
        raise InputError(
            f"The column r of {table.name} may be a radius or a correlation. Name it radius or "
            "effect_size."
        )
    has_radius = table.first_of(RADIUS_HEADERS)
    spheres = read_spheres(path, second, None if has_radius else radius_mm).regions
    t, sizes = _numbers(table, _T_COLUMNS), _numbers(table, _SIZE_COLUMNS)
    z = _numbers(table, ["Z"] if {"z", "Z"} <= set(table.header) else _Z_COLUMNS)
    is_z = bool(np.isnan(t).all())
    heights = z if is_z else t
    signs = np.where((heights < 0) | (sizes < 0), -1, 1)
    if column := table.first_of(("sign", "direction")):
        signs = np.array([_sign(cell, table) for cell in table.cells(column)])
    claims = [
        Claim(
            number=sphere.number,
            place=sphere.name,
            members=sphere.members,
            sign=int(sign),
            effect_size=float(sign * abs(size)),
            heights=None if np.isnan(height) else np.array([sign * abs(height)]),
            coverage=sphere.coverage,
        )
        for sphere, sign, size, height in zip(spheres, signs, sizes, heights, strict=True)
    ]
    return claims, is_z


def _numbers(table: TextTable, names: Sequence[str]) -> Array:
    if column := table.first_of(names):
        return read_column(table, column, categorical=False).values
    return np.full(len(table.rows), np.nan)


def _sign(cell: str, table: TextTable) -> int:
    for sign, spellings in _SIGNS.items():
        if cell.strip().lower().replace("−", "-").removesuffix(".0") in spellings:
            return sign
    raise InputError(f"{table.name} gives '{cell}' as a finding's sign. Write + or -.")
