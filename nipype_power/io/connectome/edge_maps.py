"""Connectivity as maps over edges, for the analyses that take participants' maps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.cohort import Cohort
from nipype_power.io.connectome.grids import parcel_order, read_parcel_matrix
from nipype_power.io.connectome.matrices import (
    holds_correlations,
    is_connectivity,
    is_matrix_file,
    matrices_of,
    read_edges,
)
from nipype_power.io.connectome.sample import scans_in_order
from nipype_power.io.connectome.series import read_series
from nipype_power.io.images.masks import selected_by
from nipype_power.io.maps import Maps, MaskFiles, MaskSummary, keep_columns, read_mask_of
from nipype_power.io.scans import Scan
from nipype_power.io.spaces import EdgeSpace
from nipype_power.methods.arrays import Array
from nipype_power.methods.connectome.edges import fisher_z, to_edges
from nipype_power.methods.connectome.scans import combine_scans
from nipype_power.methods.screening import screen_maps
from nipype_power.options.connectome import FrameOptions


def read_edge_maps(
    cohort: Cohort, options: FrameOptions, mask_file: MaskFiles | None = None, num_threads: int = 1
) -> Maps:
    """Return each row's connectivity, averaged over its scans, at the edges that everyone has.

    One scan at a time is in memory. An undefined edge is left out for everyone, since a 0 in its
    place would turn a difference in coverage into one in connectivity.
    """
    scans, rows = scans_in_order(cohort, options)
    read = _of_matrices if is_connectivity(scans[0]) else _of_series
    space, notes, edges = read(scans, options, num_threads)
    if len(scans) > len(cohort.rows):
        averaged = "It was averaged over a participant's scans of one condition."
        space = replace(space, origin=f"{space.origin} {averaged}")
    wanted = read_edge_mask(space, mask_file) if mask_file else space.mask
    (values,) = combine_scans(edges, rows, separate=False)
    low, high = values.min(axis=0), values.max(axis=0)
    complete = wanted & np.isfinite(low)
    keep = complete & (low < high)
    if not keep.any():
        raise InputError(
            "No edge has a value for everyone and differs between them. Check the files, and "
            "--exclude those who lack many parcels."
        )
    labels = [f"{row[0].participant} {row[0].condition}".strip() for row in cohort.rows]
    owners = [row[0].participant for row in cohort.rows]
    cautions = notes + _gap_cautions(space, values, wanted & ~complete, owners)
    summary = MaskSummary(
        "given" if mask_file else "derived",
        int((wanted & ~complete).sum()),
        int((complete & ~keep).sum()),
    )
    values = keep_columns(values, keep)
    if copies := screen_maps(values).copies:
        twice = name_some(f"{labels[first]} = {labels[copy]}" for copy, first in copies.items())
        cautions += (f"The same scan was given twice: {twice}. Check these files.",)
    return Maps(values, space.restrict(keep), summary, cautions)


def _of_series(
    scans: Sequence[Scan], options: FrameOptions, num_threads: int
) -> tuple[EdgeSpace, tuple[str, ...], Iterator[Array]]:
    typical, series = read_series(scans, options, num_threads)
    censored = ["those flagged as outliers"] if scans[0].outliers_file else []
    if options.max_displacement_mm:
        censored.append(f"those with a displacement above {options.max_displacement_mm:g} mm")
    but = f" but {' and '.join(censored)}" if censored else ""
    of_part = " of each part of a run" if scans[0].n_parts > 1 else ""
    origin = (
        f"Connectivity between {len(typical.parcels):,} parcels was Fisher's z of the Pearson "
        f"correlation over all frames{of_part}{but}."
    )
    edges = (fisher_z(frames.static) for frames, _ in series)
    return EdgeSpace.of(typical.parcels, origin), typical.notes, edges


def _of_matrices(
    scans: Sequence[Scan], options: FrameOptions, num_threads: int
) -> tuple[EdgeSpace, tuple[str, ...], Iterator[Array]]:
    if options.max_displacement_mm:
        raise InputError(
            f"--max-displacement-mm censors frames, and {scans[0].path} is connectivity already. "
            "Give time series, or use --max-mean-fd."
        )
    if scans[0].n_parts > 1:
        raise InputError(
            f"{scans[0].path} is connectivity already, and cannot be cut into parts. Give time "
            "series, or compare sessions or runs."
        )
    first = next(matrices_of(scans))
    transform = holds_correlations(first)
    how = "given as correlations, and turned into Fisher's z" if transform else "taken as given"
    origin = f"Connectivity between {len(first.parcels):,} parcels was {how}."
    edges = read_edges(scans, first, transform=transform)
    return EdgeSpace.of(first.parcels, origin), first.notes, edges


def read_edge_mask(space: EdgeSpace, path: MaskFiles) -> Array:
    """Read the edges to analyze, from a matrix or from a table like our maps."""
    if not isinstance(path, str | Path) or not is_matrix_file(path):
        return read_mask_of(space, path)[0]
    matrix = read_parcel_matrix(path)
    is_bare = not matrix.column_names and len(matrix.values) == len(space.parcels)
    found = space.parcels if is_bare else matrix.parcels
    order = parcel_order(found, space.parcels, str(path), "the connectivity")
    return selected_by(np.nan_to_num(to_edges(matrix.values[np.ix_(order, order)])), path)


def _gap_cautions(
    space: EdgeSpace, values: Array, lost: Array, labels: Sequence[str]
) -> tuple[str, ...]:
    if not lost.any():
        return ()
    gaps = np.array([np.isnan(row[lost]).sum() for row in values])
    lacking = dict.fromkeys(labels[row] for row in np.argsort(-gaps, kind="stable") if gaps[row])
    left = np.unique(space.ends[:, ~lost])
    parcels = [name for index, name in enumerate(space.parcels) if index not in left]
    whole = f", with all those of the parcels {name_some(parcels, 20)}" if parcels else ""
    return (
        f"{lost.sum():,} of the {len(lost):,} edges were left out{whole}, since they have no "
        f"signal in {name_some(lacking)} (those who lack most come first). To keep the edges, "
        "exclude these participants.",
    )
