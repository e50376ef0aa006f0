"""Applying an exported connectome model to a new sample."""

from dataclasses import replace
from typing import Any

import numpy as np
from nipype.interfaces.base import File

from nipype_power.errors import InputError
from nipype_power.interfaces.base import Analysis, Findings
from nipype_power.interfaces.connectome.connectivity import (
    ScansInputSpec,
    discard_series,
    read_scans,
)
from nipype_power.interfaces.declared import from_results
from nipype_power.interfaces.specs import AnalysisOutputSpec, with_inputs, with_options
from nipype_power.io.cohort.design import Design
from nipype_power.io.cohort.roster import read_participants
from nipype_power.io.connectome.model import SavedModel, read_model, training_results
from nipype_power.io.connectome.sample import Connectomes
from nipype_power.io.connectome.training import find_overlap, training_tables
from nipype_power.io.digests import leaves
from nipype_power.io.outputs import OutputFolder
from nipype_power.methods.arrays import Array
from nipype_power.methods.confounds import MIN_RESIDUAL_DF, Confounds
from nipype_power.methods.connectome.scans import fill_undefined
from nipype_power.methods.connectome.targets import Target
from nipype_power.methods.connectome.transfer import NewSampleResult, score_new_sample
from nipype_power.options import ReadingOptions
from nipype_power.options.base import RelabelingOptions
from nipype_power.options.connectome import ApplicationOptions
from nipype_power.options.inputs import ApplicationInputs


@with_inputs(ApplicationInputs, "in_files", "model_file")
@with_options(ApplicationOptions)
class _ApplyInputSpec(ScansInputSpec):
    def found_files(self) -> list[str]:
        """Add what the training left beside the model: its atlas' size, and its participants."""
        found = super().found_files()
        for path in leaves(self.given("model_file", [])):
            beside = [training_results(path), *training_tables(path).values()]
            found += [str(each) for each in beside if each.is_file()]
        return found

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
        """Count the edges. The scans are read one at a time."""
        return self.inputs.reading_gb()

    def _analyze(self, folder: OutputFolder) -> Findings:
        from nipype_power.reports.prediction.application import application_report

        options, model = self.inputs.options(ApplicationOptions), read_model(self.inputs.model_file)
        cohort = self.inputs.match(self.inputs.completed(model))
        target = _target(cohort.design, model)
        frame_options = model.frame_options(
            frames_in=options.frames_in, max_displacement_mm=options.max_displacement_mm
        )
        sample = read_scans(self, cohort, frame_options, folder, parcels=model.parcels)
        cautions = model.check_atlas(sample.all_parcels, sample.silent_parcels)
        sample = replace(sample, cautions=(*sample.cautions, *cautions))
        discard_series(folder)
        predicted = model.predict(fill_undefined(sample.edges)[0], sample.parcels)

        score = target.score if target else None
        overlap = find_overlap(model, self.inputs.model_file, sample, predicted, score)
        in_training = np.isin(sample.participants, list(overlap.reasons))
        tested, result = sample, None
        is_tested = ~in_training | options.include_training
        if target and _can_be_tested(sample.design, target.score, is_tested):
            if not options.include_training:
                tested = sample.without(overlap.reasons)
            result = self._test(model, tested.design, predicted[is_tested], target[is_tested])
            options = replace(options, relabeling=result.relabeling)

        columns = _columns(sample, model, predicted, target)
        if result:
            columns |= _adjusted_columns(model, result, is_tested)
        columns["in_training"] = in_training.astype(int)
        self._results["predictions_table"] = folder.write_table("predictions", columns)
        headline = _headline(model, result) | {
            "n_in_training": len(overlap.reasons),
            "training_checked": overlap.is_checked,
        }
        settings = frame_options.as_dict() | options.as_dict()
        return Findings(
            {"prediction": headline, **tested.summary(), "settings": settings},
            lambda: application_report(
                sample, tested, model, overlap, predicted, result, options, target
            ),
        )

    def _test(
        self, model: SavedModel, design: Design, predicted: Array, target: Target
    ) -> NewSampleResult:
        arguments: dict[str, Any] = dict(design.model_arguments())
        if model.classes:
            arguments |= {"cases": target.cases, "threshold": model.classes.threshold}
        arguments |= self.inputs.options(RelabelingOptions).as_dict()
        return score_new_sample(predicted, target.score, seed=self.inputs.seed, **arguments)


def _can_be_tested(design: Design, score: Array, rows: Array) -> bool:
    """Tell whether these rows are enough, and have scores that the confounds do not explain."""
    if not rows.any():
        return False
    confounds = Confounds.of(len(rows), design.matrix("confounds"), design.labels("site"))[rows]
    has_enough = rows.sum() > confounds.rank + MIN_RESIDUAL_DF
    return bool(has_enough and confounds.standardize(score[rows, None])[1].all())


def _columns(
    sample: Connectomes, model: SavedModel, predicted: Array, target: Target | None
) -> dict[str, Any]:
    columns: dict[str, Any] = {"participant_id": sample.participants, "predicted": predicted}
    if model.classes:
        columns["predicted_label"] = model.classes.classify(predicted)
    if target:
        columns["observed"] = target.score
    if target and model.classes:
        columns["label"] = target.labels
    return columns


def _adjusted_columns(
    model: SavedModel, result: NewSampleResult, is_tested: Array
) -> dict[str, Any]:
    """Return the values that were tested, with n/a for those who were not."""
    columns = {"predicted_adjusted": result.predicted, "observed_adjusted": result.observed}
    if model.classes and result.classification:
        columns["predicted_label_adjusted"] = model.classes.classify(result.predicted)
        columns["weight"] = result.classification.weights
    padded = np.full((len(columns), len(is_tested)), None)
    for cells, values in zip(padded, columns.values(), strict=True):
        cells[is_tested] = values
    return dict(zip(columns, padded, strict=True))


def _headline(model: SavedModel, result: NewSampleResult | None) -> dict[str, Any]:
    found: dict[str, Any] = {"model": model.name}
    if model.classes:
        found |= {"positive_class": model.classes.case, "other_classes": model.classes.others}
    if result:
        found |= result.r_estimate.named("r") | result.metrics | {"p": result.p_values}
    if result and result.classification:
        found |= result.classification.summary()
    return found
