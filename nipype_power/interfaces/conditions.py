"""The inputs through which a node reads a study with groups and conditions."""

from typing import Any

from nipype.interfaces.base import InputMultiObject, traits

from nipype_power.errors import InputError
from nipype_power.interfaces.specs import InputFile
from nipype_power.interfaces.study import StudyInputSpec
from nipype_power.io.conditions import PlannedStudy, plan_study
from nipype_power.io.study import Study
from nipype_power.options import ReadingOptions, RunOptions


class DesignInputSpec(StudyInputSpec):
    """One map for each participant and condition."""

    participants_file = InputFile(
        desc="table with a row for each participant, or a long one with a row for each map"
    )
    behavior = InputMultiObject(traits.Str(), desc="columns of the measures")
    group = traits.Str(desc="column, or entity of the files' names, that holds the groups")
    condition = traits.Str(
        desc="column, or entity of the files' names, that holds the conditions; suffix is a name's "
        "last word"
    )
    conditions = InputMultiObject(traits.Str(), desc="the conditions to analyze; by default all")
    contrasts = InputMultiObject(
        traits.Str(), desc="such as 'heat - warmth', 'young - old' or 'pain=(a + b) / 2 - c'"
    )
    image_column = traits.Str(desc="a long table's column of files, if not named file or the like")

    def plan(self, *, find_condition: bool, **further_columns: Any) -> PlannedStudy:
        """Check the design that these inputs describe, without reading the images."""
        return plan_study(
            self.in_files,
            self.given("participants_file"),
            self.column_names(group=self.given("group"), **further_columns),
            condition=self.given("condition"),
            find_condition=find_condition,
            conditions=self.given("conditions", ()),
            image_column=self.given("image_column"),
            participant_ids=self.given("participant_ids"),
            id_column=self.given("id_column"),
            exclude=self.given("exclude", ()),
            options=self.options(ReadingOptions),
        )

    def read_planned(self, planned: PlannedStudy) -> Study:
        """Read the images of a checked design."""
        return planned.read(
            self.given("mask_file"),
            keep_zeros=self.options(ReadingOptions).keep_zeros,
            num_threads=self.options(RunOptions).num_threads,
        )

    def refuse_behavior(self, remedy: str) -> None:
        """Raise `InputError` if a node that would ignore ``behavior`` was given some."""
        if self.given("behavior"):
            raise InputError(f"This analysis takes no behavior. {remedy}")
