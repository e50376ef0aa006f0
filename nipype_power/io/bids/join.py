"""One row a participant, from the participants, sessions and phenotype tables."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.bids.selection import plain
from nipype_power.io.columns import MISSING, read_column
from nipype_power.io.design import ColumnNames
from nipype_power.io.names import id_key, participant_in
from nipype_power.io.tables import Table, read_table
from nipype_power.options import ReadingOptions

_SESSION_HEADERS = ("session_id", "session", "ses")
_NUMERIC_ROLES = ("behavior", "confounds", "stratify")


@dataclass(frozen=True)
class Joined:
    """Columns with a value, or None, for each participant; ``notes`` say where they came from."""

    columns: dict[str, list[Any]]
    notes: list[str]


@dataclass(frozen=True)
class _Source:
    """A table whose columns can be named ``<label>.<column>``."""

    label: str
    table: Table
    ids: list[str]
    sessions: list[str]

    def column(self, name: str) -> str | None:
        forms = (name, name.removeprefix(f"{self.label}."))
        return next((form for form in forms if self.table.matching(form)), None)


def named_columns(names: ColumnNames) -> dict[str, bool]:
    """Return each column that is named, and whether its values are labels for certain."""
    labels: dict[str, bool] = defaultdict(bool)
    for role, given in asdict(names).items():
        for name in [given] if isinstance(given, str) else given or ():
            labels[name] |= role not in _NUMERIC_ROLES
    return dict(labels)


def join_tables(
    table_files: Sequence[str | Path],
    sessions: Mapping[str, Sequence[str]],
    names: ColumnNames,
    *,
    computed: Mapping[str, Mapping[str, float]] | None = None,
    listed: Sequence[str] = (),
    add_unscanned: bool = True,
    id_column: str | None = None,
    options: ReadingOptions | None = None,
) -> Joined:
    """Gather the named columns from whichever tables have them.

    Of a table with a ``session_id``, only the rows of a participant's analyzed sessions count,
    unless a column has values for just one session. Numbers are averaged over sessions. A column
    that two tables disagree on must be named as ``<table>.<column>``.

    Parameters
    ----------
    table_files : sequence of paths
    sessions : mapping of str to sequence of str
        The labels of the analyzed sessions, if any, of each participant with scans.
    names : ColumnNames
    computed : mapping of str to mapping, optional
        Further columns, by participant. A table's column of the same name goes first.
    listed : sequence of str
        Further IDs that get a row.
    add_unscanned : bool
        Whether the others in the first table that has a named column get a row too.
    id_column : str, optional
        The first table's column of IDs, if it is not named ``participant_id`` or the like.
    options : ReadingOptions, optional
    """
    wanted = named_columns(names)
    sources = _read_sources(table_files, id_column) if wanted else []
    used = [source for source in sources if any(map(source.column, wanted))]
    key = id_key([*sessions, *listed], *(source.ids for source in used))
    people = {key(name): name for source in used[:add_unscanned] for name in source.ids}
    people |= {key(name): name for name in [*listed, *sessions]}
    scanned = {key(name): set(map(plain, filter(None, own))) for name, own in sessions.items()}

    columns: dict[str, list[Any]] = {"participant_id": list(people.values())}
    for name, values in (computed or {}).items():
        columns[name] = [values.get(participant) for participant in people.values()]
    notes = []
    for name, is_label in wanted.items():
        having = [source for source in used if source.column(name)]
        if not having and name in columns:
            continue
        if not having:
            headers = [*(source.table.header for source in sources), computed or ()]
            header = list(dict.fromkeys(name for names in headers for name in names))
            if not sources:
                raise InputError(
                    f"No table was found to read '{name}' from. Pass --participants or --bids-dir."
                )
            Table("The dataset", header, [], []).find(name)
        found = [_values(s, name, is_label, people, scanned, key, options) for s in having]
        columns[name] = [_agreed(name, people[p], having, [f[p] for f, _ in found]) for p in people]
        origin = " and ".join(
            dict.fromkeys(f"{s.table.name}{how}" for s, (_, how) in zip(having, found, strict=True))
        )
        notes.append(f"{name} came from {origin}.")
    return Joined(columns, notes)


def _read_sources(paths: Sequence[str | Path], id_column: str | None) -> list[_Source]:
    sources, own_tables = [], {}
    for number, path in enumerate(map(Path, paths)):
        table = read_table(path)
        if path.name.endswith("_sessions.tsv") and (participant := participant_in(path.name)):
            own_tables[participant] = table
        elif number == 0 or table.id_column():
            ids = table.participant_ids(None if number else id_column)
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
        table = Table("sub-*_sessions.tsv", header, rows, lines)
        sources.append(_Source("sessions", table, ids, _sessions(table)))
    return sources


def _sessions(table: Table) -> list[str]:
    column = next(filter(table.matching, _SESSION_HEADERS), None)
    cells = table.cells(column) if column else [""] * len(table.rows)
    return ["" if c.casefold() in MISSING else plain(c.lower().removeprefix("ses-")) for c in cells]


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
