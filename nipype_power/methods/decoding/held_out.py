"""Fitting on many training sets at once, and predicting the volumes that each leaves out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.decoding.classifiers import (
    AFTER_PCA,
    count_components,
    fit_without_pca,
    leading_eigenpairs,
    principal_axes,
)
from nipype_power.methods.decoding.reproducibility import variance_ratios, varying_features
from nipype_power.methods.parallel import feature_slices, map_blocks, slices
from nipype_power.methods.resampling import group_rows
from nipype_power.options.decoding import ClassifierOptions

SETS_RANKED_AT_ONCE = 32
MAX_SHARED_SCORES = 2**25
"""The most component scores that are kept from one relabeling to the next."""
_FEATURES_PER_PRODUCT = 2048
_SETS_AT_A_TIME = 4


@dataclass
class HeldOut:
    """Predicts what each training set leaves out. Nothing is fitted on the left-out volumes.

    Attributes
    ----------
    data : (volumes, features) array
    training : (sets, volumes) array of bool
    num_threads : int
    confounds : Confounds, optional
        Removed from the features first, as fitted on each training set.
    """

    data: Array
    training: Array
    num_threads: int = 1
    confounds: Confounds | None = None
    _components: dict[tuple[int, int], Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.varying = varying_features(self.data)

    def selects(self, n_voxels: int) -> bool:
        """Tell whether keeping this many features leaves any out."""
        return 0 < n_voxels < self.varying.sum()

    def values(self, index: int, features: Array) -> Array:
        """Return some features of all volumes as a training set sees them, in double precision."""
        values = self.data.take(features, axis=1).astype(np.float64, copy=False)
        if self.confounds is None:
            return values
        return self.confounds.remove_fitted_on(self.training[index], values)

    def choose(self, labels: Array, counts: Sequence[int]) -> list[list[Array]]:
        """Return, for each count and training set, that many features of largest F; 0 means all."""
        everything = [np.flatnonzero(self.varying)] * len(self.training)
        if not (most := max(filter(self.selects, counts), default=0)):
            return [everything] * len(counts)
        ranks = [
            _largest(np.where(self.varying, ratios, -1), most)
            for ratios in self._variance_ratios(labels)
        ]
        return [
            [np.sort(order[:count]) for order in ranks] if self.selects(count) else everything
            for count in counts
        ]

    def _variance_ratios(self, labels: Array) -> Iterator[Array]:
        """Yield each training set's (features,) ratios, which rank them as F does."""
        if self.confounds is None:
            for sets in slices(len(self.training), SETS_RANKED_AT_ONCE):
                training = self.training[sets]
                yield from variance_ratios(
                    self.data, labels, training, num_threads=self.num_threads
                )
            return
        for rows in self.training:
            blocks = (self.data[:, features] for features in feature_slices(self.data))
            residuals = (self.confounds.remove_fitted_on(rows, block) for block in blocks)
            yield np.hstack([variance_ratios(own, labels, rows[None])[0] for own in residuals])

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
        shared &= sum(counts) * len(labels) <= MAX_SHARED_SCORES
        known = self._components if shared else {}
        grams: Iterable[Array | None] = [None] * len(chosen)
        by_products = with_pca and len(chosen[0]) > len(labels) and self.confounds is None
        if by_products and not known.keys() >= {*enumerate(counts)}:
            grams = _grams(self.data, chosen, self.num_threads)

        def gather(index: int) -> Array:
            return self.values(index, chosen[index])

        def components(index: int, gram: Array | None) -> Array:
            rows, key = self.training[index], (index, counts[index])
            if key in known:
                return known[key]
            if gram is None:
                scores = _project(gather(index), rows, counts[index])
            else:
                scores = _project_gram(gram, rows, counts[index])
            return known.setdefault(key, scores) if shared else scores

        def predict_set(numbered: tuple[int, Array | None]) -> Array:
            index, gram = numbered
            rows, inputs = self.training[index], {}
            predictions = np.full((len(classifiers), len(labels)), -1, dtype=np.int32)
            for predicted, options in zip(predictions, classifiers, strict=True):
                reduced = options.classifier in AFTER_PCA
                if reduced not in inputs:
                    inputs[reduced] = components(index, gram) if reduced else gather(index)
                model = fit_without_pca(inputs[reduced][rows], labels[rows], options)
                predicted[~rows] = model.predict(inputs[reduced][~rows])
            return predictions

        sets = map_blocks(predict_set, enumerate(grams), num_threads=self.num_threads)
        return np.stack(list(sets), axis=1)

    def cross_validate(self, labels: Array, n_voxels: int, options: ClassifierOptions) -> Array:
        """Select, fit and predict; return the (sets, volumes) predictions of one classifier."""
        return self.predict(labels, self.choose(labels, [n_voxels])[0], [options])[0]


def _largest(values: Array, count: int) -> Array:
    """Return the positions of the ``count`` largest values, descending; a tie keeps its order."""
    candidates = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]


def _grams(data: Array, chosen: Sequence[Array], num_threads: int) -> Iterator[Array]:
    """Yield the (volumes, volumes) products over each set's features.

    Sets choose much the same features. So those that all choose are multiplied once, and the others
    once for a few sets at a time, in groups of the features that the same sets choose.
    """

    def add_products(totals: Array, owners: Array) -> None:
        """Add each feature's products to the totals whose bits are set in its ``owners``."""
        groups = [rows for rows in group_rows(owners) if owners[rows[0]]]
        parts = [rows[part] for rows in groups for part in slices(len(rows), _FEATURES_PER_PRODUCT)]
        products = map_blocks(multiply, parts, num_threads=num_threads)
        for features, product in zip(parts, products, strict=True):
            for bit, total in enumerate(totals):
                if owners[features[0]] >> bit & 1:
                    total += product

    def multiply(features: Array) -> Array:
        # Any shift cancels when the products are centered; this one keeps them small.
        block = np.subtract(data.take(features, axis=1), data[0, features], dtype=np.float64)
        return block @ block.T

    in_all_sets = np.bincount(np.concatenate(chosen), minlength=data.shape[1]) == len(chosen)
    common = np.zeros((1, len(data), len(data)))
    add_products(common, in_all_sets.astype(np.int8))
    for sets in slices(len(chosen), _SETS_AT_A_TIME):
        owners = np.zeros(data.shape[1], dtype=np.int8)
        for bit, features in enumerate(chosen[sets]):
            owners[features] |= 1 << bit
        totals = np.repeat(common, len(chosen[sets]), axis=0)
        add_products(totals, owners * ~in_all_sets)
        yield from totals


def component_scores(
    data: Array, count: int, training: Array, *, num_threads: int = 1
) -> Iterator[Array]:
    """Yield all (volumes, components) scores in a PCA of each of the (sets, volumes) training."""
    if data.shape[1] <= len(data):
        values = data.astype(np.float64)
        return (_project(values, rows, count) for rows in training)
    products = next(_grams(data, [np.arange(data.shape[1])], num_threads))
    return (_project_gram(products, rows, count) for rows in training)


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
