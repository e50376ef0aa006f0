"""Nodes that know how much memory their data will take, and whether their cache is intact."""

from collections.abc import Iterator
from contextlib import suppress

from nipype import MapNode, Node

from nipype_power.interfaces.memory import PYTHON_GB
from nipype_power.io.digests import has_digest, leaves


class StepNode(Node):
    """A `Node` for a `Step`.

    The files are often unknown when a workflow is built, so ``mem_gb`` waits for the inputs. It
    runs again if a file that it wrote was deleted or changed, which a plain node does not notice.
    """

    @property
    def mem_gb(self) -> float:
        """The interface's estimate, or what the node was given if that is more."""
        estimate = PYTHON_GB
        # Fetching the inputs here could pick up those of an earlier run.
        if self._got_inputs or not self.input_source:
            # A bad input must fail its own node, with a crash file, and not the scheduler.
            with suppress(Exception):
                estimate = self._estimate_gb()
        return max(self._mem_gb, estimate)

    @property
    def mem_gb_runtime(self) -> float:
        """The same, for a scheduler that knows that the nodes before this one have finished."""
        self._fetch_inputs()
        return self.mem_gb

    def is_cached(self, rm_outdated: bool = False) -> tuple[bool, bool]:
        """Tell whether the node has run before, and whether that result can be used."""
        self._fetch_inputs()  # for Nipype 1.10, which never asks for mem_gb_runtime
        cached, updated = super().is_cached(rm_outdated)
        return cached, updated and self._is_intact()

    def _fetch_inputs(self) -> None:
        with suppress(Exception):  # running the node will report it
            self._get_inputs()

    def _estimate_gb(self) -> float:
        self.interface._check_mandatory_inputs()
        return self.interface.memory_gb()

    def _is_intact(self) -> bool:
        try:
            result = self.result
            kept = set(map(str, leaves(result.outputs.trait_get())))
            written = {p: d for p, d in result.runtime.output_digests.items() if p in kept}
        except Exception:  # a damaged pickle can raise anything
            return False
        return all(has_digest(*file) for file in (result.runtime.input_digests | written).items())


class StepMapNode(StepNode, MapNode):
    """A `MapNode` whose items are `StepNode`s."""

    _largest_gb: float | None = None

    def _make_nodes(self, cwd: str | None = None) -> Iterator[tuple[int, StepNode]]:
        for index, node in super()._make_nodes(cwd):
            node.__class__ = StepNode  # Nipype offers no way to choose it
            yield index, node

    def _estimate_gb(self) -> float:
        if self._largest_gb is None and self._got_inputs:
            self._largest_gb = max(node.mem_gb for _, node in self._make_nodes())
        return self._largest_gb or PYTHON_GB

    def _is_intact(self) -> bool:
        return all(node.is_cached()[1] for _, node in self._make_nodes())
