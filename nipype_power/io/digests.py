"""Checksums of files."""

import hashlib
import time
from functools import lru_cache
from pathlib import Path

_SETTLED_NS = 2 * 10**9


def file_digest(path: str | Path) -> str:
    """Return a file's SHA-256, reading it only once for as long as it stays untouched."""
    status = Path(path).stat()
    # The change time cannot be set back, but it is coarse: trust it only once it is past.
    if time.time_ns() - status.st_ctime_ns < _SETTLED_NS:
        return _digest.__wrapped__(str(path))
    return _digest(str(path), status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=100_000)
def _digest(path: str, *identity: int) -> str:
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
