"""The flags that describe labelled volumes, for decode and searchlight."""

import argparse
from typing import Any

from nipype_power.cli.bids import add_bids_arguments, open_dataset, refuse_selection, selection_from
from nipype_power.cli.flags import add_options, existing_file, options_from
from nipype_power.errors import InputError
from nipype_power.options import ReadingOptions
from nipype_power.options.decoding import SampleOptions


def add_files(group: Any, flag: str, dest: str, text: str) -> None:
    """Add a flag that takes several files."""
    group.add_argument(
        flag, dest=dest, nargs="+", action="extend", type=existing_file, metavar="FILE", help=text
    )


def add_sample_arguments(parser: argparse.ArgumentParser) -> Any:
    """Add the flags for runs or images and their classes; return their group."""
    group = parser.add_argument_group(
        "data",
        "Without --events or --labels, each time point is a class. A run's files are paired by "
        "sub-, ses- and run- in their names, or else by their order.",
    )
    sources = group.add_mutually_exclusive_group(required=True)
    add_files(sources, "--bold", "bold_files", "realigned 4-D runs, or tables of time series")
    add_files(sources, "--images", "in_files", "or one contrast image a participant")
    sources.add_argument(
        "--image-column", metavar="COLUMN", help="or the images in this column, any number each"
    )
    add_files(group, "--events", "events_files", "BIDS events: one file a run, or one for all")
    add_files(group, "--labels", "labels_files", "tables with the class of each volume")
    add_files(group, "--confounds-files", "confounds_files", "fMRIPrep confounds or motion files")
    add_files(group, "--second-bold", "second_bold_files", "another acquisition, to compare")
    files = {
        "--mask": ("mask_file", "voxels to analyze (default: all that vary)"),
        "--participants": ("participants_file", "table with the images' --label-column"),
    }
    for flag, (dest, text) in files.items():
        group.add_argument(flag, dest=dest, type=existing_file, metavar="FILE", help=text)
    columns = {
        "--site": "the images' sites, to leave out one at a time",
        "--family": "their families, which folds and permutations keep whole",
    }
    for flag, text in columns.items():
        group.add_argument(flag, metavar="COLUMN", help=text)
    lists = {
        "--sessions": "each run's session, if the paths hold no ses-<ID>",
        "--participant-ids": "the ID of each run or image, if the paths hold no sub-<ID>",
    }
    for flag, text in lists.items():
        group.add_argument(flag, nargs="+", action="extend", metavar="ID", help=text)
    add_bids_arguments(parser, sources, holds="fMRIPrep").add_argument(
        "--time-points", action="store_true", help="classify the time points of a movie, not events"
    )
    add_options(parser, SampleOptions, "cleaning and labelling")
    add_options(parser, ReadingOptions, "reading contrast images")
    return group


def sample_inputs(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the flags as values for a workflow's ``inputnode``."""
    inputs = vars(arguments) | options_from(arguments, ReadingOptions).as_dict()
    if arguments.time_points and (arguments.events_files or arguments.labels_files):
        raise InputError("--time-points needs no --events or --labels. Give one of them.")
    if not arguments.bids_derivatives:
        refuse_selection(arguments)
        return inputs

    from nipype_power.cli.derivatives import bold_companions, refuse_lacking, refuse_native_space
    from nipype_power.io.bids import find_bold

    for name in ("second_bold_files", "control_bold_files", "confounds_files"):
        if inputs.get(name):
            flag = name.removesuffix("_files") if "bold" in name else name
            raise InputError(f"--{flag.replace('_', '-')} goes with --bold. Name all the files.")
    scans = find_bold(open_dataset(arguments), selection_from(arguments, all_sessions=True))
    participants = {scan.participant for scan in scans}
    if arguments.across_participants or len(participants) == len(scans) > 1:
        refuse_native_space(scans)
    found = bold_companions(scans, arguments.nuisance if arguments.clean else ["none"])
    if not (arguments.time_points or arguments.events_files or arguments.labels_files):
        events = [scan.events_file for scan in scans]
        remedy = "Name the raw dataset with --bids-dir or, for a movie, pass --time-points"
        refuse_lacking(scans, events, "events table", remedy)
        inputs["events_files"] = list(dict.fromkeys(events))
    return inputs | {
        "bold_files": [scan.path for scan in scans],
        "confounds_files": found["confounds_files"],
        "run_mask_files": found["mask_files"],
    }
