"""Slices, vector files, peaks, and the data behind findings."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from nipype_power.io.anatomy.peaks import peak_rows
from nipype_power.io.images.volumes import Grid
from nipype_power.io.spaces import VolumeSpace
from nipype_power.methods.adjusted import adjusted_cells, adjusted_regression
from nipype_power.methods.contrast_model import ContrastModel
from nipype_power.methods.findings import group_findings
from nipype_power.methods.group_contrast import group_contrast
from nipype_power.methods.layout import Layout
from nipype_power.methods.peaks import local_peaks
from nipype_power.reports.brain import Panel, map_figure
from nipype_power.reports.brain.panels import color_scales
from nipype_power.reports.brain.slices import Upright
from nipype_power.reports.plotting import drawing, scatter
from nipype_power.simulate.fields import brain_space

SEEDS = st.integers(0, 2**32 - 1)
QUICK = settings(max_examples=15, deadline=None, derandomize=True)


@pytest.fixture(scope="module")
def space():
    return brain_space(6)


def places(space):
    return nib.affines.apply_affine(space.grid.affine, space.positions)


@QUICK
@given(SEEDS)
def test_peaks_are_the_points_above_all_others_nearby(seed):
    rng = np.random.default_rng(seed)
    mm, heights = rng.uniform(0, 40, (200, 3)), rng.random(200)
    highest = (heights * (cdist(mm, mm) <= 8)).max(axis=1) == heights
    expected = [point for point in np.argsort(-heights) if highest[point]]
    assert local_peaks(heights, mm, 8, 16) == expected[:16]


def test_one_finding_has_both_its_peaks_by_name(space):
    centers = np.array([[-27, 3, -1], [27, 3, -1]])
    t = np.exp(-(cdist(places(space), centers, "sqeuclidean") / 800)) @ [-5, -7]
    p = np.where(t < -1, 0.01, 1)
    rows = peak_rows(space, group_findings(p, 0.05, t, t, space.graph()), t, p)
    assert [(row["finding"], row["peak"], row["name"]) for row in rows] == [
        (1, 1, "Putamen_R"),
        (1, 2, "Putamen_L"),
    ]


@QUICK
@given(SEEDS)
def test_slices_pass_through_every_single_voxel_finding(space, seed):
    rng, upright = np.random.default_rng(seed), Upright(space)
    marked = rng.permutation(space.n_features) < rng.integers(1, 20)
    cuts, n_missed = upright.choose_cuts(rng.random(space.n_features), upright.blobs(marked))
    assert not n_missed
    assert set(np.flatnonzero(marked)) <= set(upright.mosaic(cuts)[0].ravel())


def test_left_is_on_the_left_however_the_file_is_stored(space):
    image = space.grid.image(space.mask.astype(np.uint8)).as_reoriented([[2, -1], [0, -1], [1, 1]])
    turned = VolumeSpace(image.get_fdata() > 0, Grid.of(image))
    pictures = []
    for own in (space, turned):
        features, anatomy, _ = Upright(own).mosaic([10])
        x = np.where(features >= 0, places(own)[features.clip(0), 0], 0)
        assert x[:, : x.shape[1] // 2].mean() < -10
        assert (anatomy[features >= 0] > 0).mean() > 0.95
        pictures.append(x)
    np.testing.assert_allclose(*pictures)


def test_maps_of_different_size_get_their_own_scales():
    def tops(*peaks):
        panels = [Panel("", np.array([0, peak])) for peak in peaks]
        return [scale.get_clim()[1] for scale in color_scales(panels, "RdBu_r")]

    assert tops(14, -3) == [14, 3]
    assert tops(4, -5) == [5, 5]


def test_vector_files_are_reproducible_and_keep_text_as_text(space, rng):
    values = rng.standard_normal(space.n_features)
    panels = [Panel("<b>$a$ & b", values, values > 3)]
    first, second = (map_figure("t", "", space, panels, label="t") for _ in range(2))
    assert first == second
    assert b"&lt;b&gt;$a$ &amp; b</text>" in first.svg


def test_a_vector_file_does_not_tell_which_point_is_whose(rng):
    def svg(x, y):
        with drawing(layout=False) as page:
            scatter(page.axes[0, 0], x, y)
            return page.finish("", "").svg

    x, y = rng.random((2, 20))
    assert svg(x, y) == svg(x[::-1], y[::-1])


def test_axes_hold_their_curves():
    with drawing(layout=False) as page:
        axes = page.axes[0, 0]
        axes.plot([1, 2, 3], [-2, np.nan, 7])
        axes.set_ylim(0, 1)
        page.finish("", "")
    assert axes.get_ylim()[0] <= -2
    assert axes.get_ylim()[1] >= 7


def test_the_scatter_has_the_models_slope_and_partial_r(rng):
    data = pd.DataFrame(rng.standard_normal((40, 3)).cumsum(axis=1), columns=["age", "x", "y"])
    fit = smf.ols("y ~ x + age", data).fit()
    nuisance = np.column_stack([np.ones(40), data.age])
    ((_, y, x),) = adjusted_regression(data[["y"]].to_numpy(), data.x.to_numpy(), nuisance)
    assert np.polyfit(x, y[:, 0], 1)[0] == pytest.approx(fit.params.x)
    t = fit.tvalues.x
    assert np.corrcoef(x, y[:, 0])[0, 1] == pytest.approx(t / np.sqrt(t**2 + fit.df_resid))
    assert (x.mean(), y.mean()) == pytest.approx((data.x.mean(), data.y.mean()))


@pytest.mark.parametrize(
    ("contrast", "weights"),
    [
        ("(a:post - a:pre) - (b:post - b:pre)", [1, -1, -1, 1]),
        ("a:pre - b:pre", [1, -1]),
        ("a:age - b:age", [1, -1]),
        ("post:age - pre:age", [0.5, 0.5]),
    ],
)
def test_the_plotted_cells_give_the_contrasts_effect(contrast, weights, rng):
    people, group = np.tile(np.arange(30), 2), np.arange(30) % 2
    covariates = (rng.standard_normal((30, 2)).cumsum(axis=1) + group[:, None])[people]
    design = {
        "participants": people,
        "conditions": np.repeat(["pre", "post"], 30),
        "groups": np.array(["a", "b"])[group][people],
        "confounds": covariates,
        "sites": people % 3,
    }
    brain = rng.standard_normal((60, 1)) + covariates[:, 1:] + people[:, None] % 3
    names, plain = ["age", "motion"], {"n_permutations": 0, "curved_confounds": False}
    effect = group_contrast(brain, contrast, **design, confound_names=names, **plain).effect[0]
    series = adjusted_cells(brain, ContrastModel.of(Layout.of(60, **design), contrast, names))
    if series[0].scores is None:
        shown = [own.values.mean() for own in series]
    elif sum(weights):  # one slope for both groups
        x, y = (np.hstack([s[i].ravel() - s[i].mean() for s in series]) for i in (2, 1))
        shown = [x @ y / (x @ x)] * 2
    else:
        shown = [np.polyfit(own.scores, own.values[:, 0], 1)[0] for own in series]
    assert np.dot(weights, shown) == pytest.approx(effect, rel=1e-4)
