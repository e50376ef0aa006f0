"""The inputs through which a node reads labelled volumes."""

from typing import Any

from nipype.interfaces.base import InputMultiObject, TraitedSpec, traits

from nipype_power.errors import InputError, name_some
from nipype_power.interfaces.base import Step
from nipype_power.interfaces.specs import InputFile, NodeInputSpec, with_options
from nipype_power.io.decoding.images import ImageSource
from nipype_power.io.decoding.plans import plan_runs
from nipype_power.io.decoding.runs import EVERYONE, Run, RunFiles, by_participant, list_runs
from nipype_power.io.decoding.samples import SampleSource
from nipype_power.io.decoding.series import RunSource
from nipype_power.io.design import ColumnNames
from nipype_power.io.outputs import OutputFolder
from nipype_power.options import ReadingOptions, RunOptions
from nipype_power.options.decoding import SampleOptions


def _files(text: str) -> Any:
    return InputMultiObject(InputFile(), desc=text)


@with_options(SampleOptions, ReadingOptions)
class SamplesInputSpec(NodeInputSpec):
    """BOLD runs or contrast images, and where their classes come from.

    A run's other files are found by the entities in their names. Without such, they are in the
    order of ``bold_files``, ``second_bold_files`` and ``control_bold_files``.
    """

    bold_files = _files("runs: 4-D volumes on one grid, or tables with a row for each volume")
    events_files = _files("BIDS events; without them or labels_files, each time point is a class")
    labels_files = _files("tables with the class of each volume: one a run, or one for all")
    confounds_files = _files("each run's fMRIPrep confounds or motion parameters")
    second_bold_files = _files("runs of another acquisition to compare, on any grid")
    control_bold_files = _files("runs of another movie, which should be classified at chance")
    gaze_files = _files("for each of bold_files, a table of x and y from the movie's start")
    run_mask_files = _files("each run's brain mask; a participant's are intersected")
    sessions = InputMultiObject(
        traits.Str(), desc="each run's session, if not ses-<ID> in its path"
    )
    in_files = _files("in place of runs, one contrast image a participant")
    participants_file = InputFile(desc="table with the images' classes in label_column")
    image_column = traits.Str(desc="column of paths, if the table has a row for each image")
    site = traits.Str(desc="column of the images' sites, which are left out one at a time")
    family = traits.Str(desc="column of their families, which folds and permutations keep whole")
    participant_ids = traits.List(
        traits.Str(), desc="ID of each run or image, if the paths hold no sub-<ID>"
    )
    mask_file = InputFile(desc="voxels to analyze; by default, all that vary")
    participant = traits.Str(desc="whose runs to analyze, if those of several are given")

    def analyses(self) -> dict[str, list[Run]]:
        """Return the runs of each participant who is decoded alone, or those of all together."""
        lists = {name: self.given(name, ()) for name in RunFiles.names()}
        if self.given("in_files") or self.given("image_column"):
            if unused := [name for name in lists if lists[name] and name != "participant_ids"]:
                raise InputError(f"{unused[0]} is for runs, not contrast images. Leave it out.")
            return {EVERYONE: []}
        if not lists["bold_files"]:
            raise InputError("There is nothing to decode. Give bold_files, or in_files.")
        if self.given("site") or self.given("family"):
            raise InputError("--site and --family are for contrast images. Leave them out.")
        options = self.options(SampleOptions)
        runs = list_runs(RunFiles(**lists), options.movie_onsets)
        return by_participant(runs, across=options.across_participants)

    def open_source(self, participant: str | None = None) -> SampleSource:
        """Check the files of one analysis, reading none of the volumes yet."""
        options, run = self.options(SampleOptions), self.options(RunOptions)
        analyses = self.analyses()
        only = next(iter(analyses)) if len(analyses) == 1 else None
        if (name := participant or self.given("participant", only)) not in analyses:
            raise InputError(
                f"The runs are of {name_some(analyses)}. Set participant to one of them, or use "
                "the workflow, which takes each in turn."
            )
        if analyses[name]:
            everyone = [each for runs in analyses.values() for each in runs]
            plans = plan_runs(analyses[name], options, everyone)
            return RunSource(plans, self.given("mask_file"), options, run.num_threads)
        if not self.given("participants_file"):
            raise InputError("Contrast images need a table of their classes. Give --participants.")
        return ImageSource(
            self.given("in_files", ()),
            self.participants_file,
            image_column=self.given("image_column"),
            structure=ColumnNames(site=self.given("site"), family=self.given("family")),
            mask_file=self.given("mask_file"),
            participant_ids=self.given("participant_ids"),
            options=options,
            reading=self.options(ReadingOptions),
            **run.as_dict(),
        )


class _CheckRunsOutputSpec(TraitedSpec):
    participants = traits.List(traits.Str(), desc="who is decoded alone; or 'all', if together")


class CheckRuns(Step):
    """Check every participant's files and folds before any is decoded, and list them."""

    input_spec = SamplesInputSpec
    output_spec = _CheckRunsOutputSpec
    task = "Checking runs"

    def _work(self, folder: OutputFolder) -> None:
        names = list(self.inputs.analyses())
        for name in names:
            try:
                source = self.inputs.open_source(name)
                for role in source.acquisitions:
                    _ = source.layouts[role].scheme
            except InputError as error:
                raise InputError(f"{name}: {error}" if len(names) > 1 else str(error)) from None
        self._results["participants"] = names
