"""Standard errors that hold when participants differ in noise, or come in families.

Each feature's own sandwich estimate is valid but noisy, and would cost a regression two thirds of
its degrees of freedom. Noisy participants are mostly noisy everywhere, so the features share their
estimates, as far as these differ by chance alone. One feature keeps its own: for two groups that
is Welch's test, and for one group Student's.
"""

from dataclasses import dataclass

import numpy as np

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.confounds import orthonormal
from nipype_power.methods.linear_model import GLMDesign
from nipype_power.methods.parallel import slices
from nipype_power.methods.resampling import FamilySums

_VALUES_PER_BLOCK = 2**18
_MIN_UNEXPLAINED = 1e-3
_MIN_RELATIVE_VARIANCE = 0.05


@dataclass(frozen=True)
class ErrorModel:
    """How to read t or F: its square, or F, over ``inflation`` is F with these degrees of freedom.

    Attributes
    ----------
    inflation : (features,) array
        The variance of the effect over the one that least squares assumes.
    df, numerator_df : float
    """

    inflation: Array
    df: float
    numerator_df: float


def sandwich_errors(residuals: Array, along: Array, linear_model: GLMDesign) -> ErrorModel:
    """Estimate how much least squares understates the variance of an effect.

    Parameters
    ----------
    residuals : (rows, features) array
        Of the model without the effect.
    along : (columns, features) array
        Their products with the model's tested directions.
    linear_model : GLMDesign
    """
    tested, families, df = linear_model.directions, linear_model.row_families, linear_model.df
    model, n_tested = np.hstack([linear_model.nuisance, tested]), tested.shape[1]
    add_up = FamilySums(families)
    influence = add_up((tested**2).sum(axis=1))
    fitted = sum((add_up(column[:, None] * model) ** 2).sum(axis=1) for column in tested.T)
    # A residual is smaller than its error, the more so the more its row decides the fit (HC2).
    unexplained = np.maximum(1 - divide(fitted, influence), _MIN_UNEXPLAINED)
    weights = (tested / np.sqrt(unexplained)[families, None]).T.astype(residuals.dtype)

    own, row_variances = np.empty(residuals.shape[1]), np.zeros(len(model))
    concentration = np.empty(residuals.shape[1])
    for features in slices(len(own), max(64 // n_tested, 1, _VALUES_PER_BLOCK // weights.size)):
        block = residuals[:, features] - np.dot(tested.astype(along.dtype), along[:, features])
        scale = divide(df, np.einsum("iv,iv->v", block, block)).astype(block.dtype)
        scores = np.array([add_up(column[:, None] * block) for column in weights])
        covariance = np.einsum("afv,bfv->abv", scores, scores) * scale
        total = np.trace(covariance)
        own[features] = total / n_tested
        concentration[features] = divide((covariance**2).sum(axis=(0, 1)), total**2)
        row_variances += block**2 @ scale
    varying = own > 0
    if len(influence) < 2:
        raise InputError("Everyone is in one family, so nothing can be tested. Check that column.")
    if not varying.any():
        return ErrorModel(np.ones(len(own)), df, n_tested)

    row_df = add_up(1 - (model**2).sum(axis=1))
    variances = _trend(divide(add_up(row_variances), row_df), row_df, add_up(tested), influence)
    in_sandwich, in_pooled = (
        part / part.sum() for part in (influence * variances, row_df * variances)
    )
    own_df, pooled_df = (1 / np.sum(part**2 / unexplained) for part in (in_sandwich, in_pooled))

    shared, n_features = own[varying].mean(), np.count_nonzero(varying)
    chance = 2 * np.sum((in_sandwich - in_pooled) ** 2 / unexplained) * pooled_df / (pooled_df + 2)
    spread = np.sum((own[varying] / shared - 1) ** 2)
    kept = float(np.clip(1 - divide(max(n_features - 3, 0) * chance, spread), 0, 1))
    family_df = 1 / (kept / own_df + (1 - kept) / pooled_df)
    inflation = (shared + kept * (own - shared)) * _hidden_by_fit(row_variances, tested, model)
    if n_tested == 1:
        return ErrorModel(inflation, min(family_df, df), 1)
    # Huynh and Feldt's estimate of how many of the tested directions count.
    apparent = 1 / concentration[varying].mean()
    unbiased = ((pooled_df + 1) * apparent - 2) / max(pooled_df - apparent, 1e-9)
    directions = float(np.clip(unbiased, 1, n_tested))
    values_each = len(model) / len(influence)
    return ErrorModel(inflation, min(family_df * min(directions, values_each), df), directions)


def _hidden_by_fit(squares: Array, tested: Array, model: Array) -> float:
    """Return the factor by which HC2 still falls short if an influential row is a noisy one."""
    leverage = (model**2).sum(axis=1)
    left = np.maximum(1 - leverage, _MIN_UNEXPLAINED)
    variances = squares / left
    from_all_rows = np.sum(model @ ((model.T * variances) @ model) * model, axis=1)
    expected = (1 - 2 * leverage) * variances + from_all_rows
    influence = (tested**2).sum(axis=1)
    return 1 + max(
        float(divide(influence @ ((squares - expected) / left**2), influence @ variances)), 0
    )


def _trend(variances: Array, row_df: Array, tested: Array, influence: Array) -> Array:
    """Return the part of the families' variances that follows the tested effect."""
    weights = np.sqrt(np.maximum(row_df, _MIN_UNEXPLAINED))
    regressors = np.column_stack([np.ones(len(variances)), tested, influence])
    basis = orthonormal(regressors * weights[:, None])
    trend = basis @ (basis.T @ (variances * weights)) / weights
    return np.maximum(trend, _MIN_RELATIVE_VARIANCE * variances.mean())
