"""Simulations behind docs/validation/decoding.md: ``python -m benchmarks.validate_decoding``."""

import tempfile
from collections.abc import Iterator

import numpy as np
from scipy import signal

from nipype_power.interfaces import CheckRuns
from nipype_power.methods.decoding import decode, searchlight
from nipype_power.methods.decoding.cleaning import clean
from nipype_power.methods.decoding.reproducibility import reproducibility
from nipype_power.methods.decoding.sweep import sweep
from nipype_power.options.decoding import DecodingOptions
from nipype_power.simulate.movie import simulate_movie

N_STUDIES = 400
N_RUNS, N_VOLUMES = 4, 40


def selection_on_noise() -> Iterator[str]:
    noise = np.random.default_rng(0).standard_normal((1200, 20_000))
    labels, runs = np.arange(1200) % 150, np.arange(1200) // 150
    leaked = noise[:, np.argsort(-reproducibility(noise, labels).f)[:1024]]
    for name in ("nmc", "pca-lda"):
        inside, outside = (
            decode(data, labels, runs, classifier=name, n_voxels=1024, n_permutations=0).accuracy
            for data in (noise, leaked)
        )
        yield f"{name}: {inside:.2%} with selection in the fold, {outside:.2%} on all runs"


def false_positives() -> Iterator[str]:
    """Autocorrelated noise, cleaned as the commands clean it, with 19 permutations."""
    runs, rng = np.repeat(np.arange(N_RUNS), N_VOLUMES), np.random.default_rng(1)
    geometry = {"mask": np.ones((3, 3, 3)), "affine": np.eye(4), "radius_mm": 1.5}
    for design in ("time points", "blocks"):
        rejected: dict[str, list[bool]] = {"pca-lda": [], "gnb": [], "nmc searchlight": []}
        for seed in range(N_STUDIES):
            white = rng.standard_normal((N_RUNS, 20 + N_VOLUMES, 27))
            noise = signal.lfilter([1], [1, -0.5], white, axis=1)[:, 20:]
            data = np.vstack([clean(run) for run in noise])
            labels = np.tile(np.arange(N_VOLUMES), N_RUNS)
            if design == "blocks":
                labels = np.repeat([rng.permutation(4) for _ in range(2 * N_RUNS)], 5)
            test = {"n_permutations": 19, "seed": seed, "blocks": np.arange(len(runs)) // 5}
            for name in ("pca-lda", "gnb"):
                found = decode(
                    data, labels, runs, classifier=name, n_components=8, n_bootstraps=2, **test
                )
                rejected[name].append(found.p_value <= 0.05)
            mapped = searchlight(data, labels, runs, classifier="nmc", **geometry, **test)
            rejected["nmc searchlight"].append(mapped.p_fwe.min() <= 0.05)
        yield f"{design}: " + ", ".join(f"{k} {np.mean(v):.1%}" for k, v in rejected.items())


def interval_coverage() -> Iterator[str]:
    """How often the 95% interval holds the mean accuracy of many such studies."""
    rng = np.random.default_rng(2)
    labels, runs = np.tile(np.arange(40), 8), np.repeat(np.arange(8), 40)
    for effect in (0.3, 0.6):
        response = effect * rng.standard_normal((40, 30))[labels]
        results = []
        for seed in range(N_STUDIES):
            attention = rng.uniform(0.6, 1, (8, 1))[runs]
            data = attention * response + rng.standard_normal(response.shape)
            results.append(
                decode(data, labels, runs, classifier="nmc", n_permutations=0, seed=seed)
            )
        truth = np.mean([result.accuracy for result in results])
        covered = np.mean([low <= truth <= high for low, high in (r.interval for r in results)])
        yield f"accuracy {truth:.0%}: covered in {covered:.1%}"


def smoothing() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        study = simulate_movie(folder)
        files = {"bold_files": study.bold_files, "confounds_files": study.confounds_files}
        source = CheckRuns(**files).inputs.open_source()
        found = sweep(
            lambda fwhm_mm: source.read(fwhm_mm).values,
            [0, 10, 15, 20, 40, 60],
            source.layouts["first"].scheme,
            DecodingOptions(),
        )
    yield from (f"{cell['fwhm_mm']} mm: {cell['accuracy']:.1%}" for cell in found.cells())


if __name__ == "__main__":
    for simulation in (selection_on_noise, false_positives, interval_coverage, smoothing):
        print(simulation.__name__, *simulation(), sep="\n  ", flush=True)
