"""Options for voxelwise regression."""

from dataclasses import dataclass
from typing import Annotated

from nipype_power.options.base import PermutationOptions, Tail


@dataclass(frozen=True, kw_only=True)
class RegressionOptions(PermutationOptions):
    """Options of `BrainBehaviorRegression`."""

    tail: Annotated[Tail, "direction of the effects to test"] = "both"
