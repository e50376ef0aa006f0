"""What to do with each volume of a run, worked out before any data are read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.columns import read_column, read_matrix
from nipype_power.io.decoding.runs import Run
from nipype_power.io.events import read_events
from nipype_power.io.nuisance import mean_displacement, read_nuisance
from nipype_power.io.sources import open_source
from nipype_power.io.tables import is_table, read_table
from nipype_power.io.timing import Timing, read_timing
from nipype_power.methods.arrays import Array
from nipype_power.options.decoding import SampleOptions

_LABEL_HEADERS = ("label", "labels", "trial_type", "condition", "class")
_GAZE_HEADERS = (("x", "y"), ("x_coordinate", "y_coordinate"), ("gaze_x", "gaze_y"))
_ROUNDING = 1e-3  # seconds


@dataclass(frozen=True)
class Plan:
    """How one run is cleaned and labelled.

    Attributes
    ----------
    run : Run
    n_volumes, n_dummies : int
    confounds : (volumes after the dummies, regressors) array
    displacement : float
        Mean framewise displacement in mm, or NaN.
    notes : tuple of str
        What was dropped or filled in.
    volumes, labels, blocks : (labelled volumes,) arrays
        The volumes that are analyzed, counted from the file's first, with their classes and the
        numbers of their events. Without events, the blocks are None.
    """

    run: Run
    n_volumes: int
    n_dummies: int
    confounds: Array
    displacement: float
    notes: tuple[str, ...]
    volumes: Array = field(default_factory=lambda: np.empty(0, dtype=int))
    labels: Array = field(default_factory=lambda: np.empty(0, dtype=int))
    blocks: Array | None = None


def plan_runs(runs: Sequence[Run], options: SampleOptions, all_runs: Sequence[Run]) -> list[Plan]:
    """Read and check the headers, confounds and labels of the runs of one analysis.

    One labels file may span ``all_runs``, which are those of every participant.
    """
    plans = [_plan_cleaning(run, options) for run in runs]
    if runs[0].events_file:
        plans = [_label_by_events(plan, options) for plan in plans]
    elif runs[0].labels_file:
        labels = _read_labels(runs, all_runs, options.label_column)
        plans = [_keep_labelled(plan, labels[plan.run.position], None, options) for plan in plans]
    else:
        return _label_by_time(plans, options)
    return plans


def _count_volumes(run: Run) -> int:
    count = len(open_source(run.bold_file).ids)
    if count < 2:
        raise InputError(
            f"{run.bold_file} holds one volume, not a run. For contrast images, use --images."
        )
    return count


def _plan_cleaning(run: Run, options: SampleOptions) -> Plan:
    n_volumes, flagged = _count_volumes(run), 0
    confounds, displacement, notes = np.empty((n_volumes, 0)), np.nan, []
    if run.confounds_file:
        nuisance = read_nuisance(run.confounds_file, n_volumes, motion_format=options.motion_format)
        if options.clean:
            regressors = nuisance.regressors(options.nuisance, from_rest=True)
            confounds, notes = regressors.values, regressors.notes
        displacement = mean_displacement([nuisance])
        flagged = int(np.argmin(nuisance.non_steady()))
    n_dummies = flagged if options.dummy_volumes is None else options.dummy_volumes
    if n_dummies > n_volumes - 2:
        raise InputError(
            f"{run.name} has {n_volumes} volumes, too few to drop {n_dummies}. "
            "Lower --dummy-volumes."
        )
    return Plan(run, n_volumes, n_dummies, confounds[n_dummies:], displacement, tuple(notes))


def _timing(plan: Plan, options: SampleOptions) -> Timing:
    if not is_table(plan.run.bold_file):
        return read_timing(plan.run.bold_file, options.repetition_time)
    if options.repetition_time is None:
        raise InputError(f"{plan.run.name} states no repetition time (TR). Pass --repetition-time.")
    return Timing(plan.n_volumes, options.repetition_time)


def repetition_time_of(plan: Plan, options: SampleOptions) -> float | None:
    """Return a run's repetition time if it is known; time-point classes can do without."""
    try:
        return _timing(plan, options).repetition_time
    except InputError:
        return None


