"""Classifying volumes. The scikit-learn estimators are in `estimators`, which is slow to import."""

from nipype_power.methods.decoding.analysis import DecodingResult, decode
from nipype_power.methods.decoding.local.analysis import SearchlightResult, searchlight

__all__ = ["DecodingResult", "SearchlightResult", "decode", "searchlight"]
