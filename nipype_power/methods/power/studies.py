"""Simulated studies, tested as `fit_glm` tests real ones.

A simulated participant is one of a few noise maps with a random sign, plus the effect. So each map
that a test needs is a weighted sum of those maps, and a study of any size costs the same.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.confounds import orthonormal, unit_residuals
from nipype_power.methods.glm import CLEAR_EFFECT_FDR
from nipype_power.methods.glm_null import cluster_forming_r
from nipype_power.methods.glm_result import GLMResult, to_statistic
from nipype_power.methods.linear_model import GLMDesign
from nipype_power.methods.max_statistic import PartMaxima, directed
from nipype_power.methods.parallel import Progress, map_blocks, no_progress, slices
from nipype_power.methods.power.design import StudyDesign
from nipype_power.methods.resampling import generator
from nipype_power.methods.sandwich import ErrorModel, sandwich_errors
from nipype_power.methods.spatial.clusters import ClusterFinder
from nipype_power.methods.spatial.graph import Graph
from nipype_power.methods.spatial.tfce import Enhancer
from nipype_power.options.base import Tail
from nipype_power.options.power import PowerOptions

RELABELINGS_PER_STUDY = 4
"""The studies of one size pool their relabelings, which spares each a full test of its own."""

_STUDIES_AT_ONCE = 5
_SAMPLED_FEATURES = 300  # for what all features share: the robust errors, and the coupling


@dataclass(frozen=True)
class Detections:
    """What the studies of one sample size found. Only the effect's direction counts.

    Attributes
    ----------
    power, proportion_found : (tests, places) arrays
        How often some feature of a place was significant, and how much of it on average.
    by_feature : (features,) array
        How often each feature was significant under the planned test.
    """

    power: Array
    proportion_found: Array
    by_feature: Array


class _Study(NamedTuple):
    model: GLMDesign
    regressor: Array  # (participants,) multiplies the effect
    noise: Array  # (participants, noise maps) signs
    relabeled: Array  # (relabelings, contrasts, participants)


@dataclass(frozen=True)
class Simulator:
    """Runs studies of a design under every test that the space allows.

    Attributes
    ----------
    noise : (maps, features) array
        In single precision, with a mean square of 1 at each feature.
    graph : Graph or None
        The features' neighbors, without which there are no clusters and no TFCE.
    design, options : StudyDesign, PowerOptions
        The planned study.
    """

    noise: Array
    graph: Graph | None
    design: StudyDesign
    options: PowerOptions

    @property
    def tests(self) -> list[str]:
        """The names of the tests, the planned one first."""
        possible = ["voxel", "fdr"]
        if self.graph:
            possible += ["cluster", "tfce"] if self.options.cluster_p else ["tfce"]
        return sorted(possible, key=lambda test: test != self.options.inference)

    def run(
        self,
        ratios: Array,
        places: Sequence[Array],
        n: int,
        n_studies: int,
        *,
        planned_only: bool = False,
        seed: int,
        num_threads: int = 1,
        progress: Progress = no_progress,
    ) -> Detections:
        """Simulate studies of ``n`` participants.

        Parameters
        ----------
        ratios : (features,) array
            The true effect; see `StudyDesign`.
        places : sequence of arrays of int
            The features of each place.
        n, n_studies : int
            The participants of each study, and the number of studies.
        planned_only : bool
            Whether to skip the other tests.
        seed, num_threads, progress
            As in `power_from_effect`.
        """
        effect = ratios.astype(np.float32)
        tests = _Tests(self, n, self.tests[:1] if planned_only else self.tests)
        batches = [range(part.start, part.stop) for part in slices(n_studies, _STUDIES_AT_ONCE)]
        members, sizes = np.concatenate(places), np.array(list(map(len, places)))
        starts = np.cumsum(sizes) - sizes

        def relabel(batch: range) -> list[dict[str, Array]]:
            studies = [self._draw(n, index, seed) for index in batch]
            found = zip(studies, self._correlations(studies, effect, relabeled=True), strict=True)
            return [tests.largest(self._null_maps(study, r, effect)) for study, r in found]

        maxima = []
        for found in map_blocks(relabel, batches, num_threads=num_threads):
            maxima += found
            progress(0.7 * len(maxima) / n_studies)
        tests.pool(maxima)

        def detect(batch: range) -> Iterator[tuple[Array, Array]]:
            studies = [self._draw(n, index, seed) for index in batch]
            for study, r in zip(studies, self._correlations(studies, effect), strict=True):
                errors = self._errors(study, effect) if "fdr" in tests.names else None
                result = self._result(r[0], study.model, errors)
                passed = tests.significant(result) & (result.partial_r * effect > 0)
                yield np.add.reduceat(passed[:, members], starts, axis=1, dtype=int), passed[0]

        counts, by_feature = [], np.zeros(len(effect), dtype=np.float32)
        for batch in map_blocks(lambda own: list(detect(own)), batches, num_threads=num_threads):
            for in_places, passed in batch:
                counts.append(in_places)
                by_feature += passed
            progress(0.7 + 0.3 * len(counts) / n_studies)
        power = np.mean(np.array(counts) > 0, axis=0)
        return Detections(power, np.mean(counts, axis=0) / sizes, by_feature / n_studies)

    @property
    def tail(self) -> Tail:
        """The direction in which effects count."""
        return self.design.tested_tail(self.options.tail)

    @cached_property
    def _squares(self) -> Array:
        return np.square(self.noise)

    def _draw(self, n: int, index: int, seed: int) -> _Study:
        rng, n_maps = generator(seed, "simulated studies", n, index), len(self.noise)
        regressor, model = _planned_model(self.design, n, rng)
        # No noise map is used twice before all have been used once.
        used = rng.permutation(np.resize(rng.permutation(n_maps), n))
        signs = np.zeros((n, n_maps))
        signs[np.arange(n), used] = rng.choice([-1, 1], n)
        draws = model.relabel("auto", RELABELINGS_PER_STUDY, int(rng.integers(2**31)))
        return _Study(model, regressor, signs, draws.all())

    def _correlations(
        self, studies: Sequence[_Study], effect: Array, *, relabeled: bool = False
    ) -> Iterator[Array]:
        """Yield each study's (1 + relabelings, contrasts, features) partial correlations."""
        n_nuisance, n_tested = studies[0].model.nuisance.shape[1], self.design.numerator_df or 1
        columns = [
            np.vstack(
                [s.model.nuisance.T, s.model.directions.T, *(s.relabeled if relabeled else ())]
            )
            for s in studies
        ]
        weights = np.vstack([own @ s.noise for own, s in zip(columns, studies, strict=True)])
        products = np.split(weights.astype(np.float32) @ self.noise, len(studies))
        uses = np.array([np.abs(study.noise).sum(axis=0) for study in studies], dtype=np.float32)
        for study, own, sums, squares in zip(
            studies, columns, products, uses @ self._squares, strict=True
        ):
            fitted, tested = sums[: n_nuisance + n_tested], sums[n_nuisance:]
            squares -= np.einsum("kf,kf->f", fitted, fitted)
            tested += (own[n_nuisance:] @ study.regressor).astype(np.float32)[:, None] * effect
            total = squares.clip(min=0) + np.einsum("kf,kf->f", *[tested[:n_tested]] * 2)
            tested *= divide(np.float32(1), np.sqrt(total))
            yield tested.reshape(-1, n_tested, len(effect))

    def _sampled_residuals(self, study: _Study, effect: Array) -> Array:
        some = slice(None, None, max(1, len(effect) // _SAMPLED_FEATURES))
        values = study.noise @ self.noise[:, some] + np.outer(study.regressor, effect[some])
        return unit_residuals(values, study.model.nuisance)[0]

    def _errors(self, study: _Study, effect: Array) -> ErrorModel | None:
        model = study.model
        if not model.nuisance.size:  # the robust errors of a plain mean are Student's
            return None
        residuals = self._sampled_residuals(study, effect)
        errors = sandwich_errors(residuals, model.directions.T @ residuals, model)
        return ErrorModel(
            errors.inflation.mean(dtype=np.float32, keepdims=True), errors.df, errors.numerator_df
        )

    def _result(self, along: Array, model: GLMDesign, errors: ErrorModel | None) -> GLMResult:
        r = along[0] if len(along) == 1 else np.linalg.norm(along, axis=0)
        return GLMResult(
            partial_r=r,
            effect=r,
            df=model.df,
            numerator_df=len(along),
            tail=self.tail,
            errors=errors or ErrorModel(np.ones(1, dtype=np.float32), model.df, len(along)),
            relabeling="sign-flip",
            null_max_r=r[:0],
        )

    def _null_maps(self, study: _Study, r: Array, effect: Array) -> Array:
        """Return a study's (relabelings, features) correlations, with `fit_glm`'s refinements."""
        model, observed, null, coupling = study.model, r[0], r[1:], 0.0
        if model.nuisance.size:
            clear = self._result(observed, model, None).discoveries(CLEAR_EFFECT_FDR)
            own = observed[:, clear]
            without = null[..., clear] - np.float32(study.relabeled @ model.directions) @ own
            null[..., clear] = divide(without, np.sqrt((1 - (own**2).sum(axis=0)).clip(min=0)))
            coupling = model.coupling(self._sampled_residuals(study, 0 * effect))
        maps = null[:, 0] if len(observed) == 1 else np.linalg.norm(null, axis=1)
        return maps / np.sqrt(np.maximum(1 - coupling * maps**2, maps**2)) if coupling else maps


class _Tests:
    """The tests at one sample size: first their pooled null, then their verdicts."""

    def __init__(self, simulator: Simulator, n: int, names: list[str]) -> None:
        self.names, self._alpha, self._tail = names, simulator.options.alpha, simulator.tail
        self._df = int(simulator.design.df(n)), simulator.design.numerator_df or 1
        self._null: dict[str, Array] = {}
        self._critical: dict[str, Array] = {}
        if graph := simulator.graph:
            self._forming = cluster_forming_r(simulator.options.cluster_p, *self._df, self._tail)
            height = float(to_statistic(np.array(self._forming), *self._df))
            self._finder = ClusterFinder(graph, height)
            self._enhancer = Enhancer(graph, *self._df, self._tail)
            self._parts = graph.by_feature(range(len(graph.parts)))

    def largest(self, maps: Array) -> dict[str, Array]:
        heights = directed(maps, self._tail)
        found = {"voxel": heights.max(axis=1)[None]}
        if "cluster" in self.names:
            draws, features = np.divmod(np.flatnonzero(heights > self._forming), maps.shape[1])
            statistics = to_statistic(maps[draws, features], *self._df)
            found["cluster"] = self._finder.largest(len(maps), draws, features, statistics)
        if "tfce" in self.names:
            found["tfce"] = self._enhancer.largest(maps)
        return found

    def pool(self, maxima: Sequence[dict[str, Array]]) -> None:
        self._null = {name: np.concatenate([own[name] for own in maxima], -1) for name in maxima[0]}
        for name in self._null.keys() - {"cluster"}:
            null = PartMaxima(np.empty(0), np.empty(0), self._null[name]).joint_null
            critical = np.quantile(null, 1 - self._alpha, axis=1, method="higher")
            self._critical[name] = critical[self._parts] if len(critical) > 1 else critical

    def significant(self, result: GLMResult) -> Array:
        """Return which features pass each test, as (tests, features)."""
        heights = directed(result.partial_r, self._tail)
        passed = np.zeros((len(self.names), len(heights)), dtype=bool)
        for name, own in zip(self.names, passed, strict=True):
            if name == "fdr":
                own[result.discoveries(self._alpha)] = True
            elif name == "cluster":
                null = self._null[name]
                clusters = self._finder.clusters(result.statistic, heights > self._forming, null)
                own[:] = clusters.spread(clusters.p_mass) <= self._alpha
            elif name == "tfce":
                own[:] = np.abs(self._enhancer.whole_map(result.partial_r)) > self._critical[name]
            else:
                own[:] = heights > self._critical[name]
        return passed


def _planned_model(
    design: StudyDesign, n: int, rng: np.random.Generator
) -> tuple[Array, GLMDesign]:
    """Return what multiplies the effect in each participant, and the model that tests it."""
    constant: Array = np.ones((n, 1))
    covariates = rng.standard_normal((n, design.n_covariates))
    if design.name in ("one-sample", "paired"):
        regressor, tested = constant[:, 0], constant
        nuisance = orthonormal(covariates - covariates.mean(axis=0))
    else:
        nuisance = orthonormal(np.hstack([constant, covariates]))
        if design.numerator_df:
            groups = np.arange(n) % (design.numerator_df + 1)
            regressor, tested = groups / groups.std(), np.eye(groups.max() + 1)[groups, 1:]
        else:
            in_second = 1.0 * (np.arange(n) >= design.groups(n)[0])
            regressor = in_second if design.name == "two-sample" else rng.standard_normal(n)
            tested = regressor[:, None]
        tested = tested - nuisance @ (nuisance.T @ tested)
        tested = tested if tested.shape[1] == 1 else orthonormal(tested)
    return regressor, GLMDesign(tested, nuisance, np.zeros(n, dtype=int), np.arange(n))
