"""Compare each node's memory with its estimate, on tall, wide and usual studies.

``python -m benchmarks.memory.maps FOLDER SHAPE ANALYSIS`` runs one case, in a process of its
own so that no other has raised its peak. The data stay in the folder for the next. Needs Linux.
"""

import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd

from benchmarks.validate_resources import print_nodes

SHAPES = {"tall": (40_000, 100), "wide": (40, 64**3), "usual": (600, 40**3)}
# Of maps that come in pairs, as two sessions. They must be larger for the work to show.
REPEATED_SHAPES = {
    "similarity": {"tall": (1500, 10**3), "wide": (12, 150**3), "usual": (400, 60**3)},
    "reliability": {"tall": (40_000, 100), "wide": (12, 150**3), "usual": (400, 60**3)},
}
FEW = ["--n-permutations", "250"]
FEW_STUDIES = ["--n-studies", "40", "--max-n", "60", "--sizes", "60"]
ANALYSES = {
    "power": ["power", "--behavior", "score", *FEW_STUDIES, "--max-n", "1000"],
    "power-groups": ["power", "--group", "group", *FEW_STUDIES],
    "power-fdr": ["power", "--behavior", "score", "--inference", "fdr", *FEW_STUDIES],
    "replicate": ["replicate", "--behavior", "score", *FEW],
    "regress": ["regress", "--behavior", "score", *FEW],
    "contrast": ["regress", "--group", "group", "--contrast", "a - b", *FEW],
    "pls": ["pls", "--behavior", "score", "other", "--n-bootstraps", "250", *FEW],
    "task": ["pls", "--group", "group", "--n-bootstraps", "250", *FEW],
    "stability": [
        *("stability", "--behavior", "score", "--n-partitions", "1"),
        *("--n-bootstraps", "20", "--n-permutations", "19"),
    ],
}


def write_study(folder: Path, n: int, n_features: int) -> None:
    rng, edge = np.random.default_rng(0), round(n_features ** (1 / 3))
    ids = pd.Index([f"sub-{number:05d}" for number in range(n)], name="participant_id")
    people = pd.DataFrame(rng.normal(size=(n, 32)).round(3), ids).add_prefix("c")
    people = people.rename(columns={"c30": "score", "c31": "other"})
    people["group"], people["site"] = np.array(list("abc"))[np.arange(n) % 3], np.arange(n) % 22
    people["family"] = rng.integers(n, size=n)
    brain = rng.standard_normal((n, n_features), dtype=np.float32)
    brain[:, :5] += 8 / np.sqrt(n) * people[["score"]].to_numpy()
    folder.mkdir(parents=True)
    people.to_csv(folder / "people.csv")
    if n > n_features:
        pd.DataFrame(brain.round(4), ids).add_prefix("roi").to_csv(folder / "brain.csv")
        return
    for name, values in zip(ids, brain, strict=True):
        image = nib.Nifti1Image(values.reshape(edge, edge, edge), np.diag([2.0, 2, 2, 1]))
        image.to_filename(folder / f"{name}.nii")


def write_paper(folder: Path, n: int, n_features: int) -> str:
    """Write a paper's map in which all features are findings, which takes the most memory."""
    if n > n_features:
        names = pd.Index([f"roi{number}" for number in range(n_features)], name="feature")
        pd.Series(1.0, names, name="t").to_csv(path := folder / "paper.tsv", sep="\t")
    else:
        values = np.ones([round(n_features ** (1 / 3))] * 3, dtype=np.float32)
        nib.Nifti1Image(values, np.diag([2.0, 2, 2, 1])).to_filename(
            path := folder / "paper.nii.gz"
        )
    return str(path)


def write_repeats(folder: Path, n: int, n_features: int) -> None:
    rng, edge = np.random.default_rng(0), round(n_features ** (1 / 3))
    brain = rng.standard_normal((n, n_features), dtype=np.float32)
    brain[1::2] += brain[::2]
    people = pd.DataFrame(rng.normal(size=(n, 30)).round(3)).add_prefix("c")
    people["participant_id"] = [f"sub-{row // 2:05d}" for row in range(n)]
    people["visit"], people["site"] = np.arange(n) % 2, np.arange(n) // 2 % 22
    folder.mkdir(parents=True)
    people.to_csv(folder / "people.csv", index=False)
    if edge**3 != n_features:
        pd.DataFrame(brain.round(4)).add_prefix("roi").to_csv(folder / "brain.csv", index=False)
        return
    for name, visit, values in zip(people["participant_id"], people["visit"], brain, strict=True):
        image = nib.Nifti1Image(values.reshape(edge, edge, edge), np.diag([2.0, 2, 2, 1]))
        image.to_filename(folder / f"{name}_ses-{visit}.nii")


def measure_repeats(root: str, shape: str, analysis: str) -> None:
    n, n_features = REPEATED_SHAPES[analysis][shape]
    folder = Path(root, f"repeats-{n}")
    if not folder.exists():
        write_repeats(folder, n, n_features)
        print("Wrote the data. Run it again to measure.")
        return
    words = list(map(str, sorted(folder.glob("*.nii"))))
    if analysis == "reliability" and words:
        words = ["--images", *words, "--condition=ses"]
    elif analysis == "reliability":
        words = [f"--images={folder / 'brain.csv'}", f"--participants={folder / 'people.csv'}"]
        words += ["--match-by-order", "--condition=visit", "--site=site"]
        words += ["--confounds", *(f"c{i}" for i in range(30))]
    out = Path(root, f"{shape}-{analysis}")
    print_nodes(f"{shape} {analysis}", [analysis, *words, "--nprocs", "1", "-o", str(out)])


def main(root: str, shape: str, analysis: str) -> None:
    if analysis in REPEATED_SHAPES:
        measure_repeats(root, shape, analysis)
        return
    folder = Path(root, shape)
    if not folder.exists():
        write_study(folder, *SHAPES[shape])
        print("Wrote the data. Run it again to measure.")
        return
    images = list(map(str, sorted([*folder.glob("*.nii"), *folder.glob("brain.csv")])))
    model = ["--confounds", "c0", "c1"]
    if shape == "tall":
        model = ["--confounds", *(f"c{i}" for i in range(30)), "--site=site", "--family=family"]
    data = ["--images", *images, "--participants", str(folder / "people.csv")]
    words = [*ANALYSES[analysis], *data, *model]
    if analysis == "replicate":
        words.insert(1, write_paper(folder, *SHAPES[shape]))
    out = Path(root, f"{shape}-{analysis}")
    print_nodes(f"{shape} {analysis}", [*words, "--nprocs", "1", "-o", str(out)])


if __name__ == "__main__":
    main(*sys.argv[1:])
