"""Compare the memory of the first-level and parcel nodes with their estimates.

``python -m benchmarks.memory.runs [SHAPE ...]`` runs each node in a process of its own.
Needs Linux.
"""

import multiprocessing
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd
from isal import igzip

from nipype_power import interfaces
from nipype_power.io.anatomy.template import ellipsoid_space
from nipype_power.io.runs.nuisance import MOTION

# Volumes, and the voxel size in mm. The surfaces are fsaverage5's, with 10,242 vertices each.
SHAPES = {
    "long": (2000, 3),
    "fine": (100, 1.2),
    "usual": (400, 2),
    "gifti": (3000, 0),
    "cifti": (3000, 0),
}
REPETITION_TIME = 1.0


def write_tables(folder: Path, n_volumes: int) -> None:
    motion = np.random.default_rng(0).normal(size=(n_volumes, 8)) / 100
    pd.DataFrame(motion, columns=[*MOTION, "csf", "white_matter"]).to_csv(folder / "confounds.csv")
    onsets = np.arange(0, n_volumes - 20, 20)
    kinds = np.resize(["face", "house"], len(onsets))
    events = pd.DataFrame({"onset": onsets, "duration": 10, "trial_type": kinds})
    events.to_csv(folder / "events.csv")


def write_volumes(folder: Path, n_volumes: int, voxel_mm: float) -> None:
    rng, space = np.random.default_rng(0), ellipsoid_space(voxel_mm)
    space.grid.image(space.mask.astype(np.uint8)).to_filename(folder / "mask.nii")
    fine = ellipsoid_space(1)
    labels = 1 + np.arange(fine.n_features, dtype=np.int32) * 400 // fine.n_features
    fine.grid.image(fine.expand(labels)).to_filename(folder / "atlas.nii")
    header = space.grid.image(space.mask.astype(np.int16)).header
    header.set_data_shape((*space.grid.shape, n_volumes))
    header.set_data_offset(352)
    with igzip.open(folder / "bold.nii.gz", "wb", compresslevel=0) as stream:
        header.write_to(stream)
        for _ in range(n_volumes):
            noise = rng.integers(950, 1050, space.n_features, dtype=np.int16)
            stream.write(space.expand(noise).tobytes(order="F"))


def write_surfaces(folder: Path, n_volumes: int, kind: str) -> list[Path]:
    noise = 1000 + np.random.default_rng(0).standard_normal((n_volumes, 20_484), np.float32)
    if kind == "cifti":
        left, right = (
            nib.cifti2.BrainModelAxis.from_mask(np.ones(10_242), side)
            for side in ("CortexLeft", "CortexRight")
        )
        axes = nib.cifti2.SeriesAxis(0, REPETITION_TIME, n_volumes), left + right
        nib.Cifti2Image(noise, axes).to_filename(folder / "fsaverage_bold.dtseries.nii")
    else:
        for side, values in zip("LR", np.hsplit(noise, 2), strict=True):
            arrays = [nib.gifti.GiftiDataArray(row, encoding="B64BIN") for row in values]
            nib.GiftiImage(darrays=arrays).to_filename(folder / f"hemi-{side}_bold.func.gii")
    return sorted(folder.glob("*_bold.*"))


def measure(label: str, name: str, inputs: dict[str, Any], folder: Path) -> None:
    node = getattr(interfaces, name)(repetition_time=REPETITION_TIME, **inputs)
    began = time.process_time()
    node.run(cwd=str(folder))
    seconds = time.process_time() - began
    peak_kb = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    peak, estimate = int(peak_kb) / 2**20, node.memory_gb()
    print(f"| {label} | `{name}` | {peak:.2f} | {estimate:.2f} | {seconds:.1f} |", flush=True)


def main(shape: str, folder: Path) -> None:
    n_volumes, voxel_mm = SHAPES[shape]
    write_tables(folder, n_volumes)
    confounds, bold = folder / "confounds.csv", folder / "bold.nii.gz"
    model = {"events_files": folder / "events.csv", "confounds_files": confounds}
    model["contrasts"] = "face - house"
    if voxel_mm:
        write_volumes(folder, n_volumes, voxel_mm)
        parcels = {"in_file": bold, "atlas_file": folder / "atlas.nii", "confounds_file": confounds}
        nodes = {"FirstLevelContrast": {"in_files": bold, **model}, "ParcelTimeSeries": parcels}
    else:
        files = write_surfaces(folder, n_volumes, shape)
        nodes = {"FirstLevelContrast": {"in_files": files, **model}}
    for name, inputs in nodes.items():
        spawn = multiprocessing.get_context("spawn")
        child = spawn.Process(target=measure, args=(shape, name, inputs, folder))
        child.start()
        child.join()


if __name__ == "__main__":
    print("| Run | Node | Peak, GB | Estimate, GB | CPU seconds |\n|---|---|---|---|---|")
    for chosen in sys.argv[1:] or SHAPES:
        with tempfile.TemporaryDirectory() as temporary:
            main(chosen, Path(temporary))
