"""From a preprocessed BOLD run to parcel time series."""

import math
from pathlib import Path

import numpy as np
from nipype.interfaces.base import File

from nipype_power.errors import InputError, name_some
from nipype_power.interfaces.base import Step
from nipype_power.interfaces.first_level import RunsOutputSpec
from nipype_power.interfaces.specs import NodeInputSpec, with_inputs, with_options
from nipype_power.io.images.files import open_image
from nipype_power.io.images.volumes import count_volumes
from nipype_power.io.names import entities, entity_labels
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.pairing import OF_A_RUN, pair_companions, refuse_gaps
from nipype_power.io.regions.parcels import count_parcel_voxels, read_parcel_signals
from nipype_power.io.runs.design import read_baseline
from nipype_power.io.runs.listing import companions_of
from nipype_power.io.runs.nuisance import read_mean_displacement
from nipype_power.io.scans import Scan
from nipype_power.io.tables.writing import write_matrix
from nipype_power.methods.confounds import MIN_RESIDUAL_DF, Confounds
from nipype_power.options.first_level import ParcelOptions
from nipype_power.options.inputs.runs import ParcelInputs
from nipype_power.reports.first_level import parcel_methods

_BYTES_PER_ATLAS_VOXEL = 40


@with_inputs(ParcelInputs, "in_file", "atlas_file")
@with_options(ParcelOptions)
class _ParcelTimeSeriesInputSpec(NodeInputSpec):
    def scan(self) -> Scan:
        """Return the run with its mask, and with its confounds if their name allows it."""
        confounds = list(filter(None, [self.given("confounds_file")]))
        run = Scan.of(self.in_file, mask_file=self.given("mask_file"))
        runs, _ = pair_companions([run], confounds=confounds)
        refuse_gaps(runs, confounds=confounds)
        return runs[0]


class _ParcelTimeSeriesOutputSpec(RunsOutputSpec):
    timeseries_file = File(desc="volumes × parcels; n/a for a dropped volume or a poor parcel")
    coverage_file = File(desc="the proportion of each parcel that has data")


class ParcelTimeSeries(Step):
    """Average a BOLD run within the parcels of an atlas, and remove nuisance signals and drifts."""

    input_spec = _ParcelTimeSeriesInputSpec
    output_spec = _ParcelTimeSeriesOutputSpec

    def working_gb(self) -> float:
        """Count the run within the parcels, and the atlas with the coordinates of its voxels."""
        run, atlas_file = self.inputs.scan(), self.inputs.atlas_file
        n_values = count_volumes(open_image(run.path)) * count_parcel_voxels(run, atlas_file)
        atlas_voxels = math.prod(map(int, open_image(atlas_file).shape[:3]))
        return (4 * n_values + _BYTES_PER_ATLAS_VOXEL * atlas_voxels) / 2**30

    def _work(self, folder: OutputFolder) -> None:
        inputs, options = self.inputs.data(), self.inputs.options(ParcelOptions)
        run = self.inputs.scan()
        baseline = read_baseline(run, options)
        n_volumes = int(baseline.steady.sum())
        removed = Confounds.of(n_volumes, baseline.regressors.values[baseline.steady])
        if n_volumes - removed.rank < MIN_RESIDUAL_DF:
            raise InputError(
                f"{inputs.in_file} has {n_volumes} volumes, too few for its "
                f"{len(baseline.regressors.names)} nuisance regressors. Choose fewer."
            )
        parcels, signals = read_parcel_signals(
            run, baseline.steady, inputs.atlas_file, inputs.labels_file
        )
        names = [parcel.name for parcel in parcels.all_regions]
        coverage = np.array([parcel.coverage for parcel in parcels.all_regions])
        cleaned = np.full((len(baseline.steady), len(names)), np.nan)
        cleaned[np.ix_(baseline.steady, parcels.mask)] = removed.remove(signals)
        poor = (coverage < options.min_coverage) | (coverage == 0)
        cleaned[:, poor] = np.nan

        named = entities(inputs.in_file) | {"atlas": _atlas_label(inputs.atlas_file)}
        kept = (*OF_A_RUN, "space", "atlas")
        stem = "_".join(f"{key}-{named[key]}" for key in kept if key in named)
        series_file = folder.add(f"{stem}_stat-mean_timeseries.tsv")
        write_matrix(series_file, names, cleaned)
        lost = f"Parcels with too little data are n/a: {name_some(np.array(names)[poor])}."
        confounds_files = companions_of([run], "confounds")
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
