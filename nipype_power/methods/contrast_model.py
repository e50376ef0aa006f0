"""A contrast of cell means and slopes, as a linear model of each participant's values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.cell_curves import add_curves, curved_for_cells, curved_for_scores
from nipype_power.methods.cell_model import cell_regressors, check_rank, estimators
from nipype_power.methods.confounds import MIN_RESIDUAL_DF, complement, orthonormal
from nipype_power.methods.contrasts import Contrast, contrast_weights, first_term, split_title
from nipype_power.methods.factors import effect_weights, named_effect
from nipype_power.methods.layout import Layout
from nipype_power.methods.linear_model import GLMDesign
from nipype_power.methods.parallel import feature_slices

_ROUNDING = 1e-9


@dataclass(frozen=True)
class ContrastModel:
    """A contrast, as a linear model of each participant's combinations of the conditions.

    The participants' own means, and every other combination, thus stay out of the error.

    Attributes
    ----------
    layout : Layout
    weights : (parts, groups + slopes, conditions) array
        The slopes are those of the covariates, or else of each of ``by_group`` in each group.
    curved : tuple of int
        The covariates that `with_curves` has added terms for.
    by_group : tuple of int
        The covariates that have a slope in each group.
    combined : tuple of int
        The tested covariates that differ between a person's conditions. The layout holds their
        `score_weights` combination, so that the brain's change is set against the score's.
    leading_group : int
        The group that the contrast names first, which gives such a change its direction.
    n_families : int, optional
        See `GLMDesign`.
    """

    layout: Layout
    weights: Array
    curved: tuple[int, ...] = ()
    by_group: tuple[int, ...] = ()
    combined: tuple[int, ...] = ()
    leading_group: int = 0
    n_families: int | None = None

    @classmethod
    def of(cls, layout: Layout, contrast: Contrast, covariate_names: Sequence[str] = ()) -> Self:
        """Read a contrast of means and slopes, for everyone who has the conditions that it uses."""
        weights, separate, leading = _read(layout, contrast, covariate_names)
        by_group: tuple[int, ...] = ()
        if separate:
            blocks = np.split(weights, 1 + len(covariate_names), axis=1)
            by_group = tuple(index for index, block in enumerate(blocks[1:]) if block.any())
            weights = np.hstack([blocks[0], *(blocks[1 + index] for index in by_group)])
        complete = layout.complete_in(_is_used(weights))
        weights = weights[..., np.isin(layout.condition_names, complete.condition_names)]
        model = cls(
            complete,
            weights,
            by_group=by_group,
            leading_group=leading,
            n_families=layout.families.max() + 1,
        )._with_one_score_each(covariate_names)
        check_rank(model.layout)
        if by_group:
            model._check_own_slopes(covariate_names)
        return model

    def _with_one_score_each(self, names: Sequence[str]) -> Self:
        """Combine each tested covariate over the conditions, as the brain is."""
        covariates, used = self.layout.covariates.copy(), _is_used(self.weights)
        combined = [i for i in self.slopes if np.ptp(covariates[..., i], axis=0).any()]
        for index in combined.copy():
            scores = covariates[..., index]
            if used.sum() > 1 and not np.ptp(scores[used], axis=0).any():
                scores[:] = scores[used][0]
                combined.remove(index)
            elif self.combinations.shape[1] == 1:
                scores[:] = self.score_weights @ scores
            else:
                raise InputError(
                    f"'{names[index]}' differs between a participant's conditions, so its slope "
                    "needs one difference or mean of conditions, and this contrast has several. "
                    "Give each as a contrast of its own."
                )
        layout = replace(self.layout, covariates=covariates)
        return replace(self, layout=layout, combined=tuple(combined))

    def _check_own_slopes(self, names: Sequence[str]) -> None:
        flat = self.weights.reshape(len(self.weights), -1)
        lengths = np.linalg.norm(self.regressors, axis=0)
        recovered = flat @ estimators(self.regressors)[: flat.shape[1]] @ self.regressors
        recovered[:, : flat.shape[1]] -= flat
        scale = np.abs(divide(flat, lengths[: flat.shape[1]])).max()
        missed = np.abs(divide(recovered, lengths)).max() > 1e-6 * scale
        if missed or not scale or self.df < MIN_RESIDUAL_DF:
            raise InputError(
                f"A group has no slope on '{names[self.by_group[0]]}': it has too few participants,"
                " or the values are constant in it or follow from the confounds. Test the slope "
                "of the other groups alone."
            )

    @property
    def slopes(self) -> tuple[int, ...]:
        """The covariates whose slopes are tested."""
        named = self.weights[:, len(self.layout.group_names) :].any(axis=(0, 2))
        return self.by_group or tuple(np.flatnonzero(named).tolist())

    @property
    def score_weights(self) -> Array:
        """The (conditions,) weights of the one mean or difference whose slope is tested."""
        weights, n_groups = self.combinations[0, 0], len(self.layout.group_names)
        if self.by_group and abs(weights.sum()) < _ROUNDING:
            leaning = self.weights[0, n_groups + self.leading_group] @ weights
            weights = -weights if leaning < 0 else weights
        return weights / max(weights[weights > 0].sum(), -weights[weights < 0].sum())

    def __getitem__(self, people: Array) -> Self:
        return replace(self, layout=self.layout[people])

    @property
    def tests_slope(self) -> bool:
        """Whether a covariate has weight."""
        return bool(self.weights[:, len(self.layout.group_names) :].any())

    @cached_property
    def combinations(self) -> Array:
        """Orthonormal (groups, values, conditions) weights that give each person's values."""
        n_groups = len(self.layout.group_names)
        rows = self.weights.reshape(-1, self.weights.shape[2])
        shared = orthonormal(rows.T, scale=np.abs(rows).max()).T
        first = rows[np.abs(rows).max(axis=1) > _ROUNDING * np.abs(rows).max()][0]
        if len(shared) == 1 or len(self.weights) > 1 or self.tests_slope:
            return np.tile(_oriented(shared, first), (n_groups, 1, 1))
        own = np.where(rows[:n_groups].any(axis=1, keepdims=True), rows[:n_groups], first)
        return _oriented(own / np.linalg.norm(own, axis=1, keepdims=True), first)[:, None]

    @cached_property
    def group_weights(self) -> Array:
        """The (groups,) weights of a t contrast on the means of the people's values."""
        return np.sum(self.weights[0, : len(self.combinations)] * self.combinations[:, 0], axis=1)

    def values(self, features: Array) -> Array:
        """Combine the caller's rows into (values × people, features)."""
        layout, combinations = self.layout, self.combinations.astype(features.dtype)
        shape = (combinations.shape[1], layout.n_people, features.shape[1])
        values = np.empty(shape, dtype=features.dtype)
        for people, weights in zip(layout.group_slices, combinations, strict=True):
            for part in feature_slices(features):
                values[:, people, part] = np.tensordot(
                    weights, features[layout.rows[:, people], part], 1
                )
        return values.reshape(shape[0] * shape[1], shape[2])

    @cached_property
    def regressors(self) -> Array:
        """The model of the values, of shape (values × people, columns)."""
        full = cell_regressors(self.layout, self.by_group)
        combined = np.einsum("pvc,cpb->vpb", self.combinations[self.layout.groups], full)
        left = np.linalg.norm(combined, axis=(0, 1)) > _ROUNDING * np.linalg.norm(full, axis=(0, 1))
        return (combined * left).reshape(-1, full.shape[2])

    @cached_property
    def tested(self) -> Array:
        """The weights on the values that estimate a t contrast, or an orthonormal basis for F."""
        flat = self.weights.reshape(len(self.weights), -1)
        estimates = (flat @ estimators(self.regressors)[: flat.shape[1]]).T
        basis = orthonormal(estimates)
        return estimates[:, :1] if basis.shape[1] == 1 else basis

    @cached_property
    def nuisance(self) -> Array:
        """An orthonormal basis of the model without the contrast."""
        return complement(self.regressors, self.tested)

    @property
    def df(self) -> int:
        """Residual degrees of freedom."""
        return len(self.nuisance) - self.nuisance.shape[1] - self.tested.shape[1]

    @property
    def d_per_t(self) -> float:
        """The factor that turns t into Cohen's d."""
        if self.tested.shape[1] > 1 or self.tests_slope:
            return np.nan
        weights = self.group_weights
        side = max(weights[weights > 0].sum(), -weights[weights < 0].sum())
        return float(divide(np.linalg.norm(self.tested), side))

    @cached_property
    def linear_model(self) -> GLMDesign:
        """The model that `fit_glm` takes, for the `values`."""
        sites, families = self.layout.sites, self.layout.families
        return GLMDesign(self.tested, self.nuisance, sites, families, n_families=self.n_families)

    def with_curves(self) -> Self:
        """Add curve terms for each covariate on which the cells, or a tested score, depend so."""
        layout = self.layout
        is_tested = np.isin(np.arange(layout.covariates.shape[2]), self.slopes)
        others = replace(layout, covariates=layout.covariates * ~is_tested)
        candidates = curved_for_cells(others)
        if is_tested.any():
            scores = np.zeros((layout.rows.max() + 1, is_tested.sum()))
            scores[layout.rows] = layout.covariates[..., is_tested]
            candidates |= curved_for_scores(others, scores)
        wider, curved = add_curves(layout, candidates, check_rank)
        return replace(self, layout=wider, curved=curved)


