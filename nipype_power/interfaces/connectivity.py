"""Connectivity from chosen frames, and the inputs through which a node reads scans."""

import hashlib
from pathlib import Path
from typing import Any

from nipype.interfaces.base import File, InputMultiObject, traits

from nipype_power.errors import InputError
from nipype_power.interfaces.base import Analysis, Findings, Step
from nipype_power.interfaces.specs import AnalysisOutputSpec, InputFile, NodeInputSpec, with_options
from nipype_power.interfaces.study import ParticipantsInputSpec
from nipype_power.io.connectome.companions import beside
from nipype_power.io.connectome.matrices import (
    ScanRef,
    is_connectivity,
    list_scans,
    write_connectivity,
)
from nipype_power.io.connectome.sample import (
    SERIES_FILE,
    Connectomes,
    read_matrices,
    read_timeseries,
    without_table,
)
from nipype_power.io.connectome.sizes import edges_gb
from nipype_power.io.digests import file_digest
from nipype_power.io.matching import Match, match_participants
from nipype_power.io.outputs import OutputFolder
from nipype_power.methods.connectome.states import StateSummary
from nipype_power.options import ReadingOptions
from nipype_power.options.connectome import FrameOptions, PredictionOptions


class ScansInputSpec(NodeInputSpec):
    """Time series or ready connectivity, one or more scans a participant."""

    in_files = InputMultiObject(
        InputFile(),
        mandatory=True,
        desc="parcel time series or connectivity matrices, as tables, CIFTI or .npy",
    )
    participant_ids = traits.List(traits.Str(), desc="ID of each, if the paths hold no sub-<ID>")
    exclude = InputMultiObject(traits.Str(), desc="IDs of participants to leave out")
    are_matrices = traits.Bool(desc="refuse files that are not matrices, where the default guesses")
    motion_files = InputMultiObject(
        traits.Union(None, InputFile()), desc="motion tables; by default XCP-D's, beside the series"
    )
    outliers_files = InputMultiObject(
        traits.Union(None, InputFile()), desc="flags of censored frames; by default XCP-D's"
    )

    def companions(self, kind: str) -> list[str | None]:
        """Return the ``motion`` or ``outliers`` files that were given, or else found."""
        return self._paths(f"{kind}_files") or [*beside(self._paths("in_files"), kind)]

    def _paths(self, name: str) -> list[Any]:
        # A MapNode hashes the lists of all its items at once. Nipype's flatten recurses too deep.
        items = self.given(name, [])
        return [path for item in items for path in (item if isinstance(item, list) else [item])]

    def get_hashval(self, hash_method: str | None = None) -> tuple[list[tuple[str, Any]], str]:
        """Hash the tables that are found beside the time series too."""
        hashed, digest = super().get_hashval(hash_method)
        found = filter(None, self.companions("motion") + self.companions("outliers"))
        tables = [[path, file_digest(Path(path))] for path in found]
        digest = hashlib.sha256(f"{digest}{tables}".encode()).hexdigest()[:32]
        return [*hashed, ("companions", tables)], digest

    def edges_gb(self) -> float:
        """Estimate the size of everyone's connectivity."""
        return edges_gb(self.in_files, frames_in_columns=self.frames_in == "columns")

    def group_scans(self) -> Match[ScanRef]:
        """Return each participant's scans, without a table."""
        return without_table(
            list_scans(self.in_files), self.given("participant_ids"), self.given("exclude", ())
        )


class MatchedScansInputSpec(ScansInputSpec, ParticipantsInputSpec):
    """Scans, and a table with one score for each participant."""

    def match_scans(self, **further_columns: Any) -> Match[ScanRef]:
        """Match the scans to the table's rows, and check the columns."""
        names = self.column_names(**further_columns)
        if len(names.behavior) != 1:
            raise InputError(
                f"A model predicts one measure, not {len(names.behavior)}. Run each alone."
            )
        match = match_participants(
            list_scans(self.in_files),
            self.participants_file,
            names,
            participant_ids=self.given("participant_ids"),
            id_column=self.given("id_column"),
            exclude=self.given("exclude", ()),
            options=self.options(ReadingOptions),
            noun="scan",
            several=True,
        )
        match.design.check()
        return match


