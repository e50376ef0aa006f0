"""Run a workflow of your own as SLURM jobs, from a folder that the compute nodes can see.

Arguments go to sbatch: python slurm.py --partition=short --account=lab
"""

import shlex
import sys

from nipype import Workflow

from nipype_power.execution import SLURMPlugin
from nipype_power.simulate import simulate_study
from nipype_power.workflows import init_regression_wf

study = simulate_study("study", n_participants=60, voxel_mm=12)

# The job asks for two CPUs, and for the memory that these images need.
regression = init_regression_wf(omp_nthreads=2)
regression.inputs.inputnode.in_files = study.images
regression.inputs.inputnode.participants_file = study.participants_file
regression.inputs.inputnode.behavior = "memory"

workflow = Workflow(name="my_study", base_dir="work")
workflow.add_nodes([regression])
(node,) = workflow.run(SLURMPlugin({"sbatch_args": shlex.join(["--time=10", *sys.argv[1:]])}))
print(node.result.outputs.report_file)
