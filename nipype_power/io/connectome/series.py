"""Parcel time series: checked, aligned by name, censored, and kept on disk until needed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.connectome.grids import parcel_order, read_parcel_matrix
from nipype_power.io.runs.nuisance import read_nuisance
from nipype_power.io.scans import Scan
from nipype_power.io.tables import read_table
from nipype_power.io.tables.columns import read_matrix
from nipype_power.io.tables.matrices import NamedMatrix, are_words
from nipype_power.methods.arrays import Array
from nipype_power.methods.connectome.frames import Frames
from nipype_power.methods.connectome.orientation import CLEAR_LEAD, lead_of_columns
from nipype_power.methods.parallel import Progress, map_blocks
from nipype_power.options.connectome import MIN_FRAMES, Amplitude, FrameOptions

_INSPECTED_FILES = 8
_MIN_FRAMES_OF_PART = 10


@dataclass(frozen=True)
class StoredSeries(Sequence[Frames]):
    """All scans of a study in one work file, so that only one at a time takes memory.

    Attributes
    ----------
    path : Path
    parcels, notes : tuple of str
        See `NamedMatrix`.
    times, displacements : list
        Of each scan; see `Frames`.
    n_censored : int
    silent : (scans, parcels) array of bool
        Which parcels are constant or n/a.
    kept : (parcels,) array of bool
        Those that a scan is returned with.
    over : {"full", "upper"}
    """

    path: Path
    parcels: tuple[str, ...]
    notes: tuple[str, ...]
    times: list[Array]
    displacements: list[Array | None]
    n_censored: int
    silent: Array
    kept: Array
    over: Amplitude

    @cached_property
    def _first_frames(self) -> list[int]:
        return [0, *accumulate(map(len, self.times))][:-1]

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, index: Any) -> Any:
        times, width = self.times[index], len(self.parcels)
        start = self._first_frames[index] * width * np.dtype(np.float32).itemsize
        series = np.fromfile(self.path, np.float32, len(times) * width, offset=start)
        series = series.reshape(-1, width)
        series = series if self.kept.all() else series[:, self.kept]
        return Frames(series, times, self.displacements[index], self.over)


def read_series(
    scans: Sequence[Scan], options: FrameOptions, num_threads: int = 1
) -> tuple[NamedMatrix, Iterator[tuple[Frames, int]]]:
    """Return a typical file, and for each scan the frames that survive and how many did not."""

    @lru_cache(maxsize=_INSPECTED_FILES)  # the parts of a run share its file
    def oriented(path: Path) -> NamedMatrix:
        matrix = read_parcel_matrix(str(path))
        return matrix.transposed() if options.frames_in == "columns" else matrix

    paths = list(dict.fromkeys(scan.path for scan in scans))
    inspected = [oriented(path) for path in paths[:_INSPECTED_FILES]]
    if options.frames_in is None:
        _refuse_transposed(inspected)
    # The file that is blamed for other parcels should be the odd one.
    kinds = [sorted(matrix.parcels) for matrix in inspected]
    usual = inspected[kinds.index(max(kinds, key=kinds.count))]

    def read(index: int) -> tuple[Frames, int]:
        matrix = oriented(scans[index].path)
        if len(matrix.values) == len(usual.parcels) != len(matrix.parcels):
            raise InputError(f"{matrix.path} is transposed, unlike {usual.path}. Turn it around.")
        order = parcel_order(matrix.parcels, usual.parcels, matrix.path, usual.path)
        aligned = replace(matrix, values=matrix.values[:, order], column_names=usual.parcels)
        return _censor(aligned, scans[index], options)

    return usual, map_blocks(read, range(len(scans)), num_threads=num_threads)


def store_series(
    scans: Sequence[Scan],
    work_file: Path,
    options: FrameOptions,
    *,
    num_threads: int,
    progress: Progress,
) -> StoredSeries:
    """Read each scan once, and write what survives censoring to the ``work_file``."""
    typical, series = read_series(scans, options, num_threads)
    times, displacements, silent, n_censored = [], [], [], 0
    with work_file.open("wb") as stream:
        for frames, lost in series:
            stream.write(frames.series.tobytes())
            times.append(frames.times)
            displacements.append(frames.displacement)
            silent.append(np.isnan(frames.series[0]))
            n_censored += lost
            progress(len(times) / len(scans))
    everything = np.ones(len(typical.parcels), dtype=bool)
    return StoredSeries(
        work_file,
        typical.parcels,
        typical.notes,
        times,
        displacements,
        n_censored,
        np.array(silent),
        everything,
        options.amplitude,
    )


def _refuse_transposed(matrices: Sequence[NamedMatrix]) -> None:
    first = matrices[0]
    n_rows, n_columns = first.values.shape
    lead = lead_of_columns([matrix.values for matrix in matrices])
    heights, widths = (len({matrix.values.shape[axis] for matrix in matrices}) for axis in (0, 1))
    named = are_words(first.column_names)
    if (
        (are_words(first.row_names) and not named)
        or (heights == 1 and widths > 2)
        or lead < -CLEAR_LEAD
        or (n_columns > n_rows and heights == 1 and not named and lead < CLEAR_LEAD)
    ):
        raise InputError(
            f"{first.path} ({n_rows} rows, {n_columns} columns) looks transposed: frames belong in "
            "rows. If they are in columns, pass --frames-in columns; if not, --frames-in rows."
        )


def _censor(matrix: NamedMatrix, scan: Scan, options: FrameOptions) -> tuple[Frames, int]:
    """Return the frames that are left, with NaN for a silent parcel, and how many were lost."""
    series = matrix.values
    flagged = np.zeros(len(series), dtype=bool)
    if scan.outliers_file:
        flagged = _read_outliers(scan.outliers_file)
        if len(series) not in (len(flagged), (~flagged).sum()):
            raise InputError(
                f"{scan.path} has {len(series)} frames, but {scan.outliers_file} keeps "
                f"{(~flagged).sum()} of {len(flagged)}. Check that they belong together."
            )
    times = np.arange(len(series)) if len(series) == len(flagged) else np.flatnonzero(~flagged)
    displacement = None
    if scan.confounds_file:
        displacement = read_nuisance(scan.confounds_file, len(flagged)).framewise_displacement()
    if options.max_displacement_mm:
        if displacement is None:
            raise InputError(
                f"--max-displacement-mm needs the framewise displacement of {scan.path}. "
                "Give it with --motion-files."
            )
        flagged |= displacement > options.max_displacement_mm
    kept = ~flagged[times] & ~np.isnan(series).all(axis=1)
    n_censored, kept = len(flagged) - int(kept.sum()), scan.in_part(kept)
    series, times = series[kept], times[kept]
    _check_frames(series, times, matrix, scan.n_parts)
    # Without its level a signal loses nothing in single precision.
    centered = np.where(np.ptp(series, axis=0) > 0, series - series.mean(axis=0), np.nan)
    moved = None if displacement is None else displacement[times]
    return Frames(centered.astype(np.float32), times, moved), n_censored


def _read_outliers(path: Path) -> Array:
    """Return which acquired frames are censored. XCP-D's other columns are random subsets."""
    table = read_table(path, header=False)
    column = 0
    if are_words(table.rows[0]):
        table = read_table(path)
        column = next(iter(table.matching("framewise_displacement")), 0)
    flags = read_matrix(table, [column])[:, 0]
    if not np.isin(flags, (0, 1)).all():
        raise InputError(f"{path} must hold 1 for a censored frame and 0 for any other. Check it.")
    return flags == 1


def _check_frames(series: Array, times: Array, matrix: NamedMatrix, n_parts: int) -> None:
    if n_parts > 1 and len(series) < _MIN_FRAMES_OF_PART:
        raise InputError(
            f"{matrix.path} is too short to cut into {n_parts} parts: one has {len(series)} frames "
            f"after censoring, and needs {_MIN_FRAMES_OF_PART}. Compare whole runs with "
            "--condition run, or --exclude its participant."
        )
    if len(series) < MIN_FRAMES or (np.ptp(series, axis=0) > 0).sum() < 2:
        raise InputError(
            f"{matrix.path} has too little signal: {len(series)} frames after censoring, or fewer "
            "than 2 parcels that vary. Check the file, or --exclude its participant."
        )
    gaps = np.isnan(series) & ~np.isnan(series).all(axis=0)
    if gaps.any():
        frame, parcel = np.argwhere(gaps)[0]
        raise InputError(
            f"{matrix.path} has no value for parcel '{matrix.parcels[parcel]}' in frame "
            f"{times[frame] + 1}. Write n/a for a whole frame or a whole parcel."
        )
