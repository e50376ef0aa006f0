"""A sample's connectivity, from time series or from ready matrices."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.cohort import Cohort, match_cohort
from nipype_power.io.cohort.design import Design
from nipype_power.io.connectome.grids import positions_of
from nipype_power.io.connectome.matrices import (
    holds_correlations,
    list_scans,
    matrices_of,
    read_edges,
)
from nipype_power.io.connectome.series import store_series
from nipype_power.io.maps import keep_columns
from nipype_power.io.names import refuse_repeats
from nipype_power.io.pairing import (
    OF_ONE_OUTPUT,
    describe_unused,
    one_for_each_run,
    pair_companions,
    refuse_lacking,
)
from nipype_power.io.scans import Scan
from nipype_power.io.work_files import load_work, save_work
from nipype_power.methods.arrays import Array
from nipype_power.methods.connectome.edges import node_pairs
from nipype_power.methods.connectome.scans import Scans, combine_scans
from nipype_power.methods.parallel import Progress, no_progress
from nipype_power.methods.screening import screen_maps
from nipype_power.options import ReadingOptions
from nipype_power.options.connectome import MIN_FRAMES, FrameOptions
from nipype_power.options.inputs import SeriesInputs, StudyInputs

SERIES_FILE = "series.bin"


@dataclass(frozen=True, kw_only=True)
class Connectomes:
    """Participants in the order of their IDs, with their connectivity.

    Attributes
    ----------
    participants, design, left_out, cautions
        See `Cohort`.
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
    cautions: tuple[str, ...] = ()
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

    @property
    def silent_parcels(self) -> list[str]:
        """Those that are constant or missing in some time series."""
        silent = getattr(self.scans and self.scans.frames, "silent", None)
        return [] if silent is None else np.array(self.all_parcels)[silent.any(axis=0)].tolist()

    def without(self, reasons: dict[str, str]) -> "Connectomes":
        """Leave some participants out of the design. The scans and edges stay everyone's."""
        rows = [row for row, name in enumerate(self.participants) if name not in reasons]
        names, left_out = [self.participants[row] for row in rows], self.left_out | reasons
        return replace(self, participants=names, design=self.design[rows], left_out=left_out)

    def summary(self) -> dict[str, Any]:
        """Return who and what was analyzed, for ``results.json``."""
        return {
            "n_participants": len(self.participants),
            "n_scans": len(self.files),
            "n_parcels": len(self.parcels),
            "n_censored_frames": self.n_censored,
            "columns": {role: self.design.names(role) for role in self.design.roles},
            "left_out": self.left_out,
            "cautions": self.cautions,
            "dropped_parcels": self.dropped_parcels,
            "with_undefined_edges": self.incomplete,
        }

    def hand_over(self, folder: Path) -> list[str]:
        """Write the sample for the next nodes of this run, and list it with the time series."""
        series = [str(folder / SERIES_FILE)] if self.scans else []
        return [save_work(folder / "sample.pkl", self), *series]

    @staticmethod
    def take_over(files: Sequence[str]) -> "Connectomes":
        """Open what `hand_over` wrote."""
        sample = load_work(files[0], mapped=True)
        if not sample.scans:
            return sample
        moved = replace(sample.scans.frames, path=Path(files[1]))  # the folder may have moved
        return replace(sample, scans=replace(sample.scans, frames=moved))


def companion_files(
    series_files: Sequence[str],
    motion_files: Sequence[str] = (),
    outliers_files: Sequence[str] = (),
) -> dict[str, Sequence[Any]]:
    """Return the ``confounds`` and ``outliers`` that were given, or else XCP-D's, as Scans."""

    def beside(suffix: str) -> list[Scan]:
        folders = sorted({Path(path).parent for path in series_files})
        paths = (path for folder in folders for path in sorted(folder.glob(f"sub-*_{suffix}.tsv")))
        return one_for_each_run(map(Scan.of, paths), OF_ONE_OUTPUT)

    return {
        "confounds": motion_files or beside("motion"),
        "outliers": outliers_files or beside("outliers"),
    }


def match_series(
    inputs: SeriesInputs | StudyInputs,
    options: ReadingOptions | None = None,
    *,
    files: Sequence[str] = (),
    infer_condition: bool = False,
) -> Cohort:
    """Pair time series with their motion and outliers, or list matrices, and match them.

    The ``files`` are by default the inputs' ``in_files``. See `match_cohort` for the rest.
    """
    files = files or inputs.in_files
    companions = companion_files(files, inputs.motion_files, inputs.outliers_files)
    scans, unused = pair_companions(list_scans(files), **companions)
    cohort = match_cohort(
        scans, inputs, options, noun="scan", several=True, infer_condition=infer_condition
    )
    if inputs.outliers_files or any(scan.outliers_file for scan in scans):
        refuse_lacking(cohort.scans, "outliers", "Give one for every scan or none")
    unused_note = describe_unused(unused, but=list(cohort.left_out))
    return replace(cohort, cautions=cohort.cautions + unused_note)


