import shutil

import nibabel as nib
import pytest
from nipype import Function, Node, Workflow

from nipype_power.errors import InputError
from nipype_power.interfaces import MapSimilarity, PenetrationMap
from nipype_power.interfaces.memory import PYTHON_GB
from nipype_power.io.sizes import data_gb
from nipype_power.workflows.wiring import make_node


def first(files, n):
    return files[:n]


def test_memory_follows_inputs_that_arrive_during_the_run(study, tmp_path):
    """Also when the work folder holds the results of other inputs."""
    reserved = {}

    def note(node, status):
        reserved[node.name] = node.mem_gb

    for n in (2, 4):
        source = Node(Function(function=first), name="source")
        source.inputs.trait_set(files=list(map(str, study.images)), n=n)
        counts = make_node(PenetrationMap, "counts", seed=0)
        workflow = Workflow(name="host", base_dir=tmp_path)
        workflow.config["execution"]["poll_sleep_duration"] = 0.05
        workflow.connect(source, "out", counts, "in_files")
        assert counts.mem_gb == PYTHON_GB
        workflow.run("MultiProc", {"n_procs": 1, "status_callback": note})
        assert (
            reserved["counts"] == PenetrationMap(in_files=study.images[:n]).memory_gb() > PYTHON_GB
        )


def test_each_item_of_a_map_node_has_its_own_estimate(study, tmp_path):
    node = make_node(MapSimilarity, "pairs", seed=0, iterfield=["in_files"])
    node.base_dir, node.config = tmp_path, {"execution": {"create_report": False}}
    node.inputs.in_files = [study.images[:2], study.images[:6]]
    small, large = (item.mem_gb - PYTHON_GB for item in node.get_subnodes())
    alone = [MapSimilarity(in_files=files).working_gb() for files in node.inputs.in_files]
    assert [small, large] == pytest.approx(alone)
    assert small < large
    assert node.mem_gb_runtime == pytest.approx(PYTHON_GB + large)


def test_a_node_refuses_more_than_the_machine_has(study, monkeypatch, tmp_path):
    monkeypatch.setattr(MapSimilarity, "working_gb", lambda self: 1e6)
    with pytest.raises(InputError, match=r"MapSimilarity needs about 1,000,000\.50 GB"):
        MapSimilarity(in_files=study.images).run(cwd=tmp_path)


def test_the_size_of_many_files_misses_no_large_one(study, tmp_path):
    large = tmp_path / "4d.nii.gz"
    nib.concat_images(study.images).to_filename(large)
    one = data_gb(study.images[:1])
    assert data_gb(study.images * 25) == pytest.approx(1000 * one)
    assert 1040 * one <= data_gb([*study.images * 25, large]) <= 1300 * one


def test_named_items_keep_their_results_when_others_come_and_go(study, tmp_path):
    def run(numbers):
        node = make_node(PenetrationMap, "counts", seed=0, iterfield=["mask_file"])
        node.base_dir, node.named_by = tmp_path, "mask_file"
        node.inputs.in_files = study.images[:2]
        node.inputs.mask_file = [
            shutil.copy(study.mask_file, tmp_path / f"{n}.nii.gz") for n in numbers
        ]
        return [runtime.startTime for runtime in node.run().runtime]

    assert run([1, 2])[1] == run([2])[0]
    assert len(list(tmp_path.glob("counts/items/*"))) == 1
