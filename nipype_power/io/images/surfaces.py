"""Maps on one cortical surface: GIFTI, and FreeSurfer's vertices stored as if they were voxels."""

import re
from collections.abc import Sequence
from pathlib import Path

import nibabel as nib

from nipype_power.errors import InputError
from nipype_power.io.images.files import Image

STRUCTURE = "AnatomicalStructurePrimary"
HEMISPHERES: dict[str | None, str] = {"CortexLeft": "L", "CortexRight": "R"}
SURFACE_ENDINGS = (".gii", ".gii.gz", ".dtseries.nii", ".dscalar.nii")
_ICOSAHEDRA = {10 * 4**order + 2 for order in range(3, 8)}  # the vertices of each fsaverage
_SIDES_IN_NAMES = {
    "CortexLeft": r"hemi-L|\.L\.|(?i:(?<![a-z])lh(?![a-z]))",
    "CortexRight": r"hemi-R|\.R\.|(?i:(?<![a-z])rh(?![a-z]))",
}
# These may as well name a condition, so they count only at the end of a name, as nilearn has them.
_SIDES_AT_ENDS = {"CortexLeft": r"[._]left\.gii\.gz$", "CortexRight": r"[._]right\.gii\.gz$"}


def side_in_name(path: str | Path) -> str | None:
    """Return the hemisphere that a file's name tells, or else that of its folder."""
    for name in (Path(path).name, Path(path).parent.name):
        patterns = [*_SIDES_IN_NAMES.items(), *_SIDES_AT_ENDS.items()]
        if named := {side for side, pattern in patterns if re.search(pattern, name)}:
            return named.pop() if len(named) == 1 else None
    return None


def without_side(path: str | Path) -> str:
    """Return what the paths of a left and a right file have in common."""
    return re.sub("|".join([*_SIDES_IN_NAMES.values(), *_SIDES_AT_ENDS.values()]), "", str(path))


def is_surface_file(path: str | Path) -> bool:
    """Tell by its name whether a file holds GIFTI or dense CIFTI data."""
    return str(path).lower().endswith(SURFACE_ENDINGS)


def right_files(paths: Sequence[str]) -> dict[str, str]:
    """Return the right hemisphere's file of each left one, by their names, if both kinds occur."""
    lefts, rights = (
        {without_side(p): p for p in paths if is_surface_file(p) and side_in_name(p) == side}
        for side in HEMISPHERES
    )
    if lefts and rights and (single := sorted(lefts.keys() ^ rights.keys())):
        raise InputError(
            f"{(lefts | rights)[single[0]]} has no file of the other hemisphere to go with it. "
            "Give both sides of every run, named alike but for the side, or only one side."
        )
    return {lefts[key]: rights[key] for key in lefts.keys() & rights.keys()}


def side_name(structure: str | None) -> str:
    """Put GIFTI's name for a structure into words."""
    names = {"CortexLeft": "left hemisphere", "CortexRight": "right hemisphere"}
    return names.get(structure, structure) if structure else "surface"


def count_vertices(image: Image, path: str) -> int | None:
    """Return how many vertices each map of an opened image has, or None for a volume."""
    if isinstance(image, nib.GiftiImage):
        shapes = {array.data.squeeze().shape for array in image.darrays}
        if len(shapes) != 1 or len(shape := shapes.pop()) != 1:
            raise InputError(f"{path} does not hold maps. Give a func.gii or shape.gii file.")
        return shape[0]
    x, y, z = map(int, (*image.shape, 1, 1)[:3])
    # FreeSurfer folds a surface in two dimensions where a format limits their length.
    is_surface = y == 1 and (x * z in _ICOSAHEDRA or (z == 1 and isinstance(image, nib.MGHImage)))
    return x * z if is_surface else None


def anatomy_of(image: Image, path: str) -> dict[str, str]:
    """Return GIFTI's metadata on the anatomy: from the file, its arrays or else its name."""
    stated = []
    if isinstance(image, nib.GiftiImage):
        stated = [*(array.meta for array in image.darrays), image.meta]
    anatomy = {k: v for meta in stated for k, v in meta.items() if k.startswith("Anatomical")}
    structures = {meta.get(STRUCTURE) for meta in stated} - {None, "", "Invalid"}
    if len(structures) > 1:
        raise InputError(
            f"{path} mixes {' and '.join(sorted(structures))}. Give each a file of its own."
        )
    structure = structures.pop() if structures else side_in_name(path)
    anatomy.pop(STRUCTURE, None)
    return anatomy | ({STRUCTURE: structure} if structure else {})
