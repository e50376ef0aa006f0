"""Data on surfaces: hemispheres, masks, meshes and grayordinates."""

import nibabel as nib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nipype_power.errors import InputError
from nipype_power.interfaces import GroupContrast
from nipype_power.io.maps import list_maps, read_maps
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.scans import with_labels
from nipype_power.io.spaces.meshes import fsaverage5_files
from nipype_power.reports.brain.cortex import cortex_views
from nipype_power.simulate.cortex import grayordinate_space, surface_space, write_mesh

CORTEX, GRAY = surface_space(), grayordinate_space()
LEFT, RIGHT = CORTEX.meshes.values()
NILEARN = fsaverage5_files()[0].parent


@pytest.fixture(autouse=True)
def no_templates(tmp_path, monkeypatch):
    monkeypatch.setenv("TEMPLATEFLOW_HOME", str(tmp_path / "templateflow"))


@pytest.fixture
def values(rng):
    return rng.normal(size=(3, CORTEX.n_features)).astype(np.float32)


@pytest.fixture
def files(tmp_path, values):
    folder = OutputFolder(tmp_path)
    for number, row in enumerate(values):
        folder.write_map(CORTEX, row, "effect", sub=number)
    return folder.files


@pytest.fixture
def meshes(tmp_path):
    """Files that tell their side by their position alone."""
    return [
        write_mesh(tmp_path / f"{name}.surf.gii", mesh.vertices, mesh.faces)
        for name, mesh in (("one", LEFT), ("two", RIGHT))
    ]


def read(paths, mask=None, **keywords):
    return read_maps(list_maps(paths), mask, **keywords)


