"""How numba kernels are compiled. Import a module of kernels late: numba is slow to load."""

from collections.abc import Callable
from typing import Any

import numba

# These let sums vectorize, while NaN and infinity keep their meaning.
_SETTINGS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function on first use, and cache it on disk where a folder is writable."""
    try:
        return numba.njit(cache=True, **_SETTINGS)(function)
    except RuntimeError:
        return numba.njit(**_SETTINGS)(function)
