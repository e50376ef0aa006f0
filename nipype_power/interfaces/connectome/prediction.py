"""Prediction of behavior from connectivity: in one node, or in three steps for a cluster."""

from dataclasses import replace

from nipype.interfaces.base import File, TraitedSpec, traits

from nipype_power.interfaces.base import Analysis, Findings, Step, log_notice
from nipype_power.interfaces.connectome.connectivity import (
    FrameTablesOutputSpec,
    ScansInputSpec,
    discard_series,
    read_scans,
    write_connectivity_tables,
    write_frame_tables,
)
from nipype_power.interfaces.connectome.results import summarize, write_prediction
from nipype_power.interfaces.jobs import BlockInputSpec, BlockStep, last_job
from nipype_power.interfaces.specs import InputFile, NodeInputSpec, with_inputs, with_options
from nipype_power.io.cohort.design import Design
from nipype_power.io.connectome.networks import read_networks
from nipype_power.io.connectome.sample import Connectomes
from nipype_power.io.connectome.training import write_fingerprints
from nipype_power.io.names import entity_labels
from nipype_power.io.outputs import OutputFolder
from nipype_power.methods.connectome import costs
from nipype_power.methods.connectome.evaluations import Evaluation, run_evaluations
from nipype_power.methods.connectome.experiment import Experiment
from nipype_power.methods.connectome.plan import Plan
from nipype_power.methods.connectome.scans import fill_undefined
from nipype_power.methods.connectome.several import predict_targets
from nipype_power.methods.connectome.states import StateSummary
from nipype_power.methods.connectome.targets import Target, targets_of_columns
from nipype_power.methods.folds import quantile_bins
from nipype_power.methods.jobs import Job
from nipype_power.options.connectome import FrameOptions, PredictionOptions
from nipype_power.options.inputs import PredictionInputs

_STRATIFY_BINS = 4


@with_inputs(PredictionInputs, "in_files", "participants_file", "behavior")
@with_options(PredictionOptions)
class _PredictionInputSpec(ScansInputSpec):
    pass


def _plans(design: Design, inputs: NodeInputSpec) -> list[tuple[Target, Plan]]:
    options, strata = inputs.options(PredictionOptions), design.labels("stratify")
    if strata is not None and strata.dtype.kind == "f":
        strata = quantile_bins(strata, _STRATIFY_BINS)
    targets = targets_of_columns(design.factors("behavior"), options.positive_class)
    plans = [
        Plan.of(
            target.score,
            options,
            seed=inputs.seed,
            strata=target.strata(design.labels("site")) if strata is None else strata,
            cases=target.cases,
            **design.model_arguments(),
        )
        for target in targets
    ]
    return list(zip(targets, plans, strict=True))


def _experiments(sample: Connectomes, inputs: NodeInputSpec) -> list[tuple[Target, Experiment]]:
    table, options = inputs.given("networks_file"), inputs.options(PredictionOptions)
    networks = read_networks(table, sample.all_parcels)[sample.kept] if table else None
    shared = sample.edges, options, sample.scans, networks, sample.design.labels("group")
    return [(target, Experiment(plan, *shared)) for target, plan in _plans(sample.design, inputs)]


def _evaluations(sample: Connectomes, inputs: NodeInputSpec) -> list[Evaluation]:
    return [each for _, own in _experiments(sample, inputs) for each in own.evaluations]


def _prepare(node: Step, folder: OutputFolder) -> tuple[Connectomes, list[str]]:
    """Read the scans, and write their connectivity while its gaps are still marked."""
    cohort = node.inputs.match()
    cohort.design.check()
    _plans(cohort.design, node.inputs)  # fails before the scans are read
    sample = read_scans(node, cohort, node.inputs.options(FrameOptions), folder)
    evaluations = _evaluations(sample, node.inputs)  # listing them finds mistakes in the options
    tables = write_connectivity_tables(folder, sample) if sample.scans else []
    fill_undefined(sample.edges)
    if evaluations[0].plan.options.model == "cmep":
        minutes = len(sample.edges) * costs.cmep_seconds(evaluations, sample.edges[0]) / 60
        time = f"{minutes / 60:,.0f} hours" if minutes > 120 else f"{minutes:.0f} min"
        if minutes >= 1:
            log_notice(
                f"CMEP will take up to about {time} of CPU time, which threads and jobs share. "
                "Ridge, fewer --n-permutations and --analyses none are faster."
            )
    return sample, tables


class _PredictionOutputSpec(FrameTablesOutputSpec):
    predictions_table = File(desc="each participant's observed and predicted score")
    edges_table = File(desc="each edge's weight and, for CPM, how often it was selected")
    model_file = File(desc="the model fitted to everyone, for ApplyConnectomeModel")
    analysis_tables = traits.List(File(), desc="one for each further analysis")
    r = traits.Float(desc="cross-validated correlation of predicted and observed scores")
    auc = traits.Float(desc="for classes, the cross-validated area under the ROC curve")
    p_value = traits.Float(desc="the one-sided p of r or, for classes, of the AUC")


