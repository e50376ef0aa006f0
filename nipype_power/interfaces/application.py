"""Applying an exported connectome model to a new sample."""

from dataclasses import replace
from typing import Any

from nipype.interfaces.base import File

from nipype_power.errors import InputError
from nipype_power.interfaces.base import Analysis, Findings
from nipype_power.interfaces.connectivity import ScansInputSpec, discard_series, read_scans
from nipype_power.interfaces.declared import from_results
from nipype_power.interfaces.specs import AnalysisOutputSpec, with_inputs, with_options
from nipype_power.io.cohort.design import Design
from nipype_power.io.cohort.roster import read_participants
from nipype_power.io.connectome.model import SavedModel, read_model, training_results
from nipype_power.io.digests import leaves
from nipype_power.io.outputs import OutputFolder
from nipype_power.methods.connectome.scans import fill_undefined
from nipype_power.methods.connectome.targets import Target
from nipype_power.methods.connectome.transfer import score_new_sample
from nipype_power.options import ReadingOptions
from nipype_power.options.base import RelabelingOptions
from nipype_power.options.connectome import ApplicationOptions
from nipype_power.options.inputs import ApplicationInputs


@with_inputs(ApplicationInputs, "in_files", "model_file")
@with_options(ApplicationOptions)
class _ApplyInputSpec(ScansInputSpec):
    def found_files(self) -> list[str]:
        """Add the results beside the model, which can tell the size of its atlas."""
        beside = map(training_results, leaves(self.given("model_file", [])))
        return super().found_files() + [str(path) for path in beside if path.is_file()]

    def completed(self, model: SavedModel) -> ApplicationInputs:
        """Return the inputs, with the training's columns for the roles that they leave open."""
        inputs = self.data()
        if not (table := read_participants(inputs, self.options(ReadingOptions))):
            return inputs
        trained: dict[str, Any] = {"behavior": [model.behavior]}
        for role in ("confounds", "categorical", "site", "family"):
            if names := list(filter(table.matching, model.training[role])):
                trained[role] = names[0] if role in ("site", "family") else names
        return ApplicationInputs(**trained | inputs.given())


def _target(design: Design, model: SavedModel) -> Target | None:
    """Return the new sample's scores or classes, if the table has them."""
    if not (columns := design.roles["behavior"]):
        return None
    if len(columns) > 1:
        raise InputError(f"A model predicts one measure, not {len(columns)}. Name one.")
    (column,) = columns
    if model.classes:
        return model.classes.target(column.name, column.values)
    if column.is_categorical:
        raise InputError(
            f"'{column.name}' holds labels, but the model predicts a score. Name a column of "
            "numbers with --behavior."
        )
    return Target(column.name, column.values)


class _ApplyOutputSpec(AnalysisOutputSpec):
    predictions_table = File(desc="each participant's predicted score, and the observed one")
    r = from_results(float, "prediction.r", "correlation of predicted and observed scores")
    auc = from_results(float, "prediction.auc", "for classes, the area under the ROC curve")
    p_value = from_results(
        float, "prediction.p.auc|prediction.p.r", "the one-sided p of r or, for classes, of the AUC"
    )


class ApplyConnectomeModel(Analysis):
    """Predict a new sample's scores or classes with a model, and test it if they are known."""

    input_spec = _ApplyInputSpec
    output_spec = _ApplyOutputSpec
    task = "Reading scans"

    def working_gb(self) -> float:
        """Count the edges, and a copy for dropping parcels."""
        return 2 * self.inputs.edges_gb()

    def _analyze(self, folder: OutputFolder) -> Findings:
        from nipype_power.reports.application import application_report

        options, model = self.inputs.options(ApplicationOptions), read_model(self.inputs.model_file)
        making = model.frame_options(
            frames_in=options.frames_in, max_displacement_mm=options.max_displacement_mm
        )
        cohort = self.inputs.match(self.inputs.completed(model))
        target = _target(cohort.design, model)
        sample = read_scans(self, cohort, making, folder, parcels=model.parcels)
        cautions = model.check_atlas(sample.all_parcels, sample.silent_parcels)
        sample = replace(sample, cautions=(*sample.cautions, *cautions))
        discard_series(folder)
        predicted, rule = (
            model.predict(fill_undefined(sample.edges)[0], sample.parcels),
            model.classes,
        )
        columns: dict[str, Any] = {"participant_id": sample.participants, "predicted": predicted}
        found: dict[str, Any] = {"model": model.name}
        if rule:
            columns["predicted_label"] = rule.classify(predicted)
            found |= {"positive_class": rule.case, "other_classes": rule.others}
        result = None
        if target:
            arguments: dict[str, Any] = dict(sample.design.model_arguments())
            if rule:
                arguments |= {"cases": target.cases, "threshold": rule.threshold}
            result = score_new_sample(
                predicted,
                target.score,
                **arguments,
                seed=self.inputs.seed,
                **self.inputs.options(RelabelingOptions).as_dict(),
            )
            options = replace(options, relabeling=result.relabeling)
            found |= result.r_estimate.named("r") | result.metrics | {"p": result.p_values}
            columns |= {
                "observed": target.score,
                "predicted_adjusted": result.predicted,
                "observed_adjusted": result.observed,
            }
            if rule and result.classification:
                found |= result.classification.summary()
                columns |= {
                    "label": target.labels,
                    "predicted_label_adjusted": rule.classify(result.predicted),
                    "weight": result.classification.weights,
                }
        self._results["predictions_table"] = folder.write_table("predictions", columns)
        return Findings(
            {
                "prediction": found,
                **sample.summary(),
                "settings": making.as_dict() | options.as_dict(),
            },
            lambda: application_report(sample, model, predicted, result, options, target),
        )
