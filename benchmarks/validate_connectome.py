"""Check connectome prediction by simulation: ``python -m benchmarks.validate_connectome PART``."""

import argparse
import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import run_process
from nipype_power.io.tsv import write_tsv
from nipype_power.methods.connectome import cmep, connectivity, fisher_z, predict
from nipype_power.simulate.timeseries import draw_scans

N_NULL_STUDIES, N_COMPARED_STUDIES = 300, 20


def _edges(
    coupling: np.ndarray, aging: np.ndarray, n_parcels: int, rng: np.random.Generator
) -> np.ndarray:
    scans = draw_scans(0.3 + coupling, aging, n_parcels, 100, rng)
    return np.array([fisher_z(connectivity(scan)) for scan in scans])


def _print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def null() -> None:
    """Print how often p is small when the score has no effect of its own."""
    print("| Score | Model | p ≤ 0.05 | p ≤ 0.25 | p ≤ 0.5 |\n|---|---|---|---|---|")
    families = np.arange(60) // 2
    sites = families % 2
    for is_confounded in (False, True):
        p_values: dict[str, list[float]] = {"cmep": [], "cpm": [], "ridge": []}
        for seed in range(N_NULL_STUDIES):
            rng = np.random.default_rng([seed, is_confounded])
            age, score = rng.standard_normal((2, 60))
            coupling, heritable = rng.standard_normal((2, 30))[:, families]
            edges = _edges(0.3 * coupling + 0.3 * sites, 0.3 * age, 12, rng)
            design = (
                {"confounds": age, "sites": sites, "families": families} if is_confounded else {}
            )
            score = score + is_confounded * (heritable + 2 * age + 2 * sites)
            for model, found in p_values.items():
                result = predict(
                    edges, score, model=model, folds=3, n_permutations=19, seed=seed, **design
                )
                found.append(result.p_value)
        name = "Driven by age, site and family, all named" if is_confounded else "Unrelated"
        for model, found in p_values.items():
            shares = (f"{np.mean(np.array(found) <= level):.3f}" for level in (0.05, 0.25, 0.5))
            _print_row(name, model, *shares)


def variants() -> None:
    """Print each CMEP's MSE as a share of the score's variance."""
    print(
        "| People | Effect | Nested | Published, SD 1 | Published, SD 15 |\n|---|---|---|---|---|"
    )
    for n, effect in itertools.product((60, 240), (0, 0.1, 0.25)):
        errors = []
        for seed in range(N_COMPARED_STUDIES):
            rng = np.random.default_rng([seed, n])
            ability, error, age = rng.standard_normal((3, n))
            edges, score = _edges(effect * ability, 0.2 * age, 40, rng), ability + 0.5 * error
            score /= score.std()
            runs = [("nested", 1), ("published", 1), ("published", 15)]
            errors.append(
                [
                    cmep(edges, sd * score, variant=name, folds=5, n_permutations=0).metrics["mse"]
                    / sd**2
                    for name, sd in runs
                ]
            )
        _print_row(n, effect, *(f"{mean:.3f}" for mean in np.mean(errors, axis=0)))


def memory() -> None:
    """Print the peak memory of the command on 1,000 people and 400 parcels."""
    rng = np.random.default_rng(0)
    score = rng.standard_normal(1000)
    with tempfile.TemporaryDirectory() as name:
        folder, ids = Path(name), [f"sub-{number}" for number in range(1000)]
        for participant, scan in zip(
            ids, draw_scans(0.1 * score, 0 * score, 400, 200, rng), strict=True
        ):
            np.save(folder / f"{participant}.npy", scan.astype(np.float32))
        write_tsv(folder / "scores.tsv", {"participant_id": ids, "score": score})
        command = [
            sys.executable,
            "-m",
            "nipype_power",
            "predict",
            "--timeseries",
            *folder.glob("*.npy"),
        ]
        command += ["--participants", folder / "scores.tsv", "--behavior", "score", "--nprocs", 1]
        command += ["--analyses", "none", "--n-folds", 2, "-o", folder / "out"]
        for model in (
            ["cpm"],
            ["ridge"],
            ["cmep", "--variant", "published", "--n-permutations", 10],
        ):
            print(*model, f"{run_process([*command, '--model', *model])[1]:.2f} GB", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (null, variants, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
