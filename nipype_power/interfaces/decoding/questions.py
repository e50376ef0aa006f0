"""The further questions of a classification: in which regions, across what, with how much data."""

from dataclasses import dataclass, field, replace
from typing import Any

from nipype_power.interfaces.base import Step
from nipype_power.interfaces.decoding.information import assess_maps
from nipype_power.io.decoding.accuracy_maps import AccuracyMaps, TestedMaps
from nipype_power.io.decoding.runs import Role
from nipype_power.io.decoding.samples import SampleLayout, Samples, SampleSource
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.spaces import RegionSpace
from nipype_power.methods.decoding import DecodingResult, searchlight
from nipype_power.methods.decoding.generalization import cross_decode
from nipype_power.methods.decoding.learning_curve import LearningCurve, learning_curve
from nipype_power.methods.decoding.sweep import SweepResult, sweep
from nipype_power.options.decoding import DecodingOptions, ScoringOptions
from nipype_power.options.regression import InferenceOptions


@dataclass(frozen=True)
class DecodingJob:
    """What the steps of one classification share, and where they leave what they found.

    Attributes
    ----------
    node : Step
    folder : OutputFolder
    source : SampleSource
    acquisitions : dict of role to Samples
    options : DecodingOptions
    results, outputs : dict
        Each step's entry in ``results.json``, and the node's outputs.
    """

    node: Step
    folder: OutputFolder
    source: SampleSource
    acquisitions: dict[Role, Samples]
    options: DecodingOptions
    results: dict[str, Any] = field(default_factory=dict)
    outputs: dict[str, Any] = field(default_factory=dict)

    @property
    def samples(self) -> Samples:
        """Those of the acquisition that is analyzed."""
        return self.acquisitions["first"]


def settings_of(options: ScoringOptions, layout: SampleLayout, *further: str) -> dict[str, Any]:
    """Return the keywords that every classification takes, and some ``further`` options."""
    names = ("classifier", "n_components", "shrinkage", "tolerance", "n_permutations", *further)
    null = layout.relabeling(options.relabeling)
    return {name: getattr(options, name) for name in names} | {"relabeling": null}


def decode_across(job: DecodingJob) -> list[dict[str, Any]]:
    """Write and return a row for each direction, if the volumes have contexts."""
    if (layout := job.samples.layout).contexts is None:
        return []
    directions = cross_decode(
        job.samples.series,
        contexts=layout.contexts,
        **layout.arguments(),
        **settings_of(job.options, layout, "n_voxels", "n_bootstraps", "alpha"),
        seed=job.node.inputs.seed,
        num_threads=job.node.num_threads,
    )
    rows = [
        {
            "trained_on": own.trained_on,
            "tested_on": own.tested_on,
            **own.accuracy.named("accuracy"),
            "p_value": own.p_value,
        }
        for own in directions
    ]
    job.folder.write_rows("cross_decoding", rows)
    job.results["cross_decoding"] = {"directions": rows}
    return rows


def decode_regions(job: DecodingJob, space: RegionSpace) -> TestedMaps:
    """Classify from all features of each region, and test the accuracies."""
    samples, options = job.samples, job.options
    result = searchlight(
        samples.series,
        **samples.layout.arguments(),
        neighborhoods=[region.members for region in space.regions],
        **settings_of(options, samples.layout),
        n_null_maps=options.n_permutations,
        **job.node.run_arguments(part=2, of=3),
    )
    maps = AccuracyMaps(space.restrict(result.computed), result.chance, result.all_maps)
    job.outputs["maps_file"] = maps.save_for_group(job.folder.path)
    inference = InferenceOptions(inference=options.inference)
    job.results["regions"], tested = assess_maps(
        job.node, job.folder, [maps], inference, options.alpha
    )
    return tested


def measure_learning_curve(job: DecodingJob, result: DecodingResult) -> LearningCurve | None:
    """Write the accuracy against the number of training runs, if it has two points or more."""
    if not job.options.learning_curve:
        return None
    run = job.node.run_arguments(part=2, of=3)
    curve = learning_curve(job.samples.values, result.scheme, job.options, **run)
    if len(curve.n_runs) < 2:
        return None
    curve = replace(curve, not_significant=result.p_value > job.options.alpha)
    columns = {"n": curve.n_runs, **curve.accuracy.named("accuracy")}
    job.outputs["learning_curve_file"] = job.folder.write_table("learning_curve", columns)
    job.results["learning_curve"] = columns | {"n_needed": curve.runs_needed}
    return curve


def sweep_settings(job: DecodingJob) -> dict[str, SweepResult]:
    """Write and return each acquisition's sweep, if there is anything to compare."""
    if not job.options.sweeps and len(job.acquisitions) == 1:
        return {}
    sweeps = {str(role): _sweep_one(job, role) for role in job.acquisitions}
    rows = [{"acquisition": role, **cell} for role in sweeps for cell in sweeps[role].cells()]
    best = {role: {**own.best, "nested": own.nested} for role, own in sweeps.items()}
    job.outputs["sweep_file"] = job.folder.write_rows("sweep", rows)
    job.results["sweep"] = {"best": best, "cells": rows}
    return sweeps


def _sweep_one(job: DecodingJob, role: Role) -> SweepResult:
    own, main_fwhm = job.acquisitions[role], job.source.options.smoothing_fwhm
    position = list(job.acquisitions).index(role)
    return sweep(
        lambda fwhm: (own if fwhm == main_fwhm else job.source.read(fwhm, role)).values,
        [main_fwhm, *job.options.sweep_fwhm],
        own.layout.scheme,
        job.options,
        **job.node.run_arguments(part=position, of=3 * len(job.acquisitions)),
    )
