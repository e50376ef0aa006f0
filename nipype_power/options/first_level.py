"""Options for the way from preprocessed BOLD runs to one map or time series a participant."""

from dataclasses import dataclass
from typing import Annotated, Literal

from nipype_power.options.base import FWHM_MM, POSITIVE, Options, Range

MotionFormat = Literal["fsl", "spm", "afni"]
NuisanceChoice = Annotated[
    tuple[str, ...],
    "what to regress out of each run: columns of its confounds file, patterns such as cosine*, or "
    "the sets motion, motion12, motion24, wm_csf, acompcor, outliers, all and none",
]
_MotionFormat = Annotated[
    MotionFormat | None, "the program that wrote motion files without a header"
]
StartTime = Annotated[
    float | None,
    "time in seconds that the first volume represents after slice-timing correction, usually "
    "half the TR; by default from the JSON sidecar, or 0",
    Range(0),
]
MaxMeanFD = Annotated[
    float | None,
    "exclude participants whose mean framewise displacement is above this, in mm; it comes "
    "from the scans' motion files, or else from the column mean_fd",
    POSITIVE,
]
_HighPass = Annotated[float, "cutoff of the high-pass filter in Hz; 0 for none", Range(0)]


@dataclass(frozen=True, kw_only=True)
class BoldOptions(Options):
    """How a BOLD run and its confounds file are read."""

    repetition_time: Annotated[
        float | None, "TR in seconds; by default from the JSON sidecar or the header", POSITIVE
    ] = None
    nuisance: NuisanceChoice = ("motion",)
    motion_format: _MotionFormat = None


@dataclass(frozen=True, kw_only=True)
class FirstLevelOptions(BoldOptions):
    """The model of a participant's runs."""

    start_time: StartTime = None
    smoothing_fwhm: Annotated[
        float, "FWHM of the Gaussian smoothing kernel in mm; 0 for none", FWHM_MM
    ] = 6.0
    high_pass: _HighPass = 0.01
    hrf_model: Annotated[Literal["glover", "spm"], "the hemodynamic response function"] = "glover"
    hrf_derivative: Annotated[bool, "also model each response's temporal derivative"] = False
    noise_model: Annotated[
        Literal["ar1", "ols"], "temporal noise model: first-order autoregressive, or white"
    ] = "ar1"
    percent_change: Annotated[bool, "scale each voxel to percent of its mean in the run"] = True
    condition_column: Annotated[
        str | None, "the events' column that names the conditions, if not trial_type"
    ] = None
    modulators: Annotated[
        tuple[str, ...],
        "numeric columns of the events to model as parametric modulators, or none; a contrast "
        "names a slope as 'column' or 'condition:column'",
    ] = ()

    @property
    def modulator_columns(self) -> list[str]:
        """The ``modulators``, without the word that says there are none."""
        return [name for name in dict.fromkeys(self.modulators) if name.lower() != "none"]


@dataclass(frozen=True, kw_only=True)
class ParcelOptions(BoldOptions):
    """How a run becomes one time series a parcel."""

    nuisance: NuisanceChoice = ("motion24", "wm_csf")
    high_pass: _HighPass = 0.01
    min_coverage: Annotated[
        float, "a parcel with data in less than this proportion of its voxels is n/a", Range(0, 1)
    ] = 0.5


@dataclass(frozen=True, kw_only=True)
class MotionOptions(Options):
    """Who is left out for head motion."""

    max_mean_fd: MaxMeanFD = None
    motion_format: _MotionFormat = None
