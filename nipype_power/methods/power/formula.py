"""The power of a voxelwise test in a volume, for any effect that fills a ball."""

from dataclasses import dataclass
from functools import partial
from typing import Protocol, Self

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.parallel import Progress
from nipype_power.methods.power.ball import Ball
from nipype_power.methods.power.curves import sample_sizes
from nipype_power.methods.power.design import StudyDesign
from nipype_power.methods.power.lattice import LatticeTable
from nipype_power.methods.random_fields import SearchVolume
from nipype_power.options import RunOptions
from nipype_power.options.power import PowerOptions

_CANDIDATE_RATIOS = np.r_[0, np.geomspace(0.005, 50, 464)]


class _Engine(Protocol):
    def power(self, ball: int, ratios: Array, unevenness: float = 0.0) -> Array: ...


@dataclass(frozen=True)
class BallPower:
    """The chance that some voxel of a whole or cut ball passes the family-wise threshold.

    Attributes
    ----------
    n, thresholds : (sample sizes,) arrays
        Participants analyzed, and the family-wise threshold of t or F with that many.
    volume : SearchVolume
        The voxels and resels over which the error is controlled.
    rounded_sizes : (voxels,) array of int
        Which of the ``ball_sizes`` the ball around each voxel has.
    ball_sizes : (balls,) array of int
        The sizes, in voxels, to which cut balls are rounded.
    engine : LatticeTable or ClosedForm
        Gives the power of each of these sizes.
    """

    n: Array
    thresholds: Array
    volume: SearchVolume
    rounded_sizes: Array
    ball_sizes: Array
    engine: _Engine

    @classmethod
    def of(
        cls,
        search: Array,
        ball: Ball,
        design: StudyDesign,
        options: PowerOptions,
        run: RunOptions,
        progress: Progress,
    ) -> Self:
        """Tabulate power for a test over the voxels of the 3-D mask ``search``."""
        n = sample_sizes(design, options)
        volume = SearchVolume.of(search, ball.smoothness.fwhm)
        threshold = partial(
            volume.threshold,
            alpha=options.alpha,
            numerator_df=design.numerator_df,
            tail=options.tail,
        )
        thresholds = threshold(design.df(n))
        counts = ball.counts(search)
        sizes = np.unique(ball.rounded(np.arange(1, counts.max() + 1)))
        engine: _Engine
        if options.engine == "lattice":
            draws = {"n_draws": options.n_draws, "progress": progress, **run.as_dict()}
            engine = LatticeTable(ball, sizes, design, n, threshold, **draws)
        else:
            from nipype_power.methods.power.closed_form import ClosedForm

            engine = ClosedForm(ball, sizes, design, n, thresholds, df_offset=options.df_offset)
        return cls(n, thresholds, volume, ball.rounded(counts), sizes, engine)

    def curves(self, n_voxels: int, ratios: Array, unevenness: float = 0.0) -> Array:
        """Return the power, (ratios, sample sizes), of a ball that has ``n_voxels`` left."""
        nearest = int(np.abs(np.log(self.ball_sizes / n_voxels)).argmin())
        return self.engine.power(nearest, ratios, unevenness).T.clip(max=1)

    def detectable(self, target: float) -> Array:
        """Return the smallest even ratio that gives the largest ball the target power, or NaN."""
        table = self.curves(self.ball_sizes[-1], _CANDIDATE_RATIOS).T
        return np.array([np.interp(target, row, _CANDIDATE_RATIOS, right=np.nan) for row in table])
