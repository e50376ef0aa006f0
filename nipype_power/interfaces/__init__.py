"""Nipype interfaces. Each reads its files, calls one method and writes the results."""

from nipype_power.interfaces.pls import BehaviorPLS
from nipype_power.interfaces.regression import BrainBehaviorRegression
from nipype_power.interfaces.similarity import MapSimilarity, PenetrationMap
from nipype_power.interfaces.stability import CompareSubsamples, DrawSubsamples, StabilitySummary

__all__ = [
    "BehaviorPLS",
    "BrainBehaviorRegression",
    "CompareSubsamples",
    "DrawSubsamples",
    "MapSimilarity",
    "PenetrationMap",
    "StabilitySummary",
]
