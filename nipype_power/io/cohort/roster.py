"""Whose each scan is, and which row of the participants table describes it."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from nipype_power.errors import InputError, name_some
from nipype_power.io.cohort.design import Design
from nipype_power.io.names import id_key, in_id_order, refuse_repeats
from nipype_power.io.scans import Scan, group_by, with_labels
from nipype_power.io.tables import TextTable, read_table
from nipype_power.io.tables.columns import MISSING
from nipype_power.methods.labels import label_key
from nipype_power.options import ReadingOptions
from nipype_power.options.inputs import CohortInputs, MapInputs

ON_REQUEST = "excluded on request"
_FILE_HEADERS = ("file", "path", "image", "filename")


def read_participants(inputs: CohortInputs, options: ReadingOptions) -> TextTable | None:
    """Read the participants table, if there is one."""
    path = inputs.participants_file
    return read_table(path, sheet=options.sheet) if path else None


def as_table(name: str, columns: Mapping[str, Sequence[object]]) -> TextTable:
    """Return columns in memory, with None for a missing value, as if read from a file."""
    cells = zip(*columns.values(), strict=True)
    rows = [["" if cell is None else str(cell) for cell in row] for row in cells]
    return TextTable(name, list(columns), rows, list(range(2, len(rows) + 2)))


def image_files(inputs: MapInputs, options: ReadingOptions) -> list[str]:
    """Return the images that were listed, or else those that the table's column names."""
    if inputs.in_files or not inputs.image_column:
        return list(inputs.in_files)
    if not (table := read_participants(inputs, options)):
        raise InputError("--image-column needs a table. Give it with --participants.")
    return list(filter(None, _paths_in(table, inputs.image_column, inputs)))


@dataclass(frozen=True)
class Roster:
    """Everyone who has a scan or a row, and is asked for, under one spelling of their ID.

    Attributes
    ----------
    table : TextTable
        The user's, or else one of the scans' IDs.
    participants : list of str
        In the order of their IDs.
    scans : list of Scan
        In that order. Each has its ``table_row`` if the table or the order tells it.
    row_owners : list of str
        The participant of each of the table's rows.
    excluded : dict
        The reason for each of those whom the user leaves out.
    """

    table: TextTable
    participants: list[str]
    scans: list[Scan]
    row_owners: list[str]
    excluded: dict[str, str]

    @classmethod
    def of(
        cls,
        scans: Sequence[Scan],
        table: TextTable | None,
        inputs: CohortInputs,
        options: ReadingOptions,
        noun: str,
    ) -> Self:
        """Identify the scans, and find the IDs that the inputs name."""
        ids, row_ids = inputs.participant_ids, []
        if table:
            row_ids = table.participant_ids(inputs.id_column)
            if rows := _rows_naming(scans, table, inputs, options):
                scans = [replace(s, table_row=row) for s, row in zip(scans, rows, strict=True)]
                ids = ids or [row_ids[row] for row in rows]
        elif options.match_by_order:
            ids = ids or [str(number + 1) for number in range(len(scans))]
        scans = identify(scans, ids, noun)
        scan_ids = [scan.participant for scan in scans]
        key = id_key(row_ids, scan_ids)
        spelling = {key(name): name for name in reversed([*row_ids, *scan_ids])}
        if not table:
            row_ids = list(spelling.values())
            table = as_table(f"the list of {noun}s", {"participant_id": row_ids})
        elif set(map(key, row_ids)).isdisjoint(map(key, scan_ids)):
            raise InputError(
                f"No {noun} ID ({name_some(scan_ids, 3)}) is in {table.name} "
                f"({name_some(row_ids, 3)}). Make the IDs agree, or pass --participant-ids."
            )

        def spelled(names: Collection[str], flag: str) -> list[str]:
            if unknown := [name for name in names if key(name) not in spelling]:
                raise InputError(f"{flag} names {name_some(unknown)}: no such participant.")
            return [spelling[key(name)] for name in names]

        reasons = {name: why for name, _, why in (item.partition(": ") for item in inputs.exclude)}
        excluded = {
            name: why or ON_REQUEST
            for name, why in zip(spelled(reasons, "--exclude"), reasons.values(), strict=True)
        }
        asked = set(spelled(inputs.participant_label, "--participant-label") or spelling.values())
        participants = [name for name in in_id_order(spelling.values()) if name in asked]
        own = group_by(with_labels(scans, spelled(scan_ids, "")), lambda scan: scan.participant)
        scans = [scan for name in participants for scan in own.get(name, [])]
        return cls(table, participants, scans, spelled(row_ids, ""), excluded)

    @cached_property
    def rows(self) -> dict[str, list[int]]:
        """Each participant's rows of the table."""
        return defaultdict(list, group_by(range(len(self.row_owners)), self.row_owners.__getitem__))

    def with_parts(self, entities: Sequence[str]) -> Self:
        """Cut each run into its parts, if one of these conditions is such as ``half``."""
        scans = self.scans
        for entity in entities:
            scans = [part for scan in scans for part in scan.parts(entity.lower())]
        return replace(self, scans=scans)

    def refuse_repeated_rows(self) -> None:
        """Raise `InputError` unless the table has one row for each participant."""
        owners, table = self.row_owners, self.table
        refuse_repeats(
            owners,
            lambda first, second: (
                f"{owners[first]} is on lines {table.lines[first]} and {table.lines[second]} of "
                f"{table.name}. Keep one row for each participant."
            ),
        )

    def row_of(self, scan: Scan, by_row: Design, *, any_single: bool) -> int:
        """Return a scan's row. In a long table, that has the scan's file or its condition.

        With ``any_single``, a participant's only row is that of their scan, whatever it holds.
        """
        rows, conditions = self.rows[scan.participant], by_row.labels("condition")
        if conditions is None or (any_single and len(rows) == 1):
            return rows[0]
        if scan.table_row is not None:
            return scan.table_row
        words = {
            entity: {label_key(label), label_key(f"{entity}-{label}")}
            for entity, label in scan.name_parts.items()
            if entity != "sub"
        }
        any_word, factors = set().union(*words.values()), by_row.roles["condition"]
        found = [r for r in rows if all(label_key(f.values[r]) in any_word for f in factors)]
        if len(found) > 1:  # factors may share their levels, and then each goes by its own entity
            for factor in factors:
                own = words.get(factor.name.lower(), any_word)
                found = [row for row in found if label_key(factor.values[row]) in own]
        if len(found) != 1:
            raise InputError(
                f"Cannot tell which of the conditions {name_some(conditions[rows])} {scan} shows. "
                "Give the table a column of files, and name it with --image-column."
            )
        return found[0]


