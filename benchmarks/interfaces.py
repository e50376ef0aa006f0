"""Every feature through each interface, on a tiny and on a large study."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

from benchmarks.cases import CASES, command_line
from benchmarks.stopwatch import INTERFACES, PARTS

_COLUMNS = [*INTERFACES, "notebook", *(part for part in PARTS if part != "computing"), "staging"]


def table() -> Iterator[str]:
    """Yield the lines of a Markdown table of seconds on one thread."""
    yield f"| Feature | Study | {' | '.join(map(str.capitalize, _COLUMNS))} |"
    yield "|---" * (2 + len(_COLUMNS)) + "|"
    for tiny in (True, False):
        with tempfile.TemporaryDirectory() as folder:
            for name in CASES:
                with redirect_stdout(None):
                    arguments = command_line(name, Path(folder), tiny=tiny)
                seconds = _time(arguments) | _time(["--notebook", *arguments])
                cells = " | ".join(f"{seconds.get(column, 0):.2f}" for column in _COLUMNS)
                yield f"| {name} | {'tiny' if tiny else 'large'} | {cells} |"


def _time(arguments: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        result, out = Path(folder, "seconds.json"), Path(folder, "out")
        stopwatch = [sys.executable, "-m", "benchmarks.stopwatch", result]
        subprocess.run(
            [*stopwatch, *arguments, "--nprocs", "1", "-o", out],
            stdout=subprocess.DEVNULL,
            check=True,
        )
        return json.loads(result.read_text())
