"""Between a study's scans and its group analysis: one row and one map for each participant."""

from itertools import chain
from typing import Any

import numpy as np
from nipype.interfaces.base import File, TraitedSpec, traits

from nipype_power.interfaces.base import Analysis, Findings, Step
from nipype_power.interfaces.declared import many_labels
from nipype_power.interfaces.specs import (
    AnalysisOutputSpec,
    InputFile,
    NodeInputSpec,
    with_inputs,
    with_options,
)
from nipype_power.io.bids.join import join_tables
from nipype_power.io.cohort.roster import identify
from nipype_power.io.maps import list_maps, read_maps
from nipype_power.io.names import owner_label
from nipype_power.io.outputs import OutputFolder, read_json, write_json
from nipype_power.io.scans import group_by, split_entity, split_scans, with_labels
from nipype_power.io.sizes import data_gb, table_gb
from nipype_power.methods.first_level import run_weights
from nipype_power.options import ReadingOptions
from nipype_power.options.bids import JoinInputs
from nipype_power.options.first_level import MotionOptions
from nipype_power.options.inputs.runs import AverageInputs


@with_inputs(JoinInputs, "scan_participants")
@with_options(MotionOptions, ReadingOptions)
class _JoinParticipantsInputSpec(NodeInputSpec):
    pass


class _JoinParticipantsOutputSpec(TraitedSpec):
    participants_file = File(desc="one row a participant: the columns, and mean_fd in mm")
    exclude = traits.List(traits.Str(), desc="the given IDs, and 'ID: reason' for motion")
    scans_file = File(desc="who has which scans and how much they moved, for ScanSummary")


class JoinParticipants(Step):
    """Join BIDS tables into one row a participant, with their mean framewise displacement."""

    input_spec = _JoinParticipantsInputSpec
    output_spec = _JoinParticipantsOutputSpec

    def working_gb(self) -> float:
        """Count all the tables, which are held at once."""
        return sum(map(table_gb, self.inputs.given("table_files", [])))

    def _work(self, folder: OutputFolder) -> None:
        motion = self.inputs.options(MotionOptions)
        joined = join_tables(self.inputs.data(), motion, self.inputs.options(ReadingOptions))
        reasons = [f"{name}: {reason}" for name, reason in joined.moved.items()]
        scans = {
            "sessions": joined.sessions,
            "mean_fd": joined.mean_fd,
            "max_mean_fd": motion.max_mean_fd,
            "left_out_for_motion": list(joined.moved),
            "notes": joined.notes,
        }
        self._results.update(
            participants_file=folder.write_table("participants", joined.columns),
            exclude=[*self.inputs.given("exclude", []), *reasons],
            scans_file=write_json(folder.path / "scans.json", scans),
        )


@with_inputs(AverageInputs, "in_files")
class _AverageMapsInputSpec(NodeInputSpec):
    pass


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
        inputs = self.inputs.data()
        scans = with_labels(list_maps(inputs.in_files), sessions=inputs.sessions)
        scans = identify(scans, inputs.participant_ids, "image")
        scans.sort(key=lambda scan: scan.entities.get("contrast", ""))
        cells = [
            cell
            for own in split_scans(scans, inputs.split_by)
            for cell in group_by(own, lambda scan: scan.entities.get("contrast")).values()
        ]
        means = []
        for cell in cells:
            maps = read_maps(cell, keep_zeros=inputs.keep_zeros, keep_constant=True)
            sessions = [scan.session for scan in cell] if inputs.sessions else None
            mean = run_weights(np.ones((len(cell), 1)), sessions)[:, 0] @ maps.values
            name: dict[str, Any] = {"sub": owner_label(cell[0].participant)}
            name |= split_entity(cell[0], inputs.split_by)
            name |= split_entity(cell[0], "contrast" if "contrast" in cell[0].entities else None)
            means.append(folder.write_map(maps.space, mean, "effect", fill=np.nan, **name))
            self.show_progress(len(means) / len(cells))
        self._results.update(
            mean_maps=means,
            participant_ids=[cell[0].participant for cell in cells],
            methods_text="Each participant's maps were averaged over runs, and then over sessions.",
        )


class _ScanSummaryInputSpec(NodeInputSpec):
    scans_file = InputFile(mandatory=True, desc="from JoinParticipants")
    participants_file = InputFile(mandatory=True, desc="from JoinParticipants")
    made_files = traits.List(InputFile(), desc="participants' maps or time series, to publish")
    design_files = traits.List(traits.List(InputFile()), desc="from each FirstLevelContrast")
    notes = traits.List(traits.List(traits.Str()), desc="from each node that read scans")
    cautions = traits.List(traits.Str(), desc="from GroupRuns")
    dataset_notes = traits.List(traits.Str(), desc="on how the raw dataset was found")
    settings = traits.List(traits.Dict(), desc="from each node that read scans")
    methods_text = many_labels(desc="from each node that read scans")


class ScanSummary(Analysis):
    """Report on the scans behind a group analysis: head motion, models and what was left out."""

    input_spec = _ScanSummaryInputSpec
    output_spec = AnalysisOutputSpec

    def _analyze(self, folder: OutputFolder) -> Findings:
        from nipype_power.reports.scans import scans_report

        inputs = self.inputs
        scans = read_json(inputs.scans_file)
        general = [inputs.given(name, []) for name in ("dataset_notes", "cautions")]
        notes = chain(*general, scans["notes"], *inputs.given("notes", []))
        scans["notes"] = list(dict.fromkeys(notes))
        scans["settings"] = next(iter(inputs.given("settings", [])), {})
        methods = list(dict.fromkeys(inputs.given("methods_text", [])))
        folder.files += [inputs.participants_file, *inputs.given("made_files", [])]
        design_file = next(chain(*inputs.given("design_files", [])), None)
        return Findings({"scans": scans}, lambda: scans_report(scans, methods, design_file))
