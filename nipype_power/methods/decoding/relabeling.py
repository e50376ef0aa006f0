"""Labels under the null hypothesis that keep the rhythm of the design.

Scanner noise is stronger at some frequencies than at others. Shuffled blocks have another rhythm
than, say, ABAB and so meet other noise, whereas labels that are rotated in time meet the same.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.methods.decoding.unequal_noise import SignFlips, classes_differ_in_noise
from nipype_power.methods.parallel import feature_slices
from nipype_power.methods.resampling import generator, group_rows, permutations
from nipype_power.options.decoding import LabelNull

Move = Literal[
    "none",
    "rotate volumes",
    "rotate blocks",
    "rotate blocks or volumes",
    "permute blocks",
    "permute runs",
    "permute folds",
    "flip signs",
]
Segment = list[Array]
"""A run, or a part of one, as the rows of each of its blocks or volumes in turn."""

_ENOUGH_ARRANGEMENTS = 128  # with fewer, the real labels come up so often that p stays large
_FEWEST_SEGMENTS = 3  # two often shift alike, and then keep the effect
_PLENTY_OF_ARRANGEMENTS = 4096  # worth further cuts, as long as each segment keeps its rhythm
_CYCLES_FOR_A_RHYTHM = 3
_LEAST_JUMP = 0.1  # by which log squared steps between blocks exceed those within them


@dataclass(frozen=True)
class Relabelings:
    """Labels under the null hypothesis, and how they were made.

    Attributes
    ----------
    labels : (relabelings, volumes) array of int
    move : str
        What was rotated or permuted.
    n_segments : int
        The most segments of one run that were rotated separately.
    flips : SignFlips, optional
        If given, the null is made of these copies of the data, and there are no ``labels``.
    """

    labels: Array
    move: Move
    n_segments: int = 1
    flips: SignFlips | None = None

    def smallest_p(self, observed: Array) -> float:
        """Return the p of a perfect effect, with which every renaming of the classes ties."""
        if self.flips:
            unchanged = np.ptp(self.flips.signs, axis=1) == 0
            return float((1 + unchanged.sum()) / (1 + len(unchanged)))
        if not len(self.labels):
            return np.nan
        first_of_class = np.unique(observed, return_index=True)[1]
        ties = (self.labels[:, first_of_class[observed]] == self.labels).all(axis=1)
        return float((1 + ties.sum()) / (1 + len(ties)))


def relabel(
    data: Array,
    scheme: Scheme,
    count: int,
    *,
    seed: int,
    relabeling: LabelNull = "auto",
    flips_allowed: bool = True,
) -> Relabelings:
    """Draw labels under the null hypothesis.

    Labels are rotated within each run: by volumes if the scan is continuous, and by whole blocks
    if the data jump between blocks, as they do where rest was cut out. If each run has one label,
    whole runs trade labels within a fold, or else whole folds do; but if the classes then differ
    in noise, the labels stay and the data change sign.

    Parameters
    ----------
    data : (volumes, features) array
        Only decides which of these nulls is drawn.
    scheme : Scheme
    count : int
        Number of relabelings.
    seed : int
    relabeling : {"auto", "permute"}
        See `ScoringOptions`.
    flips_allowed : bool
        Whether the caller can use a null that changes the data.
    """
    no_labels = np.empty((0, len(scheme.labels)), dtype=int)
    if not count:
        return Relabelings(no_labels, "none")
    if scheme.is_repeated_sequence:
        rng = generator(seed, "rotations")
        shifts = rng.integers(scheme.n_classes, size=(count, scheme.runs.max() + 1))
        labels = (scheme.labels + shifts[:, scheme.runs]) % scheme.n_classes
        return Relabelings(labels, "rotate volumes")
    if relabeling == "permute":
        return _permute(scheme, count, seed)
    if scheme.labels_vary_within(scheme.runs):
        return _rotate(data, scheme, count, seed)
    people = scheme.runs if scheme.labels_vary_within(scheme.folds) else scheme.folds
    if flips_allowed and classes_differ_in_noise(data, scheme, people):
        flips = SignFlips.of(data, scheme, people, count, seed=seed)
        return Relabelings(no_labels, "flip signs", flips=flips)
    return _permute(scheme, count, seed)


def _rotate(data: Array, scheme: Scheme, count: int, seed: int) -> Relabelings:
    """Rotate the labels of each segment of each run by a random number of volumes or blocks."""
    runs = [_blocks_in_order(scheme, rows) for rows in group_rows(scheme.runs)]
    by_block = _jumps_between_blocks(data, scheme)
    segments = _cut_runs(scheme, runs, by_block)
    once_a_run = all(len(run) == len(set(_labels_of(scheme, run))) for run in runs)
    if once_a_run and _count_arrangements(scheme, segments) < _ENOUGH_ARRANGEMENTS:
        # Without a repeat there is no rhythm to keep, and so few rotations can show nothing.
        return _permute(scheme, count, seed)
    rng, n_segments = generator(seed, "rotations"), max(map(len, segments))
    labels = _draw_rotations(scheme, segments, count, rng)
    if not by_block:
        return Relabelings(labels, "rotate volumes", n_segments)
    if not _cuts_break_rhythm(scheme, runs, n_segments):
        return Relabelings(labels, "rotate blocks", n_segments)
    # No rotation keeps both the blocks and their rhythm, so an effect must beat both kinds.
    by_volume = _cut_runs(scheme, runs, by_block=False)
    labels[1::2] = _draw_rotations(scheme, by_volume, count // 2, rng)
    return Relabelings(labels, "rotate blocks or volumes", n_segments)


def _draw_rotations(
    scheme: Scheme, segments: list[list[Segment]], count: int, rng: np.random.Generator
) -> Array:
    labels = np.empty((count, len(scheme.labels)), dtype=int)
    for units in (segment for run in segments for segment in run):
        shifts = rng.integers(len(units), size=(count, 1))
        unit_of_row = np.repeat(np.arange(len(units)), [len(rows) for rows in units])
        rotated = _labels_of(scheme, units)[(unit_of_row + shifts) % len(units)]
        labels[:, np.concatenate(units)] = rotated
    return labels


def _cuts_break_rhythm(scheme: Scheme, runs: list[Segment], n_segments: int) -> bool:
    """Tell whether every run repeats a cycle of classes that its segments are too short for."""
    cycles = [_cycle(_labels_of(scheme, run)) for run in runs]
    return all(
        cycle > 1 and len(run) < 2 * cycle * n_segments
        for run, cycle in zip(runs, cycles, strict=True)
    )


def _permute(scheme: Scheme, count: int, seed: int) -> Relabelings:
    """Let the smallest units that differ in label trade labels within the next larger ones."""
    levels: list[tuple[Move, Array, Array]] = [
        ("permute blocks", scheme.blocks, scheme.runs),
        ("permute runs", scheme.runs, scheme.folds),
        ("permute folds", scheme.folds, np.zeros_like(scheme.folds)),
    ]
    move, units, within = next(level for level in levels if scheme.labels_vary_within(level[2]))
    first = np.unique(units, return_index=True)[1]
    families = None
    if scheme.families is not None and move == "permute runs":
        families = scheme.families[first]
    orders = permutations(len(first), count, seed=seed, sites=within[first], families=families)
    return Relabelings(scheme.labels[first][orders.all()][:, units], move)


def _blocks_in_order(scheme: Scheme, run_rows: Array) -> Segment:
    """Return the rows of each block of a run, in the order of acquisition."""
    blocks = [run_rows[rows] for rows in group_rows(scheme.blocks[run_rows])]
    return sorted(blocks, key=lambda rows: rows[0])


def _labels_of(scheme: Scheme, units: Segment) -> Array:
    return scheme.labels[[rows[0] for rows in units]]


def _jumps_between_blocks(data: Array, scheme: Scheme) -> bool:
    """Tell whether successive volumes differ more between blocks than within one.

    The volumes of a block then share noise of their own, which labels that straddled two blocks
    would average away.
    """
    order = np.argsort(scheme.runs, kind="stable")
    same_run, same_block = (np.diff(codes[order]) == 0 for codes in (scheme.runs, scheme.blocks))
    if not same_block.any():
        return True
    steps = np.zeros(len(same_run))
    for features in feature_slices(data):
        squares = np.diff(data[order, features].astype(np.float64), axis=0) ** 2
        steps += squares @ divide(1, same_run @ squares)
    steps = np.log(steps + np.finfo(float).eps)
    between, within = steps[same_run & ~same_block], steps[same_block]
    standard_error = within.std() * np.sqrt(1 / len(between) + 1 / len(within))
    return bool(between.mean() - within.mean() > max(_LEAST_JUMP, 2.5 * standard_error))


def _cut_runs(scheme: Scheme, runs: list[Segment], by_block: bool) -> list[list[Segment]]:
    """Return the segments of each run, with as few cuts as give enough rotations."""
    for n_segments in range(1, max(map(len, runs)) // 2 + 2):
        segments = [_cut_run(scheme, blocks, n_segments) for blocks in runs]
        if not by_block:
            segments = [[list(np.concatenate(each)[:, None]) for each in run] for run in segments]
        cycles_if_cut = min(map(len, runs)) / scheme.n_classes / (n_segments + 1)
        can_spare = cycles_if_cut >= _CYCLES_FOR_A_RHYTHM
        wanted = _PLENTY_OF_ARRANGEMENTS if can_spare else _ENOUGH_ARRANGEMENTS
        n_arrangements = _count_arrangements(scheme, segments)
        if n_arrangements >= wanted and sum(map(len, segments)) >= _FEWEST_SEGMENTS:
            break
    return segments


def _cut_run(scheme: Scheme, blocks: Segment, most: int) -> list[Segment]:
    """Cut a run into up to ``most`` segments that hold all its classes, between whole cycles."""
    order = _labels_of(scheme, blocks)
    cycle = _cycle(order)
    n_cycles, classes = len(order) // cycle, set(order)
    for n_segments in range(min(most, n_cycles), 1, -1):
        cuts = [*(cycle * (np.arange(n_segments) * n_cycles // n_segments)), len(order)]
        if all(set(order[start:stop]) == classes for start, stop in pairwise(cuts)):
            return [blocks[start:stop] for start, stop in pairwise(cuts)]
    return [blocks]


def _cycle(order: Array) -> int:
    """Return after how many blocks their order repeats, or 1 if it does not."""
    repeats = (n for n in range(1, len(order) // 2 + 1) if (order[n:] == order[:-n]).all())
    return next(repeats, 1)


def _count_arrangements(scheme: Scheme, segments: list[list[Segment]]) -> int:
    """Count the rotations that differ in more than the names of the classes, at the least."""
    periods = (_period(_labels_of(scheme, units)) for run in segments for units in run)
    return math.prod(periods) // scheme.n_classes


def _period(labels: Array) -> int:
    """Return the smallest rotation that changes nothing."""
    divisors = (n for n in range(1, len(labels) + 1) if not len(labels) % n)
    return next(n for n in divisors if (labels[n:] == labels[:-n]).all())
