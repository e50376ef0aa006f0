"""Connectivity from chosen frames, and the inputs through which a node reads scans."""

from pathlib import Path

from nipype.interfaces.base import File, traits

from nipype_power.errors import InputError
from nipype_power.interfaces.base import Analysis, Findings, Step
from nipype_power.interfaces.specs import (
    AnalysisOutputSpec,
    NodeInputSpec,
    with_inputs,
    with_options,
)
from nipype_power.io.cohort import Cohort
from nipype_power.io.connectome.matrices import is_connectivity, write_connectivity
from nipype_power.io.connectome.sample import (
    SERIES_FILE,
    Connectomes,
    companion_files,
    match_series,
    read_matrices,
    read_timeseries,
)
from nipype_power.io.connectome.sizes import ConnectomeSize, connectome_size
from nipype_power.io.digests import leaves
from nipype_power.io.outputs import OutputFolder
from nipype_power.methods.connectome.states import StateSummary
from nipype_power.options import ReadingOptions
from nipype_power.options.connectome import FrameOptions, PredictionOptions
from nipype_power.options.inputs import SeriesInputs

# Measured with benchmarks/memory/connectomes.py.
_COPIES_IN_READING, _BYTES_PER_SCAN, _BYTES_PER_EDGE = 1.2, 15_000, 300


@with_options(ReadingOptions)
class ScansInputSpec(NodeInputSpec):
    """A spec that is given some `SeriesInputs`, by `with_inputs`."""

    def found_files(self) -> list[str]:
        """Return XCP-D's tables beside the time series."""
        # A MapNode hashes the lists of all its items at once.
        found = companion_files(list(leaves(self.given("in_files", []))))
        return [str(file) for files in found.values() for file in files]

    def size(self) -> ConnectomeSize:
        """Estimate the size of everyone's connectivity."""
        return connectome_size(self.in_files, frames_in_columns=self.frames_in == "columns")

    def edges_gb(self) -> float:
        """Return that of the edges alone."""
        return self.size().edges_gb(averaged=getattr(self, "scans", "average") != "separate")

    def reading_gb(self) -> float:
        """Return the peak of a node that reads the scans, and writes tables of their edges."""
        size, edges_gb = self.size(), self.edges_gb()
        others = _BYTES_PER_SCAN * size.n_scans + _BYTES_PER_EDGE * size.n_edges
        return max(size.parsing_gb, _COPIES_IN_READING * edges_gb) + others / 2**30

    def match(self, inputs: SeriesInputs | None = None) -> Cohort:
        """Find each participant's scans and row; by default of `data`."""
        return match_series(inputs or self.data(), self.options(ReadingOptions))


def read_scans(
    node: Step,
    cohort: Cohort,
    options: FrameOptions,
    folder: OutputFolder,
    *,
    parcels: list[str] | None = None,
) -> Connectomes:
    """Read the scans of a node with a `ScansInputSpec`. Time series stay in its folder."""
    if node.inputs.given("are_matrices") or is_connectivity(cohort.scans[0]):
        return read_matrices(cohort, options, parcels=parcels)
    return read_timeseries(cohort, folder.path, options, parcels=parcels, **node.run_arguments())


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


@with_inputs(SeriesInputs, "in_files")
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
        return self.inputs.reading_gb()

    def _analyze(self, folder: OutputFolder) -> Findings:
        from nipype_power.reports.prediction.connectivity import connectivity_report

        sample = read_scans(self, self.inputs.match(), self.inputs.options(FrameOptions), folder)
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
            lambda: connectivity_report(sample, states),
        )
