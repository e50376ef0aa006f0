"""Fitting the classifiers. Classes are codes from 0 up, and a tie goes to the lowest."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from scipy import linalg, sparse

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.decoding.eigenpairs import largest_eigenpairs
from nipype_power.methods.parallel import fitting, slices
from nipype_power.options.decoding import ClassifierOptions

AFTER_PCA = ("pca-lda", "pca-gnb")
BY_CORRELATION = ("nmc", "nnc")
MOST_ROWS_FOR_KERNEL = 4096
"""Above it, an SVM's products between all rows would take too much memory."""
VARIANCE_FLOOR = 1e-9
"""Proportion of the data's variance that naive Bayes adds to each variance, as in scikit-learn."""
NEGLIGIBLE = 1e-11
"""Proportion of a variance below which what is left of it counts as rounding."""


@dataclass(frozen=True, kw_only=True)
class OwnEstimator(ClassifierOptions):
    """Options that hold a scikit-learn classifier, which is fitted in place of the named one."""

    estimator: Annotated[object, "is cloned for each fit"] = None


def classifier_options(classifier: Any, n_components: int, shrinkage: float) -> ClassifierOptions:
    """Return the options for a classifier's name, or for a scikit-learn classifier."""
    if isinstance(classifier, str):
        name: Any = classifier
        return ClassifierOptions(classifier=name, n_components=n_components, shrinkage=shrinkage)
    if isinstance(classifier, type) or not hasattr(classifier, "fit"):
        raise InputError(
            f"classifier must be a name or a scikit-learn classifier such as SVC(), not "
            f"{classifier!r}."
        )
    return OwnEstimator(classifier="svm", estimator=classifier)


class FittedClassifier(ABC):
    """A fitted classifier."""

    @abstractmethod
    def scores(self, values: Array) -> Array:
        """Return the (rows, classes) scores of (rows, features) values."""

    def predict(self, values: Array) -> Array:
        """Return the class of highest score for each row."""
        return self.scores(values).argmax(axis=1)

    @property
    def weights(self) -> Array | None:
        """The (features, classes) weights, if the decision is linear."""
        return None


@dataclass(frozen=True)
class _Gaussian(FittedClassifier):
    center: Array
    linear: Array
    offsets: Array
    quadratic: Array | None = None

    def scores(self, values: Array) -> Array:
        centered = values - self.center
        scores = centered @ self.linear + self.offsets
        return scores if self.quadratic is None else scores + centered**2 @ self.quadratic

    @property
    def weights(self) -> Array | None:
        return self.linear if self.quadratic is None else None


@dataclass(frozen=True)
class _Correlation(FittedClassifier):
    templates: Array
    first_of_class: Array

    def scores(self, values: Array) -> Array:
        blocks = slices(len(values), fitting(len(self.templates)))
        correlations = (unit_rows(values[rows]) @ self.templates.T for rows in blocks)
        return np.vstack(
            [np.maximum.reduceat(r, self.first_of_class, axis=1) for r in correlations]
        )

    @property
    def weights(self) -> Array | None:
        return self.templates.T if len(self.templates) == len(self.first_of_class) else None


@dataclass(frozen=True)
class _Projected(FittedClassifier):
    center: Array
    axes: Array
    inner: FittedClassifier

    def scores(self, values: Array) -> Array:
        return self.inner.scores((values - self.center) @ self.axes)

    @property
    def weights(self) -> Array | None:
        return None if self.inner.weights is None else self.axes @ self.inner.weights


def fit(values: Array, labels: Array, options: ClassifierOptions) -> FittedClassifier:
    """Fit a classifier to (rows, features) values in double precision. Every class must occur."""
    if options.classifier not in AFTER_PCA:
        return fit_without_pca(values, labels, options)
    center = values.mean(axis=0)
    centered = values - center
    axes = principal_axes(centered, count_components(options, labels))
    return _Projected(center, axes, fit_without_pca(centered @ axes, labels, options))


def fit_without_pca(values: Array, labels: Array, options: ClassifierOptions) -> FittedClassifier:
    """Fit the classifier proper; for one that follows a PCA, ``values`` are component scores."""
    name, counts = options.classifier, np.bincount(labels)
    if name in ("svm", "logistic"):
        from nipype_power.methods.decoding.external import fit_external

        return fit_external(values, labels, options)
    if name == "nnc":
        templates = values[np.argsort(labels, kind="stable")]
        return _Correlation(unit_rows(templates), np.cumsum(counts) - counts)
    means = class_sums(values, labels[None], len(counts))[0] / counts[:, None]
    if name == "nmc":
        return _Correlation(unit_rows(means), np.arange(len(counts)))
    residuals = values - means[labels]
    center = counts @ means / len(labels)
    means -= center
    if name.endswith("lda"):
        shrinkage = {"pca-lda": 0.0, "lda": options.shrinkage}.get(name)
        linear = _solve_covariance(residuals, means.T, shrinkage)
        return _Gaussian(center, linear, np.log(counts) - 0.5 * (means.T * linear).sum(axis=0))
    squares = class_sums(residuals**2, labels[None], len(counts))[0]
    spread = (squares.sum(axis=0) + counts @ means**2).max() / len(labels)
    variances = class_variances(squares, counts, spread, pooled=name == "pooled-gnb")
    offsets = np.log(counts) - 0.5 * (np.log(variances) + means**2 / variances).sum(axis=1)
    quadratic = None if name == "pooled-gnb" else -0.5 / variances.T
    return _Gaussian(center, (means / variances).T, offsets, quadratic)


