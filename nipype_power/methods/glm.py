"""The test of one effect at every feature, which regression and group contrasts share."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array
from nipype_power.methods.confounds import unit_residuals
from nipype_power.methods.glm_result import FittedModel, GLMResult, to_statistic
from nipype_power.methods.jobs import Job
from nipype_power.methods.linear_model import GLMDesign
from nipype_power.methods.max_statistic import PartMaxima, directed, extreme_correlations
from nipype_power.methods.parallel import Progress, feature_slices, fitting, no_progress, slices
from nipype_power.methods.random_fields import SearchVolume, estimate_fwhm
from nipype_power.methods.random_fields.lattice import as_mask
from nipype_power.methods.resampling import DRAWS_PER_BLOCK
from nipype_power.methods.sandwich import ErrorModel, sandwich_errors
from nipype_power.methods.skew import shared_skew
from nipype_power.methods.spatial.clusters import ClusterFinder
from nipype_power.methods.spatial.graph import Graph
from nipype_power.methods.spatial.tfce import Enhancer, tfce
from nipype_power.options import RegressionOptions
from nipype_power.options.base import Tail

CLEAR_EFFECT_FDR = 0.05
TFCE_MAP_BYTES = 2**27
"""The most that the relabeled maps of a TFCE test take at once."""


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
    test = _RelabelingTest(result, residuals, coupling, options.cluster_p, num_threads)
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


def cluster_forming_r(cluster_p: float, df: int, numerator_df: int, tail: Tail) -> float:
    """Return the partial correlation whose uncorrected p is ``cluster_p``."""
    sides = 1 if tail == "both" or numerator_df > 1 else 2
    return float(np.sqrt(1 - special.betaincinv(df / 2, numerator_df / 2, sides * cluster_p)))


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


class _Null(NamedTuple):
    """The largest value in the map under each of some relabelings.

    Attributes
    ----------
    r : (draws,) array
    clusters : (2, parts, draws) array
        Size and mass. Like ``tfce``, it has no draws if it is not tested.
    tfce : (parts, draws) array
    """

    r: Array
    clusters: Array
    tfce: Array


class _RelabelingTest:
    """Finds the null of the largest correlation, cluster and TFCE, in one pass over the draws."""

    def __init__(
        self,
        result: GLMResult,
        residuals: Array,
        coupling: float,
        cluster_p: float,
        num_threads: int,
    ) -> None:
        self._result, self._residuals = result, residuals
        self._coupling, self._num_threads = coupling, num_threads
        graph, df, n_tested, tail = result.graph, result.df, result.numerator_df, result.tail
        self._statistic = partial(to_statistic, df=df, numerator_df=n_tested)
        self._threshold = np.array(cluster_forming_r(cluster_p, df, n_tested, tail))
        self._finder, self._enhancer, self._maps = None, None, None
        if graph and cluster_p:
            self._finder = ClusterFinder(graph, float(self._statistic(self._threshold)))
        if graph and result.inference == "tfce":
            self._enhancer = Enhancer(graph, df, n_tested, tail)
            n_maps = np.clip(TFCE_MAP_BYTES // residuals[0].nbytes, 1, DRAWS_PER_BLOCK)
            self._maps = np.empty((n_maps, residuals.shape[1]), dtype=residuals.dtype)
        n_parts = len(graph.parts) if graph else 0
        self._empty = _Null(result.null_max_r, np.empty((2, n_parts, 0)), np.empty((n_parts, 0)))

    def null(self, blocks: Iterable[Array]) -> _Null:
        """Return the null for blocks of (draws, columns, rows) relabeled designs."""
        at_once = DRAWS_PER_BLOCK if self._maps is None else len(self._maps)
        return self._join(
            self._largest(block[rows]) for block in blocks for rows in slices(len(block), at_once)
        )

    def _join(self, nulls: Iterable[_Null]) -> _Null:
        return _Null(
            *(np.concatenate(own, axis=-1) for own in zip(self._empty, *nulls, strict=True))
        )

    def _refitted(self, r: Array, *, inverse: bool = False) -> Array:
        """Return a correlation as it would be if the nuisance were fitted again in its draw."""
        coupling = -self._coupling if inverse else self._coupling
        return r / np.sqrt(np.maximum(1 - coupling * r**2, r**2)) if coupling else r

    def _largest(self, designs: Array) -> _Null:
        columns, n_tested = designs.transpose(1, 0, 2), self._result.numerator_df
        maps = None if self._maps is None else self._maps[: len(designs)]
        threshold = float(self._refitted(self._threshold, inverse=True))
        found = extreme_correlations(
            columns[:n_tested],
            self._residuals,
            nuisance=columns[n_tested:],
            tail=self._result.tail,
            threshold=threshold if self._finder else None,
            out=maps,
            num_threads=self._num_threads,
        )
        _, clusters, enhanced = self._empty
        if self._finder:
            statistics = self._statistic(self._refitted(found.values))
            clusters = self._finder.largest(len(designs), found.draws, found.features, statistics)
        if self._enhancer and maps is not None:
            enhanced = self._enhancer.largest(maps, self._coupling, self._num_threads)
        return _Null(self._refitted(found.maxima), clusters, enhanced)

    def conclude(self, nulls: Iterable[_Null]) -> GLMResult:
        """Return the result with its tests against these nulls."""
        null = self._join(nulls)
        result = replace(self._result, null_max_r=null.r)
        observed, graph = result.tested_r, result.graph
        if self._finder:
            passed = directed(observed, result.tail) > self._threshold
            clusters = self._finder.clusters(self._statistic(observed), passed, null.clusters)
            result = replace(result, clusters=clusters)
        if self._enhancer and graph:
            parts = graph.by_feature(range(len(graph.parts)))
            test = PartMaxima(np.abs(self._enhancer.whole_map(observed)), parts, null.tfce)
            heights = self._enhancer.heights(to_statistic(observed, result.df))
            result = replace(result, tfce=tfce(heights, graph, result.tail), tfce_test=test)
        return result
