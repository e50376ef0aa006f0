"""The linear model of a design: a mean for each cell, adjusted for covariates and sites."""

from collections.abc import Sequence

import numpy as np

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.confounds import MIN_RESIDUAL_DF, orthonormal
from nipype_power.methods.layout import Layout


def cell_regressors(layout: Layout, by_group: Sequence[int] = ()) -> Array:
    """Return the model's regressors, of shape (conditions, people, columns).

    The columns are each group's mean, then each covariate's slope, then each site's offset, all
    once for every condition. Covariates and sites are centered, so that the cell means are those
    of an average participant. Last comes one slope for each covariate that varies within people.
    The covariates ``by_group`` get a slope in each group, and these follow the groups' means.
    """
    between, within = _split_covariates(layout)
    members, shared = np.hsplit(between, [len(layout.group_names)])
    own = [members * shared[:, [index]] for index in by_group]
    between = np.hstack([members, *own, np.delete(shared, list(by_group), axis=1)])
    n_conditions = len(layout.rows)
    crossed = np.einsum("pb,cd->cpbd", between, np.eye(n_conditions))
    return np.concatenate([crossed.reshape(n_conditions, layout.n_people, -1), within], axis=2)


def _split_covariates(layout: Layout) -> tuple[Array, Array]:
    means = layout.covariates.mean(axis=0)
    person = np.hstack([means, layout.sites[:, None] == np.unique(layout.sites)[1:]])
    person = (person - person.mean(axis=0)) * (np.ptp(person, axis=0) > 0)
    members = layout.groups[:, None] == np.arange(len(layout.group_names))
    varying = np.ptp(layout.covariates, axis=0).any(axis=0)
    return np.hstack([members, person]), (layout.covariates - means)[..., varying]


def estimators(regressors: Array) -> Array:
    """Return the (columns, rows) weights that give the coefficients, whatever their units."""
    lengths = np.linalg.norm(regressors, axis=0)
    return divide(np.linalg.pinv(divide(regressors, lengths), rcond=1e-9), lengths[:, None])


def check_rank(layout: Layout) -> None:
    """Raise `InputError`, with the cause, unless each cell mean can be estimated and tested."""
    between, within = _split_covariates(layout)
    n_groups, n_covariates = len(layout.group_names), layout.covariates.shape[2]
    needed = between.shape[1] + within.shape[2] + MIN_RESIDUAL_DF
    if layout.n_people < needed:
        raise InputError(
            f"{layout.n_people} participants are too few: this model needs at least {needed}. "
            "Add participants or name fewer confounds."
        )
    by_condition = (within - within.mean(axis=1, keepdims=True)).reshape(layout.rows.size, -1)
    within_rank = orthonormal(by_condition, scale=np.linalg.norm(within, axis=(0, 1))).shape[1]
    if within_rank < within.shape[2]:
        cause = "a confound is determined by the condition"
    elif orthonormal(between[:, : n_groups + n_covariates]).shape[1] < n_groups + n_covariates:
        cause = "a confound is constant, or determined by the groups and the other confounds"
    elif orthonormal(between).shape[1] < between.shape[1]:
        cause = "the sites cannot be told from the groups and confounds"
    else:
        return
    raise InputError(f"The design is not of full rank: {cause}. Leave one of them out.")
