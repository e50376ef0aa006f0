"""A coarse cortex and subcortex, as GIFTI and CIFTI files have them."""

from collections.abc import Sequence
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy.spatial import ConvexHull

from nipype_power.io.images.surfaces import HEMISPHERES, STRUCTURE
from nipype_power.io.spaces import CiftiSpace, CorticalSpace, GiftiSpace, Space
from nipype_power.io.spaces.cortex import SurfaceFile
from nipype_power.io.spaces.meshes import fsaverage5_files
from nipype_power.methods.arrays import Array
from nipype_power.methods.spatial.mesh import Mesh

_SPACE = "space-fsaverage_den-1k"
_WALL_CENTER_MM, _WALL_RADIUS_MM = (0, -12, 2), 26
_THALAMUS_MM, _NUCLEUS_RADIUS_MM, _VOXEL_MM = (11, -18, 6), 13, 4


def surface_space(n_vertices: int = 642) -> GiftiSpace:
    """Return both hemispheres of fsaverage, of 642, 2,562 or 10,242 vertices, with a mock wall."""
    files, meshes = fsaverage5_files(), {}
    for structure, pair in zip(HEMISPHERES, (files[:2], files[2:]), strict=True):
        # The first vertices of an fsaverage are those of the coarser ones.
        white, pial, sphere = (
            nib.GiftiImage.from_filename(path).darrays[0].data[:n_vertices]
            for path in (*pair, pair[0].with_name(pair[0].name.replace("white", "sphere")))
        )
        faces = ConvexHull(sphere).simplices
        faces = np.where(np.linalg.det(sphere[faces])[:, None] > 0, faces, faces[:, ::-1])
        meshes[structure] = Mesh.of([(white + pial) / 2], faces, "a coarse fsaverage")
    places = np.vstack([mesh.vertices for mesh in meshes.values()])
    is_cortex = np.linalg.norm(places - _WALL_CENTER_MM, axis=1) > _WALL_RADIUS_MM
    sides = tuple(SurfaceFile(n_vertices, {STRUCTURE: str(name)}) for name in meshes)
    return GiftiSpace(is_cortex, sides, meshes=meshes)


def grayordinate_space(n_vertices: int = 642) -> CiftiSpace:
    """Return the cortex of `surface_space`, and a left and a right thalamus that touch."""
    cortex, model = surface_space(n_vertices), nib.cifti2.BrainModelAxis
    left, right = (model.from_surface(s.vertices, n_vertices, s.structure) for s in cortex.surfaces)
    shape = (14, 14, 14)
    affine = nib.affines.from_matvec(_VOXEL_MM * np.eye(3), [-26, -44, -20])
    places = nib.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1))
    axis = left + right
    for name, sign in (("ThalamusLeft", -1), ("ThalamusRight", 1)):
        distance = np.linalg.norm(places * [sign, 1, 1] - _THALAMUS_MM, axis=-1)
        inside = (distance < _NUCLEUS_RADIUS_MM) & (sign * places[..., 0] > 0)
        axis += model.from_mask(inside, name, affine)
    return CiftiSpace(np.ones(len(axis), dtype=bool), axis, meshes=cortex.meshes)


def write_mesh(path: Path, vertices: Array, faces: Array, **metadata: str) -> Path:
    """Write a ``surf.gii`` file, and return its path."""
    arrays = [
        nib.gifti.GiftiDataArray(vertices.astype(np.float32), "pointset", meta=metadata),
        nib.gifti.GiftiDataArray(faces.astype(np.int32), "triangle"),
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.GiftiImage(darrays=arrays).to_filename(path)
    return path


def write_participants_meshes(
    root: Path, ids: Sequence[str], space: CorticalSpace, rng: np.random.Generator
) -> None:
    """Write midthickness surfaces, of brains that differ in size, where fMRIPrep puts them."""
    for participant, size in zip(ids, rng.normal(1, 0.04, len(ids)), strict=True):
        for structure, mesh in space.meshes.items():
            name = f"{participant}_hemi-{HEMISPHERES[structure]}_{_SPACE}_midthickness.surf.gii"
            write_mesh(root / participant / "anat" / name, size * mesh.vertices, mesh.faces)


def write_surface_run(stem: Path, space: Space, signals: Array, seconds: float) -> list[Path]:
    """Write (volumes, features) signals as fMRIPrep names its CIFTI or GIFTI runs."""
    signals = signals.astype(np.float32)
    if isinstance(space, CiftiSpace):
        path = Path(f"{stem}_{_SPACE}_bold.dtseries.nii")
        image = nib.Cifti2Image(
            signals, (nib.cifti2.SeriesAxis(0, seconds, len(signals)), space.axis)
        )
        image.nifti_header.set_intent("ConnDenseSeries")
        image.to_filename(path)
        return [path]
    paths = []
    for entities, side, features in space.files():
        paths.append(Path(f"{stem}_hemi-{entities['hemi']}_{_SPACE}_bold.func.gii"))
        arrays = [nib.gifti.GiftiDataArray(side.expand(row[features])) for row in signals]
        nib.GiftiImage(darrays=arrays).to_filename(paths[-1])
    return paths
