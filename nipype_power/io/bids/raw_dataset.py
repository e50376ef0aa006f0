"""The raw dataset from which a derivatives folder was made."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from nipype_power.errors import InputError
from nipype_power.io.names import entities, id_key
from nipype_power.io.sidecars import DESCRIPTION, read_description
from nipype_power.io.tables import read_table
from nipype_power.methods.labels import label_key

_LONGEST_CHAIN = 3  # XCP-D links to fMRIPrep, which links to the raw dataset


def find_raw_dataset(folder: Path) -> tuple[Path | None, list[str]]:
    """Return the raw dataset behind a derivatives folder, and a note on each link not followed.

    That is ``sourcedata/raw``, the dataset whose ``derivatives`` hold the folder, or one that
    ``DatasetLinks`` lead to. A link is a path on the machine that ran the pipeline, often a
    container's ``/data``, so what lies there now may be another study.
    """
    notes: list[str] = []
    derived = [folder]
    for _ in range(_LONGEST_CHAIN):
        for source in derived:
            if nearby := next(filter(_is_dataset, _usual_places(source)), None):
                return nearby, notes
        linked, derived = [pair for source in derived for pair in _links(source)], []
        for name, target in linked:
            if difference := _difference(folder, target):
                note = (
                    f"{folder.name} links to {target.name}, which was not used: it has "
                    f"{difference}. Name the raw dataset with --bids-dir."
                )
                notes += [note] if name == "raw" else []
            elif name != "raw" and read_description(target).get("DatasetType") == "derivative":
                derived.append(target)
            else:
                return target, notes
    return None, notes


def _usual_places(folder: Path) -> Iterator[Path]:
    yield from (folder / "sourcedata" / "raw", folder / "sourcedata")
    yield from (up.parent for up in [folder, *folder.parents][:3] if up.name == "derivatives")


def _links(folder: Path) -> Iterator[tuple[str, Path]]:
    """Give the datasets on this machine that a description links to, ``raw`` first."""
    links = read_description(folder).get("DatasetLinks")
    named = links.items() if isinstance(links, dict) else ()
    for name, link in sorted(named, key=lambda pair: pair[0] != "raw"):
        path = unquote(urlsplit(link).path) if str(link).startswith("file:") else str(link)
        # Atlases and templates are linked too, and have no participants.
        if _is_dataset(folder / path) and (name == "raw" or _participants(folder / path)):
            yield name, Path(os.path.realpath(folder / path))


def _is_dataset(folder: Path) -> bool:
    # Unlike pathlib, this does not mind a folder that we may not enter.
    return any(os.path.isfile(folder / name) for name in (DESCRIPTION, "participants.tsv"))  # noqa: PTH113


def _difference(folder: Path, other: Path) -> str:
    """Say what shows another dataset to be of another study, if anything does."""
    sources = read_description(folder).get("SourceDatasets")
    listed = [s for s in sources if isinstance(s, dict)] if isinstance(sources, list) else []
    dois = {_doi(source.get("DOI")) for source in listed} - {""}
    description = read_description(other)
    doi = _doi(description.get("DatasetDOI"))
    if dois and doi and doi not in dois and description.get("DatasetType") != "derivative":
        return "another DOI"
    ours, theirs = _participants(folder), _participants(other)
    key = id_key(ours, theirs)
    if ours and theirs and 2 * len(set(map(key, ours)) & set(map(key, theirs))) <= len(ours):
        return "other participants"
    our_tasks, their_tasks = _tasks(folder), _tasks(other)
    return "other tasks" if our_tasks and their_tasks and not our_tasks & their_tasks else ""


def _doi(text: object) -> str:
    """Return a DOI without its resolver and OpenNeuro's version."""
    found = re.search(r"10\.\d{4,}/\S+", str(text).lower())
    return re.sub(r"\.v[\d.]+$", "", found[0]) if found else ""


def _participants(folder: Path) -> list[str]:
    names = {path.name for path in folder.glob("sub-*") if path.is_dir()}
    with suppress(InputError):  # a table that cannot be read is no evidence
        table = read_table(folder / "participants.tsv")
        names.update(table.cells(table.id_column() or table.header[0]))
    return sorted(names)


def _tasks(folder: Path) -> set[str]:
    patterns = ("task-*", "sub-*/func/*task-*", "sub-*/ses-*/func/*task-*")
    named = (entities(path.name) for pattern in patterns for path in folder.glob(pattern))
    return {label_key(found["task"]) for found in named if "task" in found}
