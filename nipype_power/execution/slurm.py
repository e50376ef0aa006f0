"""Nipype's SLURM plugin, made to request what each node needs and to say why a job failed."""

import logging
import math
import os
import pickle
import re
import shlex
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nipype import Node
from nipype.pipeline.plugins import slurm

from nipype_power.errors import RunError
from nipype_power.execution import slurm_queue
from nipype_power.execution.failures import failed_job
from nipype_power.execution.scheduling import Scheduler, memory_gb
from nipype_power.execution.slurm_queue import Status

_LOG = logging.getLogger("nipype.workflow")
_NEVER_STARTS = re.compile(r"PartitionTimeLimit|PerJob")
_REMEDIES = {
    "TIMEOUT": "Raise --slurm-time, and run",
    "OUT_OF_MEMORY": "Ask for more, as in --sbatch-args=--mem=32G, and run",
}


@dataclass
class _Job:
    """A node's job. Its files share the stem of ``pickle_file``."""

    name: str
    pickle_file: Path
    result_file: Path
    number: int = 0
    refusal: str = ""
    status: Status = Status("PENDING")  # noqa: RUF009
    ended_at: float = math.inf


class SLURMPlugin(Scheduler, slurm.SLURMPlugin):
    """Run each node as a SLURM job with that node's ``n_procs`` and ``mem_gb``.

    Jobs are cancelled when the run fails or is interrupted, as are those that a killed run left.

    Parameters
    ----------
    plugin_args : dict, optional
        ``sbatch_args``, ``template`` and ``max_jobs``, as for Nipype's plugin.
    """

    status_seconds: float = 10
    """Time between calls of ``squeue``. A job that ends by itself is noticed without them."""
    file_seconds: float = 90
    """How long to wait for a completed job's files, which a network file system can show late."""

    def __init__(self, plugin_args: dict[str, Any] | None = None) -> None:
        super().__init__(plugin_args=plugin_args)
        self._jobs: list[_Job] = []
        self._asked_at = time.monotonic()

    def run(self, graph: Any, config: Any, updatehash: bool = False) -> None:
        """Run the graph."""
        first = next(iter(graph))
        self._folder = jobs_folder(Path(first.base_dir, first.fullname.partition(".")[0]))
        self._folder.mkdir(parents=True, exist_ok=True)
        cancel_leftovers(self._folder)
        try:
            super().run(graph, config, updatehash)
        finally:
            try:
                cancel_leftovers(self._folder)
            except RunError as error:
                _LOG.warning("%s", error)

    def _submit_job(self, node: Node, updatehash: bool = False) -> int:
        descriptor, name = tempfile.mkstemp(".pkl", f"{node.name}-", self._folder)
        job = _Job(node.name, Path(name), Path(node.output_dir(), f"result_{node.name}.pklz"))
        arguments = self._arguments(node, job)
        with os.fdopen(descriptor, "wb") as stream:
            pickle.dump((node, updatehash), stream)
        command = shlex.join([sys.executable, "-m", "nipype_power.execution.job", name])
        threads = f"OMP_NUM_THREADS={node.n_procs} OPENBLAS_NUM_THREADS={node.n_procs}"
        script = f"{self._template.rstrip()}\nexport NIPYPE_NO_ET=1 {threads}\n{command}\n"
        try:
            job.number = slurm_queue.submit(script, arguments)
            _LOG.info("Job %d: sbatch %s", job.number, shlex.join(arguments))
        except RunError as error:
            job.pickle_file.unlink()
            job.refusal = f"SLURM refused the job for {job.name}: {str(error).rstrip('.')}."
        self._jobs.append(job)
        return len(self._jobs) - 1

    def _arguments(self, node: Node, job: _Job) -> list[str]:
        shared = "" if node.plugin_args.get("overwrite") else self._sbatch_args or ""
        users = shlex.split(f"{shared} {node.plugin_args.get('sbatch_args', '')}")
        # sbatch takes the last of a repeated option, but refuses two ways to ask for memory.
        has_memory = any(argument.startswith("--mem-per") for argument in users)
        return [
            f"--job-name={node.name}",
            f"--cpus-per-task={node.n_procs}",
            *([] if has_memory else [f"--mem={math.ceil(1024 * memory_gb(node))}M"]),
            f"--output={_literal_pattern(job.pickle_file.with_suffix('.log'))}",
            *users,
            f"--chdir={self._folder}",
        ]

    def _get_result(self, taskid: int) -> dict[str, Any] | None:
        job = self._jobs[taskid]
        if job.refusal:
            return failed_job(job.refusal)
        self._ask_queue()
        done = job.pickle_file.with_suffix(".done")
        if done.exists():
            failure = done.read_text(encoding="utf-8")
            if failure or job.result_file.exists():
                return {"result": None, "traceback": failure.splitlines(keepends=True)}
        state, reason = job.status
        if state == "PENDING" and _NEVER_STARTS.search(reason):
            return failed_job(
                f"SLURM will never start job {job.number} ({job.name}): {reason}. "
                "Ask for less, or choose another partition."
            )
        may_be_late = state in ("COMPLETED", "UNKNOWN")
        wait = self.file_seconds if may_be_late else 0
        return failed_job(_obituary(job)) if time.monotonic() >= job.ended_at + wait else None

    def _clear_task(self, taskid: int) -> None:
        """Keep the job's files, which `cancel_leftovers` goes by."""

    def _ask_queue(self) -> None:
        """Update all jobs with one call of ``squeue``, if it is time to."""
        if time.monotonic() < self._asked_at + self.status_seconds:
            return
        try:
            statuses = slurm_queue.statuses(self._folder)
        except RunError as error:
            _LOG.warning("squeue failed, so the jobs count as running: %s", error)
        else:
            for job in self._jobs:
                job.status = statuses.get(job.number, Status("UNKNOWN"))
                ended_at = min(job.ended_at, time.monotonic())
                job.ended_at = ended_at if job.status.has_ended else math.inf
        self._asked_at = time.monotonic()


def jobs_folder(workflow_dir: Path) -> Path:
    """Return the folder of a workflow's job files and logs."""
    return workflow_dir.resolve() / "slurm-jobs"


def cancel_leftovers(folder: Path) -> None:
    """Stop the unfinished jobs in a `jobs_folder`, which could overwrite another run's work."""
    if pickles := list(folder.glob("*.pkl")):
        if not all(path.with_suffix(".done").exists() for path in pickles):
            try:
                slurm_queue.cancel_all(folder)
            except RunError as error:
                raise RunError(
                    f"Cannot cancel an earlier run's jobs ({error}). If none is left, delete "
                    f"{folder} and run the same command again."
                ) from None
        for path in pickles:
            path.unlink()


def _literal_pattern(path: Path) -> str:
    # sbatch expands %j and the like in a log's name, unless the name has a backslash.
    text = str(path)
    return text.replace("\\", "\\\\") if "\\" in text else text.replace("%", "%%")


def _obituary(job: _Job) -> str:
    log = job.pickle_file.with_suffix(".log")
    lines = log.read_text(errors="replace").strip().splitlines() if log.exists() else []
    last_words = f' Its log ends with "{lines[-1].strip()}".' if lines else ""
    state, reason = job.status
    because = "" if reason == "None" else f" ({reason})"
    return (
        f"SLURM job {job.number} ({job.name}) ended as {state}{because}, without a result."
        f"{last_words} {_REMEDIES.get(state, 'Run')} the same command to resume."
    )
