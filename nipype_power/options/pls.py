"""Options for partial least squares."""

from dataclasses import dataclass
from typing import Annotated

from nipype_power.options.base import PROPORTION, PermutationOptions, Range


@dataclass(frozen=True, kw_only=True)
class BehaviorPLSOptions(PermutationOptions):
    """Options of `BehaviorPLS`."""

    n_bootstraps: Annotated[int, "number of bootstrap draws; 0 skips them", Range(0)] = 1000
    n_folds: Annotated[
        int, "folds for the held-out score-behavior correlation; 0 skips it", Range(0)
    ] = 10
    confidence: Annotated[float, "coverage of the bootstrap intervals", PROPORTION] = 0.95
    intervals: Annotated[bool, "compute bootstrap intervals"] = True
    fwe_map: Annotated[bool, "compute the permutation FWE map"] = True
