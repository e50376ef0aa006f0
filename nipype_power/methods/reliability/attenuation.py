"""What unreliable measurements do to a correlation."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from nipype_power.methods.arrays import Array


def correlation_limit(icc: ArrayLike, score_reliability: float = 1.0) -> Array:
    """Return the correlation that two measures show if their true values agree perfectly.

    Any true correlation shrinks by this factor, provided that the two errors are independent.

    Parameters
    ----------
    icc : array
        Reliability of the brain measure. Below 0 counts as 0.
    score_reliability : float
        That of the score.

    Examples
    --------
    >>> correlation_limit(0.5, 0.5).item()
    0.5
    """
    return np.sqrt(np.clip(icc, 0, 1) * score_reliability)


def size_for_correlation(r: ArrayLike) -> Array:
    """Return the n for 80% power in a two-sided test at 0.05, by Fisher's z; infinite for r = 0.

    >>> size_for_correlation(0.3).item()
    85.0
    """
    with np.errstate(divide="ignore"):
        needed = (special.ndtri(0.975) + special.ndtri(0.8)) / np.arctanh(r)
    return np.ceil(needed**2 + 3)
