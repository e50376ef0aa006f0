"""Time each subject beside its peers, then every feature through each interface, as Markdown."""

import argparse
import importlib
import os
import pkgutil
from pathlib import Path

# Set before NumPy loads, so that the peers and child processes get one thread too.
os.environ.update(NIPYPE_NO_ET="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

modules = [found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)])]
subjects = [name.removeprefix("bench_") for name in modules if name.startswith("bench_")]
subjects.append("interfaces")
parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("subjects", nargs="*", default=subjects, help=", ".join(subjects))
chosen = parser.parse_args().subjects

if compared := [subject for subject in chosen if subject != "interfaces"]:
    print("| Task | nipype-power | Peer | Peer's time | Ratio |\n|---|---|---|---|---|")
for subject in compared:
    for row in importlib.import_module(f"benchmarks.bench_{subject}").compare():
        print(row, flush=True)
if "interfaces" in chosen:
    print()
    for line in importlib.import_module("benchmarks.interfaces").table():
        print(line, flush=True)
