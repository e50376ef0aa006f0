"""BIDS events tables."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.columns import read_column, read_matrix
from nipype_power.io.tables import Table, read_table
from nipype_power.io.timing import Timing
from nipype_power.methods.arrays import Array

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
    notes : list of str
        What was dropped or filled in, as sentences for a report.
    """

    onsets: Array
    durations: Array
    trial_types: Array
    amplitudes: Array
    notes: list[str]

    @property
    def conditions(self) -> list[str]:
        """The trial types, sorted."""
        return sorted(set(self.trial_types.tolist()))


def read_events(path: str | Path, timing: Timing, *, column: str | None = None) -> Events:
    """Read an events table, and check that it fits its run.

    Rows without an onset or a trial type are dropped, and a missing duration is taken as 0. An
    event may last beyond the end of the run, but must start before it.

    Parameters
    ----------
    path : path
    timing : Timing
        From `nipype_power.io.timing.read_timing`.
    column : str, optional
        The column that names the conditions; by default ``trial_type``.
    """
    table = read_table(path)
    onsets, durations = read_matrix(table, [table.find("onset"), table.find("duration")]).T
    trial_types, amplitudes = np.full(len(onsets), UNNAMED), np.ones(len(onsets))
    if column or table.matching("trial_type"):
        trial_types = read_column(table, column or "trial_type", categorical=True).values
    if table.matching("modulation"):
        amplitudes = read_matrix(table, [table.find("modulation")])[:, 0]

    usable = ~np.isnan(onsets) & (trial_types != "")
    if not usable.any():
        raise InputError(f"No row of {table.name} has an onset and a trial type. Check the file.")
    run = f"the run lasts {timing.duration:g} s ({timing.n_volumes} × {timing.repetition_time:g} s)"
    remedy = "Check that the file belongs to this run, its times are in seconds and the TR is right"
    faults = {
        f"starts past the end: {run}. {remedy}": onsets >= timing.duration,
        f"lasts too long: {run}. {remedy}": durations > 2 * timing.duration,
        "has a negative duration. Correct it": durations < 0,
        "has no modulation. Fill it in, or rename that column": np.isnan(amplitudes),
    }
    for fault, found in faults.items():
        _refuse(table, onsets, usable & found, fault)

    changes = {
        "rows without an onset or a trial type were dropped": ~usable,
        "missing durations were taken as 0": usable & np.isnan(durations),
    }
    notes = [f"In {table.name}, {what} ({n})." for what, r in changes.items() if (n := r.sum())]
    rows = np.flatnonzero(usable)[np.argsort(onsets[usable], kind="stable")]
    return Events(
        onsets[rows], np.nan_to_num(durations[rows]), trial_types[rows], amplitudes[rows], notes
    )


def _refuse(table: Table, onsets: Array, found: Array, fault: str) -> None:
    if found.any():
        row = found.argmax()
        raise InputError(
            f"The event at {onsets[row]:g} s (line {table.lines[row]} of {table.name}) {fault}."
        )
