"""Where accuracy maps beat their own relabelings: in one participant, or on average in several."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.findings import Finding, group_findings
from nipype_power.methods.max_statistic import PartMaxima
from nipype_power.methods.parallel import map_blocks, slices
from nipype_power.methods.resampling import generator
from nipype_power.methods.spatial.clusters import ClusterFinder
from nipype_power.methods.spatial.graph import Graph
from nipype_power.methods.spatial.tfce import Enhancer
from nipype_power.options import RunOptions
from nipype_power.options.base import PermutationOptions
from nipype_power.options.keywords import with_keywords
from nipype_power.options.regression import Inference, InferenceOptions

MAPS_FOR_A_GROUP = 100
"""Relabelings of each participant that a group's null is combined from, at the most."""
_DRAWS, _DRAWS_FOR_FDR = 2000, 20_000  # FDR needs small uncorrected p values
_DRAWS_AT_ONCE = 50
_DF = 100  # any will do: it only turns z into the correlations that TFCE takes, and back
_ROUNDING = 1e-4  # of a z in single precision


@dataclass(frozen=True)
class InformationTest:
    """The test that nobody's data tell the classes apart. Arrays have a value for each center.

    Attributes
    ----------
    gain : array
        Mean balanced accuracy minus chance.
    z : array
        That mean, minus its mean under the null, in estimated standard deviations of the null.
    p_uncorrected, p_fwe, p_corrected : array
        The last is that of the chosen ``inference``.
    n_informative : array of int
        A lower bound on how many participants have the information there. The bounds of all
        centers hold together with probability 1 − alpha.
    findings : list of Finding
        Their effect size is the mean ``gain``.
    inference : str
        The test behind ``p_corrected`` and the findings.
    n_draws : int
        The group maps that make up the null.
    """

    gain: Array
    z: Array
    p_uncorrected: Array
    p_fwe: Array
    p_corrected: Array
    n_informative: Array
    findings: list[Finding]
    inference: Inference
    n_draws: int


@with_keywords(InferenceOptions)
def information_test(
    maps: Sequence[Array],
    chance: float,
    *,
    graph: Graph | None = None,
    inference: Inference = InferenceOptions.inference,
    cluster_p: float = InferenceOptions.cluster_p,
    alpha: float = PermutationOptions.alpha,
    n_draws: int | None = None,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
) -> InformationTest:
    """Test the mean accuracy against means of one map, drawn at random, of each participant.

    Without information, a participant's real map is just one among those of the relabelings, so
    it takes part in the draws. No classifier is fitted again.

    Parameters
    ----------
    maps : sequence of (1 + relabelings, centers) arrays
        For each participant, the balanced accuracies under the real labels and then the others.
    chance : float
        Mean balanced accuracy of guessing.
    graph : Graph, optional
        Which centers touch. Clusters and TFCE need it.
    inference, cluster_p
        See `InferenceOptions`.
    alpha : float
        The level of the findings, and of the bound on how many participants have information.
    n_draws : int, optional
        By default 2,000, or 20,000 for FDR. A single participant's are the relabelings.
    seed, num_threads
        See `RunOptions`.
    """
    _check_inference(InferenceOptions(inference=inference, cluster_p=cluster_p), graph)
    if len({own.shape[1] for own in maps}) > 1 or min(map(len, maps)) < 2:
        raise InputError("Each participant needs maps of the same centers, with relabelings.")
    sizes = np.array([len(own) for own in maps])
    starts = np.cumsum(sizes) - sizes
    # In C order whatever that of the maps, or else each block of draws would copy it.
    stack = np.concatenate(maps, out=np.empty((sizes.sum(), maps[0].shape[1]), dtype=np.float32))
    gain = stack[starts].mean(axis=0, dtype=np.float64) - chance
    _standardize(stack, starts)

    picks = np.arange(1, sizes[0])[:, None]
    if len(maps) > 1:
        count = n_draws or (_DRAWS_FOR_FDR if inference == "fdr" else _DRAWS)
        picks = starts + generator(seed, "group draws").integers(sizes, size=(count, len(sizes)))
    (z,) = _sum_rows(stack, starts[None])
    spatial = _SpatialTest(graph, inference, cluster_p)

    def summarize(draws: slice) -> tuple[Array, Array, Array]:
        null = _sum_rows(stack, picks[draws])
        return (null >= z - _ROUNDING).sum(axis=0), null.max(axis=1), spatial.largest(null)

    n_above, maxima, largest = np.zeros(len(z)), [], []
    blocks = slices(len(picks), _DRAWS_AT_ONCE)
    for above, highest, widest in map_blocks(summarize, blocks, num_threads=num_threads):
        n_above += above
        maxima.append(highest)
        largest.append(widest)
    p_uncorrected = (1 + n_above) / (1 + len(picks))
    p = p_fwe = PartMaxima(z, np.zeros(len(z), dtype=int), np.hstack(maxima)[None]).p_values
    if inference == "fdr":
        from scipy.stats import false_discovery_control

        p = false_discovery_control(p_uncorrected)
    elif inference != "voxel":
        p = spatial.p_values(z, np.concatenate(largest, axis=-1))
    own_p = np.array([(own >= own[0] - 1e-6).mean(axis=0) for own in maps])
    return InformationTest(
        gain=gain,
        z=z,
        p_uncorrected=p_uncorrected,
        p_fwe=p_fwe,
        p_corrected=p,
        n_informative=fewest_informative(own_p, alpha / len(z)),
        findings=group_findings(p, alpha, z.clip(0), gain, graph),
        inference=inference,
        n_draws=len(picks),
    )


