"""Fitting on many training sets at once, and predicting the volumes that each leaves out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.decoding.classifiers import (
    AFTER_PCA,
    count_components,
    fit_without_pca,
    leading_eigenpairs,
    principal_axes,
)
from nipype_power.methods.decoding.reproducibility import rank_features, varying_features
from nipype_power.methods.parallel import map_blocks, slices
from nipype_power.options.decoding import ClassifierOptions

_FEATURES_PER_PRODUCT = 2048
_MAX_SHARED_VALUES = 2**24


@dataclass
class HeldOut:
    """Predicts what each training set leaves out. Nothing is fitted on the left-out volumes.

    Attributes
    ----------
    data : (volumes, features) array
    training : (sets, volumes) array of bool
    num_threads : int
    """

    data: Array
    training: Array
    num_threads: int = 1
    _components: dict[tuple[int, int], Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.varying = varying_features(self.data)

    def selects(self, n_voxels: int) -> bool:
        """Tell whether keeping this many features leaves any out."""
        return 0 < n_voxels < self.varying.sum()

    def choose(self, labels: Array, counts: Sequence[int]) -> list[list[Array]]:
        """Return, for each count and training set, that many features of largest F; 0 means all."""
        everything = [np.flatnonzero(self.varying)] * len(self.training)
        if not any(map(self.selects, counts)):
            return [everything] * len(counts)
        ranks = rank_features(self.data, labels, self.training, num_threads=self.num_threads)
        ranks = [order[self.varying[order]] for order in ranks]
        return [
            [np.sort(order[:count]) for order in ranks] if self.selects(count) else everything
            for count in counts
        ]

    def predict(
        self, labels: Array, chosen: Sequence[Array], classifiers: Sequence[ClassifierOptions]
    ) -> Array:
        """Return (classifiers, sets, volumes) predictions, -1 for the training volumes.

        ``chosen`` holds each set's features. The classifiers share one PCA.
        """
        with_pca = [options for options in classifiers if options.classifier in AFTER_PCA]
        counts = [
            count_components(with_pca[0], labels[rows]) if with_pca else 0 for rows in self.training
        ]
        # Without selection the components do not depend on the labels, so permutations share them.
        shared = not self.selects(len(chosen[0]))
        shared &= sum(counts) * len(labels) <= _MAX_SHARED_VALUES
        known = self._components if shared else {}
        gram = None
        if with_pca and len(chosen[0]) > len(labels) and not known.keys() >= {*enumerate(counts)}:
            gram = _Gram(self.data, chosen, self.num_threads)

        def gather(index: int) -> Array:
            return self.data.take(chosen[index], axis=1).astype(np.float64, copy=False)

        def components(index: int) -> Array:
            rows, key = self.training[index], (index, counts[index])
            if key in known:
                return known[key]
            if gram is None:
                scores = _project(gather(index), rows, counts[index])
            else:
                scores = _project_gram(gram.of(chosen[index]), rows, counts[index])
            return known.setdefault(key, scores) if shared else scores

        def predict_set(index: int) -> Array:
            rows, inputs = self.training[index], {}
            predictions = np.full((len(classifiers), len(labels)), -1, dtype=np.int32)
            for predicted, options in zip(predictions, classifiers, strict=True):
                prepare = components if options.classifier in AFTER_PCA else gather
                if prepare not in inputs:
                    inputs[prepare] = prepare(index)
                model = fit_without_pca(inputs[prepare][rows], labels[rows], options)
                predicted[~rows] = model.predict(inputs[prepare][~rows])
            return predictions

        sets = map_blocks(predict_set, range(len(chosen)), num_threads=self.num_threads)
        return np.stack(list(sets), axis=1)

    def cross_validate(self, labels: Array, n_voxels: int, options: ClassifierOptions) -> Array:
        """Select, fit and predict; return the (sets, volumes) predictions of one classifier."""
        return self.predict(labels, self.choose(labels, [n_voxels])[0], [options])[0]


class _Gram:
    """Products of all volumes over a set's features: those that most sets choose, corrected."""

    def __init__(self, data: Array, chosen: Sequence[Array], num_threads: int) -> None:
        self._data = data
        votes = np.bincount(np.concatenate(chosen))
        self._common = np.flatnonzero(2 * votes > len(chosen))
        self._products = sum(self._parts(self._common, num_threads), np.zeros((len(data),) * 2))

    def _parts(self, features: Array, num_threads: int = 1) -> Iterator[Array]:
        def multiply(part: slice) -> Array:
            block = self._data.take(features[part], axis=1).astype(np.float64, copy=False)
            # Any shift cancels when the products are centered; this one keeps them small.
            block -= block[0].copy()
            return block @ block.T

        parts = slices(len(features), _FEATURES_PER_PRODUCT)
        return map_blocks(multiply, parts, num_threads=num_threads)

    def of(self, features: Array) -> Array:
        products = self._products.copy()
        for part in self._parts(np.setdiff1d(features, self._common, assume_unique=True)):
            products += part
        for part in self._parts(np.setdiff1d(self._common, features, assume_unique=True)):
            products -= part
        return products


def component_scores(data: Array, count: int, *, num_threads: int = 1) -> Array:
    """Return the (volumes, components) scores of a PCA of all the data."""
    everything, features = np.ones(len(data), dtype=bool), np.arange(data.shape[1])
    if len(features) <= len(data):
        return _project(data.astype(np.float64), everything, count)
    return _project_gram(_Gram(data, [features], num_threads).of(features), everything, count)


def _project(values: Array, training: Array, count: int) -> Array:
    centered = values - values[training].mean(axis=0)
    return centered @ principal_axes(centered[training], count)


def _project_gram(products: Array, training: Array, count: int) -> Array:
    """Return what `_project` does, from the (volumes, volumes) products of the values."""
    centered = products.compress(training, axis=1)
    centered -= centered.mean(axis=1, keepdims=True)
    centered -= centered[training].mean(axis=0)
    variances, vectors = leading_eigenpairs(centered[training], count)
    return centered @ divide(vectors, np.sqrt(variances))
