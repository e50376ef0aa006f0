"""The report of a connectome prediction."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nipype_power.io.connectome.sample import Connectomes
from nipype_power.methods.connectome.several import Prediction, diagnoses
from nipype_power.methods.connectome.states import StateSummary
from nipype_power.options.connectome import PredictionOptions
from nipype_power.reports.content import Figure, Report, Section
from nipype_power.reports.prediction.accuracy import accuracy_key_numbers
from nipype_power.reports.prediction.answer import PredictionAnswer, describe_basis
from nipype_power.reports.prediction.cautions import prediction_cautions
from nipype_power.reports.prediction.classes import describe_classes
from nipype_power.reports.prediction.connectivity import (
    data_section,
    sample_cautions,
    state_cautions,
)
from nipype_power.reports.prediction.methods import prediction_methods
from nipype_power.reports.prediction.sections import prediction_sections
from nipype_power.reports.references import cited_in
from nipype_power.reports.wording import decimal, listing


def prediction_report(
    sample: Connectomes,
    options: PredictionOptions,
    predictions: Mapping[str, Prediction],
    states: StateSummary | None,
) -> Report:
    """Tell whether connectivity predicts each target; the keys are their labels in file names."""
    every = list(predictions.values())
    paragraphs = [describe_classes(*found) for found in diagnoses(every).items()]
    key_numbers, cautions, sections = [(f"{len(sample.participants):,}", "participants")], [], []
    for label, prediction in predictions.items():
        answer, name = PredictionAnswer(sample, options, prediction), prediction.target.name
        numbers, own_sections = _key_numbers(answer), list(prediction_sections(answer, states))
        if len(every) > 1:
            value, meaning = numbers[0]
            numbers = [(value, f"{name}: {meaning}")]
            own_sections = _marked(own_sections, label, name)
        paragraphs += answer.findings()
        key_numbers += numbers
        cautions += list(prediction_cautions(answer))
        sections += own_sections
    cautions += sample_cautions(sample) + state_cautions(every[0].tables.get("states", []))
    curved = sorted({index for each in every for index in each.result.curved})
    methods, names = (
        prediction_methods(sample, options, every, curved),
        sample.design.names("behavior"),
    )
    return Report(
        title=f"Does connectivity predict {listing(names)}, and from how little data?",
        answer=[*paragraphs, describe_basis(sample, curved)],
        key_numbers=key_numbers,
        cautions=list(dict.fromkeys(cautions)),
        sections=[*sections, data_section(sample)],
        methods=methods,
        references=cited_in(methods),
    )


def _key_numbers(answer: PredictionAnswer) -> list[tuple[str, str]]:
    result = answer.result
    numbers = accuracy_key_numbers(result, answer.prediction.p_fwe)
    if result.classification:
        return numbers
    if answer.options.pool_folds:
        numbers[0] = (decimal(result.r), "pooled r of predicted and observed")
    baseline = f"MAE; {result.baseline_mae:.3g} by guessing the mean"
    return [*numbers, (f"{result.metrics['mae']:.3g}", baseline)]


def _marked(sections: list[Section], label: str, name: str) -> list[Section]:
    """Tell one target's headings and figures from those of the others."""

    def mark(block: Any) -> Any:
        is_figure = isinstance(block, Figure)
        return replace(block, name=f"{block.name}_measure-{label}") if is_figure else block

    return [Section(f"{name}: {each.title}", list(map(mark, each.blocks))) for each in sections]
