import gc
import inspect

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.surface import SurfaceImage
from numpy.testing import assert_allclose, assert_array_equal

import nipype_power
from benchmarks.cases import command_line
from benchmarks.in_memory import keywords_for
from nipype_power.cli import main
from nipype_power.errors import InputError
from nipype_power.io.tables.matrices import read_numbers
from nipype_power.methods.regression import regress
from nipype_power.notebook.command import Command
from nipype_power.notebook.staging import Stage
from nipype_power.options.naming import with_traits

QUICK = {"behavior": "memory", "n_permutations": 20}


@pytest.fixture
def table(study):
    return pd.read_csv(study.participants_file, sep="\t")


@pytest.fixture
def anonymous(study):
    return [nib.Nifti1Image(x.get_fdata(dtype="f4"), x.affine) for x in map(nib.load, study.images)]


def test_objects_equal_the_command_and_are_saved(command, study, table, anonymous, tmp_path):
    flags = ["--participants", study.participants_file, "--mask", study.mask_file]
    flags += [
        "--behavior",
        "memory",
        "--n-permutations",
        20,
        "--confounds",
        "age",
        "--site",
        "site",
    ]
    done = command("regress", "--images", *study.images, *flags, "--no-curved-confounds")
    result = nipype_power.regress(
        dict(zip(table["participant_id"], anonymous, strict=True)),
        table.sort_values("memory").set_index("participant_id"),
        **QUICK,
        confounds=["age"],
        site="site",
        mask=nib.load(study.mask_file),
        curved_confounds=False,
    )
    assert result.answer.splitlines() == done.results["answer"]
    assert "&lt;html" in result._repr_html_()
    assert main(["verify", str(result.save(tmp_path / "saved").parent)]) == 0
    for name in ("findings.tsv", "contrast-memory_stat-pfwe_statmap.nii.gz"):
        assert (tmp_path / "saved" / name).read_bytes() == (done.folder / name).read_bytes()
    assert list(result.tables["findings"])[:2] == ["contrast", "finding"]
    t, folder = result.maps["t"], result.folder
    del result
    gc.collect()
    assert not folder.exists()
    known = nib.load(done.folder / "contrast-memory_stat-t_statmap.nii.gz")
    assert_array_equal(t.get_fdata(), known.get_fdata())


@pytest.mark.slow
@pytest.mark.parametrize("case", ["pls", "stability", "budget", "reliability", "similarity"])
def test_data_in_memory_give_the_commands_answer(case, command, tmp_path):
    arguments = command_line(case, tmp_path, tiny=True)
    for path in tmp_path.rglob("*_outliers.tsv"):  # only a path leads to the files beside it
        path.unlink()
    result = getattr(nipype_power, arguments[0])(
        **keywords_for([*arguments, "-o", str(tmp_path / "notebook")])
    )
    done = command(*arguments)
    assert result.answer.splitlines() == done.results["answer"]
    assert len(result.tables) + len(result.maps) > 0


def test_features_are_aligned_by_index_or_taken_in_order(rng):
    ids = [f"p{number}" for number in range(15)]
    brain = pd.DataFrame(rng.normal(size=(15, 3)), ids, ["left", "right", "middle"])
    scores = pd.DataFrame(rng.normal(size=(15, 2)), ids, ["memory", "speed"])
    known = regress(brain.to_numpy(), scores["memory"].to_numpy()).t
    by_index = nipype_power.regress(brain, scores.sort_values("memory"), behavior=scores.columns)
    assert by_index.maps["memory_t"]["feature"].tolist() == list(brain)
    assert_allclose(by_index.maps["memory_t"]["t"], known, rtol=1e-4)
    with pytest.raises(KeyError, match=r"memory_t.*speed_t"):
        by_index.maps["t"]
    in_order = nipype_power.regress(brain.to_numpy(), scores.reset_index(drop=True), **QUICK)
    assert_allclose(in_order.maps["t"]["t"], known, rtol=1e-4)


