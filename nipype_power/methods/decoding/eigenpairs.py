"""A few eigenpairs of a large matrix, while other threads keep running.

SciPy's own wrapper of this LAPACK routine holds the interpreter's lock, and NumPy has none.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.linalg import cython_lapack

from nipype_power.methods.arrays import Array

_WORK_PER_ROW = 96  # enough for LAPACK's blocked reduction


@cache
def _dsyevr() -> Callable[..., None]:
    capsule, api = cython_lapack.__pyx_capi__["dsyevr"], ctypes.pythonapi
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))
    address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", api)
    )
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 21)(address_of(capsule, name_of(capsule)))


def largest_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """Return a symmetric matrix's ``count`` largest eigenvalues, ascending, and their vectors.

    >>> largest_eigenpairs(np.diag([3.0, 1.0, 2.0]), 2)[0].round(9).tolist()
    [2.0, 3.0]
    """
    size = len(matrix)
    values, vectors = np.empty(size), np.empty((count, size))
    found, status = np.zeros((2, 1), dtype=np.intc)
    arguments = {
        "jobz": np.array(b"V"),
        "range": np.array(b"I"),
        "uplo": np.array(b"L"),
        "n": size,
        "a": np.array(matrix, dtype=np.float64, order="C"),
        "lda": size,
        "vl": np.zeros(1),
        "vu": np.zeros(1),
        "il": size - count + 1,
        "iu": size,
        "abstol": np.zeros(1),
        "m": found,
        "w": values,
        "z": vectors,
        "ldz": size,
        "isuppz": np.empty(2 * size, dtype=np.intc),
        "work": np.empty(_WORK_PER_ROW * size),
        "lwork": _WORK_PER_ROW * size,
        "iwork": np.empty(10 * size, dtype=np.intc),
        "liwork": 10 * size,
        "info": status,
    }
    arrays = [v if isinstance(v, np.ndarray) else np.array(v, np.intc) for v in arguments.values()]
    _dsyevr()(*(array.ctypes.data for array in arrays))
    if status[0] or found[0] != count:
        # LAPACK can miss some of a cluster of equal eigenvalues.
        values, columns = np.linalg.eigh(matrix)
        return values[-count:], columns[:, -count:]
    return values[:count], vectors.T
