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
        "confound, site or family columns of the first model to do without, such as the site in a "
        "sample from one",
        ColumnName(),
    ] = ()


@dataclass(frozen=True, kw_only=True)
class PaperOptions(Options):
    """What a paper's map or table does not say."""

    first_n: Annotated[
        int | None,
        "participants of the paper's study; gives its effects, and the verdict 'too small'",
        Range(4),
    ] = None
    sphere_radius_mm: Annotated[
        float, "radius around each coordinate, if the table has none", POSITIVE
    ] = 6.0
    flip_signs: Annotated[
        bool, "expect negative effects where the paper's values are positive, and the reverse"
    ] = False


@dataclass(frozen=True, kw_only=True)
class ReplicationOptions(PaperOptions):
    """Options of `Replication`."""

    alpha: Annotated[float, "significance level, over all findings", PROPORTION] = 0.05
    n_permutations: Annotated[
        int, "sign flips that check each parametric p; 0 skips the check", Range(0)
    ] = 5000
    findings: Annotated[
        tuple[int, ...], "numbers of the findings to test; by default all", Range(1)
    ] = ()
    reused_ids: Annotated[
        bool, "the same IDs mean other people here, as when both studies count from sub-01"
    ] = False
