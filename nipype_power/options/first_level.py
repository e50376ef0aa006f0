"""Options for the way from preprocessed BOLD runs to one map or time series a participant."""

from dataclasses import dataclass
from typing import Annotated, Literal

from nipype_power.options.base import POSITIVE, Options

MotionFormat = Literal["fsl", "spm", "afni"]


@dataclass(frozen=True, kw_only=True)
class BoldOptions(Options):
    """How a BOLD run and its confounds file are read."""

    repetition_time: Annotated[
        float | None, "TR in seconds; by default from the JSON sidecar or the header", POSITIVE
    ] = None
    nuisance: Annotated[
        tuple[str, ...],
        "what to regress out of each run: columns of its confounds file, patterns with *, or the "
        "sets motion, motion12, motion24, wm_csf, acompcor, outliers, all and none",
    ] = ("motion",)
    motion_format: Annotated[
        MotionFormat | None, "the program that wrote motion files without a header"
    ] = None
