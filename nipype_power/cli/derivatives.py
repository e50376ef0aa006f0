"""Run a group analysis on ``--bids-derivatives``. Mistakes are caught before any scan is read."""

import argparse
import tempfile
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from nipype import Workflow

from nipype_power.cli.bids import open_dataset, refuse_unused, selection_from
from nipype_power.cli.flags import options_from
from nipype_power.cli.running import builder_arguments, execute
from nipype_power.errors import InputError, name_some
from nipype_power.interfaces.first_level import contrast_labels
from nipype_power.io.bids import Dataset, Scan, find_bold, find_maps, holds_maps
from nipype_power.io.bids.cohort import read_cohort
from nipype_power.io.bids.join import named_columns
from nipype_power.io.design import ColumnNames
from nipype_power.io.events import read_events
from nipype_power.io.matching import match_participants
from nipype_power.io.names import id_key
from nipype_power.io.timing import read_timing
from nipype_power.io.tsv import write_tsv
from nipype_power.options import ReadingOptions
from nipype_power.options.first_level import FirstLevelOptions, MotionOptions, ParcelOptions
from nipype_power.workflows import (
    init_average_wf,
    init_derivatives_wf,
    init_first_level_wf,
    init_parcels_wf,
)


def execute_on_derivatives(analysis: Workflow, arguments: argparse.Namespace) -> None:
    """Run an analysis of participants' maps, fitting or averaging them first if need be."""
    if arguments.participant_ids or arguments.match_by_order:
        raise InputError("With --bids-derivatives, IDs come from the file names. Give no others.")
    contrasts = arguments.contrast or []
    if {"-", "+"} & set(contrasts):
        raise InputError("Put a --contrast that has spaces in quotes: 'face - house'.")
    if len(contrasts) > 1 and not hasattr(analysis.inputs.inputnode, "condition"):
        raise InputError("This analysis takes one map a participant. Give one --contrast.")
    dataset = open_dataset(arguments)
    selection = selection_from(arguments, all_sessions=arguments.average_sessions)
    if holds_maps(dataset):
        refuse_unused(arguments, FirstLevelOptions, "BOLD runs, and this folder holds maps")
        if contrasts:
            selection = selection.with_entity("contrast", contrast_labels(contrasts))
        scans, inputs = match_scans(dataset, find_maps(dataset, selection), arguments)
        several = len({(s.participant, s.entities.get("contrast")) for s in scans}) < len(scans)
        source, made = init_average_wf() if several else None, "mean_maps"
    else:
        scans, inputs = match_scans(dataset, find_bold(dataset, selection), arguments)
        options = options_from(arguments, FirstLevelOptions)
        inputs |= _run_inputs(scans, arguments, options)
        source = init_first_level_wf(options=options, **builder_arguments(arguments))
        made = "effect_maps"
    refuse_native_space(scans)
    feed = {made: "in_files", "participant_ids": "participant_ids"}
    execute_on_scans(analysis, source, feed, inputs, arguments)


def execute_on_parcels(analysis: Workflow, arguments: argparse.Namespace) -> None:
    """Run an analysis of time series, extracting them from BOLD runs with ``--atlas-file``."""
    dataset, options = open_dataset(arguments), options_from(arguments, ParcelOptions)
    scans = find_bold(dataset, selection_from(arguments, all_sessions=False))
    refuse_native_space(scans)
    scans, inputs = match_scans(dataset, scans, arguments)
    files = bold_companions(scans, options.nuisance)
    source = init_parcels_wf(
        options=options,
        with_confounds=bool(files["confounds_files"]),
        with_masks=bool(files["mask_files"]),
    )
    feed, scored = {"timeseries_file": "in_files"}, bool(arguments.behavior)
    execute_on_scans(analysis, source, feed, inputs | files, arguments, with_table=scored)


def execute_on_scans(
    analysis: Workflow,
    source: Workflow | None,
    feed: dict[str, str],
    inputs: dict[str, Any],
    arguments: argparse.Namespace,
    *,
    with_table: bool = True,
) -> None:
    """Run `init_derivatives_wf` on the ``inputs`` that `match_scans` began."""
    workflow = init_derivatives_wf(
        analysis,
        source,
        feed if source else None,
        with_table=with_table,
        options=options_from(arguments, MotionOptions),
        seed=arguments.seed,
        name=f"derivatives_{analysis.name}",
    )
    execute(workflow, inputs, arguments)


