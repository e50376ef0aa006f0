"""SLURM's commands. None goes through a shell."""

import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nipype_power.errors import RunError

_FINAL = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "PREEMPTED")
_PATIENCE = 120  # seconds


class Status(NamedTuple):
    """A job's state, and why it is in it."""

    state: str
    reason: str = "None"

    @property
    def has_ended(self) -> bool:
        """Whether the job will do no more work."""
        return self.state in (*_FINAL, "BOOT_FAIL", "DEADLINE", "UNKNOWN")


def submit(script: str, arguments: Sequence[str]) -> int:
    """Submit a script and return its job ID."""
    printed = _call(["sbatch", "--parsable", *arguments], script)
    last = "".join(printed.splitlines()[-1:]).partition(";")[0]
    if not last.isdecimal():
        raise RunError(f"sbatch gave no job ID: {printed!r}")
    return int(last)


def statuses(folder: Path) -> dict[int, Status]:
    """Return this user's jobs that work in a folder, including those that ended lately."""
    printed = _call(
        ["squeue", "--me", "--all", "--noheader", "--states=all", "--format=%A|%T|%r|%Z"]
    )
    rows = (line.split("|", 3) for line in printed.splitlines())
    return {int(row[0]): Status(row[1], row[2]) for row in rows if row[3:] == [str(folder)]}


def cancel_all(folder: Path) -> None:
    """Cancel this user's jobs that work in a folder, and wait until they have ended."""
    deadline, cancelled = time.monotonic() + _PATIENCE, set[int]()
    while active := {job for job, status in statuses(folder).items() if not status.has_ended}:
        if active - cancelled:
            _call(["scancel", "--quiet", *map(str, active - cancelled)])
            cancelled |= active
        elif time.monotonic() > deadline:
            raise RunError(f"SLURM job {min(active)} does not end")
        else:
            time.sleep(1)


def _call(command: Sequence[str], text: str = "") -> str:
    # A user's defaults for these commands could hide jobs, or ask questions.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        done = subprocess.run(
            command, input=os.fsencode(text), capture_output=True, env=environment, check=False
        )
    except FileNotFoundError:
        raise RunError(f"{command[0]} was not found. Run this on a SLURM cluster.") from None
    if done.returncode:
        said = " ".join(os.fsdecode(done.stderr).split())
        raise RunError(said or f"{command[0]} ended with status {done.returncode}")
    return os.fsdecode(done.stdout)