def read_scans(
    node: Step,
    match: Match[ScanRef],
    options: FrameOptions,
    folder: OutputFolder,
    *,
    parcels: list[str] | None = None,
) -> Connectomes:
    """Read the scans of a node with a `ScansInputSpec`. Time series stay in its folder."""
    inputs = node.inputs
    if inputs.given("are_matrices") or is_connectivity(match.items[0][0]):
        return read_matrices(match, options, parcels=parcels)
    return read_timeseries(
        match,
        folder.path,
        options,
        in_files=inputs.in_files,
        motion_files=inputs.companions("motion"),
        outliers_files=inputs.companions("outliers"),
        parcels=parcels,
        **node.run_arguments(),
    )


def discard_series(folder: OutputFolder) -> None:
    """Delete the work file of `read_scans`, in a node that hands nothing over."""
    (folder.path / SERIES_FILE).unlink(missing_ok=True)


def write_connectivity_tables(folder: OutputFolder, sample: Connectomes) -> list[str]:
    """Write a participants × edges table, or one for each scan if they are kept apart."""
    prefixes = [f"scan-{number}_" for number in range(1, len(sample.edges) + 1)]
    return [
        write_connectivity(
            folder.add(f"{prefix}connectivity.tsv"), sample.participants, sample.parcels, edges
        )
        for prefix, edges in zip(prefixes if len(prefixes) > 1 else [""], sample.edges, strict=True)
    ]


def write_frame_tables(
    folder: OutputFolder, sample: Connectomes, states: StateSummary
) -> dict[str, str]:
    """Write what `FrameTablesOutputSpec` declares."""
    assert sample.scans is not None
    rows = []
    for row in states.by_scan:
        scan = row["scan"]
        chosen = None if row["state"] == "static" else " ".join(map(str, row["frames"].tolist()))
        owner = {"participant_id": sample.participants[sample.scans.owners[scan]]}
        rows.append(owner | row | {"scan": Path(sample.files[scan]).name, "frames": chosen})
    return {
        "frames_table": folder.write_rows("frames", rows),
        "reconstruction_table": folder.write_rows(
            "reconstruction", states.by_count or states.by_state
        ),
    }


class FrameTablesOutputSpec(AnalysisOutputSpec):
    """Outputs of the nodes that report on frames."""

    connectivity_tables = traits.List(File(), desc="participants × edges, for any group analysis")
    frames_table = File(
        desc="each scan's frames in each state, their spacing, motion and similarity"
    )
    reconstruction_table = File(desc="similarity to static connectivity, by state and frames")


@with_options(FrameOptions)
class _FrameConnectivityInputSpec(ScansInputSpec):
    pass


class FrameConnectivity(Analysis):
    """Compute connectivity from all frames, or from those of high or low co-fluctuation.

    Examples
    --------
    >>> FrameConnectivity(state="Mx", n_frames=44).inputs.fisher_z
    True
    """

    input_spec = _FrameConnectivityInputSpec
    output_spec = FrameTablesOutputSpec
    task = "Reading scans"

    def working_gb(self) -> float:
        """Count the edges. The time series are read one at a time."""
        return 1.2 * self.inputs.edges_gb()

    def _analyze(self, folder: OutputFolder) -> Findings:
        from nipype_power.reports.connectivity import connectivity_report

        sample = read_scans(
            self, self.inputs.group_scans(), self.inputs.options(FrameOptions), folder
        )
        if sample.scans is None:
            raise InputError(f"{sample.files[0]} is connectivity already. Give time series.")
        states = StateSummary.of(sample.scans, PredictionOptions.curve_states, sample.scans.ladder)
        discard_series(folder)
        self._results.update(
            connectivity_tables=write_connectivity_tables(folder, sample),
            **write_frame_tables(folder, sample, states),
        )
        return Findings(
            {"states": states.by_state, **sample.summary(), "settings": sample.options.as_dict()},
            connectivity_report(sample, states),
        )
