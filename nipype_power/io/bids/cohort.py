"""The participants behind a set of scans: their rows of the tables, and their head motion."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nipype_power.errors import InputError, name_some
from nipype_power.io.bids.join import Joined, join_tables
from nipype_power.io.design import ColumnNames
from nipype_power.io.nuisance import read_mean_displacement
from nipype_power.options import ReadingOptions
from nipype_power.options.first_level import MotionFormat

MEAN_FD = "mean_fd"
"""The column of mean framewise displacement, in mm."""


@dataclass(frozen=True)
class Cohort:
    """A joined table, and by participant the scans' ``sessions`` and their ``mean_fd``."""

    table: Joined
    sessions: dict[str, list[str]]
    mean_fd: dict[str, float]

    def moved_beyond(self, limit: float | None) -> list[str]:
        """Return those whose mean framewise displacement is above a limit, if there is one."""
        if limit is None:
            return []
        if unknown := [name for name in self.sessions if name not in self.mean_fd]:
            raise InputError(
                f"The head motion of {name_some(unknown)} is not known: a confounds table is "
                "missing, or has no motion in it. Exclude them, or drop --max-mean-fd."
            )
        moved = [name for name, value in self.mean_fd.items() if value > limit]
        if len(moved) == len(self.sessions):
            raise InputError(
                f"Everyone moved more than {limit:g} mm; the least mean framewise displacement is "
                f"{min(self.mean_fd.values()):.2g} mm. Raise --max-mean-fd."
            )
        return moved


def read_cohort(
    table_files: Sequence[str | Path],
    names: ColumnNames,
    scan_participants: Sequence[str],
    scan_sessions: Sequence[str] = (),
    motion_files: Sequence[str | Path | None] = (),
    *,
    motion_format: MotionFormat | None = None,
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
    motion_format : {"fsl", "spm", "afni"}, optional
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
        and math.isfinite(value := read_mean_displacement(list(filter(None, files)), motion_format))
    }
    table = join_tables(
        table_files,
        sessions_of,
        names,
        computed={MEAN_FD: mean_fd} if mean_fd else None,
        listed=listed,
        add_unscanned=add_unscanned,
        id_column=id_column,
        options=options,
    )
    return Cohort(table, dict(sessions_of), mean_fd)
