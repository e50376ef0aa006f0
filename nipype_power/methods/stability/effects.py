"""The effects whose stability is studied, fitted by both methods in one subsample."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, correlate, divide
from nipype_power.methods.confounds import Confounds, orthonormal, subset_correlations
from nipype_power.methods.contrast_model import ContrastModel
from nipype_power.methods.contrasts import Contrast
from nipype_power.methods.glm_result import GLMResult, to_statistic
from nipype_power.methods.group_contrast import ContrastResult
from nipype_power.methods.layout import Layout
from nipype_power.methods.linear_model import GLMDesign
from nipype_power.methods.parallel import feature_slices
from nipype_power.methods.pls.behavior_block import BehaviorBlock
from nipype_power.methods.pls.task_block import TaskBlock
from nipype_power.methods.spatial.graph import Graph
from nipype_power.methods.stability.inference import robust_thresholds, run_glm, run_pls
from nipype_power.options.stability import ComparisonOptions

METHODS = ("regression", "pls")
# A critical value that only enters a mean over many subsamples need not be precise.
_RELABELINGS_IN_TAIL = 12.5


@dataclass(frozen=True)
class SubsampleFit:
    """One subsample's maps.

    Attributes
    ----------
    effects : (replicates, features) array
        The effect-size map of the subsample, and of its part in each jackknife replicate.
    statistics : dict of (replicates, features) arrays
        The same as t values ("regression") and as bootstrap ratios ("pls").
    thresholds : dict of float or of (features,) arrays
        Beyond which each statistic counts as active.
    p_value : float
        Of the LV.
    test : GLMResult or None
        The test of every feature; None if the measure does not vary.
    """

    effects: Array
    statistics: dict[str, Array]
    thresholds: dict[str, float | Array]
    p_value: float
    test: GLMResult | None = None


@dataclass(frozen=True)
class BehaviorEffect:
    """The partial correlation of one measure with each feature.

    Attributes
    ----------
    brain : (participants, features) array
    behavior : (participants, 1) array
    confounds : Confounds
    families : (participants,) array of int
    graph : Graph or None
        The features' neighbors.
    """

    brain: Array
    behavior: Array
    confounds: Confounds
    families: Array
    graph: Graph | None = None

    size_name: ClassVar[str] = "r"

    def to_t(self, sizes: Array) -> Array:
        """Return the t values that these effect sizes have in the whole sample."""
        return to_statistic(sizes, len(self.brain) - self.confounds.rank - 1)

    def whole_sample(self, replicates: Array) -> tuple[Array, Array]:
        """Return everyone's t map, and the (replicates, features) partial correlations."""
        model = self.confounds
        measure, _ = model.standardize_behavior(self.behavior)
        parts = (self.brain[:, features] for features in feature_slices(self.brain))
        partial_r = np.hstack(
            [
                subset_correlations(model.standardize(part)[0], measure, model, replicates)[:, 0]
                for part in parts
            ]
        )
        return self.to_t(partial_r[0]), partial_r

    def test(self, options: ComparisonOptions, seed: int) -> GLMResult:
        """Test the whole sample, as `regress` does."""
        measure, length = self.confounds.standardize_behavior(self.behavior)
        model = GLMDesign(
            measure / length, self.confounds.basis, self.confounds.sites, self.families
        )
        return run_glm(self.brain, model, self.graph, options, seed, overwrite=False)

    def fit(
        self,
        rows: Array,
        replicates: Array,
        options: ComparisonOptions,
        seed: int,
        *,
        has_findings: bool = True,
    ) -> SubsampleFit:
        """Run regression and PLS on some rows, with the confounds fitted on those rows alone.

        Voxelwise FWE control is only needed to look for the whole sample's findings.
        """
        model = self.confounds[rows]
        measure, length = model.standardize(self.behavior[rows])
        if not length.all():
            # A study in which the measure does not vary finds nothing.
            nothing = np.zeros((len(replicates), self.brain.shape[1]), dtype=self.brain.dtype)
            return SubsampleFit(
                nothing, dict.fromkeys(METHODS, nothing), dict.fromkeys(METHODS, np.inf), 1.0
            )
        layout = self._layout(rows, model)
        block = BehaviorBlock(layout, self.behavior, ("",), "correlation")
        pls = run_pls(self.brain, block, None, options, seed)
        effects = subset_correlations(pls.model.brain, measure, model, replicates[:, rows])[:, 0]
        # The jackknife does not bootstrap again: a correlation's standard error goes as 1 - r².
        unexplained = np.maximum(1 - effects**2, np.finfo(effects.dtype).eps)
        errors = pls.drawn.standard_errors.astype(effects.dtype) * unexplained / unexplained[0]
        statistics = {
            "regression": to_statistic(effects, len(rows) - model.rank - 1),
            "pls": divide(effects, errors),
        }
        linear_model = GLMDesign(measure, model.basis, model.sites, layout.families)
        most = math.inf
        if options.inference == "voxel":
            most = math.ceil(_RELABELINGS_IN_TAIL / options.alpha - 1) if has_findings else 0
        test = run_glm(
            pls.model.brain, linear_model, self.graph, options, seed, most_relabelings=most
        )
        thresholds: dict[str, float | Array] = {
            "regression": robust_thresholds(test, options.threshold),
            "pls": options.threshold,
        }
        return SubsampleFit(effects, statistics, thresholds, float(pls.p_values[0]), test)

    def _layout(self, rows: Array, confounds: Confounds) -> Layout:
        """Describe some rows to PLS, as one group in one condition."""
        groups, unnamed = np.zeros(len(rows), dtype=int), ("",)
        sites, covariates = confounds.sites, confounds.columns[None]
        return Layout(rows[None], groups, sites, self.families[rows], covariates, unnamed, unnamed)

    def score_effects(self, rows: Array, replicates: Array, patterns: Array) -> Array:
        """Return the effect size, in some rows, of the brain scores from each pattern.

        Parameters
        ----------
        rows : array of int
        replicates : (replicates, participants) array of bool
        patterns : (replicates, patterns, features) array

        Returns
        -------
        (replicates, patterns) array
        """
        brain = self.brain[rows]
        brain -= brain.mean(axis=0)
        sizes = []
        for kept, scores in zip(replicates[:, rows], _scores(patterns, brain), strict=True):
            model = self.confounds[rows[kept]]
            measure, _ = model.standardize(self.behavior[rows[kept]])
            sizes.append(correlate(model.remove(scores[kept]), measure))
        return np.array(sizes)


