"""The ``nipype-power`` command."""

from nipype_power.cli.app import main

__all__ = ["main"]
