"""Classifying volumes. The scikit-learn estimators are in `estimators`, which is slow to import."""

from nipype_power.methods.decoding.analysis import decode
from nipype_power.methods.decoding.local.analysis import searchlight
from nipype_power.methods.decoding.local.result import SearchlightResult
from nipype_power.methods.decoding.result import DecodingResult

__all__ = ["DecodingResult", "SearchlightResult", "decode", "searchlight"]
