"""Apply a model that predict exported to a new sample."""

import argparse

from nipype_power.cli.connectome import add_scans_arguments, execute_on_connectomes
from nipype_power.cli.flags import add_options, existing_file, options_from
from nipype_power.cli.running import add_run_arguments, builder_arguments
from nipype_power.options.connectome import ApplicationOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    parser.add_argument("model_file", type=existing_file, metavar="MODEL", help="a model.json")
    add_scans_arguments(parser, behavior_required=False)
    add_options(parser, ApplicationOptions, "analysis")
    add_run_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    from nipype_power.workflows import init_application_wf

    options = options_from(arguments, ApplicationOptions)
    workflow = init_application_wf(options=options, **builder_arguments(arguments))
    execute_on_connectomes(workflow, arguments)
