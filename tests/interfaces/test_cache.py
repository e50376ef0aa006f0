"""Changes that Nipype's own cache overlooks, in a user's workflow with the default settings."""

import os
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from nipype import MapNode, Node, Workflow
from nipype.interfaces.base import Directory, TraitedSpec, traits

from nipype_power import interfaces
from nipype_power.errors import InputError
from nipype_power.interfaces import MapSimilarity, specs
from nipype_power.interfaces.base import Step
from nipype_power.interfaces.specs import NodeInputSpec
from nipype_power.workflows.wiring import make_node
from tests.interfaces.test_contract import NODES, overwrite_in_disguise


class _ProbeInputSpec(NodeInputSpec):
    value = traits.Any()


class _ProbeOutputSpec(TraitedSpec):
    value = traits.Str()


class Probe(Step):
    """Does nothing, with any input."""

    input_spec = _ProbeInputSpec
    output_spec = _ProbeOutputSpec

    def _work(self, folder):
        self._results["value"] = str(folder.path / "written")
        Path(self._results["value"]).write_text("whole")


@pytest.fixture(params=["Node", "MapNode"])
def runs(request, tmp_path, monkeypatch):
    """Run a probe in a workflow, and tell whether it did its work anew."""
    calls, work = [], Probe._work
    monkeypatch.setattr(Probe, "_work", lambda *given: calls.append(work(*given)))

    def run(value, *, ours=False, **inputs):
        interface, before = Probe(value=value, **inputs), len(calls)
        mapped = ["seed"] if request.param == "MapNode" else []
        if ours:
            node = make_node(Probe, "probe", seed=0, iterfield=mapped, value=value)
        else:
            node = MapNode(interface, mapped, "probe") if mapped else Node(interface, "probe")
        workflow = Workflow(name="host", base_dir=tmp_path)
        workflow.add_nodes([node])
        workflow.run()
        return len(calls) > before

    return run


@pytest.fixture
def twins(tmp_path):
    """Two files of equal size and modification time."""
    paths = [tmp_path / "sub-01.nii", tmp_path / "sub-02.nii"]
    for path in paths:
        path.write_text(path.name)
        os.utime(path, (0, 0))
    return paths


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (1e-11, 1e-12),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
        (np.zeros(5000), np.eye(1, 5000, 2500)[0]),
    ],
    ids=["small float", "order of keys", "middle of an array"],
)
def test_values(runs, first, second):
    assert [runs(first), runs(first), runs(second)] == [True, False, True]


def test_renamed_swapped_and_touched_files(runs, twins):
    names = list(map(str, twins))
    assert runs(names)
    twins[0].touch()
    assert not runs(names, num_threads=2)
    assert runs(names[::-1])
    assert runs([names[1], shutil.copy2(names[0], names[0].replace("01.", "99."))])


@pytest.mark.parametrize(
    ("given", "edited"),
    [
        ("a.nii", "a.nii"),
        ("a.hdr", "a.img"),
        ("a.img", "a.hdr"),
        ("a.img.gz", "a.mat"),
        ("a+tlrc.HEAD", "a+tlrc.BRIK.gz"),
        ("a+tlrc.BRIK", "a+tlrc.HEAD"),
        ("a_bold.nii.gz", "a_bold.json"),
    ],
)
def test_an_edit_that_keeps_size_and_time(runs, tmp_path, given, edited):
    for name in (given, edited):
        (tmp_path / name).write_text("old")
    value = {"a Path in a dict": tmp_path / given}
    assert [runs(value), runs(value)] == [True, False]
    overwrite_in_disguise(tmp_path / edited, b"new")
    assert runs(value)


def test_new_code_or_libraries(runs, monkeypatch):
    assert [runs(1), runs(1, package_version="next"), runs(1)] == [True] * 3
    monkeypatch.setattr(specs, "code_digest", lambda: "edited")
    assert [runs(1), runs(1)] == [True, False]
    monkeypatch.setattr(specs, "software_versions", lambda: {"nilearn": "next"})
    assert runs(1)


@pytest.mark.parametrize("name", ["written", "result_*probe*.pklz"])
def test_our_builders_nodes_notice_damage_to_their_work_folder(runs, tmp_path, name):
    assert [runs(1, ours=True), runs(1, ours=True)] == [True, False]
    path = max(tmp_path.rglob(name), key=lambda path: len(path.parts))
    path.write_bytes(path.read_bytes()[:3])
    assert runs(1, ours=True)
    path.unlink()
    assert [runs(1, ours=True), runs(1, ours=True)] == [True, False]


def test_an_input_that_changes_during_the_work_is_refused(twins, tmp_path, monkeypatch):
    monkeypatch.setattr(Probe, "_work", lambda *_: twins[0].write_text("other"))
    with pytest.raises(InputError, match=r"sub-01\.nii changed while it was analyzed"):
        Probe(value=twins).run(cwd=tmp_path)


def test_no_node_takes_a_folder_whose_content_would_go_unhashed():
    for name in NODES:
        for _, trait in getattr(interfaces, name).input_spec().items():
            kinds = [trait.trait_type, *(inner.trait_type for inner in trait.inner_traits)]
            assert not any(isinstance(kind, Directory) for kind in kinds)


def test_an_image_named_in_the_table_is_hashed(command, study, tmp_path):
    data = shutil.copytree(study.mask_file.parent, tmp_path / "data")
    header, *rows = (data / "participants.tsv").read_text().splitlines()
    named = [f"{row}\t{image.name}" for row, image in zip(rows, study.images, strict=True)]
    (table := data / "named.tsv").write_text("\n".join([f"{header}\timage", *named]))
    flags = ["--participants", table, "--image-column", "image", "--behavior", "memory"]
    before = command("regress", *flags, "--n-permutations", 0).results
    shutil.copy(study.images[0], data / study.images[1].name)
    assert command("regress", *flags, "--n-permutations", 0).results != before


def test_an_edited_analyze_image_gives_a_new_result(study, tmp_path):
    paths = [tmp_path / "a.hdr", tmp_path / "b.hdr"]
    for path in paths:
        nib.save(nib.AnalyzeImage.from_image(nib.load(study.images[0])), path)

    def pearson():
        node = Node(MapSimilarity(in_files=paths), name="node", base_dir=tmp_path)
        return node.run().outputs.pearson

    assert pearson() == pytest.approx(1)
    values = tmp_path / "b.img"
    overwrite_in_disguise(values, (-np.fromfile(values, np.float32)).tobytes())
    assert pearson() == pytest.approx(-1)
