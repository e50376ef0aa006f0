"""SVM searchlights. A center's products between volumes serve all folds and labelings."""

from collections.abc import Iterator

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding.external import SupportVectors
from nipype_power.methods.decoding.local.neighborhoods import Tile
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.options.decoding import ClassifierOptions


def predict_tile(
    values: Array, tile: Tile, scheme: Scheme, labelings: Array, options: ClassifierOptions
) -> Iterator[tuple[int, int, Array]]:
    """Yield a fold, a labeling's number and the (centers, test volumes) predictions, for all."""
    predicted = np.zeros((len(labelings), len(tile.sizes), len(values)), dtype=np.int32)
    for center in np.flatnonzero(tile.sizes):
        own = values[:, tile.members[center, : tile.sizes[center]]]
        products = own @ own.T
        for training in scheme.training:
            columns = products.compress(training, axis=1)
            trained, tested = columns[training], columns[~training]
            for number, labels in enumerate(labelings):
                machine = SupportVectors.fit(trained, labels[training])
                votes = machine.votes(tested @ machine.duals)
                predicted[number, center, ~training] = votes.argmax(axis=1)
    for fold, training in enumerate(scheme.training):
        for number, classes in enumerate(predicted):
            yield fold, number, classes[:, ~training]
