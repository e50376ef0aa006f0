"""The report on a connectome model in a new sample."""

from collections.abc import Iterator

import numpy as np

from nipype_power.errors import name_some
from nipype_power.io.connectome.model import SavedModel
from nipype_power.io.connectome.sample import Connectomes
from nipype_power.io.connectome.training import TrainingOverlap
from nipype_power.methods.arrays import Array
from nipype_power.methods.connectome.targets import Target
from nipype_power.methods.connectome.transfer import NewSampleResult
from nipype_power.options.connectome import ApplicationOptions
from nipype_power.reports.content import Figure, Report, Section
from nipype_power.reports.inference import describe_curves, describe_relabeling
from nipype_power.reports.plotting import drawing, shorten
from nipype_power.reports.prediction.accuracy import (
    accuracy_key_numbers,
    accuracy_of,
    can_reach_alpha,
    describe_estimate,
    describe_p,
)
from nipype_power.reports.prediction.answer import describe_basis
from nipype_power.reports.prediction.classes import (
    class_cautions,
    describe_rates,
    describe_weights,
    roc_figure,
)
from nipype_power.reports.prediction.connectivity import (
    describe_connectivity,
    sample_cautions,
)
from nipype_power.reports.prediction.figures import held_out_scatter
from nipype_power.reports.references import SOFTWARE, cited_in
from nipype_power.reports.study import controlling_for, participant_blocks
from nipype_power.reports.wording import count, listing, sentences


def application_report(
    sample: Connectomes,
    tested: Connectomes,
    model: SavedModel,
    overlap: TrainingOverlap,
    predicted: Array,
    result: NewSampleResult | None,
    options: ApplicationOptions,
    target: Target | None,
) -> Report:
    """Tell what a model predicts in the ``sample``, and the ``result`` of those who were tested."""
    key_numbers = [(f"{len(tested.participants):,}", "participants")]
    cautions = [*_overlap_cautions(overlap, result), *_cautions(sample, model)]
    answer, test = _what_is_predicted(model, predicted), ""
    caption = "The model's predictions."
    if result:
        answer = application_verdict(tested, result, options, target)
        key_numbers += accuracy_key_numbers(result, result.p_values[accuracy_of(result)[0].key])
        test = _describe_test(tested, result, options.n_permutations)
        caption = f"The model's predictions{controlling_for(tested)}."
    if result and target and (found := result.classification):
        figure = roc_figure(target, found, np.empty(0), caption)
        cautions += class_cautions(tested.design, target, found)
    else:
        figure = _score_figure(model, predicted, result, caption)
    on_overlap = _describe_overlap(overlap, len(predicted), target, result, options)
    basis = describe_basis(tested, result.curved if result else ())
    connectivity = describe_connectivity(sample)
    methods = sentences(
        connectivity,
        f"A {model.name} model of {model.behavior}, fitted to "
        f"{count(model.training['n_participants'], 'participant')}, was applied unchanged.",
        on_overlap if overlap.reasons else "",
        test,
        SOFTWARE,
    )
    return Report(
        title=f"What does the model of {model.behavior} predict in this sample?",
        answer=[sentences(answer, on_overlap), basis],
        key_numbers=key_numbers,
        cautions=cautions,
        sections=[
            Section("Prediction", [figure]),
            Section("Data", [*participant_blocks(tested), connectivity]),
        ],
        methods=methods,
        references=cited_in(methods),
    )


def _describe_test(tested: Connectomes, result: NewSampleResult, n_relabelings: int) -> str:
    compared, weights = "Predictions were correlated with the scores", ""
    if result.classification:
        compared, weights = "The predictions' AUC was taken", describe_weights(tested.design)
    return sentences(
        f"{compared}{controlling_for(tested)}{', for a one-sided p' if n_relabelings else ''}.",
        weights,
        describe_curves(tested, result.curved),
        describe_relabeling(tested, result.relabeling, n_relabelings) if n_relabelings else "",
    )


