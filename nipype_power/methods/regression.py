"""Regression of every feature on a behavioral measure, with permutation inference."""

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.arrays import as_matrix
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.glm import GLMResult, fit_glm
from nipype_power.methods.parallel import Progress, no_progress, single_threaded_blas
from nipype_power.methods.resampling import permutations
from nipype_power.options import RegressionOptions, RunOptions
from nipype_power.options.base import Tail
from nipype_power.options.regression import Neighbors


@single_threaded_blas()
def regress(
    brain: ArrayLike,
    behavior: ArrayLike,
    *,
    confounds: ArrayLike | None = None,
    sites: ArrayLike | None = None,
    families: ArrayLike | None = None,
    n_permutations: int = RegressionOptions.n_permutations,
    tail: Tail = RegressionOptions.tail,
    mask: ArrayLike | None = None,
    cluster_p: float = RegressionOptions.cluster_p,
    neighbors: Neighbors = RegressionOptions.neighbors,
    permutation_indices: ArrayLike | None = None,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    progress: Progress = no_progress,
) -> GLMResult:
    """Regress each feature on one measure, an intercept and the confounds.

    Family-wise error is controlled by the maximum t of Freedman-Lane permutations.

    Parameters
    ----------
    brain : (participants, features) array
    behavior : (participants,) array
    confounds : (participants, columns) array, optional
        Numeric; code a categorical confound as indicator columns.
    sites : (participants,) array of labels, optional
        Site means are removed, and permutations stay within a site.
    families : (participants,) array of labels, optional
        Permutations move whole families.
    mask : (x, y, z) array of bool, optional
        Where the features lie, in C order. Adds clusters and random-field p values.
    n_permutations, tail, cluster_p, neighbors
        See `RegressionOptions`.
    permutation_indices : (permutations, participants) array of int, optional
        Row orders of the design, to use in place of random ones.
    seed, num_threads
        See `RunOptions`.
    progress : callable, optional
        Receives the share of the work that is done.

    Returns
    -------
    GLMResult
    """
    options = RegressionOptions(
        n_permutations=n_permutations, tail=tail, cluster_p=cluster_p, neighbors=neighbors
    )
    RunOptions(seed=seed, num_threads=num_threads)
    features = as_matrix(brain, "brain")
    n_rows = len(features)
    model = Confounds.of(n_rows, confounds, sites)
    score, length = model.standardize_behavior(behavior)
    if score.shape[1] != 1:
        raise InputError(f"regress takes one measure, not {score.shape[1]}. Call it for each.")
    orders = permutations(
        n_rows,
        n_permutations,
        seed=seed,
        sites=sites,
        families=families,
        indices=permutation_indices,
    )
    # Our own permutations leave the site means in place, so these need no refitting.
    moved = np.hstack([score, model.column_basis if permutation_indices is None else model.basis])
    return fit_glm(
        *model.standardize(features),
        score / length,
        orders.then(lambda order: moved[order].transpose(0, 2, 1)),
        df=n_rows - model.rank - 1,
        options=options,
        mask=mask,
        num_threads=num_threads,
        progress=progress,
    )
