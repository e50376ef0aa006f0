"""Clocks, and the row that each comparison prints."""

import contextlib
import io
import os
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """Our time and a peer's, in seconds, for one task."""

    task: str
    ours: float
    peer: str
    theirs: float

    def __str__(self) -> str:
        ratio = self.theirs / self.ours
        shown = f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.1f}"
        return f"| {self.task} | {self.ours:.3g} s | {self.peer} | {self.theirs:.4g} s | {shown}x |"


def cpu_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the least CPU time of a few calls; on one thread, their time on a quiet machine."""
    times = []
    for _ in range(repeats):
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            start = time.process_time()
            function()
            times.append(time.process_time() - start)
    return min(times)


def run_process(arguments: Sequence[object]) -> tuple[float, float]:
    """Run a program; return its wall-clock seconds and its largest process's memory in GB."""
    start = time.perf_counter()
    process = subprocess.Popen([str(argument) for argument in arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args[:4])
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9