def _label_by_time(plans: list[Plan], options: SampleOptions) -> list[Plan]:
    """Count the volumes from the movie's start, keeping the time points that all runs have."""
    starts = [
        round(onset / _timing(plan, options).repetition_time)
        if (onset := plan.run.movie_onset)
        else 0
        for plan in plans
    ]
    compared = [seconds for plan in plans if (seconds := repetition_time_of(plan, options))]
    if compared and np.ptp(compared) > _ROUNDING:
        raise InputError(
            f"The runs' repetition times differ ({name_some(sorted(set(compared)))} s), so their "
            "volumes are not the same moments. Give runs of one TR, or pass --repetition-time."
        )
    lengths = [plan.n_volumes - start for plan, start in zip(plans, starts, strict=True)]
    length = options.movie_volumes or lengths[0]
    for plan, own in zip(plans, lengths, strict=True):
        if own < length and options.movie_volumes:
            raise InputError(
                f"{plan.run.name} has {own} volumes of the movie, not {length}. "
                "Lower --movie-volumes, or leave the run out."
            )
        if own != length and not options.movie_volumes:
            raise InputError(
                f"Time-point classes need runs of equal length, but {plans[0].run.name} has "
                f"{length} volumes and {plan.run.name} has {own}. Pass --movie-volumes "
                f"{min(lengths)} to use the part that all have, or label them with --events."
            )
    first = max(0, *(plan.n_dummies - start for plan, start in zip(plans, starts, strict=True)))
    if first >= length - 1:
        raise InputError("No volumes of the movie are left. Check the onsets and dummy volumes.")
    points = np.arange(first, length)
    return [
        replace(plan, volumes=start + points, labels=points)
        for plan, start in zip(plans, starts, strict=True)
    ]


def _label_by_events(plan: Plan, options: SampleOptions) -> Plan:
    """Give an event the volumes acquired while it lasted, after the shift, or else the nearest."""
    assert plan.run.events_file
    timing = _timing(plan, options)
    events = read_events(plan.run.events_file, timing, column=options.label_column)
    times = timing.start_time + timing.repetition_time * np.arange(plan.n_volumes)
    wanted = ~np.isin(events.trial_types, options.ignore_labels)
    since = times - options.hemodynamic_shift - events.onsets[wanted, None] + _ROUNDING
    durations, kinds = events.durations[wanted, None], events.trial_types[wanted]
    covers = (since >= 0) & (since < durations)
    from_middle = (since - durations / 2) / timing.repetition_time
    covers |= ~covers.any(axis=1, keepdims=True) & (from_middle >= -0.5) & (from_middle < 0.5)
    if not covers.any():
        raise InputError(f"No event labels a volume of {plan.run.name}. Check its events file.")
    event = covers.argmax(axis=0)
    disputed = (covers & (kinds[:, None] != kinds[event])).any(axis=0)
    dropped = {
        "volumes that belong to two classes": disputed.sum(),
        "events whose shifted volumes lie outside the run": np.sum(~covers.any(axis=1)),
    }
    notes = [f"In {plan.run.name}, {what} were dropped ({n})." for what, n in dropped.items() if n]
    labels = np.where(covers.any(axis=0) & ~disputed, kinds[event], "")
    plan = replace(plan, notes=(*plan.notes, *events.notes, *notes))
    return _keep_labelled(plan, labels, event, options)


def _keep_labelled(plan: Plan, labels: Array, blocks: Array | None, options: SampleOptions) -> Plan:
    volumes = np.flatnonzero(~np.isin(labels, ["", *options.ignore_labels]))
    volumes = volumes[volumes >= plan.n_dummies]
    if not len(volumes):
        raise InputError(f"No volume of {plan.run.name} has a class. Check its labels.")
    kept = None if blocks is None else blocks[volumes]
    return replace(plan, volumes=volumes, labels=labels[volumes], blocks=kept)


def _read_labels(
    runs: Sequence[Run], all_runs: Sequence[Run], column: str | None
) -> dict[int, Array]:
    """Return each run's labels by its position. A file's rows are one run, or all that share it."""
    labels: dict[int, Array] = {}
    for path in dict.fromkeys(str(run.labels_file) for run in runs):
        sharing = sorted((r for r in all_runs if r.labels_file == path), key=lambda r: r.position)
        lengths = list(map(_count_volumes, sharing))
        table, names = read_table(path), [column] if column else _LABEL_HEADERS
        name = next((name for name in names if table.matching(name)), column)
        if name is None and len(table.rows) + 1 in (lengths[0], sum(lengths)):
            table = read_table(path, header=False)
        values = read_column(table, name or table.header[0], categorical=True).values
        if len(values) == sum(lengths):
            parts = np.split(values, np.cumsum(lengths)[:-1])
        elif set(lengths) == {len(values)}:
            parts = [values] * len(sharing)
        else:
            raise InputError(
                f"{table.name} has {len(values)} labels for {sum(lengths)} volumes. "
                "Give a row for each volume, with n/a for one without a class."
            )
        labels |= {run.position: part for run, part in zip(sharing, parts, strict=True)}
    return labels


def read_gaze(path: str) -> Array:
    """Read the (samples, 2) horizontal and vertical gaze positions, NaN where the eye was lost."""
    table = read_table(path)
    names = next((pair for pair in _GAZE_HEADERS if table.matching(pair[0])), _GAZE_HEADERS[0])
    return read_matrix(table, [table.find(name) for name in names])
