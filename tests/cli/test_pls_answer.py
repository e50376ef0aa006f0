"""What ``pls`` says, given what it found."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from nipype_power.methods.pls import behavior_pls, multiblock_pls, task_pls


@pytest.fixture
def people(rng):
    table = pd.DataFrame(rng.normal(size=(40, 3)), columns=["memory", "luck", "age"])
    table.insert(0, "participant_id", [f"sub-{number:02}" for number in range(40)])
    number = np.arange(40)
    return table.assign(
        site=np.where(number < 16, "east", "west"),
        family=[f"f{pair:02}" for pair in number // 2],
        group=np.where(number % 4 < 2, "old", "young"),
    )


@pytest.fixture
def brain(rng, people):
    return np.float32(rng.normal(size=(40, 27)) + people[["memory"]].to_numpy())


@pytest.fixture
def pls(command, tmp_path, people, brain):
    def run(*flags):
        images = [tmp_path / f"{name}.nii" for name in people.participant_id]
        for path, values in zip(images, brain, strict=True):
            nib.save(nib.Nifti1Image(values.reshape(3, 3, 3), np.eye(4)), path)
        people.to_csv(table := tmp_path / "people.csv", index=False)
        few = ["--n-permutations", 39, "--n-bootstraps", 0]
        done = command("pls", "--images", *images, "--participants", table, *few, *flags)
        assert done.status == 0, done.stderr
        done.answer = " ".join(done.stdout.split())
        done.page = (done.folder / "report.html").read_text()
        done.lv = done.results["latent_variables"][0]
        return done

    return run


def test_a_real_effect_is_a_yes_with_its_basis(pls, people):
    people.loc[0, "memory"] = np.nan
    done = pls("--behavior", "memory", "--site", "site", "--alpha", 0.025)
    assert "Yes. A brain pattern relates to memory" in done.answer
    assert "p = 0.025, the smallest possible with 39 relabelings" in done.answer
    assert "39 participants; 1 more was left out" in done.answer
    n_passing = done.lv["n_significant_fwe"]
    assert f"over the 27 voxels of this pattern leaves {n_passing} voxels" in done.answer
    r, low, high = (done.lv[f"held_out_r{part}"] for part in ("", "_low", "_high"))
    assert f"r = {r:.2f} (95% interval {low:.2f} to {high:.2f})" in done.answer
    assert "39 random sign flips" in done.page
    assert "stayed within" not in done.page


def test_a_p_above_alpha_is_no_yes(pls):
    done = pls("--behavior", "memory", "--alpha", 0.024)
    assert "The data do not show a brain pattern that relates to memory" in done.answer
    assert "Yes" not in done.answer
    assert "With only 39 relabelings, even a strong effect gives about p = 0.025" in done.answer


def test_each_contrast_has_its_own_verdict(pls):
    done = pls("--behavior", "memory", "luck", "--contrast", "memory", "luck")
    assert [lv["p"] <= 0.05 for lv in done.results["latent_variables"]] == [True, False]
    claim = "relates to memory and luck and follows"
    assert f"Yes. A brain pattern {claim} memory" in done.answer
    assert f"do not show a brain pattern that {claim} luck" in done.answer
    assert done.answer.count("smallest possible") == 1
    assert "2 contrasts were tested one by one" in done.answer


def test_no_relabelings_give_no_verdict(pls):
    answer = pls("--behavior", "memory", "--n-permutations", 0).answer
    assert "has not been tested" in answer
    assert "Yes" not in answer


def test_few_families_are_named_as_the_limit(pls, people):
    people["family"] = np.repeat(list("abcd"), 10)
    done = pls("--behavior", "memory", "--family", "family")
    assert "With only 4 families, even a strong effect gives about p = 0.125" in done.answer
    assert "4 folds of whole families" in done.page


def test_permutations_and_curves_are_described_when_they_ran(pls, people):
    people["memory"] += 3 * people.age**2
    flags = ["--confounds", "age", "--site", "site", "--relabeling", "permute"]
    done = pls("--behavior", "memory", *flags)
    assert "depends nonlinearly on age" in done.answer
    assert "stayed within each level of site" in done.page
    assert "sign flip" not in done.page


@pytest.mark.parametrize("method", [behavior_pls, task_pls, multiblock_pls])
def test_the_command_equals_the_function(pls, people, brain, method):
    flags = ["--group", "group", "--confounds", "age", "--site", "site", "--family", "family"]
    data = [brain]
    if method is not task_pls:
        flags += ["--behavior", "luck", *["--multiblock"] * (method is multiblock_pls)]
        data.append(people.luck)
    found = pd.DataFrame(pls(*flags, "--n-permutations", 500).results["latent_variables"])
    design = {"groups": people.group, "sites": people.site, "families": people.family}
    expected = method(*data, confounds=people.age, **design, n_permutations=500, n_bootstraps=0)
    assert_allclose(found.singular_value, expected.singular_values, rtol=1e-4)
    assert_allclose(found.p, expected.p_values, rtol=1e-4)


def test_the_thresholded_map_and_the_peaks_are_what_passes(command, study):
    table = ["--participants", study.participants_file, "--behavior", "memory"]
    resamples = ["--n-permutations", 39, "--n-bootstraps", 39]
    folder = command("pls", "--images", *study.images, *table, *resamples).folder
    ratio, p, kept = (
        nib.load(folder / f"lv-1_stat-{stat}_statmap.nii.gz").get_fdata(dtype="f4")
        for stat in ("bsr", "pfwe", "thresholded")
    )
    np.testing.assert_array_equal(kept, ratio * (p <= np.float32(0.05)))
    peaks = pd.read_csv(folder / "peaks.tsv", sep="\t")
    assert peaks.query("peak == 1").n_features.sum() == np.count_nonzero(kept) > 0
    assert peaks.statistic.abs().max() == pytest.approx(np.abs(kept).max(), rel=1e-4)
