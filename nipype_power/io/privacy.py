"""Keeping the names of users and hosts out of what is published."""

import getpass
import platform
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePath

from nipype_power.io.names import short_names

_HOMES = ("home", "homes", "users", "user")


def identity() -> re.Pattern[str]:
    """Return a pattern that finds the name of this user or host."""
    names = [platform.node().partition(".")[0]]
    with suppress(KeyError, OSError):  # a container's user may have no name
        names.append(getpass.getuser())
    either = "|".join(re.escape(name) for name in names if name)
    return re.compile(rf"(?<![^\W_])({either})(?![^\W_])")


def public_names(paths: Sequence[str]) -> list[str]:
    """Return `short_names`, or numbered file names if only people's folders tell the files apart.

    >>> public_names(["/home/ann/t.nii", "/home/bob/t.nii"])
    ['t.nii (1)', 't.nii (2)']
    """
    names, own = short_names(paths), identity()

    def is_private(path: str, name: str) -> bool:
        parts = PurePath(path).parts
        shown = range(len(parts) - len(PurePath(name).parts), len(parts) - 1)
        return any(own.search(parts[i]) or parts[i - 1].lower() in _HOMES for i in shown)

    if not any(map(is_private, paths, names)):
        return names
    return [f"{PurePath(path).name} ({number})" for number, path in enumerate(paths, 1)]
