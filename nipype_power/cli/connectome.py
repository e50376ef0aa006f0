"""The flags that describe a sample's time series or connectivity."""

import argparse
from typing import TYPE_CHECKING, Any

from nipype_power.cli.bids import (
    add_bids_arguments,
    add_motion_argument,
    open_dataset,
    refuse_selection,
    refuse_unused,
    selection_from,
)
from nipype_power.cli.flags import add_options, existing_file, options_from
from nipype_power.cli.running import execute
from nipype_power.cli.study import add_participants_arguments
from nipype_power.errors import InputError
from nipype_power.options import ReadingOptions
from nipype_power.options.first_level import ParcelOptions

if TYPE_CHECKING:
    from nipype import Workflow


def add_scans_arguments(parser: argparse.ArgumentParser, *, behavior_required: bool) -> Any:
    """Add the flags for scans, table and columns; return their group, for a command to extend."""
    group = parser.add_argument_group("data")
    sources = group.add_mutually_exclusive_group(required=True)
    files = [
        (sources, "--timeseries", "frames × parcels of each scan: tables, CIFTI ptseries or .npy"),
        (sources, "--matrices", "ready connectivity: a matrix a scan, or one connectivity.tsv"),
        (group, "--motion-files", "motion of each scan (default: XCP-D's, beside the series)"),
        (group, "--outliers-files", "1 for each censored frame (default: XCP-D's)"),
    ]
    for owner, flag, text in files:
        owner.add_argument(flag, nargs="+", type=existing_file, metavar="FILE", help=text)
    add_participants_arguments(parser, group, behavior_required=behavior_required)
    bids = add_bids_arguments(parser, sources, holds="XCP-D or fMRIPrep", atlas=True)
    add_motion_argument(bids)
    atlas = {
        "--atlas-file": ("atlas_file", "for fMRIPrep's BOLD runs: a label image in their space"),
        "--atlas-labels": ("labels_file", "table with the index and name of its parcels"),
    }
    for flag, (name, text) in atlas.items():
        bids.add_argument(flag, dest=name, type=existing_file, metavar="FILE", help=text)
    add_options(parser, ParcelOptions, "time series, with --atlas-file")
    return group


def execute_on_connectomes(workflow: "Workflow", arguments: argparse.Namespace) -> None:
    """Run a workflow on the scans that the flags describe."""
    inputs = vars(arguments) | options_from(arguments, ReadingOptions).as_dict()
    if not arguments.atlas_file:
        refuse_unused(arguments, ParcelOptions, "--atlas-file")
        if arguments.labels_file:
            raise InputError("--atlas-labels is for --atlas-file. Give both.")
    if not arguments.bids_derivatives:
        refuse_selection(arguments)
        if arguments.behavior and not arguments.participants_file:
            raise InputError("The columns need a table. Give it with --participants.")
        files = arguments.timeseries or arguments.matrices
        execute(
            workflow,
            inputs | {"in_files": files, "are_matrices": bool(arguments.matrices)},
            arguments,
        )
        return

    from nipype_power.cli.derivatives import execute_on_parcels, execute_on_scans, match_scans
    from nipype_power.io.bids import find_timeseries

    if any(
        inputs[name]
        for name in ("participant_ids", "match_by_order", "motion_files", "outliers_files")
    ):
        raise InputError(
            "With --bids-derivatives, IDs, motion and outliers are found. Give no others."
        )
    roles = argparse.Namespace(**vars(arguments), group=inputs.get("transfer_by"))
    if arguments.atlas_file:
        execute_on_parcels(workflow, roles)
        return
    dataset = open_dataset(arguments)
    scans = find_timeseries(dataset, selection_from(arguments, all_sessions=False))
    if not arguments.behavior:
        if arguments.max_mean_fd:
            raise InputError("--max-mean-fd needs the tables, which are read with --behavior.")
        # Those who are excluded are not among the scans any more.
        execute(
            workflow,
            inputs | {"in_files": [scan.path for scan in scans], "exclude": None},
            arguments,
        )
        return
    execute_on_scans(workflow, None, {}, match_scans(dataset, scans, roles)[1], arguments)
