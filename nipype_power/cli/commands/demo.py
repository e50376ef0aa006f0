"""Simulate studies and analyze them, to see what the reports look like."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nipype_power.cli.commands.simulate import simulate
from nipype_power.cli.running import add_run_arguments, execute


class _Part(NamedTuple):
    """An analysis of a simulated study. In the command, ``@`` marks a pattern of its files.

    A ``first`` command runs before it, and ``FIRST_OUT`` stands for that one's results.
    """

    heading: str
    kind: str
    command: str
    figure: str
    first: str = ""


_PARTS = {
    "replication": _Part(
        "Will my findings replicate, and did they?",
        "task",
        "replicate FIRST_OUT --images @sub-??[5-9]_*.nii.gz --mask @mask.nii.gz",
        "forest",
        "regress --images @sub-??[0-4]_*.nii.gz --mask @mask.nii.gz --contrast hard-easy",
    ),
    "stability": _Part(
        "Does my brain-behavior result replicate?",
        "study",
        "stability --images @sub-*.nii.gz --participants @participants.tsv --mask @mask.nii.gz "
        "--behavior memory --confounds age --site site",
        "memorySimilarity",
    ),
    "power": _Part(
        "How many participants does my next study need?",
        "pilot",
        "power --images @sub-*.nii.gz --mask @mask.nii.gz --regions @regions.nii.gz",
        "samplesize",
    ),
    "reliability": _Part(
        "How reliable is my measure?",
        "timeseries",
        "reliability --timeseries @sub-*/func/*_timeseries.tsv --condition half "
        "--participants @participants.tsv --confounds age",
        "distribution",
    ),
    "decoding": _Part(
        "Can I tell the moments of a movie apart, and from how many runs?",
        "movie",
        "decode --bold @sub-*_bold.nii.gz --confounds-files @sub-*confounds*.tsv "
        "--mask @mask.nii.gz",
        "learning",
    ),
    "prediction": _Part(
        "Does connectivity predict behavior, and from how few frames?",
        "timeseries",
        "predict --timeseries @sub-*/func/*_timeseries.tsv --participants @participants.tsv "
        "--behavior memory --confounds age",
        "frames",
    ),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    add_run_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    from nipype_power.execution.run import choose_folders
    from nipype_power.interfaces import ResultsIndex
    from nipype_power.options.base import Options
    from nipype_power.workflows.wiring import make_node, set_inputs, single_node_workflow

    output, work = choose_folders(arguments.output_dir, arguments.work_dir)
    for name, part in _PARTS.items():
        print(part.heading, flush=True)
        data = work / f"simulated-{part.kind}"
        simulate(part.kind, data, arguments.seed)
        first = f"{name}-first"
        for step, command in {first: part.first, name: part.command}.items():
            if command:
                words = [*_expand(command, data, output / first)]
                _run_step(words, arguments, output / step, work / step)

    index = make_node(ResultsIndex, "index", seed=arguments.seed)
    inputs = {
        "title": "Would my result replicate, and how much data do I need?",
        "introduction": ["Analyses of simulated studies. Each has a full report."],
        "headings": [part.heading for part in _PARTS.values()],
        "results_files": [output / name / "results.json" for name in _PARTS],
        "figure_files": [
            output / name / "figures" / f"desc-{part.figure}_figure.png"
            for name, part in _PARTS.items()
        ],
    }
    execute(set_inputs(single_node_workflow(index, Options, "demo_wf"), inputs), arguments)


def _run_step(words: list[str], shared: argparse.Namespace, output: Path, work: Path) -> None:
    """Run a command in folders of its own, with the demo's flags for plugin, CPUs and the like."""
    from nipype_power.cli.app import build_parser

    own = build_parser().parse_args([*words, "-o", str(output)])
    flags = vars(own) | vars(shared) | {"output_dir": output, "work_dir": work}
    own.run(argparse.Namespace(**flags))
    print()


def _expand(command: str, folder: Path, first_out: Path) -> Iterator[str]:
    for word in command.split():
        if word.startswith("@"):
            yield from map(str, sorted(folder.glob(word[1:])))
        else:
            yield str(first_out) if word == "FIRST_OUT" else word
