import json
import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nipype import Node
from numpy.testing import assert_allclose
from scipy import stats

from nipype_power.errors import InputError
from nipype_power.interfaces import EstimateSmoothness, RFTPower, RFTThreshold
from nipype_power.io.statistic_map import read_statistic_map
from nipype_power.methods.power import fit_pilot, power_from_pilot
from nipype_power.options.power import PowerOptions, StatisticOptions
from nipype_power.simulate import simulate_pilot
from tests.checks import assert_plain_error

QUICK = ("--n-draws", 1000, "--max-n", 120, "--sizes", 40)


@pytest.fixture(scope="module")
def pilot(tmp_path_factory):
    return simulate_pilot(
        tmp_path_factory.mktemp("pilot"), n_participants=16, voxel_mm=7, effect=1.5
    )


@pytest.fixture(scope="module")
def t(pilot):
    brain = [read(path, pilot) for path in pilot.images]
    return stats.ttest_1samp(brain, 0).statistic


def read(path, pilot):
    return nib.load(path).get_fdata()[pilot.space.mask]


def save(values, pilot, path, description=""):
    pilot.space.write(values, path, name=description)
    return path


def run(interface, folder):
    return Node(interface, name=type(interface).__name__, base_dir=folder).run().outputs


def test_pilot_images(command, pilot):
    done = command(
        *("power", "--images", *pilot.images, "--regions", pilot.regions_file, *QUICK),
        *("--dropout", 0.2, "--exclude", "sub-03"),
    )
    found = done.results["power"]
    assert done.results["left_out"] == {"sub-03": "excluded on request"}
    assert "two-sided" in (done.folder / "grant_paragraph.txt").read_text()
    assert found["to_recruit"] == np.ceil(found["sample_size"] / 0.8)
    assert [region["region"] for region in found["regions"]] == [1, 2, 3, 4]

    needed, df = (
        read(done.folder / f"stat-{s}_statmap.nii.gz", pilot) for s in ("samplesize", "df")
    )
    assert (needed.min(), df.min()) == (found["to_recruit"], found["sample_size"] - 1)
    assert nib.load(pilot.regions_file).get_fdata()[tuple(found["peaks"][0]["voxel"])] > 0
    assert np.median(needed) == found["not_reached"] == 151
    power = read(done.folder / "n-40_stat-power_statmap.nii.gz", pilot)
    assert ((power >= 0.8) == (needed <= 50)).all()
    curve = pd.read_csv(done.folder / "power_curve.tsv", sep="\t")
    assert curve.n[curve.power >= 0.8].min() == found["sample_size"]

    verdict, _, regions, sample = done.results["answer"]
    assert f"You need {found['sample_size']} participants (recruit" in verdict
    assert f"for which {found['likely_sample_size']} would do" in verdict
    assert found["likely_sample_size"] < found["sample_size"]
    assert found["peaks"][0]["label"] in verdict
    assert f"Region 1 needs {found['regions'][0]['sample_size']} participants" in regions
    assert "15 participants; 1 more was left out" in sample
    assert f"A sample of {found['sample_size']} " in found["grant_paragraph"]


