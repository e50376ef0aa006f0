"""From a fMRIPrep folder to the stability of a brain-behavior map, controlling for head motion.

Copy this file and replace the simulated folder, the contrast and the columns with your own.
"""

from nipype_power.execution import run_workflow
from nipype_power.io.bids import Dataset, Selection, find_bold
from nipype_power.options import FirstLevelOptions, MotionOptions
from nipype_power.simulate import simulate_fmriprep
from nipype_power.workflows import init_derivatives_wf, init_first_level_wf, init_stability_wf


def main() -> None:
    dataset = Dataset(simulate_fmriprep("fmriprep", n_participants=24, voxel_mm=14).folder)
    scans = find_bold(dataset, Selection(entities={"task": ["faces"]}))
    ids = [scan.participant for scan in scans]
    confounds_files = [scan.confounds_file for scan in scans]

    options = FirstLevelOptions(smoothing_fwhm=8, nuisance=("motion", "wm_csf"))
    workflow = init_derivatives_wf(
        init_stability_wf(),
        init_first_level_wf(options=options),
        {"effect_maps": "in_files", "participant_ids": "participant_ids"},
        options=MotionOptions(max_mean_fd=0.5),
    )
    workflow.inputs.inputnode.trait_set(
        # The first level
        in_files=[scan.path for scan in scans],
        events_files=[scan.events_file for scan in scans],
        mask_files=[scan.mask_file for scan in scans],
        confounds_files=confounds_files,
        contrasts="face - house",
        # One row for each participant
        scan_participants=ids,
        motion_files=confounds_files,
        table_files=dataset.tables(),
        columns=["memory", "age"],
        # The analysis
        behavior="memory",
        confounds=["age", "mean_fd"],
    )
    print(run_workflow(workflow, "results/stability", work_dir="work", plugin="MultiProc"))


if __name__ == "__main__":
    main()
