"""Simulate a study and analyze it, to see what the reports look like."""

import argparse

from nipype_power.cli.running import add_run_arguments, builder_arguments, count_blocks, execute


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    add_run_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    from nipype_power.simulate import simulate_study
    from nipype_power.workflows import init_stability_wf

    study = simulate_study(arguments.output_dir / "data", seed=arguments.seed)
    inputs = {
        "in_files": study.images,
        "participants_file": study.participants_file,
        "mask_file": study.mask_file,
        "behavior": "memory",
        "confounds": "age",
        "site": "site",
    }
    workflow = init_stability_wf(n_blocks=count_blocks(arguments), **builder_arguments(arguments))
    execute(workflow, inputs, arguments)
