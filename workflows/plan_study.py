"""Plan a study from a pilot, and check the plan against the smallest effect of interest.

Copy this file and replace the simulated pilot with your own files.
"""

from nipype_power.execution import run_workflow
from nipype_power.options import PowerOptions
from nipype_power.simulate import simulate_pilot
from nipype_power.workflows import init_power_wf


def main() -> None:
    pilot = simulate_pilot("pilot")
    options = PowerOptions(target_power=0.9, sizes=(25, 50), dropout=0.1)
    starts = {
        "from_pilot": {"in_files": pilot.images, "regions_file": pilot.regions_file},
        "from_effect": {"effect_size": 0.5, "fwhm_mm": [12], "noise": "long-tailed"},
    }
    for name, inputs in starts.items():
        workflow = init_power_wf(options=options, name=name)
        workflow.inputs.inputnode.trait_set(mask_file=pilot.mask_file, **inputs)
        print(run_workflow(workflow, f"results/{name}", work_dir="work"))


if __name__ == "__main__":
    main()
