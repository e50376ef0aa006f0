"""Cross-validated classification of whole volumes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.alignment import aligned
from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding.accuracy import balanced_accuracy, cross_validated_accuracy, hits
from nipype_power.methods.decoding.classifiers import (
    AFTER_PCA,
    BY_CORRELATION,
    classifier_options,
    count_components,
)
from nipype_power.methods.decoding.held_out import HeldOut
from nipype_power.methods.decoding.lags import Lagged
from nipype_power.methods.decoding.relabeling import relabel
from nipype_power.methods.decoding.reproducibility import varying_features
from nipype_power.methods.decoding.result import DecodingResult
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.methods.decoding.unequal_noise import SignFlips
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.parallel import Progress, map_blocks, no_progress, single_threaded_blas
from nipype_power.options import RunOptions
from nipype_power.options.decoding import ClassificationOptions, Classifier, ClassifierOptions
from nipype_power.options.keywords import with_keywords


@aligned
@with_keywords(ClassificationOptions)
@single_threaded_blas()
def decode(
    data: ArrayLike,
    labels: ArrayLike,
    runs: ArrayLike,
    *,
    sessions: ArrayLike | None = None,
    blocks: ArrayLike | None = None,
    families: ArrayLike | None = None,
    confounds: ArrayLike | None = None,
    lags: ArrayLike | None = None,
    classifier: Classifier | Any = ClassificationOptions.classifier,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    progress: Progress = no_progress,
    **options: Any,
) -> DecodingResult:
    """Predict each volume's class from the other runs.

    Voxel selection, PCA and shrinkage are fitted inside each fold, and again in each permutation.

    Parameters
    ----------
    data : (volumes, features) array
        The activity patterns. All arithmetic is in double precision.
    labels, runs : (volumes,) arrays
        The class and the run of each volume. Within a run, volumes are in the order of acquisition.
    sessions : (volumes,) array, optional
        With several, a whole session is left out at a time.
    blocks : (volumes,) array, optional
        The trial or block of each volume, which a relabeling keeps whole unless the scan is
        continuous. By default, each stretch of one label.
    families : (volumes,) array, optional
        If each run is a participant: relatives, who must share a session, and are permuted and
        resampled together.
    confounds : (volumes, columns) array, optional
        Regressed out of the features, as fitted on the training volumes of each fold.
    lags : (lags, volumes) array of int, optional
        For each of several lags, the row of ``data`` that goes with each label; ``data`` may then
        have further rows. Each fold keeps the first unless its training runs clearly favor another.
    classifier : str or scikit-learn classifier
        A name of `DecodingOptions`, or an estimator that is cloned for each fit.
    seed, num_threads
        See `RunOptions`.
    progress : callable, optional
        Receives the proportion of the work that is done.
    **options
        See `ClassificationOptions`.

    Returns
    -------
    DecodingResult
    """
    settings = ClassificationOptions(**options)
    RunOptions(seed=seed, num_threads=num_threads)
    model = classifier_options(classifier, settings.n_components, settings.shrinkage)
    lagged = Lagged.of(data, lags)
    scheme = Scheme.of(lagged.n_volumes, labels, runs, sessions, blocks, families, confounds)
    varying = varying_features(lagged.at(0))
    n_kept = min(settings.n_voxels or len(varying), int(varying.sum()))
    check_fit(scheme, model, n_kept, selects=n_kept < varying.sum())

    drawn = relabel(
        lagged.at(0), scheme, settings.n_permutations, seed=seed, relabeling=settings.relabeling
    )
    labelings = np.vstack([scheme.labels, drawn.labels])
    fold_lags = lagged.choose(labelings, scheme.runs, scheme.training)
    folds = _CrossValidation(lagged, scheme, settings.n_voxels, model, num_threads, progress)
    predicted, by_lag, selected = folds.predict(labelings, fold_lags)
    null = [
        balanced_accuracy(*own, settings.tolerance)
        for own in zip(predicted[1:], drawn.labels, strict=True)
    ]
    if drawn.flips:
        flipped = folds.predict_flipped(drawn.flips)
        null = [balanced_accuracy(own, scheme.labels, settings.tolerance) for own in flipped]
    progress(1)

    correct = hits(np.vstack([by_lag, predicted[0]]), scheme.labels, settings.tolerance)
    estimates = cross_validated_accuracy(correct, scheme, settings, seed=seed)
    balanced = unbalanced = estimates.at(-1)
    if np.ptp(np.bincount(scheme.labels)):
        unbalanced = cross_validated_accuracy(
            correct[-1:], scheme, settings, seed=seed, balanced=False
        ).at(0)
    allowed = min(count_components(model, scheme.labels[rows]) for rows in scheme.training)
    return DecodingResult(
        scheme=scheme,
        predicted=predicted[0],
        tolerance=settings.tolerance,
        balanced=balanced,
        unbalanced=unbalanced,
        null_accuracy=np.array(null),
        null_move=drawn.move,
        n_segments=drawn.n_segments,
        smallest_p=drawn.smallest_p(scheme.labels),
        selected=selected,
        n_voxels=n_kept,
        n_components=min(allowed, n_kept) if model.classifier in AFTER_PCA else 0,
        n_constant=int(np.sum(~varying)),
        fold_lags=fold_lags[0],
        lag_accuracy=Estimate(*(part[:-1] for part in estimates)),
    )


@dataclass(frozen=True)
class _CrossValidation:
    """Fits one classifier in every fold, to the real data and to those of the null."""

    lagged: Lagged
    scheme: Scheme
    n_voxels: int
    model: ClassifierOptions
    num_threads: int
    progress: Progress

    def predict(self, labelings: Array, fold_lags: Array) -> tuple[Array, Array, Array]:
        """Predict under each of the (labelings, volumes) labels, at its (labelings, folds) lags.

        Returns
        -------
        predicted : (labelings, volumes) array of int
        by_lag : (lags, volumes) array of int
            The predictions under the real labels, which come first, if all folds take one lag.
        selected : (features,) array
            The proportion of the folds that kept each feature under the real labels.
        """
        scheme, by_lag = self.scheme, []
        predicted = np.full(labelings.shape, -1, dtype=np.int32)
        n_selected, n_done = np.zeros(self.lagged.series.shape[1]), 0
        for lag in range(self.lagged.n_lags):
            at_lag = (fold_lags == lag)[:, scheme.folds]
            held_out = HeldOut(
                self.lagged.at(lag), scheme.training, self.num_threads, scheme.confounds
            )
            (chosen,) = held_out.choose(scheme.labels, [self.n_voxels])
            by_lag.append(held_out.predict(scheme.labels, chosen, [self.model])[0].max(axis=0))
            predicted[0, at_lag[0]] = by_lag[lag][at_lag[0]]
            for fold in np.flatnonzero(fold_lags[0] == lag):
                n_selected[chosen[fold]] += 1

            # From here on the threads take a relabeling each, in place of a fold.
            held_out.num_threads = 1
            numbers = 1 + np.flatnonzero(at_lag[1:].any(axis=1))
            fit = partial(self._cross_validate, held_out)
            found = map_blocks(fit, labelings[numbers], num_threads=self.num_threads)
            for number, classes in zip(numbers, found, strict=True):
                predicted[number, at_lag[number]] = classes[at_lag[number]]
                n_done += at_lag[number].sum()
                self.progress(n_done / predicted[1:].size)
            del held_out, fit, found  # frees this lag's copy of the data before the next is made
        return predicted, np.array(by_lag), n_selected / len(scheme.training)

    def predict_flipped(self, flips: SignFlips) -> Iterator[Array]:
        """Yield the (volumes,) predictions for each sign-flipped copy of the data."""
        values = self.lagged.at(0)
        mirrored = flips.mirror(values)

        def fit(signs: Array) -> Array:
            flipped = np.where(signs[:, None] > 0, values, mirrored)
            held_out = HeldOut(flipped, self.scheme.training, 1, self.scheme.confounds)
            return self._cross_validate(held_out, self.scheme.labels)

        found = map_blocks(fit, flips.signs, num_threads=self.num_threads)
        for n_done, classes in enumerate(found, 1):
            self.progress(n_done / len(flips.signs))
            yield classes

    def _cross_validate(self, held_out: HeldOut, labels: Array) -> Array:
        return held_out.cross_validate(labels, self.n_voxels, self.model).max(axis=0)


def check_fit(
    scheme: Scheme, options: ClassifierOptions, n_features: float, *, selects: bool = False
) -> None:
    """Refuse a classifier that the folds cannot support with this many features."""
    name = options.classifier
    if name not in BY_CORRELATION:
        scheme.require_repeats(name, "use --classifier nmc")
    elif n_features < 3:
        raise InputError(f"{name} correlates over voxels, and needs 3 or more. Keep more voxels.")
    if selects:
        scheme.require_repeats("Voxel selection", "keep all voxels with --n-voxels 0")
    room = scheme.training.sum(axis=1).min() - scheme.n_classes
    if name == "lda" and not options.shrinkage and n_features > room:
        raise InputError(
            f"Without shrinkage, lda can fit at most {room} voxels here, not {n_features}. "
            "Choose a shrinkage above 0, or fewer voxels."
        )