def read_matrices(
    cohort: Cohort, options: FrameOptions, *, parcels: Sequence[str] | None = None
) -> Connectomes:
    """Read ready connectivity, of the given ``parcels`` or else of all that have signal.

    Correlations get Fisher's transform, unless the options say no.
    """
    if options.state != "static" or options.n_frames or options.max_displacement_mm:
        raise InputError(
            "Choosing frames needs time series, and these are matrices. Give --timeseries."
        )
    files, owners = scans_in_order(cohort, options)
    first = next(matrices_of(files))
    is_fisher_z = options.fisher_z if holds_correlations(first) else None
    values = read_edges(files, first, transform=bool(is_fisher_z))
    edges = combine_scans(values, owners, separate=options.scans == "separate")
    pairs = node_pairs(len(first.parcels))
    silent = np.zeros((edges.size // edges.shape[2], len(first.parcels)), dtype=bool)
    for own, row in zip(silent, edges.reshape(len(silent), -1), strict=True):
        if (undefined := np.isnan(row)).any():
            own[:] = np.bincount(pairs[:, ~undefined].ravel(), minlength=len(own)) == 0
    kept = _parcels_to_keep(first.parcels, silent, options, parcels)
    if not kept.all():
        rows = keep_columns(edges.reshape(len(silent), -1), kept[pairs[0]] & kept[pairs[1]])
        edges = rows.reshape(*edges.shape[:2], -1)
    return _gather(
        cohort,
        files,
        edges,
        first.notes,
        all_parcels=first.parcels,
        kept=kept,
        options=options,
        is_fisher_z=is_fisher_z,
    )


def read_timeseries(
    cohort: Cohort,
    folder: Path,
    options: FrameOptions,
    *,
    seed: int,
    parcels: Sequence[str] | None = None,
    num_threads: int = 1,
    progress: Progress = no_progress,
) -> Connectomes:
    """Read time series and compute their connectivity in the options' state.

    The series are kept in ``folder``. Only the given ``parcels`` are used, or else all that have
    signal.
    """
    files, owners = scans_in_order(cohort, options)
    series = store_series(
        files, folder / SERIES_FILE, options, num_threads=num_threads, progress=progress
    )
    series = replace(series, kept=_parcels_to_keep(series.parcels, series.silent, options, parcels))
    scans = Scans(series, owners, np.array([len(times) for times in series.times]), options, seed)
    _check_frame_counts(scans, files)
    return _gather(
        cohort,
        files,
        scans.edges(options.state, scans.n_frames, num_threads=num_threads),
        series.notes,
        all_parcels=series.parcels,
        kept=series.kept,
        options=replace(options, n_frames=scans.n_frames),
        is_fisher_z=options.fisher_z,
        scans=scans,
        n_censored=series.n_censored,
    )


def scans_in_order(cohort: Cohort, options: FrameOptions) -> tuple[list[Scan], Array]:
    """Return all scans, in an order that the order of the input does not affect, and their rows."""
    files = [file for own in cohort.rows for file in sorted(own, key=lambda file: str(file.path))]
    paths = [str(file.path) for file in files if not (file.opened or file.part)]
    refuse_repeats(paths, lambda first, _: f"{paths[first]} is given twice. Give it once.")
    counts = np.array([len(own) for own in cohort.rows])
    if options.scans == "separate" and np.ptp(counts):
        raise InputError(
            f"{cohort.participants[counts.argmin()]} has {counts.min()} of the {counts.max()} "
            "scans that others have. Use --scans average, or --exclude those with fewer."
        )
    return files, np.repeat(np.arange(len(counts)), counts)


def _parcels_to_keep(
    found: Sequence[str], silent: Array, options: FrameOptions, wanted: Sequence[str] | None
) -> Array:
    if wanted is not None:
        return np.isin(np.arange(len(found)), positions_of(wanted, found))
    kept = ~(silent.any(axis=0) if options.missing_parcels == "drop" else silent.all(axis=0))
    if kept.sum() < 2:
        raise InputError(
            "Fewer than 2 parcels have signal in every scan. Use --missing-parcels zero."
        )
    return np.asarray(kept)


def _check_frame_counts(scans: Scans, files: Sequence[Scan]) -> None:
    state, count, shortest = scans.options.state, scans.n_frames, int(scans.lengths.argmin())
    if count > scans.lengths[shortest]:
        raise InputError(
            f"--n-frames asks for {count} frames, but {files[shortest]} has only "
            f"{scans.lengths[shortest]}. Ask for fewer, or --exclude the short scans."
        )
    for scan, file in enumerate(files):
        if (found := len(scans.select(scan, state, count))) < MIN_FRAMES:
            raise InputError(
                f"{file} has {found} frames in the state {state}, and a correlation needs "
                f"{MIN_FRAMES}. Raise --n-frames, choose another state, or --exclude the "
                "participant."
            )


def _gather(
    cohort: Cohort, files: Sequence[Scan], edges: Array, notes: tuple[str, ...], **rest: Any
) -> Connectomes:
    names = cohort.participants
    some_edges = np.nan_to_num(edges[0, :, :: -(-edges.shape[2] // 1024)])
    return Connectomes(
        participants=names,
        design=cohort.design,
        left_out=cohort.left_out,
        files=[str(file.path) for file in files],
        cautions=cohort.cautions + notes,
        edges=edges,
        incomplete=np.array(names)[np.isnan(edges.sum(axis=(0, 2)))].tolist(),
        copies={names[row]: names[first] for row, first in screen_maps(some_edges).copies.items()},
        **rest,
    )
