"""Options for classifying volumes, over the whole mask or in a searchlight."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from nipype_power.options.base import FWHM_MM, RADIUS_MM, Options, PermutationOptions, Range
from nipype_power.options.first_level import BoldOptions, NuisanceChoice, StartTime
from nipype_power.options.regression import InferenceOptions

Classifier = Literal[
    "pca-lda", "lda", "lw-lda", "gnb", "pooled-gnb", "pca-gnb", "nmc", "nnc", "svm", "logistic"
]
LabelNull = Literal["auto", "permute"]


@dataclass(frozen=True, kw_only=True)
class CleaningOptions(BoldOptions):
    """Options of `CleanRun`."""

    nuisance: NuisanceChoice = ("motion12",)
    smoothing_fwhm: Annotated[
        float, "FWHM of the Gaussian smoothing kernel in mm; 0 for none", FWHM_MM
    ] = 0.0
    drift_degree: Annotated[int, "degree of the polynomial removed from a run", Range(0, 20)] = 2
    dummy_volumes: Annotated[
        int | None,
        "volumes to drop at the start of a run; by default those flagged in its confounds file",
        Range(0),
    ] = None
    movie_onsets: Annotated[
        tuple[float, ...],
        "seconds from the first volume to the movie's start: one value, or one per run",
        Range(0),
    ] = ()
    movie_volumes: Annotated[
        int | None, "length of the movie in volumes; by default until the run ends", Range(2)
    ] = None


@dataclass(frozen=True, kw_only=True)
class SampleOptions(CleaningOptions):
    """How runs become labelled volumes."""

    clean: Annotated[bool, "regress out drift and nuisance signals, and z-score each run"] = True
    start_time: StartTime = None
    hemodynamic_shift: Annotated[
        float | None,
        "hemodynamic lag in seconds between an event and the volumes that it labels; by default "
        "5, unless a fold's training runs clearly favor another lag",
        Range(0),
    ] = None
    betas: Annotated[
        Literal["none", "run", "trial"],
        "classify first-level betas instead of volumes: one beta per class and run, or one per "
        "trial",
    ] = "none"
    label_column: Annotated[
        str | None, "column that holds the classes; in events, trial_type by default"
    ] = None
    classes: Annotated[tuple[str, ...], "the classes to tell apart; by default all"] = ()
    ignore_labels: Annotated[tuple[str, ...], "classes to leave out, such as rest"] = ()
    across_participants: Annotated[
        bool, "train on the other participants, instead of decoding within each"
    ] = False


@dataclass(frozen=True, kw_only=True)
class ClassifierOptions(Options):
    """Which classifier, with what settings."""

    classifier: Annotated[
        Classifier,
        "pca-lda is LDA after PCA, and lda and lw-lda are LDA with fixed or Ledoit-Wolf "
        "shrinkage; gnb, pooled-gnb and pca-gnb are Gaussian naive Bayes with each class's "
        "variance, with a pooled one, or after PCA; nmc and nnc are nearest mean and nearest "
        "neighbor by correlation; svm and logistic are scikit-learn's linear models",
    ] = "pca-lda"
    n_components: Annotated[int, "principal components of pca-lda and pca-gnb", Range(1)] = 64
    shrinkage: Annotated[float, "shrinkage of the covariance in lda", Range(0, 1)] = 0.1


@dataclass(frozen=True, kw_only=True)
class ScoringOptions(PermutationOptions, ClassifierOptions):
    """What every cross-validated classification takes."""

    tolerance: Annotated[
        int,
        "for a movie: the number of time points by which a prediction may be off and still count "
        "as correct",
        Range(0),
    ] = 0
    relabeling: Annotated[
        LabelNull,
        "how the null distribution is drawn: auto shifts labels circularly within runs, and "
        "allows groups of participants to differ in variance; permute is valid only for blocks in "
        "random order, or groups of equal variance",
    ] = "auto"


@dataclass(frozen=True, kw_only=True)
class ClassificationOptions(ScoringOptions):
    """Options of the functions `decode` and `cross_decode`."""

    n_permutations: Annotated[int, "number of permutations; 0 skips the test", Range(0)] = 100
    n_voxels: Annotated[
        int, "number of voxels to select in each training fold, by ANOVA F; 0 keeps all", Range(0)
    ] = 4096
    n_bootstraps: Annotated[
        int, "number of bootstrap samples for the confidence intervals", Range(2)
    ] = 2000


@dataclass(frozen=True, kw_only=True)
class DecodingOptions(ClassificationOptions):
    """Options of `LDAClassification`."""

    learning_curve: Annotated[bool, "measure accuracy against the number of training runs"] = True
    sweep_fwhm: Annotated[
        tuple[float, ...], "further smoothing kernels to try, as FWHM in mm", FWHM_MM
    ] = ()
    sweep_voxels: Annotated[tuple[int, ...], "further numbers of voxels to try", Range(0)] = ()
    sweep_classifiers: Annotated[tuple[Classifier, ...], "further classifiers to try"] = ()
    inference: Annotated[
        Literal["voxel", "fdr"],
        "correction over the --regions: voxel controls the family-wise error rate, and fdr the "
        "false discovery rate",
    ] = "voxel"
    rerank: Annotated[
        bool,
        "in a sweep, select voxels separately at each smoothing level, instead of once at the "
        "main one",
    ] = False

    @property
    def sweeps(self) -> bool:
        """Whether further settings are tried."""
        return bool(self.sweep_fwhm or self.sweep_voxels or self.sweep_classifiers)


@dataclass(frozen=True, kw_only=True)
class SearchlightMapOptions(ScoringOptions):
    """Options of the function `searchlight`, which makes one map."""

    n_permutations: Annotated[int, "number of permutations; 0 skips the test", Range(0)] = 0
    radius_mm: Annotated[
        float | None,
        "radius of the searchlight in mm; by default three voxels, or 10 mm on a surface",
        RADIUS_MM,
    ] = None
    cube_voxels: Annotated[
        int | None,
        "use a cube instead of a sphere, with this odd number of voxels along an edge",
        Range(3, limit=99),
    ] = None


@dataclass(frozen=True, kw_only=True)
class SearchlightOptions(InferenceOptions, SearchlightMapOptions):
    """Options of `Searchlight`."""

    n_permutations: Annotated[
        int | None,
        "number of permutations per participant; 0 skips the test. By default 19 in a group, "
        "whose test combines them; for a single participant 0, or 100 with --inference cluster, "
        "tfce or fdr",
        Range(0),
    ] = None  # type: ignore[assignment]
    sweep_fwhm: Annotated[
        tuple[float, ...], "further smoothing kernels to try, as FWHM in mm", FWHM_MM
    ] = ()
    sweep_radius_mm: Annotated[tuple[float, ...], "further radii to try, in mm", RADIUS_MM] = ()
    sweep_cube_voxels: Annotated[
        tuple[int, ...], "further cube sizes to try, in voxels along an edge", Range(3, limit=99)
    ] = ()

    def with_default_permutations(self, *, in_group: bool) -> Self:
        """Return these options with a number of permutations, if none was given."""
        if self.n_permutations is not None:
            return self
        if in_group:
            # The fewest with which a participant's own p can reach 0.05. The group's test
            # combines them in thousands of ways, so it gains little from more.
            return replace(self, n_permutations=19)
        return replace(self, n_permutations=0 if self.inference == "voxel" else 100)
