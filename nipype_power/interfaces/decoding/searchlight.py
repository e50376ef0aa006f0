"""The searchlight: as one node, and as the three through which a workflow splits it into blocks."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from nipype.interfaces.base import File, TraitedSpec, traits

from nipype_power.errors import InputError
from nipype_power.interfaces.base import Analysis, Findings, Step
from nipype_power.interfaces.declared import from_results
from nipype_power.interfaces.decoding.information import assess_maps
from nipype_power.interfaces.decoding.inputs import SamplesInputSpec
from nipype_power.interfaces.decoding.questions import settings_of
from nipype_power.interfaces.jobs import BlockInputSpec
from nipype_power.interfaces.specs import (
    AnalysisOutputSpec,
    InputFile,
    NodeInputSpec,
    with_inputs,
    with_options,
)
from nipype_power.io.decoding.own_maps import MapName, OwnMaps
from nipype_power.io.decoding.samples import SampleLayout, Samples
from nipype_power.io.decoding.variants import Prepared, Variant
from nipype_power.io.maps import read_mask_of
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.spaces import VolumeSpace
from nipype_power.io.work_files import load_work, save_work
from nipype_power.methods.arrays import correlate
from nipype_power.methods.decoding import SearchlightResult, searchlight
from nipype_power.methods.decoding.diagnostics import local_smoothness
from nipype_power.methods.decoding.information import MAPS_FOR_A_GROUP
from nipype_power.methods.decoding.local.analysis import join_parts
from nipype_power.methods.jobs import Job
from nipype_power.options.decoding import SearchlightOptions
from nipype_power.options.inputs import SearchlightInputs

_GB_PER_THREAD = 0.25
_AVERAGED = ("accuracy", "sweep", "mean", "difference")


@with_inputs(SearchlightInputs)
@with_options(SearchlightOptions)
class _SearchlightInputSpec(SamplesInputSpec):
    pass


class _PrepareOutputSpec(TraitedSpec):
    prepared_files = traits.List(File(), desc="the cleaned volumes and the searchlights to run")


class PrepareSearchlight(Step):
    """Read and clean one participant's runs once, for all blocks of the searchlight."""

    input_spec = _SearchlightInputSpec
    output_spec = _PrepareOutputSpec
    task = "Reading runs"

    def working_gb(self) -> float:  # noqa: D102
        return self.inputs.open_source().size_gb()

    def _work(self, folder: OutputFolder) -> None:
        self._results["prepared_files"] = _prepare(self.inputs, folder)


def _prepare(inputs: Any, folder: OutputFolder) -> list[str]:
    source = inputs.open_source()
    options, reading = inputs.options(SearchlightOptions), source.options
    space = source.full_space()
    source.layouts["first"].check_tolerance(options.tolerance)
    variants = Variant.all_of(source.acquisitions, reading.smoothing_fwhm, options, space)
    if options.inference != "voxel" and not options.n_permutations:
        raise InputError(f"--inference {options.inference} needs a null. Add --n-permutations.")
    if options.inference == "cluster" and not options.cluster_p:
        raise InputError("--inference cluster needs a --cluster-p above 0.")
    path = inputs.given("centers_file")
    centers = read_mask_of(space, path)[0] if path else None
    return Prepared.hand_over(folder.path, source, variants, centers, reading, options)


class _BlockInputSpec(BlockInputSpec):
    prepared_files = traits.List(
        traits.List(InputFile()), mandatory=True, desc="of PrepareSearchlight, for each participant"
    )


class _BlockOutputSpec(TraitedSpec):
    block_files = traits.List(File(), desc="this block's part of the maps, for each participant")


class SearchlightBlock(Step):
    """Compute one block of the centers of every map."""

    input_spec = _BlockInputSpec
    output_spec = _BlockOutputSpec
    task = "Searchlight"

    def working_gb(self) -> float:  # noqa: D102
        largest = max(map(_prepared_gb, self.inputs.prepared_files))
        return largest + _GB_PER_THREAD * self.num_threads

    def _work(self, folder: OutputFolder) -> None:
        everyone, job = self.inputs.prepared_files, self.inputs.job()
        self._results["block_files"] = [
            save_work(
                folder.add(f"maps-{index}.pkl"),
                _compute(self, Prepared.take_over(files), job, (index, len(everyone))),
            )
            for index, files in enumerate(everyone)
        ]


