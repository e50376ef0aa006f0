"""Options for the sample-size stability analysis."""

from dataclasses import dataclass
from typing import Annotated

from nipype_power.options.base import (
    PROPORTION,
    ConfoundOptions,
    Range,
    RelabelingOptions,
    StandardErrorOptions,
)
from nipype_power.options.regression import InferenceOptions
from nipype_power.options.similarity import ThresholdOptions


@dataclass(frozen=True, kw_only=True)
class SubsampleOptions(ConfoundOptions):
    """Options of `DrawSubsamples`."""

    sizes: Annotated[
        tuple[int, ...], "subsample sizes; by default several, up to half the sample", Range(6)
    ] = ()
    n_partitions: Annotated[
        int, "number of random partitions of the sample into subsamples", Range(1, limit=1_000)
    ] = 10
    max_subsamples: Annotated[
        int, "largest number of subsamples of one size in a partition", Range(2, limit=1_000)
    ] = 10
    n_bins: Annotated[int, "number of quantile bins for a numeric --stratify column", Range(2)] = 4


@dataclass(frozen=True, kw_only=True)
class ComparisonOptions(
    StandardErrorOptions, ThresholdOptions, InferenceOptions, RelabelingOptions
):
    """Options of `CompareSubsamples`."""

    n_permutations: Annotated[
        int, "number of permutations or sign flips in each subsample's tests", Range(1)
    ] = 1000
    n_bootstraps: Annotated[
        int, "number of bootstrap samples in each subsample's PLS", Range(2)
    ] = 1000
    task_threshold: Annotated[
        float,
        "threshold of the bootstrap ratios for a task contrast; its t map is thresholded by "
        "significance instead",
        Range(0),
    ] = 4.0
    extent: Annotated[
        float,
        "proportion of each map's strongest features to keep when maps are compared at equal "
        "extent",
        PROPORTION,
    ] = 0.05


@dataclass(frozen=True, kw_only=True)
class StabilityOptions(ComparisonOptions, SubsampleOptions):
    """Options of `init_stability_wf` and `StabilitySummary`."""

    target_similarity: Annotated[
        float,
        "forecast the sample size at which two studies' maps reach this Spearman correlation",
        PROPORTION,
    ] = 0.7
