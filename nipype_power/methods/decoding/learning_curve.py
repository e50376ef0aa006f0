"""Accuracy against the number of training runs."""

from dataclasses import dataclass

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding.accuracy import hits, pooled_accuracy
from nipype_power.methods.decoding.held_out import HeldOut
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.methods.parallel import Progress, no_progress, single_threaded_blas
from nipype_power.methods.resampling import generator, group_rows
from nipype_power.options import RunOptions
from nipype_power.options.decoding import DecodingOptions

ENOUGH = 0.9
"""Share of the best gain over chance that counts as having reached it."""
_MOST_SIZES = 7
_FEWEST_FITS = 12


@dataclass(frozen=True)
class LearningCurve:
    """The ``accuracy`` and its interval, of shape (3, sizes), with ``n_runs`` training runs."""

    n_runs: Array
    accuracy: Array
    chance: float

    @property
    def runs_needed(self) -> int | None:
        """The fewest runs with `ENOUGH` of the gain; None if there is none, or it is still rising.

        The curve counts as level only if it gets there with two thirds of the most runs.
        """
        if len(self.n_runs) < 2 or not self.accuracy[1, -1] > self.chance:
            return None
        gain = self.accuracy[0] - self.chance
        stays = np.minimum.accumulate(gain[::-1])[::-1] >= ENOUGH * gain[-1]
        fewest = int(self.n_runs[stays.argmax()])
        return fewest if 3 * fewest <= 2 * self.n_runs[-1] else None


@single_threaded_blas()
def learning_curve(
    data: Array,
    scheme: Scheme,
    options: DecodingOptions,
    *,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    progress: Progress = no_progress,
) -> LearningCurve:
    """Test each fold with classifiers trained on random subsets of its training runs.

    Voxels are selected within each subset. Sizes too small to hold every class are passed over.

    Parameters
    ----------
    data : (volumes, features) array
    scheme : Scheme
    options : DecodingOptions
    seed, num_threads, progress
        As for `decode`.
    """
    rng, n_folds = generator(seed, "learning curve"), len(scheme.training)
    repeats = -(-_FEWEST_FITS // n_folds)
    orders = [_shuffled_runs(scheme, rows, rng) for rows in [*scheme.training] * repeats]
    most = min(map(len, orders))
    ladder = np.unique(np.linspace(min(2, most), most, _MOST_SIZES).round().astype(int))
    sizes, right = [], []
    for step, size in enumerate(ladder, 1):
        # With all the runs that there are, every repeat would be the same.
        used = orders[:n_folds] if size == max(map(len, orders)) else orders
        training = np.array([np.isin(scheme.runs, order[:size]) for order in used])
        if all(map(scheme.can_train, training)):
            held_out = HeldOut(data, training, num_threads)
            predicted = held_out.cross_validate(scheme.labels, options.n_voxels, options)
            tested = np.tile(~scheme.training, (len(used) // n_folds, 1))
            correct = (hits(predicted, scheme.labels, options.tolerance) & tested).sum(axis=0)
            sizes.append(size)
            right.append(np.bincount(scheme.runs, correct / tested.sum(axis=0)))
        progress(step / len(ladder))
    tested = np.bincount(scheme.runs)
    accuracy = pooled_accuracy(
        np.reshape(right, (len(sizes), len(tested))),
        tested,
        n_bootstraps=options.n_bootstraps,
        alpha=options.alpha,
        seed=seed,
    )
    return LearningCurve(np.array(sizes), accuracy, scheme.chance(options.tolerance))


def _shuffled_runs(scheme: Scheme, training: Array, rng: np.random.Generator) -> Array:
    """Order the training runs at random; if each has one class, the classes take turns."""
    runs = rng.permutation(np.unique(scheme.runs[training]))
    labels = [np.unique(scheme.labels[scheme.runs == run]) for run in runs]
    turns = np.zeros(len(runs))
    if all(len(own) == 1 for own in labels):
        for alike in group_rows(np.concatenate(labels)):
            turns[alike] = np.arange(len(alike)) / len(alike)
    return runs[np.argsort(turns, kind="stable")]