def test_mistakes_name_the_keyword(study, table, anonymous):
    with pytest.raises(InputError, match="reordered"):
        nipype_power.regress(anonymous, table.sort_values("memory"), **QUICK)
    with pytest.raises(InputError, match="`maps` takes no mapping"):
        nipype_power.similarity({"first": anonymous[0], "second": anonymous[1]})
    with pytest.raises(InputError, match="where its voxels lie"):
        nipype_power.regress(study.images, table, mask=study.space.mask, **QUICK)
    with pytest.raises(TypeError, match="Did you mean 'confounds'"):
        nipype_power.regress(study.images, table, confound="age")
    with pytest.raises(InputError, match="`n_permutations` must be"):
        nipype_power.regress(study.images, table, behavior="memory", n_permutations=-1)
    with pytest.raises(InputError, match="pass `allow_missing_images`"):
        nipype_power.regress(study.images[1:], table, **QUICK)


def test_images_are_staged_without_rounding(tmp_path, rng):
    values = rng.normal(size=(3, 3, 3))
    header = nib.Nifti1Header()
    header.set_data_dtype(np.int16)
    image = nib.Nifti1Image(values, np.eye(4), header)
    (path,) = Stage(tmp_path).with_paths({"mask": image}, ["mask"])["mask"]
    assert_array_equal(nib.load(path).get_fdata(), values)


@pytest.mark.parametrize("dtype", ["float32", "Float32", "int64"])
def test_features_are_staged_with_their_names_and_in_full(dtype, tmp_path, rng):
    values = (1000 * rng.normal(size=(4, 3))).astype(dtype.lower())
    table = pd.DataFrame(values, ["a", "b", "c", "d"], ["x", "-y", 7]).astype(dtype)
    (path,) = Stage(tmp_path).with_paths({"images": table}, ["images"])["images"]
    found = read_numbers(path)
    assert (found.row_names, found.column_names) == (tuple("abcd"), ("x", "-y", "feature7"))
    assert_array_equal(found.values.astype(values.dtype), values)


def test_whole_numbers_are_staged_as_such(tmp_path):
    """The readers take a lone zero for a value only in an image of integers."""
    image = nib.Nifti1Image(np.arange(27, dtype=np.int16).reshape(3, 3, 3), np.eye(4))
    (path,) = Stage(tmp_path).with_paths({"mask": image}, ["mask"])["mask"]
    assert nib.load(path).get_data_dtype() == np.int16
    assert_array_equal(nib.load(path).dataobj, image.dataobj)


def test_nilearns_surface_images_give_both_hemispheres(rng):
    from nilearn.datasets import load_fsaverage

    values = rng.normal(size=(2, 10242, 8)).astype("f4")
    image = SurfaceImage(load_fsaverage()["pial"], {"left": values[0], "right": values[1]})
    result = nipype_power.regress(image, contrast="mean", n_permutations=0)
    assert_allclose(result.maps["R_mean_effect"].agg_data(), values[1].mean(axis=1), atol=1e-5)

    ids = [f"p{number}" for number in range(8)]
    each = {
        name: SurfaceImage(image.mesh, {"left": left, "right": right})
        for name, (left, right) in zip(ids, values.transpose(2, 0, 1), strict=True)
    }
    score = pd.Series(rng.normal(size=8), ids, name="score")
    result = nipype_power.regress(each, score.sort_values(), behavior="score", n_permutations=0)
    slopes = np.polyfit(score, values[1].T, 1)[0]
    assert_allclose(result.maps["R_score_effect"].agg_data(), slopes, atol=1e-5)


@pytest.mark.parametrize("name", sorted(set(nipype_power.__all__) - {"Result"}))
def test_each_function_shows_its_commands_keywords(name):
    function = getattr(nipype_power, name)
    assert inspect.signature(function).parameters["plugin"].default == "Linear"
    command = Command(name, positional="data")
    for keyword, action in command.actions.items():
        if action.option_strings:
            assert with_traits(f"--{keyword.replace('_', '-')}", command.actions) == f"`{keyword}`"
    assert all(
        f"\n{keyword}" in function.__doc__ for keyword in inspect.signature(function).parameters
    )
