"""Giving each volume of a run its class: by time point, by events, or from a table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.decoding.labels import analyzed, read_labels, refuse_unknown_labels
from nipype_power.io.decoding.plans import (
    RunPlan,
    count_volumes,
    plan_cleaning,
    repetition_time_of,
    timing_of,
)
from nipype_power.io.decoding.runs import each_run
from nipype_power.io.decoding.trials import (
    USUAL_LAG,
    candidate_lags,
    contexts_of_events,
    design_betas,
    event_of_volumes,
)
from nipype_power.io.runs.events import Events, read_events
from nipype_power.io.runs.timing import Timing
from nipype_power.io.scans import Scan, group_by
from nipype_power.io.tables import read_table
from nipype_power.methods.arrays import Array
from nipype_power.methods.labels import label_key, one_spelling
from nipype_power.options.decoding import SampleOptions

_ROUNDING = 1e-3  # seconds


def plan_runs(
    runs: Sequence[Scan], options: SampleOptions, listed: Sequence[Scan], cross: str | None = None
) -> list[RunPlan]:
    """Read and check the headers, confounds and labels of the runs of one analysis.

    A labels file, and the options' movie onsets, span the ``listed`` runs of every participant.
    ``cross`` names the column of contexts.
    """
    if options.betas != "none":
        _check_beta_options(runs[0], options)
    plans = [plan_cleaning(run, options) for run in runs]
    if not (runs[0].events_file or runs[0].labels_file):
        if options.classes:
            raise InputError("--classes picks among named classes. Give --events or --labels.")
        onsets = each_run(options.movie_onsets or [0.0], len(listed))
        if len(onsets) != len(listed):
            raise InputError(
                f"There are {len(onsets)} movie onsets for {len(listed)} runs. Give one for each."
            )
        return _label_by_time(plans, [onsets[run.table_row or 0] for run in runs], options)
    if options.ignore_labels or options.classes:
        refuse_unknown_labels(options, _classes_in(runs, listed, options))
    if runs[0].events_file:
        lags = candidate_lags(timing_of(runs[0], plans[0].n_volumes, options).repetition_time)
        plans = [_label_by_events(plan, options, lags, cross) for plan in plans]
    else:
        labels = _read_labels(runs, listed, options.label_column)
        plans = [_keep_labelled(plan, labels[plan.run.path], options) for plan in plans]
        if cross and read_table(str(runs[0].labels_file)).matching(cross):
            cells = _read_labels(runs, listed, cross)
            plans = [replace(p, contexts=cells[p.run.path][p.volumes]) for p in plans]
    spelled = iter(one_spelling(label for plan in plans for label in plan.labels.tolist()))
    return [replace(p, labels=np.array([next(spelled) for _ in p.labels])) for p in plans]


def _check_beta_options(run: Scan, options: SampleOptions) -> None:
    if not run.events_file:
        raise InputError("--betas estimates the responses to events. Give --events.")
    if options.hemodynamic_shift is not None or options.drift_degree != SampleOptions.drift_degree:
        raise InputError(
            "--betas models the lag and the drifts itself. Leave out --hemodynamic-shift and "
            "--drift-degree."
        )


def _classes_in(runs: Sequence[Scan], listed: Sequence[Scan], options: SampleOptions) -> set[str]:
    """Return the classes in these runs, and in the others until all that are named are found."""
    found: set[str] = set()
    named = set(map(label_key, [*options.ignore_labels, *options.classes]))
    for run in [*runs, *listed]:
        if named <= set(map(label_key, found)):
            break
        if run.events_file:
            found.update(_events(run, count_volumes(run), options)[1].conditions)
        elif run.labels_file:
            found.update(_read_labels([run], listed, options.label_column)[run.path].tolist())
    return found


def _events(run: Scan, n_volumes: int, options: SampleOptions) -> tuple[Timing, Events]:
    timing = timing_of(run, n_volumes, options)
    return timing, read_events(str(run.events_file), timing, column=options.label_column)


def _label_by_time(
    plans: list[RunPlan], onsets: list[float], options: SampleOptions
) -> list[RunPlan]:
    """Count the volumes from the movie's start, keeping the time points that all runs have."""
    starts = [
        round(onset / timing_of(plan.run, plan.n_volumes, options).repetition_time) if onset else 0
        for plan, onset in zip(plans, onsets, strict=True)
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


def _label_by_events(
    plan: RunPlan, options: SampleOptions, lags: Sequence[float], cross: str | None
) -> RunPlan:
    timing, events = _events(plan.run, plan.n_volumes, options)
    contexts = contexts_of_events(plan.run, timing, events, cross)
    if options.betas != "none":
        betas = design_betas(plan.run, timing, events, contexts, plan.confounds, options)
        blocks, notes = betas.events, betas.notes
        volumes = (events.onsets[blocks] // timing.repetition_time).astype(int)
        plan = replace(plan, volumes=volumes, labels=events.trial_types[blocks], betas=betas)
    else:
        event, notes = event_of_volumes(plan.run, timing, events, options)
        plan = _keep_labelled(plan, np.where(event < 0, "", events.trial_types[event]), options)
        blocks = event[plan.volumes]
        if options.hemodynamic_shift is None:
            # At a run's ends the nearest volume stands in, so that all lags have the same labels.
            steps = {lag: round((lag - USUAL_LAG) / timing.repetition_time) for lag in lags}
            first_and_last = plan.n_dummies, plan.n_volumes - 1
            plan = replace(
                plan, lags={s: (plan.volumes + n).clip(*first_and_last) for s, n in steps.items()}
            )
    return replace(
        plan,
        blocks=blocks,
        contexts=contexts[blocks] if any(contexts) else None,
        notes=(*plan.notes, *events.notes, *notes),
    )


def _keep_labelled(plan: RunPlan, labels: Array, options: SampleOptions) -> RunPlan:
    volumes = np.flatnonzero(analyzed(labels, options))
    volumes = volumes[volumes >= plan.n_dummies]
    if not len(volumes):
        raise InputError(f"No volume of {plan.run.name} has a class. Check its labels.")
    return replace(plan, volumes=volumes, labels=labels[volumes])


def _read_labels(
    runs: Sequence[Scan], listed: Sequence[Scan], column: str | None
) -> dict[Path, Array]:
    """Return the labels of these runs, and of those that share a file with them, by their paths."""
    labels: dict[Path, Array] = {}
    sharing = group_by(listed, lambda run: run.labels_file)
    for path in filter(None, dict.fromkeys(run.labels_file for run in runs)):
        parts = read_labels(path, list(map(count_volumes, sharing[path])), column)
        labels |= {run.path: part for run, part in zip(sharing[path], parts, strict=True)}
    return labels
