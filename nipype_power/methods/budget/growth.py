"""A pilot with repeated measurements, and how its noise falls with scan time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from nipype_power.methods.arrays import Array
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.reliability import reliability, spearman_brown


@dataclass(frozen=True)
class Growth:
    """A feature is a stable value plus an error whose variance falls as 1 / minutes.

    Attributes
    ----------
    icc : Estimate
        ICC(3,1) of one repeat, averaged over the features that matter.
    repeat_minutes : float
        The length of one repeat.
    pilot_minutes : float
        The harmonic mean of the pilot's scan times, which is less than a full set if people miss
        repeats.
    """

    icc: Estimate[float]
    repeat_minutes: float
    pilot_minutes: float

    def reliability_at(self, minutes: ArrayLike) -> Estimate[Array]:
        """Return the reliability of scans of these lengths."""
        times = np.asarray(minutes) / self.repeat_minutes
        return Estimate(*(spearman_brown(icc, times) for icc in self.icc))

    def efficiency_at(self, minutes: ArrayLike) -> Estimate[Array]:
        """Return the relative efficiency: how many of the pilot's participants one now replaces.

        That is the pilot's variance between people over the variance with scans of these lengths.
        """
        ratio = self.pilot_minutes / np.asarray(minutes, dtype=float)
        value, *limits = (
            1 / (stable + (1 - stable) * ratio)
            for stable in self.reliability_at(self.pilot_minutes)
        )
        return Estimate(value, np.minimum(*limits), np.maximum(*limits))


@dataclass(frozen=True)
class RepeatedPilot:
    """Checked arrays with a row for each participant and repeat. Labels are numbered from 0.

    Attributes
    ----------
    brain : (rows, features) array
    owners, repeats : (rows,) arrays of int
    behavior : (rows, 1) array, optional
    confounds : (rows, columns) array
    groups, sites, families : (rows,) arrays of int, optional
    minutes : float
        Of all of a participant's repeats together.
    """

    brain: Array
    owners: Array
    repeats: Array
    behavior: Array | None
    confounds: Array
    groups: Array | None
    sites: Array | None
    families: Array | None
    minutes: float

    @cached_property
    def _averaging(self) -> sparse.csr_array:
        """The (participants, rows) matrix that takes each participant's mean."""
        weights = 1 / np.bincount(self.owners)[self.owners]
        return sparse.csr_array((weights, (self.owners, np.arange(len(weights)))))

    @cached_property
    def maps(self) -> Array:
        """Each participant's mean map, as if the repeats that they miss had their usual shift."""
        dtype, indicators = self.brain.dtype, np.eye(self.repeats.max() + 1)[self.repeats]
        attended = self._averaging @ indicators
        solver = np.linalg.pinv(indicators - attended[self.owners], rcond=1e-7)
        shifts, imbalance = solver.astype(dtype) @ self.brain, attended - 1 / indicators.shape[1]
        maps = self._averaging.astype(dtype) @ self.brain
        for person in np.flatnonzero(np.ptp(attended, axis=1)):
            maps[person] -= imbalance[person] @ shifts
        return maps

    def of_people(self, *names: str) -> dict[str, Any]:
        """Return some attributes with one row a participant. Numbers are averaged."""
        first = np.unique(self.owners, return_index=True)[1]

        def reduce(values: Array | None) -> Array | None:
            if values is None:
                return None
            return values[first] if values.ndim == 1 else self._averaging @ values

        return {name: reduce(getattr(self, name)) for name in names}

    def growth(self, features: Array | slice = slice(None)) -> Growth:
        """Measure the reliability of what the effect leaves unexplained, in some features."""
        tested = [] if self.behavior is None else [self.behavior]
        tested += [] if self.groups is None else [np.eye(self.groups.max() + 1)[self.groups]]
        result = reliability(
            self.brain[:, features],
            self.owners,
            self.repeats,
            confounds=np.hstack([self.confounds, *tested]),
            sites=self.sites,
            families=self.families,
        )
        length = self.minutes / result.design.n_sessions
        typical = length / float(np.mean(1 / np.bincount(self.owners)))
        return Growth(result.mean_icc(), length, typical)
