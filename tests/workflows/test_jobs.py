"""Splitting an analysis into jobs changes no result, and leaves no resample to the last node."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nipype_power.errors import InputError
from nipype_power.execution import run_workflow
from nipype_power.methods.glm_null import RelabelingTest
from nipype_power.methods.group_contrast import group_contrast
from nipype_power.methods.jobs import Job
from nipype_power.methods.pls import behavior_pls, multiblock_pls, task_pls
from nipype_power.methods.regression import regress
from nipype_power.methods.resampling import sign_flips
from nipype_power.options import BehaviorPLSOptions, RegressionOptions
from nipype_power.options.power import PowerOptions
from nipype_power.workflows import init_pls_wf, init_power_wf, init_regression_wf
from nipype_power.workflows.wiring import set_inputs

RNG = np.random.default_rng(0)
MASK = np.ones((4, 4, 3), dtype=bool)
BRAIN, SCORES = RNG.normal(size=(36, MASK.size)).astype(np.float32), RNG.normal(size=(36, 2))
CELLS = {"participants": np.arange(36) // 3, "conditions": np.arange(36) % 3}
PLS = {"n_bootstraps": 300, "n_splits": 20}
METHODS = {
    "regress": partial(regress, BRAIN, SCORES[:, 0], confounds=SCORES[:, 1], mask=MASK),
    "tfce": partial(group_contrast, BRAIN, mask=MASK, inference="tfce"),
    "behavior": partial(behavior_pls, BRAIN, SCORES, **PLS),
    "task": partial(task_pls, BRAIN, **CELLS, **PLS),
    "multiblock": partial(multiblock_pls, BRAIN, SCORES[:, 0], **CELLS, n_bootstraps=300),
}


class LastJob(Job):
    def map(self, function, blocks, *progress):
        return super().map(lambda block: pytest.fail("A block was left over."), blocks)


def numbers_of(result):
    if hasattr(result, "null_max_r"):
        return [result.null_max_r, result.p_corrected, result.clusters.p_mass]
    arrays = (value for value in vars(result).values() if isinstance(value, np.ndarray))
    return [*arrays, *result.split_half]


@pytest.mark.parametrize("n_jobs", [1, 2, 7])
@pytest.mark.parametrize("name", METHODS)
def test_jobs_give_the_numbers_of_one_run(name, n_jobs):
    method, done = partial(METHODS[name], n_permutations=600), {}
    for number in range(n_jobs):
        method(job=(job := Job(number, n_jobs)))
        assert not job.done.keys() & done.keys()
        done |= job.done
    split = method(job=LastJob(done=done))
    for own, whole in zip(numbers_of(split), numbers_of(method()), strict=True):
        assert_array_equal(own, whole)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("builder", "options"),
    [
        (init_regression_wf, RegressionOptions(inference="tfce")),
        (init_pls_wf, BehaviorPLSOptions()),
        (init_power_wf, PowerOptions(inference="cluster", n_studies=40, sizes=(20,))),
    ],
)
def test_split_workflows_write_the_same_files(builder, options, study, tmp_path):
    data = {"in_files": study.images, "participants_file": study.participants_file}
    written = []
    for n_blocks in (1, 3):
        workflow = builder(options=options, n_blocks=n_blocks)
        assert ("blocks" in workflow.list_node_names()) == (n_blocks > 1)
        set_inputs(workflow, data | {"behavior": "memory"})
        run_workflow(workflow, out := tmp_path / f"out{n_blocks}")
        files = [*out.glob("*.nii.gz"), *out.glob("*.tsv"), Path(out, "results.json")]
        written.append({path.name: path.read_bytes() for path in files})
    assert len(written[0]) > 2
    assert written[0] == written[1]


def test_the_blocks_of_draws_are_all_the_draws():
    draws = sign_flips(np.arange(20), 600, seed=0)
    assert_array_equal(np.vstack([block.all() for block in draws.split()]), draws.all())


@pytest.mark.slow
def test_a_split_workflow_computes_each_block_once(study_inputs, tmp_path, monkeypatch):
    folders, null = [], RelabelingTest.null

    def recorded(test, blocks):
        folders.append(Path.cwd().name)
        return null(test, blocks)

    monkeypatch.setattr(RelabelingTest, "null", recorded)
    run_workflow(set_inputs(init_regression_wf(n_blocks=2), study_inputs), tmp_path / "out")
    assert sorted(folders) == ["_blocks0", "_blocks0", "_blocks1", "_blocks1"]


@pytest.mark.slow
def test_a_null_from_other_settings_is_refused(study, tmp_path):
    workflow = init_regression_wf(n_blocks=2)
    data = {"in_files": study.images, "participants_file": study.participants_file}
    set_inputs(workflow, data | {"behavior": "memory"})
    workflow.get_node("regression").inputs.tail = "positive"
    with pytest.raises(InputError, match="another tail"):
        run_workflow(workflow, tmp_path / "out")
