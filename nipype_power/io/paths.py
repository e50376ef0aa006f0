"""Many files or IDs in few words: quoted patterns and list files."""

import glob
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

from nipype_power.errors import InputError
from nipype_power.io.names import natural
from nipype_power.io.tables.text import read_lines


def expand_paths(words: Iterable[str]) -> list[str]:
    """Return existing files, given as paths, as patterns, or as ``@`` and a file that lists them.

    A list has one path or pattern a line, relative to its own folder or else to the current one.
    A pattern's files are in natural order, with 2 before 10.
    """
    paths = []
    for word in words:
        if word.startswith("@") and not Path(word).exists():
            folder = Path(word[1:]).parent
            for line in _read_list(word[1:]):
                paths += _files(line, folder) or _files(line, Path()) or _refuse(line, word[1:])
        else:
            paths += _files(word, Path()) or _refuse(word)
    return paths


def expand_ids(words: Iterable[str]) -> list[str]:
    """Return IDs, given as such or as ``@`` and a file that lists them."""
    ids = []
    for word in words:
        ids += _read_list(word[1:]) if word[:1] == "@" and Path(word[1:]).is_file() else [word]
    return ids


def _read_list(path: str) -> list[str]:
    """Return the lines of a list file, but for empty ones and comments."""
    if not Path(path).is_file():
        _refuse(path)
    lines = [line.strip().strip('"') for line in read_lines(Path(path))]
    if not (listed := [line for line in lines if line and not line.startswith("#")]):
        raise InputError(f"{path} lists nothing. Give a text file with one item a line.")
    return listed


def _files(word: str, folder: Path) -> list[str]:
    path = Path(word).expanduser() if word.startswith("~/") else Path(word)
    if (folder / path).is_file():
        return [str(folder / path)]
    matches = [folder / name for name in glob.glob(str(path), root_dir=folder, recursive=True)]  # noqa: PTH207
    files = sorted((str(match) for match in matches if not match.is_dir()), key=natural)
    # A link to content that was never fetched must not drop out unnoticed.
    return [name if Path(name).exists() else _refuse(name) for name in files]


def _refuse(word: str, listed_in: str = "") -> NoReturn:
    reason = "matches no file" if glob.has_magic(word) else "does not exist"
    reason = "is a folder, not a file" if Path(word).is_dir() else reason
    raise InputError(f"{word}{f' (in {listed_in})' if listed_in else ''} {reason}. Check the path.")
