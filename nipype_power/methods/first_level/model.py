"""The general linear model of one run, and how runs are combined."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, as_codes, as_matrix, divide
from nipype_power.methods.confounds import MIN_RESIDUAL_DF
from nipype_power.methods.parallel import map_blocks, single_threaded_blas, slices
from nipype_power.options.first_level import FirstLevelOptions

_RANK_TOLERANCE = 1e-7
_VOXELS_PER_BLOCK = 512
_AR_STEPS = 100  # voxels share one whitened design for each hundredth of autocorrelation
_LOWEST_SIGNAL_TO_NOISE = 2
_WORST_VARIANCE_RATIO = 100


@dataclass(frozen=True)
class RunFit:
    """Each contrast's ``effect`` and its ``variance``, of shape (contrasts, voxels)."""

    effect: Array
    variance: Array
    df: int


def cosine_drifts(times: Array, high_pass: float) -> Array:
    """Return the discrete cosines up to ``high_pass`` Hz, as a (volumes, drifts) array.

    These are nilearn's drift regressors; importing them would double a parcel job's time.
    """
    n_volumes = len(times)
    step = (times[-1] - times[0]) / (n_volumes - 1)
    n_drifts = min(int(2 * n_volumes * high_pass * step), n_volumes - 1)
    phases = np.outer(np.pi / n_volumes * (np.arange(n_volumes) + 0.5), np.arange(1, n_drifts + 1))
    return np.sqrt(2 / n_volumes) * np.cos(phases)


def _orthonormal(design: Array, contrasts: Array) -> tuple[Array, Array, Array]:
    """Return a basis of the design, the contrasts in that basis, and which are estimable."""
    lengths = np.linalg.norm(design, axis=0)
    lengths[lengths == 0] = 1
    basis, singular, rows = np.linalg.svd(design / lengths, full_matrices=False)
    rank = int((singular > _RANK_TOLERANCE).sum())
    scaled = contrasts / lengths
    inside = scaled @ rows[:rank].T
    outside = np.linalg.norm(scaled - inside @ rows[:rank], axis=1)
    return basis[:, :rank], inside / singular[:rank], outside < 1e-6 * np.abs(scaled).max(axis=1)


def design_variance(design: Array, contrasts: Array) -> Array:
    """Return each contrast's variance under unit white noise; infinite if it cannot be estimated.

    Parameters
    ----------
    design : (volumes, regressors) array
    contrasts : (contrasts, regressors) array
    """
    basis, weights, estimable = _orthonormal(design, contrasts)
    estimable &= len(design) - basis.shape[1] >= MIN_RESIDUAL_DF
    return np.where(estimable, (weights**2).sum(axis=1), np.inf)


def run_weights(variances: Array, sessions: ArrayLike | None = None) -> Array:
    """Return each run's weight in each contrast: equal among sessions, and among a session's runs.

    A run gets none if it cannot estimate the contrast, or only with over ten times the error of
    the best run, as when a condition's one event comes just before the end.

    Parameters
    ----------
    variances : (runs, contrasts) array
        From `design_variance`.
    sessions : (runs,) array of labels, optional
    """
    usable = np.isfinite(variances) & (variances <= _WORST_VARIANCE_RATIO * variances.min(axis=0))
    codes = as_codes(sessions, "sessions", n_rows=len(variances))
    together = np.ones((len(variances),) * 2) if codes is None else 1.0 * (codes[:, None] == codes)
    within_session = divide(usable, together @ usable)
    return divide(within_session, within_session.sum(axis=0))


