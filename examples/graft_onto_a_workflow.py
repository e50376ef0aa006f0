"""Add our nodes to somebody else's workflow, built as fMRIPrep builds its own.

The host has a sub-workflow for each participant, and the files on its edges have working names
without IDs. This example needs niworkflows; nipype-power itself does not.
"""

from pathlib import Path

from nipype import DataSink, Function, IdentityInterface, Merge, Node
from niworkflows.engine.workflows import LiterateWorkflow

from nipype_power.interfaces import BrainBehaviorRegression, FirstLevelContrast, JoinParticipants
from nipype_power.options import FirstLevelOptions
from nipype_power.reports.first_level import first_level_methods
from nipype_power.simulate import simulate_fmriprep


def preprocess(bold_file: str, confounds_file: str) -> tuple[str, str]:
    """Stand in for the host's work, which names everyone's files alike."""
    import shutil
    from pathlib import Path

    here = Path.cwd()
    return (
        str(shutil.copy(bold_file, here / "resampled.nii.gz")),
        str(shutil.copy(confounds_file, here / "confounds_expansion.tsv")),
    )


def init_host_wf(bold_file: Path, confounds_file: Path) -> LiterateWorkflow:
    fields = ["bold_file", "confounds_file"]
    work = Node(Function(function=preprocess, output_names=fields), name="preprocess")
    work.inputs.trait_set(bold_file=str(bold_file), confounds_file=str(confounds_file))
    outputnode = Node(IdentityInterface(fields=fields), name="outputnode")
    workflow = LiterateWorkflow(name="bold_wf")
    workflow.__desc__ = "BOLD runs were preprocessed by the host. "
    workflow.connect([(work, outputnode, [(field, field) for field in fields])])
    return workflow


data = simulate_fmriprep("data", n_participants=8, voxel_mm=16)
ids = [path.name.partition("_")[0] for path in data.bold_files]
contrasts = ["face - house"]
# The working files have no sidecars, so the timing is stated.
options = FirstLevelOptions(repetition_time=2.0, start_time=1.0, smoothing_fwhm=8)

study_wf = LiterateWorkflow(name="study_wf", base_dir="work")
maps = Node(Merge(len(ids)), name="maps")
motion = Node(Merge(len(ids)), name="motion")
for index, participant in enumerate(ids):
    bold_wf = init_host_wf(data.bold_files[index], data.confounds_files[index])
    fit = Node(FirstLevelContrast(contrasts=contrasts, **options.as_dict()), name="fit")
    fit.inputs.events_files = data.events_files[index]
    fit.inputs.participant_id = participant

    subject_wf = LiterateWorkflow(name=f"{participant.replace('-', '_')}_wf")
    subject_wf.__postdesc__ = first_level_methods(contrasts, options) + " "
    edges = [("outputnode.bold_file", "in_files"), ("outputnode.confounds_file", "confounds_files")]
    subject_wf.connect([(bold_wf, fit, edges)])
    study_wf.connect(subject_wf, "fit.effect_maps", maps, f"in{index + 1}")
    study_wf.connect(subject_wf, "bold_wf.outputnode.confounds_file", motion, f"in{index + 1}")

tables = [data.participants_file, data.participants_file.parent / "phenotype/cognition.tsv"]
join = Node(JoinParticipants(scan_participants=ids, table_files=tables, columns="memory"), "join")
regression = Node(
    BrainBehaviorRegression(participant_ids=ids, behavior="memory", confounds="mean_fd"),
    "regression",
)
sink = Node(DataSink(base_directory=str(Path("results").absolute())), name="ds_regression")
methods = Node(Merge(1), name="methods")  # Nipype discards an output that is not connected
group_wf = LiterateWorkflow(name="whole_sample_wf")
group_wf.connect(
    [
        (join, regression, [("participants_file", "participants_file")]),
        (regression, methods, [("methods_text", "in1")]),
        (regression, sink, [("out_files", "regression"), ("report_file", "regression.@report")]),
    ]
)
study_wf.connect(maps, "out", group_wf, "regression.in_files")
study_wf.connect(motion, "out", group_wf, "join.motion_files")

executed = {node.name: node for node in study_wf.run()}
# A group analysis' text gives the numbers of participants and voxels, so it follows the run.
group_wf.__desc__ = executed["methods"].result.outputs.out[0]
print(*sorted(path.name for path in Path("results/regression").iterdir()), sep="\n")
print(boilerplate := study_wf.visit_desc())
assert "Gaussian kernel of 8 mm" in boilerplate and "controlling for mean_fd" in boilerplate