@dataclass(frozen=True)
class TaskEffect:
    """Cohen's d of a t contrast at each feature. It has the methods of `BehaviorEffect`.

    Attributes
    ----------
    brain : (participants, features) array
        Each participant's combination of the conditions, in the order of the layout.
    model : ContrastModel
        Of those values.
    graph : Graph or None
        The features' neighbors.
    """

    brain: Array
    model: ContrastModel
    graph: Graph | None = None

    size_name: ClassVar[str] = "d"

    @classmethod
    def of(
        cls, features: Array, layout: Layout, contrast: Contrast, *, curved_confounds: bool = True
    ) -> Self:
        """Reduce the caller's rows, one for each participant and condition, to one a person."""
        model = ContrastModel.of(layout, contrast)
        if len(model.weights) > 1:
            raise InputError(
                "stability takes t contrasts. Give each part as a contrast of its own."
            )
        if curved_confounds:
            model = model.with_curves()
        people, weights = model.layout.one_row_each(), model.group_weights[None, :, None]
        return cls(model.values(features), ContrastModel(people, weights, model.curved))

    @property
    def confounds(self) -> Confounds:
        """What each subsample must be large enough to fit."""
        return replace(self.model.layout.between_people(), curved=self.model.curved)

    def to_t(self, sizes: Array) -> Array:
        """Return the t values that these effect sizes have in the whole sample."""
        return sizes / self.model.d_per_t

    def whole_sample(self, replicates: Array) -> tuple[Array, Array]:
        """Return everyone's t map, and the (replicates, features) partial correlations."""
        t = self.to_t(_cohens_d(self.model, self.brain, replicates))
        return t[0], t / np.sqrt(t**2 + self.model.df)

    def test(self, options: ComparisonOptions, seed: int) -> GLMResult:
        """Test the whole sample, as `group_contrast` does."""
        model = self.model
        result = run_glm(self.brain, model.linear_model, self.graph, options, seed, overwrite=False)
        cohens_d = result.t * model.d_per_t
        return ContrastResult(**vars(replace(result)), cohens_d=cohens_d, rows=model.layout.rows)

    def fit(
        self,
        rows: Array,
        replicates: Array,
        options: ComparisonOptions,
        seed: int,
        *,
        has_findings: bool = True,
    ) -> SubsampleFit:
        """Run the voxelwise contrast and non-rotated PLS on some rows."""
        model, brain = self.model[rows], self.brain[rows]
        effects = _cohens_d(model, brain, replicates[:, rows])
        pls = run_pls(self.brain, TaskBlock(model.layout, None), model.group_weights, options, seed)
        ratios = divide(pls.found.scaled_saliences, pls.drawn.standard_errors).astype(brain.dtype)
        # The jackknife does not resample again: both statistics are d times a factor.
        statistics = {
            "regression": effects / model.d_per_t,
            "pls": effects * divide(ratios, effects[0]),
        }
        test = run_glm(brain, model.linear_model, self.graph, options, seed)
        thresholds: dict[str, float | Array] = {
            "regression": test.fwe_threshold(options.alpha),
            "pls": options.task_threshold,
        }
        return SubsampleFit(effects, statistics, thresholds, float(pls.p_values[0]), test)

    def score_effects(self, rows: Array, replicates: Array, patterns: Array) -> Array:
        """Return Cohen's d, in some rows, of the brain scores from each pattern."""
        return _cohens_d(self.model[rows], _scores(patterns, self.brain[rows]), replicates[:, rows])


