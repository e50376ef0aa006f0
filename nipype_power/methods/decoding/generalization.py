"""Cross-decoding: training in one context, such as seeing, and testing in another."""

from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError, name_some
from nipype_power.methods.alignment import aligned
from nipype_power.methods.arrays import Array, as_codes
from nipype_power.methods.decoding.accuracy import balanced_accuracy, cross_validated_accuracy, hits
from nipype_power.methods.decoding.analysis import check_fit
from nipype_power.methods.decoding.classifiers import classifier_options
from nipype_power.methods.decoding.held_out import HeldOut
from nipype_power.methods.decoding.lags import Lagged
from nipype_power.methods.decoding.relabeling import relabel
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.parallel import single_threaded_blas, spans
from nipype_power.methods.resampling import permutation_p
from nipype_power.options import RunOptions
from nipype_power.options.decoding import ClassificationOptions, Classifier
from nipype_power.options.keywords import with_keywords

_MOST_CONTEXTS = 12


@dataclass(frozen=True)
class Direction:
    """How well what was learned in one context predicts the classes in another.

    Attributes
    ----------
    trained_on, tested_on : str
        The two contexts.
    predicted : (tested volumes,) array of int
        Positions in the scheme's classes.
    accuracy : Estimate
        Balanced, over the classes that are tested.
    p_value : float
        Of the accuracy, from relabelings of the tested context.
    """

    trained_on: str
    tested_on: str
    predicted: Array
    accuracy: Estimate[float]
    p_value: float


def check_contexts(scheme: Scheme, contexts: ArrayLike) -> Array:
    """Return the contexts' names, or refuse those between which nothing can be tested."""
    as_codes(contexts, "contexts", n_rows=len(scheme.labels))
    names = np.unique(own := np.asarray(contexts))
    if not 2 <= len(names) <= _MOST_CONTEXTS:
        raise InputError(
            f"Cross-decoding needs 2 to {_MOST_CONTEXTS} contexts, not {len(names)} "
            f"({name_some(names)}). Check --cross."
        )
    for name in names:
        if len(lacking := np.delete(scheme.classes, scheme.labels[own == name])):
            raise InputError(
                f"Class {name_some(lacking)} does not occur in '{name}', so it cannot be learned "
                "there. Choose those that all contexts have with --classes."
            )
    for first, second in permutations(names, 2):
        if not all(map(scheme.can_train, _training_sets(scheme, own == first, own == second)[0])):
            raise InputError(
                f"'{first}' has too few runs with each class to train on, apart from the runs that "
                f"test '{second}'. Add runs."
            )
    return names


def _training_sets(scheme: Scheme, trained: Array, tested: Array) -> tuple[Array, Array]:
    """Return the distinct training sets, and each tested volume's: no fold tests itself."""
    folds, fold_of = np.unique(scheme.folds[tested], return_inverse=True)
    sets, set_of = np.unique(scheme.training[folds] & trained, axis=0, return_inverse=True)
    return sets, set_of.ravel()[fold_of]


@aligned
@with_keywords(ClassificationOptions)
@single_threaded_blas()
def cross_decode(
    data: ArrayLike,
    labels: ArrayLike,
    runs: ArrayLike,
    contexts: ArrayLike,
    *,
    sessions: ArrayLike | None = None,
    blocks: ArrayLike | None = None,
    families: ArrayLike | None = None,
    confounds: ArrayLike | None = None,
    lags: ArrayLike | None = None,
    classifier: Classifier | Any = ClassificationOptions.classifier,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    **options: Any,
) -> list[Direction]:
    """Train in each context and test in each other one, never within a run or session.

    The null relabels the tested context alone. So it allows the classes to differ in the other.

    Parameters
    ----------
    data, labels, runs
        As for `decode`.
    contexts : (volumes,) array
        The context of each volume, such as its task or modality.
    sessions, blocks, families, confounds, lags, classifier
        As for `decode`.
    seed, num_threads
        See `RunOptions`.
    **options
        See `ClassificationOptions`.

    Returns
    -------
    list of Direction
        One for each ordered pair of contexts.
    """
    settings = ClassificationOptions(**options)
    model = classifier_options(classifier, settings.n_components, settings.shrinkage)
    lagged, context_of = Lagged.of(data, lags), np.asarray(contexts)
    scheme = Scheme.of(lagged.n_volumes, labels, runs, sessions, blocks, families, confounds)
    check_fit(scheme, model, min(settings.n_voxels or np.inf, lagged.series.shape[1]))

    def predict(training: Array, lag: int) -> Array:
        held_out = HeldOut(lagged.at(lag), training, num_threads, scheme.confounds)
        return held_out.cross_validate(scheme.labels, settings.n_voxels, model)

    pairs = list(permutations(check_contexts(scheme, context_of).tolist(), 2))
    sets = [_training_sets(scheme, context_of == one, context_of == other) for one, other in pairs]
    # One call for all directions, since choosing lags begins with a costly product of the data.
    (all_lags,) = lagged.choose(scheme.labels[None], scheme.runs, np.vstack([s[0] for s in sets]))
    parts = spans(len(training) for training, _ in sets)
    directions = []
    for (first, second), (training, set_of), part in zip(pairs, sets, parts, strict=True):
        tested, lag_of = np.flatnonzero(context_of == second), all_lags[part]
        by_set = np.empty(training.shape, dtype=int)
        for lag in np.unique(lag_of):
            by_set[lag_of == lag] = predict(training[lag_of == lag], lag)
        predicted = by_set[set_of, tested]
        accuracy, p_value = _test(
            predicted, lagged.at(0, tested), scheme.restrict(tested), settings, seed
        )
        directions.append(Direction(str(first), str(second), predicted, accuracy, p_value))
    return directions


def _test(
    predicted: Array, data: Array, scheme: Scheme, options: ClassificationOptions, seed: int
) -> tuple[Estimate[float], float]:
    """Return the balanced accuracy in the tested context, and its p from relabeling that alone."""
    correct = hits(predicted, scheme.labels, options.tolerance)
    accuracy = cross_validated_accuracy(correct[None], scheme, options, seed=seed).at(0)
    drawn = relabel(
        data,
        scheme,
        options.n_permutations,
        seed=seed,
        relabeling=options.relabeling,
        flips_allowed=False,
    )
    null = [balanced_accuracy(predicted, labels, options.tolerance) for labels in drawn.labels]
    return accuracy, float(permutation_p(accuracy.value, np.array(null)))
