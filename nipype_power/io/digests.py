"""Checksums of files, and the files that a node's inputs or outputs name."""

import hashlib
import os
import time
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from nipype_power.io.images.files import companions
from nipype_power.io.sidecars import sidecars
from nipype_power.methods.parallel import map_blocks

_SECOND_NS = 10**9


def file_digest(path: str | Path) -> str:
    """Return a file's SHA-256, reading it only once for as long as it stays untouched."""
    status = Path(path).stat()
    # The change time cannot be set back, but it moves in ticks: trust it only once one has passed.
    tick = _SECOND_NS // 20 if status.st_ctime_ns % _SECOND_NS else 2 * _SECOND_NS
    if time.time_ns() - status.st_ctime_ns < tick:
        return _digest.__wrapped__(str(path))
    return _digest(str(path), status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=100_000)
def _digest(path: str, *identity: int) -> str:
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def has_digest(path: str | Path, digest: str) -> bool:
    """Tell whether a file exists with this checksum."""
    return Path(path).is_file() and file_digest(path) == digest


def leaves(value: Any) -> Iterator[Any]:
    """Give the items of nested lists and dicts, with paths as strings.

    >>> list(leaves({"a": [1, (Path("b"), "c")]}))
    [1, 'b', 'c']
    """
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple | set):
        for item in value:
            yield from leaves(item)
    else:
        yield os.fspath(value) if isinstance(value, os.PathLike) else value


def is_file_path(item: Any) -> bool:
    """Tell whether any value is the absolute path of a file."""
    # Unlike pathlib, this does not mind text that is too long for a path.
    return isinstance(item, str) and item.startswith(os.sep) and os.path.isfile(item)  # noqa: PTH113


def files_in(value: Any) -> list[str]:
    """Return the files named in nested lists and dicts, with those that are read along."""
    named = filter(is_file_path, leaves(value))
    found = (file for path in named for file in (path, *companions(path), *sidecars(path)))
    return list(dict.fromkeys(map(str, found)))


def digests_in(value: Any, num_threads: int = 1) -> dict[str, str]:
    """Return the checksum of each of `files_in`."""
    paths = files_in(value)
    return dict(zip(paths, map_blocks(file_digest, paths, num_threads=num_threads), strict=True))
