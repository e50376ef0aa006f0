"""Options for partial least squares."""

from dataclasses import dataclass
from typing import Annotated, Literal

from nipype_power.options.base import PROPORTION, Range, Relabeling, RelabelingOptions

Centering = Literal["within-group", "within-condition", "grand-mean", "interaction"]
Association = Literal["correlation", "covariance"]
IntervalRule = Literal["percentile", "toolbox", "toolbox-adjusted"]


@dataclass(frozen=True, kw_only=True)
class PLSOptions(RelabelingOptions):
    """What every variant of PLS takes."""

    relabeling: Annotated[
        Relabeling,
        "how the null distribution is drawn: auto flips signs, unless you supply permutations; "
        "permute shuffles the behavioral scores (task effects are still sign-flipped), and is "
        "valid only if all participants have equal variance",
    ] = "auto"
    n_bootstraps: Annotated[int, "number of bootstrap samples; 0 skips the bootstrap", Range(0)] = (
        1000
    )
    n_splits: Annotated[
        int, "number of random splits for split-half reliability", Range(0, limit=10_000)
    ] = 0
    confidence: Annotated[float, "level of the bootstrap confidence intervals", PROPORTION] = 0.95
    intervals: Annotated[bool, "compute bootstrap confidence intervals"] = True
    fwe_map: Annotated[
        bool, "compute a map of FWE-corrected permutation p values for each latent variable"
    ] = True
    lv_test: Annotated[
        Literal["stepwise", "rotated"],
        "permutation test of the latent variables; rotated is the MATLAB toolbox's, which gives "
        "too many false positives",
    ] = "stepwise"
    interval_rule: Annotated[
        IntervalRule,
        "how bootstrap confidence intervals are formed; toolbox and toolbox-adjusted reproduce "
        "the MATLAB toolbox's, whose nominal 95% interval is a 90% interval",
    ] = "percentile"


@dataclass(frozen=True, kw_only=True)
class TaskPLSOptions(PLSOptions):
    """Options of `TaskPLS`."""

    centering: Annotated[
        Centering,
        "which means are removed: within-group keeps the effects of condition, within-condition "
        "those of group, grand-mean both; all keep their interaction",
    ] = "within-group"


@dataclass(frozen=True, kw_only=True)
class AssociationOptions(PLSOptions):
    """What the variants with behavior take."""

    association: Annotated[
        Association, "statistic that relates each behavioral measure to each feature"
    ] = "correlation"


@dataclass(frozen=True, kw_only=True)
class BehaviorPLSOptions(AssociationOptions):
    """Options of `BehaviorPLS`."""

    n_folds: Annotated[
        int,
        "number of cross-validation folds for the held-out correlation of brain scores with "
        "behavior; 0 skips it",
        Range(0),
    ] = 10


@dataclass(frozen=True, kw_only=True)
class MultiblockPLSOptions(AssociationOptions, TaskPLSOptions):
    """Options of `MultiblockPLS`."""

    behavior_conditions: Annotated[
        tuple[str, ...], "conditions in the behavior block of multiblock PLS; by default all"
    ] = ()