def _n_null_maps(options: SearchlightOptions) -> int:
    """Return how many whole maps of the null to keep: for a group, or all for its own test."""
    most = MAPS_FOR_A_GROUP if options.inference == "voxel" else options.n_permutations
    return min(most, options.n_permutations)


def _working_gb(size_gb: float, layout: SampleLayout, options: SearchlightOptions) -> float:
    """Add the copies at a lag, and those of the null's maps, to the size of the volumes."""
    null = 4 * _n_null_maps(options) / len(layout.labels)
    return size_gb * (1 + 2 * bool(layout.lag_seconds) + null)


def _prepared_gb(files: Sequence[str]) -> float:
    prepared = Prepared.take_over(files)
    layout = prepared.samples(prepared.variants[0]).layout
    return _working_gb(Prepared.size_gb(files), layout, prepared.options)


def _compute(
    node: Step, prepared: Prepared, job: Job, turn: tuple[int, int]
) -> list[SearchlightResult]:
    """Run a block of each variant, as a ``turn`` of the node's work. Only the main is tested."""
    options, count, results = prepared.options, len(prepared.variants), []
    for index, variant in enumerate(prepared.variants):
        samples, centers = prepared.samples(variant), prepared.centers
        if centers is not None and variant.on_surface:
            centers = centers[samples.space.mask]
        results.append(
            searchlight(
                samples.series,
                **samples.layout.arguments(),
                **variant.geometry(samples.space),
                centers=centers,
                **settings_of(
                    replace(options, n_permutations=0) if index else options, samples.layout
                ),
                n_null_maps=_n_null_maps(options),
                part=(job.number, job.n_jobs),
                **node.run_arguments(part=turn[0] * count + index, of=turn[1] * count),
            )
        )
    return results


class _SummaryInputSpec(NodeInputSpec):
    prepared_files = traits.List(InputFile(), mandatory=True, desc="of PrepareSearchlight")
    block_files = traits.List(InputFile(), mandatory=True, desc="the participant's, of each block")


class _SearchlightOutputSpec(AnalysisOutputSpec):
    accuracy_map = File(desc="cross-validated accuracy at each center")
    balanced_accuracy_map = File(desc="the mean of the classes' accuracies, which is tested")
    fold_maps = traits.List(File(), desc="accuracy in each fold")
    p_fwe_map = File(desc="permutation FWE p of the balanced accuracy over the centers")
    size_map = File(desc="voxels in each center's searchlight")
    sweep_maps = traits.List(
        File(), desc="balanced accuracy for each acquisition, smoothing and size"
    )
    analysis_mask = File(desc="the voxels that were analyzed")
    peak_accuracy = from_results(float, "searchlight.peak.balanced_accuracy", "the best center's")
    p_value = from_results(
        float, "searchlight.test.smallest_p|searchlight.peak.p_fwe", "the smallest corrected p"
    )
    maps_file = File(desc="the maps, and those of the relabelings, for GroupSearchlight")