class _Conclusion(Analysis):
    """What the two nodes that finish a prediction share."""

    def _conclude(self, folder: OutputFolder, sample: Connectomes, job: Job) -> Findings:
        from nipype_power.reports.prediction import prediction_report

        options, states = self.inputs.options(PredictionOptions), None
        experiments = _experiments(sample, self.inputs)
        predictions = predict_targets(experiments, job, self.num_threads, self.show_progress)
        if sample.scans and "frames" in options.analyses:
            frame_counts = experiments[0][1].frame_counts
            states = StateSummary.of(sample.scans, options.curve_states, frame_counts)
            self._results.update(write_frame_tables(folder, sample, states))
            for each in predictions:
                states.complete(each.tables, each.plan, sample.scans)
        labels = entity_labels([each.target.name for each in predictions])
        prefixes = [f"measure-{label}_" for label in labels] if len(labels) > 1 else [""]
        outputs = [
            write_prediction(folder, prefix, sample, each)
            for prefix, each in zip(prefixes, predictions, strict=True)
        ]
        self._results.update(outputs[0])
        settings = replace(
            options,
            n_permutations=len(predictions[0].result.null),
            n_frames=sample.options.n_frames,
            relabeling=predictions[0].result.relabeling,
        )
        write_fingerprints(folder, sample)
        results = summarize(folder, sample, predictions) | sample.summary()
        return Findings(
            results | {"settings": settings.as_dict()},
            lambda: prediction_report(
                sample, options, dict(zip(labels, predictions, strict=True)), states
            ),
        )


class ConnectomePrediction(_Conclusion):
    """Predict scores or classes from connectivity, and find how much data that takes.

    With several targets, the named outputs are the first one's, and ``out_files`` has all.

    Examples
    --------
    >>> prediction = ConnectomePrediction(behavior="memory", model="cpm", family="family_id")
    >>> prediction.inputs.n_folds
    10
    """

    input_spec = _PredictionInputSpec
    output_spec = _PredictionOutputSpec
    task = "Prediction"

    def working_gb(self) -> float:
        """Count the copies of the edges, and the models' own arrays."""
        inputs = self.inputs
        predicting_gb = costs.working_gb(
            inputs.edges_gb(),
            inputs.size().n_participants,
            inputs.options(PredictionOptions),
            self.num_threads,
            cuts_edges=bool(inputs.given("networks_file") or inputs.given("transfer_by")),
        )
        return max(inputs.reading_gb(), predicting_gb)

    def _analyze(self, folder: OutputFolder) -> Findings:
        sample, self._results["connectivity_tables"] = _prepare(self, folder)
        findings = self._conclude(folder, sample, Job())
        discard_series(folder)
        return findings


class _PreparePredictionOutputSpec(TraitedSpec):
    sample_files = traits.List(File(), desc="the checked sample, for the next nodes")
    connectivity_tables = traits.List(File(), desc="participants × edges, if made from time series")


class PreparePrediction(Step):
    """Read a sample's scans once, and check the whole plan of a prediction."""

    input_spec = _PredictionInputSpec
    output_spec = _PreparePredictionOutputSpec
    task = "Reading scans"

    def working_gb(self) -> float:
        """Count the edges. The scans are read one at a time."""
        return self.inputs.reading_gb()

    def _work(self, folder: OutputFolder) -> None:
        sample, tables = _prepare(self, folder)
        self._results.update(sample_files=sample.hand_over(folder.path), connectivity_tables=tables)


@with_options(PredictionOptions)
class _PreparedInputSpec(NodeInputSpec):
    sample_files = traits.List(InputFile(), mandatory=True, desc="from PreparePrediction")
    networks_file = InputFile(desc="that which PreparePrediction was given")

    def working_gb(self, options: PredictionOptions) -> float:
        sample = Connectomes.take_over(self.sample_files)
        return costs.working_gb(
            sample.edges.nbytes / 2**30,
            len(sample.participants),
            options,
            self.num_threads,
            cuts_edges=bool(self.given("networks_file") or sample.design.names("group")),
        )


class _PredictionBlockInputSpec(_PreparedInputSpec, BlockInputSpec):
    pass


class PredictionBlock(BlockStep):
    """Run one block of a prediction's permutations and further analyses."""

    input_spec = _PredictionBlockInputSpec
    task = "Cross-validation"

    def working_gb(self) -> float:
        """Count the copies of the edges."""
        return self.inputs.working_gb(self.inputs.options(PredictionOptions))

    def _compute(self, job: Job) -> None:
        sample = Connectomes.take_over(self.inputs.sample_files)
        evaluations = _evaluations(sample, self.inputs)
        run_evaluations(
            evaluations, job=job, num_threads=self.num_threads, progress=self.show_progress
        )


class _PredictionSummaryInputSpec(_PreparedInputSpec):
    block_files = traits.List(InputFile(), mandatory=True, desc="from each PredictionBlock")
    connectivity_tables = traits.List(InputFile(), desc="from PreparePrediction, to publish")


class PredictionSummary(_Conclusion):
    """Cross-validate the true score, gather the blocks, export the model and write the report."""

    input_spec = _PredictionSummaryInputSpec
    output_spec = _PredictionOutputSpec

    def working_gb(self) -> float:
        """Count one cross-validation, since the blocks did the rest."""
        options = self.inputs.options(PredictionOptions)
        return self.inputs.working_gb(replace(options, n_permutations=0, analyses=()))

    def _analyze(self, folder: OutputFolder) -> Findings:
        sample = Connectomes.take_over(self.inputs.sample_files)
        job = last_job(self.inputs.block_files)
        self._results["connectivity_tables"] = list(self.inputs.given("connectivity_tables", []))
        folder.files += self._results["connectivity_tables"]
        return self._conclude(folder, sample, job)
