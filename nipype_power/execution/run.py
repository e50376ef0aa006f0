"""Run a workflow quietly, with its work and crash files outside the output folder."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nipype import Node, Workflow
from nipype.interfaces.base import BaseInterfaceInputSpec, SimpleInterface, TraitedSpec, traits
from nipype.utils.misc import flatten

from nipype_power.errors import InputError
from nipype_power.execution.publish import check_destination, publish

_PUBLISHED = ("out_files", "results_file", "report_data_file")
_INPUT_ERROR = re.compile(
    rf"^\s*{re.escape(InputError.__module__)}\.InputError: (.*)$", re.MULTILINE
)


class _CollectInputSpec(BaseInterfaceInputSpec):
    out_files = traits.Any(desc="maps, tables and figures")
    results_file = traits.Any(desc="one or more results files")
    report_data_file = traits.Any(desc="one or more reports")


class _Collect(SimpleInterface):
    """Stands in for the ``outputnode``, which Nipype drops from the graph that it runs."""

    input_spec = _CollectInputSpec
    output_spec = TraitedSpec
    _always_run = True

    def _run_interface(self, runtime: Any) -> Any:
        return runtime


def run_workflow(
    workflow: Workflow,
    output_dir: str | Path,
    *,
    work_dir: str | Path | None = None,
    plugin: str = "Linear",
    nprocs: int | None = None,
    mem_gb: float | None = None,
    write_graph: bool = False,
) -> Path:
    """Run a workflow and publish its results.

    Parameters
    ----------
    workflow : Workflow
        Its ``outputnode`` has ``out_files``, ``results_file`` and ``report_data_file``, each a
        file or nested lists of files.
    output_dir : path
    work_dir : path, optional
        Holds the cache, the log and crash files; by default ``<output_dir>-work``.
    plugin : str
        A Nipype plugin, such as ``Linear`` or ``MultiProc``.
    nprocs, mem_gb : optional
        What MultiProc may use in all.
    write_graph : bool
        Whether to publish the workflow's graph as ``graph.dot``.

    Returns
    -------
    Path
        The report.
    """
    output = Path(output_dir).resolve()
    work = Path(work_dir).resolve() if work_dir else output.with_name(f"{output.name}-work")
    check_destination(output, work)
    # Nipype stores the whole environment in there.
    work.mkdir(mode=0o700, parents=True, exist_ok=True)

    collect = Node(_Collect(), name="collect", run_without_submitting=True)
    outer = Workflow(name="nipype_power", base_dir=str(work))
    outer.connect([(workflow, collect, [(f"outputnode.{name}", name) for name in _PUBLISHED])])
    outer.config["execution"] = {
        "crashdump_dir": str(work),
        "crashfile_format": "txt",
        "poll_sleep_duration": 0.05,
        "stop_on_first_crash": True,
    }
    limits = {"n_procs": nprocs, "memory_gb": mem_gb}
    with _log_to(work / "nipype.log"), _unwrapped_input_errors():
        graph = outer.run(plugin, {key: value for key, value in limits.items() if value})
        (collected,) = (node.result.inputs for node in graph if node.name == collect.name)
        files = {name: flatten([collected[name]]) for name in _PUBLISHED}
        if write_graph:
            drawn = workflow.write_graph(str(work / "graph.dot"), graph2use="colored", format="dot")
            files["out_files"].append(drawn)
    return publish(output, *files.values())


@contextmanager
def _log_to(path: Path) -> Iterator[None]:
    logger = logging.getLogger("nipype")
    handlers, handler = logger.handlers, logging.FileHandler(path, encoding="utf-8")
    logger.handlers = [handler]
    try:
        yield
    finally:
        logger.handlers = handlers
        handler.close()


@contextmanager
def _unwrapped_input_errors() -> Iterator[None]:
    """Nipype passes a node's exception on as text; make a user's mistake an `InputError` again."""
    try:
        yield
    except RuntimeError as error:
        if found := _INPUT_ERROR.search(f"{error}\n{error.__cause__}"):
            raise InputError(found[1]) from None
        raise