def _paths_in(table: TextTable, column: str, inputs: CohortInputs) -> list[str]:
    folder = Path(inputs.participants_file or "").absolute().parent
    return [
        "" if cell.casefold() in MISSING else os.path.normpath(folder / cell)
        for cell in table.cells(column)
    ]


def _rows_naming(
    scans: Sequence[Scan], table: TextTable, inputs: CohortInputs, options: ReadingOptions
) -> list[int] | None:
    """Return each scan's row, if the table names their files or they are in its order."""
    column = inputs.image_column if isinstance(inputs, MapInputs) else None
    if options.match_by_order and not column and not inputs.participant_ids:
        if len(scans) != len(table.rows):
            raise InputError(
                f"The count of images or scans is {len(scans)}, but {table.name} has "
                f"{len(table.rows)} rows. With --match-by-order, give one for each row."
            )
        return list(range(len(scans)))
    given = [os.path.normpath(scan.path.absolute()) for scan in scans]
    for header in [column] if column else filter(table.matching, _FILE_HEADERS):
        row_of = {path: row for row, path in enumerate(_paths_in(table, header, inputs))}
        odd = [path for path, count in Counter(given).items() if count > 1 or path not in row_of]
        if not odd:
            return [row_of[path] for path in given]
        if column:
            raise InputError(
                f"{odd[0]} must hold one map, and be named once in column '{column}' of "
                f"{table.name}. Correct the table, or split the file."
            )
    return None


def identify(scans: Sequence[Scan], participant_ids: Sequence[str], noun: str) -> list[Scan]:
    """Give each scan its participant: the one that is listed, or else the one in its path."""
    scans = with_labels(scans, participant_ids)
    if unnamed := [scan for scan in scans if not scan.participant]:
        raise InputError(
            f"Cannot tell whose {noun} {unnamed[0]} is. Put sub-<ID> in its path, or pass "
            "--participant-ids or --match-by-order."
        )
    return scans