def test_command_equals_the_function_with_confounds_site_and_family(command, pilot, tmp_path, rng):
    table = pd.read_csv(pilot.participants_file, sep="\t")
    table = table.assign(age=rng.normal(size=16), site=["a"] * 8 + ["b"] * 8)
    table = table.assign(family=np.arange(16) // 2)
    table.to_csv(tmp_path / "people.tsv", sep="\t", index=False)
    done = command(
        *("power", "--images", *pilot.images, "--participants", tmp_path / "people.tsv", *QUICK),
        *("--confounds", "age", "--site", "site", "--family", "family"),
    )
    brain = np.float32([read(path, pilot) for path in pilot.images])
    columns = {"confounds": table.age, "sites": table.site, "families": table.family}
    options = PowerOptions(n_draws=1000, max_n=120, sizes=(40,))
    expected = power_from_pilot(fit_pilot(brain, pilot.space.mask, **columns), options=options)
    assert expected.effect.max() > 0.5
    assert_allclose(read(done.folder / "stat-effect_statmap.nii.gz", pilot), expected.effect, 1e-4)
    assert done.results["power"]["sample_size"] == expected.sample_size.min()
    methods = (done.folder / "report.html").read_text()
    assert "controlling for age and site" in methods
    assert "Families (family) stayed in one fold" in methods


def test_four_people_support_nothing(command, pilot):
    few = ("--images", *pilot.images[:4], "--regions", pilot.regions_file)
    results = command("power", *few, "--n-draws", 1000).results
    assert "too few participants" in results["answer"][0]
    assert {place["sample_size"] for place in results["power"]["regions"]} == {None}


def test_an_outlying_image_is_named(command, pilot, tmp_path, rng):
    wild = save(rng.normal(0, 6, pilot.space.n_features), pilot, tmp_path / "sub-99_con.nii.gz")
    results = command("power", "--images", *pilot.images, wild, *QUICK).results
    assert results["power"]["influential_participant"]["participant_id"] == "sub-99"
    assert "Check sub-99" in results["answer"][-1]
    assert "decides the answer: without sub-99" in results["answer"][-1]


def test_paired_images_are_matched_by_id(command, pilot, tmp_path, rng):
    for path in pilot.images:
        baseline = rng.normal(5, 3, pilot.space.n_features)
        save(baseline, pilot, tmp_path / f"{path.name[:6]}_rest.nii.gz")
        save(baseline + read(path, pilot), pilot, tmp_path / f"{path.name[:6]}_task.nii.gz")
    task, rest = (sorted(tmp_path.glob(f"*_{name}.nii.gz")) for name in ("task", "rest"))
    extra = shutil.copy(rest[0], tmp_path / "sub-77_other.nii.gz")
    paired = command("power", "--images", *task, "--baseline-images", extra, *rest[::-1], *QUICK)
    assert paired.results["left_out"] == {"sub-77": "only a baseline image"}
    single = run(RFTPower(in_files=pilot.images, n_draws=1000, max_n=120, sizes=[40]), tmp_path)
    assert paired.results["power"]["design"] == "paired"
    effect = read(paired.folder / "stat-effect_statmap.nii.gz", pilot)
    assert_allclose(effect, read(single.effect_map, pilot), atol=0.02)
    assert_plain_error(command("power", "--images", *task, *rest, out="x"), "--baseline-images")
    lacking = command("power", "--images", *task, "--baseline-images", *rest[1:], out="y")
    assert_plain_error(lacking, "sub-01")


@pytest.mark.parametrize(
    ("flags", "design"),
    [(("--behavior", "score"), "correlation"), (("--group", "group"), "two-sample")],
)
def test_columns_without_an_effect_promise_nothing(command, pilot, flags, design):
    data = ("--images", *pilot.images, "--participants", pilot.participants_file)
    done = command("power", *data, *flags, *QUICK)
    found, page = done.results["power"], (done.folder / "report.html").read_text()
    assert done.results["answer"][0].startswith("The pilot supports no sample size")
    assert found["sample_size"] is found["likely_sample_size"] is None
    assert found["grant_paragraph"].startswith("There is no paragraph")
    for advice in ("at that sample size", "For the grant", "to recruit for", "would do"):
        assert advice not in page
    assert found["design"] == design
    assert found["sizes"][0]["voxels_at_target"] == 0


def test_stated_effect_in_a_small_volume(command, pilot, tmp_path):
    search = save(read(pilot.regions_file, pilot) > 0, pilot, tmp_path / "search.nii.gz")
    stated = ("power", "--effect-size", 0.6, "--fwhm-mm", 14, "--design", "two-sample", *QUICK)
    whole = command(*stated, "--mask", pilot.mask_file).results
    flags = ("--search-mask", search, "--one-sided", "--group-ratio", 2)
    small = command(*stated, "--mask", pilot.mask_file, *flags, out="small").results
    assert whole["power"]["ball_voxels"] == 33
    assert whole["power"]["sample_size"] is None
    assert "No sample of up to 120" in whole["answer"][0]
    assert "this size throughout the ball" in whole["answer"][1]
    assert "at that sample size" not in whole["answer"][1]
    assert whole["power"]["smoothness"]["correlation"]["tail_share"] > 0
    assert small["power"]["power"]["40"] > whole["power"]["power"]["40"]
    assert "one-sided" in small["answer"][1]


def test_an_atlas_is_searched_as_a_whole(command, pilot):
    flags = ("--images", *pilot.images, "--search-mask", pilot.regions_file, *QUICK)
    found = command("power", *flags).results["power"]
    assert found["search_voxels"] == np.count_nonzero(read(pilot.regions_file, pilot))


def test_spm_map_needs_no_df(command, pilot, t, tmp_path):
    path = save(t, pilot, tmp_path / "spmT_0001.nii.gz", "SPM{T_[15.0]} - contrast 1")
    found = command("power", "--stat-map", path, "--fwhm-mm", 12, *QUICK).results["power"]
    assert "pilot of 16" in found["grant_paragraph"]
    assert nib.load(pilot.regions_file).get_fdata()[tuple(found["peaks"][0]["voxel"])] > 0
    assert_plain_error(command("power", "--stat-map", path, out="x"), "--fwhm-mm")


def test_statistic_maps_are_read_for_what_they_are(pilot, t, tmp_path):
    def attempt(values, name, description="", **options):
        path = save(values, pilot, tmp_path / f"{name}.nii.gz", description)
        return read_statistic_map(path, None, StatisticOptions(**options))

    z = stats.norm.isf(stats.t.sf(t, 15))
    assert_allclose(attempt(z, "zstat1", df=(15,)).maps.values[0], t, atol=1e-3)
    f = attempt(t**2, "map", "SPM{F_[1.0,15.0]}")
    assert (f.numerator_df, f.df) == (1, 15)
    for message, values, name, options in [
        ("holds z, not t", z, "zstat1", {"df": (15,), "statistic": "t"}),
        ("thresholded", t * (abs(t) > 2), "map", {"df": (15,)}),
        ("thresholded", t.clip(min=0), "map", {"df": (15,)}),
        ("thresholded", t**2 * (t**2 > 4), "map", {"df": (1, 15)}),
        ("no F map", t, "map", {"df": (1, 15)}),
        ("degrees of freedom", t, "map", {}),
        ("not a t, F", t, "cope1", {"df": (15,)}),
    ]:
        with pytest.raises(InputError, match=message):
            attempt(values, name, **options)
    with pytest.raises(InputError, match="unlike --df"):
        attempt(t, "map", "SPM{T_[15.0]}", df=(20,))


def test_mistakes_end_plainly(command, pilot):
    images, mask = ("--images", *pilot.images), ("--mask", pilot.mask_file)
    for flags, message in [
        ((), "--effect-size"),
        (images[:4], "at least 4"),
        ((*images, "--behavior", "score"), "--participants"),
        ((*images, "--contrast", "a - b"), "--baseline-images"),
        ((*images, "--design", "correlation"), "--behavior"),
        (("--effect-size", 1.2, "--fwhm-mm", 8, "--design", "correlation"), "between"),
        (("--effect-size", 1, "--fwhm-mm", 8, "--df", 3), "--stat-map"),
        (("--effect-size", 1, "--fwhm-mm", 1, "--engine", "closed-form"), "under a voxel"),
        (("--published-peak", 3, 24, 3.5, "--fwhm-mm", 14, *mask), "not above its threshold"),
        (("--effect-size", 1, "--region-mean", "--reliability", 1.2), "between 0 and 1"),
        ((*images, "--reliability", 0.5), "weakened by its errors already"),
        ((*images, "--region-mean"), "--regions"),
        (("--effect-size", 1, "--fixed-n", 30), "--sizes"),
    ]:
        assert_plain_error(command("power", *flags), message)


def test_smoothness_feeds_the_threshold(pilot, t, tmp_path):
    smoothness = run(EstimateSmoothness(in_files=pilot.images), tmp_path)
    kernels = [0.5 ** ((2 * 7 * np.arange(-20, 21) / mm) ** 2) for mm in (9, 36)]
    neighbors = np.dot([0.6, 0.4], [k[1:] @ k[:-1] / (k @ k) for k in kernels])
    assert_allclose(smoothness.fwhm_mm, 7 * np.sqrt(np.log(0.25) / np.log(neighbors)), rtol=0.03)
    path = save(t, pilot, tmp_path / "t.nii.gz")
    found = run(
        RFTThreshold(stat_map=path, df=[15], smoothness_file=smoothness.smoothness_file), tmp_path
    )
    assert found.bonferroni_threshold == pytest.approx(stats.t.isf(0.025 / len(t), 15))
    assert found.threshold == min(found.rft_threshold, found.bonferroni_threshold)
    significant = read(found.p_fwe_map, pilot) <= 0.05
    assert significant.any()
    assert (significant == (abs(t) >= found.threshold)).all()


def test_threshold_of_a_real_spm_map(real_data, tmp_path):
    reference = json.loads((real_data / "rft_reference/spm/reference.json").read_text())
    node = RFTThreshold(
        stat_map=real_data / "image_formats/spm12_spmT_0001.nii.gz",
        fwhm_mm=[2 * width for width in reference["spm_default"]["fwhm_voxels"]],
        tail="positive",
    )
    assert f"{run(node, tmp_path).threshold:.3f}" == "5.310"
