"""The PLS workflow."""

from nipype import Workflow

from nipype_power.interfaces import BehaviorPLS, MultiblockPLS, TaskPLS
from nipype_power.methods.resampling import DRAWS_PER_BLOCK
from nipype_power.options import (
    BehaviorPLSOptions,
    MultiblockPLSOptions,
    RunOptions,
    TaskPLSOptions,
)
from nipype_power.workflows.fields import with_fields
from nipype_power.workflows.wiring import make_node, single_node_workflow

_INTERFACES = {
    BehaviorPLSOptions: BehaviorPLS,
    TaskPLSOptions: TaskPLS,
    MultiblockPLSOptions: MultiblockPLS,
}


@with_fields(BehaviorPLS, TaskPLS, MultiblockPLS)
def init_pls_wf(
    *,
    options: BehaviorPLSOptions | TaskPLSOptions | MultiblockPLSOptions | None = None,
    n_blocks: int = 1,
    seed: int = RunOptions.seed,
    omp_nthreads: int = 1,
    name: str = "pls_wf",
) -> Workflow:
    """Build a workflow that runs partial least squares.

    The ``inputnode`` has the files and columns of the node, and the ``outputnode`` all its outputs.

    Parameters
    ----------
    options : BehaviorPLSOptions, TaskPLSOptions or MultiblockPLSOptions, optional
        Their class chooses the node: `BehaviorPLS`, the default, `TaskPLS` or `MultiblockPLS`.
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
    options = options or BehaviorPLSOptions()
    node = make_node(
        _INTERFACES[type(options)], "pls", options, seed=seed, omp_nthreads=omp_nthreads
    )
    most = (options.n_permutations + options.n_bootstraps) // DRAWS_PER_BLOCK
    return single_node_workflow(node, type(options), name, min(n_blocks, most))
