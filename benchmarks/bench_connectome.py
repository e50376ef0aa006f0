"""CPM beside cccpm, and CMEP beside a tuned scikit-learn script.

cccpm needs PyTorch, so it is optional: ``pip install torch cccpm==0.7.1``.
"""

import importlib.util
import logging
import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.linear_model import ElasticNetCV
from sklearn.model_selection import PredefinedSplit

from benchmarks.timing import Row, cpu_seconds
from nipype_power.methods.connectome import cmep, connectivity, cpm, fisher_z, to_matrix
from nipype_power.methods.connectome.learners.elastic_net import ALPHAS, L1_RATIOS
from nipype_power.simulate.timeseries import draw_scans

N_PEOPLE, N_NODES = 263, 114
SHAPE = f"{N_PEOPLE} people × {N_NODES} nodes, 10 folds"


def compare() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    ability, error, age = rng.standard_normal((3, N_PEOPLE))
    scans = draw_scans(0.3 + 0.1 * ability, 0.1 * age, N_NODES, 400, rng)
    edges = np.array([fisher_z(connectivity(scan)) for scan in scans])
    score, folds = ability + error, np.arange(N_PEOPLE) % 10
    for units, scale in (("z scores", 1 / score.std()), ("IQ points", 15 / score.std())):
        ours = partial(cmep, edges, scale * score, folds=folds, variant="published")
        shuffled = scale * rng.permutation(score)
        yield Row(
            f"Published CMEP, {SHAPE}, {units}, one permutation",
            cpu_seconds(partial(ours, n_permutations=9), repeats=2) / 10,
            "matrix products and `ElasticNetCV`",
            cpu_seconds(partial(_scikit_learn_cmep, edges, shuffled, folds), repeats=2),
        )
    if importlib.util.find_spec("cccpm"):
        core, whole = _time_cccpm(edges, score, folds)
        for dtype in ("float32", "float64"):  # cccpm computes in single precision either way
            task = f"CPM, {SHAPE}, 1000 permutations, {dtype}"
            ours = partial(cpm, edges.astype(dtype), score, folds=folds, n_permutations=1000)
            seconds = cpu_seconds(ours)
            yield Row(task, seconds, "cccpm's core", core)
            yield Row(task, seconds, "cccpm's `run()`", whole)


def _scikit_learn_cmep(edges: np.ndarray, score: np.ndarray, folds: np.ndarray) -> None:
    first, second = np.triu_indices(N_NODES, 1)
    for fold in np.unique(folds):
        train = folds != fold
        vectors = np.linalg.eigh(to_matrix(((score - score[train].mean()) * train) @ edges))[1]
        features = edges @ (2 * vectors[first] * vectors[second])
        net = ElasticNetCV(l1_ratio=L1_RATIOS, alphas=ALPHAS, cv=5, max_iter=10_000)
        net.fit(features[train], score[train]).predict(features[~train])


def _time_cccpm(edges: np.ndarray, score: np.ndarray, folds: np.ndarray) -> tuple[float, float]:
    import torch
    from cccpm import CPMAnalysis, PThreshold, UnivariateEdgeSelection

    torch.set_num_threads(1)
    logging.disable(logging.INFO)
    core = []

    class Timed(CPMAnalysis):
        def _single_run(self, *arguments: object, **named: object) -> None:
            run = partial(super()._single_run, *arguments, **named)
            core.append(cpu_seconds(run, repeats=1))

    selection = UnivariateEdgeSelection(
        selection_statistic="pearson",
        edge_selection=[PThreshold(threshold=[0.01], correction=[None])],
    )
    with tempfile.TemporaryDirectory() as folder:
        analysis = Timed(
            folder,
            task_type="regression",
            cv=PredefinedSplit(folds),
            n_permutations=1000,
            edge_selection=selection,
        )
        whole = cpu_seconds(partial(analysis.run, X=edges, y=score), repeats=1)
    return sum(core), whole
