import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from nipype_power.interfaces.study import neighbors_in
from nipype_power.io.images.volumes import Grid
from nipype_power.io.spaces import VolumeSpace
from nipype_power.methods.group_contrast import group_contrast
from nipype_power.options.regression import InferenceOptions
from tests.checks import assert_plain_error


def read(folder, stat):
    (path,) = folder.glob(f"*_stat-{stat}_statmap.nii.gz")
    return nib.load(path).get_fdata()


@pytest.fixture(scope="module")
def blobs(tmp_path_factory):
    effect = np.zeros((9, 9, 9))
    effect[1:4, 1:4, 1:4], effect[6:8, 6:8, 6:8] = 2.5, -2.5
    values = np.float32(np.random.default_rng(0).normal(size=(24, 9, 9, 9)) + effect)
    folder = tmp_path_factory.mktemp("blobs")
    for number, own in enumerate(values):
        nib.save(nib.Nifti1Image(own, np.diag([2, 2, 2, 1])), folder / f"sub-{number:02}.nii")
    return sorted(folder.iterdir()), values


@pytest.mark.parametrize(
    ("inference", "stat", "named"),
    [
        ("cluster", "pmass", "cluster mass"),
        ("tfce", "ptfce", "TFCE"),
        ("fdr", "pfdr", "false disc"),
    ],
)
def test_the_inference_decides_answer_findings_and_map(command, blobs, inference, stat, named):
    paths, values = blobs
    flags = ["--contrast", "mean", "--inference", inference, "--n-permutations", 199]
    done = command("regress", "--images", *paths, *flags)
    known = group_contrast(
        values.reshape(24, -1), mask=np.ones((9, 9, 9)), inference=inference, n_permutations=199
    )
    p, numbers = read(done.folder, stat), read(done.folder, "finding")
    assert_allclose(p.ravel(), known.p_corrected, rtol=1e-5)
    assert ((numbers > 0) == (p <= 0.05)).all()
    assert_allclose(read(done.folder, "thresholded"), read(done.folder, "t") * (numbers > 0))
    table = pd.read_csv(done.folder / "findings.tsv", sep="\t")
    assert table["sign"][:2].tolist() == [1, -1]
    for row in table.itertuples():
        members = numbers == row.finding
        assert row.extent == 8 * members.sum()
        assert row.effect_size == pytest.approx(read(done.folder, "d")[members].mean(), rel=1e-4)
    assert named in done.results["answer"][0]
    assert ("smallest possible" in done.results["answer"][0]) == (inference != "fdr")
    assert pd.read_csv(done.folder / "clusters.tsv", sep="\t")["true_proportion"][0] > 0.9


def test_nothing_found_is_said_and_contrasts_are_corrected_together(command, blobs):
    data = ["--images", *blobs[0], "--n-permutations", 99, "--alpha", 0.005]
    data += ["--contrast", "up=mean", "down=-mean", "--tail", "positive"]
    together = command("regress", *data)
    alone = command("regress", *data, "--no-correct-across", out="alone")
    assert together.results["answer"][0].startswith("No voxel shows")
    assert "729 voxels and 2 contrasts" in together.results["answer"][2]
    assert "each contrast by itself" in alone.results["answer"][2]
    assert pd.read_csv(together.folder / "findings.tsv", sep="\t").empty
    name = "contrast-up_stat-pfwe_statmap.nii.gz"
    joint, own = (nib.load(done.folder / name).get_fdata() for done in (together, alone))
    assert (joint >= own).all()
    assert (joint > own).any()


def test_the_chosen_neighbors_join_voxels():
    space = VolumeSpace(np.eye(2, dtype=bool)[..., None], Grid((2, 2, 1), np.eye(4)))
    for inference in ("voxel", "cluster"):
        for neighbors, n_clusters in {"faces": 2, "edges": 1}.items():
            options = InferenceOptions(inference=inference, neighbors=neighbors)
            assert neighbors_in(space, options)["graph"].components(np.ones(2)).max() == n_clusters


def test_tfce_on_a_table_names_the_cause(command, tmp_path, rng):
    table = pd.DataFrame(rng.normal(size=(9, 3)), columns=list("abc"))
    table.insert(0, "participant_id", [f"sub-{number}" for number in range(9)])
    table.to_csv(tmp_path / "features.tsv", sep="\t", index=False)
    flags = ["--contrast", "mean", "--inference", "tfce"]
    done = command("regress", "--images", tmp_path / "features.tsv", *flags)
    assert_plain_error(done, "TFCE needs neighbors")
