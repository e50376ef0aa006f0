"""Compare the memory of the decoding nodes with their estimates, on tall, wide and usual studies.

``python -m benchmarks.memory.decoding FOLDER SHAPE ANALYSIS [FLAG ...]`` runs one of
`ANALYSES`, or ``group``. The data stay in the folder for the next. Needs Linux.
"""

import multiprocessing
import re
import sys
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd

from benchmarks.memory.maps import SHAPES, write_study
from benchmarks.validate_resources import print_nodes
from nipype_power.interfaces import GroupSearchlight, Searchlight
from nipype_power.io.work_files import load_work, save_work

# Runs, volumes of a run, and the edge of the image in voxels
RUN_SHAPES = {"tall": (10, 1200, 10), "wide": (4, 100, 64), "usual": (6, 150, 40)}
# Participants, and the maps of each
GROUP_SHAPES = {"tall": (500, 101), "wide": (12, 20), "usual": (20, 101)}
DECODE = "decode --n-permutations 1 --no-learning-curve"
SEARCHLIGHT = "searchlight --classifier pooled-gnb --radius-mm 2"
EVENTS = "--events {}/events.tsv"
PEOPLE = "--participants {}/people.csv --label-column group"
ANALYSES = {
    "lags": f"{DECODE} {EVENTS}",
    "movie": f"{DECODE} --classifier nmc --sweep-fwhm 6",
    "betas": f"{DECODE} {EVENTS} --betas trial",
    "people": f"{DECODE} {PEOPLE} --confounds c0 c1",
    "searchlight": f"{SEARCHLIGHT} {EVENTS}",
    "people-searchlight": f"{SEARCHLIGHT} {PEOPLE}",
}


def write_runs(folder: Path, n_runs: int, n_volumes: int, edge: int) -> None:
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True)
    onsets = np.arange(0, 2 * n_volumes - 20, 10)
    events = pd.DataFrame({"onset": onsets, "duration": 6})
    events["trial_type"] = rng.permutation(np.resize(list("abc"), len(onsets)))
    events.to_csv(folder / "events.tsv", sep="\t", index=False)
    for run in range(n_runs):
        values = rng.integers(900, 1100, (n_volumes, edge, edge, edge), dtype=np.int16)
        image = nib.Nifti1Image(values.T, np.diag([2.0, 2, 2, 1]))
        image.header["pixdim"][4] = 2
        image.to_filename(folder / f"run-{run}_bold.nii")


def print_group(folder: Path, bold_files: list[Path], n_people: int, n_maps: int) -> None:
    """Measure the group's test of copies of one participant, with noise as the maps."""
    node = Searchlight(bold_files=bold_files[:3], classifier="nmc", radius_mm=3, movie_volumes=5)
    folder.mkdir()
    own = node.run(cwd=folder).outputs
    maps = load_work(own.maps_file)
    noise = np.random.default_rng(0).random((n_maps, maps.space.n_features), dtype=np.float32)
    group = GroupSearchlight(
        participants=[f"sub-{number}" for number in range(n_people)],
        in_files=[[own.accuracy_map]] * n_people,
        results_files=[own.results_file] * n_people,
        report_files=[own.report_file] * n_people,
        report_data_files=[own.report_data_file] * n_people,
        maps_files=[save_work(folder / "noise.pkl", replace(maps, accuracy=noise))] * n_people,
    )
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    (folder / "group").mkdir()
    group.run(cwd=folder / "group")
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 2**20
    print(f"| {folder.name} | `GroupSearchlight` | {peak:.2f} | {group.memory_gb():.2f} |")


def main(root: str, shape: str, analysis: str, *flags: str) -> None:
    of_people = analysis.startswith("people")
    folder = Path(root, shape if of_people else f"{shape}-runs")
    if not folder.exists():
        write, shapes = (write_study, SHAPES) if of_people else (write_runs, RUN_SHAPES)
        # In another process, so that this one's peak is the analysis' alone
        writer = multiprocessing.Process(target=write, args=(folder, *shapes[shape]))
        writer.start()
        writer.join()
    files = sorted([*folder.glob("*.nii"), *folder.glob("brain.csv")])
    if analysis == "group":
        print_group(Path(root, f"{shape}-group"), files, *GROUP_SHAPES[shape])
        return
    words = [word.format(folder) for word in ANALYSES[analysis].split()]
    words += ["--images" if of_people else "--bold", *map(str, files), "--nprocs", "1", *flags]
    print_nodes(f"{shape} {analysis}", [*words, "-o", str(Path(root, f"{shape}-{analysis}"))])


if __name__ == "__main__":
    main(*sys.argv[1:])
