"""Plans for other tests than the voxel test, in other spaces, and from the literature."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nipype_power.interfaces import RFTPower
from nipype_power.io.outputs import read_json
from nipype_power.simulate import simulate_pilot, simulate_timeseries
from nipype_power.simulate.cortex import grayordinate_space, write_mesh
from tests.checks import assert_plain_error

QUICK = ("--n-studies", 40, "--n-draws", 1000, "--sizes", 20)


@pytest.fixture(autouse=True)
def no_rendering(monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, file, **k: file.write(b"png"))


@pytest.fixture(scope="module")
def pilot(tmp_path_factory):
    return simulate_pilot(
        tmp_path_factory.mktemp("pilot"), n_participants=16, voxel_mm=12, effect=1.8
    )


@pytest.mark.slow
def test_clusters_from_a_pilot_in_one_node_or_in_three(command, pilot, tmp_path):
    flags = ("--images", *pilot.images, "--regions", pilot.regions_file, "--dropout", 0.2, *QUICK)
    done = command("power", *flags, "--inference", "cluster", "--max-n", 30)
    found, curve = done.results["power"], pd.read_csv(done.folder / "power_curve.tsv", sep="\t")
    assert curve.n[curve.power >= 0.8].min() == found["sample_size"]
    assert set(found["tests"]) == {"voxel", "cluster", "tfce", "fdr"}
    assert found["peaks"][0]["label"] in found["grant_paragraph"]
    assert f"We will recruit {found['to_recruit']}," in found["grant_paragraph"]
    assert "Hum Brain Mapp" in (done.folder / "grant_paragraph.txt").read_text()
    node = RFTPower(in_files=pilot.images, regions_file=pilot.regions_file, inference="cluster")
    node.inputs.trait_set(dropout=0.2, n_studies=40, sizes=[20], max_n=30)
    assert read_json(node.run(cwd=tmp_path).outputs.results_file)["power"] == found


def test_a_regions_mean_from_a_pilot_and_from_a_stated_effect(command, pilot):
    flags = ("power", "--region-mean", "--regions", pilot.regions_file)
    found = command(*flags, "--images", *pilot.images).results["power"]
    assert found["likely_sample_size"] <= found["sample_size"]
    assert found["peaks"][0]["label"] in found["grant_paragraph"]
    stated = command(*flags, "--effect-size", 0.5, "--mask", pilot.mask_file, out="stated")
    expected = stats.nct.sf(stats.t.isf(0.025 / 4, 39), 39, 0.5 * np.sqrt(40))
    assert stated.results["power"]["power"]["40"] == pytest.approx(expected)


def test_a_pilot_without_an_effect_and_a_region_outside_the_mask(command, pilot, tmp_path):
    table = ("--participants", pilot.participants_file, "--behavior", "score")
    flags = ("power", "--images", *pilot.images[:6], "--inference", "tfce", *QUICK)
    found = command(*flags, *table, "--allow-missing-images").results
    assert found["power"]["sample_size"] is None
    assert "supports no sample size" in found["answer"][0]
    (tmp_path / "spheres.csv").write_text("name,x,y,z,radius\nin,0,-18,14,20\nout,75,70,85,8\n")
    outside = command(*flags, "--regions", tmp_path / "spheres.csv", out="outside")
    assert_plain_error(outside, "--allow-empty-regions")


def test_a_fixed_sample_and_unreliable_measures(command):
    flags = ("power", "--region-mean", "--design", "correlation", "--reliability", 0.5, 0.72)
    weakened = command(*flags, "--effect-size", 0.5).results["power"]
    assert (weakened["effect_size"], weakened["sample_size"]) == (pytest.approx(0.3), 84)
    fixed = command(*flags, "--fixed-n", 84, out="fixed").results
    assert fixed["power"]["detectable_effect"] == pytest.approx(0.3, abs=0.002)
    assert "a true r = 0.50" in fixed["answer"][0]
    assert_plain_error(command(*flags, "--fixed-n", 10, out="few"), "--fixed-n")


def test_a_published_peak_needs_more_than_its_face_value(command, pilot):
    flags = ("power", "--mask", pilot.mask_file, "--fwhm-mm", 24, *QUICK)
    naive = command(*flags, "--effect-size", 5.2 / np.sqrt(24)).results["power"]
    peak = ("--published-peak", 5.2, 24, 0.001, "--effect-source", "our last study")
    found = command(*flags, *peak, out="peak").results["power"]
    assert 1.5 * naive["sample_size"] < found["likely_sample_size"] < found["sample_size"]
    assert found["peaks"][0]["likely_sample_size"] == found["likely_sample_size"]
    assert "24 participants (our last study)" in found["grant_paragraph"]
    near = command(*flags, "--published-peak", 5.2, 24, 5.1, out="near").results
    assert near["power"]["sample_size"] is None
    assert "supports no sample size" in near["answer"][0]


def test_the_grant_counts_only_voxels_that_are_searched(command, pilot, tmp_path):
    search = (np.linalg.norm(pilot.space.positions - pilot.space.positions[700], axis=1) < 1.5) * 1
    pilot.space.write(search, tmp_path / "search.nii.gz", name="mask")
    flags = ("--search-mask", tmp_path / "search.nii.gz", "--fwhm-mm", 40, *QUICK)
    found = command("power", "--fixed-n", 30, *flags).results["power"]
    assert f"one voxel in the searched part ({search.sum()} voxels)" in found["grant_paragraph"]
    assert found["sample_size"] == found["peaks"][0]["sample_size"] == 30
    assert found["power"]["30"] == pytest.approx(0.8, abs=0.01)


@pytest.mark.slow
def test_a_stated_effect_on_grayordinates(command, tmp_path, rng):
    space = grayordinate_space()
    left = space.surfaces[0]
    mm = space.meshes[left.structure].vertices[left.vertices]
    region = np.zeros(space.n_features)
    region[left.features] = np.linalg.norm(mm - mm[0], axis=1) < 45
    maps = {"mask": np.ones(space.n_features), "region": region}
    maps |= {f"sub-{number}": rng.normal(size=space.n_features) for number in range(8)}
    for name, values in maps.items():
        space.write(1.0 * values, tmp_path / f"{name}.dscalar.nii", name=name)
    meshes = [
        write_mesh(tmp_path / f"{s}.surf.gii", m.vertices, m.faces, AnatomicalStructurePrimary=s)
        for s, m in space.meshes.items()
    ]
    flags = ("power", "--surfaces", *meshes, "--inference", "tfce", *QUICK)
    stated = ("--effect-size", 1, "--regions", tmp_path / "region.dscalar.nii", "--fwhm-mm", 20)
    flags += ("--max-n", 40)
    found = command(*flags, *stated, "--mask", tmp_path / "mask.dscalar.nii").results["power"]
    assert 8 < found["sample_size"] < 30
    from_pilot = command(*flags, "--images", *tmp_path.glob("sub-*"), out="pilot")
    assert_plain_error(from_pilot, "not validated")


@pytest.mark.slow
def test_edges_and_pairs_of_networks(command, tmp_path):
    scans = simulate_timeseries(tmp_path / "scans", n_participants=40, effect=0.6)
    flags = ("power", "--timeseries", *scans.timeseries, "--participants", scans.participants_file)
    flags += ("--behavior", "memory", *QUICK)
    edges = command(*flags, "--inference", "cluster", "--max-n", 60).results["power"]
    assert "network-based statistic" in edges["grant_paragraph"]
    means = command(*flags, "--region-mean", "--networks", scans.networks_file, out="means")
    assert set(means.results["power"]["peaks"][0]["label"].split("--")) == {"Default", "Control"}
