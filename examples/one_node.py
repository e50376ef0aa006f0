"""Run a single node, with no workflow around it."""

from nipype import Node

from nipype_power.interfaces import BrainBehaviorRegression
from nipype_power.simulate import simulate_study

study = simulate_study("study", n_participants=60, effect=0.25)

regression = Node(BrainBehaviorRegression(), name="regression", base_dir="work")
regression.inputs.in_files = study.images
regression.inputs.participants_file = study.participants_file
regression.inputs.behavior = "memory"
regression.inputs.confounds = ["age", "sex"]

outputs = regression.run().outputs
print(outputs.t_maps[0], outputs.report_file, outputs.methods_text, sep="\n")
