"""The null for classes of people who differ in noise.

A classifier can tell such classes apart even if their mean patterns are the same, and permuted
labels would hide that. Flipping the sign of each person's deviation keeps each one's noise.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.decoding.classifiers import class_sums
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.methods.parallel import feature_slices
from nipype_power.methods.resampling import sign_flips

_SUSPICIOUS_P = 0.1  # generous, since needless flips cost only time


def classes_differ_in_noise(data: Array, scheme: Scheme, people: Array) -> bool:
    """Compare the classes in how far each person lies from the class mean, as Levene's test does.

    ``people`` has a code for each row of the (rows, features) ``data``, and each has one class.
    """
    squares = np.zeros(len(data))
    for features in feature_slices(data):
        residuals = _residuals(data[:, features].astype(np.float64), scheme.labels) ** 2
        squares += residuals @ divide(1, residuals.sum(axis=0))
    squares /= 1 - 1 / np.bincount(scheme.labels)[scheme.labels]
    noise = np.sqrt(np.bincount(people, squares) / np.bincount(people))
    classes = scheme.labels[np.unique(people, return_index=True)[1]]
    f = _f_ratio(noise[:, None], classes)
    df = scheme.n_classes - 1, len(noise) - scheme.n_classes
    return bool(special.fdtrc(*df, f) < _SUSPICIOUS_P)


@dataclass(frozen=True)
class SignFlips:
    """Copies of the data in which whole people or families are mirrored about the mean.

    Attributes
    ----------
    signs : (flips, rows) array
    folds : (rows,) array of int
    fold_weight : float
        How much of a fold's own mean stays in place: most of a site's, little of a random fold's.
    """

    signs: Array
    folds: Array
    fold_weight: float

    @classmethod
    def of(cls, data: Array, scheme: Scheme, people: Array, count: int, *, seed: int) -> Self:
        """Draw ``count`` flips for (rows, features) data, with a code for each row's person."""
        together = people if scheme.families is None else scheme.families
        signs = sign_flips(together, count, seed=seed).all()
        f = 1.0 if people is scheme.folds else max(_f_ratio(data, scheme.folds), 1)
        return cls(signs, scheme.folds, 1 - 1 / f)

    def mirror(self, values: Array) -> Array:
        """Return (rows, features) values, of any of the features, with all rows flipped."""
        mirrored = np.empty_like(values)
        for features in feature_slices(values):
            block = values[:, features].astype(np.float64)
            deviations = (1 - self.fold_weight) * (block - block.mean(axis=0))
            deviations += self.fold_weight * _residuals(block, self.folds)
            mirrored[:, features] = block - 2 * deviations
        return mirrored

    def apply(self, values: Array) -> Iterator[Array]:
        """Yield each flipped copy of (rows, features) values."""
        mirrored = self.mirror(values)
        for signs in self.signs:
            yield np.where(signs[:, None] > 0, values, mirrored)


def _residuals(values: Array, groups: Array) -> Array:
    sizes = np.bincount(groups)
    return values - (class_sums(values, groups[None], len(sizes))[0] / sizes[:, None])[groups]


def _f_ratio(values: Array, groups: Array) -> float:
    """Return the one-way ANOVA F, from sums of squares that are pooled over the features."""
    total = within = 0.0
    for features in feature_slices(values):
        part = values[:, features].astype(np.float64)
        total += np.sum((part - part.mean(axis=0)) ** 2)
        within += np.sum(_residuals(part, groups) ** 2)
    n_groups = groups.max() + 1
    return float(divide((total - within) * (len(values) - n_groups), within * (n_groups - 1)))
