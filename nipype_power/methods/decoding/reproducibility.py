"""How well each voxel repeats itself within a class: the one-way ANOVA, and selection by it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, as_codes, as_matrix, divide
from nipype_power.methods.decoding.classifiers import NEGLIGIBLE, class_sums
from nipype_power.methods.parallel import map_blocks, single_threaded_blas, slices
from nipype_power.options import RunOptions

NOMINAL_ALPHA = 0.01
"""The uncorrected level at which a feature counts as responsive."""
_VALUES_PER_BLOCK = 2**18


@dataclass(frozen=True)
class ReproducibilityResult:
    """The ANOVA of each feature with classes as groups.

    Attributes
    ----------
    cnr : (features,) array
        Contrast-to-noise ratio: the root of the between- over the within-class sum of squares.
    df : (int, int)
        Degrees of freedom between and within classes.
    """

    cnr: Array
    df: tuple[int, int]

    @property
    def f(self) -> Array:
        """The F statistic; 0 for a constant feature."""
        return self.cnr**2 * self.df[1] / self.df[0]

    @property
    def p_nominal(self) -> Array:
        """Uncorrected p of F. It assumes independent volumes, which BOLD noise does not give."""
        return special.fdtrc(*self.df, self.f)

    @property
    def responsive(self) -> Array:
        """Which features differ between the classes at `NOMINAL_ALPHA`."""
        return self.p_nominal < NOMINAL_ALPHA

    @property
    def unbiased_cnr(self) -> Array:
        """The contrast-to-noise ratio minus what noise gives, so comparable between run counts."""
        return np.sqrt(np.maximum(self.f - 1, 0) * (self.df[0] + 1) / (sum(self.df) + 1))


@single_threaded_blas()
def reproducibility(
    data: ArrayLike, labels: ArrayLike, *, num_threads: int = RunOptions.num_threads
) -> ReproducibilityResult:
    """Compare each feature's variance between classes with that within them.

    Parameters
    ----------
    data : (volumes, features) array
        The activity patterns.
    labels : (volumes,) array
        The class of each volume.
    num_threads : int
        Threads to use; they never change the result.
    """
    values = as_matrix(data, "data")
    codes = as_codes(labels, "labels", n_rows=len(values))
    assert codes is not None
    df = (int(codes.max()), len(codes) - int(codes.max()) - 1)
    if min(df) < 1:
        raise InputError("Reproducibility needs two classes, and repeats of them. Add runs.")
    everything = np.ones((1, len(codes)), dtype=bool)
    return ReproducibilityResult(
        np.sqrt(variance_ratios(values, codes, everything, num_threads=num_threads)[0]), df
    )


def variance_ratios(data: Array, labels: Array, training: Array, *, num_threads: int = 1) -> Array:
    """Return between- over within-class sums of squares in each training set, in one pass.

    Parameters
    ----------
    data : (volumes, features) array
    labels : (volumes,) array of int
    training : (sets, volumes) array of bool
    num_threads : int

    Returns
    -------
    (sets, features) array
    """
    n_classes, n_sets = labels.max() + 1, len(training)
    counts = np.array([np.bincount(labels[rows], minlength=n_classes) for rows in training])
    inverse_counts, weights = divide(1, counts), training.astype(np.float64)
    # A set's class sums are those of all volumes minus those of the few that it leaves out.
    sets, rows = np.nonzero(~training)
    left_out = sparse.csr_array(
        (np.ones(len(rows)), (sets * n_classes + labels[rows], rows)),
        shape=(n_sets * n_classes, len(labels)),
    )

    def ratios(features: slice) -> Array:
        block = np.subtract(data[:, features], data[0, features], dtype=np.float64)
        sums = (left_out @ block).reshape(n_sets, n_classes, -1)
        np.subtract(class_sums(block, labels[None], n_classes), sums, out=sums)
        of_mean = sums.sum(axis=1) ** 2 / counts.sum(axis=1, keepdims=True)
        of_classes = (inverse_counts[:, None] @ np.square(sums, out=sums))[:, 0]
        squares = weights @ np.square(block, out=block)
        rounding = NEGLIGIBLE * squares
        between = np.where(of_classes - of_mean > rounding, of_classes - of_mean, 0)
        return divide(between, np.maximum(squares - of_classes, rounding))

    width = max(32, _VALUES_PER_BLOCK // max(len(labels), n_sets * n_classes))
    return np.hstack(
        list(map_blocks(ratios, slices(data.shape[1], width), num_threads=num_threads))
    )


def varying_features(data: Array) -> Array:
    """Return which features are not constant, as booleans."""
    varying = data.min(axis=0) < data.max(axis=0)
    if not varying.any():
        raise InputError("Every voxel is constant. Check the images and the mask.")
    return varying
