"""The data that each analysis takes. Flags, traits and ``inputnode`` fields derive from these."""

from nipype_power.options.inputs.analyses import (
    ContrastInputs,
    PLSInputs,
    PowerInputs,
    RegressionInputs,
    RepeatedInputs,
    SimilarityInputs,
    StabilityInputs,
)
from nipype_power.options.inputs.decoding import DecodingInputs, SampleInputs, SearchlightInputs
from nipype_power.options.inputs.prediction import (
    ApplicationInputs,
    PredictionInputs,
    ScoredSeriesInputs,
    SeriesInputs,
)
from nipype_power.options.inputs.study import (
    HOLDS_LABELS,
    AnatomyInputs,
    CohortInputs,
    DesignInputs,
    MapInputs,
    ModelInputs,
    RegionInputs,
    StudyInputs,
)

__all__ = [
    "HOLDS_LABELS",
    "AnatomyInputs",
    "ApplicationInputs",
    "CohortInputs",
    "ContrastInputs",
    "DecodingInputs",
    "DesignInputs",
    "MapInputs",
    "ModelInputs",
    "PLSInputs",
    "PowerInputs",
    "PredictionInputs",
    "RegionInputs",
    "RegressionInputs",
    "RepeatedInputs",
    "SampleInputs",
    "ScoredSeriesInputs",
    "SearchlightInputs",
    "SeriesInputs",
    "SimilarityInputs",
    "StabilityInputs",
    "StudyInputs",
]