@single_threaded_blas()
def fit_run(
    bold: ArrayLike,
    design: ArrayLike,
    contrasts: ArrayLike,
    *,
    noise_model: str = FirstLevelOptions.noise_model,
    num_threads: int = 1,
) -> RunFit:
    """Estimate contrasts in every voxel of one run.

    This is the estimator of nilearn's ``FirstLevelModel``. The whitened fit is found as a
    correction to the ordinary one, so that the data are passed over only once.

    Parameters
    ----------
    bold : (volumes, voxels) array
    design : (volumes, regressors) array
        With its intercept. Regressors that no contrast uses may be collinear.
    contrasts : (contrasts, regressors) array
    noise_model : {"ar1", "ols"}
    num_threads : int
    """
    FirstLevelOptions(noise_model=noise_model)  # type: ignore[arg-type]
    series = as_matrix(bold, "bold")
    n_volumes = len(series)
    regressors = as_matrix(design, "design", n_rows=n_volumes).astype(np.float64)
    vectors = np.atleast_2d(np.asarray(contrasts, dtype=np.float64))
    if vectors.shape[1] != regressors.shape[1]:
        raise InputError(f"contrasts must have {regressors.shape[1]} columns, as the design has.")
    if np.isinf(design_variance(regressors, vectors)).any():
        raise InputError("The design cannot estimate every contrast. Use fewer regressors.")
    basis, weights, _ = _orthonormal(regressors, vectors)
    df = n_volumes - basis.shape[1]
    earlier = np.pad(basis[:-1], ((1, 0), (0, 0)))
    neighbors = earlier + np.pad(basis[1:], ((0, 1), (0, 0)))

    products = np.empty((series.shape[1], basis.shape[1]))

    def ordinary_fit(voxels: slice) -> tuple[Array, ...]:
        residuals = series[:, voxels].astype(np.float64)
        fitted = basis.T @ residuals
        residuals -= basis @ fitted
        lag0 = np.einsum("ij,ij->j", residuals, residuals)
        lag1 = np.einsum("ij,ij->j", residuals[1:], residuals[:-1])
        rho = np.trunc(_AR_STEPS * divide(lag1 / (n_volumes - 1), lag0 / n_volumes)) / _AR_STEPS
        rho *= noise_model == "ar1"
        last = residuals[-1]
        # The whitened residuals' products with the whitened basis, and with themselves.
        products[voxels] = (-rho * (neighbors.T @ residuals) - np.outer(basis[-1], rho**2 * last)).T
        squares = lag0 - 2 * rho * lag1 + rho**2 * (lag0 - last**2)
        return (weights @ fitted).T, squares, rho

    blocks = slices(series.shape[1], _VOXELS_PER_BLOCK)
    parts = zip(*map_blocks(ordinary_fit, blocks, num_threads=num_threads), strict=True)
    effect, squares, rho = map(np.concatenate, parts)
    variance = np.empty_like(effect)
    for value in np.unique(rho):
        voxels = np.flatnonzero(rho == value)
        whitened = basis - value * earlier
        covariance = np.linalg.pinv(whitened.T @ whitened, hermitian=True)
        correction = products[voxels] @ covariance
        effect[voxels] += correction @ weights.T
        unexplained = squares[voxels] - np.einsum("ij,ij->i", correction, products[voxels])
        variance[voxels] = np.outer(unexplained / df, np.diag(weights @ covariance @ weights.T))
    return RunFit(effect.T.astype(series.dtype), variance.T.clip(0).astype(series.dtype), df)


def to_percent_change(signals: Array, name: str) -> None:
    """Scale (volumes, voxels) signals in place; a voxel whose mean is not positive becomes 0."""
    mean = signals.mean(axis=0, dtype=np.float64)
    sample = signals[:, :: 1 + signals.shape[1] // 1000]
    if np.mean(sample.mean(axis=0) < _LOWEST_SIGNAL_TO_NOISE * sample.std(axis=0)) > 0.5:
        raise InputError(
            f"{name} has lost its mean, as after denoising, so it has no percent change. "
            "Give the preprocessed run, or pass --no-percent-change."
        )
    signals -= mean.astype(signals.dtype)
    signals *= (100 / np.where(mean > 0, mean, np.inf)).astype(signals.dtype)
