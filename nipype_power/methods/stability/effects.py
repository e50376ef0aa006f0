"""The effect whose stability is studied, fitted by both methods in one subsample."""

from dataclasses import dataclass

import numpy as np

from nipype_power.methods.arrays import Array, correlate, divide
from nipype_power.methods.confounds import Confounds, subset_correlations
from nipype_power.methods.pls.bootstrap import bootstrap_saliences
from nipype_power.methods.pls.permutation import permutation_null
from nipype_power.methods.regression import t_per_r
from nipype_power.methods.resampling import bootstraps, permutation_p, permutations
from nipype_power.options.stability import ComparisonOptions


@dataclass(frozen=True)
class SubsampleFit:
    """One subsample's maps.

    Attributes
    ----------
    effects : (replicates, features) array
        The effect-size map of the subsample, and of its part in each jackknife replicate.
    statistics : dict of (replicates, features) arrays
        The same as t values ("regression") and as bootstrap ratios ("pls").
    p_value : float
        Of the LV.
    """

    effects: Array
    statistics: dict[str, Array]
    p_value: float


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

    def whole_sample(self) -> tuple[Array, Array]:
        """Return the effect-size map and the t map of all participants."""
        residuals, _ = self.confounds.standardize(self.brain)
        measure, _ = self.confounds.standardize_behavior(self.behavior)
        partial_r = measure[:, 0].astype(residuals.dtype) @ residuals
        return partial_r, partial_r * t_per_r(partial_r, len(measure) - self.confounds.rank - 1)

    def fit(
        self, rows: Array, replicates: Array, options: ComparisonOptions, seed: int
    ) -> SubsampleFit:
        """Run regression and PLS on some rows, with the confounds fitted on those rows alone."""
        model, families = self.confounds[rows], self.families[rows]
        brain, _ = model.standardize(self.brain[rows])
        measure, length = model.standardize(self.behavior[rows])
        effects = subset_correlations(brain, measure, model, replicates[:, rows])[:, 0]
        partial_r = effects[0]
        t = effects * t_per_r(effects, len(rows) - model.rank - 1)
        if not length.all():
            # A study in which the measure does not vary finds nothing.
            return SubsampleFit(effects, {"regression": t, "pls": t}, 1.0)
        orders = permutations(
            len(rows), options.n_permutations, seed=seed, sites=model.sites, families=families
        )
        null, _ = permutation_null(brain, measure, model, orders, n_lvs=1, maxima=False)
        p_value = permutation_p(np.linalg.norm(partial_r.astype(np.float64)), null[:, 0])
        draws = bootstraps(
            len(rows), options.n_bootstraps, seed=seed, families=families, varying=measure
        )
        errors, _ = bootstrap_saliences(brain, measure, np.ones((1, 1)), effects[:1], draws)
        # The jackknife does not bootstrap again: a correlation's standard error goes as 1 - r².
        unexplained = np.maximum(1 - effects**2, np.finfo(effects.dtype).eps)
        ratios = divide(effects, errors.astype(effects.dtype) * unexplained / unexplained[0])
        return SubsampleFit(effects, {"regression": t, "pls": ratios}, float(p_value))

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
        scores = (patterns.reshape(-1, brain.shape[1]) @ brain.T).astype(np.float64)
        sizes = []
        for kept, replicate in zip(
            replicates[:, rows], scores.reshape(len(replicates), -1, len(rows)), strict=True
        ):
            model = self.confounds[rows[kept]]
            measure, _ = model.standardize(self.behavior[rows[kept]])
            sizes.append(correlate(model.remove(replicate.T[kept]), measure))
        return np.array(sizes)
