"""The tests that run inside each subsample. They are those of `regress` and of PLS."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from nipype_power.methods.arrays import Array
from nipype_power.methods.glm import fit_glm
from nipype_power.methods.glm_result import GLMResult, to_statistic
from nipype_power.methods.linear_model import GLMDesign
from nipype_power.methods.max_statistic import directed
from nipype_power.methods.pls.engine import FittedPLS, OwnResamples, analyze
from nipype_power.methods.pls.model import Block
from nipype_power.methods.spatial.clusters import ClusterFinder
from nipype_power.methods.spatial.graph import Graph
from nipype_power.methods.spatial.tfce import Enhancer
from nipype_power.options import RegressionOptions, RunOptions
from nipype_power.options.pls import PLSOptions
from nipype_power.options.stability import ComparisonOptions


def run_pls(
    brain: Array, block: Block, contrast: Array | None, options: ComparisonOptions, seed: int
) -> FittedPLS:
    """Test and bootstrap the one LV of a block, which names its rows of ``brain``."""
    chosen = PLSOptions(
        n_permutations=options.n_permutations,
        n_bootstraps=options.n_bootstraps,
        relabeling=options.relabeling,
        intervals=False,
        fwe_map=False,
    )
    at_random = OwnResamples([None], [None], None)
    return analyze(brain, [block], contrast, chosen, at_random, RunOptions(seed=seed))


def run_glm(
    values: Array,
    model: GLMDesign,
    graph: Graph | None,
    options: ComparisonOptions,
    seed: int,
    *,
    most_relabelings: float = math.inf,
    overwrite: bool = True,
) -> GLMResult:
    """Test every feature by the chosen inference."""
    n_permutations = int(min(options.n_permutations, most_relabelings))
    test = RegressionOptions(
        inference=options.inference,
        cluster_p=options.cluster_p if options.inference == "cluster" else 0,
        alpha=options.alpha,
        tail=options.tail,
        n_permutations=0 if options.inference == "fdr" else n_permutations,
        relabeling=options.relabeling,
        standard_errors=options.standard_errors,
    )
    return fit_glm(values, model, test, graph=graph, overwrite=overwrite, seed=seed)


def robust_thresholds(result: GLMResult, threshold: float) -> Array:
    """Return each feature's t that is as rare as ``threshold`` is in Student's model.

    Where noise grows with the score, or relatives are alike, noise alone would pass the plain
    threshold many times as often as its level says.
    """
    p = special.stdtr(result.df, -threshold)
    return np.abs(special.stdtrit(result.errors.df, p)) * np.sqrt(result.errors.inflation)


def significant_signs(result: GLMResult, t: Array) -> Array:
    """Judge a (features,) t map by the null and the errors of ``result``; 0 where it fails."""
    other = replace(result, partial_r=t / np.sqrt(t**2 + result.df))
    graph, tested = result.graph, other.tested_r
    if result.inference == "fdr":
        passed = np.zeros(len(t), dtype=bool)
        passed[other.discoveries(result.alpha)] = True
        return (np.sign(t) * passed).astype(np.int8)
    heights = to_statistic(tested, result.df)
    if graph and result.inference == "cluster" and (found := result.clusters):
        null = np.stack([found.size_test.null, found.mass_test.null])
        beyond = directed(heights, result.tail) > found.threshold
        clusters = ClusterFinder(graph, found.threshold).clusters(heights, beyond, null)
        passed = clusters.spread(clusters.p_mass) <= result.alpha
    elif graph and result.tfce_test:
        enhanced = np.abs(Enhancer(graph, result.df, 1, result.tail).whole_map(tested))
        passed = replace(result.tfce_test, observed=enhanced).p_values <= result.alpha
    else:
        passed = directed(heights, result.tail) > result.fwe_threshold(result.alpha)
    return (np.sign(t) * passed).astype(np.int8)
