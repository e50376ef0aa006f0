"""Workflows from BOLD runs to contrast maps or parcel time series."""

from nipype import IdentityInterface, Merge, Node, Workflow

from nipype_power.interfaces.first_level import RUN_FIELDS, FirstLevelContrast, GroupRuns
from nipype_power.options import RunOptions
from nipype_power.options.first_level import FirstLevelOptions
from nipype_power.workflows.wiring import add_inputnode, data_fields, make_node, same_names


def init_first_level_wf(
    *,
    options: FirstLevelOptions | None = None,
    seed: int = RunOptions.seed,
    omp_nthreads: int = 1,
    name: str = "first_level_wf",
) -> Workflow:
    """Build a workflow that checks all participants' models, and then fits each in its own job.

    The ``inputnode`` has the inputs of `GroupRuns`: flat lists with an item for each run of the
    study, and ``contrasts``. The ``outputnode`` has:

    - ``effect_maps``, ``variance_maps`` and ``t_maps``, with the ``participant_ids`` and the
      ``contrast_labels`` of these maps. They are flat lists, as the group analyses take them.
    - ``mean_fd``, ``design_files``, ``notes`` and ``methods_text``, with an item a participant.

    Parameters
    ----------
    options : FirstLevelOptions, optional
    seed : int
    omp_nthreads : int
        Threads of each job.
    name : str
    """
    grouped = [*RUN_FIELDS, "participant_id"]
    group = make_node(GroupRuns, "group_runs", options, seed=seed)
    fit = make_node(
        FirstLevelContrast, "fit", options, seed=seed, omp_nthreads=omp_nthreads, iterfield=grouped
    )
    maps = ["effect_maps", "variance_maps", "t_maps"]
    others = ["mean_fd", "design_files", "notes", "methods_text"]
    labels = [("map_participants", "participant_ids"), ("map_contrasts", "contrast_labels")]
    fields = [*maps, *others, *dict(labels).values()]
    outputnode = Node(IdentityInterface(fields=fields), name="outputnode")

    workflow = Workflow(name=name)
    inputnode = add_inputnode(workflow, data_fields(group, FirstLevelOptions), group)
    workflow.connect(
        [
            (inputnode, fit, same_names(["contrasts"])),
            (group, fit, same_names(grouped)),
            (group, outputnode, labels),
            (fit, outputnode, same_names(others)),
        ]
    )
    for field in maps:
        flat = Node(Merge(1, ravel_inputs=True), name=f"all_{field}", run_without_submitting=True)
        workflow.connect([(fit, flat, [(field, "in1")]), (flat, outputnode, [("out", field)])])
    return workflow
