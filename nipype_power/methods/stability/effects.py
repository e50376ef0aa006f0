"""The effects whose stability is studied, fitted by both methods in one subsample."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, correlate, divide
from nipype_power.methods.cell_model import check_rank
from nipype_power.methods.confounds import (
    Confounds,
    orthonormal,
    subset_correlations,
    unit_residuals,
)
from nipype_power.methods.contrasts import Contrast
from nipype_power.methods.glm import fit_glm, to_statistic
from nipype_power.methods.group_contrast import ContrastModel
from nipype_power.methods.layout import Layout
from nipype_power.methods.parallel import no_progress, slices
from nipype_power.methods.pls.behavior_block import BehaviorBlock
from nipype_power.methods.pls.engine import Analysis, OwnResamples, analyze
from nipype_power.methods.pls.model import Block
from nipype_power.methods.pls.task_block import TaskBlock
from nipype_power.options import RegressionOptions, RunOptions
from nipype_power.options.pls import PLSOptions
from nipype_power.options.stability import ComparisonOptions

METHODS = ("regression", "pls")


@dataclass(frozen=True)
class SubsampleFit:
    """One subsample's maps.

    Attributes
    ----------
    effects : (replicates, features) array
        The effect-size map of the subsample, and of its part in each jackknife replicate.
    statistics : dict of (replicates, features) arrays
        The same as t values ("regression") and as bootstrap ratios ("pls").
    thresholds : dict of float
        Beyond which each statistic counts as active.
    p_value : float
        Of the LV.
    """

    effects: Array
    statistics: dict[str, Array]
    thresholds: dict[str, float]
    p_value: float


def _run_pls(
    brain: Array, block: Block, contrast: Array | None, options: ComparisonOptions, seed: int
) -> Analysis:
    chosen = PLSOptions(
        n_permutations=options.n_permutations,
        n_bootstraps=options.n_bootstraps,
        intervals=False,
        fwe_map=False,
    )
    at_random = OwnResamples([None], [None], None)
    return analyze(brain, [block], contrast, chosen, at_random, RunOptions(seed=seed), no_progress)


@dataclass(frozen=True)
class BehaviorEffect:
    """The partial correlation of one measure with each feature.

    Attributes
    ----------
    brain : (participants, features) array
    behavior : (participants, 1) array
    confounds : Confounds
    families : (participants,) array of int
    """

    brain: Array
    behavior: Array
    confounds: Confounds
    families: Array

    size_name: ClassVar[str] = "r"

    def whole_sample(self) -> tuple[Array, Array]:
        """Return the partial correlation map and the t map of all participants."""
        measure, _ = self.confounds.standardize_behavior(self.behavior)
        weights = measure[:, 0].astype(self.brain.dtype)
        parts = (self.brain[:, features] for features in slices(self.brain.shape[1]))
        partial_r = np.concatenate([weights @ self.confounds.standardize(p)[0] for p in parts])
        return partial_r, to_statistic(partial_r, len(measure) - self.confounds.rank - 1)

    def fit(
        self, rows: Array, replicates: Array, options: ComparisonOptions, seed: int
    ) -> SubsampleFit:
        """Run regression and PLS on some rows, with the confounds fitted on those rows alone."""
        model, thresholds = self.confounds[rows], dict.fromkeys(METHODS, options.threshold)
        measure, length = model.standardize(self.behavior[rows])
        if not length.all():
            # A study in which the measure does not vary finds nothing.
            nothing = np.zeros((len(replicates), self.brain.shape[1]), dtype=self.brain.dtype)
            return SubsampleFit(nothing, dict.fromkeys(METHODS, nothing), thresholds, 1.0)
        one_group = np.zeros(len(rows), dtype=int)
        layout = Layout(
            rows[None],
            one_group,
            model.sites,
            self.families[rows],
            model.columns[None],
            ("",),
            ("",),
        )
        block = BehaviorBlock(layout, self.behavior, ("",), "correlation")
        pls = _run_pls(self.brain, block, None, options, seed)
        effects = subset_correlations(pls.model.brain, measure, model, replicates[:, rows])[:, 0]
        # The jackknife does not bootstrap again: a correlation's standard error goes as 1 - r².
        unexplained = np.maximum(1 - effects**2, np.finfo(effects.dtype).eps)
        errors = pls.drawn.standard_errors.astype(effects.dtype) * unexplained / unexplained[0]
        statistics = {
            "regression": to_statistic(effects, len(rows) - model.rank - 1),
            "pls": divide(effects, errors),
        }
        return SubsampleFit(effects, statistics, thresholds, float(pls.p_values[0]))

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
    """

    brain: Array
    model: ContrastModel

    size_name: ClassVar[str] = "d"

    @classmethod
    def of(cls, features: Array, layout: Layout, contrast: Contrast) -> Self:
        """Reduce the caller's rows, one for each participant and condition, to one a person."""
        check_rank(layout)
        model = ContrastModel.of(layout, contrast)
        if len(model.weights) > 1:
            raise InputError(
                "stability takes t contrasts. Give each part as a contrast of its own."
            )
        people = layout.one_row_each()
        return cls(
            model.values(features), ContrastModel(people, model.group_weights[None, :, None])
        )

    def whole_sample(self) -> tuple[Array, Array]:
        """Return the partial correlation map and the t map of all participants."""
        everyone = np.ones((1, len(self.brain)), dtype=bool)
        t = _cohens_d(self.model, self.brain, everyone)[0] / self.model.d_per_t
        return t / np.sqrt(t**2 + self.model.df), t

    def fit(
        self, rows: Array, replicates: Array, options: ComparisonOptions, seed: int
    ) -> SubsampleFit:
        """Run the voxelwise contrast and non-rotated PLS on some rows."""
        model, brain = self.model[rows], self.brain[rows]
        effects = _cohens_d(model, brain, replicates[:, rows])
        pls = _run_pls(
            self.brain, TaskBlock(model.layout, None), model.group_weights, options, seed
        )
        ratios = divide(pls.found.scaled_saliences, pls.drawn.standard_errors).astype(brain.dtype)
        voxelwise = fit_glm(
            *unit_residuals(brain, model.nuisance, out=brain),
            model.tested,
            model.relabel("auto", options.n_permutations, seed)[1],
            df=model.df,
            options=RegressionOptions(tail=options.tail),
        )
        # The jackknife does not resample again: both statistics are d times a factor.
        statistics = {
            "regression": effects / model.d_per_t,
            "pls": effects * divide(ratios, effects[0]),
        }
        thresholds = {
            "regression": voxelwise.fwe_threshold(options.alpha),
            "pls": options.task_threshold,
        }
        return SubsampleFit(effects, statistics, thresholds, float(pls.p_values[0]))

    def score_effects(self, rows: Array, replicates: Array, patterns: Array) -> Array:
        """Return Cohen's d, in some rows, of the brain scores from each pattern."""
        return _cohens_d(self.model[rows], _scores(patterns, self.brain[rows]), replicates[:, rows])


