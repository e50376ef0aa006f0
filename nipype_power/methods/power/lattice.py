"""Power from a simulated table of the effect at which a ball first holds a detection.

A t field is (Z + δ) / √(V / df). Some voxel of the ball passes the threshold u exactly when δ
exceeds the *margin*, the minimum of u √(V / df) − Z over the ball. So power is the distribution
function of the margin, and one sample of margins serves every effect size.
"""

from collections.abc import Callable

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.parallel import Progress, map_blocks
from nipype_power.methods.power.ball import Ball
from nipype_power.methods.power.design import StudyDesign, even_quantiles
from nipype_power.methods.resampling import DRAWS_PER_BLOCK, generator

_KNOTS = np.array([3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32, 48, 80, 160, 400, 1000])
_PROBABILITIES = np.r_[0, 0.001, 0.003, np.arange(1, 100) / 100, 0.997, 0.999, 1]
_FIELDS_PER_DRAW = 8
_MAX_GAIN = 1.5  # where there is no effect, it cannot be uneven
_UNEXPLAINED_VARIANCE = 1e-3


class LatticeTable:
    """Power of cut and whole balls, for a ladder of sample sizes.

    Parameters
    ----------
    ball : Ball
        The whole ball, with its noise.
    ball_sizes : (balls,) array of int
        Voxels in each cut ball, rising.
    design : StudyDesign
        The planned test.
    n : (sample sizes,) array of int
        Participants analyzed, rising.
    threshold : callable
        Gives the thresholds for an array of error df.
    n_draws, seed, num_threads, progress
        As in `power_from_effect`.
    """

    def __init__(
        self,
        ball: Ball,
        ball_sizes: Array,
        design: StudyDesign,
        n: Array,
        threshold: Callable[[Array], Array],
        *,
        n_draws: int,
        seed: int,
        num_threads: int,
        progress: Progress,
    ) -> None:
        def height(df: Array) -> Array:
            k = design.numerator_df
            return np.sqrt(k * threshold(df)) if k else threshold(df)

        df = design.df(n)
        knots = _KNOTS[: np.searchsorted(_KNOTS, df[-1]) + 1]
        points, which = np.unique(ball.n_points(ball_sizes), return_inverse=True)
        factor = _factorize(ball.correlation)[: points[-1]]
        at_knots, wanted = height(knots), height(df)

        def simulate(block: int) -> Array:
            rng = generator(seed, "power table", block)
            return _margins(rng, factor, points, knots, at_knots, design.numerator_df)

        n_blocks, blocks = -(-n_draws // DRAWS_PER_BLOCK), []
        for margins in map_blocks(simulate, range(n_blocks), num_threads=num_threads):
            blocks.append(margins)
            progress(len(blocks) / n_blocks)
        margins = np.concatenate(blocks, axis=-1)
        # A block's draws share fields, so each block gets the whole range of a random regressor.
        spread = design.regressor_spread(knots, even_quantiles(DRAWS_PER_BLOCK))
        margins /= np.tile(spread, margins.shape[-1] // spread.shape[-1])[:, None]
        margins.sort(axis=-1)
        quantiles = margins[..., np.round(_PROBABILITIES * (margins.shape[-1] - 1)).astype(int)]

        # On this scale the quantiles change slowly enough with the df to be interpolated.
        scaled = (quantiles.T - at_knots) / np.sqrt(1 + at_knots**2 / knots)
        weights = np.array(
            [np.interp(np.log(df), np.log(knots), row) for row in np.eye(len(knots))]
        )
        margin = scaled @ weights * np.sqrt(1 + wanted**2 / df) + wanted
        self._ratios = (margin / np.sqrt(design.information(n))).transpose(1, 2, 0)[which]
        self._noise_variance = (1 + wanted**2 / (2 * df)) / design.information(n)

    def power(self, ball: int, ratios: Array, unevenness: float = 0.0) -> Array:
        """Return one ball's power, of shape (sample sizes, ratios), for ratios of 0 and up.

        A ball beats its first voxel because the noise peaks somewhere in it. An effect with some
        ``unevenness`` (see `BallEffects`) peaks too, which widens that lead.
        """
        medians = self._ratios[..., len(_PROBABILITIES) // 2]
        widening = np.sqrt(1 + unevenness**2 / self._noise_variance) - 1
        rows = [
            np.interp(np.minimum(ratios + gain, _MAX_GAIN * ratios), needed, _PROBABILITIES)
            for needed, gain in zip(
                self._ratios[ball], (medians[0] - medians[ball]) * widening, strict=True
            )
        ]
        return np.maximum.accumulate(rows, axis=0)


def _factorize(correlation: Array) -> Array:
    """Return a (points, rank) pivoted Cholesky factor with rows of length 1."""
    columns = np.zeros_like(correlation)
    left, rank = np.ones(len(correlation)), 0
    while left.max() > _UNEXPLAINED_VARIANCE:
        # Rounding settles the ties of a symmetric ball in the same way on every machine.
        pivot = left.round(9).argmax()
        column = correlation[pivot] - columns[:rank, pivot] @ columns[:rank]
        columns[rank] = column / np.sqrt(left[pivot])
        left -= columns[rank] ** 2
        rank += 1
    return (columns[:rank] / np.sqrt(1 - left)).T.astype(np.float32, order="C")


def _margins(
    rng: np.random.Generator,
    factor: Array,
    points: Array,
    knots: Array,
    heights: Array,
    numerator_df: int | None,
) -> Array:
    """Return one block's margins, of shape (knots, balls, draws)."""
    shape = (1 + _FIELDS_PER_DRAW, factor.shape[1], DRAWS_PER_BLOCK)
    fields = factor @ rng.standard_normal(shape, dtype=np.float32)
    z, sum_of_squares = fields[0], _SumsOfSquares(fields[1:])
    parts = list(map(slice, [0, *points[:-1]], points))
    margins = np.empty((len(knots), len(points), DRAWS_PER_BLOCK), dtype=np.float32)
    for found, df, height in zip(margins, knots.tolist(), heights.tolist(), strict=True):
        error = sum_of_squares(df)
        room = error * (height**2 / df)
        if numerator_df is None:
            margin = np.sqrt(room, out=room)
            margin -= z
        else:
            # The effect lies along one of the numerator's fields; the others only use up room.
            room -= sum_of_squares(df + numerator_df - 1) - error
            margin = (np.sqrt(room.clip(min=0)) - z) * (z**2 < room)
        for part, lowest in zip(parts, found, strict=True):
            np.minimum.reduce(margin[part], out=lowest)
    # Each cut ball holds the smaller ones.
    return np.minimum.accumulate(margins, axis=1)


class _SumsOfSquares:
    """χ² fields of any df for each draw, which borrows fields from the next draws when it must."""

    def __init__(self, fields: Array) -> None:
        self._own = np.square(fields, out=fields)
        for index in range(1, _FIELDS_PER_DRAW):
            self._own[index] += self._own[index - 1]
        totals = np.tile(self._own[-1], 2)
        self._before = np.cumsum(totals, axis=1) - totals

    def __call__(self, df: int) -> Array:
        n_borrowed, last = divmod(df - 1, _FIELDS_PER_DRAW)
        if not n_borrowed:
            return self._own[last]
        total = np.roll(self._own[last], -n_borrowed, axis=1)
        total += self._before[:, n_borrowed : n_borrowed + DRAWS_PER_BLOCK]
        total -= self._before[:, :DRAWS_PER_BLOCK]
        return total
