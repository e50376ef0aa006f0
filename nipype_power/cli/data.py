"""The flags that describe a command's data, and the run on them."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from nipype_power.cli.flags import add_inputs, add_options, inputs_from, options_from
from nipype_power.cli.running import builder_arguments, execute
from nipype_power.options import FirstLevelOptions, ParcelOptions, ReadingOptions, SampleOptions
from nipype_power.options.bids import BidsMapInputs, BidsRunInputs, BidsSeriesInputs
from nipype_power.options.inputs import CohortInputs, DesignInputs, SampleInputs, SeriesInputs

if TYPE_CHECKING:
    from nipype import Workflow

_ON_RUNS = (
    "Without --events or --labels, each time point is a class. A run's files are paired by sub-, "
    "ses- and run- in their names, or else by their order."
)
_ON_FILES = (
    "In place of files, give a quoted pattern such as 'sub-*/*.nii.gz', or @LIST for a text file "
    "with one per line; the latter also works for IDs."
)


def _from_bids(inputs_class: type[CohortInputs]) -> tuple[Any, Any, str]:
    """Return what chooses such data from a derivatives folder, and the options for BOLD runs."""
    if issubclass(inputs_class, SampleInputs):
        return BidsRunInputs, SampleOptions, "cleaning and labelling"
    if issubclass(inputs_class, SeriesInputs):
        return BidsSeriesInputs, ParcelOptions, "time series, with --atlas-file"
    return BidsMapInputs, FirstLevelOptions, "first-level model, for fMRIPrep's BOLD runs"


def add_data_arguments(
    parser: argparse.ArgumentParser,
    inputs_class: type[CohortInputs],
    *,
    required: tuple[str, ...] = ("in_files",),
) -> None:
    """Add the flags for the inputs, for a derivatives folder in their place, and for reading.

    If ``in_files`` is ``required``, so is one of the ways to name the scans.
    """
    bids_class, bold_options, title = _from_bids(inputs_class)
    summary = _ON_RUNS if issubclass(inputs_class, SampleInputs) else ""
    data = parser.add_argument_group("data", f"{summary} {_ON_FILES}")
    sources = data.add_mutually_exclusive_group(required="in_files" in required)
    add_inputs(data, inputs_class, sources, required)
    if issubclass(inputs_class, SeriesInputs):
        text = "precomputed connectivity: one matrix per scan, or one connectivity.tsv"
        sources.add_argument("--matrices", nargs="+", action="extend", metavar="FILE", help=text)
    add_inputs(parser.add_argument_group("choosing from --bids-derivatives"), bids_class, sources)
    add_options(parser, ReadingOptions, "reading")
    add_options(parser, bold_options, title)
    parser.set_defaults(inputs_class=inputs_class)


def data_from(arguments: argparse.Namespace) -> Any:
    """Gather the flags into the command's inputs class."""
    if matrices := getattr(arguments, "matrices", None):
        arguments.in_files, arguments.are_matrices = matrices, True
    inputs = inputs_from(arguments, arguments.inputs_class)
    if isinstance(inputs, DesignInputs) and not arguments.bids_derivatives:
        return replace(inputs, contrasts=[*arguments.contrast, *inputs.contrasts])
    return inputs


def has_design(inputs: DesignInputs, arguments: argparse.Namespace) -> bool:
    """Tell whether the flags name groups, conditions or contrasts of these."""
    named = (inputs.group, inputs.condition, inputs.conditions, inputs.contrasts)
    return any(named) or len(arguments.contrast) > 1


def with_mean(inputs: DesignInputs, arguments: argparse.Namespace) -> DesignInputs:
    """Analyze the mean of the maps from a derivatives folder, if nothing else is asked of them."""
    if arguments.bids_derivatives and not (inputs.behavior or has_design(inputs, arguments)):
        return replace(inputs, contrasts=["mean"])
    return inputs


def execute_on_data(
    workflow: "Workflow", inputs: CohortInputs, arguments: argparse.Namespace, **others: Any
) -> None:
    """Run an analysis on the files that the flags name, or on those of a derivatives folder.

    ``others`` are further fields of its ``inputnode``.
    """
    from nipype_power.workflows import feed
    from nipype_power.workflows.wiring import set_inputs

    bids_class, bold_class, _ = _from_bids(type(inputs))
    bids = inputs_from(arguments, bids_class)
    if isinstance(bids, BidsMapInputs) and not bids.bids_derivatives:
        bids = replace(bids, contrast=())  # `data_from` has taken it
    workflow = feed(
        workflow,
        inputs,
        bids,
        reading=options_from(arguments, ReadingOptions),
        bold_options=options_from(arguments, bold_class),
        **builder_arguments(arguments),
    )
    execute(set_inputs(workflow, others), arguments)
