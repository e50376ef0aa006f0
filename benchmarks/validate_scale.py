"""Time and peak memory of the group methods as participants, voxels or resamples grow tenfold."""

import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from nipype_power.methods.group_contrast import group_contrast
from nipype_power.methods.pls import behavior_pls, task_pls
from nipype_power.methods.regression import regress
from nipype_power.methods.stability import stability
from nipype_power.options import StabilityOptions

# Images, voxels and resamples.
SHAPES = [
    (500, 23_000, 100),
    (5000, 23_000, 100),
    (500, 230_000, 100),
    (500, 23_000, 1000),
    (5000, 230_000, 100),
]


def _task_pls(brain: np.ndarray, _: np.ndarray, count: int) -> object:
    people, conditions = np.divmod(np.arange(len(brain)), 2)
    counts = {"n_permutations": count, "n_bootstraps": count}
    return task_pls(brain, participants=people, conditions=conditions, **counts)


def _stability(brain: np.ndarray, score: np.ndarray, count: int) -> object:
    sizes = len(brain) // 8, len(brain) // 2
    counts = {"n_permutations": count, "n_bootstraps": count}
    return stability(brain, score, options=StabilityOptions(sizes=sizes, n_partitions=1, **counts))


METHODS: dict[str, Callable[[np.ndarray, np.ndarray, int], object]] = {
    "Regression": lambda brain, score, count: regress(brain, score, n_permutations=count).p_fwe,
    "One-sample contrast": lambda brain, _, count: group_contrast(brain, n_permutations=count),
    "Behavior PLS": lambda brain, score, count: behavior_pls(
        brain, score, n_permutations=count, n_bootstraps=count
    ),
    "Task PLS": _task_pls,
    "Stability": _stability,
}


def measure(method: str, n_images: int, n_voxels: int, count: int) -> str:
    rng = np.random.default_rng(0)
    brain, score = rng.random((n_images, n_voxels), dtype=np.float32), rng.random(n_images)
    METHODS[method](brain[:160, :100], score[:160], 2)  # loads the kernels
    start = time.process_time()
    METHODS[method](brain, score, count)
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"{time.process_time() - start:.1f} s, {peak_gb:.1f} GB"


def main() -> None:
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh_processes:
        for method in METHODS:
            cells = (fresh_processes.submit(measure, method, *shape).result() for shape in SHAPES)
            print(f"| {method} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
