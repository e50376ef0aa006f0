"""The participants behind a set of scans: their rows of the tables, and their head motion."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nipype_power.errors import InputError, name_some
from nipype_power.io.bids.join import Joined, join_tables
from nipype_power.io.design import ColumnNames
from nipype_power.io.nuisance import read_mean_displacement
from nipype_power.io.tables import read_table
from nipype_power.options import ReadingOptions
from nipype_power.options.first_level import MotionOptions

MEAN_FD = "mean_fd"
"""The column of mean framewise displacement, in mm."""


@dataclass(frozen=True)
class Cohort:
    """A joined table, everyone's ``sessions`` and ``mean_fd``, and who ``moved`` too much."""

    table: Joined
    sessions: dict[str, list[str]]
    mean_fd: dict[str, float]
    moved: list[str]


def read_cohort(
    table_files: Sequence[str | Path],
    names: ColumnNames,
    scan_participants: Sequence[str],
    scan_sessions: Sequence[str] = (),
    motion_files: Sequence[str | Path | None] = (),
    *,
    motion: MotionOptions,
    listed: Sequence[str] = (),
    add_unscanned: bool = True,
    id_column: str | None = None,
    options: ReadingOptions | None = None,
) -> Cohort:
    """Join the named columns, and add the column ``mean_fd``.

    Parameters
    ----------
    table_files, names, listed, add_unscanned, id_column, options
        See `join_tables`.
    scan_participants, scan_sessions, motion_files : sequence
        One for each scan. The last two may be empty, and a scan's motion file None.
    motion : MotionOptions
        If no scan's motion is known, the limit applies to a table's column ``mean_fd``.
    """
    if {len(scan_sessions), len(motion_files)} - {0, len(scan_participants)}:
        raise InputError(
            f"There are {len(scan_participants)} participant IDs, {len(scan_sessions)} sessions "
            f"and {len(motion_files)} motion files. Give one of each for each scan."
        )
    sessions_of, files_of = defaultdict(list), defaultdict(list)
    for row, participant in enumerate(scan_participants):
        sessions_of[participant].append(scan_sessions[row] if scan_sessions else "")
        files_of[participant].append(motion_files[row] if motion_files else None)
    mean_fd = {
        participant: value
        for participant, files in files_of.items()
        if all(files)
        and math.isfinite(
            value := read_mean_displacement(list(filter(None, files)), motion.motion_format)
        )
    }
    from_table = (
        motion.max_mean_fd is not None
        and not mean_fd
        and any(read_table(path).matching(MEAN_FD) for path in table_files)
    )
    table = join_tables(
        table_files,
        sessions_of,
        replace(names, behavior=[*names.behavior, MEAN_FD]) if from_table else names,
        computed={MEAN_FD: mean_fd} if mean_fd else None,
        listed=listed,
        add_unscanned=add_unscanned,
        id_column=id_column,
        options=options,
    )
    if from_table:
        rows = zip(table.columns["participant_id"], table.columns[MEAN_FD], strict=True)
        mean_fd = {name: value for name, value in rows if isinstance(value, float)}
    moved = _moved_beyond(motion.max_mean_fd, mean_fd, list(sessions_of))
    return Cohort(table, dict(sessions_of), mean_fd, moved)


def _moved_beyond(limit: float | None, mean_fd: dict[str, float], scanned: list[str]) -> list[str]:
    if limit is None:
        return []
    if unknown := [name for name in scanned if name not in mean_fd]:
        raise InputError(
            f"The head motion of {name_some(unknown)} is not known: a confounds table is "
            "missing, or has no motion in it. Exclude them, or drop --max-mean-fd."
        )
    if (least := min(mean_fd[name] for name in scanned)) > limit:
        raise InputError(
            f"Everyone moved more than {limit:g} mm; the least mean framewise displacement is "
            f"{least:.2g} mm. Raise --max-mean-fd."
        )
    return [name for name, value in mean_fd.items() if value > limit]
