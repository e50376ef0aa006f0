"""How well a map replicates between disjoint subsamples, against their size."""

from nipype_power.methods.stability.analysis import StabilityResult, stability, summarize
from nipype_power.methods.stability.comparison import METHODS, Comparisons, compare_subsamples
from nipype_power.methods.stability.effects import BehaviorEffect
from nipype_power.methods.stability.forecast import Forecast
from nipype_power.methods.stability.subsamples import Subsamples, draw_subsamples

__all__ = [
    "METHODS",
    "BehaviorEffect",
    "Comparisons",
    "Forecast",
    "StabilityResult",
    "Subsamples",
    "compare_subsamples",
    "draw_subsamples",
    "stability",
    "summarize",
]
