"""Match files, or the maps in them, to the rows of the participants table by ID."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from nipype_power.errors import InputError, name_some
from nipype_power.io.design import ColumnNames, Design, read_design
from nipype_power.io.names import id_key, id_order, participant_in, refuse_repeats
from nipype_power.io.tables import Table, read_table
from nipype_power.options import ReadingOptions


class Owned(Protocol):
    """A map or a file. Its ``str`` names it in messages."""

    @property
    def participant(self) -> str | None:
        """The ID that it carries, if any."""


@dataclass(frozen=True)
class OwnedFile:
    """A file whose path may say whose it is."""

    path: str

    @property
    def participant(self) -> str | None:
        """The ``sub-`` ID in the path, if any."""
        return participant_in(self.path)

    def __str__(self) -> str:
        return self.path


Item = TypeVar("Item", bound=Owned)


@dataclass(frozen=True)
class Match(Generic[Item]):
    """Those who can be analyzed, in the order of their IDs.

    Attributes
    ----------
    participants : list of str
    items : list of list
        Each participant's maps or files, in the order given.
    design : Design
        A row for each participant.
    left_out : dict
        The reason for each of the others.
    """

    participants: list[str]
    items: list[list[Item]]
    design: Design
    left_out: dict[str, str]


def match_participants(
    items: Sequence[Item],
    participants_file: str | Path | Table,
    names: ColumnNames,
    *,
    participant_ids: Sequence[str] | None = None,
    id_column: str | None = None,
    exclude: Sequence[str] = (),
    options: ReadingOptions | None = None,
    noun: str = "image",
    several: bool = False,
) -> Match[Item]:
    """Read the table's columns and find each row's items. The caller checks the design.

    Parameters
    ----------
    items : sequence of objects with a ``participant``
    participants_file : path or Table
    names : ColumnNames
    participant_ids : sequence of str, optional
        One for each item, in order; by default they come from the items.
    id_column : str, optional
        The table's column of IDs; by default ``participant_id`` or a common variant.
    exclude : sequence of str
        Participants to leave out, each as ``ID`` or as ``ID: reason``.
    options : ReadingOptions, optional
    noun : str
        What messages call an item.
    several : bool
        Whether a participant may have more than one.
    """
    options = options or ReadingOptions()
    table = (
        participants_file if isinstance(participants_file, Table) else read_table(participants_file)
    )
    row_ids = table.participant_ids(id_column)
    design = read_design(table, names, options)
    item_ids = identify(
        items, participant_ids or (row_ids if options.match_by_order else None), noun
    )

    key = id_key(row_ids, item_ids)
    row_keys, item_keys = [key(name) for name in row_ids], [key(name) for name in item_ids]
    table.refuse_repeated(row_keys, row_ids)
    if not several:
        refuse_repeats(
            item_keys,
            lambda first, second: (
                f"{item_ids[first]} has two {noun}s: {items[first]} and {items[second]}. "
                f"Give one {noun} for each participant."
            ),
        )
    items_of = defaultdict(list)
    for person, item in zip(item_keys, items, strict=True):
        items_of[person].append(item)
    row_of = {person: row for row, person in enumerate(row_keys)}
    name_of = dict(zip(item_keys + row_keys, item_ids + row_ids, strict=True))
    reasons = {name: why for name, _, why in (item.partition(": ") for item in exclude)}
    if unknown := [name for name in reasons if key(name) not in name_of]:
        raise InputError(f"Cannot exclude {name_some(unknown)}: no such participant. Check the ID.")
    if not items_of.keys() & row_of.keys():
        raise InputError(
            f"No {noun} ID ({name_some(item_ids, 3)}) is in {table.name} "
            f"({name_some(row_ids, 3)}). Make the IDs agree, or pass --participant-ids."
        )

    excluded = {key(name): why or "excluded on request" for name, why in reasons.items()}
    analyzed, left_out, lacking = [], {}, []
    for person in sorted(name_of, key=id_order):
        if person in excluded:
            left_out[name_of[person]] = excluded[person]
        elif person not in row_of:
            left_out[name_of[person]] = f"no row in {table.name}"
        elif missing := design.missing_in(row_of[person]):
            left_out[name_of[person]] = f"no value for {name_some(missing)}"
        elif person not in items_of:
            left_out[name_of[person]] = f"no {noun}"
            lacking.append(name_of[person])
        else:
            analyzed.append(person)
    if lacking and not options.allow_missing_images:
        raise InputError(
            f"No {noun} was given for {name_some(lacking)} of {table.name}. Add what is missing, "
            "or pass --allow-missing-images to leave these participants out."
        )
    return Match(
        [name_of[person] for person in analyzed],
        [items_of[person] for person in analyzed],
        design[[row_of[person] for person in analyzed]],
        left_out,
    )


def identify(items: Sequence[Owned], given: Sequence[str] | None, noun: str = "image") -> list[str]:
    """Return each item's participant ID: the ``given`` one, or else the one that it carries."""
    if given is not None:
        if len(given) != len(items):
            raise InputError(
                f"The {noun} count is {len(items)}, but there are {len(given)} participant IDs. "
                "Give one ID for each."
            )
        return list(given)
    for item in items:
        if item.participant is None:
            raise InputError(
                f"Cannot tell whose {noun} {item} is. Put sub-<ID> in its path, or pass "
                "--participant-ids or --match-by-order."
            )
    return [str(item.participant) for item in items]
