"""Checks on the arrays that enter a method."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nipype_power.errors import InputError, name_some

Array = NDArray[Any]


def as_matrix(values: ArrayLike, name: str, *, n_rows: int | None = None) -> Array:
    """Return finite floats of shape (rows, columns), without a copy where none is needed.

    Single precision stays single, all else becomes double. A vector becomes one column.
    """
    try:
        matrix = np.asarray(values)
        matrix = matrix.astype(np.float32 if matrix.dtype == np.float32 else np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers only ({error}).") from None
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"{name} must have shape (rows, columns), not {matrix.shape}.")
    _check_length(matrix, name, n_rows)
    if not (np.isfinite(matrix.min()) and np.isfinite(matrix.max())):
        rows = np.flatnonzero(~np.isfinite(matrix).all(axis=1))
        raise InputError(
            f"{name} has missing or infinite values in rows {name_some(rows)}. "
            "Leave out those rows or columns."
        )
    return matrix


def as_codes(labels: ArrayLike | None, name: str, *, n_rows: int) -> Array | None:
    """Return one integer a row, from 0 up in the labels' sorted order; None stays None."""
    if labels is None:
        return None
    values = np.asarray(labels)
    if values.ndim != 1:
        raise InputError(f"{name} must hold one label a row, not an array of shape {values.shape}.")
    _check_length(values, name, n_rows)
    if any(label is None or label != label for label in values.tolist()):
        raise InputError(f"{name} has missing labels. Give every row a label.")
    return np.unique(values, return_inverse=True)[1]


def _check_length(values: Array, name: str, n_rows: int | None) -> None:
    if n_rows is not None and len(values) != n_rows:
        raise InputError(f"{name} has {len(values)} rows where {n_rows} are expected.")


def divide(numerator: ArrayLike, denominator: ArrayLike) -> Array:
    """Divide, with 0 wherever the denominator is 0."""
    return np.asarray(numerator) / np.where(np.asarray(denominator) == 0, np.inf, denominator)


def correlate(first: Array, second: Array) -> Array:
    """Return Pearson's r along the first axis, broadcasting the rest; 0 for a constant."""
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    spread = np.sqrt((first**2).sum(axis=0) * (second**2).sum(axis=0))
    return divide((first * second).sum(axis=0), spread)
