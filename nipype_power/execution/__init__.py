"""Running a workflow and publishing its results."""

from nipype_power.execution.run import run_workflow

__all__ = ["run_workflow"]
