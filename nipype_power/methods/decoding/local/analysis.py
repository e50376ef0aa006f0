"""The searchlight: cross-validated accuracy in the neighborhood of every voxel."""

from collections.abc import Sequence
from dataclasses import replace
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
    Tile,
    searchlight_offsets,
)
from nipype_power.methods.decoding.local.result import SearchlightResult
from nipype_power.methods.decoding.local.scoring import TileScorer, fast_predictor, tile_shape
from nipype_power.methods.decoding.relabeling import relabel
from nipype_power.methods.decoding.reproducibility import varying_features
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.methods.jobs import Job
from nipype_power.methods.parallel import Progress, map_blocks, no_progress, single_threaded_blas
from nipype_power.options import RunOptions
from nipype_power.options.decoding import Classifier, SearchlightMapOptions
from nipype_power.options.keywords import with_keywords


@aligned
@with_keywords(SearchlightMapOptions, but=["alpha"])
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
    classifier: Classifier | Any = SearchlightMapOptions.classifier,
    centers: ArrayLike | None = None,
    sessions: ArrayLike | None = None,
    blocks: ArrayLike | None = None,
    families: ArrayLike | None = None,
    confounds: ArrayLike | None = None,
    lags: ArrayLike | None = None,
    n_null_maps: int = 0,
    part: tuple[int, int] = (0, 1),
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    progress: Progress = no_progress,
    **options: Any,
) -> SearchlightResult:
    """Cross-validate a classifier on the voxels around each voxel, those at the border included.

    A sphere includes the voxels at exactly its radius.

    Parameters
    ----------
    data : (volumes, voxels) array
        The mask's voxels in C order. All arithmetic is in double precision.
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
    centers : (x, y, z) or (neighborhoods,) array of bool, optional
        Where to compute the map; by default in the whole mask.
    sessions, blocks, families, confounds : arrays, optional
        See `decode`.
    n_null_maps : int
        Of how many permutations to keep the whole map, for `information_test`.
    part : (int, int)
        Compute only part ``i`` of ``n``, from 0; `join_parts` puts them together.
    seed, num_threads
        See `RunOptions`.
    progress : callable, optional
        Receives the proportion of the work that is done.
    **options
        See `SearchlightMapOptions`.

    Returns
    -------
    SearchlightResult
    """
    settings = SearchlightMapOptions(**options)
    RunOptions(seed=seed, num_threads=num_threads)
    model = classifier_options(classifier, settings.n_components, settings.shrinkage)
    lagged, n_permutations = Lagged.of(data, lags), settings.n_permutations
    geometry: Neighborhoods
    if neighborhoods is None:
        inside, geometry = _lattice(lagged.series.shape[1], mask, affine, settings)
    else:
        geometry = Listed(neighborhoods, lagged.series.shape[1], coordinates)
        inside = np.ones(geometry.n_centers, dtype=bool)
    wanted = inside if centers is None else np.asarray(centers) != 0
    if wanted.shape != inside.shape or not wanted[inside].any():
        raise InputError("The centers must be on the mask's grid and overlap it. Check both masks.")
    scheme = Scheme.of(lagged.n_volumes, labels, runs, sessions, blocks, families, confounds)
    varying = varying_features(lagged.series)
    check_fit(scheme, model, geometry.largest)

    drawn = relabel(lagged.at(0), scheme, n_permutations, seed=seed, relabeling=settings.relabeling)
    labelings = np.vstack([scheme.labels, drawn.labels])
    fold_lags = lagged.choose(labelings, scheme.runs, scheme.training)
    sizes = geometry.largest, lagged.n_volumes
    scorer = TileScorer(scheme, model, settings.tolerance, fast_predictor(model, *sizes))

    def score(group: Array) -> tuple[Tile, Array, Array]:
        tile = geometry.tile(group, varying)
        local = replace(lagged, series=lagged.series.take(tile.voxels, axis=1))
        accuracy, n_correct = scorer.score(local, tile, labelings, fold_lags, drawn.flips)
        isolated = (geometry.around(tile.centers) >= 0).sum(axis=1) < scorer.fewest_voxels
        accuracy[:, isolated] = n_correct[:, isolated] = np.nan
        return tile, accuracy, n_correct

    all_groups = geometry.divide(np.flatnonzero(wanted[inside]), tile_shape(model, *sizes))
    groups, fold_sizes = Job(*part).share(all_groups), np.bincount(scheme.folds)
    balanced, n_voxels = np.full(geometry.n_centers, np.nan), np.zeros(geometry.n_centers, int)
    fold_accuracy = np.full((len(fold_sizes), geometry.n_centers), np.nan)
    null = np.zeros(n_permutations)
    null_maps = np.empty((min(n_null_maps, n_permutations), geometry.n_centers), dtype=np.float32)
    scored = map_blocks(score, groups, num_threads=num_threads)
    for done, (tile, accuracy, n_correct) in enumerate(scored, 1):
        balanced[tile.centers], n_voxels[tile.centers] = accuracy[0], tile.sizes
        fold_accuracy[:, tile.centers] = n_correct / fold_sizes[:, None]
        null = np.fmax(null, np.fmax.reduce(accuracy[1:], axis=1))
        null_maps[:, tile.centers] = accuracy[1 : 1 + len(null_maps)]
        progress(done / len(groups))
    return SearchlightResult(
        # Rounding lets equal scores tie, whatever the order in which their weights were added.
        balanced_accuracy=balanced.round(13),
        fold_accuracy=fold_accuracy,
        fold_sizes=fold_sizes,
        n_voxels=n_voxels,
        constant=~varying,
        chance=scheme.chance(settings.tolerance),
        null_max_accuracy=null.round(13),
        null_maps=null_maps[:, np.isfinite(balanced)],
        fold_lags=fold_lags[0],
        null_move=drawn.move,
        n_segments=drawn.n_segments,
        smallest_p=drawn.smallest_p(scheme.labels),
    )


def _lattice(
    n_features: int,
    mask: ArrayLike | None,
    affine: ArrayLike | None,
    options: SearchlightMapOptions,
) -> tuple[Array, Lattice]:
    """Check a caller's grid. Return the mask as booleans, and the spheres or cubes in it."""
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
    offsets = searchlight_offsets(inside.shape, to_mm, options.radius_mm, options.cube_voxels)
    return inside, Lattice(inside, offsets)
