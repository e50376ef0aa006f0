"""SLURM's commands. None goes through a shell. ``cluster`` is "" for the local one."""

import math
import os
import re
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nipype_power.errors import RunError

CALL_SECONDS: float = 120
"""How long one command may take."""

_FINAL = {
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "PREEMPTED"),
    *("BOOT_FAIL", "DEADLINE", "REVOKED", "UNKNOWN"),
}
_CANCEL_SECONDS = 120
_PASSING_TROUBLE = re.compile(
    r"unable to contact slurm controller|timed out|standby mode|zero bytes|missing socket"
    r"|temporarily un|try again|connection re(fused|set)|transport endpoint|SubmitJob",
    re.IGNORECASE,
)
# Without the name of a limit, this one sentence stands for a full queue and for too large a job.
_UNNAMED_POLICY = re.compile(r"^(sbatch: error: )?Batch job submission failed: Job violates acc")
_NEVER_ANYWHERE = re.compile(r"InvalidAccount|InvalidQOS|DependencyNeverSatisfied")
_NEVER_IN_PARTITION = re.compile(
    r"Partition(TimeLimit|Config|M..Nodes)|NotAllowed|BadConstraints|QOSMin|Per(Job|Node|Limit)"
)


class BusyError(RunError):
    """SLURM cannot be reached, or takes no more jobs, for now."""


class JobID(NamedTuple):
    """A job's number on its cluster."""

    number: int
    cluster: str = ""


class Status(NamedTuple):
    """A job's state, and why it is in it."""

    state: str
    reason: str = "None"

    @property
    def has_ended(self) -> bool:
        """Whether the job will do no more work."""
        return self.state in _FINAL


def submit(script: str, arguments: Sequence[str], *, others_wait: bool = False) -> JobID:
    """Submit a script. ``others_wait`` says that our own jobs may be filling the queue."""
    try:
        printed = _call(["sbatch", "--parsable", *arguments], script)
    except RunError as error:
        if others_wait and _UNNAMED_POLICY.search(str(error)):
            raise BusyError(str(error)) from None
        raise
    number, _, cluster = "".join(printed.splitlines()[-1:]).partition(";")
    if not number.isdecimal():
        raise RunError(f"sbatch gave no job ID: {printed!r}")
    return JobID(int(number), cluster.strip())


def never_starts(job: JobID, status: Status, script: str, arguments: Sequence[str]) -> bool:
    """Tell whether a job waits for a reason that no partition which it may use can clear."""
    if status.state != "PENDING":
        return False
    if not _NEVER_IN_PARTITION.search(status.reason):
        return bool(_NEVER_ANYWHERE.search(status.reason))
    # The reason is that of one partition only.
    partitions = requested(script, arguments, r"--partition|-p", "SBATCH_PARTITION").split(",")
    if len(partitions) == 1:
        return True
    return not any(_may_take(partition, job, script, arguments) for partition in partitions)


def _may_take(partition: str, job: JobID, script: str, arguments: Sequence[str]) -> bool:
    chosen = f"--partition={partition}"
    time_limit = [*_on(job.cluster), "--noheader", "--format=%l"]
    try:
        _call(["sbatch", *arguments, chosen, "--test-only"], script)
        # That trial passes over the partition's time limit, unless the cluster enforces it.
        allowed = _seconds(_call(["sinfo", chosen, *time_limit]))
        return allowed >= _seconds(_call(["squeue", f"--jobs={job.number}", *time_limit]))
    except RunError as error:
        return isinstance(error, BusyError)


def _seconds(printed: str) -> float:
    """Read the last word as days-hours:minutes:seconds; any other means no limit."""
    if not (found := re.search(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)\s*$", printed)):
        return math.inf
    days, hours, minutes, seconds = map(int, found.groups("0"))
    return ((24 * days + hours) * 60 + minutes) * 60 + seconds


def requested(script: str, arguments: Sequence[str], flag: str, variable: str) -> str:
    """Return the value that sbatch takes for a flag, given as a pattern; "" if none is set."""
    directives = " ".join(re.findall(r"^#SBATCH\s(.*)", script, re.MULTILINE))
    value_of_flag = re.compile(rf"(?:^|\s)(?:{flag})[= ]*([^\s=-]\S*)")
    # The arguments override the environment, which overrides the script.
    values = [
        *value_of_flag.findall(directives),
        *filter(None, [os.environ.get(variable)]),
        *value_of_flag.findall(" ".join(arguments)),
    ]
    return values[-1].strip("'\"") if values else ""


def statuses(folder: Path, cluster: str = "") -> dict[int, Status]:
    """Return this user's jobs that work in a folder, including those that ended lately."""
    listing = ["--me", "--all", "--noheader", "--states=all", "--format=%A|%T|%r|%Z"]
    printed = _call(["squeue", *_on(cluster), *listing])
    rows = [line.split("|", 3) for line in printed.splitlines()]
    rows = [row for row in rows if row[3:] == [str(folder)]]
    # In a federation a job's revoked siblings are listed beside the one that runs.
    rows.sort(key=lambda row: row[1] != "REVOKED")
    return {int(row[0]): Status(row[1], row[2]) for row in rows}


def cancel_all(folder: Path, cluster: str = "") -> None:
    """Cancel this user's jobs that work in a folder, and wait until they have ended."""
    deadline, cancelled = time.monotonic() + _CANCEL_SECONDS, set[int]()
    while True:
        try:
            active = {job for job, own in statuses(folder, cluster).items() if not own.has_ended}
            if not active:
                return
            if active - cancelled:
                _call(["scancel", *_on(cluster), "--quiet", *map(str, active - cancelled)])
                cancelled |= active
                continue
            trouble = f"SLURM job {min(active)} does not end"
        except BusyError as error:
            trouble = str(error)
        if time.monotonic() > deadline:
            raise RunError(trouble)
        time.sleep(1)


def _on(cluster: str) -> list[str]:
    return [f"--clusters={cluster}"] if cluster else []


def _call(command: Sequence[str], text: str = "") -> str:
    # A user's defaults for these commands could hide jobs, or ask questions.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        done = subprocess.run(
            command,
            input=os.fsencode(text),
            capture_output=True,
            env=environment,
            timeout=CALL_SECONDS,
            check=False,
        )
    except FileNotFoundError:
        raise RunError(f"{command[0]} was not found. Run this on a SLURM cluster.") from None
    except subprocess.TimeoutExpired:
        raise BusyError(f"{command[0]} gave no answer in {CALL_SECONDS:g} s") from None
    if done.returncode:
        said = " ".join(os.fsdecode(done.stderr).split())
        kind = BusyError if _PASSING_TROUBLE.search(said) else RunError
        raise kind(said or f"{command[0]} ended with status {done.returncode}")
    return os.fsdecode(done.stdout)
