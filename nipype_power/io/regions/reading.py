"""From the files of ``--regions`` to named regions that have data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nipype_power.errors import InputError, name_some
from nipype_power.io.images.cifti import open_cifti
from nipype_power.io.images.files import open_image
from nipype_power.io.images.surfaces import HEMISPHERES, count_vertices
from nipype_power.io.names import entities, refuse_repeats
from nipype_power.io.regions.labels import Atlas
from nipype_power.io.regions.names import names_beside, read_names
from nipype_power.io.regions.vertices import read_annotation, read_dense_labels, read_surface_labels
from nipype_power.io.regions.voxels import read_spheres, read_volume_atlas
from nipype_power.io.spaces import Region, RegionSpace, Space, VolumeSpace
from nipype_power.io.tables import is_table
from nipype_power.options.inputs import RegionInputs

_MOSTLY = 0.5
_EXTENSION = re.compile(r"(?i)(\.(d?label|func|shape|dscalar))?\.\w+(\.gz)?$")
_TEMPLATE_FAMILY = re.compile(r"(?i)mni(?!infant|pediatric)|ixi549")


def read_regions(
    inputs: RegionInputs, space: Space, map_file: str | Path | None = None
) -> RegionSpace:
    """Read the regions of an analysis, and refuse those that do not fit its data.

    Parameters
    ----------
    inputs : RegionInputs
    space : Space
        Of the features that have data.
    map_file : path, optional
        One of the maps, whose name may state its template.
    """
    paths = inputs.region_files
    if map_file and isinstance(space, VolumeSpace):
        for path in paths:
            _refuse_other_template(path, map_file)
    found = list_regions(paths, space, inputs.region_names_file, radius_mm=inputs.region_radius_mm)
    _refuse_misfit(found, name_some(paths, 2), allow_empty=inputs.allow_empty_regions)
    return found


def list_regions(
    paths: Sequence[str],
    space: Space,
    names_file: str | Path | None = None,
    *,
    radius_mm: float | None = None,
    unnamed: str = "region ",
    look_beside: bool = True,
) -> RegionSpace:
    """Read all regions of some files, with or without data.

    Parameters
    ----------
    paths : sequence of str
        Label images, masks, 4-D atlases, parcellations of surfaces, or tables of spheres.
    space : Space
    names_file : path, optional
        By default, the table beside each atlas or else the atlas' own names.
    radius_mm : float, optional
        Of spheres whose table gives none.
    unnamed : str
        What comes before the number of a region without a name.
    look_beside : bool
        Whether a table beside an atlas names its regions.
    """
    if radius_mm and not any(map(is_table, paths)):
        raise InputError("--region-radius-mm is for a table of coordinates. Leave it out.")
    atlases = [_read_atlas(path, space, radius_mm) for path in paths]
    regions, prefixes = [], []
    for path, atlas in zip(paths, atlases, strict=True):
        if not atlas.regions:
            raise InputError(f"{path} holds no region: it is 0 everywhere. Check the file.")
        label = _EXTENSION.sub("", Path(path).name)
        table = None if is_table(path) else names_file or (look_beside and names_beside(path))
        names = _names_from(table, atlas.regions) if table else [r.name for r in atlas.regions]
        for region, name in zip(atlas.regions, names, strict=True):
            fallback = label if len(atlas.regions) == 1 else f"{unnamed}{region.number}"
            regions.append(replace(region, name=name or fallback))
            prefixes.append(HEMISPHERES.get(atlas.structure, label) if len(paths) > 1 else "")
    origins = [
        Path(path).name + (f" ({atlas.how})" if atlas.how else "")
        for path, atlas in zip(paths, atlases, strict=True)
    ]
    origin = f"The regions are those of {name_some(origins, 4)}."
    return RegionSpace.of(_told_apart(regions, prefixes), space, origin)


def _read_atlas(path: str, space: Space, radius_mm: float | None) -> Atlas:
    if is_table(path):
        return read_spheres(path, space, radius_mm)
    if path.lower().endswith(".annot"):
        return read_annotation(path, space)
    if cifti := open_cifti(path):
        return read_dense_labels(cifti, space)
    image = open_image(path)
    if n_vertices := count_vertices(image, path):
        return read_surface_labels(image, n_vertices, path, space)
    return read_volume_atlas(image, path, space)


def _names_from(table: str | Path, regions: Sequence[Region]) -> list[str]:
    name_of = read_names(table)
    if lacking := [region.number for region in regions if not name_of.get(region.number)]:
        raise InputError(
            f"{Path(table).name} has no name for label {lacking[0]}. Add it, or check that the "
            "table is of this atlas and counts as it does."
        )
    return [name_of[region.number] for region in regions]


def _told_apart(regions: list[Region], prefixes: list[str]) -> list[Region]:
    """Give the regions of several files, such as two hemispheres, their own names and numbers."""
    counts = Counter(region.name for region in regions)
    renumber = len({region.number for region in regions}) < len(regions)
    regions = [
        replace(
            region,
            name=f"{prefix} {region.name}".strip() if counts[region.name] > 1 else region.name,
            number=number if renumber else region.number,
        )
        for number, (region, prefix) in enumerate(zip(regions, prefixes, strict=True), 1)
    ]
    names = [region.name for region in regions]
    refuse_repeats(names, lambda at, _: f"Two regions are named '{names[at]}'. Rename one.")
    return regions


def _template(path: str | Path) -> str | None:
    named = entities(Path(path).name)
    return named.get("space") or named.get("tpl")


def _refuse_other_template(path: str, map_file: str | Path) -> None:
    own, wanted = _template(path), _template(map_file)
    # The adult MNI templates differ by a few mm, and their atlases are commonly shared.
    if own and wanted and own != wanted and not all(map(_TEMPLATE_FAMILY.match, (own, wanted))):
        raise InputError(
            f"By their names, {path} is in another space ({own}) than the maps ({wanted}). Give "
            "an atlas in the maps' space."
        )


def _refuse_misfit(found: RegionSpace, files: str, *, allow_empty: bool) -> None:
    regions, remedy = found.all_regions, "Check the atlas' space and the mask"
    coverage = sum(region.coverage for region in regions) / len(regions)
    labelled = sum(len(region.members) for region in regions) / found.source.n_features
    # A small mask lies mostly in a large atlas, and a few small regions mostly in a large mask.
    is_astray = max(coverage, labelled) < _MOSTLY and len(regions) > 1
    if not coverage or (is_astray and not allow_empty):
        outside = [region.name for region in regions if region.coverage < _MOSTLY]
        unless = "; if both are right, pass --allow-empty-regions" if coverage else ""
        raise InputError(
            f"The regions of {files} seem to be in another space: on average {coverage:.0%} of "
            f"each has data, and little or none of {name_some(outside, 3)}. {remedy}{unless}."
        )
    if not allow_empty and (empty := _empty(found)):
        raise InputError(
            f"There is no {found.source.unit} with data in all maps in {len(empty)} of the "
            f"{len(regions)} regions of {files}: {name_some(empty)}. {remedy}, or pass "
            "--allow-empty-regions to leave them out."
        )


def _empty(found: RegionSpace) -> list[str]:
    return [region.name for region in found.all_regions if not len(region.members)]


def region_cautions(found: RegionSpace) -> tuple[str, ...]:
    """Name the regions that were left out, and those that have data in a small part only."""
    partial = [f"{r.name} ({r.coverage:.0%})" for r in found.regions if r.coverage < _MOSTLY]
    findings = {
        "These regions have no data, and were left out": _empty(found),
        "Less than half of each of these regions has data, and stands for all of it": partial,
    }
    return tuple(f"{what}: {name_some(names, 20)}." for what, names in findings.items() if names)