def match_scans(
    dataset: Dataset, scans: Sequence[Scan], arguments: argparse.Namespace
) -> tuple[list[Scan], dict[str, Any]]:
    """Check the tables and the model; return the scans to analyze, and the workflow's inputs."""
    given = {field.name: getattr(arguments, field.name, None) for field in fields(ColumnNames)}
    names = ColumnNames(**{role: value for role, value in given.items() if value})
    options = options_from(arguments, ReadingOptions)
    everyone, exclude = not arguments.participant_label, arguments.exclude or []
    key = id_key(dataset.participants)
    joining = {
        "table_files": dataset.tables(arguments.participants_file),
        "scan_participants": [scan.participant for scan in scans],
        "scan_sessions": [scan.session for scan in scans],
        "motion_files": [scan.confounds_file for scan in scans],
        "listed": [p for p in dataset.participants if everyone or key(p) in map(key, exclude)],
        "add_unscanned": everyone,
    }
    cohort = read_cohort(
        names=names,
        motion=options_from(arguments, MotionOptions),
        id_column=arguments.id_column,
        options=options,
        **joining,  # type: ignore[arg-type]
    )
    with tempfile.TemporaryDirectory() as folder:
        write_tsv(table := Path(folder, "the joined tables"), cohort.table.columns)
        match = match_participants(
            scans,
            table,
            names,
            exclude=[*exclude, *cohort.moved],
            options=options,
            noun="scan",
            several=True,
        )
    match.design.check()

    analyzed = [scan for own in match.items for scan in own]
    is_label = named_columns(names)
    return analyzed, vars(arguments) | options.as_dict() | joining | {
        "columns": [name for name in is_label if not is_label[name]],
        "label_columns": [name for name in is_label if is_label[name]],
        "in_files": [scan.path for scan in analyzed],
        "participant_ids": [scan.participant for scan in analyzed],
        "sessions": [scan.session for scan in analyzed],
    }


def refuse_native_space(scans: Sequence[Scan]) -> None:
    """Stop at scans whose voxels do not correspond between participants."""
    if scans[0].in_native_space:
        raise InputError(
            f"{scans[0].path.name} is in its participant's own space, where voxels do not "
            "correspond between people. Choose a template with --space."
        )


def bold_companions(scans: Sequence[Scan], nuisance: Sequence[str]) -> dict[str, Any]:
    """Return the runs' ``confounds_files`` and ``mask_files``, None if they can be done without."""
    confounds, masks = [scan.confounds_file for scan in scans], [scan.mask_file for scan in scans]
    if [name.lower() for name in nuisance] != ["none"]:
        refuse_lacking(scans, confounds, "confounds table", "Add it, or pass --nuisance none")
    if any(masks):
        refuse_lacking(scans, masks, "brain mask", "Add it, or --exclude the participant")
    return {
        "confounds_files": confounds if all(confounds) else None,
        "mask_files": masks if all(masks) else None,
    }


def _run_inputs(
    scans: Sequence[Scan], arguments: argparse.Namespace, options: FirstLevelOptions
) -> dict[str, Any]:
    events = [scan.events_file for scan in scans]
    refuse_lacking(scans, events, "events table", "Name the raw dataset with --bids-dir")
    if not arguments.contrast:
        timing = read_timing(scans[0].path, options.repetition_time)
        found = read_events(str(events[0]), timing, column=options.condition_column).conditions
        raise InputError(
            f"These are BOLD runs, so say what to estimate, as in --contrast "
            f"'{' - '.join(found[:2])}'. The conditions are {name_some(found, 12)}."
        )
    return {
        "contrasts": arguments.contrast,
        "events_files": events,
        **bold_companions(scans, options.nuisance),
    }


def refuse_lacking(
    scans: Sequence[Scan], files: Sequence[Path | None], noun: str, remedy: str
) -> None:
    """Stop if any scan has None for its file of some kind."""
    if lacking := [scan.path.name for scan, file in zip(scans, files, strict=True) if not file]:
        raise InputError(f"No {noun} was found for {name_some(lacking, 2)}. {remedy}.")
