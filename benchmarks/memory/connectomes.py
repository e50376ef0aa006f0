"""Compare the memory of predict, apply and budget with their estimates, on three shapes.

``python -m benchmarks.memory.connectomes FOLDER SHAPE CASE [FLAG ...]`` runs one case. The
data stay in the folder for the next. ``table`` and ``apply`` follow ``predict``. Needs Linux.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.validate_resources import print_nodes
from nipype_power.io.tables.writing import write_tsv
from nipype_power.simulate.timeseries import draw_scans

# Participants, parcels and frames.
SHAPES = {"tall": (10_000, 30, 60), "wide": (100, 1000, 100), "usual": (1000, 400, 200)}
_SCANS = "--timeseries {data}/*.npy --frames-in rows --participants {data}/people.tsv"
_COSTS = "--behavior score --pilot-minutes 6 --cost-per-participant 500 --cost-per-minute 10"
CASES = {
    "predict": f"predict {_SCANS} --behavior score --confounds age",
    "cpm": f"predict {_SCANS} --behavior score --model cpm --analyses none",
    "table": "predict --matrices {data}-predict/connectivity.tsv --participants {data}/people.tsv "
    "--behavior score --analyses none",
    "apply": f"apply {{data}}-predict/model.json {_SCANS} --include-training",
    "budget": f"budget {_SCANS} {_COSTS}",
    "similarity": f"budget {_SCANS} {_COSTS} --outcome similarity",
    "forecast": f"budget {_SCANS} {_COSTS} --outcome prediction --target 0.5",
}


def write_study(folder: Path, n: int, n_parcels: int, n_frames: int) -> None:
    rng, ids = np.random.default_rng(0), [f"sub-{number:05d}" for number in range(n)]
    ability, error, age = rng.standard_normal((3, n))
    folder.mkdir(parents=True)
    scans = draw_scans(0.3 + 0.1 * ability, 0.1 * age, n_parcels, n_frames, rng)
    for name, scan in zip(ids, scans, strict=True):
        np.save(folder / f"{name}.npy", scan.astype(np.float32))
    write_tsv(folder / "people.tsv", {"participant_id": ids, "score": ability + error, "age": age})


def main(root: str, shape: str, case: str, *flags: str) -> None:
    folder = Path(root, shape)
    if not folder.exists():
        write_study(folder, *SHAPES[shape])
        print("Wrote the data. Run it again to measure.")
        return
    words: list[str] = []
    for word in CASES[case].split():
        is_scans = word.endswith("*.npy")
        words += map(str, sorted(folder.glob("*.npy"))) if is_scans else [word.format(data=folder)]
    print_nodes(f"{shape} {case}", [*words, "--nprocs", "1", *flags, "-o", f"{folder}-{case}"])


if __name__ == "__main__":
    main(*sys.argv[1:])
