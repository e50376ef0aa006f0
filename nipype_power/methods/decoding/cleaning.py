"""Cleaning a run. No step uses labels or another run, so none can leak."""

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, as_matrix
from nipype_power.methods.confounds import MIN_RESIDUAL_DF, Confounds
from nipype_power.methods.parallel import feature_slices, single_threaded_blas
from nipype_power.options.decoding import CleaningOptions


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
        One run, in the order of acquisition.
    confounds : (volumes, columns) array, optional
        Nuisance signals, such as head motion.
    drift_degree : int
        Degree of the polynomial in time.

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
    for features in feature_slices(values):
        unit, _ = model.standardize(values[:, features].astype(np.float64))
        np.multiply(unit, np.sqrt(n_rows), out=cleaned[:, features])
    return cleaned
