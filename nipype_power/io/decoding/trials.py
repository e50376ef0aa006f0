"""From a run's events to what is classified: volumes at some lags, or estimated responses."""

from dataclasses import dataclass, replace

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.decoding.labels import analyzed, not_ignored
from nipype_power.io.runs.events import Events, read_events
from nipype_power.io.runs.task_model import TaskModel
from nipype_power.io.runs.timing import Timing
from nipype_power.io.scans import Scan
from nipype_power.io.tables import read_table
from nipype_power.methods.arrays import Array
from nipype_power.methods.first_level import design_variance, run_weights
from nipype_power.methods.first_level.model import cosine_drifts
from nipype_power.methods.labels import label_key
from nipype_power.options.decoding import SampleOptions
from nipype_power.options.first_level import FirstLevelOptions

USUAL_LAG = 5.0
_LAG_STEP, _LONGEST_LAG = 2.0, 8.5
_ROUNDING = 1e-3  # all in seconds


def candidate_lags(repetition_time: float) -> tuple[float, ...]:
    """Return the usual lag and then others, whole volumes away from it, from about 0 up.

    >>> candidate_lags(2.5)
    (5.0, 0.0, 2.5, 7.5)
    """
    step = repetition_time * max(1, round(_LAG_STEP / repetition_time))
    earliest, latest = -round(USUAL_LAG / step + _ROUNDING), int((_LONGEST_LAG - USUAL_LAG) / step)
    return USUAL_LAG, *(round(USUAL_LAG + n * step, 3) for n in range(earliest, latest + 1) if n)


def event_of_volumes(
    run: Scan, timing: Timing, events: Events, options: SampleOptions
) -> tuple[Array, list[str]]:
    """Return the event that labels each volume, or -1, and notes on what was dropped.

    An event has the volumes acquired while it lasted, after the shift, or else the nearest.
    """
    shift = USUAL_LAG if options.hemodynamic_shift is None else options.hemodynamic_shift
    wanted = np.flatnonzero(analyzed(events.trial_types, options))
    since = timing.times - shift - events.onsets[wanted, None] + _ROUNDING
    durations, kinds = events.durations[wanted, None], events.trial_types[wanted]
    covers = (since >= 0) & (since < durations)
    from_middle = (since - durations / 2) / timing.repetition_time
    covers |= ~covers.any(axis=1, keepdims=True) & (from_middle >= -0.5) & (from_middle < 0.5)
    if not covers.any():
        raise InputError(f"No event labels a volume of {run.name}. Check its events file.")
    event = covers.argmax(axis=0)
    disputed = (covers & (kinds[:, None] != kinds[event])).any(axis=0)
    dropped = {
        "volumes that belong to two classes": disputed.sum(),
        "events whose shifted volumes lie outside the run": np.sum(~covers.any(axis=1)),
    }
    notes = [f"In {run.name}, {what} were dropped ({n})." for what, n in dropped.items() if n]
    return np.where(covers.any(axis=0) & ~disputed, wanted[event], -1), notes


def contexts_of_events(run: Scan, timing: Timing, events: Events, column: str | None) -> Array:
    """Return each event's cell in a further column; all are empty if the table lacks it."""
    if not column or not read_table(str(run.events_file)).matching(column):
        return np.full(len(events.onsets), "")
    other = read_events(str(run.events_file), timing, column=column)
    if np.array_equal(other.onsets, events.onsets):
        return other.trial_types
    # Rows with an empty cell in either column are missing from its events.
    cells = dict(
        zip(zip(other.onsets, other.durations, strict=True), other.trial_types, strict=True)
    )
    return np.array(
        [cells.get(key, "") for key in zip(events.onsets, events.durations, strict=True)]
    )


@dataclass(frozen=True)
class BetaDesign:
    """A run's first-level model.

    Attributes
    ----------
    matrix : (volumes after the dummies, regressors) array
    contrasts : (betas, regressors) array
    events : (betas,) array of int
        The first event of each beta, in the order of time.
    notes : list of str
    """

    matrix: Array
    contrasts: Array
    events: Array
    notes: list[str]


def design_betas(
    run: Scan,
    timing: Timing,
    events: Events,
    contexts: Array,
    confounds: Array,
    options: SampleOptions,
) -> BetaDesign:
    """Model all events that are not ignored, and pick the betas of the analyzed classes.

    ``confounds`` has a row for each volume after the dummies.
    """
    wanted, model = analyzed(events.trial_types, options), FirstLevelOptions()
    # Events with the same key share a regressor, which is known by the number of the first.
    keys = [
        number if own and options.betas == "trial" else (label_key(kind), label_key(context))
        for number, (kind, context, own) in enumerate(
            zip(events.trial_types, contexts, wanted, strict=True)
        )
    ]
    modeled = not_ignored(events.trial_types, options.ignore_labels)
    firsts = np.array([keys.index(key) for key in keys])
    terms = np.unique(firsts[modeled])
    task = TaskModel([], [(str(first), "") for first in terms], model)
    responses = task.responses(replace(events, trial_types=firsts.astype(str)), timing.times)[:, 0]
    drifts = cosine_drifts(timing.times, model.high_pass)
    matrix = np.hstack(
        [np.column_stack([responses, drifts, np.ones(len(drifts))])[-len(confounds) :], confounds]
    )
    contrasts, terms = np.eye(matrix.shape[1])[: len(terms)][wanted[terms]], terms[wanted[terms]]
    if not len(terms):
        raise InputError(f"No event of {run.name} has a class. Check its events file.")
    usable = run_weights(design_variance(matrix, contrasts)[:, None])[:, 0] > 0
    if usable.mean() < 0.5:
        raise InputError(
            f"The responses in {run.name} cannot be told apart: it has {len(matrix)} volumes for "
            f"{matrix.shape[1]} regressors, or its events coincide. Use --betas run or fewer "
            "--nuisance signals, or leave --betas out."
        )
    note = f"In {run.name}, betas that the run cannot estimate were dropped ({np.sum(~usable)})."
    return BetaDesign(matrix, contrasts[usable], terms[usable], [] if usable.all() else [note])
