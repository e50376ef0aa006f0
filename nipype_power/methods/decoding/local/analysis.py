"""The searchlight: cross-validated accuracy in the neighborhood of every voxel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.alignment import aligned
from nipype_power.methods.arrays import Array, as_matrix
from nipype_power.methods.decoding.analysis import check_fit
from nipype_power.methods.decoding.classifiers import classifier_options
from nipype_power.methods.decoding.lags import Lagged
from nipype_power.methods.decoding.local.neighborhoods import (
    Lattice,
    Listed,
    Neighborhoods,
    searchlight_offsets,
)
from nipype_power.methods.decoding.local.scoring import TileScorer, choose_method
from nipype_power.methods.decoding.relabeling import Move, relabel
from nipype_power.methods.decoding.reproducibility import varying_features
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.methods.jobs import Job
from nipype_power.methods.parallel import Progress, map_blocks, no_progress, single_threaded_blas
from nipype_power.methods.resampling import permutation_p
from nipype_power.options import RunOptions
from nipype_power.options.decoding import Classifier, LabelNull, SearchlightOptions
from nipype_power.options.keywords import with_keywords


@dataclass(frozen=True)
class SearchlightResult:
    """Maps over the mask's voxels in C order, NaN where a voxel is no center or is too isolated.

    With listed neighborhoods, the maps have a value for each of these.

    Attributes
    ----------
    balanced_accuracy : (voxels,) array
        Mean of the classes' accuracies, over all folds.
    fold_accuracy : (folds, voxels) array
        Proportion of each fold's volumes predicted rightly.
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
        """Proportion of all volumes predicted rightly, which favors the largest class."""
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


