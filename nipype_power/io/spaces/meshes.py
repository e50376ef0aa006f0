"""Meshes for data on surfaces: the user's, the preprocessing's, or a template's on this disk."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import nibabel as nib
import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.anatomy.template import package_folder
from nipype_power.io.images.files import open_image, reading
from nipype_power.io.images.surfaces import (
    HEMISPHERES,
    STRUCTURE,
    SURFACE_ENDINGS,
    side_in_name,
    side_name,
)
from nipype_power.io.names import entities, participant_in
from nipype_power.io.scans import group_by
from nipype_power.io.spaces import CiftiSpace, CorticalSpace, Space
from nipype_power.io.spaces.cortex import Surface
from nipype_power.methods.arrays import Array
from nipype_power.methods.spatial.mesh import Mesh, vertex_areas

SomeSpace = TypeVar("SomeSpace", bound=Space)

_MOST_PARTICIPANTS = 20  # whose meshes are averaged; more would only take time
_FSAVERAGE = {642: "1k", 2562: "3k", 10242: "10k", 40962: "41k", 163842: "164k"}
_DENSITIES = {"fsLR": {32492: "32k", 59292: "59k", 163842: "164k"}, "fsaverage": _FSAVERAGE}
_MAY_LIE_ON_SURFACES = (*SURFACE_ENDINGS, ".mgh", ".mgz")
_FREESURFER_MAGIC = b"\xff\xff\xfe"
_HUMAN_MM2 = 20_000
# The area over that of the convex hull is 1.37 for an averaged cortex, and up to 1.07 if inflated.
_LEAST_FOLDING = 1.15
_MIDLINE_MM = 10
_SHAPES = {"infl": "an inflated surface", "spher": "a sphere", "flat": "a flat map"}
_REMEDY = "Give the midthickness, or the white and pial surfaces."


@dataclass(frozen=True)
class _MeshFile:
    path: Path
    vertices: Array
    faces: Array
    structure: str | None


def with_meshes(
    space: SomeSpace, data_files: Sequence[str | Path], given: Sequence[str | Path] = ()
) -> SomeSpace:
    """Return a space with the meshes of its surfaces, as far as there are any.

    Parameters
    ----------
    space : Space
    data_files : sequence of path
        Their names may tell the template, and their folders may hold the participants' meshes.
    given : sequence of path
        GIFTI or FreeSurfer surfaces, in any order. They must cover all that the space has.
    """
    if not isinstance(space, CorticalSpace):
        if given:
            raise InputError(
                f"--surfaces is for data on surfaces, and these are {space.unit}s. Leave it out."
            )
        return space
    files = [_read(Path(path)) for path in given]
    found = {
        surface.structure: _from_given(surface, files)
        if files
        else _found(surface, data_files, is_cifti=isinstance(space, CiftiSpace))
        for surface in space.surfaces
    }
    return replace(space, meshes={side: mesh for side, mesh in found.items() if mesh})


def participants_meshes(data_files: Sequence[str | Path]) -> list[Path]:
    """Return the midthickness surfaces that lie in the files' ``sub-`` folders, in their space."""
    paths = [Path(path).absolute() for path in data_files]
    named = entities(paths[0])
    wanted = named.get("space", "fsnative")
    # CIFTI files are named by their grayordinates, and meshes by their vertices.
    density = {"91k": "32k", "170k": "59k"}.get(named.get("den", ""), named.get("den"))
    folders = {p for path in paths for p in path.parents if p.name == participant_in(path)}
    if wanted == "fsnative" and len(folders) > 1:
        return []
    meshes: list[Path] = []
    for folder in sorted(folders)[:_MOST_PARTICIPANTS]:
        fitting = [
            path
            for pattern in ("ses-*/anat", "anat")
            for path in sorted(folder.glob(f"{pattern}/sub-*_midthickness.surf.gii"))
            if entities(path.name).get("space", "fsnative") == wanted
            and density in (None, entities(path.name).get("den", density))
            and _is_fetched(path)
        ]
        meshes += {(side_in_name(p), entities(p.name).get("den")): p for p in fitting}.values()
    return meshes