def class_sums(values: Array, labelings: Array, n_classes: int) -> Array:
    """Return (labelings, classes, features) sums of (rows, features) under (labelings, rows)."""
    count, n_rows = labelings.shape
    targets = (labelings.T + n_classes * np.arange(count)).ravel()
    members = sparse.csc_array(
        (np.ones(len(targets)), targets, count * np.arange(n_rows + 1)),
        shape=(count * n_classes, n_rows),
    )
    return (members @ values).reshape(count, n_classes, -1)


def class_variances(squares: Array, counts: Array, spread: float, *, pooled: bool) -> Array:
    """Turn (classes, features) squared residuals into variances; ``spread`` sets their floor."""
    variances = squares.sum(axis=0)[None] / counts.sum() if pooled else squares / counts[:, None]
    return variances + VARIANCE_FLOOR * (spread or 1)


def count_components(options: ClassifierOptions, labels: Array) -> int:
    """Return the most components that these training labels allow a covariance for."""
    return max(1, min(options.n_components, len(labels) - int(labels.max()) - 1))


def principal_axes(centered: Array, count: int) -> Array:
    """Return up to ``count`` exact principal axes, of shape (features, components)."""
    if centered.shape[1] <= len(centered):
        return leading_eigenpairs(centered.T @ centered, count)[1]
    variances, vectors = leading_eigenpairs(centered @ centered.T, count)
    return centered.T @ divide(vectors, np.sqrt(variances))


def leading_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """Return the largest eigenvalues, without those that are rounding, and their eigenvectors."""
    # LAPACK's solver for a subset only pays off for a small proportion of the spectrum.
    few = 8 * count < len(matrix)
    values, vectors = largest_eigenpairs(matrix, count) if few else np.linalg.eigh(matrix)
    kept = max(1, min(count, np.sum(values > NEGLIGIBLE * values[-1])))
    return np.maximum(values[::-1][:kept], 0), np.ascontiguousarray(vectors[:, ::-1][:, :kept])


def ledoit_wolf(
    trace: float, squared_norm: float, fourth_moment: float, n_rows: int, n_features: int
) -> float:
    """Return Ledoit and Wolf's shrinkage of a scatter matrix.

    ``trace`` and ``squared_norm`` are those of the matrix, and ``fourth_moment`` is the sum of the
    residuals' lengths to the fourth power.
    """
    distance = squared_norm - trace * trace / n_features
    noise = fourth_moment - squared_norm / n_rows
    return max(noise, 0.0) / distance if distance > max(noise, 0.0) else 1.0


def _solve_covariance(residuals: Array, targets: Array, shrinkage: float | None) -> Array:
    """Multiply by the inverse of the shrunk covariance, through its smaller cross-product."""
    n_rows, n_features = residuals.shape
    wide = n_features > n_rows
    products = residuals @ residuals.T if wide else residuals.T @ residuals
    trace = np.trace(products)
    if not trace:
        return targets
    if shrinkage is None:
        fourth_moment = (np.einsum("ij,ij->i", residuals, residuals) ** 2).sum()
        shrinkage = ledoit_wolf(trace, (products**2).sum(), fourth_moment, n_rows, n_features)
    ridge = max(shrinkage, wide * VARIANCE_FLOOR) * trace / n_features
    products *= 1 - shrinkage
    products[np.diag_indices_from(products)] += ridge
    if not wide:
        return n_rows * _solve(products, targets)
    explained = residuals.T @ _solve(products, (1 - shrinkage) * (residuals @ targets))
    return n_rows * (targets - explained) / ridge


def _solve(matrix: Array, targets: Array) -> Array:
    """Solve a symmetric system, ignoring the directions in which it has no variance."""
    factor, failed = linalg.lapack.dpotrf(matrix)
    if failed or (np.diag(factor) ** 2 <= NEGLIGIBLE * np.diag(matrix)).any():
        return linalg.pinvh(matrix, rtol=NEGLIGIBLE) @ targets
    return linalg.cho_solve((factor, False), targets, check_finite=False)


def unit_rows(values: Array) -> Array:
    """Center the rows and scale them to length 1, so that their products are correlations."""
    centered = values - values.mean(axis=1, keepdims=True, dtype=np.float64)
    return divide(centered, np.linalg.norm(centered, axis=1, keepdims=True))
