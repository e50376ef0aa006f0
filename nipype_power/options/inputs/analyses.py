"""The inputs of each group analysis of maps."""

from dataclasses import dataclass
from typing import Annotated

from nipype_power.errors import InputError
from nipype_power.options.declaration import (
    ColumnName,
    File,
    Inputs,
    Many,
    One,
)
from nipype_power.options.inputs.study import DesignInputs, StudyInputs


@dataclass(frozen=True, kw_only=True)
class ContrastInputs(DesignInputs):
    """Inputs of `GroupContrast`."""

    allows_gaps = True


_RESAMPLES = "one per line, as row numbers from 0, with the rows sorted by ID, then by condition"


@dataclass(frozen=True, kw_only=True)
class RegressionInputs(StudyInputs):
    """Inputs of `BrainBehaviorRegression`."""

    permutations_file: Annotated[One, f"your own permutations: {_RESAMPLES}", File()] = None

    @property
    def allows_gaps(self) -> bool:
        """Unless the user's own permutations fix who is analyzed."""
        return not self.permutations_file


@dataclass(frozen=True, kw_only=True)
class PLSInputs(RegressionInputs, DesignInputs):
    """Inputs of the PLS nodes."""

    bootstraps_file: Annotated[One, f"your own bootstrap draws: {_RESAMPLES}", File()] = None

    allows_gaps = False


@dataclass(frozen=True, kw_only=True)
class StabilityInputs(DesignInputs):
    """Inputs of `DrawSubsamples`."""

    stratify: Annotated[
        One, "column to balance across subsamples; numbers are binned", ColumnName(role="stratify")
    ] = None


@dataclass(frozen=True, kw_only=True)
class RepeatedInputs(DesignInputs):
    """Inputs of `Reliability` and `ScanBudget`. The conditions are repeats of one measurement."""

    condition: Annotated[
        Many,
        "what distinguishes the repeated measurements: a column of a table with one row per "
        "image, or an entity of the file names, such as ses or run; half splits each time series "
        "or BOLD run in two",
        ColumnName(role="condition"),
    ] = ()

    allows_gaps = True

    def require_repeats(self) -> None:
        """Raise `InputError` unless the inputs say what was repeated, and contrast nothing."""
        if not self.condition:
            raise InputError(
                "Say which measurements repeat: sessions with --condition ses, runs with "
                "--condition run, or a column of the table. With one session only, compare the "
                "halves of each time series or BOLD run with --condition half."
            )
        if self.contrasts:
            raise InputError(
                "Repeated measurements are not contrasted. Give one contrast map for each "
                "participant and session, and leave out the contrast."
            )


@dataclass(frozen=True, kw_only=True)
class PowerInputs(DesignInputs):
    """Inputs of `RFTPower`. Two groups give a two-sample test, and more an F test."""

    baseline_files: Annotated[
        Many,
        "for a paired design, the images to subtract, matched by sub-<ID>",
        File("--baseline-images"),
    ] = ()
    stat_map: Annotated[
        One, "in place of images: the pilot's unthresholded t, F or z map", File()
    ] = None
    smoothness_file: Annotated[
        One, "the smoothness file of an EstimateSmoothness node, instead of a FWHM", File()
    ] = None
    search_mask_file: Annotated[
        One, "mask for a small-volume correction in the planned study", File("--search-mask")
    ] = None


@dataclass(frozen=True, kw_only=True)
class SimilarityInputs(Inputs):
    """Maps to compare."""

    in_files: Annotated[Many, "statistic maps in one space", File("MAP")] = ()
    mask_file: Annotated[
        One, "features to compare; by default, all that are not background", File("--mask")
    ] = None
