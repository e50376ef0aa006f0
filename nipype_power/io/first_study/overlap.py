"""Whether someone is in both samples, which would make a finding confirm itself."""

from collections import Counter
from collections.abc import Iterator

from nipype_power.errors import InputError, name_some
from nipype_power.io.cohort import Cohort
from nipype_power.io.digests import file_digest
from nipype_power.io.fingerprints import fingerprints
from nipype_power.io.first_study.folder import FirstFolder
from nipype_power.io.names import id_key, participant_in
from nipype_power.io.study import Study, row_participants
from nipype_power.methods.arrays import Array

_REMEDY = "A replication needs new people: leave these out with --exclude."


def refuse_known_people(folder: FirstFolder, cohort: Cohort, *, reused_ids: bool) -> bool:
    """Raise `InputError` for a file or an ID of the first sample. Tell if it has any IDs."""
    if same := list(dict.fromkeys(_with_same_files(folder, cohort))):
        raise InputError(
            f"The scans of {name_some(same)} were in the first sample too ({len(same)} in all). "
            f"{_REMEDY}"
        )
    first = _first_participants(folder)
    key = id_key(first, cohort.participants)
    known = set(map(key, first))
    if (both := [name for name in cohort.participants if key(name) in known]) and not reused_ids:
        raise InputError(
            f"Both samples have {name_some(both)} ({len(both)} in all). {_REMEDY} If they are "
            "other people under the same IDs, pass --reused-ids."
        )
    return bool(first)


def refuse_knaccuracy_maps(folder: FirstFolder, study: Study, in_second: Array) -> None:
    """Raise `InputError` for a map of the first sample, whatever its ID and file are now.

    ``in_second`` says where each of the first study's features is among the second one's.
    """
    rows = folder.rows("sample.tsv") if folder.find("sample.tsv") else []
    prints = [(own, row) for row in rows for own in row.get("fingerprints", "").split()]
    counts = Counter(own for own, _ in prints)
    owners = {own: row["participant_id"] for own, row in prints if counts[own] == 1}
    pairs = zip(row_participants(study), fingerprints(study.brain, in_second), strict=True)
    if same := {name: owners[own] for name, mine in pairs for own in mine if own in owners}:
        named = name_some(f"{name} (there {owner})" for name, owner in same.items())
        raise InputError(
            f"The maps of {named} were in the first sample too ({len(same)} in all). {_REMEDY}"
        )


def _was_analyzed(folder: FirstFolder, names: list[str]) -> list[bool]:
    """Tell whether each of these, if the first analysis was given their scans, was kept."""
    left_out, chosen = list(folder.results["left_out"]), folder.parameter("participant_label")
    key = id_key(list(dict.fromkeys(names)), left_out, chosen)
    dropped, kept = set(map(key, left_out)), set(map(key, chosen or names))
    return [key(name) in kept and key(name) not in dropped for name in names]


def _first_scans(folder: FirstFolder) -> Iterator[tuple[str, str | None]]:
    """Give the checksum of each file in the provenance, and its participant if that is known."""
    entities, ids = folder.provenance.get("entity", {}), folder.parameter("participant_ids")
    names = folder.parameter("in_files") or folder.parameter("timeseries_files")
    for index, name in enumerate(names):
        if "crypto:sha256" in (entity := entities.get(name, {})):
            owner = (
                ids[index] if len(ids) == len(names) else participant_in(entity["prov:location"])
            )
            yield entity["crypto:sha256"], owner


def _with_same_files(folder: FirstFolder, cohort: Cohort) -> list[str]:
    owners = dict(_first_scans(folder))
    digests = {path: file_digest(path) for path in {s.path for s in cohort.scans} if owners}
    scans = [scan for scan in cohort.scans if digests.get(scan.path) in owners]
    if not scans:
        return []
    names = [owners[digests[scan.path]] or scan.participant for scan in scans]
    kept = _was_analyzed(folder, names)
    return [scan.participant for scan, analyzed in zip(scans, kept, strict=True) if analyzed]


def _first_participants(folder: FirstFolder) -> list[str]:
    """Return the first sample's IDs; none if the folder was made anonymous."""
    for name in ("sample.tsv", "scores.tsv"):
        if folder.find(name):
            ids = (row.get("participant_id") for row in folder.rows(name))
            return list(dict.fromkeys(filter(None, ids)))
    owners = folder.parameter("participant_ids") or [own for _, own in _first_scans(folder) if own]
    if not owners:
        return []
    pairs = zip(owners, _was_analyzed(folder, owners), strict=True)
    return list(dict.fromkeys(name for name, analyzed in pairs if analyzed))