def _standardize(stack: Array, starts: Array) -> None:
    """Standardize the maps in place, so that one of each participant adds up to a z."""
    variance = np.zeros(stack.shape[1])
    for own in np.split(stack, starts[1:]):
        own -= own.mean(axis=0, dtype=np.float64)
        variance += np.sort(own, axis=0)[:-1].var(axis=0)
    # Without the best map, an effect does not hide itself by widening its own null. The median
    # steadies a variance from few maps. Neither knows which map is real, so the test stays exact.
    stack *= divide(1, np.sqrt((variance + np.median(variance)) / 2))


def _check_inference(options: InferenceOptions, graph: Graph | None) -> None:
    """Refuse a test that cannot be run."""
    if options.inference in ("cluster", "tfce") and graph is None:
        raise InputError(f"--inference {options.inference} needs neighbors. Choose voxel or fdr.")
    if options.inference == "cluster" and not options.cluster_p:
        raise InputError("--inference cluster needs a --cluster-p above 0.")


def fewest_informative(p_values: Array, alpha: float) -> Array:
    """Return a lower confidence bound on how many participants have an effect.

    There are at least u if, without the u − 1 smallest, Fisher's combination is still significant.

    Parameters
    ----------
    p_values : (participants, ...) array
        Each participant's own p, such as at each center.
    alpha : float
        The chance that the bound is too high.

    Examples
    --------
    >>> int(fewest_informative(np.array([0.001, 0.001, 0.001, 0.4, 0.7]), 0.05))
    3
    """
    sums = np.cumsum(-np.log(np.sort(p_values, axis=0)[::-1]), axis=0)
    critical = special.gammainccinv(np.arange(1, len(sums) + 1), alpha)
    significant = (critical - 1e-9 <= sums.T).T  # a p of exactly alpha passes
    return np.logical_and.accumulate(significant[::-1]).sum(axis=0)


def _sum_rows(stack: Array, picks: Array) -> Array:
    """Add up, for each row of ``picks``, the rows of the stack that it lists."""
    ones = np.ones(picks.size, dtype=stack.dtype)
    starts = np.arange(0, picks.size + 1, picks.shape[1])
    return sparse.csr_array((ones, picks.ravel(), starts), (len(picks), len(stack))) @ stack


class _SpatialTest:
    """Cluster mass or TFCE of z maps, above 0. For any other inference it does nothing."""

    def __init__(self, graph: Graph | None, inference: Inference, cluster_p: float) -> None:
        self._threshold = -special.ndtri(cluster_p)
        self._finder = self._enhancer = None
        if graph and inference == "cluster":
            self._finder = ClusterFinder(graph, self._threshold)
        if graph and inference == "tfce":
            self._enhancer = Enhancer(graph, _DF, tail="positive")

    def largest(self, z: Array) -> Array:
        if self._finder:
            draws, centers = np.nonzero(z > self._threshold)
            return self._finder.largest(len(z), draws, centers, z[draws, centers])
        return self._enhancer.largest(_as_correlation(z)) if self._enhancer else np.empty(0)

    def p_values(self, z: Array, null: Array) -> Array:
        if self._finder:
            clusters = self._finder.clusters(z, z > self._threshold, null)
            return clusters.spread(clusters.p_mass)
        assert self._enhancer
        graph, enhanced = self._enhancer.graph, self._enhancer.whole_map(_as_correlation(z))
        parts = graph.by_feature(range(len(graph.parts)))
        return PartMaxima(enhanced, parts, null.astype(np.float32)).p_values


def _as_correlation(z: Array) -> Array:
    return z / np.sqrt(_DF + z**2)
