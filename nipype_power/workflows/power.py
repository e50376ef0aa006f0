"""The power workflow."""

from nipype import Workflow

from nipype_power.interfaces.power import RFTPower
from nipype_power.options import RunOptions
from nipype_power.options.power import PowerOptions
from nipype_power.workflows.wiring import make_node, single_node_workflow


def init_power_wf(
    *,
    options: PowerOptions | None = None,
    seed: int = RunOptions.seed,
    omp_nthreads: int = 1,
    name: str = "power_wf",
) -> Workflow:
    """Build a workflow that maps power and sample size.

    The ``inputnode`` has what `RFTPower` starts from: ``in_files``, or ``stat_map`` or
    ``effect_size`` with ``fwhm_mm``, and the masks and columns. The ``outputnode`` has all its
    outputs.

    Parameters
    ----------
    options : PowerOptions, optional
    seed : int
    omp_nthreads : int
        Threads of the node.
    name : str
    """
    node = make_node(RFTPower, "power", options, seed=seed, omp_nthreads=omp_nthreads)
    return single_node_workflow(node, PowerOptions, name)
