"""Write a simulated study with a known truth, to try the other commands on."""

import argparse
from pathlib import Path

from nipype_power.cli.running import add_seed_argument
from nipype_power.errors import InputError

KINDS = {
    "study": "contrast images and a table of scores",
    "task": "images of several conditions and groups",
    "pilot": "contrast images of a small pilot",
    "movie": "runs of a repeated movie",
    "timeseries": "parcel time series and a table of scores",
    "fmriprep": "a folder like fMRIPrep's, with events",
    "cifti": "a folder like fMRIPrep's, with CIFTI runs and cortical meshes",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    kinds = "; ".join(f"{kind}: {content}" for kind, content in KINDS.items())
    parser.add_argument("kind", choices=KINDS, help=kinds)
    parser.add_argument(
        "-o", "--output-dir", required=True, type=Path, metavar="DIR", help="a new or empty folder"
    )
    add_seed_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    folder = arguments.output_dir
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder. Choose a new one.")
    simulate(arguments.kind, folder, arguments.seed)
    print(f"Wrote {KINDS[arguments.kind]} to {folder}")


def simulate(kind: str, folder: Path, seed: int) -> None:
    """Write a study of one of the `KINDS`, at its default size."""
    from nipype_power import simulate as simulators

    if kind == "cifti":
        simulators.simulate_fmriprep(folder, file_format="cifti", seed=seed)
    else:
        getattr(simulators, f"simulate_{kind}")(folder, seed=seed)
