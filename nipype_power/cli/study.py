"""The flags that describe a study."""

import argparse
from typing import TYPE_CHECKING, Any

from nipype_power.cli.bids import (
    add_bids_arguments,
    add_motion_argument,
    refuse_selection,
    refuse_unused,
)
from nipype_power.cli.flags import add_options, existing_file, options_from
from nipype_power.cli.running import execute
from nipype_power.errors import InputError
from nipype_power.options import ReadingOptions
from nipype_power.options.first_level import FirstLevelOptions

if TYPE_CHECKING:
    from nipype import Workflow


def add_study_arguments(
    parser: argparse.ArgumentParser, *, behavior_required: bool = True, images_required: bool = True
) -> Any:
    """Add the flags for images, table and columns; return their group, for a command to extend."""
    group = parser.add_argument_group("data")
    images = group.add_mutually_exclusive_group(required=images_required)
    images.add_argument(
        "--images",
        dest="in_files",
        nargs="+",
        type=existing_file,
        metavar="FILE",
        help="one map a participant: 3-D or 4-D images, CIFTI, GIFTI or a table of features",
    )
    images.add_argument(
        "--image-column", metavar="COLUMN", help="take the images' paths from this column"
    )
    group.add_argument(
        "--mask",
        dest="mask_file",
        type=existing_file,
        metavar="FILE",
        help="voxels to analyze (default: all that everyone has)",
    )
    add_participants_arguments(parser, group, behavior_required=behavior_required)
    _add_derivatives_arguments(parser, images)
    return group


def add_participants_arguments(
    parser: argparse.ArgumentParser, group: Any, *, behavior_required: bool
) -> None:
    """Add the flags for the table, its columns and how it is read."""
    group.add_argument(
        "--participants",
        dest="participants_file",
        type=existing_file,
        metavar="TABLE",
        help="TSV, CSV or xlsx with a row for each participant (default: the BIDS dataset's)",
    )
    lists = {
        "--behavior": ("COLUMN", "the measures"),
        "--confounds": ("COLUMN", "what to control for; a column of text is categorical"),
        "--categorical": ("COLUMN", "columns whose numbers are category codes"),
        "--participant-ids": ("ID", "the ID of each map, if the paths hold no sub-<ID>"),
        "--exclude": ("ID", "participants to leave out"),
    }
    for flag, (metavar, text) in lists.items():
        group.add_argument(
            flag,
            nargs="+",
            action="extend",
            required=behavior_required and flag == "--behavior",
            metavar=metavar,
            help=text,
        )
    columns = {
        "--site": "sites: their means are removed, and permutations stay within them",
        "--family": "families, which resampling keeps whole",
        "--id-column": "the IDs, if not named participant_id or the like",
    }
    for flag, text in columns.items():
        group.add_argument(flag, metavar="COLUMN", help=text)
    add_options(parser, ReadingOptions, "reading")


def _add_derivatives_arguments(parser: argparse.ArgumentParser, images: Any) -> None:
    group = add_bids_arguments(parser, images, holds="fMRIPrep, XCP-D, FitLins or nilearn")
    group.add_argument(
        "--contrast",
        nargs="+",
        action="extend",
        metavar="CONTRAST",
        help="what to estimate, such as 'face - house': from BOLD runs, or with --images between "
        "conditions or groups; for a folder of ready maps, their label",
    )
    group.add_argument(
        "--average-sessions", action="store_true", help="average maps and scores over sessions"
    )
    add_motion_argument(group)
    add_options(parser, FirstLevelOptions, "first-level model, for fMRIPrep's BOLD runs")


def add_indices_argument(group: Any, name: str) -> None:
    """Add the flag for a file of the user's own ``permutations`` or ``bootstraps``."""
    group.add_argument(
        f"--{name}-file",
        type=existing_file,
        metavar="TABLE",
        help=f"your own {name}: one a line, row numbers from 0, sorted by ID, then condition",
    )


def study_inputs(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the flags as values for a workflow's ``inputnode``."""
    from nipype_power.io.study import read_image_column

    refuse_selection(arguments)
    refuse_unused(arguments, FirstLevelOptions, "--bids-derivatives")
    if not arguments.participants_file and (arguments.behavior or arguments.image_column):
        raise InputError("The columns need a table. Give it with --participants.")
    inputs = vars(arguments) | options_from(arguments, ReadingOptions).as_dict()
    if arguments.image_column:
        inputs["in_files"], inputs["participant_ids"] = read_image_column(
            arguments.participants_file, arguments.image_column, arguments.id_column
        )
    return inputs


def execute_on_study(workflow: "Workflow", arguments: argparse.Namespace) -> None:
    """Run a workflow on the study that the flags describe."""
    if arguments.bids_derivatives:
        from nipype_power.cli.derivatives import execute_on_derivatives

        execute_on_derivatives(workflow, arguments)
    else:
        execute(workflow, study_inputs(arguments), arguments)
