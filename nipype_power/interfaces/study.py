"""The inputs through which a node reads a study."""

from typing import Any

from nipype.interfaces.base import InputMultiObject, traits

from nipype_power.interfaces.specs import InputFile, NodeInputSpec, with_options
from nipype_power.io.columns import read_matrix
from nipype_power.io.design import ColumnNames
from nipype_power.io.sizes import maps_gb
from nipype_power.io.study import Study, read_study
from nipype_power.io.tables import read_table
from nipype_power.methods.arrays import Array
from nipype_power.options import ReadingOptions, RunOptions


@with_options(ReadingOptions)
class ParticipantsInputSpec(NodeInputSpec):
    """The participants table, and the columns to take from it."""

    participants_file = InputFile(mandatory=True, desc="table with a row for each participant")
    behavior = InputMultiObject(traits.Str(), mandatory=True, desc="columns of the measures")
    confounds = InputMultiObject(traits.Str(), desc="columns to control for; text is categorical")
    categorical = InputMultiObject(traits.Str(), desc="columns whose numbers are category codes")
    site = traits.Str(desc="column of sites: their means are removed, and permutations stay within")
    family = traits.Str(desc="column of families, which resampling keeps whole")
    participant_ids = traits.List(
        traits.Str(), desc="ID of each map, if the paths hold no sub-<ID>"
    )
    id_column = traits.Str(desc="column of IDs, if it is not named participant_id or the like")
    exclude = InputMultiObject(traits.Str(), desc="IDs of participants to leave out")

    def column_names(self, **further_columns: Any) -> ColumnNames:
        """Return the columns by their role."""
        return ColumnNames(
            behavior=self.given("behavior", ()),
            confounds=self.given("confounds", ()),
            categorical=self.given("categorical", ()),
            site=self.given("site"),
            family=self.given("family"),
            **further_columns,
        )


class StudyInputSpec(ParticipantsInputSpec):
    """One map and one table row for each participant."""

    in_files = InputMultiObject(
        InputFile(),
        mandatory=True,
        desc="one map a participant: 3-D or 4-D images, CIFTI, GIFTI or a table of features",
    )
    mask_file = InputFile(desc="features to analyze; by default, all that everyone has")

    def read_study(self, **further_columns: Any) -> Study:
        """Read and check the study that these inputs describe."""
        return read_study(
            self.in_files,
            self.participants_file,
            self.column_names(**further_columns),
            mask_file=self.given("mask_file"),
            participant_ids=self.given("participant_ids"),
            id_column=self.given("id_column"),
            exclude=self.given("exclude", ()),
            options=self.options(ReadingOptions),
            num_threads=self.options(RunOptions).num_threads,
        )

    def maps_gb(self) -> float:
        """Return the size of the masked maps, from their headers."""
        return maps_gb(self.given("in_files", ()), self.given("mask_file"))

    def read_indices(self, name: str) -> Array | None:
        """Read the resamples in a file input, if it is set."""
        path = self.given(name)
        return None if path is None else read_matrix(read_table(path, header=False))


def indices_file(what: str) -> InputFile:
    """Return the trait for a user's own resamples."""
    return InputFile(
        desc=f"your own {what}: a table without header, one a line, of row numbers from 0, with "
        "the rows sorted by participant ID, then by condition"
    )
