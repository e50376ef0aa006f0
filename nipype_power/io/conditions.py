"""A study with groups and conditions, from a long table or from the files' names."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.columns import Column, read_column
from nipype_power.io.design import ColumnNames, Design, read_design
from nipype_power.io.maps import MapRef, list_maps, read_maps
from nipype_power.io.matching import identify, match_participants
from nipype_power.io.names import entities, id_key
from nipype_power.io.study import Study
from nipype_power.io.tables import Table, read_table
from nipype_power.methods.layout import Layout
from nipype_power.options import ReadingOptions

_FILE_HEADERS = ("file", "path", "image", "filename")
_CONDITION_ENTITIES = ("contrast", "condition", "cond", "task", "desc", "suffix")


@dataclass(frozen=True)
class PlannedStudy:
    """A checked design whose images are not read yet. Rows are by participant, then condition."""

    participants: list[str]
    refs: list[MapRef]
    design: Design
    left_out: dict[str, str]
    cautions: tuple[str, ...]

    def read(self, mask_file: str | Path | None, *, keep_zeros: bool, num_threads: int) -> Study:
        """Read the images."""
        labels, conditions = row_participants(self), self.design.labels("condition")
        if conditions is not None:
            labels = [f"{person} {name}" for person, name in zip(labels, conditions, strict=True)]
        maps = read_maps(
            self.refs, mask_file, labels=labels, keep_zeros=keep_zeros, num_threads=num_threads
        )
        return Study(
            self.participants,
            maps.values,
            maps.space,
            self.design,
            self.left_out,
            maps.mask_summary,
            self.cautions + maps.cautions,
        )


def row_participants(study: Study | PlannedStudy) -> list[str]:
    """Return whose each row is."""
    return np.repeat(study.participants, study.design.n_rows // len(study.participants)).tolist()


def design_arguments(study: Study | PlannedStudy) -> dict[str, Any]:
    """Return the labels and confounds that the methods for groups and conditions take."""
    conditions = study.design.labels("condition")
    return study.design.model_arguments() | {
        "participants": None if conditions is None else row_participants(study),
        "conditions": conditions,
        "groups": study.design.labels("group"),
    }


def layout_of(study: Study | PlannedStudy) -> Layout:
    """Return who is in which cell."""
    return Layout.of(study.design.n_rows, **design_arguments(study))


def plan_study(
    in_files: Sequence[str | Path],
    participants_file: str | Path | None,
    names: ColumnNames,
    *,
    condition: str | None = None,
    find_condition: bool = False,
    conditions: Sequence[str] = (),
    image_column: str | None = None,
    participant_ids: Sequence[str] | None = None,
    id_column: str | None = None,
    exclude: Sequence[str] = (),
    options: ReadingOptions | None = None,
) -> PlannedStudy:
    """Find each participant's map of each condition, and check the design.

    Parameters
    ----------
    in_files : sequence of paths
    participants_file : path or None
        With a row for each participant, or a long table with a row for each map.
    names : ColumnNames
        The ``group`` may also be an entity of the files' names.
    condition : str, optional
        A column of the long table, an entity of the files' names, or "suffix" for their last word.
    find_condition : bool
        Whether to look for a ``condition`` that is not given, if people have several maps.
    conditions : sequence of str
        Those to analyze; by default all.
    image_column : str, optional
        The column that names each row's file, if it is not called ``file`` or the like.
    participant_ids, id_column, exclude, options
        See `match_participants`.
    """
    options, refs = options or ReadingOptions(), list_maps(in_files)
    table, named_rows = _table_and_rows(
        refs, participants_file, participant_ids, image_column, options
    )
    row_ids = table.participant_ids(id_column)
    if named_rows is not None and not participant_ids:
        participant_ids = [row_ids[row] for row in named_rows]
    if condition is None and find_condition:
        condition = _find_condition(table, refs, identify(refs, participant_ids))
    if conditions and condition is None:
        raise InputError("There are no conditions to choose from. Say where, with --condition.")
    group = None
    if names.group and not table.matching(names.group):
        group, names = _entity_column(refs, names.group, table), replace(names, group=None)

    key = id_key(row_ids)
    rows_of = defaultdict(list)
    for row, name in enumerate(row_ids):
        rows_of[key(name)].append(row)
    is_long = condition is not None and bool(table.matching(condition))
    match = match_participants(
        refs,
        _some_rows(table, [rows[0] for rows in rows_of.values()]) if is_long else table,
        ColumnNames() if is_long else names,
        participant_ids=participant_ids,
        id_column=id_column,
        exclude=exclude,
        options=options,
        several=condition is not None,
    )
    number_of = {id(ref): number for number, ref in enumerate(refs)}
    maps_of = {
        person: [number_of[id(ref)] for ref in own]
        for person, own in zip(match.participants, match.items, strict=True)
    }
    row_of = {i: rows_of[key(person)][0] for person, own in maps_of.items() for i in own}
    labels = Column("", np.full(len(refs), ""))
    if condition is not None and is_long:
        column = read_column(table, condition, categorical=True, options=options)
        for person, own in maps_of.items():
            for i in own:
                rows = rows_of[key(person)]
                row_of[i] = named_rows[i] if named_rows else _row_by_name(refs[i], rows, column)
        labels = column[[row_of.get(i, 0) for i in range(len(refs))]]
    elif condition is not None:
        labels = _entity_column(refs, condition, table)

    design, left_out = read_design(table, names, options), dict(match.left_out)
    levels = _levels(labels, [i for own in maps_of.values() for i in own], conditions)
    chosen: dict[str, list[int]] = {}
    for person, own in maps_of.items():
        cells = {level: [i for i in own if labels.values[i] == level] for level in levels}
        missing = [
            name for found in cells.values() for i in found for name in design.missing_in(row_of[i])
        ]
        if missing:
            left_out[person] = f"no value for {name_some(dict.fromkeys(missing))}"
        elif lacking := _lacking(person, cells, refs, allowed=options.allow_missing_images):
            left_out[person] = f"no image of {name_some(lacking)}"
        else:
            chosen[person] = [found[0] for found in cells.values()]
    order = [i for own in chosen.values() for i in own]
    design = design[[row_of[i] for i in order]]
    added = {"condition": [] if condition is None else [labels[order]]}
    design = replace(
        design, roles=design.roles | added | ({"group": [group[order]]} if group else {})
    )
    design.check()
    unused = not design.roles["group"] and condition is not None and table.matching("group")
    cautions = [f"The column 'group' of {table.name} was not used. To use it, pass --group group."]
    return PlannedStudy(
        list(chosen), [refs[i] for i in order], design, left_out, tuple(cautions if unused else ())
    )


def _table_and_rows(
    refs: Sequence[MapRef],
    path: str | Path | None,
    participant_ids: Sequence[str] | None,
    image_column: str | None,
    options: ReadingOptions,
) -> tuple[Table, list[int] | None]:
    """Return the table, or one of IDs alone, and each map's row if the table or the order tells."""
    if path is None:
        by_order = (
            [str(number + 1) for number in range(len(refs))] if options.match_by_order else None
        )
        ids = identify(refs, participant_ids or by_order)
        people = list(dict.fromkeys(ids))
        lines = list(range(1, len(people) + 1))
        table = Table("the list of images", ["participant_id"], [[name] for name in people], lines)
        return table, list(range(len(refs))) if by_order and not participant_ids else None
    table = read_table(path)
    if options.match_by_order and len(refs) == len(table.rows):
        return table, list(range(len(refs)))
    folder = Path(path).absolute().parent
    for header in [image_column] if image_column else filter(table.matching, _FILE_HEADERS):
        paths = [os.path.normpath(folder / cell) for cell in table.cells(header)]
        given = [os.path.normpath(Path(ref.source.path).absolute()) for ref in refs]
        row_of = {name: row for row, name in enumerate(paths)}
        if len(set(given)) == len(given) and all(name in row_of for name in given):
            return table, [row_of[name] for name in given]
    return table, None


