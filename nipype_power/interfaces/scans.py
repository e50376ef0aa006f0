"""Between a study's scans and its group analysis: one row and one map for each participant."""

from collections import defaultdict
from itertools import chain
from pathlib import Path

import numpy as np
from nipype.interfaces.base import File, InputMultiObject, TraitedSpec, traits

from nipype_power.errors import InputError
from nipype_power.interfaces.base import Analysis, Findings, Step
from nipype_power.interfaces.specs import AnalysisOutputSpec, InputFile, NodeInputSpec, with_options
from nipype_power.io.bids.cohort import Cohort, read_cohort
from nipype_power.io.design import ColumnNames
from nipype_power.io.maps import list_maps, read_maps
from nipype_power.io.matching import identify
from nipype_power.io.names import entities, id_order, owner_label
from nipype_power.io.outputs import OutputFolder, read_json, write_json
from nipype_power.io.sizes import data_gb
from nipype_power.methods.first_level import run_weights
from nipype_power.options import ReadingOptions
from nipype_power.options.first_level import MotionOptions


@with_options(MotionOptions, ReadingOptions)
class _JoinParticipantsInputSpec(NodeInputSpec):
    scan_participants = InputMultiObject(traits.Str(), mandatory=True, desc="ID of each scan")
    scan_sessions = InputMultiObject(traits.Str(), desc="session of each scan")
    motion_files = InputMultiObject(
        traits.Union(None, InputFile()), desc="confounds or motion file of each scan, or None"
    )
    table_files = InputMultiObject(InputFile(), desc="participants, sessions and phenotype tables")
    columns = InputMultiObject(traits.Str(), desc="the columns to take from them")
    label_columns = InputMultiObject(traits.Str(), desc="further columns that must not be averaged")
    listed = InputMultiObject(traits.Str(), desc="further IDs that get a row")
    id_column = traits.Str(desc="the first table's IDs, if not named participant_id")
    add_unscanned = traits.Bool(True, usedefault=True, desc="list the table's unscanned too")
    exclude = InputMultiObject(traits.Str(), desc="IDs to leave out, whatever their motion")

    def read_cohort(self) -> Cohort:
        return read_cohort(
            self.given("table_files", []),
            ColumnNames(
                confounds=list(self.given("columns", [])),
                categorical=list(self.given("label_columns", [])),
            ),
            self.scan_participants,
            self.given("scan_sessions", []),
            self.given("motion_files", []),
            motion=self.options(MotionOptions),
            listed=self.given("listed", []),
            add_unscanned=self.given("add_unscanned", True),
            id_column=self.given("id_column"),
            options=self.options(ReadingOptions),
        )


class _JoinParticipantsOutputSpec(TraitedSpec):
    participants_file = File(desc="one row a participant: the columns, and mean_fd in mm")
    exclude = traits.List(traits.Str(), desc="the given IDs, and 'ID: reason' for motion")
    scans_file = File(desc="who has which scans and how much they moved, for ScanSummary")


class JoinParticipants(Step):
    """Join BIDS tables into one row a participant, with their mean framewise displacement."""

    input_spec = _JoinParticipantsInputSpec
    output_spec = _JoinParticipantsOutputSpec

    def working_gb(self) -> float:
        """Count the tables, as bytes, as text and as rows."""
        return 4 * data_gb(self.inputs.given("table_files", []))

    def _work(self, folder: OutputFolder) -> None:
        cohort, limit = self.inputs.read_cohort(), self.inputs.options(MotionOptions).max_mean_fd
        moved = cohort.moved
        reasons = [f"{name}: mean framewise displacement above {limit:g} mm" for name in moved]
        scans = {
            "sessions": cohort.sessions,
            "mean_fd": cohort.mean_fd,
            "max_mean_fd": limit,
            "left_out_for_motion": moved,
            "notes": cohort.table.notes,
        }
        self._results.update(
            participants_file=folder.write_table("participants", cohort.table.columns),
            exclude=[*self.inputs.given("exclude", []), *reasons],
            scans_file=write_json(folder.path / "scans.json", scans),
        )


