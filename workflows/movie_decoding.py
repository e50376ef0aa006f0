"""A repeated movie: what smoothing and how many voxels decode it, and where in the brain.

Copy this file and replace the simulated study with your own files. For a task, add
``events_files`` and leave out the control runs.
"""

from nipype_power.execution import run_workflow
from nipype_power.options import DecodingOptions, SampleOptions, SearchlightOptions
from nipype_power.simulate import simulate_movie
from nipype_power.workflows import init_decoding_wf, init_searchlight_wf


def main() -> None:
    study = simulate_movie("movie", n_participants=2, n_runs=6, n_volumes=40, voxel_mm=14)
    data = {
        "bold_files": study.bold_files,
        "confounds_files": study.confounds_files + study.control_confounds_files,
        "mask_file": study.mask_file,
    }
    cleaning = SampleOptions(nuisance=("motion",))
    decoding = init_decoding_wf(
        options=DecodingOptions(sweep_fwhm=(20, 40), sweep_voxels=(128,)), sample_options=cleaning
    )
    decoding.inputs.inputnode.control_bold_files = study.control_files
    searchlight = init_searchlight_wf(
        options=SearchlightOptions(classifier="pooled-gnb", tolerance=1, n_permutations=19),
        sample_options=cleaning,
        n_blocks=2,
    )
    for name, workflow in {"decoding": decoding, "searchlight": searchlight}.items():
        workflow.inputs.inputnode.trait_set(**data)
        print(run_workflow(workflow, f"results/{name}", work_dir="work", plugin="MultiProc"))


if __name__ == "__main__":
    main()
