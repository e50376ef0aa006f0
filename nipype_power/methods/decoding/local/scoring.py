"""The accuracies at a tile's centers, by the fastest method that its classifier has."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding.accuracy import balancing_weights, hits
from nipype_power.methods.decoding.classifiers import (
    BY_CORRELATION,
    MOST_ROWS_FOR_KERNEL,
    OwnEstimator,
)
from nipype_power.methods.decoding.held_out import HeldOut
from nipype_power.methods.decoding.lags import Lagged
from nipype_power.methods.decoding.local.neighborhoods import Tile
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.methods.decoding.unequal_noise import SignFlips
from nipype_power.options.decoding import ClassifierOptions

Predictions = Iterator[tuple[int, int, Array]]
TilePredictor = Callable[[Array, Tile, Scheme, Array, ClassifierOptions], Predictions]

_MOST_VOXELS_FOR_SCATTER = 800  # beyond it, products between volumes are the smaller matrix
_BY_SUMS = ("gnb", "pooled-gnb", "nmc", "nnc")


def _shares_scatter(options: ClassifierOptions, size: int) -> bool:
    return options.classifier.endswith("lda") and size <= _MOST_VOXELS_FOR_SCATTER


def tile_shape(options: ClassifierOptions, size: int, n_volumes: int) -> tuple[int, int, int]:
    """Return the box of centers that are computed together, for searchlights of ``size`` voxels."""
    if options.classifier in _BY_SUMS:
        # Wide tiles share more of their voxels, but every volume of a tile is held in memory.
        side = 6 if size * n_volumes < 300_000 else 3
        return side, side, 24
    return (4, 4, 4) if _shares_scatter(options, size) else (2, 2, 2)


def fast_predictor(options: ClassifierOptions, size: int, n_volumes: int) -> TilePredictor | None:
    """Return the function that predicts a whole tile at once, if the classifier has one."""
    if options.classifier in _BY_SUMS:
        from nipype_power.methods.decoding.local import additive

        return additive.predict_tile
    if _shares_scatter(options, size):
        from nipype_power.methods.decoding.local import discriminant

        return discriminant.predict_tile
    is_svm = options.classifier == "svm" and not isinstance(options, OwnEstimator)
    if is_svm and n_volumes <= MOST_ROWS_FOR_KERNEL:
        from nipype_power.methods.decoding.local import support_vectors

        return support_vectors.predict_tile
    return None


@dataclass(frozen=True)
class TileScorer:
    """Cross-validates at the centers of any tile.

    Attributes
    ----------
    scheme : Scheme
    options : ClassifierOptions
    tolerance : int
    predict_tile : callable or None
        From `fast_predictor`.
    """

    scheme: Scheme
    options: ClassifierOptions
    tolerance: int
    predict_tile: TilePredictor | None

    @property
    def fewest_voxels(self) -> int:
        """The fewest voxels that the classifier needs."""
        return 3 if self.options.classifier in BY_CORRELATION else 1

    def score(
        self, data: Lagged, tile: Tile, labelings: Array, fold_lags: Array, flips: SignFlips | None
    ) -> tuple[Array, Array]:
        """Cross-validate under the real labels, which come first, and under the null.

        Parameters
        ----------
        data : Lagged
            Of the tile's voxels only.
        tile : Tile
        labelings : (labelings, volumes) array of int
        fold_lags : (labelings, folds) array of int
        flips : SignFlips or None
            If given, these make the null, and the real labels are the only ones.

        Returns
        -------
        accuracy : (1 + permutations, centers) array
            Balanced.
        n_correct : (folds, centers) array
            Under the real labels.
        """
        accuracy = np.zeros((len(labelings), len(tile.sizes)))
        n_correct = np.zeros((fold_lags.shape[1], len(tile.sizes)))
        for lag in np.unique(fold_lags):
            used = np.flatnonzero((fold_lags == lag).any(axis=1))
            scores, by_fold = self._score(
                data.at(lag), tile, labelings[used], fold_lags[used] == lag
            )
            accuracy[used] += scores
            if used[0] == 0:
                n_correct += by_fold
        if flips:
            all_folds = np.ones(fold_lags.shape, dtype=bool)
            copies = flips.apply(data.at(0))
            null = [self._score(copy, tile, labelings, all_folds)[0] for copy in copies]
            accuracy = np.vstack([accuracy, *null])
        return accuracy, n_correct

    def _score(
        self, data: Array, tile: Tile, labelings: Array, counted: Array
    ) -> tuple[Array, Array]:
        """Do as `score` at one lag, adding up only the (labelings, folds) that are ``counted``."""
        by_fold = np.zeros((len(self.scheme.training), len(tile.sizes)))
        by_labeling = np.zeros((len(labelings), len(tile.sizes)))
        weights = np.array([balancing_weights(labels) for labels in labelings])
        for fold, number, predicted in self._predict(data, tile, labelings):
            if counted[number, fold]:
                tested = ~self.scheme.training[fold]
                right = hits(predicted, labelings[number, tested], self.tolerance)
                by_labeling[number] += right @ weights[number, tested]
                if number == 0:
                    by_fold[fold] = right.sum(axis=1)
        return by_labeling, by_fold

    def _predict(self, data: Array, tile: Tile, labelings: Array) -> Predictions:
        """Yield the fast predictions, and make those that it left open one center at a time."""
        scheme, options = self.scheme, self.options
        if scheme.confounds:
            for fold, rows in enumerate(scheme.training):
                alone = replace(self, scheme=replace(scheme, confounds=None, only_fold=fold))
                adjusted = scheme.confounds.remove_fitted_on(rows, data.astype(np.float64))
                yield from ((fold, *own[1:]) for own in alone._predict(adjusted, tile, labelings))
            return
        tested = ~scheme.training
        if self.predict_tile and len(tile.voxels):
            found = self.predict_tile(data.astype(np.float64), tile, scheme, labelings, options)
        else:
            found = (
                (fold, number, np.full((len(tile.sizes), rows.sum()), -1))
                for fold, rows in enumerate(tested)
                for number in range(len(labelings))
            )
        single_centers: dict[int, HeldOut] = {}
        current = -1
        for fold, number, predicted in found:
            if fold != current:
                single_centers, current = {}, fold
            # Where constant voxels leave nothing to go by, all classes tie.
            predicted[tile.sizes < self.fewest_voxels] = 0
            for center in np.flatnonzero(predicted[:, 0] < 0).tolist():
                if center not in single_centers:
                    voxels = tile.members[center, : tile.sizes[center]]
                    single_centers[center] = HeldOut(
                        data.take(voxels, axis=1), scheme.training[[fold]]
                    )
                (classes,) = single_centers[center].cross_validate(labelings[number], 0, options)
                predicted[center] = classes[tested[fold]]
            yield fold, number, predicted
