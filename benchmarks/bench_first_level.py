"""First-level contrasts and parcel time series beside nilearn, from files to files."""

import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from nilearn.glm.first_level import FirstLevelModel
from nilearn.maskers import NiftiLabelsMasker

from benchmarks.timing import Row, cpu_seconds
from nipype_power.interfaces import FirstLevelContrast, ParcelTimeSeries
from nipype_power.io.runs.nuisance import MOTION
from nipype_power.simulate.fmriprep import SimulatedFmriprep, simulate_fmriprep

_CONTRAST = "face - house"


def compare() -> Iterator[Row]:
    for voxel_mm, n_volumes in [(3, 200), (2, 150)]:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            run = simulate_fmriprep(
                folder, n_participants=1, n_volumes=n_volumes, voxel_mm=voxel_mm
            )
            size = f"{n_volumes} volumes × {run.space.n_features:,} voxels"
            contrast = FirstLevelContrast(
                in_files=run.bold_files,
                events_files=run.events_files,
                confounds_files=run.confounds_files,
                mask_files=run.mask_files,
                contrasts=_CONTRAST,
            )
            yield Row(
                f"First-level contrast, {size}",
                cpu_seconds(partial(contrast.run, cwd=folder), repeats=2),
                "nilearn `FirstLevelModel`",
                cpu_seconds(partial(_nilearn_contrast, run), repeats=1),
            )
            parcels = ParcelTimeSeries(
                in_file=run.bold_files[0],
                atlas_file=run.atlas_file,
                confounds_file=run.confounds_files[0],
                nuisance=["motion"],
            )
            yield Row(
                f"Parcel time series, {size}",
                cpu_seconds(partial(parcels.run, cwd=folder), repeats=2),
                "nilearn `NiftiLabelsMasker`",
                cpu_seconds(partial(_nilearn_parcels, run), repeats=1),
            )


def _motion(run: SimulatedFmriprep) -> pd.DataFrame:
    return pd.read_csv(run.confounds_files[0], sep="\t")[list(MOTION)]


def _nilearn_contrast(run: SimulatedFmriprep) -> None:
    model = FirstLevelModel(t_r=2, slice_time_ref=0.5, mask_img=run.mask_files[0], smoothing_fwhm=6)
    model.fit(run.bold_files[0], run.events_files[0], _motion(run))
    effect = model.compute_contrast(_CONTRAST, output_type="effect_size")
    effect.to_filename(Path(run.folder, "nilearn.nii.gz"))


def _nilearn_parcels(run: SimulatedFmriprep) -> None:
    series = NiftiLabelsMasker(run.atlas_file).fit_transform(
        run.bold_files[0], confounds=_motion(run)
    )
    pd.DataFrame(series).to_csv(Path(run.folder, "nilearn.tsv"), sep="\t")
