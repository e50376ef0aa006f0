"""Simulations behind docs/validation/decoding.md: ``python -m benchmarks.validate_decoding``."""

import tempfile
from collections.abc import Iterator

import numpy as np

from benchmarks.false_positives.decoding import STUDIES
from nipype_power.interfaces import CheckRuns
from nipype_power.methods.decoding import decode
from nipype_power.methods.decoding.information import information_test
from nipype_power.methods.decoding.reproducibility import reproducibility
from nipype_power.methods.decoding.sweep import sweep
from nipype_power.options.decoding import DecodingOptions
from nipype_power.simulate.movie import simulate_movie

N_STUDIES = 400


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


def _with_effect(condition: str, size: float, rng: np.random.Generator) -> dict:
    """Add a fixed pattern for each class to real noise; it is weaker in some runs than others."""
    study = STUDIES[condition](rng)
    data, labels = study["data"], np.unique(study["labels"], return_inverse=True)[1]
    patterns = np.random.default_rng(0).standard_normal((labels.max() + 1, data.shape[1]))
    attention = rng.uniform(0.6, 1, (study["runs"].max() + 1, 1))[study["runs"]]
    return study | {"data": data / data.std() + size * attention * patterns[labels]}


def interval_coverage() -> Iterator[str]:
    """How often the 95% interval holds the mean balanced accuracy of many such studies."""
    rng = np.random.default_rng(2)
    for condition in (
        "ABAB, blocks of 28 s",
        "ABAB, 2 runs",
        "time points of a movie",
        "16 patients, 64 controls",
        "families",
    ):
        found = []
        for size in (0, 0.1, 0.2, 0.3, 0.5):
            studies = (_with_effect(condition, size, rng) for _ in range(N_STUDIES))
            fits = [
                decode(**study, n_components=16, n_permutations=0, n_bootstraps=250)
                for study in studies
            ]
            value, low, high = np.transpose([fit.balanced for fit in fits])
            covered = np.mean((low <= value.mean()) & (value.mean() <= high))
            found.append(f"{covered:.1%} at {value.mean():.1%} (width {np.mean(high - low):.2f})")
        yield f"{condition}: {', '.join(found)}"


def detections() -> Iterator[str]:
    """How often each null finds an effect in white noise."""
    rng = np.random.default_rng(3)
    for condition in (
        "ABAB, blocks of 28 s",
        "ABAB, 2 runs",
        "ABCABC, 3 runs",
        "alternating events",
    ):
        p_values = []
        for seed in range(N_STUDIES):
            study = STUDIES[condition](rng)
            labels = np.unique(study["labels"], return_inverse=True)[1]
            data = rng.standard_normal((len(labels), 8))
            study["data"] = data + 6 / np.sqrt(len(labels)) * np.eye(8)[labels]
            fits = (
                decode(**study, relabeling=null, n_permutations=39, n_bootstraps=2, seed=seed)
                for null in ("auto", "permute")
            )
            p_values.append([fit.p_value for fit in fits])
        rotated, permuted = np.mean(np.array(p_values) <= 0.05, axis=0)
        yield f"{condition}: {rotated:.1%} with rotations, {permuted:.1%} with permutations"


def group_relabelings() -> Iterator[str]:
    """How often the group test finds an effect, or a false one, with few and many relabelings."""
    rng = np.random.default_rng(4)

    def significant(n_people: int, n_relabelings: int, gain: float) -> np.ndarray:
        """Draw accuracies of 96 trials at 200 centers. The first 20 have the gain."""
        maps = rng.binomial(96, 0.5, (n_people, 1 + n_relabelings, 200))
        maps[:, 0, :20] = rng.binomial(96, 0.5 + gain, (n_people, 20))
        seed = int(rng.integers(10**6))
        return information_test(list(maps / 96), 0.5, n_draws=399, seed=seed).p_fwe <= 0.05

    for n_people, gain in {2: 0.14, 4: 0.1, 8: 0.07, 20: 0.045}.items():
        few, many = (
            np.mean([significant(n_people, count, gain)[:20] for _ in range(N_STUDIES // 4)])
            for count in (19, 100)
        )
        false = np.mean([significant(n_people, 19, 0).any() for _ in range(N_STUDIES)])
        yield f"{n_people} participants: {few:.0%} with 19, {many:.0%} with 100; FWE {false:.1%}"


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
    simulations = (selection_on_noise, detections, interval_coverage, group_relabelings, smoothing)
    for simulation in simulations:
        print(simulation.__name__, *simulation(), sep="\n  ", flush=True)
