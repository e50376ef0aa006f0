"""Paths and parameters without the user's name, the host's name or any absolute path."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nipype_power.io.privacy import identity

_PRIVATE = re.compile(r"environ|user(name)?|host(name)?|server|pwd|passw(or)?d|\w*(token|secret)")
# A quoted path may hold spaces. A slash after a name, number or bracket is no root.
_ABSOLUTE_PATH = re.compile(
    r"""(?<=['"])/[^'"\n]+|(?:file://|(?<![\w)\]}*%./:])|(?<=\B-\w))/[^\s/'"][^\s'"]*"""
)


def group_by_root(paths: Sequence[str]) -> dict[Path, list[str]]:
    """Return the files under their common folder.

    There are several folders if paths relative to one would be all but absolute, or would name
    the user or the host.

    >>> list(map(str, group_by_root(["/data/a/1.nii", "/data/b/2.nii", "/atlases/mask.nii"])))
    ['/atlases', '/data']
    """
    if not paths:
        return {}
    folders = {Path(path).parent for path in paths}
    root = Path(os.path.commonpath(folders))
    below = "\n".join(str(folder.relative_to(root)) for folder in folders)
    too_high = root in (Path("/"), Path("/home"), Path("/Users")) or identity().search(below)
    if len(folders) == 1 or not too_high:
        return {root: list(paths)}
    branches = defaultdict(list)
    for path in paths:
        branches[Path(path).parent.parts[: len(root.parts) + 1]].append(path)
    return {k: v for _, part in sorted(branches.items()) for k, v in group_by_root(part).items()}


def public_values(values: Mapping[Any, Any], file_names: Mapping[str, str]) -> dict[str, Any]:
    """Return parameters as JSON values, with files by their given names and no other paths.

    >>> public_values({"args": "-m /a/b.nii -r 1/2", "in": ["/a/c"], "pwd": "x"}, {"/a/c": "c"})
    {'args': '-m <path> -r 1/2', 'in': ['c']}
    """

    def public(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        if isinstance(value, Mapping):
            return {public(str(k)): public(v) for k, v in value.items() if not _is_private(k)}
        if isinstance(value, list | tuple | set):
            return [public(item) for item in value]
        if value is None or isinstance(value, int | float):
            return value
        text = str(value)
        if text in file_names:
            return file_names[text]
        return "<path>" if text.startswith(os.sep) else _ABSOLUTE_PATH.sub("<path>", text)

    return public(values)


def _is_private(name: Any) -> bool:
    return _PRIVATE.fullmatch(str(name).lower()) is not None
