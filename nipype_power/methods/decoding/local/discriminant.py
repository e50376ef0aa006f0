"""LDA searchlights. A tile's cross-products are made once, and each fold subtracts its own."""

from collections.abc import Iterator

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding.classifiers import class_sums, count_components
from nipype_power.methods.decoding.local import discriminant_kernels as kernels
from nipype_power.methods.decoding.local.lanes import HEIGHT, WIDTH, padded, whole_lanes, workspace
from nipype_power.methods.decoding.local.neighborhoods import Tile
from nipype_power.methods.decoding.local.subspace_kernels import WORK_ROWS
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.methods.parallel import slices
from nipype_power.options.decoding import ClassifierOptions

_MEANS_PER_BATCH = 2**21


def predict_tile(
    values: Array, tile: Tile, scheme: Scheme, labelings: Array, options: ClassifierOptions
) -> Iterator[tuple[int, int, Array]]:
    """Yield a fold, a labeling's number and the (centers, test volumes) predictions, for all.

    A center that needs more care than the kernels take, such as a singular one, gets -1.
    """
    values -= values.mean(axis=0)
    n_voxels, n_classes = values.shape[1], scheme.n_classes
    total, scatter = (workspace(whole_lanes(n_voxels), n_voxels) for _ in range(2))
    np.matmul(values.T, values, out=total[:n_voxels, :n_voxels])
    with_pca = options.classifier == "pca-lda"
    batch = max(1, _MEANS_PER_BATCH // (whole_lanes(n_classes) * n_voxels))
    for numbers in slices(len(labelings), batch):
        all_sums = class_sums(values, labelings[numbers], n_classes)
        for fold, training in enumerate(scheme.training):
            tested, labels = values[~training], labelings[numbers][:, training]
            counts = np.array([np.bincount(row) for row in labels])
            sums = all_sums - class_sums(tested, labelings[numbers][:, ~training], n_classes)
            means = sums / counts[..., None]
            priors = np.full((len(counts), whole_lanes(n_classes)), -np.inf)
            priors[:, :n_classes] = np.log(counts) / labels.shape[1]
            if with_pca:
                center = sums[0].sum(axis=0) / labels.shape[1]
                removed = np.vstack([tested, np.sqrt(labels.shape[1]) * center])
                kernels.subtract_products(total, padded(removed), n_voxels, scatter)
                count = count_components(options, labels[0])
                found = _pca_lda(
                    tile, scatter, means - center, tested - center, priors, counts, count
                )
                yield from ((fold, numbers.start + i, each) for i, each in enumerate(found))
                continue
            for i, class_means in enumerate(means):
                removed = np.vstack([tested, np.sqrt(counts[i])[:, None] * class_means])
                kernels.subtract_products(total, padded(removed), n_voxels, scatter)
                moments = np.empty(0)
                if options.classifier == "lw-lda":
                    moments = _fourth_moments(tile, values[training] - class_means[labels[i]])
                winners = _unknown(len(tile.sizes), len(tested))
                kernels.shrinkage_lda(
                    scatter,
                    padded(class_means.T),
                    padded(tested.T),
                    priors[i : i + 1],
                    tile.members,
                    tile.sizes,
                    moments,
                    float(options.shrinkage),
                    labels.shape[1],
                    n_classes,
                    len(tested),
                    *_system(tile.members.shape[1], n_classes, len(tested)),
                    winners,
                )
                yield fold, numbers.start + i, winners[:, : len(tested)].astype(np.int32)


def _pca_lda(
    tile: Tile,
    scatter: Array,
    means: Array,
    tested: Array,
    priors: Array,
    counts: Array,
    count: int,
) -> Array:
    (n_labelings, n_classes, n_voxels), n_tested = means.shape, len(tested)
    size = whole_lanes(tile.members.shape[1])
    count = min(count, size)
    columns = np.zeros((n_voxels, *priors.shape))
    columns[..., :n_classes] = means.transpose(2, 0, 1)
    shapes = {
        "matrix": (size, size + WIDTH),
        "work": (WORK_ROWS, size + WIDTH),
        "ratios": (3 * size, WIDTH),
        "basis": (size, count),
        "gathered": (size, max(count, n_classes, n_tested)),
        "reduced": (whole_lanes(count), count),
        "projected": (whole_lanes(count), n_tested),
        "weighted": (n_classes, count),
    }
    spaces = (
        *(workspace(*shape) for shape in shapes.values()),
        *_system(count, n_classes, n_tested),
    )
    winners = _unknown(len(tile.sizes) * n_labelings, n_tested)
    kernels.pca_lda(
        scatter,
        columns.reshape(n_voxels, -1),
        padded(tested.T),
        priors,
        np.sqrt(counts),
        tile.members,
        tile.sizes,
        count,
        n_classes,
        n_tested,
        spaces,
        winners,
    )
    return winners[:, :n_tested].astype(np.int32).reshape(-1, n_labelings, n_tested).swapaxes(0, 1)


def _system(size: int, n_classes: int, n_tested: int) -> tuple[Array, Array]:
    width = whole_lanes(size) + whole_lanes(n_classes) + n_tested
    return workspace(whole_lanes(size), width), workspace(HEIGHT + 1, n_classes)


def _unknown(n_rows: int, n_tested: int) -> Array:
    return np.full((n_rows, whole_lanes(n_tested)), -1.0)


def _fourth_moments(tile: Tile, residuals: Array) -> Array:
    """Return each neighborhood's sum, over volumes, of the residual's length to the fourth."""
    inside = np.zeros((len(tile.sizes), len(tile.voxels) + 1))
    np.put_along_axis(inside, tile.members, 1, axis=1)
    return ((np.square(residuals, out=residuals) @ inside[:, :-1].T) ** 2).sum(axis=0)