class SearchlightSummary(Analysis):
    """Join one participant's blocks, and write the maps and the report."""

    input_spec: Any = _SummaryInputSpec
    output_spec = _SearchlightOutputSpec
    task = "Searchlight"

    def working_gb(self) -> float:  # noqa: D102
        return _prepared_gb(self.inputs.prepared_files)

    def _analyze(self, folder: OutputFolder) -> Findings:
        blocks = map(load_work, self.inputs.block_files)
        results = [join_parts(parts) for parts in zip(*blocks, strict=True)]
        return self._summarize(folder, Prepared.take_over(self.inputs.prepared_files), results)

    def _summarize(
        self, folder: OutputFolder, prepared: Prepared, results: Sequence[SearchlightResult]
    ) -> Findings:
        from nipype_power.reports.decoding.searchlight import searchlight_report

        options, main, result = prepared.options, prepared.variants[0], results[0]
        samples = prepared.samples(main)
        space = samples.space
        if np.isnan(result.accuracy).all():
            raise InputError("No searchlight holds 3 voxels. Choose a larger one, or another mask.")

        averaged: dict[MapName, Any] = {}

        def write(values: Any, stat: str, chance: float | None = None, **entities: Any) -> str:
            if stat in _AVERAGED:
                averaged[stat, tuple(entities.items())] = values[result.computed]
            return folder.write_map(space, values, stat, chance=chance, **entities)

        def write_accuracy(values: Any, stat: str, **entities: Any) -> str:
            return write(values, stat, float(result.chance), **entities)

        smoothness = None
        if isinstance(space, VolumeSpace):
            smoothness = local_smoothness(samples.values, space.mask, main.offsets(space.grid))
            write(smoothness, "smoothness")
        self._results.update(
            analysis_mask=folder.write_mask(space),
            accuracy_map=write_accuracy(result.accuracy, "accuracy"),
            balanced_accuracy_map=write_accuracy(result.balanced_accuracy, "balancedaccuracy"),
            size_map=write(result.n_voxels, "nvoxels"),
            fold_maps=[
                write_accuracy(values, "foldaccuracy", fold=fold)
                for fold, values in enumerate(result.fold_accuracy, 1)
            ],
        )
        if options.n_permutations:
            self._results["p_fwe_map"] = write(result.p_fwe, "pfwe", fill=1)
        maps = {v: own.balanced_accuracy for v, own in zip(prepared.variants, results, strict=True)}
        if len(maps) > 1:
            self._results["sweep_maps"] = [
                write_accuracy(maps[v], "sweep", **v.entities()) for v in maps
            ]
            write_accuracy(np.mean(list(maps.values()), axis=0), "mean")
            for variant in prepared.variants[1:]:
                difference = maps[variant] - maps[variant.baseline(main)]
                write(difference, "difference", None, **variant.entities())
        rows = [variant.describe(values) for variant, values in maps.items()]
        folder.write_rows("searchlights", rows)
        headline = _headline(samples, result, smoothness, options.alpha)
        own = OwnMaps(
            space.restrict(result.computed), float(result.chance), result.all_maps, averaged
        )
        for_group = replace(own, accuracy=own.accuracy[: 1 + MAPS_FOR_A_GROUP])
        self._results["maps_file"], test = save_work(folder.path / "maps.pkl", for_group), None
        if options.inference != "voxel":
            headline["test"], test = assess_maps(self, folder, [own], options, options.alpha)
        return Findings(
            {
                "searchlight": headline | {"maps": rows},
                **samples.summary(),
                "settings": prepared.reading.as_dict() | options.as_dict(),
            },
            lambda: searchlight_report(samples, prepared, result, maps, smoothness, headline, test),
        )


def _headline(
    samples: Samples, result: SearchlightResult, smoothness: Any, alpha: float
) -> dict[str, Any]:
    accuracy, balanced = result.accuracy, result.balanced_accuracy
    done, peak = np.isfinite(accuracy), int(np.nanargmax(balanced))
    tested = len(result.null_max_accuracy)
    return {
        "n_centers": done.sum(),
        "chance": float(result.chance),
        "accuracy": accuracy[done].mean(),
        "balanced_accuracy": balanced[done].mean(),
        "median_voxels": np.median(result.n_voxels[done]),
        "peak": samples.space.locate(peak)
        | {
            "accuracy": accuracy[peak],
            "balanced_accuracy": balanced[peak],
            "p_fwe": result.p_fwe[peak],
        },
        "n_significant": (result.p_fwe <= alpha).sum() if tested else np.nan,
        "smallest_p": float(result.smallest_p),
        "null_move": str(result.null_move),
        "r_with_smoothness": np.nan
        if smoothness is None
        else float(correlate(smoothness[done], balanced[done])),
        "fold_lags": [
            samples.layout.lag_seconds[lag]
            for lag in result.fold_lags
            if samples.layout.lag_seconds
        ],
    }


class Searchlight(SearchlightSummary):
    """Map cross-validated accuracy in a sphere, cube or disc around every voxel or vertex.

    `init_searchlight_wf` gives the same maps, for several participants and in blocks.

    Examples
    --------
    >>> Searchlight(classifier="gnb", radius_mm=8).inputs.n_permutations
    0
    """

    input_spec = _SearchlightInputSpec

    def working_gb(self) -> float:  # noqa: D102
        source, options = self.inputs.open_source(), self.inputs.options(SearchlightOptions)
        return (
            _working_gb(source.size_gb(), source.layouts["first"], options)
            + _GB_PER_THREAD * self.num_threads
        )

    def _work(self, folder: OutputFolder) -> None:
        # The report still reads the prepared volumes.
        with tempfile.TemporaryDirectory(dir=folder.path, ignore_cleanup_errors=True) as scratch:
            self._scratch = OutputFolder(scratch)
            super()._work(folder)

    def _analyze(self, folder: OutputFolder) -> Findings:
        prepared = Prepared.take_over(_prepare(self.inputs, self._scratch))
        return self._summarize(folder, prepared, _compute(self, prepared, Job(), (0, 1)))
