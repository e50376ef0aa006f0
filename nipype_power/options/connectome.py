"""Options for connectivity from chosen frames, and for prediction from it."""

from dataclasses import dataclass
from typing import Annotated, Literal

from nipype_power.options.base import POSITIVE, PROPORTION, Options, Range, RelabelingOptions

MIN_FRAMES = 3
LARGE_SAMPLE = 500
"""From this many participants on, draws differ little, and so do the training sets' SDs."""

State = Literal[
    "static", "HiCo", "LoCo", "MxCo", "MnCo", "Mx", "Mn", "random", "randomMx", "randomMn"
]
SIX_STATES: tuple[State, ...] = ("HiCo", "LoCo", "MxCo", "MnCo", "Mx", "Mn")
Amplitude = Literal["full", "upper"]
Model = Literal["auto", "cmep", "cpm", "ridge"]
Variant = Literal["nested", "published"]
EdgeSigns = Literal["combined", "positive", "negative"]
Correlation = Literal["pearson", "spearman"]
ConfoundUse = Literal["both", "selection", "regression"]
Extra = Literal["models", "frames", "participants", "robustness", "state-robustness", "none"]
Scheme = Literal["kfold", "stratified", "leave-one-out", "site"]
FramesIn = Annotated[
    Literal["rows", "columns"] | None,
    "whether the frames of a time series are in rows or columns; by default rows, and a table "
    "that looks transposed is refused",
]
MaxDisplacement = Annotated[
    float | None, "also censor frames with a framewise displacement above this, in mm", POSITIVE
]


@dataclass(frozen=True, kw_only=True)
class SeriesOptions(Options):
    """How time series are read."""

    frames_in: FramesIn = None
    max_displacement_mm: MaxDisplacement = None


@dataclass(frozen=True, kw_only=True)
class FrameOptions(SeriesOptions):
    """Options of `FrameConnectivity`."""

    state: Annotated[
        State,
        "the frames from which connectivity is computed: static is all; HiCo and LoCo have the "
        "highest and lowest co-fluctuation; Mx and Mn are its peaks and troughs; MxCo and MnCo "
        "are the peaks within HiCo and the troughs within LoCo; the rest are random controls",
    ] = "static"
    n_frames: Annotated[
        int | None,
        "number of frames in a state; by default 5% of a scan, at least 20, at most half the "
        "shortest scan",
        Range(MIN_FRAMES),
    ] = None
    amplitude: Annotated[
        Amplitude, "sum co-fluctuation over the full matrix, or over its upper triangle"
    ] = "full"
    fisher_z: Annotated[bool, "apply Fisher's transform to correlations"] = True
    missing_parcels: Annotated[
        Literal["zero", "drop"],
        "a parcel without signal in some scans: set its edges to 0 there, or drop it for everyone",
    ] = "zero"
    scans: Annotated[
        Literal["average", "separate"],
        "with several scans per participant: average their connectivity, or predict from each and "
        "average r",
    ] = "average"


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Options):
    """Which model predicts the score, and how it is fitted."""

    model: Annotated[
        Model,
        "the model that is tested and exported; auto is ridge regression, or CMEP with --variant "
        "published",
    ] = "auto"
    variant: Annotated[
        Variant, "CMEP with eigenvectors refitted in the inner folds, or as published"
    ] = "nested"
    edge_signs: Annotated[
        EdgeSigns,
        "CPM: predict from the positively correlated edges, the negatively correlated ones, or "
        "both",
    ] = "combined"
    p_threshold: Annotated[float, "CPM: select edges with a p below this", PROPORTION] = 0.01
    correlation: Annotated[Correlation, "CPM: the correlation by which edges are selected"] = (
        "pearson"
    )
    confounds_in: Annotated[
        ConfoundUse,
        "CPM: control for confounds in edge selection, in the regression, or in both; selection "
        "alone leaves their effect in the prediction",
    ] = "both"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model == "auto":
            object.__setattr__(self, "model", "cmep" if self.variant == "published" else "ridge")

    @property
    def model_name(self) -> str:
        """What tables call the model."""
        names = {"cmep": f"CMEP ({self.variant})", "cpm": f"CPM ({self.edge_signs})"}
        return names.get(self.model, "Ridge")


@dataclass(frozen=True, kw_only=True)
class ValidationOptions(ModelOptions, RelabelingOptions):
    """How a model is cross-validated and tested."""

    n_permutations: Annotated[
        int | None,
        "number of permutations or sign flips; 0 skips the test; by default 1000, or 100 for CMEP",
        Range(0),
    ] = None  # type: ignore[assignment]
    cv: Annotated[
        Scheme,
        "cross-validation scheme: random folds, folds stratified by the score, leaving out one "
        "participant or family, or leaving out one site",
    ] = "kfold"
    n_folds: Annotated[int, "number of folds", Range(2)] = 10
    n_repeats: Annotated[
        int, "number of repeats of the cross-validation, each with new folds", Range(1, limit=1_000)
    ] = 1
    pool_folds: Annotated[
        bool,
        "compute r from the pooled predictions of all folds, as most papers do; this biases r "
        "downward",
    ] = False

    @property
    def permutation_count(self) -> int:
        """The number of permutations, with the model's default filled in."""
        if self.n_permutations is None:
            return 100 if self.model == "cmep" else RelabelingOptions.n_permutations
        return self.n_permutations


@dataclass(frozen=True, kw_only=True)
class PredictionOptions(FrameOptions, ValidationOptions):
    """Options of `ConnectomePrediction` and `init_prediction_wf`."""

    analyses: Annotated[
        tuple[Extra, ...],
        "further analyses: models compares all models on the same folds; frames and participants "
        "give accuracy against the number of each; robustness repeats with new splits and small "
        "training sets; state-robustness uses new splits in each of the six states",
    ] = ("models", "frames", "participants")
    positive_class: Annotated[
        str | None,
        "which of two classes are the cases; by default the one not named like controls or coded "
        "0, or else the rarer",
    ] = None
    frame_counts: Annotated[
        tuple[int, ...],
        "numbers of frames at which to measure accuracy; by default 5, 10, 20 and so on",
        Range(MIN_FRAMES),
    ] = ()
    curve_states: Annotated[
        tuple[State, ...], "states for which accuracy is measured against the number of frames"
    ] = (
        "HiCo",
        "LoCo",
        "Mx",
        "Mn",
        "random",
    )
    n_frame_permutations: Annotated[
        int, "permutations for each state and each point of the frame curve", Range(0)
    ] = 0
    sizes: Annotated[
        tuple[int, ...],
        "training set sizes of the learning curve; by default a half, a quarter and so on of the "
        "full one",
        Range(10),
    ] = ()
    forecast_sizes: Annotated[
        tuple[int, ...],
        "training sizes to forecast for; by default twice and four times the sample",
        Range(10),
    ] = ()
    n_draws: Annotated[
        int, "number of draws of random frames, and of smaller training sets", Range(1, limit=1_000)
    ] = 5
    n_robustness_draws: Annotated[
        int, "repeats of each robustness check", Range(2, limit=10_000)
    ] = 100
    training_share: Annotated[
        float,
        "proportion of each training set to keep in the robustness check with small training sets",
        PROPORTION,
    ] = 0.1


@dataclass(frozen=True, kw_only=True)
class ApplicationOptions(SeriesOptions, RelabelingOptions):
    """Options of `ApplyConnectomeModel`."""

    include_training: Annotated[
        bool, "include participants of the training sample in the accuracy, which inflates it"
    ] = False
