"""Agreement with the authors' CMEP code, cccpm, Yale's CPM, edge-ts and scikit-learn."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import ElasticNet, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nipype_power.methods import connectome
from nipype_power.methods.connectome import cmep, cpm, fit_model, ridge, to_edges, to_matrix
from nipype_power.methods.connectome.evaluations import Evaluation, run_evaluations
from nipype_power.methods.connectome.learners.elastic_net import GRID
from nipype_power.methods.connectome.learners.ridge import PENALTIES_PER_EDGE
from nipype_power.methods.connectome.networks import network_masks
from nipype_power.methods.connectome.plan import Plan
from nipype_power.methods.connectome.validation import measure
from nipype_power.options.connectome import SIX_STATES, ValidationOptions

CMEP_CASES = ["cmep_stratified", "cmep_family", "cmep_loo", "cmep_wide"]


def load(name):
    return dict(np.load(Path(__file__).parents[1] / "reference" / "connectome" / f"{name}.npz"))


def assert_within_sds(actual, case, expected, tolerance):
    assert_allclose(actual, expected, rtol=0, atol=tolerance * case["y"].std())


@pytest.mark.parametrize("name", CMEP_CASES)
def test_published_cmep(name):
    case = load(name)
    result = cmep(
        case["edges"],
        case["y"],
        folds=case["fold"],
        variant="published",
        pool_folds=True,
        n_permutations=0,
        permutation_indices=case.get("perms"),
    )
    assert_within_sds(result.predictions, case, case["pred_sorted_tight"], 1e-6)
    if "perms" in case:
        expected = measure(case["y"][case["perms"]].T, case["perm_pred_sorted_tight"].T)
        assert_allclose(result.null, expected, rtol=1e-5)
    model = fit_model(case["edges"], case["y"], variant="published")
    assert_within_sds(model.predict(case["new_edges"]), case, case["new_pred_tight"], 1e-6)


@pytest.mark.parametrize("name", CMEP_CASES)
def test_published_cmep_in_the_authors_training_order(name):
    case = load(name)
    predictions = np.empty(len(case["y"]))
    for fold, order in enumerate(case["train_order"]):
        rows, test = order[order >= 0], case["fold"] == fold
        model = fit_model(case["edges"][rows], case["y"][rows], variant="published")
        predictions[test] = model.predict(case["edges"][test])
    assert_within_sds(predictions, case, case["pred_tight"], 1e-6)
    assert_within_sds(predictions, case, case["pred"], 1e-3)
    assert_allclose(measure(case["y"], case["pred"]), case["metrics"])


@pytest.mark.parametrize(
    ("name", "analysis", "condition", "key"),
    [
        ("cmep_wide", "selection", (0, 0), "within0"),
        ("cmep_family", "lesion", (0,), "lesion0"),
        ("cmep_stratified", "selection", (0, 1), "between01"),
    ],
)
def test_published_cmep_on_networks(name, analysis, condition, key):
    case, options = (
        load(name),
        ValidationOptions(variant="published", pool_folds=True, n_permutations=0),
    )
    plan = Plan.of(case["y"], options, seed=0, fold_labels=case["fold"])
    masks = {(kind, *which.values()): kept for kind, which, kept in network_masks(case["labels"])}
    evaluation = Evaluation(analysis, {}, plan, case["edges"][None], masks[analysis, *condition])
    ((metrics,),) = run_evaluations([evaluation])
    assert_allclose(metrics[0], measure(case["y"], case[f"{key}_pred_sorted_tight"]), rtol=1e-6)


@pytest.mark.parametrize("name", ["cmep_loo", "cmep_stratified", "cmep_family"])
def test_nested_cmep_equals_a_plain_implementation(name):
    case = load(name)
    edges, y = case["edges"], case["y"]
    matrices, z = np.array([to_matrix(row) for row in edges]), (y - y.mean()) / y.std()

    def predictions(rows, alpha, ratio):
        vectors = np.linalg.eigh(np.tensordot(z[rows] - z[rows].mean(), matrices[rows], 1))[1]
        features = np.einsum("aj,iab,bj->ij", vectors, matrices, vectors)
        net = ElasticNet(alpha=alpha, l1_ratio=ratio, tol=1e-12, max_iter=100_000)
        return net.fit(features[rows], z[rows]).predict(features)

    inner = np.argsort(np.argsort(edges.sum(axis=1))) % 5
    errors = [
        sum(((predictions(inner != k, *point) - z)[inner == k] ** 2).mean() for k in range(5))
        for point in GRID
    ]
    expected = y.mean() + y.std() * predictions(inner >= 0, *GRID[np.argmin(errors)])
    assert expected.std() > 0.1 * y.std()
    assert_within_sds(fit_model(edges, y, model="cmep").predict(edges), case, expected, 1e-6)


@pytest.mark.parametrize("column", range(3))
@pytest.mark.parametrize("name", ["pearson", "spearman", "partial", "residualized"])
def test_cpm_equals_cccpm(name, column):
    case = load("cpm")

    def run(**arguments):
        return cpm(
            case["edges"],
            case["y"],
            folds=case["fold"],
            p_threshold=float(case["p_threshold"]),
            edge_signs=("positive", "negative", "combined")[column],
            correlation="spearman" if name == "spearman" else "pearson",
            n_permutations=0,
            **arguments,
        )

    step = {"partial": "selection", "residualized": "both"}.get(name)
    result = run(confounds=case["confounds"], confounds_in=step) if step else run()
    assert_within_sds(result.predictions, case, case[f"{name}_pred"][:, column], 1e-4)
    if column == 2:
        assert_array_equal(result.selected, case[f"{name}_mask"])
        assert_allclose(result.selection_frequency[1], (case[f"{name}_mask"] < 0).mean(axis=0))
    result = run(confounds=case["confounds"], confounds_in="both" if step else "regression")
    with_confounds = result.predictions + case["y"] - result.observed
    assert_within_sds(with_confounds, case, case[f"{name}_pred_with_confounds"][:, column], 1e-4)


@pytest.mark.parametrize(("column", "signs"), [(0, "positive"), (1, "negative")])
def test_cpm_equals_yale(column, signs):
    case = load("cpm")
    result = cpm(case["edges"], case["y"], folds=case["fold"], edge_signs=signs, n_permutations=0)
    assert_allclose(result.predictions, case["yale_pred_p01"][:, column], rtol=0, atol=1e-10)


def test_ridge_equals_scikit_learn():
    case = load("cpm")
    edges, y = case["edges"], case["y"]
    result = ridge(edges, y, folds=case["fold"], n_permutations=0)
    for fold in range(10):
        test = case["fold"] == fold
        peer = make_pipeline(StandardScaler(), RidgeCV(PENALTIES_PER_EDGE * edges.shape[1]))
        assert_allclose(
            result.predictions[test], peer.fit(edges[~test], y[~test]).predict(edges[test])
        )


def test_frames_equal_the_authors():
    case = load("frames")
    for scan, series in enumerate(case["ts"]):
        assert_allclose(connectome.amplitude(series), case["rss_full"][scan], rtol=0, atol=1e-10)
        z = connectome.fisher_z(connectome.connectivity(series))
        assert_allclose(to_matrix(z), case["fc_static_z"][scan], rtol=0, atol=1e-10)
        for state in SIX_STATES:
            rows = connectome.select_frames(series, state, int(case["n_frames"]))
            assert set(rows) == set(case[f"idx_{state}"][scan]) - {-1}
            expected = to_edges(case[f"fc_{state}"][scan])
            assert_allclose(connectome.connectivity(series[rows]), expected, rtol=0, atol=1e-10)


def test_frames_equal_edge_ts():
    case = load("frames")
    frames = connectome.Frames(case["ts"][0], np.arange(300), over="upper")
    assert_allclose(frames.amplitude, case["ets_rss_upper"], rtol=0, atol=1e-10)
    for state, expected in zip(["HiCo", "LoCo"], case["ets_similarity"], strict=True):
        rows = frames.select(state, int(case["ets_n_frames"]))
        assert frames.describe(rows)["similarity"] == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("n_edges", [10, 45, 66])
def test_both_forms_of_ridge_equal_scikit_learn(rng, n_edges):
    edges = rng.standard_normal((46, n_edges))
    y = edges[:, :5].sum(axis=1) + rng.standard_normal(46)
    peer = make_pipeline(StandardScaler(), RidgeCV(PENALTIES_PER_EDGE * n_edges)).fit(edges, y)
    assert_allclose(fit_model(edges, y).predict(edges), peer.predict(edges))