Effect = BehaviorEffect | TaskEffect


def _scores(patterns: Array, brain: Array) -> Array:
    """Return the (replicates, rows, patterns) scores of (replicates, patterns, features)."""
    scores = (patterns.reshape(-1, brain.shape[1]) @ brain.T).astype(np.float64)
    return scores.reshape(*patterns.shape[:2], -1).transpose(0, 2, 1)


def _cohens_d(model: ContrastModel, values: Array, subsets: Array) -> Array:
    """Refit a contrast in each subset of the people, all in one pass over the values.

    Parameters
    ----------
    model : ContrastModel
    values : (people, columns) or (subsets, people, columns) array
    subsets : (subsets, people) array of bool

    Returns
    -------
    (subsets, columns) array
    """
    basis, weights = orthonormal(model.regressors), model.tested[:, 0]
    own_bases, singular, rotations = np.linalg.svd(basis * subsets[..., None], full_matrices=False)
    singular[singular < 1e-7] = 0  # a subset may lack a site, and so a regressor
    own_bases = (own_bases * (singular[:, None] > 0)).transpose(0, 2, 1)
    # In each subset, the shortest weights that estimate what the whole sample's weights do.
    estimators = divide(rotations @ (weights @ basis), singular)[:, None] @ own_bases
    df = np.maximum(subsets.sum(axis=1) - np.count_nonzero(singular, axis=1), 0)
    estimators *= (np.sqrt(df) * model.d_per_t / np.linalg.norm(weights))[:, None, None]
    basis, own_bases, estimators, kept = (
        part.astype(values.dtype) for part in (basis, own_bases, estimators, subsets[:, None])
    )
    sizes = []
    for columns in feature_slices(values[0] if values.ndim == 3 else values):
        block = values[..., columns]
        residuals = block - basis @ (basis.T @ block)
        squares = (kept @ residuals**2)[:, 0] - ((own_bases @ residuals) ** 2).sum(axis=1)
        sizes.append(divide((estimators @ block)[:, 0], np.sqrt(np.maximum(squares, 0))))
    return np.hstack(sizes)
