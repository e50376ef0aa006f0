"""Random field theory: the smoothness of noise, and family-wise error control from it.

Examples
--------
>>> import numpy as np
>>> volume = SearchVolume.of(np.ones((40, 40, 40), dtype=bool), fwhm=5)
>>> threshold = volume.threshold(19, alpha=0.05)
>>> print(f"{threshold:.2f} {volume.p_fwe(threshold, 19):.3f}")
7.08 0.050
"""

from nipype_power.methods.random_fields.search_volume import (
    SearchVolume,
    ec_densities,
    resel_counts,
)
from nipype_power.methods.random_fields.smoothness import (
    Smoothness,
    estimate_fwhm,
    estimate_smoothness,
)

__all__ = [
    "SearchVolume",
    "Smoothness",
    "ec_densities",
    "estimate_fwhm",
    "estimate_smoothness",
    "resel_counts",
]
