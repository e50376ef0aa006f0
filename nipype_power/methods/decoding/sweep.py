"""Accuracy over smoothing, number of voxels and classifier, and an unbiased one for the best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from nipype_power.methods.arrays import Array, as_matrix
from nipype_power.methods.decoding.accuracy import balancing_weights, cross_validated_accuracy, hits
from nipype_power.methods.decoding.analysis import check_fit
from nipype_power.methods.decoding.held_out import HeldOut
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.parallel import Progress, no_progress, single_threaded_blas
from nipype_power.options import RunOptions
from nipype_power.options.decoding import DecodingOptions


@dataclass(frozen=True)
class SweepResult:
    """Balanced accuracies with their confidence intervals.

    Attributes
    ----------
    fwhm_mm, n_voxels, classifiers : list
        The values along each axis of the grid.
    accuracy : Estimate of (smoothing levels, voxel counts, classifiers) arrays
    nested : Estimate
        Accuracy when each fold uses the cell that is best within its own training data. NaN if
        the folds are too few to leave out two.
    """

    fwhm_mm: list[float]
    n_voxels: list[int]
    classifiers: list[str]
    accuracy: Estimate[Array]
    nested: Estimate[float]

    def cells(self) -> list[dict]:
        """Return the settings and accuracy of every cell."""
        return [
            {
                "fwhm_mm": self.fwhm_mm[level],
                "n_voxels": self.n_voxels[count],
                "classifier": self.classifiers[kind],
                **Estimate(*(part[level, count, kind] for part in self.accuracy)).named("accuracy"),
            }
            for level, count, kind in np.ndindex(self.accuracy.value.shape)
        ]

    @property
    def best(self) -> dict:
        """The cell of highest accuracy, which selection bias inflates."""
        return self.cells()[self.accuracy.value.argmax()]


@single_threaded_blas()
def sweep(
    smoothed: Callable[[float], Array],
    fwhm_mm: Sequence[float],
    scheme: Scheme,
    options: DecodingOptions,
    *,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    progress: Progress = no_progress,
) -> SweepResult:
    """Cross-validate every combination of smoothing, number of voxels and classifier.

    Parameters
    ----------
    smoothed : callable
        Returns the (volumes, features) data at a FWHM, so that only one is in memory at a time.
    fwhm_mm : sequence of float
        Unless ``options.rerank``, each fold ranks its voxels once, at the first of these.
    scheme : Scheme
    options : DecodingOptions
        Gives the numbers of voxels and the classifiers.
    seed, num_threads, progress
        As for `decode`.
    """
    levels = list(dict.fromkeys(fwhm_mm))
    names = list(dict.fromkeys([options.classifier, *options.sweep_classifiers]))
    classifiers = [replace(options, classifier=name) for name in names]
    # The fit without two folds is an inner fold of both.
    pairs = list(combinations(range(len(scheme.training)), 2))
    inner = [scheme.training[first] & scheme.training[second] for first, second in pairs]
    if not all(map(scheme.can_train, inner)):
        pairs, inner = [], []
    training = np.array([*scheme.training, *inner])

    right: dict[float, list[Array]] = {}
    for level in levels:
        held_out = HeldOut(
            as_matrix(smoothed(level), "data"), training, num_threads, scheme.confounds
        )
        if not right:
            available = int(held_out.varying.sum())
            wanted = (options.n_voxels, *options.sweep_voxels)
            counts = sorted({min(count or available, available) for count in wanted})
            for each in classifiers:
                for count in counts:
                    check_fit(scheme, each, count, selects=count < available)
        if not right or options.rerank:
            choices = held_out.choose(scheme.labels, counts)
        right[level] = []
        for chosen in choices:
            predicted = held_out.predict(scheme.labels, chosen, classifiers)
            right[level].append(hits(predicted, scheme.labels, options.tolerance))
            progress(sum(map(len, right.values())) / (len(levels) * len(counts)))
        del held_out

    by_set = np.array([right[level] for level in sorted(levels)])
    outer = by_set[..., : len(scheme.training), :].max(axis=-2)

    nested = Estimate(np.nan, np.nan, np.nan)
    if pairs:
        correct = _nested(outer, by_set[..., len(scheme.training) :, :], pairs, scheme)
        nested = cross_validated_accuracy(correct[None], scheme, options, seed=seed).at(0)
    accuracy = cross_validated_accuracy(outer, scheme, options, seed=seed)
    return SweepResult(sorted(levels), counts, list(names), accuracy, nested)


def _nested(outer: Array, inner: Array, pairs: list[tuple[int, int]], scheme: Scheme) -> Array:
    """Return each volume's hit in the cell that did best on the volumes outside its fold."""
    outer = outer.reshape(-1, len(scheme.labels))
    inner = inner.reshape(len(outer), len(pairs), -1)
    correct = np.empty(len(scheme.labels), dtype=bool)
    for fold, training in enumerate(scheme.training):
        without = [fold in pair for pair in pairs]
        inner_hits = inner[:, without].max(axis=1)[:, training]
        scores = inner_hits @ balancing_weights(scheme.labels[training])
        correct[~training] = outer[scores.round(12).argmax(), ~training]
    return correct
