"""Balanced accuracy against the number of training runs."""

import math
from dataclasses import dataclass

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding.accuracy import cross_validated_accuracy, hits
from nipype_power.methods.decoding.held_out import HeldOut
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.parallel import Progress, no_progress, single_threaded_blas
from nipype_power.methods.resampling import generator, group_rows
from nipype_power.options import RunOptions
from nipype_power.options.decoding import DecodingOptions

ENOUGH = 0.9
"""Proportion of the best gain over chance that counts as having reached it."""
FEWEST_TO_ADVISE = 5
"""Training runs, and participants of a group, below which a curve supports no advice."""
_MOST_SIZES = 7
_FEWEST_FITS = 12


@dataclass(frozen=True)
class LearningCurve:
    """Balanced accuracy against the amount of training data.

    Attributes
    ----------
    n_runs : (sizes,) array of int
        Training runs.
    accuracy : Estimate of (sizes,) arrays
    chance : float
    not_significant : bool
        Whether a permutation test was run and found no effect.
    n_participants : int, optional
        How many curves were averaged, if this is a group's.
    """

    n_runs: Array
    accuracy: Estimate[Array]
    chance: float
    not_significant: bool = False
    n_participants: int | None = None

    @property
    def shows_effect(self) -> bool:
        """Whether the accuracy with the most runs is clearly above chance."""
        return not self.not_significant and bool(self.accuracy.low[-1] > self.chance)

    @property
    def supports_advice(self) -> bool:
        """Whether the data are enough, and the gain over chance known to within half its size."""
        fewest = min(self.n_runs[-1], self.n_participants or np.inf)
        if len(self.n_runs) < 2 or fewest < FEWEST_TO_ADVISE or not self.shows_effect:
            return False
        gain, least_gain, _ = (limit - self.chance for limit in self.accuracy.at(-1))
        return least_gain >= gain / 2

    @property
    def runs_needed(self) -> int | None:
        """The fewest runs with `ENOUGH` of the gain; None if that is unclear, or it still rises.

        The curve counts as level only if it gets there with two thirds of the most runs.
        """
        if not self.supports_advice:
            return None
        gain = self.accuracy.value - self.chance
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
    repeats = math.ceil(_FEWEST_FITS / n_folds)
    orders = [_shuffled_runs(scheme, rows, rng) for rows in [*scheme.training] * repeats]
    most = min(map(len, orders))
    candidates = np.unique(np.linspace(min(2, most), most, _MOST_SIZES).round().astype(int))
    sizes, proportions = [], []
    for step, size in enumerate(candidates, 1):
        # With all the runs that there are, every repeat would be the same.
        used = orders[:n_folds] if size == max(map(len, orders)) else orders
        training = np.array([np.isin(scheme.runs, order[:size]) for order in used])
        if all(map(scheme.can_train, training)):
            held_out = HeldOut(data, training, num_threads, scheme.confounds)
            predicted = held_out.cross_validate(scheme.labels, options.n_voxels, options)
            tested = np.tile(~scheme.training, (len(used) // n_folds, 1))
            correct = (hits(predicted, scheme.labels, options.tolerance) & tested).sum(axis=0)
            sizes.append(size)
            proportions.append(correct / tested.sum(axis=0))
        progress(step / len(candidates))
    by_size = np.reshape(proportions, (len(sizes), len(scheme.runs)))
    accuracy = cross_validated_accuracy(by_size, scheme, options, seed=seed)
    return LearningCurve(np.array(sizes), accuracy, scheme.chance(options.tolerance))


def _shuffled_runs(scheme: Scheme, training: Array, rng: np.random.Generator) -> Array:
    """Order the training runs at random; if each has one class, the classes take turns."""
    runs = rng.permutation(np.unique(scheme.runs[training]))
    turns = np.zeros(len(runs))
    if not scheme.labels_vary_within(scheme.runs):
        label_of_run = scheme.labels[np.unique(scheme.runs, return_index=True)[1]]
        for alike in group_rows(label_of_run[runs]):
            turns[alike] = np.arange(len(alike)) / len(alike)
    return runs[np.argsort(turns, kind="stable")]