def _some_rows(table: Table, rows: list[int]) -> Table:
    return replace(table, rows=[table.rows[i] for i in rows], lines=[table.lines[i] for i in rows])


def _words(ref: MapRef) -> dict[str, str]:
    """Return the entities of a map's path, with its name's last word as the suffix."""
    suffix = Path(ref.source.path).name.partition(".")[0].rpartition("_")[2]
    return entities(ref.source.path) | {"suffix": suffix}


def _find_condition(table: Table, refs: Sequence[MapRef], owners: Sequence[str]) -> str | None:
    if len(set(owners)) == len(owners):
        return None
    if table.matching("condition"):
        return "condition"
    words = list(map(_words, refs))
    for entity in _CONDITION_ENTITIES:
        cells = {(owner, own.get(entity)) for owner, own in zip(owners, words, strict=True)}
        if len(cells) > len(set(owners)) and all(entity in own for own in words):
            return entity
    raise InputError(
        "Participants have several images, and nothing tells their conditions. Name the column of "
        "the table, or the entity of the files' names (such as ses), with --condition."
    )


def _entity_column(refs: Sequence[MapRef], entity: str, table: Table) -> Column:
    values = [_words(ref).get(entity.lower().rstrip("-")) for ref in refs]
    if None in values:
        raise InputError(
            f"'{entity}' is neither a column of {table.name} ({name_some(table.header, 12)}) nor "
            f"an entity in the name of {refs[values.index(None)]}. Check the name."
        )
    return Column(entity, np.array(values))


def _row_by_name(ref: MapRef, rows: list[int], conditions: Column) -> int:
    words = {value.casefold() for entity, value in _words(ref).items() if entity != "sub"}
    found = [row for row in rows if conditions.values[row].casefold() in words]
    if len(found) != 1:
        raise InputError(
            f"Cannot tell which of the conditions {name_some(conditions.values[rows])} {ref} "
            "shows. Give the table a column of files, and name it with --image-column."
        )
    return found[0]


def _levels(labels: Column, maps: list[int], wanted: Sequence[str]) -> list[str]:
    present = sorted(set(labels.values[maps].tolist()))
    if labels.name and "" in present:
        raise InputError(
            f"Column '{labels.name}' has an empty cell. Give every image its condition."
        )
    if unknown := [name for name in wanted if name not in present]:
        raise InputError(
            f"There is no condition '{unknown[0]}'. Choose from {name_some(present, 12)}."
        )
    return sorted(set(wanted)) or present


def _lacking(
    person: str, cells: dict[str, list[int]], refs: Sequence[MapRef], *, allowed: bool
) -> list[str]:
    for level, found in cells.items():
        if len(found) > 1:
            raise InputError(
                f"{person} has two images of '{level}': {refs[found[0]]} and {refs[found[1]]}. "
                "Give one image for each participant and condition."
            )
    lacking = [f"'{level}'" for level, found in cells.items() if not found]
    if lacking and not allowed:
        raise InputError(
            f"{person} has no image of {name_some(lacking)}. Add it, choose --conditions that "
            "everyone has, or pass --allow-missing-images to leave such participants out."
        )
    return lacking
