"""Classes, runs and folds of a decoding study."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError, name_some
from nipype_power.methods.arrays import Array, as_codes
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.folds import refuse_split_families, training_sets
from nipype_power.methods.resampling import group_rows


@dataclass(frozen=True)
class Scheme:
    """How volumes are cross-validated. All but ``classes`` hold one code a volume, from 0 up.

    Attributes
    ----------
    classes : (classes,) array
        The distinct labels, sorted.
    labels, runs : (volumes,) array of int
    folds : (volumes,) array of int
        The session, or the run if there is only one session.
    blocks : (volumes,) array of int
        Volumes that keep a common label in a permutation.
    families : (volumes,) array of int, optional
        Relatives, whose runs trade labels, and are resampled, together.
    confounds : Confounds, optional
        What is removed from the features, as fitted on each training set.
    only_fold : int, optional
        Confines `training` to one fold.
    """

    classes: Array
    labels: Array
    runs: Array
    folds: Array
    blocks: Array
    families: Array | None = None
    confounds: Confounds | None = None
    only_fold: int | None = None

    @classmethod
    def of(
        cls,
        n_rows: int,
        labels: ArrayLike,
        runs: ArrayLike,
        sessions: ArrayLike | None = None,
        blocks: ArrayLike | None = None,
        families: ArrayLike | None = None,
        confounds: ArrayLike | None = None,
    ) -> Self:
        """Check a caller's arrays. By default a block is a stretch of one label within a run."""
        label = _nested_codes(n_rows, labels=labels)
        session = _nested_codes(n_rows, sessions=sessions)
        run = _nested_codes(n_rows, runs=runs, sessions=sessions)
        if blocks is None:
            order = np.argsort(run, kind="stable")
            blocks = np.cumsum(np.diff(label[order], prepend=0) != 0)[np.argsort(order)]
        block = _nested_codes(n_rows, runs=run, blocks=blocks, labels=label)
        folds = session if session.any() else run
        family = as_codes(families, "families", n_rows=n_rows)
        if family is not None:
            refuse_split_families(folds, family)
        scheme = cls(np.unique(np.asarray(labels)), label, run, folds, block, family)
        scheme._check("session" if session.any() else "run")
        if confounds is None:
            return scheme
        memberships = 1.0 * (label[:, None] == np.arange(1, scheme.n_classes))
        return replace(scheme, confounds=Confounds.of(n_rows, confounds).with_curves(memberships))

    def _check(self, unit: str) -> None:
        if self.n_classes < 2:
            raise InputError(f"All volumes have the label {self.classes[0]}. Give two classes.")
        if not self.folds.any():
            raise InputError(
                "A single run cannot be cross-validated: its volumes are not independent. "
                "Give at least two runs."
            )
        present = np.zeros((self.n_classes, self.folds.max() + 1), dtype=bool)
        present[self.labels, self.folds] = True
        if len(lonely := self.classes[present.sum(axis=1) < 2]):
            raise InputError(
                f"Class {name_some(lonely)} occurs in one {unit} only, so it is missing from the "
                f"training data of that fold. Add {unit}s, or leave the class out."
            )

    def restrict(self, rows: Array) -> "Scheme":
        """Return the scheme of some volumes that hold every class; they may be of a single run."""

        def renumbered(codes: Array) -> Array:
            return np.unique(codes[rows], return_inverse=True)[1]

        families = None if self.families is None else renumbered(self.families)
        runs, folds, blocks = map(renumbered, (self.runs, self.folds, self.blocks))
        return Scheme(self.classes, self.labels[rows], runs, folds, blocks, families)

    def require_repeats(self, what: str, alternative: str) -> None:
        """Refuse folds in which no class repeats, since they give no within-class variance."""
        if self.training.sum(axis=1).min() <= self.n_classes:
            raise InputError(
                f"{what} needs two training runs in every fold, to tell signal from noise. "
                f"Add runs, or {alternative}."
            )

    def can_train(self, training: Array) -> bool:
        """Tell whether some volumes hold every class, and a repeat of one."""
        counts = np.bincount(self.labels[training], minlength=self.n_classes)
        return bool(counts.all() and counts.max() > 1)

    def labels_vary_within(self, groups: Array) -> bool:
        """Tell whether any group of volumes, such as a run, holds more than one class."""
        return len(np.unique(groups * self.n_classes + self.labels)) > len(np.unique(groups))

    @property
    def n_classes(self) -> int:
        """Number of classes."""
        return len(self.classes)

    @cached_property
    def training(self) -> Array:
        """Which volumes train each fold, as booleans of shape (folds, volumes)."""
        sets = training_sets(self.folds)
        return sets if self.only_fold is None else sets[[self.only_fold]]

    @cached_property
    def is_repeated_sequence(self) -> bool:
        """Whether every run goes once through the classes in order, as through a movie."""
        sequence = np.arange(self.n_classes)
        return all(np.array_equal(self.labels[rows], sequence) for rows in group_rows(self.runs))

    def chance(self, tolerance: int = 0) -> float:
        """Return the balanced accuracy of uniform guessing; end classes have fewer neighbors."""
        classes = np.arange(self.n_classes)
        return float(np.mean(np.abs(classes[:, None] - classes) <= tolerance))


def _nested_codes(n_rows: int, **levels: ArrayLike | None) -> Array:
    """Give a number to each combination of labels that occurs."""
    combined = np.zeros(n_rows, dtype=int)
    for name, labels in levels.items():
        if (codes := as_codes(labels, name, n_rows=n_rows)) is not None:
            combined = np.unique(combined * n_rows + codes, return_inverse=True)[1]
    return combined
