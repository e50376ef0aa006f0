"""A scan: a file, or a map within one, with whose it is and the files that go with it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from nipype_power.errors import InputError
from nipype_power.io.images.hemispheres import BothHemispheres, join_hemispheres
from nipype_power.io.images.sources import Source, open_source
from nipype_power.io.names import entities, in_id_order, participant_in
from nipype_power.methods.arrays import Array
from nipype_power.methods.labels import label_key

Item = TypeVar("Item")
Key = TypeVar("Key")

PARTS = {"half": 2, "quarter": 4}
"""The conditions that cut a run into consecutive parts, and how many each gives."""


@dataclass(frozen=True)
class Scan:
    """A BOLD run, a table of time series, a matrix or a map. What is not known is empty or None.

    Attributes
    ----------
    path : Path
    entities : dict
        Those of the file's name and folders.
    name : str
        What reports call it.
    participant, condition : str
    index : int
        Which of the file's maps it is.
    part, n_parts : int
        Which part of the run it stands for, from 0, and of how many.
    table_row : int, optional
        Its row in the table, or its place in the list, that names it.
    opened : Source, optional
        The file, if it is open already.
    events_file, labels_file, gaze_file, mask_file : Path or None
    right_file : Path or None
        Of a run on two hemispheres, whose ``path`` is the left one.
    confounds_file : Path or None
        fMRIPrep's confounds or a table of motion, for `nipype_power.io.runs.nuisance`.
    outliers_file : Path or None
        XCP-D's flags of censored volumes. It has a row for each acquired volume, and the time
        series may have lost the flagged ones already.
    """

    path: Path
    entities: dict[str, str]
    name: str
    participant: str = ""
    condition: str = ""
    index: int = 0
    part: int = 0
    n_parts: int = 1
    table_row: int | None = None
    opened: Source | None = field(default=None, compare=False, repr=False)
    events_file: Path | None = None
    labels_file: Path | None = None
    confounds_file: Path | None = None
    outliers_file: Path | None = None
    gaze_file: Path | None = None
    mask_file: Path | None = None
    right_file: Path | None = None

    @classmethod
    def of(cls, path: str | Path, **known: Any) -> Self:
        """Return a file, with what its path says of it unless that is ``known`` otherwise."""
        said: dict[str, Any] = {
            "entities": entities(path),
            "participant": participant_in(path) or "",
        }
        return cls(Path(path), name=Path(path).name, **said | known)

    @classmethod
    def all_in(cls, source: Source) -> list[Self]:
        """Return each map of an opened file."""
        whole = cls.of(source.path)
        return [
            cls(whole.path, whole.entities, whole.name, who or "", index=index, opened=source)
            for index, who in enumerate(source.ids)
        ]

    @property
    def source(self) -> Source:
        """The opened file, or both hemispheres' files."""
        if self.right_file and not self.opened:
            return join_hemispheres([open_source(path) for path in self.files])[0]
        return self.opened or open_source(self.path)

    @property
    def files(self) -> list[Path]:
        """Its file, or its two hemispheres' files."""
        return [self.path, self.right_file] if self.right_file else [self.path]

    @property
    def session(self) -> str:
        """The session's label."""
        return self.entities.get("ses", "")

    @property
    def suffix(self) -> str:
        """The last word of the file's name."""
        return self.path.name.partition(".")[0].rpartition("_")[2]

    @property
    def name_parts(self) -> dict[str, str]:
        """The entities, and the ``suffix`` as if it were one. Any may tell a group or condition."""
        return self.entities | {"suffix": self.suffix}

    @property
    def extension(self) -> str:
        """All of the file's name from its first period."""
        return "".join(self.path.name.partition(".")[1:])

    def companion(self, kind: str) -> Path | None:
        """Return its file of some kind, such as ``events``."""
        return getattr(self, f"{kind}_file")

    def parts(self, entity: str | None) -> list[Self]:
        """Return its parts if the entity is one of `PARTS` and not in its name; else itself."""
        if entity not in PARTS or entity in self.entities:
            return [self]
        n_parts = PARTS[entity]
        return [
            replace(self, entities=self.entities | {entity: str(i + 1)}, part=i, n_parts=n_parts)
            for i in range(n_parts)
        ]

    def in_part(self, usable: Array) -> Array:
        """Return which frames belong to its part. The parts share the ``usable`` ones equally."""
        return usable & ((usable.cumsum() - 1) * self.n_parts // max(usable.sum(), 1) == self.part)

    def __str__(self) -> str:
        several = self.opened and len(self.opened.ids) > 1
        return f"{self.path} (map {self.index + 1})" if several else str(self.path)


def group_by(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Return the items that share each key, in their order."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def with_labels(
    scans: Sequence[Scan], participant_ids: Sequence[str] = (), sessions: Sequence[str] = ()
) -> list[Scan]:
    """Give scans the IDs and sessions that the user listed: none, or one for each."""
    participant_ids, sessions = (_of_left_files(scans, own) for own in (participant_ids, sessions))
    for noun, labels in {"participant IDs": participant_ids, "sessions": sessions}.items():
        if len(labels) not in (0, len(scans)):
            raise InputError(
                f"There are {len(labels)} {noun} for {len(scans)} images or scans. "
                "Give one for each."
            )
    labelled = list(scans)
    for index, participant in enumerate(participant_ids):
        if participant != scans[index].participant:
            labelled[index] = replace(scans[index], participant=participant)
    for index, session in enumerate(sessions):
        named = scans[index].entities | {"ses": session}
        labelled[index] = replace(labelled[index], entities=named)
    return labelled


def _of_left_files(scans: Sequence[Scan], labels: Sequence[str]) -> Sequence[str]:
    """Return one label a map, if there is one for each of its hemispheres."""
    places = [s.opened.listed_at + s.index for s in scans if isinstance(s.opened, BothHemispheres)]
    return [labels[place] for place in places] if len(labels) == 2 * len(places) else labels


def split_entity(scan: Scan, entity: str | None) -> dict[str, str]:
    """Return the entity that a participant's scans are split by, if any, with a scan's label."""
    if entity and not scan.entities.get(entity):
        raise InputError(f"{scan} has no {entity}- in its name. Check the entity.")
    return {entity: scan.entities[entity]} if entity else {}


def split_scans(scans: Sequence[Scan], entity: str | None = None) -> list[list[Scan]]:
    """Return each participant's scans in the order of IDs, apart for each label of an entity."""
    own = group_by(scans, lambda scan: scan.participant)

    def label(scan: Scan) -> tuple[str, ...]:
        return tuple(map(label_key, split_entity(scan, entity).values()))

    return [part for name in in_id_order(own) for part in group_by(own[name], label).values()]
