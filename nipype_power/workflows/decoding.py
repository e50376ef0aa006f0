"""The decoding and searchlight workflows."""

from typing import Any

from nipype import Node, Workflow

from nipype_power.interfaces import (
    CheckRuns,
    GroupDecoding,
    GroupSearchlight,
    LDAClassification,
    PrepareSearchlight,
    SearchlightBlock,
    SearchlightSummary,
)
from nipype_power.options import RunOptions
from nipype_power.options.decoding import DecodingOptions, SampleOptions, SearchlightOptions
from nipype_power.workflows.fields import with_fields
from nipype_power.workflows.wiring import (
    add_inputnode,
    add_outputnode,
    data_fields,
    make_jobs,
    make_node,
)

_TO_GROUP = [
    ("out_files", "in_files"),
    ("results_file", "results_files"),
    ("report_file", "report_files"),
    ("report_data_file", "report_data_files"),
    ("maps_file", "maps_files"),
]


@with_fields(LDAClassification, outputs=GroupDecoding, but=["participant"])
def init_decoding_wf(
    *,
    options: DecodingOptions | None = None,
    sample_options: SampleOptions | None = None,
    seed: int = RunOptions.seed,
    omp_nthreads: int = 1,
    name: str = "decoding_wf",
) -> Workflow:
    """Build a workflow that classifies each participant's volumes, and summarizes the group.

    The ``inputnode`` has the files of `LDAClassification`, of any number of participants. The
    ``outputnode`` has all result files and the report: the group's, or the only participant's.

    Parameters
    ----------
    options : DecodingOptions, optional
        The analysis' settings, with the names and defaults of the command's flags.
    sample_options : SampleOptions, optional
        How the runs are cleaned and labelled.
    seed : int
        Seed of all random draws.
    omp_nthreads : int
        Threads of each participant's job.
    name : str
        The workflow's name, and that of its folder in the work directory.
    """
    run: dict[str, Any] = {"seed": seed, "omp_nthreads": omp_nthreads}
    decode = make_node(LDAClassification, "decode", options, iterfield=["participant"], **run)
    group = make_node(GroupDecoding, "group", seed=seed)
    workflow = _for_each_participant(decode, DecodingOptions, sample_options, group, name)
    workflow.connect([(decode, group, _TO_GROUP)])
    return workflow


@with_fields(PrepareSearchlight, outputs=GroupSearchlight, but=["participant"])
def init_searchlight_wf(
    *,
    options: SearchlightOptions | None = None,
    sample_options: SampleOptions | None = None,
    n_blocks: int = 1,
    seed: int = RunOptions.seed,
    omp_nthreads: int = 1,
    name: str = "searchlight_wf",
) -> Workflow:
    """Build a workflow that maps each participant's local accuracy, and tests the group's mean.

    The ``inputnode`` has the files of `Searchlight`, of any number of participants. The
    ``outputnode`` has all result files and the report: the group's, or the only participant's.

    Parameters
    ----------
    options : SearchlightOptions, optional
        The analysis' settings, with the names and defaults of the command's flags.
    sample_options : SampleOptions, optional
        How the runs are cleaned and labelled.
    n_blocks : int
        Jobs to split the centers into, for MultiProc or SLURM. It changes no result.
    seed : int
        Seed of all random draws.
    omp_nthreads : int
        Threads of each job.
    name : str
        The workflow's name, and that of its folder in the work directory.
    """
    run: dict[str, Any] = {"seed": seed, "omp_nthreads": omp_nthreads}
    prepare = make_node(PrepareSearchlight, "prepare", options, iterfield=["participant"], **run)
    blocks = make_jobs(SearchlightBlock, n_blocks, **run)
    summary = make_node(
        SearchlightSummary, "summary", seed=seed, iterfield=["prepared_files", "block_files"]
    )
    group = make_node(GroupSearchlight, "group", seed=seed)
    workflow = _for_each_participant(prepare, SearchlightOptions, sample_options, group, name)
    workflow.connect(
        [
            (prepare, blocks, [("prepared_files", "prepared_files")]),
            (prepare, summary, [("prepared_files", "prepared_files")]),
            (blocks, summary, [(("block_files", _by_participant), "block_files")]),
            (summary, group, _TO_GROUP),
        ]
    )
    return workflow


def _for_each_participant(
    reader: Node, options_class: type, sample_options: SampleOptions | None, group: Node, name: str
) -> Workflow:
    """Begin a workflow in which ``reader`` gets each participant, once all are checked."""
    check = make_node(CheckRuns, "check", sample_options, seed=reader.inputs.seed)
    settings = (sample_options or SampleOptions()).as_dict()
    reader.inputs.trait_set(**settings)
    workflow = Workflow(name=name)
    fields = data_fields(reader, options_class, "participant", *settings)
    add_inputnode(workflow, fields, check, reader)
    workflow.connect(check, "participants", reader, "participant")
    workflow.connect(check, "participants", group, "participants")
    add_outputnode(workflow, group)
    return workflow


def _by_participant(by_block: list[list[str]]) -> list[list[str]]:
    return [list(files) for files in zip(*by_block, strict=True)]
