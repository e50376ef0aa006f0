"""Options for voxelwise regression and group contrasts."""

from dataclasses import dataclass
from typing import Annotated, Literal

from nipype_power.options.base import Options, Range, RelabelingOptions, StandardErrorOptions, Tail

Neighbors = Literal["faces", "edges", "corners"]
Inference = Literal["voxel", "cluster", "tfce", "fdr"]


@dataclass(frozen=True, kw_only=True)
class InferenceOptions(Options):
    """Which test decides what a map shows."""

    inference: Annotated[
        Inference,
        "correction for multiple comparisons: voxel controls the family-wise error rate at each "
        "feature; cluster tests cluster mass, which on edges is the network-based statistic; tfce "
        "is threshold-free cluster enhancement; fdr controls the false discovery rate",
    ] = "voxel"
    cluster_p: Annotated[
        float, "cluster-forming threshold, as an uncorrected p; 0 skips clusters", Range(0, 0.1)
    ] = 0.001
    neighbors: Annotated[
        Neighbors,
        "which voxels are connected in a cluster: those that share faces (6 neighbors), also "
        "edges (18), or also corners (26)",
    ] = "faces"


@dataclass(frozen=True, kw_only=True)
class RegressionOptions(StandardErrorOptions, InferenceOptions, RelabelingOptions):
    """Options of `BrainBehaviorRegression`."""

    tail: Annotated[Tail, "direction of the effects to test"] = "both"
    correct_across: Annotated[
        bool,
        "control family-wise error over all measures or contrasts together, not for each alone",
    ] = True


@dataclass(frozen=True, kw_only=True)
class ContrastOptions(RegressionOptions):
    """Options of `GroupContrast`."""