def used_conditions(layout: Layout, contrast: Contrast, names: Sequence[str] = ()) -> list[str]:
    """Return the conditions that a participant needs for a contrast; ``names`` are covariates."""
    return np.array(layout.condition_names)[_is_used(_read(layout, contrast, names)[0])].tolist()


def _is_used(weights: Array) -> Array:
    """Tell which conditions have weight."""
    return np.abs(weights).max(axis=(0, 1)) > _ROUNDING * np.abs(weights).max()


def _oriented(combinations: Array, first: Array) -> Array:
    """Give a mean of conditions a positive sign, and a difference that of the first weights."""
    sums = combinations.sum(axis=1)
    leaning = np.where(np.abs(sums) > _ROUNDING, sums, combinations @ first)
    return combinations * np.where(leaning < 0, -1, 1)[:, None]


def _read(layout: Layout, contrast: Contrast, names: Sequence[str]) -> tuple[Array, bool, int]:
    """Return the weights, whether their slopes are each group's own, and the group named first."""
    n_groups, conditions = len(layout.group_names), layout.condition_names
    expression = split_title(contrast)[1] if isinstance(contrast, str) else ""
    factors = layout.factors
    named, covariate = named_effect(expression, factors, names)
    if named:
        cells = effect_weights(named, factors).reshape(-1, n_groups, len(conditions))
        if covariate is None:
            return cells, False, 0
        separate = factors[0] in named
        slopes = cells if separate else cells.sum(axis=1, keepdims=True)
        blocks = [slopes * (index == covariate) for index in range(len(names))]
        return np.hstack([0 * cells, *blocks]), separate, 0

    def labels(groups: Sequence[str]) -> list[tuple[str, ...]]:
        slopes = [(group, level, n) for n in names for group in groups for level in conditions]
        return [*((*cell, "") for cell in layout.cells), *slopes]

    try:
        weights = contrast_weights(contrast, labels([""]), only_by_name=names)
        return weights.reshape(len(weights), -1, len(conditions)), False, 0
    except InputError:
        if not any(layout.group_names) or ":" not in expression:
            raise
    # Only a contrast that common slopes cannot express gets a slope for each group.
    weights = contrast_weights(contrast, labels(layout.group_names), only_by_name=names)
    first = first_term(expression, labels(layout.group_names), only_by_name=names)
    leading = int(first.argmax()) // len(conditions) % n_groups
    return weights.reshape(len(weights), -1, len(conditions)), True, leading
