"""The test of one effect at every feature, which regression and group contrasts share."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array
from nipype_power.methods.confounds import unit_residuals
from nipype_power.methods.glm_null import RelabelingTest
from nipype_power.methods.glm_result import FittedModel, GLMResult
from nipype_power.methods.jobs import Job
from nipype_power.methods.linear_model import GLMDesign
from nipype_power.methods.parallel import Progress, feature_slices, fitting, no_progress, slices
from nipype_power.methods.random_fields import SearchVolume, estimate_fwhm
from nipype_power.methods.random_fields.lattice import as_mask
from nipype_power.methods.sandwich import ErrorModel, sandwich_errors
from nipype_power.methods.skew import shared_skew
from nipype_power.methods.spatial.graph import Graph
from nipype_power.options import RegressionOptions

CLEAR_EFFECT_FDR = 0.05


def fit_glm(
    values: Array,
    model: GLMDesign,
    options: RegressionOptions,
    *,
    mask: ArrayLike | None = None,
    graph: Graph | None = None,
    overwrite: bool = False,
    remake_values: Callable[[], Array] | None = None,
    seed: int,
    num_threads: int = 1,
    progress: Progress = no_progress,
    job: Job | None = None,
) -> GLMResult:
    """Test an effect at every feature, parametrically and against relabelings.

    Parameters
    ----------
    values : (rows, features) array
    model : GLMDesign
    options : RegressionOptions
    mask : (x, y, z) array of bool, optional
        Where the features lie, in C order. Gives a graph, and adds random-field p values.
    graph : Graph, optional
        The features' neighbors, for clusters and TFCE.
    overwrite : bool
        Whether ``values`` may be used as work space.
    remake_values : callable, optional
        Gives overwritten ``values`` again, for the result's ``forecasts``.
    """
    if graph is None and mask is not None:
        graph = Graph.of_volume(as_mask(mask, values.shape[1]), options.neighbors)
    check_inference(options, graph, values.shape[1])
    options = replace(options, relabeling=model.choose(options.relabeling))
    residuals, lengths = unit_residuals(values, model.nuisance, out=values if overwrite else None)
    fitted = FittedModel(model, remake_values if overwrite else partial(np.asarray, values), seed)
    result = replace(_estimate(residuals, lengths, model, options), graph=graph, fitted=fitted)
    directions = model.directions.astype(residuals.dtype)

    coupling = 0.0
    if options.relabeling == "auto" and model.nuisance.size and options.n_permutations:
        # Flipped along with the noise, a strong effect would widen the null, and cost power.
        clear = result.discoveries(CLEAR_EFFECT_FDR)
        for part in slices(len(clear), fitting(len(residuals) // 2)):
            residuals[:, clear[part]] = unit_residuals(residuals[:, clear[part]], directions)[0]
        coupling = model.coupling(residuals)
    draws = model.relabel(options.relabeling, options.n_permutations, seed)
    test = RelabelingTest(result, residuals, coupling, options.cluster_p, num_threads)
    n_values = model.values_per_draw(options.relabeling)
    nulls = (job or Job()).map(
        lambda block: test.null(block.blocks(n_values=n_values)), draws.split(), progress
    )
    result = test.conclude(list(nulls))
    if mask is None:
        return result
    for features in feature_slices(residuals):
        residuals[:, features] -= np.dot(directions, directions.T @ residuals[:, features])
    fwhm = estimate_fwhm(residuals, mask, model.df)
    return replace(result, fwhm=fwhm, search_volume=SearchVolume.of(mask, fwhm))


def check_inference(options: RegressionOptions, graph: Graph | None, n_features: int) -> None:
    """Raise `InputError` if the chosen inference cannot be run."""
    if graph and graph.n_features != n_features:
        raise InputError(f"The graph has {graph.n_features} features, and the data {n_features}.")
    if options.inference not in ("cluster", "tfce"):
        return
    chosen = f"--inference {options.inference}"
    if graph is None:
        raise InputError(
            f"{chosen} needs to know which features are neighbors, and plain columns of numbers "
            "have none. Choose voxel or fdr, or analyze images, surfaces or connectomes."
        )
    if not options.n_permutations:
        raise InputError(f"{chosen} has no p value without relabelings. Raise --n-permutations.")
    if options.inference == "cluster" and not options.cluster_p:
        raise InputError(f"{chosen} needs a threshold that forms clusters. Raise --cluster-p.")


def _estimate(
    residuals: Array, lengths: Array, model: GLMDesign, options: RegressionOptions
) -> GLMResult:
    n_tested = model.tested.shape[1]
    along = model.directions.astype(residuals.dtype).T @ residuals
    partial_r, tail = along[0], options.tail
    effect = partial_r * lengths * np.linalg.norm(model.tested)
    if n_tested > 1:
        partial_r, effect, tail = np.linalg.norm(along, axis=0), effect * np.nan, "positive"
    errors = ErrorModel(np.ones(len(partial_r)), model.df, n_tested)
    if options.standard_errors == "robust":
        errors = sandwich_errors(residuals, along, model)
    return GLMResult(
        partial_r=partial_r,
        effect=effect,
        df=model.df,
        numerator_df=n_tested,
        tail=tail,
        errors=errors,
        relabeling="permute" if options.relabeling == "permute" else "sign-flip",
        null_max_r=partial_r[:0],
        skew=shared_skew(residuals, model) if options.relabeling == "auto" else 0.0,
        inference=options.inference if options.n_permutations else "fdr",
        alpha=options.alpha,
    )
