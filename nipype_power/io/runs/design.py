"""A participant's runs and their design matrices, from headers and tables alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.runs.events import read_events
from nipype_power.io.runs.nuisance import Regressors, read_nuisance
from nipype_power.io.runs.task_model import TaskModel
from nipype_power.io.runs.timing import Timing, read_timing
from nipype_power.io.scans import Scan
from nipype_power.methods.arrays import Array
from nipype_power.methods.first_level import design_variance, run_weights
from nipype_power.methods.first_level.model import cosine_drifts
from nipype_power.options.first_level import FirstLevelOptions, ParcelOptions


@dataclass(frozen=True)
class Baseline:
    """What is removed from a run.

    Attributes
    ----------
    timing : Timing
    steady : (volumes,) array of bool
        The volumes that are analyzed.
    regressors : Regressors
        Nuisance signals, drifts and the intercept, for all volumes.
    """

    timing: Timing
    steady: Array
    regressors: Regressors


@dataclass(frozen=True)
class RunDesign:
    """A run's ``matrix`` of shape (steady volumes, regressors); the conditions come first."""

    baseline: Baseline
    names: list[str]
    matrix: Array
    contrasts: Array


@dataclass(frozen=True)
class FirstLevelDesign:
    """A participant's model. ``run_weights``, of shape (runs, contrasts), combine the runs."""

    runs: list[RunDesign]
    run_weights: Array
    notes: list[str]


def read_baseline(run: Scan, options: FirstLevelOptions | ParcelOptions) -> Baseline:
    """Read a run's timing and nuisance signals, and add its drifts."""
    start_time = options.start_time if isinstance(options, FirstLevelOptions) else 0
    timing = read_timing(run.path, options.repetition_time, start_time, events_file=run.events_file)
    if timing.n_volumes < 2:
        raise InputError(f"{run} holds a single volume. Give a 4-D BOLD run.")
    if options.high_pass * timing.repetition_time >= 0.5:
        raise InputError(
            f"A high-pass filter at {options.high_pass:g} Hz leaves nothing of {run}. "
            "Give --high-pass in Hz: a period of 128 s is 0.0078."
        )
    drifts = cosine_drifts(timing.times, options.high_pass)
    drift_names = [f"drift_{number + 1}" for number in range(drifts.shape[1])]
    steady = np.ones(timing.n_volumes, dtype=bool)
    unmodeled = "Without a confounds file, only drifts were removed from a run."
    chosen = Regressors([], np.empty((timing.n_volumes, 0)), [unmodeled])
    if run.confounds_file:
        nuisance = read_nuisance(
            run.confounds_file, timing.n_volumes, motion_format=options.motion_format
        )
        steady, chosen = ~nuisance.non_steady(), nuisance.regressors(options.nuisance)
    dropped = [] if steady.all() else ["Volumes that were not at steady state were dropped."]
    regressors = Regressors(
        [*chosen.names, *drift_names, "constant"],
        np.column_stack([chosen.values, drifts, np.ones(timing.n_volumes)]),
        chosen.notes + dropped,
    )
    return Baseline(timing, run.in_part(steady), regressors)


def read_first_level_design(
    scans: Sequence[Scan], contrasts: Sequence[str], options: FirstLevelOptions
) -> FirstLevelDesign:
    """Build and check the model of one participant's runs.

    Parameters
    ----------
    scans : sequence of Scan
        With their events, and their confounds and sessions if they have any.
    contrasts : sequence of str
        Such as ``face - house`` or ``name=face - house``.
    options : FirstLevelOptions
    """
    baselines = [read_baseline(scan, options) for scan in scans]
    task = TaskModel.of(
        [
            read_events(
                str(scan.events_file),
                baseline.timing,
                column=options.condition_column,
                modulators=options.modulator_columns,
            )
            for scan, baseline in zip(scans, baselines, strict=True)
        ],
        options,
    )
    weights = np.array([task.weights(text) for text in contrasts])
    runs = [
        _run_design(baseline, task.names, task.responses(own, baseline.timing.times), weights)
        for baseline, own in zip(baselines, task.runs, strict=True)
    ]
    variances = np.array([design_variance(run.matrix, run.contrasts) for run in runs])
    by_run = run_weights(variances, [scan.session for scan in scans])

    notes = [note for baseline in baselines for note in baseline.regressors.notes]
    notes += task.notes()
    for contrast, own_weights in zip(contrasts, by_run.T, strict=True):
        if not own_weights.any():
            whole = "run" if scans[0].n_parts == 1 else "part of a run"
            raise InputError(
                f"No {whole} can estimate '{contrast}' ({scans[0].name} has "
                f"{len(runs[0].matrix)} volumes for {len(runs[0].names)} regressors). Its "
                "conditions must occur in one run, and differ from the other regressors."
            )
        notes += [
            f"{scan.name} was left out of '{contrast}': it has too little of a condition."
            for scan, weight in zip(scans, own_weights, strict=True)
            if not weight
        ]
    return FirstLevelDesign(runs, by_run, list(dict.fromkeys(notes)))


def _run_design(
    baseline: Baseline, terms: list[str], responses: Array, weights: Array
) -> RunDesign:
    matrix = np.hstack([responses.reshape(len(responses), -1), baseline.regressors.values])
    derivatives = [f"{name}_derivative" for name in terms if responses.shape[1] > 1]
    nuisance = [name + ("_" if name in terms else "") for name in baseline.regressors.names]
    return RunDesign(
        baseline,
        [*terms, *derivatives, *nuisance],
        matrix[baseline.steady],
        np.pad(weights, ((0, 0), (0, matrix.shape[1] - len(terms)))),
    )
