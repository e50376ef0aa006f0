"""Edge vectors: the strict upper triangle of a symmetric matrix, row by row."""

import math
from functools import lru_cache

import numpy as np

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array

_MAX_FISHER_Z = 20


def count_nodes(n_edges: int) -> int:
    """Return the number of nodes that have this many edges.

    >>> count_nodes(6)
    4
    """
    n_nodes = (1 + math.isqrt(1 + 8 * n_edges)) // 2
    if n_nodes * (n_nodes - 1) // 2 != n_edges:
        raise InputError(
            f"{n_edges} edges are not the upper triangle of any matrix. "
            "Give each row as matrix[np.triu_indices(len(matrix), 1)]."
        )
    return n_nodes


@lru_cache(maxsize=4)
def node_pairs(n_nodes: int) -> Array:
    """Return the two nodes of each edge, of shape (2, edges). Do not change the array."""
    return np.array(np.triu_indices(n_nodes, 1))


def to_edges(matrix: Array) -> Array:
    """Return the edges of a matrix.

    Parameters
    ----------
    matrix : (nodes, nodes) array
        Symmetric; its strict upper triangle is taken, row by row.
    """
    return matrix.ravel().take(_upper_triangle(len(matrix)))


@lru_cache(maxsize=4)
def _upper_triangle(n_nodes: int) -> Array:
    return np.ravel_multi_index(np.triu_indices(n_nodes, 1), (n_nodes, n_nodes))


def to_matrix(edges: Array) -> Array:
    """Return the symmetric matrix, with a zero diagonal, of an edge vector.

    Parameters
    ----------
    edges : (edges,) array
        The strict upper triangle, row by row.

    Examples
    --------
    >>> to_matrix(np.array([1, 2, 3])).tolist()
    [[0, 1, 2], [1, 0, 3], [2, 3, 0]]
    """
    n_nodes = count_nodes(len(edges))
    matrix = np.zeros((n_nodes, n_nodes), dtype=edges.dtype)
    matrix[*node_pairs(n_nodes)] = edges
    return matrix + matrix.T


def fisher_z(correlations: Array) -> Array:
    """Return Fisher's z, which is held to ±20 for a perfect correlation.

    Parameters
    ----------
    correlations : array
        Pearson's r, in any shape.
    """
    with np.errstate(divide="ignore"):
        return np.arctanh(correlations.clip(-1, 1)).clip(-_MAX_FISHER_Z, _MAX_FISHER_Z)
