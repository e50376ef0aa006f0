"""The memory and the time that a prediction will take."""

import time
from collections.abc import Sequence

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.connectome.evaluations import Evaluation
from nipype_power.methods.connectome.learners import LEARNERS
from nipype_power.methods.connectome.learners.cpm import MAX_PRODUCTS
from nipype_power.options.connectome import PredictionOptions

_BYTES_PER_EDGE_IN_TABLES = 300
_KERNELS_PER_FOLD, _SCORE_ARRAYS_PER_FOLD = 6, 8
_WARM_UP_SECONDS = 3


def working_gb(
    edges_gb: float, n_rows: int, options: PredictionOptions, num_threads: int, *, cuts_edges: bool
) -> float:
    """Estimate the peak memory, from the size of the edges in single precision.

    ``cuts_edges`` tells whether there are lesions or transfers, which copy most of the edges.
    """
    n_edges, extras = edges_gb * 2**30 / 4 / max(n_rows, 1), set(options.analyses) - {"none"}
    n_folds = n_rows if options.cv == "leave-one-out" else options.n_folds
    at_once = min(num_threads, n_folds)
    # Another state's edges, a lesion's, or the cut training sets that are in work.
    derived = max(cuts_edges or "frames" in extras, 0.6 * at_once * ("participants" in extras))
    n_scores = min(max(options.permutation_count, 1), LEARNERS[options.model].batch_size)
    # In doubles: all relabelings, and a batch of scores in each thread.
    n_bytes = 8 * n_rows * (options.permutation_count + at_once * _SCORE_ARRAYS_PER_FOLD * n_scores)
    # CPM keeps a transposed copy of the edges, and two more of each test fold's.
    for_cpm = 1 + 2 * at_once / n_folds
    if options.model == "cpm":
        derived += for_cpm
        n_bytes += 4 * int(min(n_edges * n_scores, MAX_PRODUCTS))
    elif extras & {"models", "robustness"}:
        derived = max(derived, for_cpm)
    if options.model == "ridge" or "models" in extras:
        n_bytes += round(at_once * ridge_gb(n_rows, n_edges) * 2**30)
    # The tables are written once the models' arrays are gone.
    return (1 + derived) * edges_gb + max(n_bytes, _BYTES_PER_EDGE_IN_TABLES * n_edges) / 2**30


def ridge_gb(n_rows: int, n_edges: float) -> float:
    """Estimate what ridge holds while it decomposes one training set."""
    return 8 * _KERNELS_PER_FOLD * n_rows * min(n_rows, n_edges) / 2**30


def cmep_seconds(evaluations: Sequence[Evaluation], edges: Array) -> float:
    """Estimate the CPU time of CMEP's evaluations, by timing one fit of the first to ``edges``."""
    plan = evaluations[0].plan
    learner = LEARNERS["cmep"](edges, plan.removed, plan.families, plan.options)
    folds = plan.folds(plan.score)
    for _ in range(2):  # the first fit includes loading the compiled code
        start = time.thread_time()
        learner.fitter(plan.score[:, None])(folds != folds[0])
        if (seconds := time.thread_time() - start) > _WARM_UP_SECONDS:
            break
    n_passes = sum(
        (evaluation.plan.options.permutation_count + 1)
        * evaluation.plan.options.n_repeats
        * (1 if evaluation.kept is None else float(evaluation.kept.mean()))
        for evaluation in evaluations
        if evaluation.plan.options.model == "cmep"
    )
    return seconds * len(np.unique(folds)) * n_passes
