"""A brain-behavior study: the regression map, PLS, and whether the map replicates.

Copy this file and replace the simulated study with your own files and columns.
"""

from nipype_power.execution import run_workflow
from nipype_power.options import StabilityOptions
from nipype_power.simulate import simulate_study
from nipype_power.workflows import init_pls_wf, init_regression_wf, init_stability_wf


def main() -> None:
    study = simulate_study("study", n_participants=80, voxel_mm=8)
    data = {
        "in_files": study.images,
        "participants_file": study.participants_file,
        "mask_file": study.mask_file,
        "behavior": ["memory"],
        "confounds": ["age", "sex"],
        "site": "site",
    }
    analyses = {
        "regression": init_regression_wf(),
        "pls": init_pls_wf(),
        "stability": init_stability_wf(options=StabilityOptions(sizes=(20, 30, 40)), n_blocks=2),
    }
    for name, workflow in analyses.items():
        workflow.inputs.inputnode.trait_set(**data)
        print(run_workflow(workflow, f"results/{name}", work_dir="work", plugin="MultiProc"))


if __name__ == "__main__":
    main()
