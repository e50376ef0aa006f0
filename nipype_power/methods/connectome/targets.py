"""What is predicted: a score, or one class against the others."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.methods.arrays import Array, as_codes
from nipype_power.methods.labels import find_labels, label_key

MIN_CLASS_SIZE = 3
_CONTROLS = {
    *("0", "false", "no", "n", "none", "negative", "absent", "unaffected", "placebo", "sham"),
    *("control", "controls", "con", "ctl", "ctrl", "healthy", "healthy control", "normal"),
    *("hc", "nc", "cn", "td", "tdc", "tc", "nt", "typical", "neurotypical"),
}


@dataclass(frozen=True)
class Target:
    """One thing to predict.

    Attributes
    ----------
    column : str
    score : (participants,) array
        What the model is fitted to. For labels, it is 1 for the cases and 0 for the others.
    labels : (participants,) array of str, optional
    case : str, optional
        The label of the cases.
    """

    column: str
    score: Array
    labels: Array | None = None
    case: str | None = None

    def __getitem__(self, rows: Array) -> "Target":
        labels = None if self.labels is None else self.labels[rows]
        return Target(self.column, self.score[rows], labels, self.case)

    @property
    def cases(self) -> Array | None:
        """Who is a case, if there are labels."""
        return None if self.labels is None else np.asarray(self.labels == self.case)

    @property
    def others(self) -> list[str]:
        """The labels of those who are not cases."""
        return [] if self.labels is None else sorted(set(self.labels.tolist()) - {self.case})

    @property
    def name(self) -> str:
        """The column, and the class if the column has more than two."""
        return f"{self.column} {self.case}" if len(self.others) > 1 else self.column

    def strata(self, sites: Array | None) -> Array | None:
        """Return what folds should balance: the classes within the sites."""
        if self.labels is None:
            return None
        classes = np.unique(self.labels, return_inverse=True)[1]
        site = as_codes(sites, "sites", n_rows=len(classes))
        return classes if site is None else site * (classes.max() + 1) + classes


def as_labels(values: Array) -> Array:
    """Return text as it is, and numbers as the text that a table would hold.

    >>> as_labels(np.array([1.0, 2.5])).tolist()
    ['1', '2.5']
    """
    return np.array(list(map(label_key if values.dtype.kind == "f" else str, values.tolist())))


def targets_of(column: str, values: Array, positive_class: str | None = None) -> list[Target]:
    """Return a column's one target or, with more than two classes, one for each class.

    Text holds classes, and so do numbers with two values, which stay the score.
    """
    is_numeric = values.dtype.kind == "f"
    if is_numeric and len(np.unique(values)) != 2:
        return [Target(column, values)]
    labels = as_labels(values)
    classes, sizes = np.unique(labels, return_counts=True)
    if len(classes) < 2:
        raise InputError(f"'{column}' has one class only, {classes[0]}. Classifying needs two.")
    if len(rare := np.flatnonzero(sizes < MIN_CLASS_SIZE)):
        found = name_some(f"'{classes[index]}' has {sizes[index]}" for index in rare)
        raise InputError(
            f"Each class of '{column}' needs at least {MIN_CLASS_SIZE} participants, but {found}. "
            "Correct or merge such labels, or leave them out with --missing-values."
        )
    if len(classes) > 2:
        return [Target(column, 1.0 * (labels == case), labels, case) for case in classes.tolist()]
    case = _likely_case(classes.tolist(), sizes)
    if positive_class is not None:
        (case,) = find_labels([positive_class], classes.tolist(), f"class of '{column}' called")
    return [Target(column, values if is_numeric else 1.0 * (labels == case), labels, case)]


def targets_of_columns(columns: Mapping[str, Array], positive_class: str | None) -> list[Target]:
    """Return the targets of some columns. ``positive_class`` is for those that have it."""
    targets = [target for column in columns.items() for target in targets_of(*column)]
    if positive_class is None:
        return targets
    pairs = [target for target in targets if len(target.others) == 1]
    if not pairs:
        raise InputError("--positive-class is for a column of two classes. Leave it out.")
    known = [str(label) for target in pairs for label in (target.case, *target.others)]
    wanted = label_key(find_labels([positive_class], known, "class")[0])
    return [
        targets_of(target.column, columns[target.column], positive_class)[0]
        if list(map(label_key, target.others)) == [wanted]
        else target
        for target in targets
    ]


def is_control(label: str) -> bool:
    """Tell whether a label is a usual name of controls."""
    return label_key(label) in _CONTROLS


def _likely_case(classes: list[str], sizes: Array) -> str:
    """Return the class that is not named like controls, or else the rarer, or else the second."""
    if len(candidates := [label for label in classes if not is_control(label)]) == 1:
        return candidates[0]
    return classes[int(sizes[1] <= sizes[0])]
