"""Options for comparing maps."""

from dataclasses import dataclass
from typing import Annotated

from nipype_power.options.base import PROPORTION, Options, Range, Tail


@dataclass(frozen=True, kw_only=True)
class ThresholdOptions(Options):
    """Which features of a map count as active."""

    threshold: Annotated[
        float, "a feature counts as active if its statistic is beyond this value", Range(0)
    ] = 3.0
    tail: Annotated[
        Tail, "which signs count as active; with both, maps overlap only where their signs agree"
    ] = "both"


@dataclass(frozen=True, kw_only=True)
class SimilarityOptions(ThresholdOptions):
    """Options of `MapSimilarity` and `PenetrationMap`."""

    extent: Annotated[
        float | None,
        "count this proportion of each map's most extreme features as active, instead of using a "
        "threshold",
        PROPORTION,
    ] = None