Effect = BehaviorEffect | TaskEffect


def _scores(patterns: Array, brain: Array) -> Array:
    """Return the (replicates, rows, patterns) scores of (replicates, patterns, features)."""
    scores = (patterns.reshape(-1, brain.shape[1]) @ brain.T).astype(np.float64)
    return scores.reshape(*patterns.shape[:2], -1).transpose(0, 2, 1)


def _cohens_d(model: ContrastModel, values: Array, subsets: Array) -> Array:
    """Return the (subsets, columns) effect sizes of ([subsets,] people, columns) values."""
    whole, weights = orthonormal(model.regressors), model.tested[:, 0]
    bases, lengths, turns = np.linalg.svd(whole * subsets[..., None], full_matrices=False)
    lengths[lengths < 1e-7] = 0
    bases = (bases * (lengths[:, None] > 0)).transpose(0, 2, 1)
    # In each subset, the shortest weights that estimate what the whole sample's weights do.
    estimates = divide(turns @ (weights @ whole), lengths)[:, None] @ bases
    df = np.maximum(subsets.sum(axis=1) - np.count_nonzero(lengths, axis=1), 0)
    estimates *= (np.sqrt(df) * model.d_per_t / np.linalg.norm(weights))[:, None, None]
    whole, bases, estimates, kept = (
        part.astype(values.dtype) for part in (whole, bases, estimates, subsets[:, None])
    )
    sizes = []
    for columns in slices(values.shape[-1]):
        block = values[..., columns]
        left = block - whole @ (whole.T @ block)
        squares = (kept @ left**2)[:, 0] - ((bases @ left) ** 2).sum(axis=1)
        sizes.append(divide((estimates @ block)[:, 0], np.sqrt(np.maximum(squares, 0))))
    return np.hstack(sizes)
