"""The options of each analysis: default, range and help, written once.

Function signatures, Nipype traits and command-line flags all derive from these dataclasses.
"""

from nipype_power.options.base import Options, RunOptions
from nipype_power.options.pls import BehaviorPLSOptions
from nipype_power.options.reading import ReadingOptions
from nipype_power.options.regression import RegressionOptions
from nipype_power.options.similarity import SimilarityOptions
from nipype_power.options.stability import StabilityOptions

__all__ = [
    "BehaviorPLSOptions",
    "Options",
    "ReadingOptions",
    "RegressionOptions",
    "RunOptions",
    "SimilarityOptions",
    "StabilityOptions",
]
