"""The files of a derivatives folder and of the raw dataset behind it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nipype_power.errors import InputError
from nipype_power.io.names import entities, id_order
from nipype_power.io.timing import read_metadata

_DESCRIPTION = "dataset_description.json"
_WITHOUT_SCANS = {"anat", "dwi", "figures", "fmap", "log"}
_DEEPEST = 4  # node-X/sub-X/ses-X/func


@dataclass(frozen=True)
class BidsFile:
    """A file and the parts of its name. ``entities`` include those of its folders."""

    path: Path
    entities: dict[str, str]
    suffix: str
    extension: str

    @property
    def participant(self) -> str:
        """The ID, with its ``sub-``."""
        return f"sub-{self.entities['sub']}"

    def fetched(self) -> Path:
        """Return the path, or refuse a link to content that is not there."""
        if not self.path.exists():
            raise InputError(
                f"{self.path} is a link to a file that is not there. In a DataLad dataset, "
                "fetch it with 'datalad get'."
            )
        return self.path


class Dataset:
    """A derivatives folder. Symbolic links in it keep their own names.

    Parameters
    ----------
    folder : path
    bids_dir : path, optional
        The raw dataset, for events and tables. By default ``sourcedata/raw``, the dataset whose
        ``derivatives`` hold the folder, or the one that its description links to.
    """

    def __init__(self, folder: str | Path, bids_dir: str | Path | None = None) -> None:
        self.folder = _existing_folder(folder)
        self.roots = [_existing_folder(bids_dir), self.folder] if bids_dir else [self.folder]
        """Where events and tables are looked for, in order."""
        if not bids_dir:
            self.roots += [raw for raw in self._raw_candidates() if _is_raw(raw)][:1]

    def _raw_candidates(self) -> Iterator[Path]:
        yield from (self.folder / "sourcedata" / "raw", self.folder / "sourcedata")
        yield from (
            up.parent for up in [self.folder, *self.folder.parents][:3] if up.name == "derivatives"
        )
        if (description := self.folder / _DESCRIPTION).is_file():
            link = read_metadata(description).get("DatasetLinks", {}).get("raw")
            if isinstance(link, str):
                yield self.folder / link.removeprefix("file://")

    @cached_property
    def files(self) -> list[BidsFile]:
        """The participants' functional files in the folder."""
        return [file for file in _list_files(self.folder) if "sub" in file.entities]

    @cached_property
    def participants(self) -> list[str]:
        """The ID of everyone who has such files."""
        return sorted({file.participant for file in self.files}, key=id_order)

    @cached_property
    def events(self) -> list[list[BidsFile]]:
        """The events tables in each of the ``roots``."""
        return [
            [
                file
                for file in _list_files(root)
                if (file.suffix, file.extension) == ("events", ".tsv")
            ]
            for root in self.roots
        ]

    def tables(self, participants_file: str | Path | None = None) -> list[Path]:
        """Return the participants table, if any, and then the phenotype and sessions tables.

        A given ``participants_file`` takes the place of the dataset's ``participants.tsv``.
        """
        patterns = ["phenotype/*.tsv", "sessions.tsv", "sub-*/sub-*_sessions.tsv"]
        found = {} if participants_file is None else {"given": Path(participants_file)}
        for pattern in patterns if found else ["participants.tsv", *patterns]:
            for root in self.roots:
                for path in sorted(root.glob(pattern)):
                    if not path.name.startswith("."):
                        found.setdefault(str(path.relative_to(root)), _parse(path, root).fetched())
        return list(found.values())


def _existing_folder(path: str | Path) -> Path:
    if not Path(path).is_dir():
        raise InputError(f"{path} is not a folder. Check the path.")
    return Path(os.path.abspath(path))  # noqa: PTH100


def _is_raw(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in (_DESCRIPTION, "participants.tsv"))  # noqa: PTH113


def _list_files(root: Path) -> Iterator[BidsFile]:
    for folder, subfolders, names in os.walk(root, followlinks=True):
        depth = len(Path(folder).relative_to(root).parts)
        subfolders[:] = sorted(
            name
            for name in subfolders
            if depth < _DEEPEST
            and (name not in _WITHOUT_SCANS if depth else name.startswith(("sub-", "node-")))
        )
        yield from (_parse(Path(folder, name), root) for name in sorted(names) if name[0] != ".")


def _parse(path: Path, root: Path) -> BidsFile:
    stem, dot, extension = path.name.partition(".")
    found = entities(path.relative_to(root).with_name(stem or path.name))
    if "seg" in found:  # XCP-D's word up to 0.14
        found["atlas"] = found.pop("seg")
    return BidsFile(path, found, stem.rpartition("_")[2], dot + extension)
