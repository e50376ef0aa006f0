import nibabel as nib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nilearn.maskers import NiftiLabelsMasker, NiftiSpheresMasker
from numpy.testing import assert_allclose, assert_array_equal

from nipype_power.errors import InputError
from nipype_power.io.images.volumes import Grid
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.regions import read_regions, region_cautions
from nipype_power.io.spaces import CiftiSpace, GiftiSpace, Region, RegionSpace, VolumeSpace
from nipype_power.io.spaces.cortex import SurfaceFile
from nipype_power.options.inputs import RegionInputs

AFFINE = nib.affines.from_matvec(np.diag([-3.0, 3, 3]), [15, -12, -9])
VOLUME = VolumeSpace(np.ones((10, 8, 6), dtype=bool), Grid((10, 8, 6), AFFINE))
LABELS = np.broadcast_to(np.repeat([0, 2, 2, 5, 9], 2)[:, None, None], (10, 8, 6))
SIDES = [{"AnatomicalStructurePrimary": f"Cortex{side}"} for side in ("Left", "Right")]
CORTEX = GiftiSpace(np.arange(12) != 1, tuple(SurfaceFile(6, side) for side in SIDES))
VERTEX_LABELS = np.array([0, 1, 1, 1, 2, 2], dtype=np.int32)
VERTEX_NAMES = ["unknown", "insula", "cuneus"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(values, name="atlas.nii.gz", affine=AFFINE):
    nib.Nifti1Image(np.asarray(values, dtype="f4"), affine).to_filename(name)
    return name


def write(name, text):
    with open(name, "w") as stream:  # noqa: PTH123
        stream.write(text)
    return name


def read(files, space=VOLUME, **inputs):
    return read_regions(RegionInputs(regions_file=files, **inputs), space)


def members(space):
    return {region.name: sorted(region.members.tolist()) for region in space.regions}


def test_means_on_another_grid_equal_nilearns(rng):
    maps = rng.standard_normal((10, 8, 6, 3))
    fine = nib.affines.from_matvec(np.eye(3), [-13, -13, -10])
    atlas = save(np.kron(LABELS[::-1], np.ones((3, 3, 3))), affine=fine)
    expected = NiftiLabelsMasker(atlas, standardize=None).fit_transform(
        nib.Nifti1Image(maps, AFFINE)
    )
    found = read(atlas)
    assert [region.number for region in found.regions] == [2, 5, 9]
    assert_allclose(found.means(maps.reshape(-1, 3).T), expected, atol=1e-6)


def test_spheres_equal_nilearns_and_may_overlap(rng):
    maps, centers = rng.standard_normal((10, 8, 6, 3)), [(1, 0, -1), (4, 2, 0)]
    masker = NiftiSpheresMasker(centers, radius=5, allow_overlap=True, standardize=None)
    expected = masker.fit_transform(nib.Nifti1Image(maps, AFFINE))
    for found in (
        read(write("a.csv", "Name;X;Y;Z;Radius\na;1;0;-1;5\nb;4;2;0;5\n")),
        read(write("b.tsv", "x\ty\tz\n1\t0\t-1\n4\t2\t0\n"), region_radius_mm=5),
    ):
        assert_allclose(found.means(maps.reshape(-1, 3).T), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("atlas-x_dseg.tsv", "index\tname\tcolor\n2\tleft a\t#f00\n5\tb\t#0f0\n9\tc\t#00f\n"),
        ("n.csv", "Label,Index\nleft a,2\nb,5\nc,9\nd,10\n"),
        ("lut.txt", "# No. Name\n0 Unknown 0 0 0 0\n2  left a 1 2 3 0\n# more\n5 b 1 1 1 0\n9 c\n"),
        (
            "fsl.xml",
            "<atlas><header><type>Probabalistic</type></header><data><label index='1'>left a"
            "</label><label index='4'>b</label><label index='8'>c</label></data></atlas>",
        ),
    ],
)
def test_names(name, text):
    write(name, text)
    write("atlas-other_dseg.tsv", "index\tname\n2\tx\n")
    given = {} if "dseg" in name else {"region_names_file": name}
    assert list(members(read(save(LABELS, "atlas-x_res-3_dseg.nii"), **given))) == [
        *("left a", "b", "c")
    ]


def test_stacks_of_masks_and_of_probabilities():
    expected = list(members(read(save(LABELS))).values())
    masks = np.stack([number == LABELS for number in (2, 5, 9)], axis=-1)
    for stack in (masks, 0.2 + 0.5 * masks, 20 + 50 * masks):
        assert list(members(read(save(stack))).values()) == expected
    files = [save(masks[..., index], f"roi{index}.nii") for index in range(3)]
    assert members(read(files)) == {f"roi{index}": own for index, own in enumerate(expected)}


def annotation(name):
    colors = np.array([[25, 5, 25, 0], [1, 2, 3, 0], [4, 5, 6, 0]])
    nib.freesurfer.write_annot(name, VERTEX_LABELS, colors, VERTEX_NAMES)
    return name


