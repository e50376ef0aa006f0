"""The time series of a sample, and everyone's connectivity in any state."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.connectome.edges import fisher_z
from nipype_power.methods.connectome.frames import Frames, choose_rows
from nipype_power.methods.parallel import map_blocks
from nipype_power.options.connectome import MIN_FRAMES, SIX_STATES, FrameOptions, State

COMPARED_STATES: tuple[State, ...] = (*SIX_STATES, "random")
_SHARE_OF_SCAN, _FEWEST_BY_DEFAULT, _FIRST_RUNG = 0.05, 20, 5


@dataclass(frozen=True)
class Scans:
    """Scans in the order of their participants.

    Attributes
    ----------
    frames : sequence of Frames
        May load each scan on demand.
    owners : (scans,) array of int
        Each scan's participant, from 0 up.
    lengths : (scans,) array of int
        Frames left after censoring.
    options : FrameOptions
    seed : int
    """

    frames: Sequence[Frames]
    owners: Array
    lengths: Array
    options: FrameOptions
    seed: int

    @property
    def n_frames(self) -> int:
        """The frames in a state, with the default filled in."""
        usual = max(round(_SHARE_OF_SCAN * np.median(self.lengths)), _FEWEST_BY_DEFAULT)
        return self.options.n_frames or max(min(usual, int(self.lengths.min()) // 2), MIN_FRAMES)

    @property
    def ladder(self) -> list[int]:
        """Frame counts that double, as far as the shortest scan allows."""
        return doublings(_FIRST_RUNG, self.lengths.min())

    @cached_property
    def _amplitudes(self) -> list[tuple[Array, Array]]:
        """Each scan's amplitudes and times, from which every state is chosen."""
        return [(frames.amplitude, frames.times) for frames in self.frames]

    def select(self, scan: int, state: State, count: int, draw: int = 0) -> Array:
        """Return the rows of one scan in a state of ``count`` frames."""
        if state == "static":
            return np.arange(self.lengths[scan])
        return choose_rows(*self._amplitudes[scan], state, count, self.seed, scan, draw)

    def edges(self, state: State, count: int, draw: int = 0, num_threads: int = 1) -> Array:
        """Return everyone's connectivity from ``count`` frames of a state; see `combine_scans`."""
        chosen = [self.select(scan, state, count, draw) for scan in range(len(self.frames))]

        def edges_of(scan: int) -> Array:
            correlations = self.frames[scan].connectivity(chosen[scan])
            return fisher_z(correlations) if self.options.fisher_z else correlations

        values = map_blocks(edges_of, range(len(chosen)), num_threads=num_threads)
        return combine_scans(values, self.owners, separate=self.options.scans == "separate")

    def describe(
        self, conditions: Sequence[tuple[State, int]], *, most: int | None = None
    ) -> Iterator[dict[str, Any]]:
        """Yield `Frames.describe` of each scan, or of ``most`` scans, in each (state, count)."""
        step = 1 if most is None else -(-len(self.frames) // most)
        for index in range(0, len(self.frames), step):
            frames = self.frames[index]
            for state, count in conditions:
                rows = self.select(index, state, count)
                described = {**frames.describe(rows), "frames": frames.times[rows]}
                yield {"scan": index, "state": state, "budget": count, **described}


def combine_scans(edges: Iterable[Array], owners: Array, *, separate: bool) -> Array:
    """Gather each scan's edges in single precision, with NaN where they are undefined.

    The shape is (scans of a person, participants, edges) if ``separate``. Otherwise it is
    (1, participants, edges): the mean of those of a person's scans that have the edge.
    """
    scans, counts = iter(edges), np.bincount(owners)
    for person, count in enumerate(counts):
        own = np.array([next(scans) for _ in range(count)])
        if count > 1 and not separate:
            with np.errstate(invalid="ignore"):
                own = np.nansum(own, axis=0, keepdims=True) / (~np.isnan(own)).sum(axis=0)
        if not person:
            combined = np.empty((len(own), len(counts), own.shape[1]), dtype=np.float32)
        combined[:, person] = own
    return combined


def fill_undefined(edges: Array) -> Array:
    """Set the undefined edges of `combine_scans` to 0, in place."""
    for row in edges.reshape(-1, edges.shape[-1]):
        row[np.isnan(row)] = 0
    return edges


def doublings(first: int, limit: float) -> list[int]:
    """Return ``first``, its double and so on, up to the limit.

    >>> doublings(5, 78)
    [5, 10, 20, 40]
    """
    return [first * 2**step for step in range(int(limit // first).bit_length())]
