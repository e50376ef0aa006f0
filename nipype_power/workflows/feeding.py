"""Give a workflow its data: files that the user named, or those of a derivatives folder."""

from dataclasses import replace
from typing import Any

from nipype import Workflow

from nipype_power.errors import InputError
from nipype_power.io.bids import Dataset, Scan, find_bold, find_maps, find_timeseries, holds_maps
from nipype_power.io.bids.finding import refuse_native_space
from nipype_power.io.bids.lookup import (
    events_of_runs,
    files_of_runs,
    look_up_runs,
    match_to_tables,
    open_dataset,
    selection_of,
)
from nipype_power.io.cohort.roster import image_files
from nipype_power.io.images.surfaces import is_surface_file
from nipype_power.io.names import contrast_labels
from nipype_power.io.spaces.meshes import participants_meshes
from nipype_power.methods.contrasts import contrast_titles
from nipype_power.options import (
    FirstLevelOptions,
    MotionOptions,
    ParcelOptions,
    ReadingOptions,
    RunOptions,
    SampleOptions,
)
from nipype_power.options.bids import BidsInputs, BidsMapInputs, BidsRunInputs, BidsSeriesInputs
from nipype_power.options.declaration import refuse_set
from nipype_power.options.first_level import BoldOptions
from nipype_power.options.inputs import (
    CohortInputs,
    DesignInputs,
    MapInputs,
    SampleInputs,
    StudyInputs,
)
from nipype_power.workflows.derivatives import init_average_wf, init_derivatives_wf
from nipype_power.workflows.first_level import init_first_level_wf, init_parcels_wf
from nipype_power.workflows.wiring import set_inputs

_Source = tuple[Workflow | None, dict[str, str], dict[str, Any]]
"""What makes the analysis' files, if anything must; where its outputs go; and its own inputs."""


def feed(
    analysis: Workflow,
    inputs: CohortInputs,
    bids: BidsInputs | None = None,
    *,
    reading: ReadingOptions | None = None,
    bold_options: BoldOptions | None = None,
    seed: int = RunOptions.seed,
    omp_nthreads: int = 1,
) -> Workflow:
    """Return an analysis that is ready to run, with the steps before it that its data need.

    A derivatives folder's files, tables and models are checked here, before any scan is read.

    Parameters
    ----------
    analysis : Workflow
        Such as that of `init_stability_wf`.
    inputs : CohortInputs
        Of the analysis' class in `nipype_power.options.inputs`.
    bids : BidsMapInputs, BidsSeriesInputs or BidsRunInputs, optional
        Where to find maps, time series or runs to decode, if the inputs name none.
    reading : ReadingOptions, optional
        How tables and images are read.
    bold_options : FirstLevelOptions, ParcelOptions or SampleOptions, optional
        What is done with BOLD runs in each of these three cases.
    seed : int
        Of the steps that are added.
    omp_nthreads : int
        Threads of each of their jobs.
    """
    reading = reading or ReadingOptions()
    if bids and not bids.bids_derivatives:
        refuse_set(bids, "is for --bids-derivatives", but=["time_points"])
    if isinstance(bids, BidsRunInputs) and isinstance(inputs, SampleInputs):
        sample_options: Any = bold_options or SampleOptions()
        inputs = look_up_runs(bids, inputs, sample_options)
        bids = bold_options = None
    if isinstance(inputs, StudyInputs) and not _is_of_edges(bids):
        inputs.refuse_unused()
    if bids and bids.bids_derivatives:
        return _from_derivatives(analysis, inputs, bids, reading, bold_options, seed, omp_nthreads)
    if bold_options:
        refuse_set(bold_options, "is for the BOLD runs of --bids-derivatives")
    if isinstance(inputs, MapInputs):  # so that the provenance lists the images of a column
        inputs = replace(inputs, in_files=image_files(inputs, reading))
    return set_inputs(analysis, inputs.given() | reading.as_dict())


def _is_of_edges(bids: BidsInputs | None) -> bool:
    """Tell whether an analysis of maps is to run on the connectivity of XCP-D's time series."""
    return isinstance(bids, BidsMapInputs) and bool(bids.atlas)


