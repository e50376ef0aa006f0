"""A task study: a voxelwise contrast, task PLS, and whether the contrast replicates.

Copy this file and replace the simulated study with your own files and columns.
"""

from nipype_power.execution import run_workflow
from nipype_power.options import ContrastOptions, StabilityOptions, TaskPLSOptions
from nipype_power.simulate import simulate_task
from nipype_power.workflows import init_pls_wf, init_regression_wf, init_stability_wf


def main() -> None:
    study = simulate_task("study", n_participants=32)
    data = {
        "in_files": study.images,
        "condition": "contrast",  # the entity in sub-001_contrast-easy_statmap.nii.gz
        "participants_file": study.participants_file,
        "group": "group",
        "mask_file": study.mask_file,
    }
    load = {"contrasts": ["hard - easy"]}
    curves = StabilityOptions(sizes=(10, 16), n_partitions=4)
    analyses = {
        "contrast": (init_regression_wf(options=ContrastOptions()), load),
        "pls": (init_pls_wf(options=TaskPLSOptions()), {}),
        "stability": (init_stability_wf(options=curves), load | {"behavior": "accuracy"}),
    }
    for name, (workflow, inputs) in analyses.items():
        workflow.inputs.inputnode.trait_set(**data, **inputs)
        print(run_workflow(workflow, f"results/{name}", work_dir="work"))


if __name__ == "__main__":
    main()
