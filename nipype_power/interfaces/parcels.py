"""From a preprocessed BOLD run to parcel time series."""

from pathlib import Path

import numpy as np
from nipype.interfaces.base import File

from nipype_power.errors import InputError, name_some
from nipype_power.interfaces.base import Step
from nipype_power.interfaces.first_level import NILEARN_GB, RunsOutputSpec
from nipype_power.interfaces.specs import InputFile, NodeInputSpec, with_options
from nipype_power.io.names import entities, entity_labels
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.pairing import OF_A_RUN, pair_companions, refuse_gaps
from nipype_power.io.regions.parcels import read_parcel_signals
from nipype_power.io.runs.design import read_baseline
from nipype_power.io.runs.nuisance import read_mean_displacement
from nipype_power.io.scans import Scan
from nipype_power.io.sizes import data_gb
from nipype_power.io.tables.writing import write_matrix
from nipype_power.methods.confounds import MIN_RESIDUAL_DF, Confounds
from nipype_power.options.first_level import ParcelOptions
from nipype_power.reports.first_level import parcel_methods


@with_options(ParcelOptions)
class _ParcelTimeSeriesInputSpec(NodeInputSpec):
    in_file = InputFile(mandatory=True, desc="preprocessed 4-D BOLD run")
    atlas_file = InputFile(mandatory=True, desc="label image in the run's space, on any grid")
    labels_file = InputFile(desc="table with the index and name of each parcel")
    confounds_file = InputFile(desc="the run's confounds or motion file")
    mask_file = InputFile(desc="the run's brain mask")


class _ParcelTimeSeriesOutputSpec(RunsOutputSpec):
    timeseries_file = File(desc="volumes × parcels; n/a for a dropped volume or a poor parcel")
    coverage_file = File(desc="the proportion of each parcel that has data")


class ParcelTimeSeries(Step):
    """Average a BOLD run within the parcels of an atlas, and remove nuisance signals and drifts."""

    input_spec = _ParcelTimeSeriesInputSpec
    output_spec = _ParcelTimeSeriesOutputSpec

    def working_gb(self) -> float:
        """Count the run, and the atlas with the coordinates of its voxels."""
        return NILEARN_GB + data_gb([self.inputs.in_file]) + 8 * data_gb([self.inputs.atlas_file])

    def _work(self, folder: OutputFolder) -> None:
        inputs, options = self.inputs, self.inputs.options(ParcelOptions)
        confounds_files = list(filter(None, [inputs.given("confounds_file")]))
        (run,), _ = pair_companions([Scan.of(inputs.in_file)], confounds=confounds_files)
        refuse_gaps([run], confounds=confounds_files)
        baseline = read_baseline(run, options)
        n_volumes = int(baseline.steady.sum())
        removed = Confounds.of(n_volumes, baseline.regressors.values[baseline.steady])
        if n_volumes - removed.rank < MIN_RESIDUAL_DF:
            raise InputError(
                f"{inputs.in_file} has {n_volumes} volumes, too few for its "
                f"{len(baseline.regressors.names)} nuisance regressors. Choose fewer."
            )
        names, signals, coverage = read_parcel_signals(
            inputs.in_file,
            inputs.atlas_file,
            inputs.given("mask_file"),
            inputs.given("labels_file"),
        )
        cleaned = np.full(signals.shape, np.nan)
        cleaned[baseline.steady] = removed.remove(signals[baseline.steady])
        poor = (coverage < options.min_coverage) | (coverage == 0)
        cleaned[:, poor] = np.nan

        named = entities(inputs.in_file) | {"atlas": _atlas_label(inputs.atlas_file)}
        kept = (*OF_A_RUN, "space", "atlas")
        stem = "_".join(f"{key}-{named[key]}" for key in kept if key in named)
        series_file = folder.add(f"{stem}_stat-mean_timeseries.tsv")
        write_matrix(series_file, names, cleaned)
        lost = f"Parcels with too little data are n/a: {name_some(np.array(names)[poor])}."
        self._results.update(
            timeseries_file=str(series_file),
            coverage_file=folder.write_table(
                f"{stem}_stat-coverage_bold", {"Node": names, "coverage": coverage}
            ),
            mean_fd=read_mean_displacement(confounds_files, options.motion_format),
            notes=baseline.regressors.notes + ([lost] if poor.any() else []),
            settings=options.as_dict(),
            methods_text=parcel_methods(len(names), options, with_confounds=bool(confounds_files)),
        )


def _atlas_label(path: str) -> str:
    name = Path(path).name
    return entities(name).get("atlas") or entity_labels([name.partition(".")[0]])[0]
