"""Parcellations of the cortex: FreeSurfer's .annot, GIFTI and CIFTI label files."""

import re
from collections.abc import Mapping
from dataclasses import replace

import nibabel as nib
import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.images.cifti import Cifti
from nipype_power.io.images.files import Image, read_values, reading
from nipype_power.io.images.surfaces import STRUCTURE, anatomy_of, side_name
from nipype_power.io.regions.labels import Atlas, regions_of, whole_numbers
from nipype_power.io.spaces import CiftiSpace, CorticalSpace, Region, Space
from nipype_power.io.spaces.cortex import Surface
from nipype_power.methods.arrays import Array

_NO_REGION = re.compile(r"(?i)([lr]h?[._-])?(\?+|unknown|corpuscallosum|.*medial[ _.]?wall)")


def read_annotation(path: str, space: Space) -> Atlas:
    """Read FreeSurfer's parcellation of one hemisphere."""
    with reading(path):
        try:
            labels, _, names = nib.freesurfer.read_annot(path)
        except Exception as error:  # nibabel raises the bare class for a damaged color table
            raise ValueError(error) from None
    named = {number: name.decode(errors="replace") for number, name in enumerate(names)}
    return _on_surface(labels, named, anatomy_of(None, path).get(STRUCTURE), path, space, none=-1)


def read_surface_labels(image: Image, n_vertices: int, path: str, space: Space) -> Atlas:
    """Read the labels or the mask of one hemisphere, from a GIFTI or MGH file."""
    values = read_values(image).ravel(order="F")
    _refuse_several(len(values) // n_vertices, path)
    named = image.labeltable.get_labels_as_dict() if isinstance(image, nib.GiftiImage) else {}
    structure = anatomy_of(image, path).get(STRUCTURE)
    return _on_surface(whole_numbers(values, path), named, structure, path, space, none=0)


def _on_surface(
    labels: Array,
    names: Mapping[int, str],
    structure: str | None,
    path: str,
    space: Space,
    *,
    none: int,
) -> Atlas:
    surface = _surface_of(space, structure, len(labels), path)
    regions = _named(surface.features, labels[surface.vertices], labels, names, none)
    return Atlas(regions, structure=surface.structure or structure)


def read_dense_labels(cifti: Cifti, space: Space) -> Atlas:
    """Read a CIFTI file's labels, which may cover other grayordinates than the data do."""
    path, axis = cifti.path, cifti.columns
    if not isinstance(axis, nib.cifti2.BrainModelAxis):
        raise InputError(f"{path} is parcellated already. Give the atlas' dlabel.nii file.")
    _refuse_several(len(cifti.rows), path)
    if not isinstance(space, CorticalSpace):
        raise _not_on_surfaces(path, space)
    labels, own = whole_numbers(cifti.read()[0], path), CiftiSpace(np.ones(len(axis), bool), axis)
    found = np.zeros(space.n_features, dtype=int)
    analyzed = {surface.structure for surface in space.all_surfaces()}
    for listed in own.surfaces:
        if listed.structure in analyzed or None in analyzed:
            surface = _surface_of(space, listed.structure, listed.n_vertices, path)
            if surface.structure is None and len(own.surfaces) > 1:
                raise InputError(
                    f"{path} has both hemispheres, and the maps do not say which they lie on. Put "
                    "hemi-L or hemi-R into their names."
                )
            by_vertex = np.zeros(listed.n_vertices, dtype=int)
            by_vertex[listed.vertices] = labels[listed.features]
            found[surface.features] = by_vertex[surface.vertices]
    if isinstance(space, CiftiSpace) and space.is_voxel.any() and own.is_voxel.any():
        same_shape = axis.volume_shape == space.axis.volume_shape
        if not (same_shape and np.allclose(axis.affine, space.axis.affine, atol=0.01)):
            raise InputError(
                f"The voxels of {path} lie on another grid than those of the data: it is in "
                "another space. Give the atlas at the data's resolution."
            )
        volume = np.zeros(axis.volume_shape, dtype=int)
        volume[*own.voxels[own.is_voxel].T] = labels[own.is_voxel]
        found[space.is_voxel] = volume[*space.voxels[space.is_voxel].T]
    table = cifti.rows.label[0] if isinstance(cifti.rows, nib.cifti2.LabelAxis) else {}
    names = {number: name for number, (name, _) in table.items()}
    return Atlas(_named(np.arange(len(found)), found, labels, names, none=0))


def _named(
    features: Array, labels: Array, all_labels: Array, names: Mapping[int, str], none: int
) -> list[Region]:
    """Return the regions, without the medial wall, under the file's own names."""
    numbers, sizes = np.unique(all_labels[all_labels != none], return_counts=True)
    regions = regions_of(features, labels, numbers, sizes)
    named = (replace(region, name=names.get(region.number) or "") for region in regions)
    return [region for region in named if not _NO_REGION.fullmatch(region.name)]


def _surface_of(space: Space, structure: str | None, n_vertices: int, path: str) -> Surface:
    """Return the surface of the data that a file's labels lie on."""
    if not isinstance(space, CorticalSpace) or not (surfaces := space.all_surfaces()):
        raise _not_on_surfaces(path, space)
    fitting = [s for s in surfaces if None in (structure, s.structure) or s.structure == structure]
    if len(fitting) > 1:
        raise InputError(
            f"Cannot tell which hemisphere {path} lies on. Put hemi-L or hemi-R into its name."
        )
    if not fitting:
        raise InputError(
            f"{path} lies on the {side_name(structure)}, and the data on the "
            f"{side_name(surfaces[0].structure)}. Give the parcellation of their side."
        )
    if fitting[0].n_vertices != n_vertices:
        raise InputError(
            f"{path} has {n_vertices:,} vertices, and the data's mesh {fitting[0].n_vertices:,}: "
            "it is in another space. Give the parcellation on their mesh."
        )
    return fitting[0]


def _not_on_surfaces(path: str, space: Space) -> InputError:
    return InputError(
        f"{path} has regions on a surface, and the data are {space.unit}s: it is in another "
        "space. For volumes, give a label image or a table of spheres."
    )


def _refuse_several(n_maps: int, path: str) -> None:
    if n_maps != 1:
        raise InputError(f"{path} holds {n_maps} maps. Give a file with one map of labels.")
