"""The compiled inner loops of PLS.

They do what a matrix product cannot: keep only the largest of the products, and skip the rows that
a bootstrap draw does not hold. The brain's rows must be contiguous.
"""

from typing import Any

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.compiled import kernel
from nipype_power.methods.lanes import (
    CACHE_LINE,
    Lanes,
    at,
    if_above,
    load,
    repeat,
    root,
    store,
    width_of,
)

_Pair = tuple[Lanes, Lanes]
_Held = tuple[Array, int, int]  # each draw's rows, a draw, and how many rows it holds

DRAWS_AT_ONCE = 6
FEATURES_AT_ONCE = 64
"""The most that a kernel takes in one step, and a multiple of any other step."""


def whole_steps(length: int, step: int = FEATURES_AT_ONCE) -> int:
    """Round a length up to a multiple of ``step``."""
    return -(-length // step) * step


@kernel
def _new_strip(values: Array) -> Array:
    """Return room for one step's features, laid out like a `workspace`, to keep them in cache."""
    line = CACHE_LINE // values.itemsize
    width = FEATURES_AT_ONCE + line
    memory = np.empty(len(values) * width + line, values.dtype)
    start = -np.int64(memory.ctypes.data) % CACHE_LINE // values.itemsize
    return memory[start : start + len(values) * width].reshape(-1, width)


@kernel
def _copy_strip(values: Array, start: int, strip: Array) -> None:
    """Copy one step's features, from ``start`` on; zeros follow the last feature."""
    left_over = values.shape[1] - start
    if left_over < FEATURES_AT_ONCE:
        strip[:] = 0
        for row in range(len(values)):
            for column in range(left_over):
                strip[row, column] = values[row, start + column]
        return
    for row in range(len(values)):
        for column in range(0, FEATURES_AT_ONCE, width_of(strip)):
            store(strip, row, column, load(values, row, start + column))


@kernel
def largest_ratios(
    weights: Array, brain: Array, factors: Array, variances: Array, features: slice
) -> Array:
    """Return each draw's largest squared salience over its variance, of shape (2, draws).

    Parameters
    ----------
    weights : (draws, rows) array
        With a multiple of `DRAWS_AT_ONCE` draws.
    brain : (rows, features) array
    factors : (draws, segments) array
    variances : (2 × segments, features) array
        Two sets. A salience's variance is their sum over the segments, times the ``factors``.
    features : slice
        Those to search; up to a step more may be.
    """
    strip, own_variances = _new_strip(brain), _new_strip(variances)
    width, zero = width_of(strip), repeat(strip.dtype.type(0))
    n_draws, n_segments = factors.shape
    largest = np.zeros((2 * n_draws, width), strip.dtype)
    for start in range(features.start, features.stop, FEATURES_AT_ONCE):
        _copy_strip(brain, start, strip)
        _copy_strip(variances, start, own_variances)
        for column in range(0, FEATURES_AT_ONCE, width):
            for first in range(0, n_draws, DRAWS_AT_ONCE):
                for draw, salience in enumerate(_saliences(weights, first, strip, column), first):
                    for kind in range(2):
                        variance = zero
                        for segment in range(n_segments):
                            own = load(own_variances, kind * n_segments + segment, column)
                            variance += own * at(factors, draw, segment)
                        ratio = if_above(variance, zero, salience * salience / variance, zero)
                        so_far = load(largest, 2 * draw + kind, 0)
                        store(largest, 2 * draw + kind, 0, if_above(ratio, so_far, ratio, so_far))
    return np.array([lanes.max() for lanes in largest]).reshape(n_draws, 2).T


@kernel
def _saliences(weights: Array, first: int, strip: Array, column: int) -> tuple[Lanes, ...]:
    a = b = c = d = e = f = repeat(strip.dtype.type(0))
    for row in range(len(strip)):
        values = load(strip, row, column)
        a += values * at(weights, first, row)
        b += values * at(weights, first + 1, row)
        c += values * at(weights, first + 2, row)
        d += values * at(weights, first + 3, row)
        e += values * at(weights, first + 4, row)
        f += values * at(weights, first + 5, row)
    return a, b, c, d, e, f


@kernel
def drawn_correlations(
    brain: Array, start: int, draws: tuple[Array, Array, Array], floor: float, out: Array
) -> None:
    """Correlate regressors with the features from ``start`` on, in each bootstrap draw.

    Parameters
    ----------
    brain : (rows, features) array
    start : int
    draws : tuple
        From `held_rows_first`.
    floor : float
        A variance below this fraction of the mean square is rounding, and gives a correlation of 0.
    out : (effects, draws, features) array
        Of `whole_steps` of features.
    """
    rows, weights, regressors = draws
    strip, n_held = _new_strip(brain), np.count_nonzero(weights, axis=1)
    width, n_draws = width_of(strip), len(weights)
    # Effect by effect, each with a row for every draw: a view in the loops would be slow.
    scores, maps = regressors.reshape(-1, len(brain)), out.reshape(-1, out.shape[2])
    for place in range(0, out.shape[2], 2 * width):
        column = place % FEATURES_AT_ONCE
        if column == 0:
            _copy_strip(brain, start + place, strip)
        for draw in range(n_draws):
            held = rows, draw, n_held[draw]
            sums, scales = _first_sums(strip, column, held, weights, scores, floor)
            store(maps, draw, place, sums[0] * scales[0])
            store(maps, draw, place + width, sums[1] * scales[1])
            last = len(maps) - n_draws + draw
            for a in range(n_draws + draw, len(maps), 3 * n_draws):
                effects = a, min(a + n_draws, last), min(a + 2 * n_draws, last)
                three = _three_sums(strip, column, held, scores, effects)
                for index, sums in enumerate(three):
                    store(maps, effects[index], place, sums[0] * scales[0])
                    store(maps, effects[index], place + width, sums[1] * scales[1])


def held_rows_first(weights: Array, regressors: Array, dtype: Any) -> tuple[Array, Array, Array]:
    """Reorder each draw's rows, so that those which it holds come first.

    Parameters
    ----------
    weights : (draws, rows) array
        Each row's proportion of the draw.
    regressors : (effects, draws, rows) array
        Standardized scores, times the weights.
    dtype : data type
        The brain's.

    Returns
    -------
    rows, weights, regressors : arrays
    """
    rows = np.argsort(weights == 0, axis=1, kind="stable")
    return (
        rows.astype(np.int32, order="C"),
        np.take_along_axis(weights, rows, axis=1).astype(dtype, order="C"),
        np.take_along_axis(regressors, rows[None], axis=2).astype(dtype, order="C"),
    )


# Each of the next two keeps three sums for two neighboring values, which fill the registers.


@kernel
def _first_sums(
    strip: Array, column: int, held: _Held, weights: Array, scores: Array, floor: float
) -> tuple[_Pair, _Pair]:
    """Return a draw's covariances with its first effect, and the features' reciprocal SDs."""
    rows, draw, n_held = held
    mean_0 = mean_1 = square_0 = square_1 = sum_0 = sum_1 = repeat(strip.dtype.type(0))
    for k in range(n_held):
        row, weight, score = at(rows, draw, k), at(weights, draw, k), at(scores, draw, k)
        value_0, value_1 = load(strip, row, column), load(strip, row, column + width_of(strip))
        weighted_0, weighted_1 = value_0 * weight, value_1 * weight
        mean_0, mean_1 = mean_0 + weighted_0, mean_1 + weighted_1
        square_0, square_1 = square_0 + weighted_0 * value_0, square_1 + weighted_1 * value_1
        sum_0, sum_1 = sum_0 + value_0 * score, sum_1 + value_1 * score
    scales = _reciprocal_sd(mean_0, square_0, floor), _reciprocal_sd(mean_1, square_1, floor)
    return (sum_0, sum_1), scales


@kernel
def _three_sums(
    strip: Array, column: int, held: _Held, scores: Array, effects: tuple[int, int, int]
) -> tuple[_Pair, _Pair, _Pair]:
    """Return a draw's covariances with three further effects, given as rows of the scores."""
    rows, draw, n_held = held
    a_0 = a_1 = b_0 = b_1 = c_0 = c_1 = repeat(strip.dtype.type(0))
    for k in range(n_held):
        row = at(rows, draw, k)
        value_0, value_1 = load(strip, row, column), load(strip, row, column + width_of(strip))
        a, b, c = at(scores, effects[0], k), at(scores, effects[1], k), at(scores, effects[2], k)
        a_0, a_1 = a_0 + value_0 * a, a_1 + value_1 * a
        b_0, b_1 = b_0 + value_0 * b, b_1 + value_1 * b
        c_0, c_1 = c_0 + value_0 * c, c_1 + value_1 * c
    return (a_0, a_1), (b_0, b_1), (c_0, c_1)


@kernel
def _reciprocal_sd(mean: Lanes, square: Lanes, floor: float) -> Lanes:
    variance = square - mean * mean
    return if_above(variance, square * floor, root(variance) / variance, repeat(floor - floor))


@kernel
def rotate(maps: Array, rotation: Array) -> Array:
    """Multiply (effects, draws, features) maps by an (LVs, effects) rotation, in their own memory.

    BLAS is slow with so few rows.
    """
    n_lvs, n_effects = rotation.shape
    rotated = np.empty((n_lvs, width_of(maps)), maps.dtype)
    out = maps[:n_lvs] if n_lvs <= n_effects else np.empty((n_lvs, *maps.shape[1:]), maps.dtype)
    by_effect, by_lv = maps.reshape(n_effects, -1), out.reshape(n_lvs, -1)
    for column in range(0, by_lv.shape[1], width_of(maps)):
        for lv in range(n_lvs):
            total = repeat(maps.dtype.type(0))
            for effect in range(n_effects):
                total += load(by_effect, effect, column) * at(rotation, lv, effect)
            store(rotated, lv, 0, total)
        for lv in range(n_lvs):
            store(by_lv, lv, column, load(rotated, lv, 0))
    return out


@kernel
def add_moments(saliences: Array, observed: Array, moments: Array) -> None:
    """Add up how (LVs, draws, features) saliences deviate from the (LVs, features) observed ones.

    ``moments``, of shape (2, LVs, features), receives the sums and the sums of squares.
    """
    for lv in range(len(observed)):
        center, total, total_square = observed[lv], moments[0, lv], moments[1, lv]
        for draw in range(saliences.shape[1]):
            values = saliences[lv, draw]
            for feature in range(len(center)):
                deviation = values[feature] - center[feature]
                total[feature] += deviation
                total_square[feature] += deviation * deviation


@kernel
def add_products(saliences: Array, products: Array) -> None:
    """Add each draw's products of (LVs, draws, features) saliences to a lower triangle."""
    for draw in range(saliences.shape[1]):
        for row in range(len(saliences)):
            for column in range(row + 1):
                first, second = saliences[row, draw], saliences[column, draw]
                total = saliences.dtype.type(0)
                for feature in range(len(first)):
                    total += first[feature] * second[feature]
                products[draw, row, column] += total
