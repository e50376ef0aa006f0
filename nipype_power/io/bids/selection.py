"""Choosing files by their entities, without guessing."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from nipype_power.errors import InputError, name_some
from nipype_power.io.names import entity_keys, id_key, in_id_order
from nipype_power.io.scans import Scan, group_by
from nipype_power.methods.labels import label_key

ABSENT = "none"
"""Selects the files that lack an entity."""

_FLAGS = {"ses": "--session-label"} | {
    entity: f"--{entity}" for entity in ("task", "space", "atlas", "contrast")
}
# Files that differ in these cannot be analyzed together, whoever they belong to.
_SAME_FOR_ALL = ("space", "res", "den", "cohort", "atlas", "stat", "desc", "node")


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which files to take.

    Attributes
    ----------
    participants : sequence of str
        Only these; by default everyone.
    exclude : sequence of str
        Not these.
    entities : mapping of str to sequence of str
        The accepted labels, such as ``{"task": ["nback"], "ses": ["1", "2"]}``. Letter case and
        leading zeros do not matter. Naming several labels of an entity combines their files.
    all_sessions : bool
        Whether a participant may have several sessions that are not named.
    conditions : sequence of str
        Entities whose labels are conditions, so that a participant's files may differ in them.
    """

    participants: Sequence[str] = ()
    exclude: Sequence[str] = ()
    entities: Mapping[str, Sequence[str]] = field(default_factory=dict)
    all_sessions: bool = False
    conditions: Sequence[str] = ()

    def apply(self, files: Sequence[Scan], noun: str) -> list[Scan]:
        """Return the selected files in the order of IDs; ``noun`` is what messages call one."""
        key = id_key([file.participant for file in files])
        unwanted, wanted = set(map(key, self.exclude)), set(map(key, self.participants))
        files = [file for file in files if key(file.participant) not in unwanted]
        for entity, labels in self.entities.items():
            present = {label_key(file.entities.get(entity, ABSENT)) for file in files}
            accepted = {label_key(label.removeprefix(f"{entity}-")): label for label in labels}
            if lacking := [label for name, label in accepted.items() if name not in present]:
                raise InputError(
                    f"No {noun} has {entity} '{lacking[0]}'. "
                    f"Choose from {name_some(_labels(files, entity), 12)}."
                )
            files = [
                file for file in files if label_key(file.entities.get(entity, ABSENT)) in accepted
            ]
        found = unwanted | {key(file.participant) for file in files}
        if lacking := [name for name in self.participants if key(name) not in found]:
            raise InputError(f"No {noun} of {name_some(lacking)} fits. Check --participant-label.")
        files = [file for file in files if not wanted or key(file.participant) in wanted]
        if not files:
            raise InputError("Everyone is excluded. Check --exclude.")
        own = group_by(files, lambda file: file.participant)
        return [file for name in in_id_order(own) for file in own[name]]

    def refuse_ambiguity(self, files: Sequence[Scan], noun: str, free: Collection[str]) -> None:
        """Raise `InputError` unless a participant's files differ only in ``free`` entities."""
        allowed = {
            *free,
            *self.entities,
            "hemi",
            *self.conditions,
            "ses" if self.all_sessions else None,
        }
        shared = [*(name for name in ("task", "contrast") if name not in allowed), *_SAME_FOR_ALL]
        _refuse_differences(files, shared, f"The {noun}s")
        for participant, own in group_by(files, lambda file: file.participant).items():
            names = dict.fromkeys(name for file in own for name in file.entities)
            _refuse_differences(
                own, [n for n in names if n not in allowed], f"{participant}'s {noun}s"
            )
            seen: dict[frozenset[tuple[str, str]], Scan] = {}
            for file in own:
                if (twin := seen.setdefault(identity(file), file)) is not file:
                    raise InputError(
                        f"No entity tells {twin.path} from {file.path}. Move one of them away."
                    )


def identity(file: Scan, ignored: Collection[str] = ()) -> frozenset[tuple[str, str]]:
    """Return a file's entities in a form to compare."""
    return entity_keys({name: own for name, own in file.entities.items() if name not in ignored})


def _labels(files: Iterable[Scan], entity: str) -> list[str]:
    labels = (file.entities.get(entity, ABSENT) for file in files)
    return sorted({label_key(label): label for label in labels}.values())


def _refuse_differences(files: Sequence[Scan], entities: Iterable[str], subject: str) -> None:
    for entity in entities:
        if len(labels := _labels(files, entity)) > 1:
            flag = _FLAGS.get(entity)
            example = f"{flag} {labels[0]}" if flag else f"--bids-filter {entity}={labels[0]}"
            other = ", or pass --average-sessions or --condition ses" if entity == "ses" else ""
            raise InputError(
                f"{subject} differ in the entity '{entity}' ({name_some(labels, 8)}). "
                f"Choose one, as in {example}{other}."
            )
