"""Vertices of the cortical surfaces."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.images.intent import Intent
from nipype_power.io.images.surfaces import HEMISPHERES, STRUCTURE, side_name
from nipype_power.io.spaces.base import Extent, Space
from nipype_power.methods.arrays import Array
from nipype_power.methods.smoothing import smooth_vertices
from nipype_power.methods.spatial.graph import Graph
from nipype_power.methods.spatial.mesh import Mesh
from nipype_power.options.regression import Neighbors


@dataclass(frozen=True)
class Surface:
    """The analyzed part of one surface.

    Attributes
    ----------
    structure : str or None
        GIFTI's name for it, such as "CortexLeft", if known.
    n_vertices : int
        Of the whole mesh.
    features, vertices : (analyzed vertices,) arrays of int
        Their columns in the data, which rise, and their numbers in the mesh.
    """

    structure: str | None
    n_vertices: int
    features: Array
    vertices: Array


@dataclass(frozen=True)
class CorticalSpace(Space):
    """Features on surfaces. Data files hold no ``meshes``: `with_meshes` finds them."""

    meshes: Mapping[str | None, Mesh] = field(default_factory=dict, kw_only=True)

    @cached_property
    def surfaces(self) -> list[Surface]:
        """The surfaces that have features."""
        return [surface for surface in self.all_surfaces() if len(surface.features)]

    @abstractmethod
    def all_surfaces(self) -> list[Surface]:
        """Return the surfaces of the files, even those that lie outside the mask."""

    @property
    def has_meshes(self) -> bool:
        """Whether each surface has its mesh."""
        return all(surface.structure in self.meshes for surface in self.surfaces)

    def graph(self, neighbors: Neighbors = "faces") -> Graph | None:  # noqa: D102
        return Graph.side_by_side(self._graphs(neighbors)) if self.has_meshes else None

    def _graphs(self, neighbors: Neighbors) -> list[tuple[Graph, Array]]:
        """Return one graph for all surfaces: their areas compare, so they share one maximum."""
        if not self.surfaces:
            return []
        meshes = [self.meshes[surface.structure] for surface in self.surfaces]
        starts = np.cumsum([0, *(surface.n_vertices for surface in self.surfaces[:-1])])
        graph = Graph.of_mesh(
            np.vstack([mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]),
            np.hstack([mesh.areas for mesh in meshes]),
            np.hstack([s.vertices + start for s, start in zip(self.surfaces, starts, strict=True)]),
        )
        return [(graph, np.hstack([surface.features for surface in self.surfaces]))]

    def _without_neighbors(self, task: str) -> str:
        bare = next(surface for surface in self.surfaces if surface.structure not in self.meshes)
        unnamed = "" if bare.structure else ", or put hemi-L or hemi-R into the maps' file names"
        return (
            f"{task} needs a mesh, and none was found for the {bare.n_vertices:,} vertices of the "
            f"{side_name(bare.structure)}. Give midthickness surfaces with --surfaces{unnamed}."
        )

    def locate(self, feature: int) -> dict[str, Any]:  # noqa: D102
        place = super().locate(feature)
        for surface in self.surfaces:
            for vertex in surface.vertices[surface.features == feature].tolist():
                place |= {
                    "label": f"vertex {vertex} of the {side_name(surface.structure)}",
                    "hemisphere": HEMISPHERES.get(surface.structure),
                    "vertex": vertex,
                }
                if mesh := self.meshes.get(surface.structure):
                    place["mm"] = (mesh.vertices[vertex].round(2) + 0.0).tolist()
        return place

    @cached_property
    def areas(self) -> Array:
        """Each feature's area in mm², or NaN without a mesh."""
        areas = np.full(self.n_features, np.nan)
        for surface in self.surfaces:
            if mesh := self.meshes.get(surface.structure):
                areas[surface.features] = mesh.areas[surface.vertices]
        return areas

    def extent(self, members: Array) -> Extent:  # noqa: D102
        area = float(self.areas[members].sum())
        return super().extent(members) if np.isnan(area) else Extent(area, "mm²")

    def describe(self) -> str:  # noqa: D102
        if not self.surfaces or not self.has_meshes:
            return ""
        origins = dict.fromkeys(self.meshes[surface.structure].origin for surface in self.surfaces)
        return f"Neighbors, areas and distances on the cortex come from {' and '.join(origins)}."

    def _smooth(self, values: Array, fwhm_mm: float) -> Array:
        if not self.has_meshes:
            raise InputError(self._without_neighbors("Smoothing"))
        smoothed = np.empty(values.shape, dtype=np.result_type(values, np.float32))
        for surface in self.surfaces:
            smoothed[:, surface.features] = smooth_vertices(
                values[:, surface.features],
                self.meshes[surface.structure],
                surface.vertices,
                fwhm_mm,
            )
        return smoothed


@dataclass(frozen=True)
class SurfaceFile:
    """What a GIFTI or FreeSurfer file says of its surface; ``metadata`` names the hemisphere."""

    n_vertices: int
    metadata: dict[str, str]

    @property
    def structure(self) -> str | None:
        """The hemisphere, if the file says."""
        return self.metadata.get(STRUCTURE)


@dataclass(frozen=True)
class GiftiSpace(CorticalSpace):
    """Vertices of one surface, or of the left and then the right one. Each has its own file."""

    sides: tuple[SurfaceFile, ...]

    unit = "surface point"
    extension = ".func.gii"

    def all_surfaces(self) -> list[Surface]:  # noqa: D102
        surfaces, first_vertex, first_feature = [], 0, 0
        for side in self.sides:
            vertices = np.flatnonzero(self.mask[first_vertex : first_vertex + side.n_vertices])
            features = first_feature + np.arange(len(vertices))
            surfaces.append(Surface(side.structure, side.n_vertices, features, vertices))
            first_vertex += side.n_vertices
            first_feature += len(vertices)
        return surfaces

    def files(self) -> list[tuple[dict[str, str], Space, slice]]:  # noqa: D102
        if len(self.sides) == 1:
            return super().files()
        left, right = (
            replace(self, mask=mask, sides=(side,))
            for side, mask in zip(
                self.sides, np.split(self.mask, [self.sides[0].n_vertices]), strict=True
            )
        )
        return [
            ({"hemi": "L"}, left, slice(left.n_features)),
            ({"hemi": "R"}, right, slice(left.n_features, None)),
        ]

    def _write(self, values: Array, path: Path, intent: Intent, fill: float) -> None:
        (side,) = self.sides
        array = nib.gifti.GiftiDataArray(
            self.expand(values.astype(np.float32), fill), meta={"Name": intent.statistic}
        )
        image = nib.GiftiImage(darrays=[array], meta=nib.gifti.GiftiMetaData(side.metadata))
        image.to_filename(path)
