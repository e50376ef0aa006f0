"""How much memory a node may use, and the refusal of one that needs more."""

import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nipype_power.errors import InputError

PYTHON_GB = 0.5
"""What a process takes for Python, the libraries and a report's figures."""

_CGROUPS = Path("/sys/fs/cgroup")


def machine_gb() -> float:
    """Return the least of the machine's memory, this process's ulimits and its container's cap."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *_cgroup_limits()]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min(limit for limit in limits if limit > 0) / 2**30


def _cgroup_limits() -> Iterator[int]:
    groups = ""
    with suppress(OSError):
        groups = Path("/proc/self/cgroup").read_text()
    for line in groups.splitlines():
        _, controller, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controller else "memory.max"  # versions 1 and 2
        for folder in (Path(group), *Path(group).parents):
            with suppress(OSError, ValueError):
                yield int((_CGROUPS / controller / folder.relative_to("/") / name).read_text())


def check_memory(name: str, needed_gb: float, allowed_gb: float) -> None:
    """Refuse a step that cannot fit."""
    if needed_gb > allowed_gb:
        raise InputError(
            f"{name} needs about {needed_gb:,.2f} GB of memory, but has {allowed_gb:,.2f} GB. "
            "Allow more (--mem, or a larger machine), or give a smaller mask or fewer threads."
        )
