"""The classes in a table with a row for each volume, and those that are ignored."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.tables import TextTable, read_table
from nipype_power.io.tables.columns import MISSING, parse_numbers, read_conditions
from nipype_power.methods.arrays import Array
from nipype_power.methods.labels import find_labels, label_key, one_spelling
from nipype_power.options.decoding import SampleOptions

CLASS_HEADERS = ("label", "labels", "trial_type", "condition", "class")
_NO_CLASSES = ("run", "runs", "chunk", "chunks", "session", "duration", "participant_id")


def not_ignored(labels: Iterable[str], ignored: Sequence[str]) -> Array:
    """Tell which labels are neither empty nor among the ``ignored``."""
    unwanted = set(map(label_key, ["", *ignored]))
    return np.array([label_key(label) not in unwanted for label in labels], dtype=bool)


def analyzed(labels: Iterable[str], options: SampleOptions) -> Array:
    """Tell which labels name a class that is neither ignored nor left unchosen."""
    labels = list(labels)
    wanted = not_ignored(labels, options.ignore_labels)
    if options.classes:
        wanted &= np.isin(list(map(label_key, labels)), list(map(label_key, options.classes)))
    return wanted


def refuse_unknown_labels(options: SampleOptions, present: Collection[str]) -> None:
    """Raise `InputError` for a named class that the data lack, as it is likely misspelled."""
    named = [label for label in options.ignore_labels if label.casefold() not in MISSING]
    find_labels(named, present, "class to ignore named")
    find_labels(options.classes, present, "class")


def spell_contexts(contexts: Sequence[str], column: str) -> Array:
    """Return each volume's context in one spelling, or refuse a volume without one."""
    if not all(contexts):
        raise InputError(
            f"--cross {column} is neither a column with a value for each trial or image, nor an "
            "entity of each file's name. Check it."
        )
    return np.array(one_spelling(contexts))


def read_labels(path: Path, lengths: Sequence[int], column: str | None) -> list[Array]:
    """Return the labels of each of the runs that share a file: it has rows for one, or for all."""
    table = read_table(path)
    name = table.first_of([column] if column else CLASS_HEADERS)
    if name is None and len(table.rows) + 1 in (lengths[0], sum(lengths)):
        table = read_table(path, header=False)
    if len(table.rows) != sum(lengths) and set(lengths) != {len(table.rows)}:
        raise InputError(
            f"{table.name} has {len(table.rows)} labels for {sum(lengths)} volumes. "
            "Give a row for each volume, with n/a for one without a class."
        )
    starts = np.cumsum(lengths)[:-1] if len(table.rows) == sum(lengths) else np.empty(0, int)
    values = read_conditions(table, name or column or _class_column(table, starts)).values
    return np.split(values, starts) if len(starts) else [values] * len(lengths)


def _class_column(table: TextTable, starts: Array) -> str:
    """Return the one column that does not count volumes or seconds, or name the run."""
    names = table.data_columns()
    if len(table.header) > 1:
        others = {table.header[i] for name in _NO_CLASSES for i in table.matching(name)}
        names = [n for n in names if n not in others and not _counts(table.cells(n), starts)]
    if len(names) != 1:
        raise InputError(
            f"Cannot tell which column of {table.name} ({name_some(table.header, 12)}) holds the "
            "classes. Name it with --label-column."
        )
    return names[0]


def _counts(cells: list[str], starts: Array) -> bool:
    """Tell whether a column's numbers only rise, or only stay the same, within each run."""
    steps = np.concatenate([np.diff(run) for run in np.split(parse_numbers(cells), starts)])
    return bool((steps > 0).all() or (steps == 0).all())
