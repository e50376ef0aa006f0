"""A sample's connectivity, from time series or from ready matrices."""

import pickle
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.connectome.companions import pair_up
from nipype_power.io.connectome.grids import positions_of
from nipype_power.io.connectome.matrices import ScanRef, holds_correlations, read_edges
from nipype_power.io.connectome.series import ScanFiles, store_series
from nipype_power.io.design import Design
from nipype_power.io.matching import Match, identify
from nipype_power.io.names import id_key, id_order, refuse_repeats
from nipype_power.methods.arrays import Array
from nipype_power.methods.connectome.edges import node_pairs
from nipype_power.methods.connectome.scans import Scans, combine_scans
from nipype_power.methods.parallel import Progress, no_progress
from nipype_power.methods.screening import screen_maps
from nipype_power.options.connectome import MIN_FRAMES, FrameOptions

SERIES_FILE = "series.bin"


@dataclass(frozen=True, kw_only=True)
class Connectomes:
    """Participants in the order of their IDs, with their connectivity.

    Attributes
    ----------
    participants, design, left_out
        See `Match`.
    files : list of str
        Of each scan.
    all_parcels : tuple of str
    kept : (parcels,) array of bool
        Those that have edges here.
    edges : (scans, participants, edges) array
        NaN where undefined; see `combine_scans`.
    options : FrameOptions
        With the number of frames filled in.
    is_fisher_z : bool or None
        None for ready values of an unknown kind.
    scans : Scans, optional
        The time series, if the input was that.
    n_censored : int
    incomplete : list of str
        The participants with undefined edges.
    copies : dict
        For a participant whose connectivity equals another's, that other.
    """

    participants: list[str]
    design: Design
    left_out: dict[str, str]
    files: list[str]
    all_parcels: tuple[str, ...]
    kept: Array
    edges: Array
    options: FrameOptions
    is_fisher_z: bool | None
    scans: Scans | None = None
    n_censored: int = 0
    incomplete: list[str] = field(default_factory=list)
    copies: dict[str, str] = field(default_factory=dict)

    @property
    def parcels(self) -> list[str]:
        """The parcels that were kept."""
        return np.array(self.all_parcels)[self.kept].tolist()

    @property
    def dropped_parcels(self) -> list[str]:
        """The others."""
        return np.array(self.all_parcels)[~self.kept].tolist()

    def summary(self) -> dict[str, Any]:
        """Return who and what was analyzed, for ``results.json``."""
        return {
            "n_participants": len(self.participants),
            "n_scans": len(self.files),
            "n_parcels": len(self.parcels),
            "n_censored_frames": self.n_censored,
            "columns": {role: self.design.names(role) for role in self.design.roles},
            "left_out": self.left_out,
            "dropped_parcels": self.dropped_parcels,
            "with_undefined_edges": self.incomplete,
        }

    def hand_over(self, folder: Path) -> list[str]:
        """Write the sample for the next nodes of this run. These are work files, not results."""
        np.save(folder / "edges.npy", self.edges)
        (folder / "sample.pkl").write_bytes(pickle.dumps(replace(self, edges=np.empty(0))))
        series = [folder / SERIES_FILE] if self.scans else []
        return list(map(str, [folder / "edges.npy", folder / "sample.pkl", *series]))

    @staticmethod
    def take_over(files: Sequence[str]) -> "Connectomes":
        """Open what `hand_over` wrote; processes on one machine share the edges' memory."""
        edges = np.asarray(np.load(files[0], mmap_mode="r"))
        sample = replace(pickle.loads(Path(files[1]).read_bytes()), edges=edges)
        if not sample.scans:
            return sample
        moved = replace(sample.scans.frames, path=Path(files[2]))  # the folder may have moved
        return replace(sample, scans=replace(sample.scans, frames=moved))


def without_table(
    refs: Sequence[ScanRef], participant_ids: Sequence[str] | None, exclude: Sequence[str]
) -> Match[ScanRef]:
    """Group scans by participant, where there is no table to match them to."""
    own = defaultdict(list)
    for owner, ref in zip(identify(refs, participant_ids, "scan"), refs, strict=True):
        own[owner].append(ref)
    key = id_key(list(own))
    left_out = {name: "excluded on request" for name in own if key(name) in map(key, exclude)}
    if len(left_out) < len(set(map(key, exclude))) or len(left_out) == len(own):
        raise InputError(f"Cannot exclude {name_some(exclude)}: name some of {name_some(own)}.")
    participants = sorted(own.keys() - left_out, key=id_order)
    design = Design(len(participants), defaultdict(list))
    return Match(participants, [own[name] for name in participants], design, left_out)


