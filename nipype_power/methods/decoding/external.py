"""Classifiers that scikit-learn fits. It is slow to import, so import this module late."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding.classifiers import (
    MOST_ROWS_FOR_KERNEL,
    FittedClassifier,
    OwnEstimator,
)
from nipype_power.options.decoding import ClassifierOptions


@dataclass(frozen=True)
class _Fitted(FittedClassifier):
    estimator: Any

    def scores(self, values: Array) -> Array:
        return 1.0 * (self.estimator.predict(values)[:, None] == self.estimator.classes_)

    @property
    def weights(self) -> Array | None:
        if not isinstance(self.estimator, LogisticRegression):
            return None
        slopes = self.estimator.coef_
        return np.vstack([-slopes, slopes]).T / 2 if len(slopes) == 1 else slopes.T


@dataclass(frozen=True)
class SupportVectors:
    """A machine for each pair of classes; a positive decision is a vote for the pair's first.

    Attributes
    ----------
    duals : (training rows, pairs) array
    offsets : (pairs,) array
    pairs : (pairs, 2) array of int
    """

    duals: Array
    offsets: Array
    pairs: Array

    @classmethod
    def fit(cls, inputs: Array, labels: Array, kernel: str = "precomputed") -> "SupportVectors":
        """Fit to the products between all rows or, with a linear ``kernel``, to the values."""
        with config_context(assume_finite=True, skip_parameter_validation=True):
            machine = SVC(kernel=kernel, random_state=0).fit(inputs, labels)
        pairs = np.array(list(combinations(range(len(machine.classes_)), 2)))
        # scikit-learn turns the signs around if there are two classes.
        sign, own = -1 if len(pairs) == 1 else 1, labels[machine.support_, None]
        first, second = pairs.T
        duals = np.zeros((len(labels), len(pairs)))
        by_other = sign * machine.dual_coef_.T
        duals[machine.support_] = by_other[:, second - 1] * (own == first)
        duals[machine.support_] += by_other[:, first] * (own == second)
        return cls(duals, sign * machine.intercept_, pairs)

    @property
    def sides(self) -> Array:
        """Of shape (pairs, classes): 1 for a pair's first class, and -1 for its second."""
        classes = np.eye(self.pairs.max() + 1)
        return classes[self.pairs[:, 0]] - classes[self.pairs[:, 1]]

    def votes(self, projections: Array) -> Array:
        """Turn (rows, pairs) projections into each class's wins minus its losses."""
        return np.where(projections + self.offsets > 0, 1.0, -1.0) @ self.sides


@dataclass(frozen=True)
class _LinearMachine(FittedClassifier):
    machine: SupportVectors
    normals: Array

    def scores(self, values: Array) -> Array:
        return self.machine.votes(values @ self.normals)

    @property
    def weights(self) -> Array:
        return self.normals @ self.machine.sides


def fit_external(values: Array, labels: Array, options: ClassifierOptions) -> FittedClassifier:
    """Fit a linear SVM, a logistic regression or the caller's own estimator."""
    if isinstance(options, OwnEstimator):
        return _Fitted(clone(options.estimator).fit(values, labels))
    if options.classifier == "logistic":
        return _Fitted(LogisticRegression(max_iter=1000).fit(values, labels))
    if len(values) > MOST_ROWS_FOR_KERNEL:
        machine = SupportVectors.fit(values, labels, "linear")
    else:
        machine = SupportVectors.fit(values @ values.T, labels)
    return _LinearMachine(machine, values.T @ machine.duals)
