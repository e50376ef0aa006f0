"""Inputs and options for testing a first study's findings in a second sample."""

from dataclasses import dataclass
from typing import Annotated

from nipype_power.options.base import POSITIVE, PROPORTION, Options, Range
from nipype_power.options.declaration import ColumnName, File, Form, Many, One
from nipype_power.options.inputs import DesignInputs


@dataclass(frozen=True, kw_only=True)
class ReplicationInputs(DesignInputs):
    """Inputs of `Replication`. The columns and contrasts are by default the first analysis'."""

    first_result: Annotated[
        One,
        "the output folder of regress or pls, or a paper's thresholded map or table of coordinates",
        Form("FIRST_OUT"),
    ] = None
    first_files: Annotated[
        Many, "the first node's out_files, or the right hemisphere of a paper's map", File("")
    ] = ()
    without: Annotated[
        Many,
        "confound, site or family columns to drop from the first study's model, such as the site "
        "if the second sample has only one",
        ColumnName(),
    ] = ()


@dataclass(frozen=True, kw_only=True)
class PaperOptions(Options):
    """What a paper's map or table does not say."""

    first_n: Annotated[
        int | None,
        "sample size of the paper's study; needed for its effect sizes and for the verdict 'too "
        "small'",
        Range(4),
    ] = None
    sphere_radius_mm: Annotated[
        float,
        "radius in mm of the sphere around each coordinate, if the table gives none",
        POSITIVE,
    ] = 6.0
    flip_signs: Annotated[
        bool, "expect negative effects where the paper's values are positive, and the reverse"
    ] = False


@dataclass(frozen=True, kw_only=True)
class ReplicationOptions(PaperOptions):
    """Options of `Replication`."""

    alpha: Annotated[float, "significance level, corrected over all findings", PROPORTION] = 0.05
    n_permutations: Annotated[
        int,
        "number of sign flips of a nonparametric test; the larger of its p and the parametric p "
        "is used. 0 skips it",
        Range(0),
    ] = 5000
    findings: Annotated[
        tuple[int, ...], "numbers of the findings to test; by default all", Range(1)
    ] = ()
    reused_ids: Annotated[
        bool,
        "the second study reuses the first one's IDs for different people, as when both count "
        "from sub-01",
    ] = False
