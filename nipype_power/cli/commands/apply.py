"""Apply a model that predict exported to a new sample."""

import argparse
from pathlib import Path

from nipype_power.cli.data import add_data_arguments, data_from, execute_on_data
from nipype_power.cli.flags import add_options, options_from
from nipype_power.cli.running import add_run_arguments, builder_arguments
from nipype_power.options.connectome import ApplicationOptions
from nipype_power.options.inputs import ApplicationInputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    add_data_arguments(parser, ApplicationInputs)
    add_options(parser, ApplicationOptions, "analysis")
    add_run_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    from nipype_power.workflows import init_application_wf

    if Path(arguments.model_file).is_dir():
        arguments.model_file = str(Path(arguments.model_file, "model.json"))
    options = options_from(arguments, ApplicationOptions)
    workflow = init_application_wf(options=options, **builder_arguments(arguments))
    execute_on_data(workflow, data_from(arguments), arguments)
