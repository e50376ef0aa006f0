"""Checks on what a classification decodes: another stimulus, its maps, components and runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nipype_power.interfaces.decoding.questions import DecodingJob
from nipype_power.io.decoding import tables
from nipype_power.io.names import entity_labels
from nipype_power.io.spaces import VolumeSpace
from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding import DecodingResult, controls, diagnostics
from nipype_power.methods.decoding.accuracy import hits, pooled_accuracy

_MOST_CLASS_MAPS = 20
_MOST_RUNS_IN_PAIRS = 24
_FEWEST_RUNS_TO_CORRELATE = 5


def decode_control(job: DecodingJob) -> dict[str, Any] | None:
    """Return the accuracy on the runs of another stimulus, with its p, if there are any."""
    if "control" not in job.source.layouts:
        return None
    options, layout, seed = job.options, job.samples.layout, job.node.inputs.seed
    control = job.source.read(job.source.options.smoothing_fwhm, "control")
    predicted = controls.cross_stimulus(
        job.samples.values,
        layout.scheme,
        control.values,
        layout.folds_for(control.layout),
        options,
        num_threads=job.node.num_threads,
    )
    labels = np.searchsorted(layout.scheme.classes, control.layout.labels)
    runs = control.layout.runs
    accuracy = pooled_accuracy(
        hits(predicted, labels, options.tolerance)[None],
        runs,
        labels,
        n_bootstraps=options.n_bootstraps,
        alpha=options.alpha,
        seed=seed,
        independent=True,
    ).at(0)
    job.results["cross_stimulus"] = {
        "accuracy": accuracy.value,
        "interval": [accuracy.low, accuracy.high],
        "p_value": controls.rotation_p(predicted, labels, runs, options.tolerance, seed=seed),
    }
    return job.results["cross_stimulus"]


def map_classifier(job: DecodingJob, result: DecodingResult) -> Array | None:
    """Write the classifier's maps. If it is linear, return the patterns' root mean square."""
    space, folder = job.samples.space, job.folder
    folder.write_map(space, result.selected, "selected")
    maps = controls.classifier_maps(job.samples.values, result.scheme, job.options)
    if maps is None:
        return None
    labels = entity_labels(list(map(str, result.scheme.classes)))
    for stat, values in {"weight": maps.weights, "pattern": maps.patterns}.items():
        overall = controls.root_mean_square(values)
        job.outputs[f"{stat}_map"] = folder.write_map(space, overall, stat, desc="rms")
        if len(labels) <= _MOST_CLASS_MAPS:
            for label, own in zip(labels, values, strict=True):
                folder.write_map(space, own, stat, contrast=label)
    return controls.root_mean_square(maps.patterns)


def describe_components(job: DecodingJob) -> diagnostics.Components:
    """Write the table of the principal components, and the maps of the first."""
    space = job.samples.space
    components = diagnostics.describe_components(
        job.samples.values,
        job.samples.layout.labels,
        job.options.n_components,
        mask=space.mask if isinstance(space, VolumeSpace) else None,
        num_threads=job.node.num_threads,
    )
    numbers = np.arange(len(components.f)) + 1
    columns = {name: getattr(components, name) for name in ("variance", "f", "low_frequency")}
    job.folder.write_table("components", {"component": numbers, **columns})
    for number, values in enumerate(components.maps[: diagnostics.N_COMPONENTS_SHOWN], 1):
        job.folder.write_map(space, values, "loading", component=number)
    return components


def compare_runs(
    job: DecodingJob, result: DecodingResult, gaze_traces: Sequence[Array]
) -> diagnostics.RunComparison | None:
    """Classify each run from each other one, and relate accuracy to head motion and gaze."""
    layout, seed = job.samples.layout, job.node.inputs.seed
    if layout.origin == "images":
        return None
    pairs, gaze, associations = None, None, {}
    can_correlate = len(layout.units) >= _FEWEST_RUNS_TO_CORRELATE
    motion = np.array([plan.displacement for plan in layout.plans])
    if can_correlate and np.isfinite(motion).all():
        associations["motion"] = diagnostics.associate(motion, result.run_accuracy, seed=seed)
    if gaze_traces or len(layout.units) <= _MOST_RUNS_IN_PAIRS:
        pairs = controls.pairwise_accuracy(
            job.samples.values, result.scheme, job.options, num_threads=job.node.num_threads
        )
        job.folder.write_table("pairwise", tables.pairwise(layout, pairs))
        if gaze_traces:
            gaze, mutual = diagnostics.gaze_consistency(gaze_traces), (pairs + pairs.T) / 2
            job.folder.write_table("gaze", tables.pairwise(layout, gaze.correlations, "r"))
            if can_correlate:
                associations["gaze"] = diagnostics.associate(gaze.correlations, mutual, seed=seed)

    numbers: dict[str, Any] = {name: {"r": own.r, "p": own.p} for name, own in associations.items()}
    if gaze:
        numbers.setdefault("gaze", {}).update(consistency=gaze.median, discarded=gaze.discarded)
    if numbers:
        job.results["runs"] = numbers
    return diagnostics.RunComparison(pairs, gaze, associations)
