"""BIDS entities in file names, and participant IDs as people write them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path, PurePath

from nipype_power.errors import InputError
from nipype_power.methods.contrasts import spoken_title
from nipype_power.methods.labels import label_key

_ENTITY = re.compile(r"(?:^|_)([A-Za-z]+)-((?:[^\W_]|\+)+)")
_PREFIX = re.compile(r"^sub-", re.IGNORECASE)


def entities(path: str | PurePath) -> dict[str, str]:
    """Return the ``key-value`` pairs of a path. The file's name overrides its folders.

    >>> entities("ses-2/sub-01_task-nback_bold.nii.gz")
    {'ses': '2', 'sub': '01', 'task': 'nback'}
    """
    found = (pair for part in PurePath(path).parts for pair in _ENTITY.findall(part))
    return {key.lower(): value for key, value in found}


def entity_keys(
    named: Mapping[str, str], participant_key: Callable[[str], str] = str
) -> frozenset[tuple[str, str]]:
    """Return entities in a form to compare, in which ``run-01`` is ``run-1``."""
    return frozenset(
        (name, participant_key(label) if name == "sub" else label_key(label))
        for name, label in named.items()
    )


def participant_in(path: str | PurePath) -> str | None:
    """Return the ``sub-`` ID in a path, if there is one."""
    label = entities(path).get("sub")
    return None if label is None else f"sub-{label}"


def owner_label(participant: str) -> str:
    """Return an ID as the label of a ``sub-`` entity.

    >>> owner_label("sub-01"), owner_label("A/7")
    ('01', 'A7')
    """
    return re.sub(r"^sub-|[\W_]", "", participant)


def short_names(paths: Sequence[str | Path]) -> list[str]:
    """Name files by the shortest endings of their paths that tell them apart.

    >>> short_names(["/data/a/t.nii", "/data/b/t.nii"])
    ['a/t.nii', 'b/t.nii']
    """
    parts = [PurePath(path).parts for path in paths]
    depth = 1
    while len({part[-depth:] for part in parts}) < len(set(parts)):
        depth += 1
    return ["/".join(part[-depth:]).lstrip("/") for part in parts]


def entity_labels(names: Sequence[str]) -> list[str]:
    """Turn users' names into distinct labels that are safe in a file name.

    >>> entity_labels(["reaction time", "=IQ/2", "iq_2", "年齢"])
    ['reactionTime', 'IQ2', 'iq2x3', 'x4']
    """
    labels: list[str] = []
    for number, name in enumerate(names, 1):
        first, *rest = re.findall(r"[A-Za-z0-9]+", name) or [""]
        label = (first + "".join(word[0].upper() + word[1:] for word in rest))[:60]
        while not label or label.lower() in map(str.lower, labels):
            label += f"x{number}"
        labels.append(label)
    return labels


def contrast_labels(contrasts: Sequence[str]) -> list[str]:
    """Return what file names call some contrasts or conditions.

    >>> contrast_labels(["face - house", "load=a - b", "2-back"])
    ['faceMinusHouse', 'load', '2Back']
    """
    return entity_labels(list(map(spoken_title, contrasts)))


@cache
def _as_written(participant: str) -> str:
    return _PREFIX.sub("", participant.strip())


@cache
def _as_label(participant: str) -> str:
    return label_key(_as_written(participant))


@cache
def _as_in_bids(participant: str) -> str:
    label = _as_label(participant)
    return label if label.isalnum() else label_key(re.sub(r"[^\w+]|_", "", label))


def _first_harmless(
    keys: Sequence[Callable[[str], str]], id_lists: Sequence[Sequence[str]]
) -> Callable[[str], str]:
    """Return the first key that merges no two IDs of one list."""
    distinct = [set(map(_as_written, ids)) for ids in id_lists]
    harmless = (key for key in keys if all(len(set(map(key, s))) == len(s) for s in distinct))
    return next(harmless, _as_written)


def id_key(*id_lists: Sequence[str]) -> Callable[[str], str]:
    """Return the function that gives equal keys to IDs of the same participant in these lists.

    ``sub-01``, ``01`` and ``1`` are one participant, and so are ``NDAR_INV1`` and
    ``sub-NDARINV1``, unless that would merge two different IDs of one list.

    >>> id_key(["sub-01"], ["1"])("SUB-01"), id_key(["sub-01", "sub-1"])("sub-01")
    ('1', '01')
    """
    return _first_harmless([_as_in_bids, _as_label], id_lists)


def in_id_order(ids: Iterable[str]) -> list[str]:
    """Return the distinct IDs in the order that every analysis has its participants in.

    >>> in_id_order(["sub-10", "sub-002", "sub-10"])
    ['sub-002', 'sub-10']
    """
    distinct = list(dict.fromkeys(ids))
    key = _first_harmless([_as_label], [distinct])
    return sorted(distinct, key=lambda name: (len(key(name)), key(name)))


def natural(text: object) -> str:
    """Return a sort key that puts run 2 before run 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(text))


def refuse_repeats(values: Sequence[str], describe: Callable[[int, int], str]) -> None:
    """Raise `InputError` if a value occurs twice; ``describe`` words it from the two positions."""
    for value, count in Counter(values).items():
        if count > 1:
            first = values.index(value)
            raise InputError(describe(first, values.index(value, first + 1)))
