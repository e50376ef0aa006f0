"""BIDS events tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.runs.timing import Timing
from nipype_power.io.tables import TextTable, read_table
from nipype_power.io.tables.columns import parse_numbers, read_conditions, read_matrix
from nipype_power.methods.arrays import Array
from nipype_power.methods.labels import label_key

UNNAMED = "event"
"""The trial type of all events in a table that names none."""


@dataclass(frozen=True)
class Events:
    """The events of one run, in the order of their onsets.

    Attributes
    ----------
    onsets, durations : (events,) array
        In seconds from the start of the first volume.
    trial_types : (events,) array of str
    amplitudes : (events,) array
        The ``modulation`` column, or ones.
    modulators : dict of str to (events,) array
        The columns that were asked for, with NaN where an event has no value.
    unused : dict of str to (events,) array
        The other columns, with NaN where a cell is no number.
    notes : list of str
        What was dropped or filled in, as sentences for a report.
    """

    onsets: Array
    durations: Array
    trial_types: Array
    amplitudes: Array
    modulators: dict[str, Array]
    unused: dict[str, Array]
    notes: list[str]

    @property
    def conditions(self) -> list[str]:
        """The trial types, sorted."""
        return sorted(set(self.trial_types.tolist()))

    def of(self, condition: str) -> Array:
        """Return which events are of a condition, however this run spells it."""
        spellings = [name for name in self.conditions if label_key(name) == label_key(condition)]
        return np.isin(self.trial_types, spellings)


def read_events(
    path: str | Path, timing: Timing, *, column: str | None = None, modulators: Sequence[str] = ()
) -> Events:
    """Read an events table, and check that it fits its run.

    Rows without an onset or a trial type are dropped, and a missing duration is taken as 0.
    Events that start after the run's end, as when a scan was stopped early, are dropped too,
    unless they are most of the table.

    Parameters
    ----------
    path : path
        The table.
    timing : Timing
        From `nipype_power.io.runs.timing.read_timing`.
    column : str, optional
        The column that names the conditions; by default ``trial_type``.
    modulators : sequence of str
        Numeric columns to read as well.
    """
    table = read_table(path)
    used = [table.find(name) for name in ("onset", "duration", *modulators)]
    onsets, durations, *values = read_matrix(table, used).T
    trial_types, amplitudes = np.full(len(onsets), UNNAMED), np.ones(len(onsets))
    if column or table.matching("trial_type"):
        used.append(table.find(column or "trial_type"))
        trial_types = read_conditions(table, column or "trial_type").values
    if set(table.matching("modulation")) - set(used):
        used.append(table.find("modulation"))
        amplitudes = read_matrix(table, used[-1:])[:, 0]

    complete = ~np.isnan(onsets) & (trial_types != "")
    if not complete.any():
        raise InputError(f"No row of {table.name} has an onset and a trial type. Check the file.")
    late = complete & (onsets >= timing.duration)
    usable = complete & ~late
    run = f"the run lasts {timing.duration:g} s ({timing.n_volumes} × {timing.repetition_time:g} s)"
    remedy = "Check that the file belongs to this run, its times are in seconds and the TR is right"
    if late.sum() > usable.sum():
        _refuse(table, onsets, late, f"starts past the end, as most do: {run}. {remedy}")
    faults = {
        f"lasts too long: {run}. {remedy}": durations > 2 * timing.duration,
        "has a negative duration. Correct it": durations < 0,
        "has no modulation. Fill it in, or rename that column": np.isnan(amplitudes),
    }
    for fault, found in faults.items():
        _refuse(table, onsets, usable & found, fault)

    changes = {
        "rows without an onset or a trial type were dropped": ~complete,
        f"events after the run's end at {timing.duration:g} s were dropped": late,
        "missing durations were taken as 0": usable & np.isnan(durations),
    }
    notes = [f"In {table.name}, {what} ({n})." for what, r in changes.items() if (n := r.sum())]
    rows = np.flatnonzero(usable)[np.argsort(onsets[usable], kind="stable")]
    unused = {
        name: parse_numbers([row[index] for row in table.rows])[rows]
        for index, name in enumerate(table.header)
        if name and index not in used
    }
    return Events(
        onsets[rows],
        np.nan_to_num(durations[rows]),
        trial_types[rows],
        amplitudes[rows],
        {name: own[rows] for name, own in zip(modulators, values, strict=True)},
        unused,
        [*timing.notes, *notes],
    )


def _refuse(table: TextTable, onsets: Array, found: Array, fault: str) -> None:
    if found.any():
        row = found.argmax()
        raise InputError(
            f"The event at {onsets[row]:g} s (line {table.lines[row]} of {table.name}) {fault}."
        )
