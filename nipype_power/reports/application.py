"""The report on a connectome model in a new sample."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from nipype_power.io.connectome.model import SavedModel
from nipype_power.io.connectome.sample import Connectomes
from nipype_power.options.connectome import ApplicationOptions
from nipype_power.reports.connectivity import data_section, describe_connectivity, sample_cautions
from nipype_power.reports.content import Report, Section
from nipype_power.reports.plotting import drawing, shorten
from nipype_power.reports.prediction_figures import held_out_scatter
from nipype_power.reports.references import SOFTWARE, cited_in
from nipype_power.reports.study import controlling_for, describe_exchangeability
from nipype_power.reports.wording import count, decimal, listing, p_value, sentences


def application_report(
    sample: Connectomes,
    model: SavedModel,
    columns: Mapping[str, Any],
    found: Mapping[str, Any],
    options: ApplicationOptions,
) -> Report:
    """Tell what a model predicts; ``columns`` are those of ``predictions.tsv``."""
    predicted, people = columns["predicted"], count(len(sample.participants), "participant")
    answer = (
        f"For {people}, the model predicts {model.behavior} from {predicted.min():.4g} to "
        f"{predicted.max():.4g}."
    )
    key_numbers, test = [(f"{len(predicted):,}", "participants")], ""
    with drawing() as drawn:
        axes = drawn.axes[0, 0]
        if "r" in found:
            held_out_scatter(
                axes, columns["observed_adjusted"], columns["predicted_adjusted"], model.behavior
            )
        else:
            axes.hist(predicted, bins=int(np.sqrt(len(predicted))) + 1)
            axes.set(xlabel=f"Predicted {shorten(model.behavior)}", ylabel="Participants")
        figure = drawn.finish("prediction", f"The model's predictions{controlling_for(sample)}.")
    if "r" in found:
        r, p = decimal(found["r"]), p_value(found["p"]["r"])
        answer = (
            f"In these {people}, predicted and observed {sample.design.names('behavior')[0]} "
            f"correlate at r = {r} (p = {p}){controlling_for(sample)}. Predictions are off by "
            f"{found['mae']:.3g} on average."
        )
        key_numbers += [(r, "r of predicted and observed"), (p, "its permutation p")]
        test = sentences(
            f"Predictions were correlated with the scores{controlling_for(sample)}, with a "
            f"one-sided p from {count(options.n_permutations, 'permutation')}.",
            describe_exchangeability(sample),
        )
    methods = sentences(
        describe_connectivity(sample),
        f"A {model.name} model of {model.behavior}, fitted to "
        f"{count(model.training['n_participants'], 'participant')}, was applied unchanged.",
        test,
        SOFTWARE,
    )
    return Report(
        title=f"What does the model of {model.behavior} predict in this sample?",
        answer=[answer],
        key_numbers=key_numbers,
        cautions=[*_cautions(sample, model, is_tested="r" in found), *sample_cautions(sample)],
        sections=[Section("Prediction", [figure]), data_section(sample)],
        methods=methods,
        references=cited_in(methods),
    )


def _cautions(sample: Connectomes, model: SavedModel, *, is_tested: bool) -> Iterator[str]:
    if is_tested:
        yield "This is a fair test only if none of these participants helped to fit the model."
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
