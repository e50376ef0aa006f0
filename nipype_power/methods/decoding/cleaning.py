"""Smoothing and cleaning a run. No step uses labels or another run, so none can leak."""

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, as_matrix
from nipype_power.methods.confounds import MIN_RESIDUAL_DF, Confounds
from nipype_power.methods.parallel import single_threaded_blas, slices
from nipype_power.options.decoding import CleaningOptions


class Smoother:
    """Smooths whole volumes with a Gaussian, reflected at the borders, and masks them.

    A matrix product an axis, confined to the mask's box, is several times faster than a filter.
    """

    def __init__(self, mask: Array, voxel_mm: Array, fwhm_mm: float) -> None:
        from scipy import ndimage

        (box,) = ndimage.find_objects(mask.astype(np.int8))
        sigmas = fwhm_mm / np.sqrt(8 * np.log(2)) / voxel_mm
        self._mask = mask[box]
        self._operators = [
            ndimage.gaussian_filter1d(np.eye(size, dtype=np.float32), sigma, axis=0)[extent]
            for size, sigma, extent in zip(mask.shape, sigmas, box, strict=True)
        ]

    def __call__(self, volume: Array) -> Array:
        """Return the smoothed values inside the mask; a missing value counts as 0."""
        along_x, along_y, along_z = self._operators
        planes = np.where(np.isfinite(volume.T), volume.T, 0)  # volumes come in Fortran order
        return np.tensordot(along_z, along_y @ (planes @ along_x.T), 1).T[self._mask]


@single_threaded_blas()
def clean(
    series: ArrayLike,
    *,
    confounds: ArrayLike | None = None,
    drift_degree: int = CleaningOptions.drift_degree,
) -> Array:
    """Regress a polynomial and the confounds out of each feature of one run, and z-score it.

    Parameters
    ----------
    series : (volumes, features) array
    confounds : (volumes, columns) array, optional
    drift_degree : int

    Returns
    -------
    (volumes, features) array
        Computed in double precision and stored in that of ``series``. A feature without residual
        variance is 0.
    """
    CleaningOptions(drift_degree=drift_degree)
    values = as_matrix(series, "series")
    n_rows = len(values)
    drift = np.polynomial.legendre.legvander(np.linspace(-1, 1, n_rows), drift_degree)
    model = Confounds.of(n_rows, np.hstack([drift, Confounds.of(n_rows, confounds).columns]))
    if n_rows < model.rank + MIN_RESIDUAL_DF:
        raise InputError(
            f"A run of {n_rows} volumes is too short to remove {model.rank} drift and nuisance "
            "terms from. Choose fewer with --nuisance, or pass --no-clean."
        )
    cleaned = np.empty_like(values)
    for features in slices(values.shape[1]):
        unit, _ = model.standardize(values[:, features].astype(np.float64))
        np.multiply(unit, np.sqrt(n_rows), out=cleaned[:, features])
    return cleaned
