"""The pieces that all builders share."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from nipype import IdentityInterface, Merge, Node, Workflow

from nipype_power.interfaces.jobs import AnalysisBlock, PrepareAnalysis, SplitInputSpec
from nipype_power.options.base import Options, describe
from nipype_power.workflows.nodes import StepMapNode, StepNode


def make_node(
    interface_class: type,
    name: str,
    options: Options | None = None,
    *,
    seed: int,
    omp_nthreads: int = 1,
    iterfield: Sequence[str] = (),
    **inputs: Any,
) -> Node:
    """Return a Node, or with ``iterfield`` a MapNode, set to those options that it has.

    Its ``mem_gb`` follows from its inputs, through `Step.working_gb`.
    """
    interface = interface_class(seed=seed, num_threads=omp_nthreads, **inputs)
    known = interface.inputs.copyable_trait_names()
    chosen = options.as_dict() if options else {}
    interface.inputs.trait_set(**{key: value for key, value in chosen.items() if key in known})
    if iterfield:
        return StepMapNode(interface, list(iterfield), name, n_procs=omp_nthreads)
    return StepNode(interface, name, n_procs=omp_nthreads)


def make_jobs(
    interface_class: type, n_blocks: int, options: Options | None = None, **settings: Any
) -> Node:
    """Return a MapNode with one item for each of the jobs that share an analysis' work."""
    node = make_node(
        interface_class, "blocks", options, iterfield=["block"], n_blocks=n_blocks, **settings
    )
    node.inputs.block = list(range(n_blocks))
    return node


def data_fields(node: Node, options_class: type[Options], *also_set: str) -> list[str]:
    """Return a node's inputs that describe the data: all but the options and ``also_set``."""
    settings = {option.name for option in describe(options_class)}
    settings |= {*SplitInputSpec().copyable_trait_names(), *also_set}
    return sorted(set(node.inputs.copyable_trait_names()) - settings)


def same_names(fields: Iterable[str]) -> list[tuple[str, str]]:
    """Return connections between fields of equal name."""
    return [(field, field) for field in fields]


def add_inputnode(workflow: Workflow, fields: Sequence[str], *nodes: Node) -> Node:
    """Add the ``inputnode``, and connect each field to those of the nodes that have it."""
    inputnode = Node(IdentityInterface(fields=list(fields)), name="inputnode")
    for node in nodes:
        known = node.inputs.copyable_trait_names()
        workflow.connect([(inputnode, node, same_names(f for f in fields if f in known))])
    return inputnode


def add_outputnode(workflow: Workflow, *nodes: Node) -> Node:
    """Add an ``outputnode`` with all outputs of the nodes, since Nipype deletes unconnected ones.

    An output that several nodes have becomes one list.
    """
    sources = defaultdict(list)
    for node in nodes:
        for field in node.interface.output_spec().copyable_trait_names():
            sources[field].append(node)
    outputnode = Node(IdentityInterface(fields=sorted(sources)), name="outputnode")
    for field, having in sources.items():
        if len(having) == 1:
            workflow.connect(having[0], field, outputnode, field)
            continue
        merge = Node(Merge(len(having)), name=f"merge_{field}", run_without_submitting=True)
        for number, node in enumerate(having, 1):
            workflow.connect(node, field, merge, f"in{number}")
        workflow.connect(merge, "out", outputnode, field)
    return outputnode


def single_node_workflow(
    node: Node, options_class: type[Options], name: str, n_blocks: int = 1
) -> Workflow:
    """Return a workflow that offers one node's data inputs and all its outputs.

    With several ``n_blocks``, jobs before the node, a `SplitAnalysis`, do most of its work.
    """
    workflow, readers = Workflow(name=name), [node]
    if n_blocks > 1:
        same = PrepareAnalysis(type(node.interface), **node.inputs.get_traitsfree())
        prepare = StepNode(same, "prepare", n_procs=node.n_procs)
        blocks = make_jobs(
            AnalysisBlock, n_blocks, seed=node.inputs.seed, omp_nthreads=node.n_procs
        )
        workflow.connect(prepare, "prepared_file", blocks, "prepared_file")
        workflow.connect(prepare, "prepared_file", node, "prepared_file")
        workflow.connect(blocks, "block_file", node, "block_files")
        readers.append(prepare)
    add_inputnode(workflow, data_fields(node, options_class), *readers)
    add_outputnode(workflow, node)
    return workflow


def set_inputs(workflow: Workflow, values: Mapping[str, Any]) -> Workflow:
    """Set those fields of a workflow's ``inputnode`` that have a value, and return the workflow."""
    inputs = workflow.get_node("inputnode").inputs
    for field in inputs.copyable_trait_names():
        if values.get(field) is not None:
            setattr(inputs, field, values[field])
    return workflow