class _AverageMapsInputSpec(NodeInputSpec):
    in_files = InputMultiObject(InputFile(), mandatory=True, desc="maps of runs or sessions")
    participant_ids = traits.List(traits.Str(), desc="ID of each, if the paths hold no sub-<ID>")
    sessions = InputMultiObject(traits.Str(), desc="session of each; sessions weigh equally")
    keep_zeros = traits.Bool(False, usedefault=True, desc="take zeros in a volume as values")


class _AverageMapsOutputSpec(TraitedSpec):
    mean_maps = traits.List(File(), desc="a map for each participant and contrast- in the names")
    participant_ids = traits.List(traits.Str(), desc="ID of each of these")
    methods_text = traits.Str(desc="a sentence for the methods paragraph")


class AverageMaps(Step):
    """Average each participant's maps over runs, and then over sessions."""

    input_spec = _AverageMapsInputSpec
    output_spec = _AverageMapsOutputSpec
    task = "Averaging maps"

    def working_gb(self) -> float:
        """Count the maps of one participant, of whom few have more than a dozen."""
        return 2 * data_gb(self.inputs.in_files[:12])

    def _work(self, folder: OutputFolder) -> None:
        refs = list_maps(self.inputs.in_files)
        sessions = np.array(self.inputs.given("sessions", [""] * len(refs)))
        if len(sessions) != len(refs):
            raise InputError(
                f"There are {len(refs)} maps but {len(sessions)} sessions. Give one each."
            )
        rows_of = defaultdict(list)
        for row, owner in enumerate(identify(refs, self.inputs.given("participant_ids"))):
            contrast = entities(Path(refs[row].source.path).name).get("contrast", "")
            rows_of[owner, contrast].append(row)
        cells, means = sorted(rows_of, key=lambda cell: (id_order(cell[0]), cell[1])), []
        for owner, contrast in cells:
            rows = rows_of[owner, contrast]
            maps = read_maps(
                [refs[row] for row in rows],
                keep_zeros=self.inputs.given("keep_zeros", False),
                keep_constant=True,
            )
            mean = run_weights(np.ones((len(rows), 1)), sessions[rows])[:, 0] @ maps.values
            name = {"sub": owner_label(owner)} | ({"contrast": contrast} if contrast else {})
            means.append(folder.write_map(maps.space, mean, "effect", fill=np.nan, **name))
            self.show_progress(len(means) / len(cells))
        self._results.update(
            mean_maps=means,
            participant_ids=[owner for owner, _ in cells],
            methods_text="Each participant's maps were averaged over runs, and then over sessions.",
        )


class _ScanSummaryInputSpec(NodeInputSpec):
    scans_file = InputFile(mandatory=True, desc="from JoinParticipants")
    participants_file = InputFile(mandatory=True, desc="from JoinParticipants")
    made_files = traits.List(InputFile(), desc="participants' maps or time series, to publish")
    design_files = traits.List(traits.List(InputFile()), desc="from each FirstLevelContrast")
    notes = traits.List(traits.List(traits.Str()), desc="from each node that read scans")
    settings = traits.List(traits.Dict(), desc="from each node that read scans")
    methods_text = InputMultiObject(traits.Str(), desc="from each node that read scans")


class ScanSummary(Analysis):
    """Report on the scans behind a group analysis: head motion, models and what was left out."""

    input_spec = _ScanSummaryInputSpec
    output_spec = AnalysisOutputSpec

    def _analyze(self, folder: OutputFolder) -> Findings:
        from nipype_power.reports.scans import scans_report

        inputs = self.inputs
        scans = read_json(inputs.scans_file)
        scans["notes"] = list(dict.fromkeys(chain(scans["notes"], *inputs.given("notes", []))))
        scans["settings"] = next(iter(inputs.given("settings", [])), {})
        methods = list(dict.fromkeys(inputs.given("methods_text", [])))
        folder.files += [inputs.participants_file, *inputs.given("made_files", [])]
        design_file = next(chain(*inputs.given("design_files", [])), None)
        return Findings({"scans": scans}, scans_report(scans, methods, design_file))
