"""Run one command and say where its time went, by sampling the call stack.

``python -m benchmarks.stopwatch RESULT.json COMMAND ...`` writes seconds by part and by interface.
With ``--notebook`` before the command, it times the command's function on data in memory.
"""

import json
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import FrameType

PARTS = ("start-up", "reading and writing", "computing", "figures", "engine")
_PART_OF_LAYER = {"io": "reading and writing", "methods": "computing", "reports": "figures"}
# Each interface includes those before it: a node calls the function, and so on.
INTERFACES = ("function", "node", "workflow", "command")
_INTERVAL = 0.005


def classify(frame: FrameType | None) -> list[str]:
    """Return the part and the interfaces that a call stack is in."""
    modules = []
    while frame:
        modules.append(frame.f_globals.get("__name__", ""))
        frame = frame.f_back
    if any(name.startswith(("importlib._boot", "numba.core")) for name in modules):
        return ["start-up", "command"]
    if "nipype_power.notebook.staging" in modules:
        return ["staging", "command"]
    # The outermost layer counts, since io and reports use helpers from methods.
    layers = [name.split(".")[1] for name in modules[::-1] if name.startswith("nipype_power.")]
    part = next((_PART_OF_LAYER[layer] for layer in layers if layer in _PART_OF_LAYER), "engine")
    inside = {
        "function": part == "computing",
        "node": "nipype.interfaces.base.core" in modules,
        "workflow": "nipype.pipeline.engine.workflows" in modules,
        "command": True,
    }
    return [part, *(name for name in INTERFACES if inside[name])]


def watch(work: Callable[[], object]) -> dict[str, float]:
    """Return the seconds that a call spends in each part and interface."""
    seconds: dict[str, float] = Counter()
    stop, watched = threading.Event(), threading.get_ident()

    def sample() -> None:
        last = time.perf_counter()
        while not stop.wait(_INTERVAL):
            before, last = last, time.perf_counter()
            for name in classify(sys._current_frames()[watched]):
                seconds[name] += last - before

    sampler = threading.Thread(target=sample, daemon=True)
    sampler.start()
    work()
    stop.set()
    sampler.join()
    return seconds


def run_command(arguments: list[str]) -> None:
    from nipype_power.cli import main

    sys.argv[1:] = arguments
    if status := main():  # which sets up the process as for any command
        sys.exit(status)


def time_notebook(arguments: list[str]) -> dict[str, float]:
    """Time a function in a session that has imported the package and read the data."""
    import nipype_power
    from benchmarks.in_memory import keywords_for

    function, keywords = getattr(nipype_power, arguments[0]), keywords_for(arguments)
    seconds = watch(partial(function, **keywords))
    return {"notebook": seconds["command"], "staging": seconds["staging"]}


def main() -> None:
    result, *arguments = sys.argv[1:]
    if arguments[0] == "--notebook":
        seconds = time_notebook(arguments[1:])
    else:
        seconds = watch(partial(run_command, arguments))
    Path(result).write_text(json.dumps(seconds))


if __name__ == "__main__":
    main()
