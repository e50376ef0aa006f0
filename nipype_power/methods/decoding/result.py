"""What a cross-validated classification found."""

from dataclasses import dataclass

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding.accuracy import hits
from nipype_power.methods.decoding.relabeling import Move
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.resampling import permutation_p


@dataclass(frozen=True)
class DecodingResult:
    """The held-out prediction of every volume, and what follows from them.

    Attributes
    ----------
    scheme : Scheme
        The classes, each volume's run, and the folds.
    predicted : (volumes,) array of int
        Positions in ``scheme.classes``; `predictions` has the labels themselves.
    tolerance : int
        Time points by which a prediction may miss.
    balanced, unbalanced : Estimate
        The mean of the classes' accuracies, and the proportion of all volumes that were predicted
        correctly, with their confidence intervals. They are equal for classes of equal size.
    null_accuracy : (permutations,) array
        Balanced accuracy under each relabeling.
    null_move : str
        What the null rotated, permuted or flipped.
    n_segments : int
        The most segments of one run that were rotated separately.
    smallest_p : float
        The smallest p that these relabelings could have given.
    selected : (features,) array
        Proportion of the folds that kept each feature.
    n_voxels, n_components : int
        How many the smallest fold used; no components without a PCA.
    n_constant : int
        Features that were dropped for being constant.
    fold_lags : (folds,) array of int
        Which of the ``lags`` each fold chose.
    lag_accuracy : Estimate of (lags,) arrays
        Balanced accuracy if all folds take the same lag. Its best is optimistic.
    """

    scheme: Scheme
    predicted: Array
    tolerance: int
    balanced: Estimate[float]
    unbalanced: Estimate[float]
    null_accuracy: Array
    null_move: Move
    n_segments: int
    smallest_p: float
    selected: Array
    n_voxels: int
    n_components: int
    n_constant: int
    fold_lags: Array
    lag_accuracy: Estimate[Array]

    @property
    def balanced_accuracy(self) -> float:
        """Mean of the classes' accuracies, within the tolerance."""
        return self.balanced.value

    @property
    def interval(self) -> Array:
        """The confidence interval of the balanced accuracy."""
        return np.array([self.balanced.low, self.balanced.high])

    @property
    def accuracy(self) -> float:
        """Proportion of all volumes predicted correctly, which favors the largest class."""
        return float(self.correct.mean())

    @property
    def predictions(self) -> Array:
        """The predicted label of each volume."""
        return self.scheme.classes[self.predicted]

    @property
    def correct(self) -> Array:
        """Which volumes were predicted correctly, within the tolerance."""
        return hits(self.predicted, self.scheme.labels, self.tolerance)

    @property
    def chance(self) -> float:
        """Balanced accuracy of uniform guessing, within the tolerance."""
        return self.scheme.chance(self.tolerance)

    @property
    def p_value(self) -> float:
        """Permutation p of the balanced accuracy; NaN without permutations."""
        return float(permutation_p(self.balanced_accuracy, self.null_accuracy))

    @property
    def run_accuracy(self) -> Array:
        """Accuracy in each run."""
        return np.bincount(self.scheme.runs, self.correct) / np.bincount(self.scheme.runs)

    @property
    def confusion(self) -> Array:
        """Counts of shape (observed class, predicted class)."""
        size = self.scheme.n_classes
        cells = self.scheme.labels * size + self.predicted
        return np.bincount(cells, minlength=size**2).reshape(size, size)