def read_matrices(
    match: Match[ScanRef], options: FrameOptions, *, parcels: Sequence[str] | None = None
) -> Connectomes:
    """Read ready connectivity, of the given ``parcels`` or else of all that have signal.

    Correlations get Fisher's transform, unless the options say no.
    """
    if options.state != "static" or options.n_frames or options.max_displacement_mm:
        raise InputError(
            "Choosing frames needs time series, and these are matrices. Give --timeseries."
        )
    refs, owners = _in_order(match, options)
    first = refs[0].read_matrix()
    is_fisher_z = options.fisher_z if holds_correlations(first) else None
    values = read_edges(refs, first, transform=bool(is_fisher_z))
    edges = combine_scans(values, owners, separate=options.scans == "separate")
    pairs, n_parcels = node_pairs(len(first.parcels)), len(first.parcels)
    silent = [
        np.bincount(pairs[:, ~np.isnan(row)].ravel(), minlength=n_parcels) == 0
        for row in edges.reshape(-1, edges.shape[2])
    ]
    kept = _parcels_to_keep(first.parcels, np.array(silent), options, parcels)
    if not kept.all():
        edges = edges.compress(kept[pairs].all(axis=0), axis=2)
    return _gather(
        match,
        refs,
        edges,
        all_parcels=first.parcels,
        kept=kept,
        options=options,
        is_fisher_z=is_fisher_z,
    )


def read_timeseries(
    match: Match[ScanRef],
    folder: Path,
    options: FrameOptions,
    *,
    in_files: Sequence[str],
    motion_files: Sequence[str | None],
    outliers_files: Sequence[str | None],
    seed: int,
    parcels: Sequence[str] | None = None,
    num_threads: int = 1,
    progress: Progress = no_progress,
) -> Connectomes:
    """Read time series and compute their connectivity in the options' state.

    The series are kept in ``folder``. See `pair_up` for how the motion and outliers files go with
    the ``in_files``, which include those of participants who are left out. Only the given
    ``parcels`` are used, or else all that have signal.
    """
    refs, owners = _in_order(match, options)
    motion, outliers = (
        pair_up(in_files, motion_files, "motion"),
        pair_up(in_files, outliers_files, "outliers"),
    )
    files_of = {
        files[0]: ScanFiles(*files) for files in zip(in_files, motion, outliers, strict=True)
    }
    files = [files_of[ref.path] for ref in refs]
    if any(outliers_files) and (lacking := [each.path for each in files if not each.outliers_file]):
        raise InputError(
            f"No outliers file goes with {name_some(lacking, 2)}. Give one for every scan or none."
        )
    series = store_series(
        files, folder / SERIES_FILE, options, num_threads=num_threads, progress=progress
    )
    series = replace(series, kept=_parcels_to_keep(series.parcels, series.silent, options, parcels))
    scans = Scans(series, owners, np.array([len(times) for times in series.times]), options, seed)
    _check_frame_counts(scans, refs)
    return _gather(
        match,
        refs,
        scans.edges(options.state, scans.n_frames),
        all_parcels=series.parcels,
        kept=series.kept,
        options=replace(options, n_frames=scans.n_frames),
        is_fisher_z=options.fisher_z,
        scans=scans,
        n_censored=series.n_censored,
    )


def _in_order(match: Match[ScanRef], options: FrameOptions) -> tuple[list[ScanRef], Array]:
    """Return all scans, in an order that the order of the input does not affect, and their rows."""
    refs = [ref for own in match.items for ref in sorted(own, key=str)]
    paths = [ref.path for ref in refs if ref.row is None]
    refuse_repeats(paths, lambda first, _: f"{paths[first]} is given twice. Give it once.")
    counts = np.array([len(own) for own in match.items])
    if options.scans == "separate" and np.ptp(counts):
        raise InputError(
            f"{match.participants[counts.argmin()]} has {counts.min()} of the {counts.max()} scans "
            "that others have. Use --scans average, or --exclude those with fewer."
        )
    return refs, np.repeat(np.arange(len(counts)), counts)


def _parcels_to_keep(
    found: Sequence[str], silent: Array, options: FrameOptions, wanted: Sequence[str] | None
) -> Array:
    if wanted is not None:
        positions_of(wanted, found)
        return np.isin(found, wanted)
    kept = ~(silent.any(axis=0) if options.missing_parcels == "drop" else silent.all(axis=0))
    if kept.sum() < 2:
        raise InputError(
            "Fewer than 2 parcels have signal in every scan. Use --missing-parcels zero."
        )
    return np.asarray(kept)


def _check_frame_counts(scans: Scans, refs: Sequence[ScanRef]) -> None:
    state, count, shortest = scans.options.state, scans.n_frames, int(scans.lengths.argmin())
    if count > scans.lengths[shortest]:
        raise InputError(
            f"--n-frames asks for {count} frames, but {refs[shortest]} has only "
            f"{scans.lengths[shortest]}. Ask for fewer, or --exclude the short scans."
        )
    for ref, found in zip(refs, scans.counts(state, count), strict=True):
        if found < MIN_FRAMES:
            raise InputError(
                f"{ref} has {found} frames in the state {state}, and a correlation needs "
                f"{MIN_FRAMES}. Raise --n-frames, choose another state, or --exclude the "
                "participant."
            )


def _gather(
    match: Match[ScanRef], refs: Sequence[ScanRef], edges: Array, **rest: Any
) -> Connectomes:
    names = match.participants
    some_edges = np.nan_to_num(edges[0, :, :: -(-edges.shape[2] // 1024)])
    return Connectomes(
        participants=names,
        design=match.design,
        left_out=match.left_out,
        files=[ref.path for ref in refs],
        edges=edges,
        incomplete=np.array(names)[np.isnan(edges.sum(axis=(0, 2)))].tolist(),
        copies={names[row]: names[first] for row, first in screen_maps(some_edges).copies.items()},
        **rest,
    )
