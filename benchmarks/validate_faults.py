"""Stop a command at random moments and on a disk that fills up, and check what it leaves.

Each trial replaces one regression with another. Needs Linux; for the full disk, run it as
``unshare --map-root-user --mount python -m benchmarks.validate_faults``.
"""

import contextlib
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from nipype_power.cli import main
from nipype_power.execution import verify_results
from nipype_power.simulate import simulate_study

N_TRIALS = 10


def start(behavior: str, root: Path, plugin: str = "Linear") -> multiprocessing.process.BaseProcess:
    """Start the command in a copy of this process, so that no trial is spent on imports."""

    def run() -> None:
        os.setsid()
        sys.stdout = sys.stderr = Path("printed.txt").open("w")  # noqa: SIM115
        sys.exit(main([*arguments(behavior, root), "--plugin", plugin]))

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    return process


def arguments(behavior: str, root: Path) -> list[str]:
    data = ["--images", *map(str, Path("study").glob("sub-*"))]
    data += ["--participants", "study/participants.tsv", "--behavior", behavior]
    return ["regress", *data, "--nprocs", "1", "-o", str(root / "out")]


def numbers(root: Path) -> dict[str, bytes]:
    files = [*root.glob("out/*.nii.gz"), root / "out" / "results.json"]
    return {path.name: path.read_bytes() for path in files}


def restore(root: Path) -> None:
    for name in ("out", "out-work"):
        shutil.rmtree(root / name, ignore_errors=True)
    shutil.copytree("memory/out", root / "out")


def judge(root: Path, status: int | None) -> str:
    """Check the folder after a fault, and again after the same command is run once more."""
    assert verify_results(root / "out", ["study"]).passed
    left = next(name for name in ("memory", "speed") if numbers(root) == numbers(Path(name)))
    assert "Traceback" not in Path("printed.txt").read_text()
    (root / "filler").unlink(missing_ok=True)
    rerun = start("speed", root)
    rerun.join()
    assert rerun.exitcode == 0, Path("printed.txt").read_text()
    assert numbers(root) == numbers(Path("speed"))
    return f"status {status}, {'earlier' if left == 'memory' else 'new'} results whole"


def stop_at_random(plugin: str, stop: signal.Signals, rng: np.random.Generator) -> Counter[str]:
    root, outcomes = Path("trial"), Counter[str]()
    restore(root)
    began = time.perf_counter()
    start("speed", root, plugin).join()
    for delay in rng.uniform(0.1, time.perf_counter() - began, N_TRIALS):
        restore(root)
        process = start("speed", root, plugin)
        time.sleep(delay)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, stop)
        process.join()
        outcomes[judge(root, process.exitcode)] += 1
    return outcomes


def fill_the_disk() -> Counter[str]:
    root, outcomes = Path("disk"), Counter[str]()
    root.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "disk", root], check=True)
    try:
        needed = sum(path.stat().st_blocks * 512 for path in Path("speed").rglob("*"))
        for room in np.linspace(0, needed, N_TRIALS, endpoint=False, dtype=int):
            restore(root)
            (root / "filler").write_bytes(bytes(shutil.disk_usage(root).free - room))
            process = start("speed", root)
            process.join()
            assert "No space left" in Path("printed.txt").read_text()
            outcomes[judge(root, process.exitcode)] += 1
    finally:
        subprocess.run(["umount", root], check=True)
    return outcomes


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        simulate_study("study", n_participants=40, voxel_mm=14)
        for behavior in ("memory", "speed"):
            main(arguments(behavior, Path(behavior)))
        generator = np.random.default_rng(0)
        for plugin in ("Linear", "MultiProc"):
            for stop in (signal.SIGKILL, signal.SIGINT):
                print(plugin, stop.name, dict(stop_at_random(plugin, stop, generator)), flush=True)
        print("Full disk", dict(fill_the_disk()))