def save(path, *rows, names=None):
    arrays = [
        nib.gifti.GiftiDataArray(np.float32(row), meta={"Name": name})
        for row, name in zip(rows, names or [""] * len(rows), strict=True)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.GiftiImage(darrays=arrays).to_filename(path)
    return path


def test_hemispheres_are_joined_in_any_order_and_written_apart(tmp_path, files, values):
    shuffled = [files[index] for index in (5, 0, 2, 1, 4, 3)]
    maps = read(shuffled)
    assert_array_equal(maps.values, values)
    assert_array_equal(maps.space.mask, CORTEX.mask)
    labelled = with_labels(list_maps(shuffled), list("cabacb"))
    assert [scan.participant for scan in labelled] == ["a", "b", "c"]

    folder = OutputFolder(tmp_path)
    listed = folder.with_both_hemispheres({"t": [folder.write_map(maps.space, values[0], "t")]})
    assert listed["t"] == [str(tmp_path / f"hemi-{side}_stat-t_statmap.func.gii") for side in "LR"]
    right = nib.load(listed["t"][1])
    assert right.meta["AnatomicalStructurePrimary"] == "CortexRight"
    assert_array_equal(right.darrays[0].data, CORTEX.expand(values[0])[642:])
    with pytest.raises(InputError, match=r"sub-2_hemi-L.* has no file of the right hemisphere"):
        read(files[:-1])


def test_stacks_are_paired_by_participant(tmp_path, rng):
    left, right = rng.random((2, 2, 30), np.float32)
    first = save(tmp_path / "lh.gii", *left, names=["sub-a", "sub-b"])
    second = save(tmp_path / "rh.gii", *right[::-1], names=["sub-b", "sub-a"])
    assert_array_equal(read([second, first]).values, np.hstack([left, right]))
    with pytest.raises(InputError, match="do not hold the same maps"):
        read([first, save(tmp_path / "rh.gii", *right, names=["sub-a", "sub-c"])])


def test_freesurfers_files_are_paired_and_lie_on_fsaverage5(tmp_path, rng):
    values, paths = rng.random((2, 2, 10242), np.float32), []
    for who, side in np.ndindex(2, 2):
        paths.append(tmp_path / f"sub-{who}/surf/{'lr'[side]}h.thickness.mgh")
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        nib.MGHImage(values[who, side, :, None, None], np.eye(4)).to_filename(paths[-1])
    maps = read(paths)
    assert_array_equal(maps.values, values.reshape(2, -1))
    assert maps.space.graph().n_features == 2 * 10242


def test_a_mesh_that_appears_on_disk_changes_a_nodes_hash(tmp_path, files):
    inputs = GroupContrast(in_files=files).inputs
    before = inputs.get_hashval()[1]
    name = "templateflow/tpl-fsaverage/tpl-fsaverage_den-1k_hemi-L_midthickness.surf.gii"
    write_mesh(tmp_path / name, LEFT.vertices, LEFT.faces)
    assert inputs.get_hashval()[1] != before


def test_a_zero_in_anyone_is_no_data(tmp_path, rng):
    rows = 1 + rng.random((3, 30))
    rows[1, :4] = 0
    path = save(tmp_path / "lh.thickness.gii", *rows)
    assert read([path]).space.n_features == 26
    assert read([path], keep_zeros=True).space.n_features == 30


def test_each_hemisphere_has_its_mask(tmp_path, files):
    left = save(tmp_path / "hemi-L_mask.shape.gii", np.arange(642) < 100)
    right = tmp_path / "rh.cortex.label"
    right.write_text("#!ascii label\n2\n5 0 0 0 0\n7 0 0 0 0\n")
    wanted = np.isin(np.arange(1284), [*range(100), 647, 649])
    assert_array_equal(read(files, [right, left]).space.mask, wanted & CORTEX.mask)
    with pytest.raises(InputError, match="0 masks for the right hemisphere"):
        read(files, left)


def test_given_meshes_tell_places_and_areas_and_never_join_the_sides(files, meshes):
    space = read(files, surfaces=meshes[::-1]).space
    place = space.locate(space.n_features - 1)
    assert (place["hemisphere"], place["vertex"]) == ("R", 641)
    assert_allclose(place["mm"], RIGHT.vertices[641], atol=0.006)
    area = np.r_[LEFT.areas, RIGHT.areas][CORTEX.mask].sum()
    assert space.extent(np.arange(space.n_features)) == (pytest.approx(area), "mm²")
    labels = space.graph().components(np.ones(space.n_features))
    assert not set(labels[space.surfaces[0].features]) & set(labels[space.surfaces[1].features])
    assert "one.surf.gii and two.surf.gii" in space.describe()


def test_white_and_pial_in_freesurfers_format_make_the_midthickness(tmp_path, files):
    for name, scale in (("lh.white", 0.9), ("lh.pial", 1.1)):
        nib.freesurfer.write_geometry(tmp_path / name, scale * LEFT.vertices, LEFT.faces, "made")
    space = read(files[::2], surfaces=[tmp_path / "lh.white", tmp_path / "lh.pial"]).space
    assert_allclose(space.meshes["CortexLeft"].areas, LEFT.areas, rtol=1e-4)


def test_wrong_meshes_are_refused(tmp_path, files, meshes):
    def stripped(name):
        image = nib.load(NILEARN / f"{name}_left.gii.gz")
        return write_mesh(tmp_path / f"{name[::-1]}.surf.gii", *image.agg_data())

    swapped = write_mesh(tmp_path / "hemi-L.surf.gii", RIGHT.vertices, RIGHT.faces)
    for mesh, message in [
        (NILEARN / "white_left.gii.gz", "has 10,242 vertices, and the data .* have 642"),
        (meshes[1], "data on the left hemisphere, but .* is a mesh of the right"),
        (swapped, "left hemisphere by its name, but the right hemisphere by its position"),
        (NILEARN / "infl_left.gii.gz", "is an inflated surface"),
        (stripped("infl"), "is an inflated surface"),
        (stripped("sphere"), "is a sphere"),
        (stripped("flat"), "is a flat map"),
        (files[0], "holds no mesh"),
    ]:
        with pytest.raises(InputError, match=message):
            read(files[::2], surfaces=[mesh])


def test_without_a_mesh_there_is_no_graph(files):
    space = read(files).space
    assert space.graph() is None
    with pytest.raises(InputError, match=r"TFCE needs a mesh.*642 vertices.*--surfaces"):
        space.require_graph("TFCE")


def test_meshes_come_from_the_derivatives_before_templateflow(tmp_path, rng):
    name = "hemi-L_space-fsaverage_den-1k"
    paths = [
        save(tmp_path / f"sub-{n}/func/sub-{n}_{name}.func.gii", rng.random(642)) for n in "ab"
    ]
    template = (
        tmp_path / "templateflow/tpl-fsaverage/tpl-fsaverage_hemi-L_den-1k_midthickness.surf.gii"
    )
    write_mesh(template, LEFT.vertices, LEFT.faces)
    assert "TemplateFlow's fsaverage 1k" in read(paths).space.describe()
    template.write_bytes(b"")
    assert read(paths).space.graph() is None
    for who, scale in (("a", 1), ("b", 2)):
        path = tmp_path / f"sub-{who}/anat/sub-{who}_{name}_midthickness.surf.gii"
        write_mesh(path, scale * LEFT.vertices, LEFT.faces)
    space = read(paths).space
    assert "mean of 2 participants" in space.describe()
    assert_allclose(space.areas, 2.5 * LEFT.areas, rtol=1e-4)


@pytest.mark.parametrize(("name", "found"), [("lh.x", True), ("hemi-L_space-onavg_x", False)])
def test_fsaverage5_is_not_taken_for_another_space(tmp_path, rng, name, found):
    space = read([save(tmp_path / f"{name}.gii", *rng.random((2, 10242)))]).space
    assert ("fsaverage5" in space.describe()) == found


def test_grayordinates_have_a_cortex_and_a_subcortex(tmp_path, rng, meshes):
    folder = OutputFolder(tmp_path)
    paths = [folder.write_map(GRAY, rng.random(GRAY.n_features), "effect", sub=n) for n in "ab"]
    assert nib.load(paths[0]).header.get_axis(1) == GRAY.axis
    space = read(paths, surfaces=meshes).space
    assert [part.kind for part in space.graph().parts] == ["mesh", "volume"]
    assert space.extent(space.is_voxel) == (64 * GRAY.axis.volume_mask.sum(), "mm³")
    assert space.locate(space.n_features - 1)["label"].endswith("mm in the right thalamus")
    assert space.locate(0)["label"] == "vertex 0 of the left hemisphere"
    assert read(paths).space.restrict(space.is_voxel).graph().n_features == space.is_voxel.sum()


def test_smoothing_stays_within_each_structure(rng):
    levels = np.unique(GRAY.axis.name, return_inverse=True)[1]
    noise = rng.normal(size=GRAY.n_features)
    constant, smoothed = GRAY.smooth(np.array([levels, noise]), 20)
    assert_allclose(constant, levels, atol=1e-5)
    assert all(smoothed[levels == level].std() < 0.6 for level in range(4))


def test_the_views_show_the_side_that_they_name():
    features, _, titles = cortex_views(CORTEX)
    places = np.vstack([LEFT.vertices, RIGHT.vertices])[CORTEX.mask]
    assert titles == ["L, lateral", "L, medial", "R, medial", "R, lateral"]
    views = np.split(features, 4, axis=1)
    x = [np.median(places[view[view >= 0], 0]) for view in views]
    assert x[0] < -35 < x[1] < 0 < x[2] < 35 < x[3]
    rows, columns = np.nonzero(views[0] >= 0)
    _, y, z = places[views[0][rows, columns]].T
    assert np.corrcoef(columns, -y)[0, 1] > 0.95  # the nose points left
    assert np.corrcoef(rows, z)[0, 1] > 0.95
