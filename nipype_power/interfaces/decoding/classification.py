"""Cross-validated classification of whole volumes."""

from typing import TYPE_CHECKING, Any

from nipype.interfaces.base import File, traits

from nipype_power.interfaces.base import Findings
from nipype_power.interfaces.decoding import diagnostics, questions
from nipype_power.interfaces.decoding.inputs import SamplesInputSpec
from nipype_power.interfaces.decoding.memory import classification_gb
from nipype_power.interfaces.decoding.reproducibility import (
    ReproducibilityMap,
    ReproducibilityOutputSpec,
)
from nipype_power.interfaces.specs import with_inputs, with_options
from nipype_power.io.decoding import tables
from nipype_power.io.decoding.gaze import read_gaze
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.regions import list_regions, read_regions
from nipype_power.methods.decoding import DecodingResult, decode
from nipype_power.options.decoding import DecodingOptions
from nipype_power.options.inputs import DecodingInputs

if TYPE_CHECKING:
    from nipype_power.reports.content import Report

_HEADLINE = (
    *("balanced_accuracy", "interval", "chance", "p_value", "smallest_p", "null_move"),
    *("tolerance", "n_voxels", "n_components", "n_constant"),
)


@with_inputs(DecodingInputs)
@with_options(DecodingOptions)
class _ClassificationInputSpec(SamplesInputSpec):
    pass


class _ClassificationOutputSpec(ReproducibilityOutputSpec):
    accuracy = traits.Float(desc="proportion of the held-out volumes that were predicted correctly")
    balanced_accuracy = traits.Float(desc="mean of the classes' accuracies")
    p_value = traits.Float(desc="its permutation p; NaN without permutations")
    predictions_file = File(desc="observed and predicted class of each volume")
    confusion_file = File(desc="counts of each observed and predicted class")
    sweep_file = File(desc="accuracy for each acquisition, smoothing, voxel count and classifier")
    learning_curve_file = File(desc="accuracy against the number of training runs")
    weight_map = File(desc="a linear classifier's weights, as root mean square over classes")
    pattern_map = File(desc="the activity patterns that go with them")
    maps_file = File(desc="the regions' accuracies under each relabeling, for GroupDecoding")


class LDAClassification(ReproducibilityMap):
    """Predict each volume's time point or condition from the other runs, sessions or participants.

    Voxel selection, PCA and shrinkage are fitted inside each fold.

    Examples
    --------
    >>> decoding = LDAClassification(classifier="lda", sweep_fwhm=[4, 8], sweep_voxels=[256])
    >>> decoding.inputs.n_voxels
    4096
    """

    input_spec = _ClassificationInputSpec
    output_spec = _ClassificationOutputSpec
    task = "Decoding"

    def working_gb(self) -> float:  # noqa: D102
        source, options = self.inputs.open_source(), self.inputs.options(DecodingOptions)
        data, largest = self.inputs.data(), 0
        if data.regions_file:
            space, names = source.full_space(), data.region_names_file
            atlas = list_regions(data.region_files, space, names, radius_mm=data.region_radius_mm)
            largest = max((len(region.members) for region in atlas.regions), default=0)
        return classification_gb(source, options, self.num_threads, largest)

    def _analyze(self, folder: OutputFolder) -> Findings:
        source, options = self.inputs.open_source(), self.inputs.options(DecodingOptions)
        layout, data = source.layouts["first"], self.inputs.data()
        layout.check_tolerance(options.tolerance)
        gaze_traces = [read_gaze(unit.gaze_file) for unit in layout.units if unit.gaze_file]
        job = questions.DecodingJob(self, folder, source, source.read_acquisitions(), options)
        samples = job.samples
        atlas = (
            read_regions(data, samples.space, layout.units[0].path) if data.regions_file else None
        )

        sweeps = questions.sweep_settings(job)  # first, because it checks the most settings
        result = _classify(job)
        further: dict[str, Any] = {
            "sweeps": sweeps,
            "regions": (atlas, questions.decode_regions(job, atlas)) if atlas else None,
            "directions": questions.decode_across(job),
            "curve": questions.measure_learning_curve(job, result),
            "control": diagnostics.decode_control(job),
            "pattern": diagnostics.map_classifier(job, result),
            "components": diagnostics.describe_components(job),
            "runs": diagnostics.compare_runs(job, result, gaze_traces),
        }
        job.results["reproducibility"], further["reproducibility"] = self._map_reproducibility(
            folder, job.acquisitions
        )
        self._results.update(job.outputs)

        def report() -> "Report":
            from nipype_power.reports.decoding.classification import classification_report

            return classification_report(samples, result, source.options, options, **further)

        settings = source.options.as_dict() | options.as_dict()
        return Findings({**job.results, **samples.summary(), "settings": settings}, report)


def _classify(job: questions.DecodingJob) -> DecodingResult:
    """Run the main classification, and write its tables."""
    layout, folder = job.samples.layout, job.folder
    result = decode(
        job.samples.series,
        **layout.arguments(),
        **questions.settings_of(job.options, layout, "n_voxels", "n_bootstraps", "alpha"),
        **job.node.run_arguments(part=1, of=3),
    )
    job.results["decoding"] = {
        **{name: getattr(result, name) for name in _HEADLINE},
        **result.unbalanced.named("accuracy"),
        "accuracy": result.accuracy,
        "n_correct": result.correct.sum(),
    }
    job.outputs.update(
        accuracy=result.accuracy,
        balanced_accuracy=result.balanced_accuracy,
        p_value=result.p_value,
        predictions_file=folder.write_table("predictions", tables.predictions(layout, result)),
        confusion_file=folder.write_table("confusion", tables.confusion(result)),
    )
    folder.write_table("runs", tables.runs(layout, result))
    if layout.origin == "time points":
        folder.write_table("tolerance", tables.tolerances(result))
    if layout.lag_seconds:
        job.results["lags"] = tables.lags(layout, result)
        folder.write_table("lags", job.results["lags"])
    return result