def _from_given(surface: Surface, files: Sequence[_MeshFile]) -> Mesh:
    sides = {file.structure for file in files}
    if surface.structure is None and len(sides) > 1:
        raise InputError(
            "The maps do not say which hemisphere they lie on. Give --surfaces for that one alone, "
            "or put hemi-L or hemi-R into their file names."
        )
    own = [file for file in files if surface.structure in (None, file.structure)]
    if not own and None in sides:
        unknown = next(file for file in files if not file.structure)
        raise InputError(
            f"Cannot tell which hemisphere {unknown.path} is. Put hemi-L or hemi-R into its name."
        )
    if not own:
        raise InputError(
            f"There are data on the {side_name(surface.structure)}, but {files[0].path} is a mesh "
            f"of the {side_name(files[0].structure)}. Give --surfaces a mesh for each side that "
            "has data."
        )
    for file in own:
        if len(file.vertices) != surface.n_vertices:
            raise InputError(
                f"The mesh {file.path} has {len(file.vertices):,} vertices, and the data on the "
                f"{side_name(surface.structure)} have {surface.n_vertices:,}. Give the mesh that "
                "they were sampled on."
            )
    names = " with ".join(file.path.name for file in own)
    return _averaged(own, names if len(own) <= 2 else f"the mean of {len(own)} surfaces a side")


def _found(surface: Surface, data_files: Sequence[str | Path], *, is_cifti: bool) -> Mesh | None:
    if surface.structure not in HEMISPHERES:
        return None
    template = _template_of(Path(data_files[0]), surface.n_vertices, is_cifti=is_cifti)
    for origin, paths in _candidates(data_files, template, surface.n_vertices):
        files = [_read(path) for path in paths if side_in_name(path) == surface.structure]
        if files := [file for file in files if len(file.vertices) == surface.n_vertices]:
            return _averaged(files, origin)
    return None


def _template_of(data_file: Path, n_vertices: int, *, is_cifti: bool) -> str | None:
    """Name the template, since a vertex count alone may fit several."""
    if re.search("fs_?LR", data_file.name):
        return "fsLR"
    if "fsaverage" in data_file.name or ".mg" in data_file.name:
        return "fsaverage"
    if named := entities(data_file).get("space"):
        return named
    fitting = [name for name, densities in _DENSITIES.items() if n_vertices in densities]
    return "fsLR" if is_cifti else fitting[0] if len(fitting) == 1 else None


def _candidates(
    data_files: Sequence[str | Path], template: str | None, n_vertices: int
) -> Iterator[tuple[str, list[Path]]]:
    own = participants_meshes(data_files)
    n_people = len(set(map(participant_in, own)))
    whose = "the participant's" if n_people == 1 else f"the mean of {n_people} participants'"
    yield f"{whose} midthickness surfaces in the derivatives folder", own
    if not (density := _DENSITIES.get(template or "", {}).get(n_vertices)):
        return
    fetched = _templateflow_files(template, density)
    kinds = group_by(fetched, lambda path: path.name.removesuffix(".surf.gii").rpartition("_")[2])
    name = f"TemplateFlow's {template} {density}"
    yield f"{name} midthickness", kinds.get("midthickness", [])
    if len(kinds.get("white", [])) == len(kinds.get("pial", [])) > 0:
        yield f"{name}, midway between white and pial", kinds["white"] + kinds["pial"]
    if (template, density) == ("fsaverage", "10k"):
        yield "nilearn's fsaverage5, midway between white and pial", fsaverage5_files()


def _templateflow_files(template: str | None, density: str = "*") -> list[Path]:
    home = Path(os.environ.get("TEMPLATEFLOW_HOME") or Path.home() / ".cache" / "templateflow")
    paths = sorted(home.glob(f"tpl-{template}/*_den-{density}_*.surf.gii"))
    return list(filter(_is_fetched, paths))


def meshes_on_disk(data_files: Sequence[str]) -> list[str]:
    """Return the files among which `with_meshes` may look, so that a cache notices a change."""
    if not data_files or not data_files[0].lower().endswith(_MAY_LIE_ON_SURFACES):
        return []
    templates = [path for name in _DENSITIES for path in _templateflow_files(name)]
    return list(map(str, [*participants_meshes(data_files), *templates]))


