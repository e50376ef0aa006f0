"""Record the provenance of a workflow of your own, and walk from a result back to its inputs."""

import networkx as nx
from nipype import MapNode, Node, Workflow
from nipype.algorithms.misc import Gunzip
from prov.graph import prov_to_graph
from prov.model import ProvDocument

from nipype_power.execution import write_provenance
from nipype_power.interfaces import PenetrationMap
from nipype_power.simulate import simulate_study

study = simulate_study("study", n_participants=10, voxel_mm=12)

unzip = MapNode(Gunzip(), iterfield="in_file", name="unzip")
unzip.inputs.in_file = [path.absolute() for path in study.images]
agreement = Node(PenetrationMap(threshold=1), name="agreement")
workflow = Workflow(name="my_study", base_dir="work")
workflow.connect(unzip, "out_file", agreement, "in_files")

record, *_ = write_provenance(workflow.run(), "provenance", formats=["turtle"])

graph = prov_to_graph(ProvDocument.deserialize(record))
(result,) = (item for item in graph if "stat-penetration" in str(item.identifier))
names = (str(item.identifier) for item in nx.descendants(graph, result))
print(*sorted(name for name in names if name.startswith("input:")), sep="\n")
