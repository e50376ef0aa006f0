"""Nodes that split an analysis into jobs: one prepares, several compute, and one concludes."""

from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from nipype.interfaces.base import File, TraitedSpec, traits

from nipype_power.errors import InputError
from nipype_power.interfaces.base import Analysis, Findings, Step
from nipype_power.interfaces.memory import PYTHON_GB
from nipype_power.interfaces.specs import InputFile, NodeInputSpec
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.work_files import load_work, save_work
from nipype_power.methods.jobs import Job

Prepared = TypeVar("Prepared")
Fitted = TypeVar("Fitted")

_OWN_TO_A_NODE = ("prepared_file", "block_files", "num_threads", "write_report")


class BlockInputSpec(NodeInputSpec):
    """Says which part of the work a job does."""

    block = traits.Int(0, usedefault=True, desc="which part of the work to do, from 0")
    n_blocks = traits.Int(1, usedefault=True, desc="how many jobs share the work")

    def job(self) -> Job:
        """Return the job that these inputs name."""
        if not 0 <= self.block < self.n_blocks:
            raise InputError(f"block must be from 0 to n_blocks - 1, and is {self.block}.")
        return Job(self.block, self.n_blocks)


class _BlockOutputSpec(TraitedSpec):
    block_file = File(desc="what this job computed, for the node that concludes")


class BlockStep(Step):
    """A node that does one job's share of the work. Subclasses implement `_compute`."""

    output_spec = _BlockOutputSpec

    def _work(self, folder: OutputFolder) -> None:
        job = self.inputs.job()
        self._compute(job)
        self._results["block_file"] = save_work(folder.path / "block.pkl", job.done)

    def _compute(self, job: Job) -> None:
        raise NotImplementedError


def last_job(block_files: Iterable[str]) -> Job:
    """Return the job that takes over what `BlockStep` nodes wrote, and computes any rest."""
    return Job(done={turn: own for path in block_files for turn, own in load_work(path).items()})


class SplitInputSpec(NodeInputSpec):
    """The inputs through which a builder hands a `SplitAnalysis` the work of earlier jobs."""

    prepared_file = InputFile(desc="from PrepareAnalysis, if the work is split into jobs")
    block_files = traits.List(
        InputFile(), desc="from each AnalysisBlock", requires=["prepared_file"]
    )


class SplitAnalysis(Analysis, Generic[Prepared, Fitted]):
    """An analysis in three stages, which run in this one node or as jobs of their own."""

    input_spec: Any = SplitInputSpec

    def preparing_gb(self) -> float:
        """Estimate the peak memory of `prepare` alone."""
        return self.working_gb()

    def prepare(self) -> Prepared:
        """Check the inputs and read the data."""
        raise NotImplementedError

    def fit(self, prepared: Prepared, job: Job) -> Fitted:
        """Run the method, which hands its blocks of resamples to the job."""
        raise NotImplementedError

    def _conclude(self, folder: OutputFolder, prepared: Prepared, fitted: Fitted) -> Findings:
        raise NotImplementedError

    def _analyze(self, folder: OutputFolder) -> Findings:
        path = self.inputs.given("prepared_file")
        prepared = self._take_over(path) if path else self.prepare()
        fitted = self.fit(prepared, last_job(self.inputs.given("block_files", ())))
        return self._conclude(folder, prepared, fitted)

    def _take_over(self, path: str) -> Prepared:
        earlier, prepared = load_work(path, mapped=True)
        for name, value in earlier.inputs.trait_get().items():
            if name not in _OWN_TO_A_NODE and value != getattr(self.inputs, name):
                raise InputError(
                    f"The earlier jobs of this analysis ran with another {name}. Give it to the "
                    "builder, or to its inputnode, so that all nodes get it."
                )
        return prepared


class _PrepareOutputSpec(TraitedSpec):
    prepared_file = File(desc="the analysis and its checked data, for the next nodes")


class PrepareAnalysis(Step):
    """Check and read the data of a regression, PLS or power simulation once, for all its jobs.

    It is made with the class of that analysis, and then has its inputs.
    """

    input_spec: Any = NodeInputSpec
    output_spec = _PrepareOutputSpec
    task = "Preparing"

    def __init__(self, analysis: type[SplitAnalysis] = SplitAnalysis, **inputs: Any) -> None:
        self._analysis, self.input_spec = analysis, analysis.input_spec
        super().__init__(**inputs)

    def _node(self) -> SplitAnalysis:
        node = self._analysis()
        node.inputs = self.inputs
        return node

    def working_gb(self) -> float:  # noqa: D102
        return self._node().preparing_gb()

    def _work(self, folder: OutputFolder) -> None:
        node = self._node()
        content = node, node.prepare()
        node.memory_gb()  # the node keeps it, so that no job reads the headers and the table again
        self._results["prepared_file"] = save_work(folder.path / "prepared.pkl", content)


class _AnalysisBlockInputSpec(BlockInputSpec):
    prepared_file = InputFile(mandatory=True, desc="from PrepareAnalysis")


class AnalysisBlock(BlockStep):
    """Compute one job's share of the resamples of a regression, PLS or power simulation."""

    input_spec = _AnalysisBlockInputSpec

    def _take_over(self) -> tuple[SplitAnalysis, Any]:
        node, prepared = load_work(self.inputs.prepared_file, mapped=True)
        node.inputs.num_threads = self.num_threads
        return node, prepared

    def working_gb(self) -> float:  # noqa: D102
        return self._take_over()[0].memory_gb() - PYTHON_GB

    def _compute(self, job: Job) -> None:
        node, prepared = self._take_over()
        node.fit(prepared, job)
