"""Classify time points or conditions, and find what smoothing, voxels and runs that takes."""

import argparse

from nipype_power.cli.decoding import add_files, add_sample_arguments, sample_inputs
from nipype_power.cli.flags import add_options, options_from
from nipype_power.cli.running import add_run_arguments, builder_arguments, execute
from nipype_power.options.decoding import DecodingOptions, SampleOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    data = add_sample_arguments(parser)
    add_files(data, "--control-bold", "control_bold_files", "runs of another movie, as a control")
    add_files(data, "--gaze-files", "gaze_files", "each run's gaze: columns x and y")
    add_options(parser, DecodingOptions, "analysis")
    add_run_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    from nipype_power.workflows import init_decoding_wf

    workflow = init_decoding_wf(
        options=options_from(arguments, DecodingOptions),
        sample_options=options_from(arguments, SampleOptions),
        **builder_arguments(arguments),
    )
    execute(workflow, sample_inputs(arguments), arguments)
