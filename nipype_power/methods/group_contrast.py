"""t and F contrasts between conditions and groups, at every feature."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.alignment import aligned
from nipype_power.methods.arrays import Array, as_matrix
from nipype_power.methods.contrast_model import ContrastModel
from nipype_power.methods.contrasts import MEAN, Contrast
from nipype_power.methods.factors import Factors
from nipype_power.methods.glm import fit_glm
from nipype_power.methods.glm_result import GLMResult
from nipype_power.methods.jobs import Job
from nipype_power.methods.layout import Layout
from nipype_power.methods.parallel import Progress, no_progress, single_threaded_blas
from nipype_power.methods.spatial.graph import Graph
from nipype_power.options import RunOptions
from nipype_power.options.keywords import with_keywords
from nipype_power.options.regression import ContrastOptions


@dataclass(frozen=True, kw_only=True)
class ContrastResult(GLMResult):
    """Adds the standardized effect.

    Attributes
    ----------
    cohens_d : (features,) array
        The effect over the residual standard deviation of the participants' contrast values. NaN
        for F and for a slope.
    rows : (conditions, participants) array of int
        The rows of those who had the conditions that the contrast uses.
    """

    cohens_d: Array
    rows: Array

    @property
    def effect_size(self) -> Array:
        """Cohen's d; for F and for a slope, the partial correlation."""
        return self.cohens_d if self.effect_size_type == "d" else self.partial_r

    @property
    def effect_size_type(self) -> str:  # noqa: D102
        return super().effect_size_type if np.isnan(self.cohens_d[0]) else "d"


@with_keywords(ContrastOptions, but=["correct_across"])
@aligned
@single_threaded_blas()
def group_contrast(
    brain: ArrayLike,
    contrast: Contrast = MEAN,
    *,
    participants: ArrayLike | None = None,
    conditions: Factors | None = None,
    groups: Factors | None = None,
    confounds: ArrayLike | None = None,
    confound_names: Sequence[str] = (),
    sites: ArrayLike | None = None,
    families: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    graph: Graph | None = None,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    progress: Progress = no_progress,
    job: Job | None = None,
    **options: Any,
) -> ContrastResult:
    """Test a contrast of cell means at each feature: one-sample, paired, two-sample, t or F.

    Parameters
    ----------
    brain : (rows, features) array
        One row for each participant and condition, in any order. Whoever lacks a condition
        that the contrast uses is left out.
    contrast : str or array
        Such as ``"mean"``, ``"heat - warmth"``, ``"young - old"`` or, for F, ``"a - b; b - c"``.
        Weights follow the sorted groups, and within each the sorted conditions.
    participants : (rows,) array of labels, optional
        Whose each row is. Needed if there are conditions.
    conditions, groups : (rows,) arrays of labels, or dicts of them, optional
        A dict names its factors, which are crossed. A contrast may then be a main effect or an
        interaction, such as ``"modality"`` or ``"modality:level"``.
    confounds : (rows, columns) array, optional
        Numeric covariates. They are centered, so the means are those of an average participant.
    confound_names : sequence of str
        Let a contrast test slopes, as in ``"age"`` or ``"autism:age - control:age"``. If a score
        differs between conditions, ``"post:score - pre:score"`` tests change against change.
    sites, families, mask, graph
        As in `regress`, with a site and a family for each row.
    seed, num_threads
        See `RunOptions`.
    progress : callable, optional
        Receives the proportion of the work that is done.
    job : Job, optional
        Shares the resamples with other processes; see `Job`.
    **options
        See `ContrastOptions`.

    Returns
    -------
    ContrastResult
    """
    chosen = ContrastOptions(**options)
    RunOptions(seed=seed, num_threads=num_threads)
    features = as_matrix(brain, "brain")
    labels = (participants, conditions, groups, confounds, sites, families)
    layout = Layout.of(len(features), *labels, gaps=True)
    if len(confound_names) not in (0, layout.covariates.shape[2]):
        raise InputError("Give one of confound_names for each column of confounds.")
    model = ContrastModel.of(layout, contrast, confound_names)
    if chosen.curved_confounds:
        model = model.with_curves()
    result = fit_glm(
        model.values(features),
        model.linear_model,
        chosen,
        mask=mask,
        graph=graph,
        overwrite=True,
        remake_values=partial(model.values, features),
        seed=seed,
        num_threads=num_threads,
        progress=progress,
        job=job,
    )
    shared = vars(replace(result, curved=model.curved))
    return ContrastResult(**shared, cohens_d=result.t * model.d_per_t, rows=model.layout.rows)
