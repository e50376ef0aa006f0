"""The power workflow."""

from nipype import Workflow

from nipype_power.interfaces.power.analysis import RFTPower
from nipype_power.options import RunOptions
from nipype_power.options.power import EffectOptions, PowerOptions
from nipype_power.workflows.fields import with_fields
from nipype_power.workflows.wiring import make_node, single_node_workflow


@with_fields(RFTPower, also=EffectOptions)
def init_power_wf(
    *,
    options: PowerOptions | None = None,
    n_blocks: int = 1,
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
        The analysis' settings, with the names and defaults of the command's flags.
    n_blocks : int
        Jobs to split simulated studies into, for MultiProc or SLURM. It changes no result.
    seed : int
        Seed of all random draws.
    omp_nthreads : int
        Threads of each job.
    name : str
        The workflow's name, and that of its folder in the work directory.
    """
    node = make_node(RFTPower, "power", options, seed=seed, omp_nthreads=omp_nthreads)
    is_simulated = options and options.inference != "voxel"
    return single_node_workflow(node, PowerOptions, name, n_blocks if is_simulated else 1)
