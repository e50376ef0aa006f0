"""Checks on what is being decoded: another stimulus, pairs of runs, and the classifier's maps."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.decoding.accuracy import hits
from nipype_power.methods.decoding.classifiers import FittedClassifier, fit, unit_rows
from nipype_power.methods.decoding.held_out import HeldOut
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.methods.parallel import feature_slices, map_blocks, single_threaded_blas
from nipype_power.methods.resampling import generator, group_rows, permutation_p
from nipype_power.options.decoding import ClassifierOptions, DecodingOptions

_ROTATIONS = 2000


def _fit_on(
    data: Array, rows: Array, features: Array, labels: Array, options: ClassifierOptions
) -> FittedClassifier:
    return fit(data[np.ix_(rows, features)].astype(np.float64), labels[rows], options)


@single_threaded_blas()
def cross_stimulus(
    data: Array,
    scheme: Scheme,
    control: Array,
    control_folds: Array,
    options: DecodingOptions,
    *,
    num_threads: int = 1,
) -> Array:
    """Predict the time points of another stimulus, which only drift or the like can reveal.

    Parameters
    ----------
    data : (volumes, features) array
    scheme : Scheme
    control : (control volumes, features) array
    control_folds : (control volumes,) array of int
        The fold whose classifier predicts each control volume.
    options : DecodingOptions
    num_threads : int

    Returns
    -------
    (control volumes,) array of int
    """
    folds = np.unique(control_folds)
    training = scheme.training[folds]
    (chosen,) = HeldOut(data, training, num_threads).choose(scheme.labels, [options.n_voxels])
    predicted = np.empty(len(control), dtype=int)

    def predict(index: int) -> None:
        model = _fit_on(data, training[index], chosen[index], scheme.labels, options)
        tested = control_folds == folds[index]
        predicted[tested] = model.predict(control[np.ix_(tested, chosen[index])])

    list(map_blocks(predict, range(len(folds)), num_threads=num_threads))
    return predicted


def rotation_p(predicted: Array, labels: Array, runs: Array, tolerance: int, *, seed: int) -> float:
    """Test predictions of time points against rotations of each run's labels.

    Nothing needs refitting, since these runs did not train the classifier.
    """
    length, rows_of = labels.max() + 1, group_rows(runs)
    rotated = hits(predicted, (labels + np.arange(length)[:, None]) % length, tolerance)
    right = np.column_stack([rotated[:, rows].sum(axis=1) for rows in rows_of])
    shifts = generator(seed, "rotations").integers(length, size=(_ROTATIONS, len(rows_of)))
    return float(permutation_p(right[0].sum(), np.take_along_axis(right, shifts, 0).sum(axis=1)))


@single_threaded_blas()
def pairwise_accuracy(
    data: Array, scheme: Scheme, options: DecodingOptions, *, num_threads: int = 1
) -> Array:
    """Return the (training run, test run) accuracies of the nearest neighbor; NaN on the diagonal.

    A pair's voxels are selected on the other runs, or all kept if those are too few.
    """
    rows_of = group_rows(scheme.runs)
    pairs = list(combinations(range(len(rows_of)), 2))
    others = np.array([~np.isin(scheme.runs, pair) for pair in pairs])
    count = options.n_voxels if all(map(scheme.can_train, others)) else 0
    (chosen,) = HeldOut(data, others, num_threads).choose(scheme.labels, [count])
    accuracy = np.full((len(rows_of), len(rows_of)), np.nan)

    def compare(index: int) -> None:
        first, second = (rows_of[run] for run in pairs[index])
        one, other = (unit_rows(data[rows].take(chosen[index], axis=1)) for rows in (first, second))
        similarity, labels = one @ other.T, scheme.labels
        forth = hits(labels[first][similarity.argmax(axis=0)], labels[second], options.tolerance)
        back = hits(labels[second][similarity.argmax(axis=1)], labels[first], options.tolerance)
        accuracy[pairs[index]], accuracy[pairs[index][::-1]] = forth.mean(), back.mean()

    list(map_blocks(compare, range(len(pairs)), num_threads=num_threads))
    return accuracy


@dataclass(frozen=True)
class ClassifierMaps:
    """Maps of shape (classes, features), each for one class against the mean of all.

    Attributes
    ----------
    weights : array
        What the classifier multiplies the data by; 0 outside the selected voxels. A large weight
        may only cancel noise.
    patterns : array
        Change of the data for one standard deviation of the class's score (Haufe et al., 2014).
    """

    weights: Array
    patterns: Array


def root_mean_square(maps: Array) -> Array:
    """Summarize (classes, features) maps in one."""
    return np.sqrt(np.einsum("ij,ij->j", maps, maps) / len(maps))


@single_threaded_blas()
def classifier_maps(data: Array, scheme: Scheme, options: DecodingOptions) -> ClassifierMaps | None:
    """Fit to all volumes, for display only; None if the classifier is not linear."""
    if options.classifier in ("gnb", "pca-gnb", "nnc"):
        return None
    everything = np.ones(len(data), dtype=bool)
    if scheme.confounds:
        data = data.copy()
        for part in feature_slices(data):
            data[:, part] = scheme.confounds.remove_fitted_on(everything, data[:, part])
    ((features,),) = HeldOut(data, everything[None]).choose(scheme.labels, [options.n_voxels])
    selected = _fit_on(data, everything, features, scheme.labels, options).weights
    assert selected is not None
    weights, patterns = np.zeros((2, scheme.n_classes, data.shape[1]), dtype=np.float32)
    weights[:, features] = selected.T - selected.mean(axis=1)
    scores = weights @ data.T
    scores -= scores.mean(axis=1, keepdims=True)
    scores = divide(scores, len(data) * scores.std(axis=1, keepdims=True))
    for part in feature_slices(data):
        patterns[:, part] = scores @ (data[:, part] - data[0, part])
    return ClassifierMaps(weights, patterns)
