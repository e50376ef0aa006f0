"""Lateral and medial views of the cortex, as pictures of which feature each pixel shows."""

import numpy as np

from nipype_power.io.images.surfaces import HEMISPHERES
from nipype_power.io.spaces import CorticalSpace
from nipype_power.methods.arrays import Array
from nipype_power.methods.spatial.mesh import Mesh

BACKGROUND, NO_DATA = -2, -1
_PIXELS = 300  # along a view's longer side
_MARGIN = 6
_VERTICES_PER_STEP, _MOST_STEPS = 300, 100


def cortex_views(space: CorticalSpace) -> tuple[Array, Array, list[str]]:
    """Draw two views of each surface side by side, from the lowest row up.

    Returns
    -------
    features : (rows, columns) array of int
        The feature in each pixel, or `BACKGROUND` or `NO_DATA`.
    light : (rows, columns) array
        From 0 to 1.
    titles : list of str
    """
    shapes = [_opened(space.meshes[surface.structure]) for surface in space.surfaces]
    span = np.max([np.ptp(shape[:, 1:], axis=0) for shape in shapes], axis=0)
    scale = _PIXELS / span.max()
    columns, rows = (span * scale).astype(int) + 2 * _MARGIN
    views = []
    for surface, shape in zip(space.surfaces, shapes, strict=True):
        faces, side = space.meshes[surface.structure].faces, HEMISPHERES.get(surface.structure)
        feature_of = np.full(surface.n_vertices + 1, NO_DATA)
        feature_of[surface.vertices], feature_of[-1] = surface.features, BACKGROUND
        centered = (shape - (shape.min(axis=0) + shape.max(axis=0)) / 2) * scale
        facing = _facing(shape, faces)
        for eye, where in ((-1, "left"), (1, "right")):
            depth, across, up = (centered * [eye, eye, 1] + [0, columns / 2, rows / 2]).T
            vertices, light = _rasterize(across, up, depth, faces, facing, (rows, columns))
            view = "lateral" if side == where[0].upper() else "medial"
            title = f"{side}, {view}" if side else f"from the {where}"
            views.append((feature_of[vertices], 0.55 + 0.45 * light, title))
    features, lights, titles = zip(*views, strict=True)
    return np.hstack(features), np.hstack(lights), list(titles)


def _opened(mesh: Mesh) -> Array:
    """Smooth the shape a little, so that the sulci can be seen into."""
    from scipy.sparse import csr_array

    size = len(mesh.vertices)
    ends = np.append(mesh.faces, np.arange(size)), np.append(np.roll(mesh.faces, 1, 1), range(size))
    mean = csr_array((1 / np.bincount(ends[0])[ends[0]], ends), (size, size))
    shape = mesh.vertices
    for _ in range(min(size // _VERTICES_PER_STEP, _MOST_STEPS)):
        shape = mean @ shape
    return shape


def _facing(shape: Array, faces: Array) -> Array:
    """Return how squarely, from 0 to 1, each vertex faces a viewer at the side."""
    a, b, c = shape[faces.T]
    normals = [
        np.bincount(faces.ravel(), n.repeat(3), len(shape)) for n in np.cross(b - a, c - a).T
    ]
    return np.abs(normals[0]) / np.linalg.norm(normals, axis=0).clip(1e-12)


def _rasterize(
    across: Array, up: Array, depth: Array, faces: Array, light: Array, size: tuple[int, int]
) -> tuple[Array, Array]:
    """Return each pixel's vertex, or -1, and its light. Greater depth is nearer the viewer."""
    x, y = across[faces.T], up[faces.T]
    first_x, first_y = (np.ceil(values.min(axis=0)).astype(int) for values in (x, y))
    width, height = x.max(axis=0).astype(int) - first_x + 1, y.max(axis=0).astype(int) - first_y + 1
    # Every pixel in the box around a triangle is tried.
    counts = width * height
    face = np.arange(len(faces)).repeat(counts)
    row, column = np.divmod(np.arange(len(face)) - (counts.cumsum() - counts)[face], width[face])
    row, column = row + first_y[face], column + first_x[face]
    dx, dy = x[:, face] - column, y[:, face] - row
    weights = dx[[1, 2, 0]] * dy[[2, 0, 1]] - dx[[2, 0, 1]] * dy[[1, 2, 0]]
    total = weights.sum(axis=0)
    inside = (weights * total >= 0).all(axis=0) & (total != 0)
    weights, corners = weights[:, inside] / total[inside], faces[face[inside]].T
    pixels = (row * size[1] + column)[inside]
    own_depth, nearest = (weights * depth[corners]).sum(axis=0), np.full(np.prod(size), -np.inf)
    np.maximum.at(nearest, pixels, own_depth)
    seen = own_depth == nearest[pixels]
    weights, corners, pixels = weights[:, seen], corners[:, seen], pixels[seen]
    vertices, lit = np.full(size, -1), np.ones(size)
    vertices.flat[pixels] = corners[weights.argmax(axis=0), np.arange(len(pixels))]
    lit.flat[pixels] = (weights * light[corners]).sum(axis=0)
    return vertices, lit
