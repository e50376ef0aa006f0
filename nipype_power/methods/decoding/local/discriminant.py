"""LDA searchlights. A tile's cross-products are made once, and each fold subtracts its own."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding.classifiers import NEGLIGIBLE, class_sums, count_components
from nipype_power.methods.decoding.local import discriminant_kernels as kernels
from nipype_power.methods.decoding.local.neighborhoods import Tile
from nipype_power.methods.decoding.local.subspace_kernels import WORK_ROWS
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.methods.lanes import HEIGHT, WIDTH, padded, whole_lanes, workspace
from nipype_power.methods.parallel import slices
from nipype_power.options.decoding import ClassifierOptions

_MEANS_PER_BATCH = 2**21
_MANY_LABELINGS = 40  # from which an eigendecomposition a center pays for itself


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
    batch = max(1, _MEANS_PER_BATCH // (whole_lanes(n_classes) * n_voxels))
    rotates = options.classifier == "lda" and options.shrinkage > 0
    rotates &= min(batch, len(labelings)) >= _MANY_LABELINGS and 4 * n_classes <= tile.sizes.max()
    for numbers in slices(len(labelings), batch):
        all_sums = class_sums(values, labelings[numbers], n_classes)
        for index, training in enumerate(scheme.training):
            tested, labels = values[~training], labelings[numbers][:, training]
            counts = np.array([np.bincount(row) for row in labels])
            sums = all_sums - class_sums(tested, labelings[numbers][:, ~training], n_classes)
            fold = _Fold(tested, sums / counts[..., None], counts)
            found: Iterable[Array]
            if options.classifier == "pca-lda":
                count = count_components(options, labels[0])
                found = _pca_lda(tile, scatter, fold.center(total, scatter), count)
            elif rotates:
                found = _rotated_lda(tile, scatter, fold.center(total, scatter), options.shrinkage)
            else:
                trained = values[training] if options.classifier == "lw-lda" else None
                found = _shrinkage_lda(
                    tile, total, scatter, fold, options.shrinkage, trained, labels
                )
            yield from ((index, numbers.start + i, each) for i, each in enumerate(found))


@dataclass(frozen=True)
class _Fold:
    """A fold's (volumes, voxels) test data, and its (labelings, classes, ...) training summary."""

    tested: Array
    means: Array
    counts: Array

    @property
    def priors(self) -> Array:
        """Log priors on the scale of a scatter matrix, padded with classes that cannot win."""
        n_labelings, n_classes = self.counts.shape
        priors = np.full((n_labelings, whole_lanes(n_classes)), -np.inf)
        priors[:, :n_classes] = np.log(self.counts) / self.counts[0].sum()
        return priors

    def center(self, total: Array, scatter: Array) -> "_Fold":
        """Subtract the training mean, and fill ``scatter`` with the training data's around it."""
        n_training = self.counts[0].sum()
        mean = self.counts[0] @ self.means[0] / n_training
        removed = np.vstack([self.tested, np.sqrt(n_training) * mean])
        kernels.subtract_products(total, padded(removed), len(mean), scatter)
        return _Fold(self.tested - mean, self.means - mean, self.counts)


def _shrinkage_lda(
    tile: Tile,
    total: Array,
    scatter: Array,
    fold: _Fold,
    shrinkage: float,
    trained: Array | None,
    labels: Array,
) -> Iterator[Array]:
    """Fit each labeling anew. With the ``trained`` volumes, the shrinkage is Ledoit and Wolf's."""
    (_, n_classes, n_voxels), n_tested = fold.means.shape, len(fold.tested)
    tested, priors = padded(fold.tested.T), fold.priors
    for i, means in enumerate(fold.means):
        removed = np.vstack([fold.tested, np.sqrt(fold.counts[i])[:, None] * means])
        kernels.subtract_products(total, padded(removed), n_voxels, scatter)
        winners = _unknown(len(tile.sizes), n_tested)
        kernels.shrinkage_lda(
            scatter,
            padded(means.T),
            tested,
            priors[i : i + 1],
            tile.members,
            tile.sizes,
            np.empty(0) if trained is None else _fourth_moments(tile, trained - means[labels[i]]),
            float(shrinkage),
            labels.shape[1],
            n_classes,
            n_tested,
            *_system(tile.members.shape[1], n_classes, n_tested),
            winners,
        )
        yield winners[:, :n_tested].astype(np.int32)


def _rotated_lda(tile: Tile, scatter: Array, fold: _Fold, shrinkage: float) -> Array:
    """Fit many labelings of few classes, in the basis in which the total scatter is diagonal.

    A labeling only takes its few class means out of that scatter, so Woodbury's identity leaves
    a system of one equation a class.
    """
    n_labelings, n_classes, n_voxels = fold.means.shape
    columns = np.ascontiguousarray(fold.means.reshape(-1, n_voxels).T)
    priors, removed = fold.priors[:, :n_classes], (1 - shrinkage) * fold.counts[..., None]
    winners = np.full((n_labelings, len(tile.sizes), len(fold.tested)), -1, dtype=np.int32)
    for center in np.flatnonzero(tile.sizes):
        voxels = tile.members[center, : tile.sizes[center]]
        variances, axes = np.linalg.eigh(scatter[np.ix_(voxels, voxels)], UPLO="U")
        means = (columns[voxels].T @ axes).reshape(n_labelings, n_classes, -1)
        between = (np.einsum("lcv,lcv->lc", means, means) * fold.counts).sum(axis=1)
        ridge = shrinkage * (variances.sum() - between) / len(voxels)
        if ridge.min() <= NEGLIGIBLE * variances.sum():
            continue
        scaled = means * (1 / ((1 - shrinkage) * variances + ridge[:, None]))[:, None]
        overlaps = scaled @ means.swapaxes(1, 2)
        mixing = np.linalg.inv(np.eye(n_classes) - removed * overlaps)
        products = scaled.reshape(-1, len(voxels)) @ (fold.tested[:, voxels] @ axes).T
        scores = products.reshape(n_labelings, n_classes, -1).swapaxes(1, 2) @ mixing
        scores += (priors - 0.5 * np.einsum("lcd,ldc->lc", overlaps, mixing))[:, None]
        winners[:, center] = scores.argmax(axis=2)
    return winners


def _pca_lda(tile: Tile, scatter: Array, fold: _Fold, count: int) -> Array:
    means, tested, priors = fold.means, fold.tested, fold.priors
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
        np.sqrt(fold.counts),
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
