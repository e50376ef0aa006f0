import nibabel as nib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from nipype_power.errors import InputError
from nipype_power.io.images import cifti
from nipype_power.io.images.intent import Intent
from nipype_power.io.images.volumes import Grid, read_mask
from nipype_power.io.maps import list_maps, read_maps
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.spaces import GiftiSpace, VolumeSpace
from nipype_power.io.statistic_map import read_statistic_map
from nipype_power.options.power import StatisticOptions

AFFINE = np.diag([2.0, 3, 4, 1])
SPACE = VolumeSpace(np.ones((12, 12, 12), bool), Grid((12, 12, 12), AFFINE))
CUBE = np.pad(np.ones((4, 4, 4)), 4)


def read(paths, *arguments):
    return read_maps(list_maps(paths), *arguments)


def save(path, volume):
    nib.Nifti1Image(np.float32(volume), AFFINE).to_filename(path)
    return path


def test_cifti_header_is_parsed_once(tmp_path, rng):
    values = rng.normal(size=(4, 50)).astype(np.float32)
    left, right = (
        nib.cifti2.BrainModelAxis.from_mask(np.ones(50, bool), f"cortex_{side}")
        for side in ("left", "right")
    )
    paths = [tmp_path / f"sub-{number}.dtseries.nii" for number in range(4)]
    for path, row in zip(paths, values, strict=True):
        nib.Cifti2Image(row[None], (nib.cifti2.SeriesAxis(0, 1, 1), left)).to_filename(path)
    cifti._parse_axis.cache_clear()
    assert_array_equal(read(paths).values, values)
    assert cifti._parse_axis.cache_info().misses == 2  # one for each axis
    nib.Cifti2Image(values[:1], (nib.cifti2.ScalarAxis(["a"]), right)).to_filename(paths[3])
    with pytest.raises(InputError, match=r"sub-3.*other grayordinates"):
        read(paths)
    content = paths[0].read_bytes()
    for damaged in (content[:-8], content[:700], content.replace(b"</Matrix>", b"</Matrax>")):
        paths[3].write_bytes(damaged)
        with pytest.raises(InputError, match=r"sub-3.*damaged"):
            read(paths)


@pytest.mark.parametrize(
    ("name", "shape"),
    [("lh.thick.mgh", (700, 1, 1)), ("sub-1_lh.mgz", (700, 1, 1)), ("lh.nii.gz", (107, 1, 6))],
)
def test_freesurfer_surfaces_are_vertices(tmp_path, rng, name, shape):
    values = rng.normal(size=(np.prod(shape), 3)).astype(np.float32)
    nib.save(nib.MGHImage(values.reshape(*shape, 3, order="F"), np.eye(4)), tmp_path / name)
    maps = read([tmp_path / name])
    assert isinstance(maps.space, GiftiSpace)
    assert_array_equal(maps.values, values.T)
    written = nib.load(OutputFolder(tmp_path).write_map(maps.space, values[:, 0], "t"))
    assert written.meta["AnatomicalStructurePrimary"] == "CortexLeft"


@pytest.mark.parametrize("where", ["file", "array", "name"])
def test_hemispheres_are_never_pooled(tmp_path, rng, where):
    def surface(number, side):
        meta = {"AnatomicalStructurePrimary": f"Cortex{side}"} if side else {}
        array = nib.gifti.GiftiDataArray(
            rng.random(30, np.float32), meta=meta if where == "array" else {}
        )
        path = tmp_path / f"sub-{number}_hemi-{side[:1] if where == 'name' else ''}.func.gii"
        own = nib.gifti.GiftiMetaData(meta if where == "file" else {})
        nib.GiftiImage(darrays=[array], meta=own).to_filename(path)
        return path

    paths = [surface(number, side) for number, side in enumerate(["", "Left", "Left", "Right"])]
    assert read(paths[:3]).values.shape == (3, 30)
    with pytest.raises(InputError, match=r"Cannot tell which hemisphere .*sub-0"):
        read(paths)
    with pytest.raises(InputError, match="0 masks for the left hemisphere"):
        read(paths[1:3], paths[3])


@pytest.mark.parametrize(("unit", "scale"), [("meter", 1e-3), ("micron", 1e3), ("meter", 1)])
def test_spatial_units(tmp_path, rng, unit, scale):
    image = nib.Nifti1Image(rng.normal(size=CUBE.shape), np.diag([scale] * 3 + [1]) @ AFFINE)
    image.header.set_xyzt_units(unit, "sec")
    image.to_filename(tmp_path / "a.nii")
    maps = read([tmp_path / "a.nii", save(tmp_path / "b.nii", CUBE + 1)])
    assert_allclose(maps.space.grid.voxel_mm, [2, 3, 4], rtol=1e-6)


@pytest.fixture
def images(tmp_path, rng):
    return [save(tmp_path / f"sub-{n}.nii", rng.normal(size=CUBE.shape)) for n in range(2)]


