"""The inputs through which a node reads labelled volumes."""

from nipype.interfaces.base import TraitedSpec, traits

from nipype_power.errors import InputError, name_some
from nipype_power.interfaces.base import Step
from nipype_power.interfaces.specs import with_inputs, with_options
from nipype_power.interfaces.study import StudyInputSpec
from nipype_power.io.decoding.analyses import Analyses, list_analyses
from nipype_power.io.decoding.samples import SampleSource
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.sizes import SurfaceFiles, parsing_gb
from nipype_power.methods.decoding.generalization import check_contexts
from nipype_power.options import ReadingOptions, RunOptions
from nipype_power.options.decoding import SampleOptions
from nipype_power.options.inputs import DecodingInputs


@with_options(SampleOptions)
class SamplesInputSpec(StudyInputSpec):
    """BOLD runs or images, and where their classes come from.

    A run's other files are found by the entities in their names. Without such, they are in the
    order of ``bold_files``, ``second_bold_files`` and ``control_bold_files``.
    """

    participant = traits.Str(desc="whose runs to analyze, if those of several are given")

    def analyses(self) -> Analyses:
        """Return what opens each participant who is decoded alone, or all together."""
        options, reading = self.options(SampleOptions), self.options(ReadingOptions)
        return list_analyses(self.data(), options, reading, self.options(RunOptions))

    def open_source(self) -> SampleSource:
        """Check the files of one analysis, reading none of the volumes yet."""
        analyses = self.analyses()
        only = next(iter(analyses)) if len(analyses) == 1 else None
        if (name := self.given("participant", only)) not in analyses:
            raise InputError(
                f"The runs are of {name_some(analyses)}. Set participant to one of them, or use "
                "the workflow, which takes each in turn."
            )
        return analyses[name]()


@with_inputs(DecodingInputs)
class _CheckRunsInputSpec(SamplesInputSpec):
    pass


class _CheckRunsOutputSpec(TraitedSpec):
    participants = traits.List(traits.Str(), desc="who is decoded alone; or 'all', if together")


class CheckRuns(Step):
    """Check every participant's files and folds before any is decoded, and list them."""

    input_spec = _CheckRunsInputSpec
    output_spec = _CheckRunsOutputSpec
    task = "Checking runs"

    def working_gb(self) -> float:
        """Count the tables and GIFTI files, which cannot be opened without their values."""
        images = self.inputs.image_files()
        return parsing_gb(images) + SurfaceFiles.of(images).opened_gb

    def _work(self, folder: OutputFolder) -> None:
        analyses = self.inputs.analyses()
        names = list(analyses)
        for name, open_source in analyses.items():
            try:
                source = open_source()
                for role in source.acquisitions:
                    scheme, contexts = source.layouts[role].scheme, source.layouts[role].contexts
                    if contexts is not None:
                        check_contexts(scheme, contexts)
            except InputError as error:
                raise InputError(f"{name}: {error}" if len(names) > 1 else str(error)) from None
        self._results["participants"] = names
