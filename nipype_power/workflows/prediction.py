"""The workflows that predict behavior from connectivity."""

from nipype import Workflow

from nipype_power.interfaces.connectome.application import ApplyConnectomeModel
from nipype_power.interfaces.connectome.prediction import (
    PredictionBlock,
    PredictionSummary,
    PreparePrediction,
)
from nipype_power.options import RunOptions
from nipype_power.options.connectome import ApplicationOptions, PredictionOptions
from nipype_power.workflows.fields import with_fields
from nipype_power.workflows.wiring import (
    add_inputnode,
    add_outputnode,
    data_fields,
    make_jobs,
    make_node,
    same_names,
    single_node_workflow,
)


@with_fields(PreparePrediction, outputs=PredictionSummary)
def init_prediction_wf(
    *,
    options: PredictionOptions | None = None,
    n_blocks: int = 1,
    seed: int = RunOptions.seed,
    omp_nthreads: int = 1,
    name: str = "prediction_wf",
) -> Workflow:
    """Build a workflow that predicts a score from connectivity, and from less and less data.

    The ``inputnode`` has the files and columns of `ConnectomePrediction`, and the ``outputnode``
    all its outputs.

    Parameters
    ----------
    options : PredictionOptions, optional
        The analysis' settings, with the names and defaults of the command's flags.
    n_blocks : int
        Jobs to split the permutations and further analyses into. It changes no result.
    seed : int
        Seed of all random draws.
    omp_nthreads : int
        Threads of each job.
    name : str
        The workflow's name, and that of its folder in the work directory.
    """
    prepare = make_node(PreparePrediction, "prepare", options, seed=seed, omp_nthreads=omp_nthreads)
    blocks = make_jobs(PredictionBlock, n_blocks, options, seed=seed, omp_nthreads=omp_nthreads)
    summary = make_node(PredictionSummary, "summary", options, seed=seed, omp_nthreads=omp_nthreads)

    workflow = Workflow(name=name)
    add_inputnode(workflow, data_fields(prepare, PredictionOptions), prepare, blocks, summary)
    workflow.connect(
        [
            (prepare, blocks, same_names(["sample_files"])),
            (prepare, summary, same_names(["sample_files", "connectivity_tables"])),
            (blocks, summary, [("block_file", "block_files")]),
        ]
    )
    add_outputnode(workflow, summary)
    return workflow


@with_fields(ApplyConnectomeModel)
def init_application_wf(
    *,
    options: ApplicationOptions | None = None,
    seed: int = RunOptions.seed,
    omp_nthreads: int = 1,
    name: str = "application_wf",
) -> Workflow:
    """Build a workflow with the inputs and outputs of `ApplyConnectomeModel`.

    Parameters
    ----------
    options : ApplicationOptions, optional
        How the time series are read, and how the predictions are tested.
    seed : int
        Seed of all random draws.
    omp_nthreads : int
        Threads of the node.
    name : str
        The workflow's name, and that of its folder in the work directory.
    """
    node = make_node(ApplyConnectomeModel, "apply", options, seed=seed, omp_nthreads=omp_nthreads)
    return single_node_workflow(node, ApplicationOptions, name)
