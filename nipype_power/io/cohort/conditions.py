"""Which conditions are analyzed, and who has each of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.cohort.design import Design
from nipype_power.io.names import contrast_labels
from nipype_power.io.scans import PARTS, Scan, group_by
from nipype_power.io.tables import TextTable
from nipype_power.io.tables.columns import Column
from nipype_power.methods.arrays import Array
from nipype_power.methods.factors import distinct_levels
from nipype_power.methods.labels import find_labels, label_key, one_spelling
from nipype_power.options import ReadingOptions
from nipype_power.options.inputs import CohortInputs, DesignInputs

_CONDITION_ENTITIES = ("contrast", "condition", "cond", "task", "desc", "suffix")


@dataclass(frozen=True)
class Gap:
    """A condition that someone lacks: its scan, or else the values of some ``columns``."""

    condition: str
    columns: tuple[str, ...] = ()


def inferred_condition(scans: Sequence[Scan], table: TextTable) -> dict[str, list[str]]:
    """Return, as a role, what tells a participant's maps apart, if they have several."""
    n_people = len({scan.participant for scan in scans})
    if n_people == len(scans):
        return {}
    if table.matching("condition"):
        return {"condition": ["condition"]}
    for entity in _CONDITION_ENTITIES:
        cells = {(scan.participant, scan.name_parts.get(entity)) for scan in scans}
        if len(cells) > n_people and all(label for _, label in cells):
            return {"condition": [entity]}
    raise InputError(
        "Participants have several images, and nothing tells their conditions. Name the column of "
        "the table, or the entity of the files' names (such as ses), with --condition."
    )


def entity_column(scans: Sequence[Scan], entity: str, table: TextTable) -> Column:
    """Return each scan's label of an entity that stands in for a column of the table."""
    labels = [scan.name_parts.get(entity.lower().rstrip("-"), "") for scan in scans]
    if "" in labels and entity.lower() in PARTS:
        raise InputError(
            f"--condition {entity} cuts runs into parts, and {scans[labels.index('')]} is a map. "
            "Give --timeseries, or fMRIPrep's folder with --bids-derivatives."
        )
    if "" in labels:
        raise InputError(
            f"'{entity}' is neither a column of {table.name} ({name_some(table.header, 12)}) nor "
            f"an entity in the name of {scans[labels.index('')]}. Check the name."
        )
    return Column(entity, np.array(one_spelling(labels), dtype=str))


def _choose_conditions(design: Design, wanted: Sequence[str]) -> list[str]:
    """Return the conditions to analyze. Those that file names spell otherwise are renamed.

    Of crossed factors, ``wanted`` names levels; a factor with none of them keeps all of its own.
    """
    columns = design.roles["condition"]
    if not columns:
        if wanted:
            raise InputError("There are no conditions to choose from. Say where, with --condition.")
        return [""]
    if empty := [column.name for column in columns if column.missing.any()]:
        raise InputError(f"Column '{empty[0]}' has an empty cell. Give every image its condition.")
    factors = distinct_levels({column.name: _respelled(column, wanted) for column in columns})
    if len(factors) < len(columns):
        raise InputError("--condition names a factor twice. Name it once.")
    design.roles["condition"] = [Column(name, levels) for name, levels in factors.items()]
    chosen = find_labels(wanted, np.concatenate(list(factors.values())).tolist(), "condition")
    is_chosen = [np.isin(levels, chosen) for levels in factors.values()]
    kept = np.all([own | ~own.any() for own in is_chosen], axis=0)
    return sorted(set(np.asarray(design.labels("condition"))[kept].tolist()))


def _respelled(column: Column, wanted: Sequence[str]) -> Array:
    present = set(map(label_key, column.values))
    # A file's name can hold 2-back only as 2Back.
    spelled = {
        label_key(label): name
        for label, name in zip(contrast_labels(wanted), wanted, strict=True)
        if label_key(name) not in present
    }
    return np.array([spelled.get(label_key(label), label) for label in column.values.tolist()])


def by_condition(
    design: Design, inputs: CohortInputs, options: ReadingOptions, noun: str
) -> tuple[list[list[int]], dict[str, list[Gap]], dict[str, str]]:
    """Sort a design's rows into the conditions that the inputs choose.

    Returns
    -------
    cells : list of list of int
        The rows of each analyzed participant in each condition.
    gaps : dict
        The conditions that some of them lack, if the inputs allow that.
    left_out : dict
        The reason for each of those who lack too many.
    """
    wanted = inputs.conditions if isinstance(inputs, DesignInputs) else ()
    levels = _choose_conditions(design, wanted) if design.n_rows else []
    labels, cells = design.labels("condition"), []
    lacking = design.missing(any_measure=inputs.allows_gaps)
    gaps: dict[str, list[Gap]] = {}
    for name, own in group_by(range(design.n_rows), design.participants.__getitem__).items():
        for level in levels:
            cell = [row for row in own if labels is None or labels[row] == level]
            missing = [column for row in cell for column in lacking[row]]
            if cell and not missing:
                cells.append(cell)
            else:
                gaps.setdefault(name, []).append(Gap(level, tuple(missing)))
    most_gaps = len(levels) - 1 if inputs.allows_gaps else 0
    unusable = [name for name, own in gaps.items() if len(own) > most_gaps]
    left_out = reasons_for({name: gaps.pop(name) for name in unusable}, options, noun)
    return [cell for cell in cells if design.participants[cell[0]] not in left_out], gaps, left_out


def reasons_for(
    gaps: Mapping[str, Sequence[Gap]], options: ReadingOptions, noun: str = "image"
) -> dict[str, str]:
    """Say why each participant with a gap is left out. A missing scan must have been allowed."""
    reasons = {}
    for name, own in gaps.items():
        lacking = name_some(f"'{gap.condition}'" for gap in own)
        if missing := dict.fromkeys(column for gap in own for column in gap.columns):
            reasons[name] = f"no value for {name_some(missing)}"
        elif own and options.allow_missing_images:
            reasons[name] = f"no {noun} of {lacking}"
        elif own:
            raise InputError(
                f"{name} has no {noun} of {lacking}. Add it, choose --conditions that everyone "
                "has, or pass --allow-missing-images to leave such participants out."
            )
    return reasons