@aligned
@with_keywords(SearchlightOptions)
@single_threaded_blas()
def searchlight(
    data: ArrayLike,
    labels: ArrayLike,
    runs: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    affine: ArrayLike | None = None,
    neighborhoods: Sequence[ArrayLike] | None = None,
    coordinates: ArrayLike | None = None,
    classifier: Classifier | Any = SearchlightOptions.classifier,
    radius_mm: float | None = SearchlightOptions.radius_mm,
    cube_voxels: int | None = SearchlightOptions.cube_voxels,
    centers: ArrayLike | None = None,
    sessions: ArrayLike | None = None,
    blocks: ArrayLike | None = None,
    families: ArrayLike | None = None,
    confounds: ArrayLike | None = None,
    lags: ArrayLike | None = None,
    n_components: int = SearchlightOptions.n_components,
    shrinkage: float = SearchlightOptions.shrinkage,
    tolerance: int = SearchlightOptions.tolerance,
    n_permutations: int = SearchlightOptions.n_permutations,
    relabeling: LabelNull = SearchlightOptions.relabeling,
    n_null_maps: int = 0,
    part: tuple[int, int] = (0, 1),
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    progress: Progress = no_progress,
) -> SearchlightResult:
    """Cross-validate a classifier on the voxels around each voxel, those at the border included.

    A sphere includes the voxels at exactly its radius.

    Parameters
    ----------
    data : (volumes, voxels) array
        The mask's voxels in C order. Computed on in double precision, whatever its own.
    labels, runs : (volumes,) arrays
        The class and the run of each volume. Within a run, volumes are in the order of acquisition.
    mask : (x, y, z) array of bool
        Where the voxels lie.
    affine : (4, 4) array
        From voxels to mm.
    neighborhoods : sequence of arrays of int, optional
        In place of ``mask`` and ``affine``: each center's columns of ``data``, such as a disc on
        a surface or a region.
    coordinates : (neighborhoods, 3) array, optional
        Where these lie. It changes no result, but lets overlapping ones share their work.
    classifier, lags
        See `decode`. All centers of a fold share its lag.
    radius_mm, cube_voxels
        See `SearchlightOptions`.
    centers : (x, y, z) or (neighborhoods,) array of bool, optional
        Where to compute the map; by default in the whole mask.
    sessions, blocks, families, confounds : arrays, optional
        See `decode`.
    n_components, shrinkage, tolerance, n_permutations, relabeling
        See `SearchlightOptions`.
    n_null_maps : int
        Of how many permutations to keep the whole map, for `information_test`.
    part : (int, int)
        Compute only part ``i`` of ``n``, from 0; `join_parts` puts them together.
    seed, num_threads
        See `RunOptions`.
    progress : callable, optional
        Receives the proportion of the work that is done.

    Returns
    -------
    SearchlightResult
    """
    options = classifier_options(classifier, n_components, shrinkage)
    SearchlightOptions(
        radius_mm=radius_mm,
        cube_voxels=cube_voxels,
        tolerance=tolerance,
        n_permutations=n_permutations,
        relabeling=relabeling,
    )
    RunOptions(seed=seed, num_threads=num_threads)
    lagged = Lagged.of(data, lags)
    n_volumes, n_features = lagged.n_volumes, lagged.series.shape[1]
    geometry: Neighborhoods
    if neighborhoods is None:
        inside, to_mm = _check_grid(n_features, mask, affine)
        geometry = Lattice(inside, searchlight_offsets(inside.shape, to_mm, radius_mm, cube_voxels))
    else:
        geometry = Listed(neighborhoods, n_features, coordinates)
        inside = np.ones(geometry.n_centers, dtype=bool)
    wanted = inside if centers is None else np.asarray(centers) != 0
    if wanted.shape != inside.shape or not wanted[inside].any():
        raise InputError("The centers must be on the mask's grid and overlap it. Check both masks.")
    scheme = Scheme.of(n_volumes, labels, runs, sessions, blocks, families, confounds)
    varying = varying_features(lagged.series)
    check_fit(scheme, options, geometry.largest)
    drawn = relabel(lagged.at(0), scheme, n_permutations, seed=seed, relabeling=relabeling)
    labelings = np.vstack([scheme.labels, drawn.labels])
    lag_of = lagged.choose(labelings, scheme.runs, scheme.training)
    predict_tile, shape = choose_method(options, geometry.largest, n_volumes)
    scorer = TileScorer(scheme, options, tolerance, predict_tile)
    fold_sizes = np.bincount(scheme.folds)

    def score(group: Array) -> tuple[Array, Array, Array, Array]:
        """Return the centers, their sizes, each labeling's accuracy, and the hits of each fold."""
        tile = geometry.tile(group, varying)
        local = replace(lagged, series=lagged.series.take(tile.voxels, axis=1))
        accuracy, right = (np.zeros((n, len(group))) for n in (1 + n_permutations, len(fold_sizes)))
        for lag in np.unique(lag_of):
            own = np.flatnonzero((lag_of == lag).any(axis=1))
            found = scorer.score(local.at(lag), tile, labelings[own], lag_of[own] == lag)
            accuracy[own] += found[0]
            right += found[1] * (own[0] == 0)
        for number, copy in enumerate(drawn.flips.apply(local.at(0)) if drawn.flips else (), 1):
            accuracy[number] = scorer.score(copy, tile, labelings, lag_of >= 0)[0][0]
        isolated = (geometry.around(tile.centers) >= 0).sum(axis=1) < scorer.fewest
        accuracy[:, isolated] = right[:, isolated] = np.nan
        return tile.centers, tile.sizes, accuracy, right

    groups = Job(*part).share(geometry.divide(np.flatnonzero(wanted[inside]), shape))
    balanced, n_voxels = np.full(geometry.n_centers, np.nan), np.zeros(geometry.n_centers, int)
    fold_accuracy = np.full((len(fold_sizes), geometry.n_centers), np.nan)
    null = np.zeros(n_permutations)
    null_maps = np.empty((min(n_null_maps, n_permutations), geometry.n_centers), dtype=np.float32)
    scored = map_blocks(score, groups, num_threads=num_threads)
    for done, (group, sizes, accuracy, right) in enumerate(scored, 1):
        balanced[group], n_voxels[group] = accuracy[0], sizes
        fold_accuracy[:, group] = right / fold_sizes[:, None]
        null = np.fmax(null, np.fmax.reduce(accuracy[1:], axis=1))
        null_maps[:, group] = accuracy[1 : 1 + len(null_maps)]
        progress(done / len(groups))
    return SearchlightResult(
        # Rounding lets equal scores tie, whatever the order in which their weights were added.
        balanced_accuracy=balanced.round(13),
        fold_accuracy=fold_accuracy,
        fold_sizes=fold_sizes,
        n_voxels=n_voxels,
        constant=~varying,
        chance=scheme.chance(tolerance),
        null_max_accuracy=null.round(13),
        null_maps=null_maps[:, np.isfinite(balanced)],
        fold_lags=lag_of[0],
        null_move=drawn.move,
        n_segments=drawn.n_segments,
        smallest_p=drawn.smallest_p(scheme.labels),
    )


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


def _check_grid(
    n_features: int, mask: ArrayLike | None, affine: ArrayLike | None
) -> tuple[Array, Array]:
    if mask is None or affine is None:
        raise InputError("A searchlight needs a mask and its affine, or else neighborhoods.")
    inside, to_mm = np.nan_to_num(np.asarray(mask)) != 0, as_matrix(affine, "affine").astype(float)
    if inside.ndim != 3 or inside.sum() != n_features:
        raise InputError(
            f"mask must be 3-D with one voxel for each of the {n_features} columns of data, but it "
            f"has shape {inside.shape} and {inside.sum()} voxels."
        )
    if to_mm.shape != (4, 4) or not np.linalg.det(to_mm[:3, :3]):
        raise InputError("affine must be an invertible array of shape (4, 4).")
    return inside, to_mm
