"""Workflows of other people's nodes that take no time, and ways to watch them."""

import subprocess
import sys
import time
from pathlib import Path

from nipype import Function, IdentityInterface, MapNode, Node, Workflow

ROOT = Path(__file__).parents[2]


def work(item, names, gate, in_files):
    """Write the files. With a gate, note the process there and wait until the gate opens."""
    import json
    import os
    import time
    from pathlib import Path

    if gate:
        Path(gate, f"started-{item}").write_text(str(os.getpid()))
        while not Path(gate, f"open-{item}").exists():
            time.sleep(0.05)
    report = {"title": item, "answer": [item], "key_numbers": [], "cautions": [], "sections": []}
    contents = {
        "part.json": json.dumps({"answer": [item], "settings": {}, "item": item}),
        "report.json": json.dumps({**report, "methods": ""}),
        **dict.fromkeys(names, item * 5000),
    }
    for name, content in contents.items():
        Path(name).write_text(content)
    results, page, *files = (str(Path(name).absolute()) for name in contents)
    return files, results, page


def toy(items=("a",), names=("map.txt", "plot.png"), gate="", in_files=(), **resources):
    """Return a workflow that writes the named files once for each item."""
    fields = ["out_files", "results_file", "report_data_file"]
    node = MapNode(Function(function=work, output_names=fields), ["item"], "toy", **resources)
    node.inputs.trait_set(item=list(items), names=list(names), gate=str(gate))
    node.inputs.in_files = list(map(str, in_files))
    outputnode = Node(IdentityInterface(fields=fields), name="outputnode")
    workflow = Workflow(name="toy_wf")
    workflow.connect([(node, outputnode, [(field, field) for field in fields])])
    return workflow


def start(code, *wrapper):
    """Run code that calls `run_workflow` and `toy` in a new process group."""
    imports = (
        f"import signal, sys; sys.path.insert(0, {str(ROOT)!r})\n"
        # A shell's background job inherits a deafness to Ctrl-C.
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from nipype_power.execution import run_workflow\n"
        "from tests.execution.toys import contents, toy\n"
    )
    command = [*wrapper, sys.executable, "-c", imports + code]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, start_new_session=True, **pipes)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def wait_for_start(gate, item):
    """Return the ID of the process that works on an item."""
    note = gate / f"started-{item}"
    return int(wait_until(lambda: note.exists() and note.read_text()))


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, check=False)
    return state.stdout.strip()[:1] not in (b"", b"Z")


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_file()
    }
