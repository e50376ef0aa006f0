"""The regression workflow."""

from nipype import Workflow

from nipype_power.interfaces import BrainBehaviorRegression, GroupContrast
from nipype_power.methods.resampling import DRAWS_PER_BLOCK
from nipype_power.options import ContrastOptions, RegressionOptions, RunOptions
from nipype_power.workflows.fields import with_fields
from nipype_power.workflows.wiring import make_node, single_node_workflow


@with_fields(BrainBehaviorRegression, GroupContrast)
def init_regression_wf(
    *,
    options: RegressionOptions | None = None,
    n_blocks: int = 1,
    seed: int = RunOptions.seed,
    omp_nthreads: int = 1,
    name: str = "regression_wf",
) -> Workflow:
    """Build a workflow that regresses every voxel on behavior, or tests contrasts.

    The ``inputnode`` has the files and columns of `BrainBehaviorRegression`, and the
    ``outputnode`` all its outputs.

    Parameters
    ----------
    options : RegressionOptions or ContrastOptions, optional
        With the second, the node is `GroupContrast`.
    n_blocks : int
        Jobs to split the resamples into, for MultiProc or SLURM. Each gets 250 or more. It changes
        no result.
    seed : int
        Seed of all random draws.
    omp_nthreads : int
        Threads of each job.
    name : str
        The workflow's name, and that of its folder in the work directory.
    """
    options = options or RegressionOptions()
    interface = GroupContrast if isinstance(options, ContrastOptions) else BrainBehaviorRegression
    node = make_node(interface, "regression", options, seed=seed, omp_nthreads=omp_nthreads)
    most = (options.n_permutations) // DRAWS_PER_BLOCK
    return single_node_workflow(node, type(options), name, min(n_blocks, most))
