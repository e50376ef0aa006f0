"""The regression workflow."""

from nipype import Workflow

from nipype_power.interfaces import BrainBehaviorRegression
from nipype_power.options import RegressionOptions, RunOptions
from nipype_power.workflows.wiring import make_node, single_node_workflow


def init_regression_wf(
    *,
    options: RegressionOptions | None = None,
    seed: int = RunOptions.seed,
    omp_nthreads: int = 1,
    name: str = "regression_wf",
) -> Workflow:
    """Build a workflow that regresses every voxel on behavior.

    The ``inputnode`` has the files and columns of `BrainBehaviorRegression`, and the
    ``outputnode`` all its outputs.

    Parameters
    ----------
    options : RegressionOptions, optional
    seed : int
    omp_nthreads : int
        Threads of the node.
    name : str
    """
    node = make_node(
        BrainBehaviorRegression, "regression", options, seed=seed, omp_nthreads=omp_nthreads
    )
    return single_node_workflow(node, RegressionOptions, name)
