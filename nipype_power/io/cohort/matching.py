"""A cohort: scans matched to a table that is wide, long or absent, and who was left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.cohort.conditions import Gap, by_condition, entity_column, inferred_condition
from nipype_power.io.cohort.design import Design, read_design
from nipype_power.io.cohort.roster import Roster, read_participants
from nipype_power.io.names import in_id_order
from nipype_power.io.runs.motion import MEAN_FD, mean_displacements, moved_beyond
from nipype_power.io.scans import Scan, group_by
from nipype_power.io.tables import TextTable
from nipype_power.io.tables.columns import read_column
from nipype_power.options import ReadingOptions
from nipype_power.options.first_level import MotionFormat
from nipype_power.options.inputs import CohortInputs

_MAY_BE_ENTITIES = ("group", "condition")


@dataclass(frozen=True)
class Cohort:
    """Those who can be analyzed, sorted so that no result depends on the order of the input.

    Attributes
    ----------
    rows : list of list of Scan
        The scans of each participant in each condition, by ID and then by condition.
    design : Design
        The columns' values for each of these rows.
    left_out : dict
        The reason for each of the others.
    cautions : tuple of str
    gaps : dict
        The conditions that some of the participants lack, if the inputs allow that.
    """

    rows: list[list[Scan]]
    design: Design
    left_out: dict[str, str]
    cautions: tuple[str, ...] = ()
    gaps: dict[str, list[Gap]] = field(default_factory=dict)

    @property
    def scans(self) -> list[Scan]:
        """The scans of all rows."""
        return [scan for row in self.rows for scan in row]

    @property
    def participants(self) -> list[str]:
        """The IDs, as the table spells them."""
        return list(dict.fromkeys(row[0].participant for row in self.rows))

    def without(self, reasons: dict[str, str]) -> "Cohort":
        """Leave out some more participants."""
        kept = [index for index, row in enumerate(self.rows) if row[0].participant not in reasons]
        left_out = self.left_out | reasons
        return replace(
            self,
            rows=[self.rows[index] for index in kept],
            design=self.design[kept],
            left_out={name: left_out[name] for name in in_id_order(left_out)},
            gaps={name: own for name, own in self.gaps.items() if name not in reasons},
        )


def match_cohort(
    scans: Sequence[Scan],
    inputs: CohortInputs,
    options: ReadingOptions | None = None,
    *,
    table: TextTable | None = None,
    noun: str = "image",
    several: bool = False,
    infer_condition: bool = False,
    classes: str | None = None,
    motion_format: MotionFormat | None = None,
) -> Cohort:
    """Find each scan's participant and row, and decide who is analyzed. No image is read.

    Parameters
    ----------
    scans : sequence of Scan
    inputs : CohortInputs
        The table, its columns' roles, and whom to take or leave out.
    options : ReadingOptions, optional
    table : TextTable, optional
        In place of the inputs' file.
    noun : str
        What messages call a scan.
    several : bool
        Whether a participant may have more than one scan in a condition. These are runs, which the
        condition ``half`` cuts in two.
    infer_condition : bool
        Whether to look for conditions that are not named, if participants have several scans.
    classes : str, optional
        A column of conditions that not everyone needs to have. Each scan is then a row.
    motion_format : {"fsl", "spm", "afni"}, optional
        Of the scans' motion files, if these have no header.
    """
    options = options or ReadingOptions()
    table = table or read_participants(inputs, options)
    names = inputs.roles() | ({"condition": [classes]} if classes else {})
    if table is None and (classes or names.keys() - _MAY_BE_ENTITIES):
        raise InputError("The columns need a table. Give it with --participants.")
    roster = Roster.of(scans, table, inputs, options, noun)
    if infer_condition and "condition" not in names:
        names |= inferred_condition(roster.scans, roster.table)
    # A group or condition that the table lacks is an entity of the files' names.
    entities = {
        role: [name for name in names.get(role, ()) if not roster.table.matching(name)]
        for role in ([] if classes else _MAY_BE_ENTITIES)
    }
    columns = {role: [n for n in names[role] if n not in entities.get(role, ())] for role in names}
    if several:
        roster = roster.with_parts(entities.get("condition", ()))
    if not columns.get("condition"):
        roster.refuse_repeated_rows()
    by_row = read_design(roster.table, columns, options, inputs.holds_labels)
    if classes:
        by_row = by_row.filled(roster.row_owners, ("site", "family"))

    left_out = _leave_out(roster, by_row, options, noun, inputs.allows_gaps)
    if inputs.max_mean_fd is not None:
        left_out |= _moved_too_much(roster, left_out, inputs.max_mean_fd, motion_format, options)
    scans = [scan for scan in roster.scans if scan.participant not in left_out]
    rows = [roster.row_of(scan, by_row, any_single=bool(classes)) for scan in scans]
    design = replace(by_row[rows], participants=tuple(scan.participant for scan in scans))
    for role, own in entities.items():
        for entity in own:
            column = entity_column(scans, entity, roster.table)
            design.roles[role].insert(names[role].index(entity), column)

    gaps: dict[str, list[Gap]] = {}
    if classes:
        scans = [replace(scan, table_row=row) for scan, row in zip(scans, rows, strict=True)]
        cells, reasons = _by_class(scans, design, roster)
    else:
        cells, gaps, reasons = by_condition(design, inputs, options, noun)
    cohort = _gathered(scans, design, cells, left_out | reasons)
    if not several:
        _refuse_second_scans(cohort, noun)
    cautions = () if classes else _unused_group(design, roster.table)
    return replace(cohort, cautions=cautions, gaps=gaps)


def _gathered(
    scans: Sequence[Scan], design: Design, cells: list[list[int]], left_out: dict[str, str]
) -> Cohort:
    """Return the cohort with a row for each cell, which lists some of the scans by number."""
    if not cells:
        reasons = name_some((f"{name} ({why})" for name, why in left_out.items()), 3)
        raise InputError(f"Everyone is left out: {reasons}. Check the table and --exclude.")
    if (conditions := design.labels("condition")) is not None:
        pairs = zip(scans, conditions.tolist(), strict=True)
        scans = [replace(scan, condition=condition) for scan, condition in pairs]
    return Cohort(
        [[scans[index] for index in cell] for cell in cells],
        design[[cell[0] for cell in cells]],
        {name: left_out[name] for name in in_id_order(left_out)},
    )


def _refuse_second_scans(cohort: Cohort, noun: str) -> None:
    for first, second, *_ in (row for row in cohort.rows if len(row) > 1):
        of = f" of '{first.condition}'" if first.condition else ""
        raise InputError(
            f"{first.participant} has two {noun}s{of}: {first} and {second}. Give one for each "
            "participant and condition, and say where the conditions are with --condition."
        )


def _unused_group(design: Design, table: TextTable) -> tuple[str, ...]:
    if design.roles["condition"] and not design.roles["group"] and table.matching("group"):
        return (f"The column 'group' of {table.name} was not used. To use it, pass --group group.",)
    return ()


def _leave_out(
    roster: Roster, by_row: Design, options: ReadingOptions, noun: str, any_measure: bool
) -> dict[str, str]:
    """Return the reason for each participant who cannot, or is not to, be analyzed."""
    scanned = group_by(roster.scans, lambda scan: scan.participant)
    left_out, lacking = dict(roster.excluded), []
    gaps = by_row.missing(any_measure=any_measure)
    for name in roster.participants:
        missing = [gaps[row] for row in roster.rows[name]]
        if name in left_out:
            continue
        if not missing:
            left_out[name] = f"no row in {roster.table.name}"
        elif all(missing):
            left_out[name] = f"no value for {name_some(missing[0])}"
        elif name not in scanned:
            left_out[name] = f"no {noun}"
            lacking.append(name)
    if lacking and not options.allow_missing_images:
        raise InputError(
            f"No {noun} was given for {name_some(lacking)} of {roster.table.name}. Add what is "
            "missing, or pass --allow-missing-images to leave these participants out."
        )
    return left_out


def _moved_too_much(
    roster: Roster,
    left_out: dict[str, str],
    limit: float,
    motion_format: MotionFormat | None,
    options: ReadingOptions,
) -> dict[str, str]:
    """Return who of the rest moved too much, by their scans' files or else by the table."""
    scans = [scan for scan in roster.scans if scan.participant not in left_out]
    owners = [scan.participant for scan in scans]
    mean_fd = mean_displacements(owners, [scan.confounds_file for scan in scans], motion_format)
    if not mean_fd and roster.table.matching(MEAN_FD):
        values = read_column(roster.table, MEAN_FD, options=options).values
        means = {name: values[roster.rows[name]].mean() for name in owners}
        mean_fd = {name: mean for name, mean in means.items() if np.isfinite(mean)}
    return moved_beyond(limit, mean_fd, list(dict.fromkeys(owners)))


def _by_class(
    scans: Sequence[Scan], design: Design, roster: Roster
) -> tuple[list[list[int]], dict[str, str]]:
    """Return the scans of each row of the table, by participant and class, and the rows lost."""
    (classes,) = design.roles["condition"]
    gaps, cells, left_out = design.missing(), [], {}
    for name, own in group_by(range(len(scans)), lambda index: scans[index].participant).items():
        ordered = sorted(own, key=lambda index: (classes.values[index], str(scans[index])))
        by_row = group_by(ordered, lambda index: scans[index].table_row)
        cells += [cell for cell in by_row.values() if not gaps[cell[0]]]
        for row in roster.rows[name]:
            line = f"line {roster.table.lines[row]} of {roster.table.name}"
            if row not in by_row:
                left_out[line] = "no image"
            elif missing := gaps[by_row[row][0]]:
                left_out[line] = f"no value for {name_some(missing)}"
    return cells, left_out
