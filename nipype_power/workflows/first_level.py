"""Workflows from BOLD runs to contrast maps or parcel time series."""

from nipype import IdentityInterface, Merge, Node, Workflow

from nipype_power.interfaces.first_level import FirstLevelContrast, GroupRuns
from nipype_power.interfaces.parcels import ParcelTimeSeries
from nipype_power.options import RunOptions
from nipype_power.options.first_level import FirstLevelOptions, ParcelOptions
from nipype_power.workflows.wiring import (
    add_inputnode,
    add_outputnode,
    data_fields,
    make_node,
    same_names,
)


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
    - ``mean_fd``, ``design_files``, ``notes``, ``settings`` and ``methods_text``, with an item
      for each participant; and ``cautions`` on files that fit no run.

    Parameters
    ----------
    options : FirstLevelOptions, optional
        Smoothing, nuisance regressors, the hemodynamic response and the noise model.
    seed : int
        Seed of all random draws.
    omp_nthreads : int
        Threads of each job.
    name : str
        The workflow's name, and that of its folder in the work directory.
    """
    grouped = [
        "participant_id",
        "in_files",
        "events_files",
        "confounds_files",
        "mask_files",
        "sessions",
    ]
    group = make_node(GroupRuns, "group_runs", options, seed=seed)
    fit = make_node(
        FirstLevelContrast, "fit", options, seed=seed, omp_nthreads=omp_nthreads, iterfield=grouped
    )
    fit.named_by = "participant_id"
    maps = ["effect_maps", "variance_maps", "t_maps"]
    others = ["mean_fd", "design_files", "notes", "settings", "methods_text"]
    labels = [
        ("map_participants", "participant_ids"),
        ("map_contrasts", "contrast_labels"),
        ("cautions", "cautions"),
    ]
    fields = [*maps, *others, *dict(labels).values()]
    outputnode = Node(IdentityInterface(fields=fields), name="outputnode")

    workflow = Workflow(name=name)
    inputnode = add_inputnode(workflow, data_fields(group, FirstLevelOptions), group)
    workflow.connect(
        [
            (inputnode, fit, same_names(["contrasts", "split_by", "surfaces"])),
            (group, fit, same_names(grouped)),
            (group, outputnode, labels),
            (fit, outputnode, same_names(others)),
        ]
    )
    for field in maps:
        flat = Node(Merge(1, ravel_inputs=True), name=f"all_{field}", run_without_submitting=True)
        workflow.connect([(fit, flat, [(field, "in1")]), (flat, outputnode, [("out", field)])])
    return workflow


def init_parcels_wf(
    *,
    options: ParcelOptions | None = None,
    with_confounds: bool = True,
    with_masks: bool = True,
    seed: int = RunOptions.seed,
    name: str = "parcels_wf",
) -> Workflow:
    """Build a workflow that extracts each run's parcel time series in its own job.

    The ``inputnode`` has ``atlas_file`` and ``labels_file``, and lists with an item for each run:
    ``in_files``, ``confounds_files`` and ``mask_files``. The ``outputnode`` has a list for each
    output of `ParcelTimeSeries`.

    Parameters
    ----------
    options : ParcelOptions, optional
        Nuisance regressors, the high-pass filter, and the coverage that a parcel needs.
    with_confounds, with_masks : bool
        Whether the runs have these files.
    seed : int
        Seed of all random draws.
    name : str
        The workflow's name, and that of its folder in the work directory.
    """
    per_run = ["in_file"]
    if with_confounds:
        per_run.append("confounds_file")
    if with_masks:
        per_run.append("mask_file")
    extract = make_node(ParcelTimeSeries, "extract", options, seed=seed, iterfield=per_run)
    extract.named_by = "in_file"
    lists = {f"{field}s": field for field in per_run}
    workflow = Workflow(name=name)
    inputnode = add_inputnode(workflow, ["atlas_file", "labels_file", *lists], extract)
    workflow.connect([(inputnode, extract, list(lists.items()))])
    add_outputnode(workflow, extract)
    return workflow