def label_gifti(name):
    image = nib.GiftiImage(darrays=[nib.gifti.GiftiDataArray(VERTEX_LABELS, "label")])
    for key, text in enumerate(VERTEX_NAMES):
        image.labeltable.labels.append(nib.gifti.GiftiLabel(key, 0, 0, 0, 1))
        image.labeltable.labels[-1].label = text
    image.to_filename(name)
    return name


@pytest.mark.parametrize(
    ("make", "name"), [(annotation, "{}h.aparc.annot"), (label_gifti, "{}h.aparc.label.gii")]
)
def test_both_hemispheres(make, name, tmp_path):
    found = read([make(name.format(side)) for side in "rl"], CORTEX)
    expected = {"R insula": [6, 7, 8], "R cuneus": [9, 10], "L insula": [1, 2], "L cuneus": [3, 4]}
    assert members(found) == expected
    OutputFolder(tmp_path).write_map(found, np.array([1, 2, 3, 4]), "t")
    for side, values in {"L": [0, 0, 3, 3, 4, 4], "R": [0, 1, 1, 1, 2, 2]}.items():
        assert_array_equal(nib.load(f"hemi-{side}_stat-t_statmap.func.gii").agg_data(), values)
    assert (tmp_path / "stat-t_regions.tsv").read_text().splitlines()[1] == "R insula\t1"


def test_dense_labels_need_not_list_the_datas_grayordinates():
    axis = nib.cifti2.BrainModelAxis
    thalamus = axis.from_mask(np.ones((2, 1, 1)), "ThalamusLeft", AFFINE)
    whole = axis.from_surface(range(6), 6, "CortexLeft") + thalamus
    table = {n: (name, (0, 0, 0, 1)) for n, name in enumerate([*VERTEX_NAMES, "thalamus"])}
    rows = nib.cifti2.LabelAxis(["atlas"], [table])
    labels = np.r_[VERTEX_LABELS, 3, 3][None].astype("f4")
    nib.Cifti2Image(labels, (rows, whole)).to_filename("a.dlabel.nii")
    space = CiftiSpace(
        np.ones(6, bool), thalamus + axis.from_surface([2, 3, 4, 5], 6, "CortexLeft")
    )
    expected = {"insula": [2, 3], "cuneus": [4, 5], "thalamus": [0, 1]}
    assert members(read("a.dlabel.nii", space)) == expected
    assert members(read("a.dlabel.nii", CORTEX, allow_empty_regions=True))["cuneus"] == [3, 4]


def test_a_region_without_data():
    space = VOLUME.restrict(LABELS.ravel() != 9)
    with pytest.raises(InputError, match=r"1 of the 3 regions.*region 9.*--allow-empty-regions"):
        read(save(LABELS), space)
    found = read(save(LABELS), space, allow_empty_regions=True)
    assert list(members(found)) == ["region 2", "region 5"]
    assert "region 9" in region_cautions(found)[0]


@pytest.mark.parametrize(
    ("make", "space", "message"),
    [
        (lambda: save(LABELS, affine=np.diag([3.0, 3, 3, 1])), VOLUME, "in another space"),
        (lambda: save(LABELS), CORTEX, "in another space"),
        (lambda: annotation("lh.a.annot"), VOLUME, "in another space"),
        (
            lambda: annotation("lh.a.annot"),
            GiftiSpace(np.ones(7, bool), (SurfaceFile(7, {}),)),
            "6 vertices.*another space",
        ),
        (lambda: annotation("a.annot"), CORTEX, "which hemisphere"),
        (lambda: write("lh.a.annot", "no annotation"), CORTEX, "damaged"),
        (lambda: save(LABELS / 3), VOLUME, "not a label image"),
        (lambda: save(0 * LABELS), VOLUME, "holds no region"),
        (lambda: save(np.stack([LABELS, -LABELS], -1)), VOLUME, "neither masks nor prob"),
        (lambda: write("a.tsv", "x\ty\tz\n1\t0\t1\n"), VOLUME, "radius"),
        (lambda: write("a.tsv", "index\tname\n1\ta\n"), VOLUME, "--region-names"),
    ],
)
def test_refusals(make, space, message):
    with pytest.raises(InputError, match=message):
        read(make(), space)


def test_templates_in_file_names():
    inputs = RegionInputs(regions_file=save(LABELS, "tpl-MNI152NLin6Asym_dseg.nii"))
    assert read_regions(inputs, VOLUME, "sub-1_space-MNI152NLin2009cAsym_con.nii").n_features == 3
    with pytest.raises(InputError, match=r"another space \(MNI152NLin6Asym\) than the maps \(T1w"):
        read_regions(inputs, VOLUME, "sub-1_space-T1w_con.nii")


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 5), min_size=480, max_size=480).map(np.array))
def test_averaging_undoes_painting(labels):
    regions = [Region(str(n), n, np.flatnonzero(labels == n)) for n in range(6)]
    space = RegionSpace.of(regions, VOLUME)
    values = np.arange(space.n_features) + 0.5
    assert_allclose(space.means(space.paint(values)[None])[0], values)
