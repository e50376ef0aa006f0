"""Connect nodes in a workflow of your own, to compare the maps of two measures."""

from nipype import Node, Workflow

from nipype_power.interfaces import BrainBehaviorRegression, MapSimilarity
from nipype_power.simulate import simulate_study

study = simulate_study("study", n_participants=60)

regression = Node(
    BrainBehaviorRegression(
        in_files=study.images,
        participants_file=study.participants_file,
        behavior=["memory", "speed"],
    ),
    name="regression",
)
similarity = Node(MapSimilarity(extent=0.05), name="similarity")

workflow = Workflow(name="compare_measures", base_dir="work")
workflow.connect([(regression, similarity, [("t_maps", "in_files")])])
executed = {node.name: node for node in workflow.run()}
print(f"Spearman correlation: {executed['similarity'].result.outputs.spearman:.2f}")
