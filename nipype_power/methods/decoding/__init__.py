"""Classifying volumes. The scikit-learn estimators are in `estimators`, which is slow to import."""

from nipype_power.methods.decoding.analysis import decode
from nipype_power.methods.decoding.local.analysis import SearchlightResult, searchlight
from nipype_power.methods.decoding.result import DecodingResult

__all__ = ["DecodingResult", "SearchlightResult", "decode", "searchlight"]
