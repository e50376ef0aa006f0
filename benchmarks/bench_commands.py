"""Whole commands, reports included, beside the scripts that they replace."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Row, run_process
from nipype_power.simulate import simulate_study

PEERS = Path(__file__).parent / "peers"
COMMANDS = {
    "regress": (["--confounds", "age"], "nilearn", "regress_with_nilearn.py"),
    "pls": ([], "pyplsc", "pls_with_pyplsc.py"),
}


def compare() -> Iterator[Row]:
    for n_participants in (80, 800):
        with tempfile.TemporaryDirectory() as folder:
            study = simulate_study(Path(folder, "in"), n_participants=n_participants, voxel_mm=3.02)
            for command, (flags, peer, script) in COMMANDS.items():
                words = [
                    *(sys.executable, "-m", "nipype_power", command, "--images", *study.images),
                    *("--participants", study.participants_file, "--behavior", "memory"),
                    *("--mask", study.mask_file, *flags, "--nprocs", 1, "-o"),
                ]
                run_process([*words, Path(folder, f"first-{command}")])  # compiles the kernels
                ours, _ = run_process([*words, Path(folder, command)])
                theirs, _ = run_process(
                    [sys.executable, PEERS / script, Path(folder, "in"), folder]
                )
                task = f"`{command}` command, {n_participants} × {study.space.n_features:,}"
                yield Row(task, ours, f"{peer} script", theirs)
