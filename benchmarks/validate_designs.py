"""False-positive rates of PLS and of group contrasts, by default and as the toolbox tests.

Run ``python -m benchmarks.validate_designs``. It takes about five minutes.
"""

import numpy as np

from benchmarks.null_designs import DESIGNS, Sample, null_p_values

N_STUDIES, N_FEWER = 1000, 300
BESIDE_THE_TOOLBOX = [
    "task, one group",
    "task, within-group",
    "task, unequal noise",
    "task, LV2",
    "behavior",
    "behavior, LV2",
]


def rate(p_values: np.ndarray) -> str:
    return f"{np.mean(p_values <= 0.05):.1%}"


def plain_second_lv(rng: np.random.Generator, size: float) -> float:
    """Test LV2 of four measures against the second singular value of each permutation."""
    sample, scores = Sample(rng, (40,), 1), rng.standard_normal((40, 4))
    sample.add(scores[:, 0], size)
    brain, scores = ((v - v.mean(axis=0)) / v.std(axis=0) for v in (sample.brain, scores))
    orders = [np.arange(40), *(rng.permutation(40) for _ in range(39))]
    second = np.linalg.svd(scores[orders].transpose(0, 2, 1) @ brain, compute_uv=False)[:, 1]
    return np.mean(second >= second[0])


def main() -> None:
    print("| Design | LV | Voxel FWE | Cluster mass |\n|---|---|---|---|")
    for name in DESIGNS:
        found = null_p_values(name, N_FEWER if name.startswith("multiblock") else N_STUDIES)
        rates = (rate(found[test]) if test in found else "" for test in ("LV", "FWE", "mass"))
        print(f"| {name} | {' | '.join(rates)} |", flush=True)

    print("\n| Design | The toolbox's test |\n|---|---|")
    for name in BESIDE_THE_TOOLBOX:
        found = null_p_values(name, N_FEWER, lv_test="rotated", fwe_map=False)
        print(f"| {name} | {rate(found['LV'])} |", flush=True)

    print("\n| Size of LV1 | LV2, unrotated but not stepwise |\n|---|---|")
    rng = np.random.default_rng(0)
    for size in (0.25, 0.5, 1):
        print(
            f"| {size} | {rate(np.array([plain_second_lv(rng, size) for _ in range(N_STUDIES)]))} |"
        )


if __name__ == "__main__":
    main()
