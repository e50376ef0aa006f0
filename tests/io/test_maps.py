import gzip
import tracemalloc

import nibabel as nib
import numpy as np
import pytest
from nibabel import orientations
from numpy.testing import assert_allclose, assert_array_equal

from nipype_power.errors import InputError
from nipype_power.io.maps import list_maps, read_maps, read_mask_of
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.sizes import maps_gb

AFFINE = np.array([[2.0, 0, 0, -5], [0, 3, 0, -9], [0, 0, 4, 7], [0, 0, 0, 1]])


@pytest.fixture
def volumes(rng):
    return rng.normal(size=(8, 6, 7, 8)).astype(np.float32)


def save(folder, volumes, suffix=".nii.gz"):
    paths = [folder / f"sub-{index}{suffix}" for index in range(len(volumes))]
    for path, volume in zip(paths, volumes, strict=True):
        nib.save(nib.Nifti1Image(volume, AFFINE), path)
    return paths


def read(paths, **options):
    return read_maps(list_maps(paths), **options)


def test_storage_changes_no_value(tmp_path, volumes):
    paths = save(tmp_path, volumes)
    turned = orientations.axcodes2ornt("SLA")
    nib.load(paths[1]).as_reoriented(turned).to_filename(paths[1])
    nib.Nifti2Image(volumes[2], AFFINE).to_filename(paths[2])
    nib.Nifti1Image(volumes[3], AFFINE + 1e-4 * (AFFINE != 0) * [[1], [1], [1], [0]]).to_filename(
        paths[3]
    )
    nib.Nifti1Image(volumes[4][..., None, None], AFFINE).to_filename(paths[4])
    nib.Nifti1Image(volumes[5], AFFINE, nib.Nifti1Header(endianness=">")).to_filename(paths[5])
    paths[6] = tmp_path / "pair.img"
    nib.Nifti1Pair(volumes[6], AFFINE).to_filename(paths[6])
    nib.Nifti1Image(volumes[7], AFFINE, dtype=np.int16).to_filename(paths[7])
    maps = read(paths, num_threads=2)
    assert_array_equal(maps.values[:7], volumes[:7].reshape(7, -1))
    assert_allclose(maps.values[7], volumes[7].ravel(), atol=1e-4)
    assert maps.cautions == ()


def test_series_is_read_one_volume_at_a_time(tmp_path, rng):
    series = np.zeros((30, 30, 30, 1, 100), dtype=np.float32)
    series[:3] = rng.normal(size=series[:3].shape)
    nib.Nifti1Image(series, AFFINE).to_filename(path := tmp_path / "all.nii")
    refs = list_maps([path])[::-1]
    tracemalloc.start()
    values = read_maps(refs).values
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(values[::-1], series[:3].reshape(-1, 100).T)
    assert peak < series.nbytes
    assert maps_gb([path]) * 2**30 == values.nbytes


def test_output_keeps_space_codes_and_no_scaling(tmp_path, volumes):
    image = nib.Nifti1Image(volumes[0], AFFINE, dtype=np.int16)
    image.set_sform(AFFINE, "mni")
    image.set_qform(AFFINE, "scanner")
    image.to_filename(tmp_path / "in.nii")
    space = read([tmp_path / "in.nii"], keep_constant=True).space
    written = nib.load(OutputFolder(tmp_path).write_map(space, volumes[1].ravel(), "t"))
    assert (written.header["sform_code"], written.header["qform_code"]) == (4, 1)
    assert_array_equal(written.dataobj.get_unscaled(), volumes[1])


def test_odd_maps_are_flagged(tmp_path, volumes):
    volumes[3] = volumes[0].round(3) + 1e-6
    volumes[4] *= 100
    volumes[5] += 4
    volumes[6, :2] = np.nan
    copies, outliers, cuts = read(save(tmp_path, volumes), labels="ABCDEFGH").cautions
    assert "A = D." in copies
    assert "E (its SD" in outliers
    assert "F (its mean" in outliers
    assert outliers.count("(") == 2
    assert ": G (33%)." in cuts


def test_unknown_orientation_is_flagged(tmp_path, volumes):
    nib.AnalyzeImage(volumes[0], AFFINE).to_filename(tmp_path / "old.hdr")
    (caution,) = read([tmp_path / "old.hdr"], keep_constant=True).cautions
    assert "left and right" in caution


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz"])
def test_absurd_header_is_refused_before_loading(tmp_path, suffix):
    header = nib.Nifti1Header()
    header.set_data_shape((30_000,) * 3)
    content = header.binaryblock + bytes(100)
    path = tmp_path / f"huge{suffix}"
    path.write_bytes(gzip.compress(content) if suffix.endswith("gz") else content)
    with pytest.raises(InputError, match="claims 30000×30000×30000"):
        list_maps([path])


@pytest.mark.parametrize("stacked", [False, True])
def test_flipped_bit_is_noticed(tmp_path, volumes, stacked):
    (path,) = save(tmp_path, [np.moveaxis(volumes, 0, -1) if stacked else volumes[0]])
    content = bytearray(path.read_bytes())
    content[-100] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read([path], keep_constant=True)


@pytest.mark.parametrize("keep_zeros", [False, True])
@pytest.mark.parametrize(("value", "row"), [(0, 0), (0, 3), (np.nan, 3)])
def test_empty_image_is_an_error(tmp_path, volumes, value, row, keep_zeros):
    volumes[row] = value
    with pytest.raises(InputError, match=f"sub-{row}.nii.gz is empty"):
        read(save(tmp_path, volumes), keep_zeros=keep_zeros)


def test_complex_image_is_refused(tmp_path, volumes):
    with pytest.raises(InputError, match="complex"):
        read(save(tmp_path, volumes.astype(np.complex64)))


def test_public_images_read_as_in_nibabel(real_data):
    folder = real_data / "image_formats"
    paths = [path for path in folder.iterdir() if not path.name.startswith(("LICENSE", "README"))]
    assert len(paths) > 15
    for path in paths:
        maps, image = read([path], keep_constant=True), nib.load(path)
        if path.suffix == ".gii":
            expected = image.agg_data()[image.agg_data().all(axis=1)].T
        elif isinstance(image, nib.Cifti2Image):
            expected = image.get_fdata()[:, image.get_fdata().all(axis=0)]
        else:
            expected = image.get_fdata().reshape(*image.shape[:3], -1)[maps.space.mask].T
        assert_allclose(maps.values, expected, rtol=1e-6, err_msg=path.name)
    left, right = read(sorted(folder.glob("avg152T1_*")), keep_constant=True).values
    assert_array_equal(left, right)


@pytest.mark.parametrize("masked", [False, True])
def test_the_two_outliers_of_wager(real_data, masked):
    folder = real_data / "wager2008_emotionreg"
    mask_file = folder / "mask.nii.gz" if masked else None
    (caution,) = read(sorted(folder.glob("images/*")), mask_file=mask_file).cautions
    assert [word[:6] for word in caution.split() if "sub-" in word] == ["sub-06", "sub-16"]


def test_an_atlas_on_a_surface_is_a_mask_only_on_request(tmp_path):
    labels = nib.gifti.GiftiDataArray(np.array([0, 1, 2, 2, 0], dtype=np.float32))
    nib.GiftiImage(darrays=[labels]).to_filename(path := tmp_path / "hemi-L_atlas.func.gii")
    space = list_maps([path])[0].source.space()
    assert read_mask_of(space, path, merge_labels=True)[0].tolist() == [0, 1, 1, 1, 0]
    with pytest.raises(InputError, match="2 different labels"):
        read_mask_of(space, path)