def fsaverage5_files() -> list[Path]:
    """Return the white and pial surfaces that come with nilearn, which is slow to import."""
    folder = package_folder("nilearn") / "datasets" / "data" / "fsaverage5"
    return [
        folder / f"{kind}_{side}.gii.gz" for side in ("left", "right") for kind in ("white", "pial")
    ]


def _is_fetched(path: Path) -> bool:
    """Pass over TemplateFlow's empty placeholders, and DataLad's links to nothing."""
    return path.is_file() and path.stat().st_size > 0


def _averaged(files: Sequence[_MeshFile], origin: str) -> Mesh:
    """Take each person's midthickness, and then the mean over people."""
    for file in files:
        if not np.array_equal(file.faces, files[0].faces):
            raise InputError(
                f"{file.path} has other triangles than {files[0].path}. Give meshes of one space."
            )
    people = group_by(files, lambda file: participant_in(file.path)).values()
    shapes = [np.mean([file.vertices for file in own], axis=0) for own in people]
    return Mesh.of(shapes, files[0].faces, origin)


def _read(path: Path) -> _MeshFile:
    stated: dict[str, str] = {}
    with reading(path), path.open("rb") as stream:
        if stream.read(3) == _FREESURFER_MAGIC:
            vertices, faces = nib.freesurfer.read_geometry(path)
        else:
            vertices, faces, stated = _read_gifti(path)
    if not (np.isfinite(vertices).all() and 0 <= faces.min() <= faces.max() < len(vertices)):
        raise InputError(f"The triangles of {path} do not fit its vertices. Create it again.")
    vertices = vertices.astype(np.float64)
    is_human_sized = vertex_areas(vertices, faces).sum() > _HUMAN_MM2
    if shape := _distortion(vertices, faces, stated.get("GeometricType", ""), is_human_sized):
        raise InputError(f"{path} is {shape}, which distorts areas and distances. {_REMEDY}")
    sides = {
        "its name": side_in_name(path),
        "its metadata": stated.get(STRUCTURE),
        "its position": _side_by_position(vertices) if is_human_sized else None,
    }
    evidence = {side: how for how, side in sides.items() if side not in (None, "", "Invalid")}
    if len(evidence) > 1:
        claims = ", but ".join(f"the {side_name(side)} by {how}" for side, how in evidence.items())
        raise InputError(f"{path} is {claims}. Check whether the sides were swapped.")
    return _MeshFile(path, vertices, faces, next(iter(evidence), None))


def _read_gifti(path: Path) -> tuple[Array, Array, dict[str, str]]:
    image = open_image(path)
    if isinstance(image, nib.GiftiImage):
        points, triangles = map(image.get_arrays_from_intent, ("pointset", "triangle"))
        if points and triangles and points[0].data.shape[1:] == triangles[0].data.shape[1:] == (3,):
            return points[0].data, triangles[0].data, {**image.meta, **points[0].meta}
    raise InputError(f"{path} holds no mesh. Give a surf.gii file, or one like lh.white.")


def _distortion(vertices: Array, faces: Array, stated: str, is_human_sized: bool) -> str | None:
    """Say what a surface is, if it is not in the shape of a brain."""
    from scipy.spatial import ConvexHull

    radii = np.linalg.norm(vertices - (vertices.min(axis=0) + vertices.max(axis=0)) / 2, axis=1)
    if radii.std() < 0.01 * radii.mean():
        return _SHAPES["spher"]
    if said := [shape for word, shape in _SHAPES.items() if word in stated.lower()]:
        return said[0]
    if stated == "Anatomical" or not is_human_sized:
        return None
    if np.linalg.matrix_rank(np.cov(vertices[faces[:, 0]].T), tol=1) < 3:
        return _SHAPES["flat"]
    folding = vertex_areas(vertices, faces).sum() / ConvexHull(vertices, qhull_options="QJ").area
    return f"{_SHAPES['infl']} (it has no folds)" if folding < _LEAST_FOLDING else None


def _side_by_position(vertices: Array) -> str | None:
    """Tell the side of a hemisphere that lies against the midline, as in any template."""
    left_end, right_end = np.abs([vertices[:, 0].min(), vertices[:, 0].max()]) < _MIDLINE_MM
    return None if left_end == right_end else "CortexLeft" if right_end else "CortexRight"
