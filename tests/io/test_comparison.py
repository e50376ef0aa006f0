import nibabel as nib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nipype_power.io.comparison import read_compared
from nipype_power.io.privacy import public_names
from nipype_power.methods.similarity import map_similarity


@pytest.fixture
def pair(rng):
    return np.float32(1.5 * rng.normal(size=(10, 10, 10)) + 1.5 * rng.normal(size=(2, 10, 10, 10)))


def compared(folder, volumes, shared_only=True):
    paths = [str(folder / f"{number}.nii") for number in range(len(volumes))]
    for path, volume in zip(paths, volumes, strict=True):
        nib.Nifti1Image(volume, np.eye(4)).to_filename(path)
    return read_compared(paths, None, shared_only=shared_only)


@pytest.mark.parametrize("fill", [0, np.nan])
@pytest.mark.parametrize("height", [np.abs, np.positive])
@pytest.mark.parametrize("n_thresholded", [1, 2])
def test_thresholding_changes_no_overlap(tmp_path, pair, fill, height, n_thresholded):
    active = height(pair) > 3
    given = pair.copy()
    given[:n_thresholded][~active[:n_thresholded]] = fill
    found = compared(tmp_path, given)
    tail = "both" if height is np.abs else "positive"
    shared = (active.all(axis=0) & (pair.prod(axis=0) > 0)).sum()
    dice = map_similarity(found.maps.values, tail=tail).overlap.dice[0, 1]
    assert dice == 2 * shared / active.sum()
    assert found.thresholded == ["0.nii", "1.nii"][:n_thresholded]


@pytest.mark.parametrize("fill", [0, np.nan])
def test_unscanned_slices_are_not_compared(tmp_path, pair, fill):
    pair[1, :, :, :4] = fill
    pair[0, 5, 5, 7] = 0  # a value, after rounding
    maps = compared(tmp_path, pair).maps
    assert_array_equal(maps.values, pair[..., 4:].reshape(2, -1))
    assert maps.mask_summary.n_missing == 400
    assert maps.cautions[0].startswith("40% of the voxels lack data")
    assert compared(tmp_path, pair, shared_only=False).maps.space.n_features == 1000


def test_names_of_maps_name_no_user(monkeypatch):
    monkeypatch.setenv("LOGNAME", "jsmith")
    assert public_names(["/x/jsmith_2/t.nii", "/x/b/t.nii"]) == ["t.nii (1)", "t.nii (2)"]
    assert public_names(["/home/jsmith/a/t.nii", "/home/ann/b/t.nii"]) == ["a/t.nii", "b/t.nii"]