def _from_derivatives(
    analysis: Workflow,
    inputs: CohortInputs,
    bids: BidsInputs,
    reading: ReadingOptions,
    bold_options: Any,
    seed: int,
    omp_nthreads: int,
) -> Workflow:
    """Find and check a folder's scans, and put the steps that they need before the analysis."""
    bids.refuse_unused()
    motion_format = bold_options.motion_format if bold_options else None
    motion = MotionOptions(max_mean_fd=inputs.max_mean_fd, motion_format=motion_format)
    with open_dataset(bids) as dataset:
        if isinstance(bids, BidsMapInputs):
            inputs = _with_conditions(inputs, bids)
            found = _find_maps(dataset, bids, inputs)
            scans, joining = match_to_tables(dataset, found, inputs, motion, reading)
            options = bold_options or FirstLevelOptions()
            source, made, values = _to_maps(scans, bids, inputs, options, seed, omp_nthreads)
            if is_surface_file(scans[0].path) and "surfaces" not in inputs.given():
                # The maps that are made from the scans no longer lie beside the meshes.
                values["surfaces"] = participants_meshes([scan.path for scan in scans])
        else:
            assert isinstance(bids, BidsSeriesInputs)
            find = find_bold if bids.atlas_file else find_timeseries
            found = find(dataset, selection_of(bids, inputs))
            scans, joining = match_to_tables(dataset, found, inputs, motion, reading)
            source, made, values = _to_series(scans, bids, bold_options or ParcelOptions())
    workflow = init_derivatives_wf(
        analysis,
        source,
        made,
        with_table=isinstance(bids, BidsMapInputs) or "behavior" in inputs.roles(),
        options=motion,
        seed=seed,
        name=f"derivatives_{analysis.name}",
    )
    fields = inputs.given() | reading.as_dict() | joining.given()
    fields |= {
        "group_contrasts": fields.get("contrasts"),
        "dataset_notes": dataset.notes or None,
        "timeseries_files" if _is_of_edges(bids) else "in_files": [scan.path for scan in scans],
        "participant_ids": [scan.participant for scan in scans],
        "sessions": [scan.session for scan in scans],
    }
    return set_inputs(workflow, fields | {name: value or None for name, value in values.items()})


def _with_conditions(inputs: CohortInputs, bids: BidsMapInputs) -> CohortInputs:
    """Make several contrasts the conditions, under the names that the user gave them."""
    if {"-", "+"} & set(bids.contrast):
        raise InputError("Put a --contrast that has spaces in quotes: 'face - house'.")
    if not isinstance(inputs, DesignInputs):
        if len(bids.contrast) > 1:
            raise InputError("This analysis takes one map a participant. Give one --contrast.")
        return inputs
    spelled = [name.lower().rstrip("-") for name in inputs.condition]
    entities = [{"session": "ses"}.get(name, name) for name in spelled]
    if len(set(entities) - {"contrast"}) > 1:
        raise InputError(
            "With --bids-derivatives, contrasts can be crossed with one entity, such as ses. To "
            "cross more, give the maps as --images."
        )
    if len(bids.contrast) < 2:
        return replace(inputs, condition=entities)
    if inputs.conditions:
        raise InputError(
            "Each of several --contrast is a condition. Give one, or drop --conditions."
        )
    # Within another contrast, an untitled 'face - house' can only go by its files' label.
    names = zip(contrast_titles(bids.contrast), contrast_labels(bids.contrast), strict=True)
    conditions = [label if " " in title else title for title, label in names]
    factors = list(dict.fromkeys(["contrast", *entities]))
    return replace(inputs, condition=factors, conditions=conditions)


def _find_maps(dataset: Dataset, bids: BidsMapInputs, inputs: CohortInputs) -> list[Scan]:
    factors = inputs.roles().get("condition", ())
    selection = selection_of(bids, inputs, all_sessions=bids.average_sessions, conditions=factors)
    if bids.atlas:
        if bids.contrast:
            raise InputError(
                "With --atlas, give contrasts of groups or sessions as --group-contrast."
            )
        return find_timeseries(dataset, selection)
    if not holds_maps(dataset):
        return find_bold(dataset, selection, or_surfaces=True)
    if bids.contrast:
        entities = {**selection.entities, "contrast": contrast_labels(bids.contrast)}
        selection = replace(selection, entities=entities)
    return find_maps(dataset, selection)


def _to_maps(
    scans: list[Scan],
    bids: BidsMapInputs,
    inputs: CohortInputs,
    options: FirstLevelOptions,
    seed: int,
    omp_nthreads: int,
) -> _Source:
    """Return what makes one map for each participant and condition."""
    if bids.atlas:
        refuse_set(options, "is for BOLD runs, and --atlas chooses time series")
        return None, {}, {}
    refuse_native_space(scans)
    others = [name for name in inputs.roles().get("condition", ()) if name != "contrast"]
    values: dict[str, Any] = {"split_by": others[0] if others else None}
    ids = {"participant_ids": "participant_ids"}
    if scans[0].suffix == "bold":
        values["events_files"] = events_of_runs(scans, bids.contrast, options)
        values |= {"contrasts": bids.contrast, **files_of_runs(scans, options.nuisance)}
        source = init_first_level_wf(options=options, seed=seed, omp_nthreads=omp_nthreads)
        return source, {"effect_maps": "in_files", **ids}, values
    refuse_set(options, "is for BOLD runs, and this folder holds maps")
    if len({(s.participant, s.condition, s.entities.get("hemi")) for s in scans}) == len(scans):
        return None, {}, {}
    return init_average_wf(), {"mean_maps": "in_files", **ids}, values


def _to_series(scans: list[Scan], bids: BidsSeriesInputs, options: ParcelOptions) -> _Source:
    """Return what makes the runs' time series."""
    if not bids.atlas_file:
        refuse_set(options, "is for --atlas-file")
        return None, {}, {}
    refuse_native_space(scans)
    files = files_of_runs(scans, options.nuisance)
    source = init_parcels_wf(
        options=options,
        with_confounds=bool(files["confounds_files"]),
        with_masks=bool(files["mask_files"]),
    )
    return source, {"timeseries_file": "in_files"}, bids.given() | files
