"""Compare each node's memory with its estimate, and measure what the engine adds to the work.

``python -m benchmarks.validate_resources [CASE ...]``, where a case is one of `CASES`, ``cohort``
(the stability analysis of 10,000 people) or ``overhead``. Needs Linux.
"""

import contextlib
import io
import multiprocessing
import re
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.cases import CASES, command_line
from nipype_power.cli import main
from nipype_power.interfaces import base
from nipype_power.simulate import simulate_study


def run_quietly(arguments: list[str]) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        assert main(arguments) == 0


def print_nodes(case: str, arguments: list[str]) -> None:
    """Run a command in this process. A node's peak includes what earlier ones left behind."""
    rows, run = defaultdict(list), base.Step._run_interface

    def measured(step: base.Step, runtime: Any) -> Any:
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        began = time.process_time()
        run(step, runtime)
        peak_kb = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        row = int(peak_kb) / 2**20, step.memory_gb(), time.process_time() - began
        rows[type(step).__name__].append(row)
        return runtime

    with mock.patch.object(base.Step, "_run_interface", measured):
        run_quietly(arguments)
    for node, runs in rows.items():
        peak, estimate, seconds = max(runs, key=lambda row: row[0] / row[1])
        verdict = "" if peak <= estimate else " TOO LOW"
        print(
            f"| {case} | `{node}` | {peak:.2f} | {estimate:.2f}{verdict} | {seconds:.1f} |",
            flush=True,
        )


def print_overhead(folder: Path) -> None:
    """Time a workflow of three nodes, and their own reading, computing and writing."""
    arguments = command_line("stability", folder, tiny=False)
    working, limit = multiprocessing.Value("d"), base.single_threaded_blas

    @contextlib.contextmanager
    def timed() -> Iterator[None]:
        began = time.perf_counter()
        with limit():
            yield
        working.value += time.perf_counter() - began

    for plugin in ("Linear", "MultiProc"):
        working.value, began = 0, time.perf_counter()
        with mock.patch.object(base, "single_threaded_blas", timed):
            run_quietly([*arguments, "--plugin", plugin, "--nprocs=1", f"-o{folder / plugin}"])
        added = time.perf_counter() - began - working.value
        print(f"| {plugin} | work {working.value:.1f} s | added {added:.1f} s |")


if __name__ == "__main__":
    print("| Command | Node | Peak, GB | Estimate, GB | CPU seconds |\n|---|---|---|---|---|")
    for case in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            if case == "overhead":
                simulate_study(folder / "study")
                print_overhead(folder)
                continue
            if case == "cohort":
                simulate_study(folder / "study", n_participants=10_000, voxel_mm=6)
                flags = [*command_line("stability", folder, tiny=False), "--n-partitions", "1"]
                flags += ["--n-permutations", "1000", "--n-bootstraps", "1000"]
            else:
                flags = command_line(case, folder, tiny=False)
            flags += ["--omp-nthreads", "2", "-o", str(folder / "out")]
            child = multiprocessing.get_context("spawn").Process(
                target=print_nodes, args=(case, flags)
            )
            child.start()
            child.join()
