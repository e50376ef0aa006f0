"""The files of a derivatives folder and of the raw dataset behind it."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from nipype_power.errors import InputError
from nipype_power.io.bids.raw_dataset import find_raw_dataset
from nipype_power.io.names import entities, in_id_order
from nipype_power.io.scans import Scan

_WITHOUT_SCANS = {"anat", "dwi", "figures", "fmap", "log"}
_OTHER_RECORDINGS = {"beh", "eeg", "emg", "ieeg", "meg", "motion", "mrs", "nirs", "perf", "pet"}
_DEEPEST = 4  # node-X/sub-X/ses-X/func


class Dataset:
    """A derivatives folder. Symbolic links in it keep their own names.

    Parameters
    ----------
    folder : path
    bids_dir : path, optional
        The raw dataset, for events and tables; by default that of `find_raw_dataset`.
    """

    def __init__(self, folder: str | Path, bids_dir: str | Path | None = None) -> None:
        self.folder = _existing_folder(folder)
        self.roots = [_existing_folder(bids_dir), self.folder] if bids_dir else [self.folder]
        """Where events and tables are looked for, in order."""
        self.notes: list[str] = []
        """Why a dataset that the folder links to was not taken for its raw one."""
        if not bids_dir:
            raw, self.notes = find_raw_dataset(self.folder)
            self.roots += [raw] if raw else []

    @cached_property
    def files(self) -> list[Scan]:
        """The participants' functional files in the folder."""
        return [file for file in _list_files(self.folder) if "sub" in file.entities]

    @cached_property
    def participants(self) -> list[str]:
        """The ID of everyone who has such files."""
        return in_id_order(file.participant for file in self.files)

    @cached_property
    def events(self) -> list[list[Scan]]:
        """The events tables in each of the ``roots``."""
        return [
            [
                file
                for file in _list_files(root)
                if (file.suffix, file.extension) == ("events", ".tsv")
                and file.path.parent.name not in _OTHER_RECORDINGS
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
                        found.setdefault(str(path.relative_to(root)), fetched(path))
        return list(found.values())


def fetched(path: Path) -> Path:
    """Return the path, or refuse a link to content that is not there."""
    if not path.exists():
        raise InputError(
            f"{path} is a link to a file that is not there. In a DataLad dataset, "
            "fetch it with 'datalad get'."
        )
    return path


def _existing_folder(path: str | Path) -> Path:
    if not Path(path).is_dir():
        raise InputError(f"{path} is not a folder. Check the path.")
    return Path(os.path.abspath(path))  # noqa: PTH100


def _list_files(root: Path) -> Iterator[Scan]:
    for folder, subfolders, names in os.walk(root, followlinks=True):
        depth = len(Path(folder).relative_to(root).parts)
        subfolders[:] = sorted(
            name
            for name in subfolders
            if depth < _DEEPEST
            and (name not in _WITHOUT_SCANS if depth else name.startswith(("sub-", "node-")))
        )
        yield from (_parse(Path(folder, name), root) for name in sorted(names) if name[0] != ".")


def _parse(path: Path, root: Path) -> Scan:
    found = entities(path.relative_to(root).with_name(path.name.partition(".")[0]))
    if "seg" in found:  # XCP-D's word up to 0.14
        found["atlas"] = found.pop("seg")
    return Scan(path, found, path.name, f"sub-{found['sub']}" if "sub" in found else "")
