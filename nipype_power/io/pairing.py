"""Which events, confounds and other companion files belong to which scan."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from nipype_power.errors import InputError, name_some
from nipype_power.io.names import entities, entity_keys, id_key
from nipype_power.io.scans import Scan

OF_A_RUN = ("sub", "ses", "task", "acq", "ce", "rec", "dir", "run")
"""The entities that tell one acquisition from another."""

OF_ONE_IMAGE = ("desc", "echo", "part")
OF_ONE_OUTPUT = (*OF_ONE_IMAGE, "space", "res", "den", "cohort", "atlas", "stat")
"""Those in which a run's images, or all its outputs, differ."""

_SHARED_BY_RUNS = ("events", "labels", "mask")
# A combination of echoes names none, but its files may be those of the first.
_ALL_ECHOES = {"echo": "1"}
_Identity = frozenset[tuple[str, str]]


def pair_companions(scans: Sequence[Scan], **files: Sequence[Any]) -> tuple[list[Scan], list[Scan]]:
    """Give each scan, of each kind of file, the one that shares most of its entities.

    A list with a file for each scan is taken in its order, unless the names contradict that.
    Files that were found in a dataset follow BIDS inheritance: they have no entity that their
    scan lacks, and the lowest in the tree wins.

    Parameters
    ----------
    scans : sequence of Scan
    **files : sequence
        For each kind, such as ``events`` for a scan's ``events_file``: the paths that the user
        listed, with None for a scan that has none; or found files, as Scans.

    Returns
    -------
    scans : list of Scan
        One that no file fits keeps what it had.
    unused : list of Scan
        The listed files that fit no scan, for `describe_unused`.
    """
    paired = list(scans)
    unused: list[Scan] = []
    for kind, own in files.items():
        if any(own):
            paths = _pair(scans, own, kind)
            changes: list[dict[str, Any]] = [{f"{kind}_file": p} if p else {} for p in paths]
            paired = [replace(scan, **new) for scan, new in zip(paired, changes, strict=True)]
            listed = {Path(file) for file in own if file and not isinstance(file, Scan)}
            unused += map(Scan.of, sorted(listed - set(paths)))
    return paired, unused


def _pair(scans: Sequence[Scan], files: Sequence[Any], kind: str) -> list[Path | None]:
    found = isinstance(files[0], Scan)
    pool = {str(file): file if found else Scan.of(file) for file in files if file}
    names = [_ALL_ECHOES | scan.entities if found else _of_a_run(scan) for scan in scans]
    own, theirs = _identities(names, [f.entities if found else _of_a_run(f) for f in pool.values()])
    identity_of = dict(zip(pool, theirs, strict=True))
    binding = ("sub",) if kind == "mask" else OF_A_RUN  # one run's mask can serve another

    def contradicts(mine: _Identity, its: _Identity) -> bool:
        return any(name in binding and dict(mine).get(name, label) != label for name, label in its)

    # Grouping files by participant and by their entities keeps thousands of scans quick.
    alike: dict[str | None, dict[_Identity, list[Scan]]] = defaultdict(lambda: defaultdict(list))
    for file, its in zip(pool.values(), theirs, strict=True):
        alike[dict(its).get("sub")][its].append(file)

    def best_fit(mine: _Identity) -> Path | None:
        ranked: dict[tuple[int, int], list[Any]] = defaultdict(list)
        for owner in (dict(mine)["sub"], None) if "sub" in dict(mine) else list(alike):
            for its, group in alike[owner].items():
                if its <= mine if found else not contradicts(mine, its):
                    for file in group:
                        depth = len(file.path.parts) if found else 0
                        ranked[depth, len(its & mine)].append(file.path)
        best, *rivals = ranked[max(ranked)] if ranked else [None]
        if rivals and found:
            raise InputError(f"Both {best} and {rivals[0]} apply to one run. Keep one.")
        return _refuse_order(kind, files, scans) if rivals else best

    if not found and len(files) == len(scans):
        pairs = zip(own, files, strict=True)
        if not any(file and contradicts(mine, identity_of[str(file)]) for mine, file in pairs):
            return [Path(file) if file else None for file in files]
    paths = list(map(best_fit, own))
    taken = list(filter(None, paths))
    if not found and kind not in _SHARED_BY_RUNS and len(set(taken)) < len(taken):
        _refuse_order(kind, files, scans)
    return paths


def _of_a_run(file: Scan) -> dict[str, str]:
    # What the user said of a scan's session is not in the names of its files.
    return {name: label for name, label in entities(file.path).items() if name in OF_A_RUN}


def _identities(*sides: Sequence[dict[str, str]]) -> list[list[_Identity]]:
    """Return the entities of some lists of files in a form to compare."""
    key = id_key(*([named.get("sub", "") for named in side] for side in sides))
    return [[entity_keys(named, key) for named in side] for side in sides]


def _refuse_order(kind: str, files: Sequence[Any], scans: Sequence[Scan]) -> NoReturn:
    raise InputError(
        f"Cannot tell which {kind} file belongs to which scan ({len(files)} for {len(scans)}). "
        "Give one for each, in the same order or with the same sub-, ses- and run- in its name."
    )


def one_for_each_run(files: Iterable[Scan], ignored: Collection[str]) -> list[Scan]:
    """Return found files without the ``ignored`` entities, and of those then alike, the last."""
    kept = (
        replace(file, entities={k: v for k, v in file.entities.items() if k not in ignored})
        for file in files
    )
    return list({frozenset(file.entities.items()): file for file in kept}.values())


def refuse_lacking(scans: Iterable[Scan], kind: str, remedy: str) -> None:
    """Raise `InputError` unless every scan has its file of some kind."""
    if lacking := [scan.path.name for scan in scans if not scan.companion(kind)]:
        raise InputError(f"No {kind} file goes with {name_some(lacking, 2)}. {remedy}.")


def refuse_gaps(scans: Sequence[Scan], **files: Sequence[Any]) -> None:
    """Raise `InputError` if files of some kind were listed, and a scan got none of them."""
    for kind in (kind for kind, listed in files.items() if listed):
        refuse_lacking(scans, kind, "Add it, or check that the entities in their names agree")


def describe_unused(files: Sequence[Scan], but: Sequence[str] = ()) -> tuple[str, ...]:
    """Return a caution on files that fit no scan, ``but`` for those of some participants."""
    key = id_key(but)
    passed_over = set(map(key, but))
    names = [file.name for file in files if key(file.participant) not in passed_over]
    return (f"These files fit no scan, and were not used: {name_some(names)}.",) if names else ()
