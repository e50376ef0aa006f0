"""A resting-state study: predict a score, find the networks that carry it, test on a new sample.

Copy this file and replace the simulated studies with your own files and columns.
"""

from nipype_power.execution import run_workflow
from nipype_power.options import PredictionOptions
from nipype_power.simulate import simulate_timeseries
from nipype_power.workflows import init_application_wf, init_prediction_wf


def main() -> None:
    study = simulate_timeseries("study")
    options = PredictionOptions(model="cpm", n_permutations=500, n_draws=2)
    prediction = init_prediction_wf(options=options, n_blocks=2)
    prediction.inputs.inputnode.trait_set(
        in_files=study.timeseries,
        participants_file=study.participants_file,
        networks_file=study.networks_file,
        behavior="memory",
        confounds=["age", "sex"],
        family="family",
    )
    report = run_workflow(prediction, "results/prediction", work_dir="work", plugin="MultiProc")
    print(report)

    replication = simulate_timeseries("replication", n_participants=40, seed=1)
    application = init_application_wf()
    application.inputs.inputnode.trait_set(
        model_file=report.with_name("model.json"),
        in_files=replication.timeseries,
        participants_file=replication.participants_file,
    )
    print(run_workflow(application, "results/replication", work_dir="work"))


if __name__ == "__main__":
    main()