def _describe_overlap(
    overlap: TrainingOverlap,
    n_participants: int,
    target: Target | None,
    result: NewSampleResult | None,
    options: ApplicationOptions,
) -> str:
    """Say how many of these people trained the model, and what was done about it."""
    n_trained = len(overlap.reasons)
    if not n_trained and target and not result:
        return (
            f"No accuracy is given: there are too few participants, or {target.column} does not "
            "vary beyond the confounds."
        )
    if not n_trained and (overlap.is_checked or not result):
        return ""
    if not n_trained:
        return (
            "This holds only if none of these people trained the model, which could not be "
            "checked without the other files of its training."
        )
    share = "All" if n_trained == n_participants else f"{n_trained:,} of the"
    found = f"{share} {count(n_participants, 'participant')} trained the model"
    if not target:
        return f"{found}, which has seen their scores."
    if options.include_training and result:
        return f"{found} and are included, which inflates its accuracy."
    if result:
        return f"{found}. They would inflate its accuracy, so they were left out of the test."
    others = "" if n_trained == n_participants else ", and the others are too few or too alike"
    return (
        f"{found}{others}, so no accuracy is given. The cross-validation of predict tells how "
        "well it does in people whom it has not seen."
    )


def _overlap_cautions(overlap: TrainingOverlap, result: NewSampleResult | None) -> Iterator[str]:
    if overlap.reasons:
        yield (
            f"These trained the model: {name_some(overlap.reasons)}. The column in_training of "
            "predictions.tsv marks them all."
        )
    if result and overlap.n_namesakes:
        yield (
            f"The training sample also had the IDs of {count(overlap.n_namesakes, 'participant')} "
            "here. Nothing else shows them to be the same people, so they were tested. If they "
            "are, leave them out with --exclude."
        )
    if result and not overlap.is_checked:
        yield (
            "To have its training participants recognized by their scans, use the model.json in "
            "the output folder of predict, not a copy. Or leave them out with --exclude."
        )


def _what_is_predicted(model: SavedModel, predicted: Array) -> str:
    lead = f"For {count(len(predicted), 'participant')}, the model predicts {model.behavior}"
    if not model.classes:
        return f"{lead} from {predicted.min():.4g} to {predicted.max():.4g}."
    n_cases = (model.classes.classify(predicted) == model.classes.case).sum()
    return f"{lead} = {model.classes.case} in {n_cases:,}."


def _score_figure(
    model: SavedModel, predicted: Array, result: NewSampleResult | None, caption: str
) -> Figure:
    with drawing() as drawn:
        axes = drawn.axes[0, 0]
        if result:
            held_out_scatter(axes, result.observed, result.predicted, model.behavior)
        else:
            axes.hist(predicted, bins=int(np.sqrt(len(predicted))) + 1)
            axes.set(xlabel=f"Predicted {shorten(model.behavior)}", ylabel="Participants")
        if model.classes:
            axes.axvline(model.classes.threshold, color="black", label="Threshold")
            axes.legend()
        return drawn.finish("prediction", caption)


def application_verdict(
    sample: Connectomes,
    result: NewSampleResult,
    options: ApplicationOptions,
    target: Target | None = None,
) -> str:
    """Say whether the model predicts the new sample's scores or classes, and how well."""
    name, (accuracy, estimate) = sample.design.names("behavior")[0], accuracy_of(result)
    errors = f"Predictions are off by {result.metrics['mae']:.3g} on average."
    if target and (found := result.classification):
        name, errors = target.name, describe_rates(target, found)
    p = result.p_values[accuracy.key]
    if not can_reach_alpha(options.n_permutations, options.alpha):
        lead = f"In this sample, {name} is predicted at"
    elif result.metrics[accuracy.key] > accuracy.chance and p <= options.alpha:
        lead = f"The model predicts {name} in this sample:"
    else:
        lead = f"These data do not show that the model predicts {name}:"
    return (
        f"{lead} {accuracy.symbol} = {describe_estimate(estimate)}{controlling_for(sample)}. "
        f"{describe_p(p, options.n_permutations, options.alpha)} {errors}"
    )


def _cautions(sample: Connectomes, model: SavedModel) -> Iterator[str]:
    named = sample.design.names("confounds") + sample.design.names("site")
    if lacking := [
        name for name in model.training["confounds"] + model.training["site"] if name not in named
    ]:
        yield f"The training controlled for {listing(lacking)}; these predictions do not."
    if model.connectivity["fisher_z"] != sample.is_fisher_z:
        yield (
            "The model or this sample came from ready matrices of an unknown scale. "
            "Check that both were made alike: from the same state, and both as r or as Fisher's z."
        )
    yield from sample_cautions(sample)
