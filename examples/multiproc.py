"""Spread the stability analysis over worker processes."""

from nipype_power.execution import run_workflow
from nipype_power.simulate import simulate_study
from nipype_power.workflows import init_stability_wf


def main() -> None:
    study = simulate_study("study", n_participants=60, voxel_mm=12)
    # The number of blocks changes the time, never the result.
    workflow = init_stability_wf(n_blocks=2)
    workflow.inputs.inputnode.in_files = study.images
    workflow.inputs.inputnode.participants_file = study.participants_file
    workflow.inputs.inputnode.behavior = "memory"
    print(run_workflow(workflow, "results", plugin="MultiProc", nprocs=2, mem_gb=4))


# Workers may import this file, and must not start the analysis again.
if __name__ == "__main__":
    main()
