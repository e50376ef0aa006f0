"""Every variant against the numbers of the MATLAB toolbox."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nipype_power.methods.pls import behavior_pls, multiblock_pls, task_pls

REFERENCE = Path(__file__).parent / "reference" / "pls"
# Uncentered cosines and dot products (cormode 4 and 6) are not offered.
NAMES = [
    path.stem
    for path in sorted(REFERENCE.glob("*.npz"))
    if not path.stem.endswith(("cormode4", "cormode6")) and not path.stem.startswith("splithalf")
]
CENTERINGS = ["within-group", "within-condition", "grand-mean", "interaction"]


def labels_of(known):
    k, sizes = int(known["n_conditions"]), known["group_sizes"]
    starts = np.cumsum(sizes) - sizes
    rows = [(g, c, starts[g] + i) for g, n in enumerate(sizes) for c in range(k) for i in range(n)]
    return dict(zip(("groups", "conditions", "participants"), np.transpose(rows), strict=True))


def our_order(known):
    """The toolbox puts each group's behavior rows after that group's task rows."""
    n_groups, k = len(known["group_sizes"]), int(known["n_conditions"])
    rows = np.arange(len(known["design_saliences"]))
    if known["method"] not in (4, 6):
        return rows
    return np.concatenate([part.ravel() for part in np.hsplit(rows.reshape(n_groups, -1), [k])])


def run(known, **options):
    options |= labels_of(known)
    options |= {"permutation_indices": known["perm_idx"], "bootstrap_indices": known["boot_idx"]}
    if "contrasts" in known:
        options["contrasts"] = known["contrasts"][our_order(known)].T
    if known["method"] in (1, 2):
        return task_pls(known["X"], centering=CENTERINGS[known["meancentering_type"]], **options)
    options["association"] = {0: "correlation", 2: "covariance"}[int(known["cormode"])]
    if known["method"] in (3, 5):
        return behavior_pls(known["X"], known["Y"], **options)
    options["permutation_indices"] = [known["task_perm_idx"], known["perm_idx"]]
    options["bootstrap_indices"] = [known["boot_idx"], known["behav_boot_idx"]]
    conditions = tuple(map(str, known["bscan"]))
    return multiblock_pls(known["X"], known["Y"], behavior_conditions=conditions, **options)


@pytest.mark.parametrize("name", NAMES)
def test_matches_the_toolbox(name):
    known = dict(np.load(REFERENCE / f"{name}.npz"))
    result = run(known, lv_test="rotated", interval_rule="toolbox")
    adjusted = run(known, interval_rule="toolbox-adjusted", fwe_map=False)
    method, values = known["method"], known["singular_values"]
    rank = np.sum(values > 1e-8 * values.max())
    known["design_saliences"] = known["design_saliences"][our_order(known)]
    sign = np.sign(np.sum(result.design_saliences * known["design_saliences"][:, :rank], axis=0))
    # For a contrast, the toolbox leaves the singular value in the pattern.
    stretch = sign * (result.singular_values if "contrasts" in known else 1)
    errors = result.standard_errors
    ours = {
        "singular_values": result.singular_values,
        "design_saliences": result.design_saliences * sign,
        "brain_saliences": result.brain_saliences * stretch,
        "bsr": result.bootstrap_ratios * sign,
        "salience_se": np.where(errors == 0, 1, errors),
    }
    if method != 4:
        ours["perm_p"] = result.p_values
    scores, design_scores = [], []
    if method in (1, 2, 4, 6):
        scores.append(result.brain_scores * sign)
        design_scores.append(result.design_scores * sign)
        ours["cell_scores"] = result.cell_scores * sign
        ours["cell_lo"], ours["cell_hi"] = np.sort(result.cell_intervals * sign, axis=0)
        ours["cell_lo_adj"], ours["cell_hi_adj"] = np.sort(adjusted.cell_intervals * sign, axis=0)
    if method > 2:
        measured = np.isfinite(result.behavior_scores[:, 0])
        scores.append(result.brain_scores[measured] * stretch)
        design_scores.append(result.behavior_scores[measured] * sign)
        ours["lv_corr"] = result.correlations * sign
        ours["corr_lo"], ours["corr_hi"] = np.sort(result.correlation_intervals * sign, axis=0)
        limits = np.sort(adjusted.correlation_intervals * sign, axis=0)
        ours["corr_lo_adj"], ours["corr_hi_adj"] = limits
    ours["brain_scores"], ours["design_scores"] = np.vstack(scores), np.vstack(design_scores)
    for key, found in ours.items():
        assert_allclose(found, known[key][..., :rank], rtol=0, atol=1e-8, err_msg=key)


def test_split_half_matches_the_toolbox():
    known = np.load(REFERENCE / "splithalf_behaviour.npz")
    labels = labels_of(known)
    splits = known["split_idx"][:, labels["participants"]]
    result = behavior_pls(known["X"], known["Y"], **labels, splits=splits, n_bootstraps=0)
    assert_allclose(result.split_half.brain, known["split_brain_corr"], rtol=0, atol=1e-8)
    assert_allclose(result.split_half.design, known["split_design_corr"], rtol=0, atol=1e-8)
