"""Who trains, who is tested and how the score is relabeled: all that does not involve the edges."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, as_codes, as_matrix
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.connectome.null import NullScores
from nipype_power.methods.folds import (
    balancing_strata,
    make_folds,
    refuse_split_families,
    subsample,
)
from nipype_power.methods.resampling import family_codes, generator, permutations
from nipype_power.options.connectome import ValidationOptions

MIN_TRAINING_ROWS = 5
"""Beyond those that the confounds use up."""


@dataclass(frozen=True)
class Plan:
    """One design of cross-validation, which any edges of the same participants can be put through.

    Attributes
    ----------
    score : (rows,) array
    confounds : Confounds
        With any curves, and with the sites even if they are held out.
    families : (rows,) array of int
        Numbered in ``order``.
    order : (rows,) array of int
        The order in which random draws see the rows.
    strata, given_folds : (rows,) arrays of int, optional
    options : ValidationOptions
    seed : int
    permutation_indices : (permutations, rows) array of int, optional
    training_size : int, optional
        Cut each training set to this many rows.
    first_repeat : int
        The number of the first division into folds.
    cases : (rows,) array of bool, optional
        If the score has two values that stand for classes: who is a case.
    common_scale : bool
        Whether ridge may be a `CommonScaleRidgeLearner`.
    """

    score: Array
    confounds: Confounds
    families: Array
    order: Array
    strata: Array | None
    given_folds: Array | None
    options: ValidationOptions
    seed: int
    permutation_indices: Array | None = None
    training_size: int | None = None
    first_repeat: int = 0
    cases: Array | None = None
    common_scale: bool = False

    @classmethod
    def of(
        cls,
        behavior: ArrayLike,
        options: ValidationOptions,
        *,
        seed: int,
        confounds: ArrayLike | None = None,
        sites: ArrayLike | None = None,
        families: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        fold_labels: ArrayLike | None = None,
        permutation_indices: ArrayLike | None = None,
        order: Array | None = None,
        cases: Array | None = None,
    ) -> Self:
        """Check a caller's arrays. Without an ``order``, random draws depend on the row order."""
        score = as_score(behavior)
        n_rows = len(score)
        nuisance = Confounds.of(n_rows, confounds, sites)
        nuisance.standardize_behavior(score)
        if options.curved_confounds:
            nuisance = nuisance.with_curves(score)
        order = np.arange(n_rows) if order is None else order
        plan = cls(
            score,
            nuisance,
            number_families(families, order),
            order,
            as_codes(strata, "strata", n_rows=n_rows),
            as_codes(fold_labels, "folds", n_rows=n_rows),
            options,
            seed,
            cases=cases,
        )
        plan._check_folds()
        plan._check_classes()
        if permutation_indices is None:
            return plan
        if options.relabeling == "sign-flip":
            raise InputError('permutation_indices cannot flip signs. Leave relabeling at "auto".')
        given = permutations(n_rows, 0, seed=seed, indices=permutation_indices).all()
        plan = plan.with_options(n_permutations=len(given), relabeling="permute")
        return replace(plan, permutation_indices=given)

    def _check_folds(self) -> None:
        if self.options.cv == "site" and not self.confounds.sites.any():
            raise InputError("Holding out sites needs at least two. Name their column with --site.")
        if self.options.n_repeats > 1 and not self.is_random:
            raise InputError("These folds are the same every time. Leave the repeats at 1.")
        folds = self.folds(self.score)
        refuse_split_families(folds, self.families)
        smallest = len(folds) - np.bincount(folds).max()
        if smallest < (needed := self.removed.rank + MIN_TRAINING_ROWS - 1):
            raise InputError(
                f"A training set has {smallest} participants, and this model needs at least "
                f"{needed}. Use more folds or participants, or name fewer confounds."
            )

    def _check_classes(self) -> None:
        if self.cases is None:
            return
        folds = self.folds(self.score)
        if any(len(np.unique(folds[own])) < 2 for own in (self.cases, ~self.cases)):
            raise InputError(
                "One test fold holds a whole class, so its training set has none to learn from. "
                "Each class must be in at least two families, and two sites if those are held out."
            )

    @property
    def direction(self) -> int:
        """1, or -1 if the cases have the lower of the score's two values."""
        return 1 if self.cases is None or self.cases[self.score.argmax()] else -1

    def with_options(self, **changes: Any) -> Self:
        """Return the plan with some options changed."""
        return replace(self, options=replace(self.options, **changes))

    def draws(self, count: int, training_size: int | None = None) -> list[Self]:
        """Return plans without permutations, each with folds and training sets of its own."""
        single = self.with_options(n_permutations=0, n_repeats=1)
        return [
            replace(single, first_repeat=draw, training_size=training_size) for draw in range(count)
        ]

    @cached_property
    def full_training_size(self) -> int:
        """The mean size of an uncut training set."""
        folds = self.folds(self.score)
        return round(len(folds) * (1 - 1 / len(np.unique(folds))))

    @property
    def min_training_size(self) -> int:
        """The smallest cut training set that can fit the confounds, and hold two families."""
        largest_family = int(np.bincount(self.families).max())
        return max(self.removed.rank + MIN_TRAINING_ROWS, 3 * largest_family)

    @property
    def is_random(self) -> bool:
        """Whether another repeat has other folds."""
        units = self.confounds.sites if self.options.cv == "site" else self.families
        fixed = self.given_folds is not None or self.options.cv == "leave-one-out"
        return not fixed and bool(units.max() >= self.options.n_folds)

    @property
    def folds_follow_score(self) -> bool:
        """Whether a relabeled score needs folds of its own."""
        return self.given_folds is None and self.options.cv == "stratified"

    @property
    def repeats(self) -> range:
        """The numbers of the divisions into folds."""
        return range(self.first_repeat, self.first_repeat + self.options.n_repeats)

    @cached_property
    def removed(self) -> Confounds:
        """What each training set estimates. That cannot be the mean of a site that is held out."""
        if self.options.cv == "site":
            return Confounds.of(len(self.score), self.confounds.columns)
        return self.confounds

    def folds(self, score: Array, repeat: int = 0) -> Array:
        """Return each row's test fold."""
        if self.given_folds is not None:
            return self.given_folds
        scheme, n_folds, sites = self.options.cv, self.options.n_folds, self.confounds.sites
        if scheme == "leave-one-out":
            return self.families
        if scheme == "site":
            return make_folds(len(score), n_folds, seed=self.seed, families=sites, repeat=repeat)
        families = self.families[self.order]
        strata = (sites if self.strata is None else self.strata)[self.order]
        if scheme == "stratified":
            strata = balancing_strata(score[self.order], families, strata, n_folds)
        return make_folds(
            len(score), n_folds, seed=self.seed, strata=strata, families=families, repeat=repeat
        )[np.argsort(self.order)]

    def training(self, folds: Array, fold: int, repeat: int) -> Array:
        """Return which rows train one fold's model."""
        training = folds != fold
        if self.training_size is not None:
            rows = self.order[training[self.order]]
            rng = generator(self.seed, "training sets", repeat, fold, self.training_size)
            sites = self.confounds.sites[rows]
            training[rows] = subsample(self.training_size, self.families[rows], sites, rng)
        return training

    @cached_property
    def null_scores(self) -> NullScores:
        """The scores that the whole analysis is run on again."""
        if self.permutation_indices is not None:
            return NullScores(self.score, self.confounds, "permute", self.permutation_indices)
        return NullScores.draw(
            self.score,
            self.confounds,
            self.families,
            self.options.relabeling,
            self.options.permutation_count,
            seed=self.seed,
            order=self.order,
        )


def as_score(behavior: ArrayLike, n_rows: int | None = None) -> Array:
    """Return a caller's one measure as a vector in double precision."""
    scores = as_matrix(behavior, "behavior", n_rows=n_rows)
    if scores.shape[1] != 1:
        raise InputError(f"A model predicts one measure, not {scores.shape[1]}. Fit one for each.")
    return scores[:, 0].astype(np.float64)


def order_by_content(edges: Array, score: Array) -> Array:
    """Return an order of the rows that depends on what they hold, and not on where they are."""
    some_edges = edges[:, :: -(-edges.shape[1] // 64)]
    return np.lexsort((score, *some_edges.T, edges.sum(axis=1, dtype=np.float64)))


def number_families(families: ArrayLike | None, order: Array) -> Array:
    """Return each row's family, numbered by where its first member comes in ``order``."""
    codes = family_codes(families, len(order))
    first_places = np.unique(codes[order], return_index=True)[1]
    return np.argsort(np.argsort(first_places))[codes]
