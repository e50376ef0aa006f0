import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from nipype_power.cli import main
from nipype_power.simulate import simulate_study


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data, which other people's licenses keep out of this repository."""
    if not (folder := os.environ.get("NIPYPE_POWER_TEST_DATA")):
        pytest.skip("needs real data: set NIPYPE_POWER_TEST_DATA")
    return Path(folder) / "data"


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A small simulated study. Do not change its files."""
    return simulate_study(
        tmp_path_factory.mktemp("study"), n_participants=40, voxel_mm=14, effect=0.3
    )


@pytest.fixture
def slurm():
    """The throw-away cluster. These tests never submit to a real one."""
    settings = Path(os.environ.get("SLURM_CONF", ""))
    if not settings.is_file() or "ClusterName=local\n" not in settings.read_text():
        pytest.skip("needs SLURM: run `.ci/local-slurm start DIR`, then `. DIR/env`")


@pytest.fixture
def study_inputs(study):
    return {
        "in_files": study.images,
        "participants_file": study.participants_file,
        "mask_file": study.mask_file,
        "behavior": "memory",
    }


@pytest.fixture
def command(tmp_path, capsys):
    """Run a command in this process, into a temporary output folder."""

    def run(*arguments, out="out"):
        folder = tmp_path / out
        try:
            status = main([*map(str, arguments), "-o", str(folder)])
        except SystemExit as stop:
            status = stop.code
        printed = capsys.readouterr()
        results = json.loads((folder / "results.json").read_text()) if status == 0 else None
        return SimpleNamespace(
            status=status, folder=folder, results=results, stdout=printed.out, stderr=printed.err
        )

    return run
