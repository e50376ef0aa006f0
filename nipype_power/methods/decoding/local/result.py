"""The maps of a searchlight, whole or in parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding.relabeling import Move
from nipype_power.methods.resampling import permutation_p


@dataclass(frozen=True)
class SearchlightResult:
    """Maps over the mask's voxels in C order, NaN where a voxel is no center or is too isolated.

    With listed neighborhoods, the maps have a value for each of these.

    Attributes
    ----------
    balanced_accuracy : (voxels,) array
        Mean of the classes' accuracies, over all folds.
    fold_accuracy : (folds, voxels) array
        Proportion of each fold's volumes predicted correctly.
    fold_sizes : (folds,) array of int
        Test volumes of each fold.
    n_voxels : (voxels,) array of int
        Size of each neighborhood, without the constant voxels.
    constant : (voxels,) array of bool
        The voxels that were left out of all neighborhoods.
    chance : float
        Balanced accuracy of uniform guessing, within the tolerance.
    null_max_accuracy : (permutations,) array
        The best balanced accuracy in each permutation's map.
    null_maps : (n_null_maps, computed centers) array
        The whole maps of the first permutations, at the centers that are not NaN.
    null_move, n_segments, smallest_p, fold_lags
        See `DecodingResult`.
    """

    balanced_accuracy: Array
    fold_accuracy: Array
    fold_sizes: Array
    n_voxels: Array
    constant: Array
    chance: float
    null_max_accuracy: Array
    null_maps: Array
    fold_lags: Array
    null_move: Move
    n_segments: int
    smallest_p: float

    @property
    def accuracy(self) -> Array:
        """Proportion of all volumes predicted correctly, which favors the largest class."""
        right = np.rint(self.fold_accuracy * self.fold_sizes[:, None])
        return right.sum(axis=0) / self.fold_sizes.sum()

    @property
    def computed(self) -> Array:
        """Which centers have an accuracy."""
        return np.isfinite(self.balanced_accuracy)

    @property
    def all_maps(self) -> Array:
        """The real map and then the ``null_maps``, as `information_test` takes them."""
        return np.vstack([self.balanced_accuracy[self.computed], self.null_maps], dtype=np.float32)

    @property
    def p_fwe(self) -> Array:
        """Family-wise p of the balanced accuracy over the centers; NaN without permutations."""
        return permutation_p(np.nan_to_num(self.balanced_accuracy), self.null_max_accuracy)


def join_parts(parts: Sequence[SearchlightResult]) -> SearchlightResult:
    """Put together the parts of one searchlight."""
    centers = np.concatenate([np.flatnonzero(part.computed) for part in parts])
    return replace(
        parts[0],
        balanced_accuracy=np.fmax.reduce([part.balanced_accuracy for part in parts]),
        fold_accuracy=np.fmax.reduce([part.fold_accuracy for part in parts]),
        n_voxels=np.max([part.n_voxels for part in parts], axis=0),
        null_max_accuracy=np.max([part.null_max_accuracy for part in parts], axis=0),
        null_maps=np.hstack([part.null_maps for part in parts])[:, np.argsort(centers)],
    )