@pytest.mark.parametrize(
    ("mask", "has_fractions"),
    [
        (CUBE * 255, False),
        (CUBE * -0.25, False),
        (CUBE * np.linspace(3.1, 8, 12), False),
        (CUBE + 1e-16, False),
        (ndimage.shift(CUBE, 0.1, order=3), True),
        (ndimage.shift(CUBE, 0.1, order=1), True),
        (0.7 * CUBE + np.linspace(0, 0.3, 12), True),
    ],
)
def test_masks(tmp_path, images, mask, has_fractions):
    maps = read(images, save(tmp_path / "mask.nii", mask))
    assert_array_equal(maps.space.mask, CUBE)
    assert ("at least 0.5" in "".join(maps.cautions)) == has_fractions


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (CUBE * np.arange(12), "4 different labels"),
        (CUBE * 255 + 0.5, "no edge"),
        (CUBE * 0, "empty"),
    ],
)
def test_what_is_no_mask(tmp_path, images, mask, message):
    with pytest.raises(InputError, match=message):
        read(images, save(tmp_path / "mask.nii", mask))


def test_our_maps_say_what_they_are(tmp_path, rng):
    def renamed(values, stat, **facts):
        SPACE.write(values, tmp_path / "map.nii.gz", name=stat, **facts)
        return tmp_path / "map.nii.gz"

    t = rng.standard_t(19, SPACE.n_features)
    assert nib.load(renamed(t, "t", df=(19,))).header.get_intent()[:2] == ("t test", (19,))
    assert read_statistic_map(renamed(t, "t", df=(19,)), None, StatisticOptions()).df == 19
    f = read_statistic_map(renamed(t**2, "F", df=(1, 19)), None, StatisticOptions())
    assert (f.numerator_df, f.df) == (1, 19)
    with pytest.raises(InputError, match=r"not a t, F or signed z map \(d\)"):
        read_statistic_map(renamed(t / 4, "d"), None, StatisticOptions(df=(19,)))


@pytest.mark.parametrize(
    ("name", "statistic"),
    [
        ("contrast-zscore_stat-t_statmap", "t"),
        ("tmap_memory_zscore", "t"),
        ("memory_z_score_t", "t"),
        ("contrast-t_stat-d_statmap", "d"),
        ("zstat1", "z"),
        ("spmF_0002", "F"),
        ("varcope1", "effect"),
        ("result", ""),
    ],
)
def test_names(name, statistic):
    assert Intent.named(f"/zstat/{name}.nii.gz").statistic == statistic


def test_a_z_score_in_the_name_needs_the_users_word(tmp_path, rng):
    t = rng.standard_t(19, CUBE.shape)
    path = save(tmp_path / "memory_zscore.nii", t)
    with pytest.raises(InputError, match="--statistic z or --statistic t"):
        read_statistic_map(path, None, StatisticOptions(df=(19,)))
    found = read_statistic_map(path, None, StatisticOptions(df=(19,), statistic="t"))
    assert_allclose(found.maps.values[0], t.ravel(), rtol=1e-6)


@pytest.mark.parametrize(
    ("codes", "intent"),
    [
        ("0 3 1 27", Intent("t", (27,))),
        ("0 4 2 2 27", Intent("F", (2, 27))),
        ("0 5 0", Intent("z")),
    ],
)
def test_afni_statistic_codes(tmp_path, real_data, codes, intent):
    image = nib.Nifti1Image(CUBE, AFFINE)
    xml = f'<AFNI_atr\n ni_type="float"\n atr_name="BRICK_STATAUX" >\n {codes}\n</AFNI_atr>'
    image.header.extensions.append(nib.nifti1.Nifti1Extension("afni", xml.encode()))
    image.to_filename(tmp_path / "stats.nii")
    assert Intent.of(nib.load(tmp_path / "stats.nii")) == intent
    head = (real_data / "image_formats/afni_scaled+tlrc.HEAD").read_text().rstrip()
    attribute = f"type = float-attribute\nname = BRICK_STATAUX\ncount = {len(codes.split())}"
    (tmp_path / "stats+tlrc.HEAD").write_text(f"{head}\n\n{attribute}\n {codes}\n")
    (tmp_path / "stats+tlrc.BRIK").touch()
    assert Intent.of(nib.load(tmp_path / "stats+tlrc.HEAD")) == intent


def test_accuracy_is_read_as_its_lead_over_chance(tmp_path, rng):
    accuracy, folder = rng.uniform(0.1, 0.4, (3, SPACE.n_features)), OutputFolder(tmp_path)
    paths = [
        folder.write_map(SPACE, row, "accuracy", chance=0.25, sub=number)
        for number, row in enumerate(accuracy)
    ]
    folder.write_map(SPACE, accuracy[2] - 0.25, "accuracy", chance=0.25, sub=2)
    maps = read(paths)
    assert_allclose(maps.values, accuracy - 0.25, atol=1e-7)
    assert "minus chance (0.25)" in maps.cautions[-1]


def test_a_search_mask_may_be_an_atlas(tmp_path):
    path = save(tmp_path / "regions.nii", CUBE * np.arange(12))
    assert_array_equal(read_mask(path, SPACE.grid), CUBE)


def test_chance_comes_from_the_output_folder_if_not_from_the_header(tmp_path, rng):
    accuracy = rng.uniform(0.3, 0.7, (2, *CUBE.shape))
    paths = [save(tmp_path / f"sub-{n}_stat-accuracy_statmap.nii", accuracy[n]) for n in (0, 1)]
    assert "do not state their chance level" in read(paths).cautions[-1]
    (tmp_path / "results.json").write_text('{"searchlight": {"chance": 0.5}}')
    assert_allclose(read(paths).values, accuracy.reshape(2, -1) - 0.5, atol=1e-7)
