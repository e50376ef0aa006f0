"""Options for test-retest reliability."""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from nipype_power.options.base import Options, Range

Form = Literal["3,1", "2,1", "3,k", "2,k"]
FORMS: tuple[Form, ...] = get_args(Form)


@dataclass(frozen=True, kw_only=True)
class ReliabilityOptions(Options):
    """Options of `Reliability`."""

    icc: Annotated[
        Form,
        "the ICC form to report and to write as stat-icc: 3 is consistency and 2 is absolute "
        "agreement; 1 is for a single measurement and k for the mean of all",
    ] = "3,1"
    intervals: Annotated[
        Literal["robust", "classical"],
        "how confidence intervals are computed; classical ones are valid only for unrelated "
        "participants with normal noise of equal variance",
    ] = "robust"
    score_reliability: Annotated[
        float,
        "reliability of a behavioral score, used for the largest possible brain-behavior "
        "correlation",
        Range(0.01, 1),
    ] = 1.0
