"""Classifying volumes, over the whole mask or in a searchlight."""

from nipype_power.interfaces.decoding.classification import LDAClassification
from nipype_power.interfaces.decoding.cleaning import CleanRun
from nipype_power.interfaces.decoding.group import GroupDecoding, GroupSearchlight
from nipype_power.interfaces.decoding.inputs import CheckRuns
from nipype_power.interfaces.decoding.reproducibility import ReproducibilityMap
from nipype_power.interfaces.decoding.searchlight import (
    PrepareSearchlight,
    Searchlight,
    SearchlightBlock,
    SearchlightSummary,
)

__all__ = [
    "CheckRuns",
    "CleanRun",
    "GroupDecoding",
    "GroupSearchlight",
    "LDAClassification",
    "PrepareSearchlight",
    "ReproducibilityMap",
    "Searchlight",
    "SearchlightBlock",
    "SearchlightSummary",
]
