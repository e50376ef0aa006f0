"""The PLS workflow."""

from nipype import Workflow

from nipype_power.interfaces import BehaviorPLS
from nipype_power.options import BehaviorPLSOptions, RunOptions
from nipype_power.workflows.wiring import make_node, single_node_workflow


def init_pls_wf(
    *,
    options: BehaviorPLSOptions | None = None,
    seed: int = RunOptions.seed,
    omp_nthreads: int = 1,
    name: str = "pls_wf",
) -> Workflow:
    """Build a workflow that runs partial least squares.

    The ``inputnode`` has the files and columns of `BehaviorPLS`, and the
    ``outputnode`` all its outputs.

    Parameters
    ----------
    options : BehaviorPLSOptions, optional
    seed : int
    omp_nthreads : int
        Threads of the node.
    name : str
    """
    node = make_node(BehaviorPLS, "pls", options, seed=seed, omp_nthreads=omp_nthreads)
    return single_node_workflow(node, BehaviorPLSOptions, name)
