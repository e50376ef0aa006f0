"""One row a participant, from the participants, sessions and phenotype tables."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.names import id_key, participant_in
from nipype_power.io.runs.motion import MEAN_FD, mean_displacements, moved_beyond
from nipype_power.io.scans import group_by
from nipype_power.io.tables import TextTable, read_table
from nipype_power.io.tables.columns import MISSING, read_column
from nipype_power.methods.labels import label_key
from nipype_power.options import MotionOptions, ReadingOptions
from nipype_power.options.bids import JoinInputs

_SESSION_HEADERS = ("session_id", "session", "ses")


@dataclass(frozen=True)
class Joined:
    """A joined table, and what is known of the scans.

    Attributes
    ----------
    columns : dict
        With a value, or None, for each participant, or for each of their sessions.
    notes : list of str
        Where the columns came from.
    sessions, mean_fd : dict
        Of each participant.
    moved : dict
        The reason to leave out each of those who moved too much.
    """

    columns: dict[str, list[Any]]
    notes: list[str]
    sessions: dict[str, list[str]]
    mean_fd: dict[str, float]
    moved: dict[str, str]


@dataclass(frozen=True)
class _Source:
    """A table whose columns can be named ``<label>.<column>``."""

    label: str
    table: TextTable
    ids: list[str]
    sessions: list[str]

    def column(self, name: str) -> str | None:
        forms = (name, name.removeprefix(f"{self.label}."))
        return next((form for form in forms if self.table.matching(form)), None)


def join_tables(
    inputs: JoinInputs, motion: MotionOptions | None = None, options: ReadingOptions | None = None
) -> Joined:
    """Gather the named columns from whichever tables have them, and add the column ``mean_fd``.

    Of a table with a ``session_id``, only the rows of a participant's analyzed sessions count,
    unless a column has values for just one session. Numbers are averaged over sessions. A column
    that two tables disagree on must be named as ``<table>.<column>``. If no scan's motion is
    known, the limit of ``motion`` applies to a table's column ``mean_fd``.
    """
    motion, options = motion or MotionOptions(), options or ReadingOptions()
    owners = inputs.scan_participants
    if {len(inputs.scan_sessions), len(inputs.motion_files)} - {0, len(owners)}:
        raise InputError(
            f"There are {len(owners)} participant IDs, {len(inputs.scan_sessions)} sessions and "
            f"{len(inputs.motion_files)} motion files. Give one of each for each scan."
        )
    sessions = defaultdict(list)
    for owner, session in zip_longest(owners, inputs.scan_sessions, fillvalue=""):
        sessions[owner].append(session)
    mean_fd = mean_displacements(owners, inputs.motion_files, motion.motion_format)
    wanted = dict.fromkeys(inputs.columns, False) | dict.fromkeys(inputs.label_columns, True)
    lacks_motion = motion.max_mean_fd is not None and not mean_fd
    sources = _read_sources(inputs, options) if wanted or lacks_motion else []
    from_table = lacks_motion and any(source.column(MEAN_FD) for source in sources)
    if from_table:
        wanted[MEAN_FD] = False

    columns: dict[str, list[Any]] = defaultdict(list)
    notes = []
    for session in sorted(set(inputs.scan_sessions)) if inputs.by_session else [""]:
        analyzed = {name: [session] if session else own for name, own in sessions.items()}
        part, origins = _join(sources, wanted, analyzed, mean_fd, inputs, options)
        part |= {"ses": [session] * len(part["participant_id"])} if session else {}
        notes += origins
        for name, values in part.items():
            columns[name] += values
    if from_table:
        rows = zip(columns["participant_id"], columns[MEAN_FD], strict=True)
        known = group_by((row for row in rows if isinstance(row[1], float)), lambda row: row[0])
        mean_fd = {name: float(np.mean([fd for _, fd in own])) for name, own in known.items()}
    moved = moved_beyond(motion.max_mean_fd, mean_fd, list(sessions))
    return Joined(dict(columns), list(dict.fromkeys(notes)), dict(sessions), mean_fd, moved)


def _join(
    sources: Sequence[_Source],
    wanted: Mapping[str, bool],
    sessions: Mapping[str, Sequence[str]],
    mean_fd: Mapping[str, float],
    inputs: JoinInputs,
    options: ReadingOptions,
) -> tuple[dict[str, list[Any]], list[str]]:
    """Return the ``wanted`` columns, which are labels for certain if True, and their origins."""
    used = [source for source in sources if any(map(source.column, wanted))]
    key = id_key([*sessions, *inputs.listed], *(source.ids for source in used))
    unscanned = used[0].ids if used and inputs.add_unscanned else []
    people = {key(name): name for name in unscanned}
    people |= {key(name): name for name in [*inputs.listed, *sessions]}
    scanned = {key(name): set(map(label_key, filter(None, own))) for name, own in sessions.items()}

    columns: dict[str, list[Any]] = {"participant_id": list(people.values())}
    if mean_fd:
        columns[MEAN_FD] = [mean_fd.get(participant) for participant in people.values()]
    notes = []
    for name, is_label in wanted.items():
        having = [source for source in used if source.column(name)]
        if not having and name in columns:
            continue
        if not having:
            headers = [*(source.table.header for source in sources), columns]
            header = list(dict.fromkeys(name for names in headers for name in names))
            if not sources:
                raise InputError(
                    f"No table was found to read '{name}' from. Pass --participants or --bids-dir."
                )
            TextTable("The dataset", header, [], []).find(name)
        found = [_values(s, name, is_label, people, scanned, key, options) for s in having]
        columns[name] = [_agreed(name, people[p], having, [f[p] for f, _ in found]) for p in people]
        origin = " and ".join(
            dict.fromkeys(f"{s.table.name}{how}" for s, (_, how) in zip(having, found, strict=True))
        )
        notes.append(f"{name} came from {origin}.")
    return columns, notes


def _read_sources(inputs: JoinInputs, options: ReadingOptions) -> list[_Source]:
    sources, own_tables = [], {}
    for number, path in enumerate(map(Path, inputs.table_files)):
        table = read_table(path, sheet=None if number else options.sheet)
        if path.name.endswith("_sessions.tsv") and (participant := participant_in(path.name)):
            own_tables[participant] = table
        elif number == 0 or table.id_column():
            ids = table.participant_ids(None if number else inputs.id_column)
            sources.append(_Source(path.name.partition(".")[0], table, ids, _sessions(table)))
    if own_tables:
        # Each participant's sessions table is a part of one table.
        header = list(dict.fromkeys(name for t in own_tables.values() for name in t.header))
        rows, lines, ids = [], [], []
        for participant, table in own_tables.items():
            cells = (dict(zip(table.header, row, strict=True)) for row in table.rows)
            rows += [[row.get(name, "") for name in header] for row in cells]
            lines += table.lines
            ids += [participant] * len(table.rows)
        table = TextTable("sub-*_sessions.tsv", header, rows, lines)
        sources.append(_Source("sessions", table, ids, _sessions(table)))
    return sources


def _sessions(table: TextTable) -> list[str]:
    column = table.first_of(_SESSION_HEADERS)
    cells = table.cells(column) if column else [""] * len(table.rows)
    return [
        "" if c.casefold() in MISSING else label_key(c.lower().removeprefix("ses-")) for c in cells
    ]


def _values(
    source: _Source,
    name: str,
    is_label: bool,
    people: Mapping[str, str],
    scanned: Mapping[str, set[str]],
    key: Callable[[str], str],
    options: ReadingOptions | None,
) -> tuple[dict[str, Any], str]:
    """Return each person's value, and a few words on how sessions were treated."""
    table = source.table
    rows = [row for row, person in enumerate(source.ids) if key(person) in people]
    table = replace(table, rows=[table.rows[r] for r in rows], lines=[table.lines[r] for r in rows])
    column = read_column(
        table, source.column(name) or name, categorical=is_label or None, options=options
    )
    present = np.flatnonzero(~column.missing).tolist()
    measured_in = {source.sessions[rows[index]] for index in present}
    how = f" (session {min(measured_in)})" if len(measured_in) == 1 and any(measured_in) else ""

    everyones = set().union(*scanned.values())
    analyzed = {person: scanned.get(person, everyones) for person in people}
    by_session: dict[str, dict[str, set[Any]]] = defaultdict(lambda: defaultdict(set))
    for index in present:
        person, session = key(source.ids[rows[index]]), source.sessions[rows[index]]
        if len(measured_in) == 1 or not session or session in (analyzed[person] or [session]):
            by_session[person][session].add(column.values[index].item())
    values: dict[str, Any] = dict.fromkeys(people)
    for person, own in by_session.items():
        distinct = set().union(*own.values())
        is_mean = own.keys() <= analyzed[person] and not column.is_categorical
        if len(distinct) == 1:
            (values[person],) = distinct
        elif is_mean and all(len(one) == 1 for one in own.values()):
            values[person] = float(np.mean([value for (value,) in own.values()]))
            how = " (the mean over the analyzed sessions)"
        elif person in scanned:
            raise InputError(
                f"{table.name} gives {people[person]} several values of '{column.name}' "
                f"({name_some(sorted(distinct), 3)}). Keep one row for each participant and "
                "session, or choose a session with --session-label."
            )
    return values, how


def _agreed(name: str, participant: str, sources: Sequence[_Source], values: Sequence[Any]) -> Any:
    distinct = {value for value in values if value is not None}
    if len(distinct) > 1:
        choices = " or ".join(f"{source.label}.{name}" for source in sources)
        raise InputError(
            f"The tables disagree on '{name}' of {participant}. Name the column as {choices}."
        )
    return next(iter(distinct), None)
