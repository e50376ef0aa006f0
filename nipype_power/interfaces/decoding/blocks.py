"""The first two nodes of a searchlight: reading the runs, and computing a block of centers."""

from dataclasses import replace
from pathlib import Path

from nipype.interfaces.base import File, TraitedSpec, traits

from nipype_power.errors import InputError
from nipype_power.interfaces.base import Step
from nipype_power.interfaces.decoding.inputs import SamplesInputSpec
from nipype_power.interfaces.decoding.memory import SearchlightSize
from nipype_power.interfaces.decoding.questions import settings_of
from nipype_power.interfaces.jobs import BlockInputSpec
from nipype_power.interfaces.specs import (
    InputFile,
    with_inputs,
    with_options,
)
from nipype_power.io.decoding.samples import SampleSource
from nipype_power.io.decoding.variants import Prepared, Variant, count_null_maps
from nipype_power.io.maps import read_mask_of
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.work_files import save_work
from nipype_power.methods.decoding import SearchlightResult, searchlight
from nipype_power.methods.jobs import Job
from nipype_power.options.decoding import SearchlightOptions
from nipype_power.options.inputs import SearchlightInputs


@with_inputs(SearchlightInputs)
@with_options(SearchlightOptions)
class SearchlightInputSpec(SamplesInputSpec):
    """The data of one participant's searchlight, and its options."""

    def plan(self) -> tuple[SampleSource, SearchlightOptions, list[Variant]]:
        """Check the files and the options, reading none of the volumes yet."""
        source, options = self.open_source(), self.options(SearchlightOptions)
        options = options.with_default_permutations(in_group=len(self.analyses()) > 1)
        source.layouts["first"].check_tolerance(options.tolerance)
        fwhm_mm = source.options.smoothing_fwhm
        variants = Variant.all_of(source.acquisitions, fwhm_mm, options, source.full_space())
        if options.inference != "voxel" and not options.n_permutations:
            raise InputError(
                f"--inference {options.inference} needs a null. Raise --n-permutations."
            )
        if options.inference == "cluster" and not options.cluster_p:
            raise InputError("--inference cluster needs a --cluster-p above 0.")
        return source, options, variants

    def prepare(self, folder: Path) -> list[str]:
        """Read and clean the runs, and return the work files that hold them."""
        source, options, variants = self.plan()
        path = self.given("centers_file")
        centers = read_mask_of(source.full_space(), path)[0] if path else None
        return Prepared.hand_over(folder, source, variants, centers, options)


class _PrepareOutputSpec(TraitedSpec):
    prepared_files = traits.List(File(), desc="the cleaned volumes and the searchlights to run")


class PrepareSearchlight(Step):
    """Read and clean one participant's runs once, for all blocks of the searchlight."""

    input_spec = SearchlightInputSpec
    output_spec = _PrepareOutputSpec
    task = "Reading runs"

    def working_gb(self) -> float:  # noqa: D102
        source = self.inputs.open_source()
        return source.size_gb() + source.reading_gb()

    def _work(self, folder: OutputFolder) -> None:
        self._results["prepared_files"] = self.inputs.prepare(folder.path)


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
        everyone = map(Prepared.take_over, self.inputs.prepared_files)
        return max(size_of(prepared).block_gb(self.num_threads) for prepared in everyone)

    def _work(self, folder: OutputFolder) -> None:
        everyone, job = self.inputs.prepared_files, self.inputs.job()
        self._results["block_files"] = [
            save_work(
                folder.add(f"maps-{index}.pkl"),
                compute_block(self, Prepared.take_over(files), job, index, len(everyone)),
            )
            for index, files in enumerate(everyone)
        ]


def size_of(prepared: Prepared) -> SearchlightSize:
    """Return what the memory of a prepared searchlight depends on."""
    samples = prepared.samples(prepared.variants[0])
    return SearchlightSize(
        prepared.layouts,
        samples.space,
        samples.space.n_features,
        prepared.variants,
        prepared.options,
    )


def compute_block(
    node: Step, prepared: Prepared, job: Job, turn: int = 0, n_turns: int = 1
) -> list[SearchlightResult]:
    """Return the job's part of each variant's map. Only the main one, which is first, is tested.

    For the progress bar, this is one ``turn`` among the node's participants.
    """
    n_variants, results = len(prepared.variants), []
    for index, variant in enumerate(prepared.variants):
        options = replace(prepared.options, n_permutations=0) if index else prepared.options
        samples, centers = prepared.samples(variant), prepared.centers
        if centers is not None and variant.on_surface:
            centers = centers[samples.space.mask]
        result = searchlight(
            samples.series,
            **samples.layout.arguments(),
            **variant.geometry(samples.space),
            **settings_of(options, samples.layout),
            centers=centers,
            n_null_maps=count_null_maps(options),
            part=(job.number, job.n_jobs or 1),
            **node.run_arguments(part=turn * n_variants + index, of=n_turns * n_variants),
        )
        results.append(result)
    return results
