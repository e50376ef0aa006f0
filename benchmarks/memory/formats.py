"""Compare each node's memory with its estimate, for surfaces, edges and other forms of data.

``python -m benchmarks.memory.formats FOLDER CASE`` runs one of `CASES`. The data, up to
0.5 GB of each form, stay in the folder for the next. Needs Linux.
"""

import multiprocessing
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd

from benchmarks.validate_resources import print_nodes

AFFINE = np.diag([2.0, 2, 2, 1])
REGRESS = "regress --behavior score --n-permutations 20"
PLS = "pls --behavior score --n-permutations 20 --n-bootstraps 20"
STABILITY = "stability --n-partitions 1 --n-permutations 19 --n-bootstraps 10 --max-subsamples 2"
# The form of the data, and the command
CASES = {
    "gifti": ("gifti", REGRESS),
    "mgh": ("mgh", PLS),
    "cifti": ("cifti", "replicate {}/paper.dscalar.nii --behavior score --n-permutations 20"),
    "edges": ("edges", PLS),
    "regions": ("merged", f"{REGRESS} --regions {{}}/atlas.nii"),
    "one-sample": ("merged", "regress --contrast mean --n-permutations 20"),
    "stability": ("merged", f"{STABILITY} --contrast mean --sizes 100 1000"),
}
N_PARTICIPANTS = {"gifti": 300, "mgh": 300, "cifti": 1200, "edges": 200, "merged": 30_000}
N_VERTICES, N_GRAYORDINATES, N_PARCELS, EDGE = 163_842, 91_282, 1000, 16


def write_data(folder: Path, form: str) -> None:
    rng, n = np.random.default_rng(0), N_PARTICIPANTS[form]
    ids = pd.Index([f"sub-{number:05d}" for number in range(n)], name="participant_id")
    (maps := folder / "maps").mkdir(parents=True)
    pd.DataFrame({"score": rng.normal(size=n)}, ids).to_csv(folder / "people.csv")

    def noise(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, dtype=np.float32) + np.float32(0.02)

    if form == "gifti":
        for path in (maps / f"{name}_hemi-{side}.func.gii" for name in ids for side in "LR"):
            array = nib.gifti.GiftiDataArray(noise(N_VERTICES), encoding="B64BIN")
            nib.GiftiImage(darrays=[array]).to_filename(path)
    elif form == "mgh":
        for side in ("lh", "rh"):
            nib.MGHImage(noise(N_VERTICES, 1, 1, n), AFFINE).to_filename(maps / f"{side}.area.mgh")
    elif form == "cifti":
        vertices = np.ones(N_GRAYORDINATES, dtype=bool)
        columns = nib.cifti2.BrainModelAxis.from_mask(vertices, "CortexLeft")
        files = {maps / "all.dscalar.nii": noise(n, N_GRAYORDINATES)}
        files[folder / "paper.dscalar.nii"] = vertices[None].astype(np.float32)
        for path, values in files.items():
            rows = nib.cifti2.ScalarAxis(ids[: len(values)])
            nib.Cifti2Image(values, (rows, columns)).to_filename(path)
    elif form == "edges":
        for name in ids:
            series = pd.DataFrame(noise(40, N_PARCELS).round(3)).add_prefix("roi")
            series.to_csv(maps / f"{name}_timeseries.tsv", sep="\t", index=False)
    else:
        nib.Nifti1Image(noise(n, EDGE, EDGE, EDGE).T, AFFINE).to_filename(maps / "all.nii")
        labels = 1 + np.arange(EDGE**3, dtype=np.int16).reshape(EDGE, EDGE, EDGE) // 64
        nib.Nifti1Image(labels, AFFINE).to_filename(folder / "atlas.nii")


def main(root: str, case: str) -> None:
    form, command = CASES[case]
    if not (folder := Path(root, form)).exists():
        # In another process, so that this one's peak is the analysis' alone
        writer = multiprocessing.Process(target=write_data, args=(folder, form))
        writer.start()
        writer.join()
    words = [word.format(folder) for word in command.split()]
    words += ["--timeseries" if form == "edges" else "--images"]
    words += [*map(str, sorted(folder.glob("maps/*"))), f"--participants={folder / 'people.csv'}"]
    words += ["--match-by-order"] if form in ("mgh", "merged") else []
    print_nodes(case, [*words, "--nprocs", "1", "-o", str(Path(root, f"out-{case}"))])


if __name__ == "__main__":
    main(*sys.argv[1:])
