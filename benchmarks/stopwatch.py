"""Run one command and say where its time went, by sampling the call stack.

``python -m benchmarks.stopwatch RESULT.json COMMAND ...`` writes seconds by part and by interface.
"""

import json
import sys
import threading
import time
from collections import Counter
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


def main() -> None:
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
    from nipype_power.cli import main as run_command

    status = run_command(sys.argv[2:])
    stop.set()
    sampler.join()
    Path(sys.argv[1]).write_text(json.dumps(seconds))
    sys.exit(status)


if __name__ == "__main__":
    main()
