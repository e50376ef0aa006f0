"""Nodes that tell the scheduler how much memory their data will take.

The files are often unknown when a workflow is built, so the estimate waits for the inputs.
"""

from contextlib import suppress
from typing import Any

from nipype import MapNode, Node

from nipype_power.interfaces.base import Step
from nipype_power.interfaces.memory import PYTHON_GB


def _memory_gb(step: Step) -> float:
    # A bad file must fail its own node, with a crash file, and not the scheduler.
    with suppress(Exception):
        step._check_mandatory_inputs()
        return step.memory_gb()
    return PYTHON_GB


class SizedNode(Node):
    """A `Node` whose ``mem_gb`` is its interface's estimate, once the inputs are known."""

    @property
    def mem_gb(self) -> float:
        """The estimate, or what the node was given if that is more."""
        # Fetching the inputs here could pick up those of an earlier run.
        known = self._got_inputs or not self.input_source
        return max(self._mem_gb, self._estimate_gb() if known else PYTHON_GB)

    @property
    def mem_gb_runtime(self) -> float:
        """The same, for a scheduler that knows that the nodes before this one have finished."""
        with suppress(Exception):  # running the node will report it
            self._get_inputs()
        return self.mem_gb

    def _estimate_gb(self) -> float:
        return _memory_gb(self.interface)


class SizedMapNode(SizedNode, MapNode):
    """A `MapNode` with an estimate for each item."""

    _largest_gb: float | None = None

    def get_subnodes(self) -> list[Any]:
        """Return a node for each item."""
        subnodes = super().get_subnodes()
        for node in subnodes:
            node._mem_gb = max(self._mem_gb, _memory_gb(node.interface))
        self._largest_gb = max((node.mem_gb for node in subnodes), default=PYTHON_GB)
        return subnodes

    def _estimate_gb(self) -> float:
        if self._largest_gb is None and self._got_inputs:
            with suppress(ValueError):
                self._check_iterfield()
                self._largest_gb = max(_memory_gb(node.interface) for _, node in self._make_nodes())
        return self._largest_gb or PYTHON_GB
