"""The searchlight: as one node, and as the three through which a workflow splits it into blocks."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from nipype.interfaces.base import File, traits

from nipype_power.errors import InputError
from nipype_power.interfaces.base import Analysis, Findings
from nipype_power.interfaces.declared import from_results
from nipype_power.interfaces.decoding.blocks import SearchlightInputSpec, compute_block, size_of
from nipype_power.interfaces.decoding.information import assess_maps
from nipype_power.interfaces.decoding.memory import SearchlightSize
from nipype_power.interfaces.specs import (
    AnalysisOutputSpec,
    InputFile,
    NodeInputSpec,
)
from nipype_power.io.decoding.accuracy_maps import AccuracyMaps, MapName, write_named_maps
from nipype_power.io.decoding.samples import Samples
from nipype_power.io.decoding.variants import Prepared, Variant
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.spaces import Space, VolumeSpace
from nipype_power.io.work_files import load_work
from nipype_power.methods.arrays import Array, correlate
from nipype_power.methods.decoding import SearchlightResult
from nipype_power.methods.decoding.diagnostics import local_smoothness
from nipype_power.methods.decoding.local.result import join_parts
from nipype_power.methods.jobs import Job

if TYPE_CHECKING:
    from nipype_power.reports.content import Report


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
        return size_of(Prepared.take_over(self.inputs.prepared_files)).summary_gb()

    def _analyze(self, folder: OutputFolder) -> Findings:
        blocks = map(load_work, self.inputs.block_files)
        results = [join_parts(parts) for parts in zip(*blocks, strict=True)]
        return self._summarize(folder, Prepared.take_over(self.inputs.prepared_files), results)

    def _summarize(
        self, folder: OutputFolder, prepared: Prepared, results: Sequence[SearchlightResult]
    ) -> Findings:
        options, main, result = prepared.options, prepared.variants[0], results[0]
        if not result.computed.any():
            raise InputError("No searchlight holds 3 voxels. Choose a larger one, or another mask.")
        samples = prepared.samples(main)
        space, smoothness = samples.space, None
        if isinstance(space, VolumeSpace):
            smoothness = local_smoothness(samples.values, space.mask, main.offsets(space.grid))
            folder.write_map(space, smoothness, "smoothness")
        maps = {v: own.balanced_accuracy for v, own in zip(prepared.variants, results, strict=True)}
        self._write_main_maps(folder, space, result)
        averaged = {("accuracy", ()): result.accuracy} | self._write_sweep(
            folder, space, maps, result.chance
        )
        rows = [variant.describe(values) for variant, values in maps.items()]
        folder.write_rows("searchlights", rows)

        averaged = {name: values[result.computed] for name, values in averaged.items()}
        own = AccuracyMaps(
            space.restrict(result.computed), result.chance, result.all_maps, averaged
        )
        self._results["maps_file"] = own.save_for_group(folder.path)
        headline, tested = _headline(samples, result, smoothness, options.alpha), None
        if options.inference != "voxel":
            headline["test"], tested = assess_maps(self, folder, [own], options, options.alpha)

        def report() -> "Report":
            from nipype_power.reports.decoding.searchlight import searchlight_report

            return searchlight_report(samples, prepared, result, maps, smoothness, headline, tested)

        settings = prepared.reading.as_dict() | options.as_dict()
        return Findings(
            {"searchlight": headline | {"maps": rows}, **samples.summary(), "settings": settings},
            report,
        )

    def _write_main_maps(
        self, folder: OutputFolder, space: Space, result: SearchlightResult
    ) -> None:
        write_accuracy = partial(folder.write_map, space, chance=result.chance)
        self._results.update(
            analysis_mask=folder.write_mask(space),
            accuracy_map=write_accuracy(result.accuracy, "accuracy"),
            balanced_accuracy_map=write_accuracy(result.balanced_accuracy, "balancedaccuracy"),
            size_map=folder.write_map(space, result.n_voxels, "nvoxels"),
            fold_maps=[
                write_accuracy(values, "foldaccuracy", fold=fold)
                for fold, values in enumerate(result.fold_accuracy, 1)
            ],
        )
        if len(result.null_max_accuracy):
            self._results["p_fwe_map"] = folder.write_map(space, result.p_fwe, "pfwe", fill=1)

    def _write_sweep(
        self, folder: OutputFolder, space: Space, maps: dict[Variant, Array], chance: float
    ) -> dict[MapName, Array]:
        """Write and return each variant's map, their mean and their differences, if several."""
        main, *others = maps
        if not others:
            return {}
        named = {("sweep", v.entities()): values for v, values in maps.items()}
        named["mean", ()] = np.mean(list(maps.values()), axis=0)
        for variant in others:
            named["difference", variant.entities()] = maps[variant] - maps[variant.baseline(main)]
        paths = write_named_maps(folder, space, named, chance)
        self._results["sweep_maps"] = paths[: len(maps)]
        return named


def _headline(
    samples: Samples, result: SearchlightResult, smoothness: Array | None, alpha: float
) -> dict[str, Any]:
    accuracy, balanced = result.accuracy, result.balanced_accuracy
    done, peak = result.computed, int(np.nanargmax(balanced))
    tested, lags = len(result.null_max_accuracy), samples.layout.lag_seconds
    r = np.nan if smoothness is None else float(correlate(smoothness[done], balanced[done]))
    return {
        "n_centers": done.sum(),
        "chance": result.chance,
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
        "smallest_p": result.smallest_p,
        "null_move": result.null_move,
        "r_with_smoothness": r,
        "fold_lags": [lags[lag] for lag in result.fold_lags] if lags else [],
    }


class Searchlight(SearchlightSummary):
    """Map cross-validated accuracy in a sphere, cube or disc around every voxel or vertex.

    `init_searchlight_wf` gives the same maps, for several participants and in blocks.

    Examples
    --------
    >>> Searchlight(classifier="gnb", radius_mm=8).inputs.inference
    'voxel'
    """

    input_spec = SearchlightInputSpec

    def working_gb(self) -> float:  # noqa: D102
        source, options, variants = self.inputs.plan()
        layouts, space = [*source.layouts.values()], source.full_space()
        size = SearchlightSize(layouts, space, source.count_features(), variants, options)
        reading = source.size_gb() + source.reading_gb()
        return max(reading, size.block_gb(self.num_threads), size.summary_gb())

    def _work(self, folder: OutputFolder) -> None:
        # The report still reads the prepared volumes.
        with tempfile.TemporaryDirectory(dir=folder.path, ignore_cleanup_errors=True) as scratch:
            self._scratch = Path(scratch)
            super()._work(folder)

    def _analyze(self, folder: OutputFolder) -> Findings:
        prepared = Prepared.take_over(self.inputs.prepare(self._scratch))
        return self._summarize(folder, prepared, compute_block(self, prepared, Job()))
