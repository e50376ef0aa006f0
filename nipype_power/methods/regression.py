"""Regression of every feature on a behavioral measure, with permutation inference."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.alignment import aligned
from nipype_power.methods.arrays import Array, as_matrix
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.glm import fit_glm
from nipype_power.methods.glm_result import GLMResult
from nipype_power.methods.jobs import Job
from nipype_power.methods.linear_model import GLMDesign
from nipype_power.methods.parallel import Progress, no_progress, single_threaded_blas
from nipype_power.methods.resampling import family_codes
from nipype_power.methods.spatial.graph import Graph
from nipype_power.options import RegressionOptions, RunOptions
from nipype_power.options.keywords import with_keywords


@with_keywords(RegressionOptions, but=["correct_across"])
@aligned
@single_threaded_blas()
def regress(
    brain: ArrayLike,
    behavior: ArrayLike,
    *,
    confounds: ArrayLike | None = None,
    sites: ArrayLike | None = None,
    families: ArrayLike | None = None,
    subset: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    graph: Graph | None = None,
    permutation_indices: ArrayLike | None = None,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    progress: Progress = no_progress,
    job: Job | None = None,
    **options: Any,
) -> GLMResult:
    """Regress each feature on one measure, an intercept and the confounds.

    Family-wise error is controlled by the maximum t under sign flips of the residuals.

    Parameters
    ----------
    brain : (participants, features) array
        One map a participant.
    behavior : (participants,) array
        The measure.
    confounds : (participants, columns) array, optional
        Numeric; code a categorical confound as indicator columns.
    sites : (participants,) array of labels, optional
        Site means are removed.
    families : (participants,) array of labels, optional
        Relatives may be correlated, and are relabeled together.
    subset : (participants,) array of bool, optional
        Those who have the measure; the others' ``behavior`` is ignored, and may be NaN. Everyone
        keeps their sign flips, so `correct_jointly` can join measures with different gaps.
    mask : (x, y, z) array of bool, optional
        Where the features lie, in C order. Adds clusters and random-field p values.
    graph : Graph, optional
        In place of a mask: the neighbors on a mesh or among edges, for clusters and TFCE.
    permutation_indices : (permutations, participants) array of int, optional
        Row orders of the design, to use in place of sign flips.
    seed, num_threads
        See `RunOptions`.
    progress : callable, optional
        Receives the proportion of the work that is done.
    job : Job, optional
        Shares the resamples with other processes; see `Job`.
    **options
        See `RegressionOptions`.

    Returns
    -------
    GLMResult
    """
    chosen = RegressionOptions(**options)
    RunOptions(seed=seed, num_threads=num_threads)
    features = as_matrix(brain, "brain")
    nuisance = Confounds.of(len(features), confounds, sites)
    family = family_codes(families, len(features))
    kept = _rows_of(subset, behavior, len(features))
    remake_values = None
    if kept is not None:
        remake_values = partial(np.compress, kept, features, axis=0)
        features, behavior, nuisance = features[kept], np.asarray(behavior)[kept], nuisance[kept]
    if chosen.curved_confounds:
        nuisance = nuisance.with_curves(behavior)
    score, length = nuisance.standardize_behavior(behavior)
    if score.shape[1] != 1:
        raise InputError(f"regress takes one measure, not {score.shape[1]}. Call it for each.")
    model = GLMDesign(
        score / length,
        nuisance.basis,
        nuisance.sites,
        family if kept is None else family[kept],
        permutation_indices=permutation_indices,
        n_families=family.max() + 1,
    )
    result = fit_glm(
        features,
        model,
        chosen,
        mask=mask,
        graph=graph,
        overwrite=kept is not None,
        remake_values=remake_values,
        seed=seed,
        num_threads=num_threads,
        progress=progress,
        job=job,
    )
    return replace(result, curved=nuisance.curved)


def _rows_of(subset: ArrayLike | None, behavior: ArrayLike, n_rows: int) -> Array | None:
    """Check a subset; None stands for everyone, whose maps need no copy."""
    if subset is None:
        return None
    kept = np.asarray(subset)
    if kept.dtype != bool or kept.shape != (n_rows,) or np.shape(behavior)[:1] != (n_rows,):
        raise InputError(f"subset needs {n_rows} values of True or False, and behavior as many.")
    return None if kept.all() else kept
