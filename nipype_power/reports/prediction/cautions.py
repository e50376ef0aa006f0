"""What qualifies the answer of a connectome prediction."""

from collections.abc import Iterator

from nipype_power.reports.prediction.accuracy import (
    R,
)
from nipype_power.reports.prediction.answer import PredictionAnswer
from nipype_power.reports.prediction.classes import class_cautions
from nipype_power.reports.prediction.methods import removed_columns


def prediction_cautions(answer: PredictionAnswer) -> Iterator[str]:
    """Yield what a reader should know before trusting the answer."""
    result, options = answer.result, answer.options
    _, symbol, _, chance = answer.accuracy
    if found := result.classification:
        yield from class_cautions(answer.sample.design, answer.prediction.target, found)
    if result.n_empty_masks:
        yield (
            f"In {result.n_empty_masks} of {len(result.tuning)} training sets no edge passed "
            f"p < {options.p_threshold:g}, so CPM predicted their mean. Consider a higher "
            "--p-threshold."
        )
    if answer.predicts and answer.accuracy == R and result.metrics["mae"] >= result.baseline_mae:
        yield (
            "The predictions order people better than chance, but are no closer than the mean is."
        )
    if (
        options.model == "cpm"
        and options.confounds_in == "selection"
        and removed_columns(answer.sample, options)
    ):
        yield (
            "The confounds entered the selection of edges only, so they can still drive "
            "the prediction."
        )
    if answer.predicts and not options.pool_folds and answer.estimate.low <= chance:
        yield (
            f"The interval of {symbol} includes {chance} although p is significant: it is "
            "two-sided and errs on the wide side, and the test is one-sided."
        )
    if options.cv == "site" and result.classification:
        yield (
            "Each held-out site's decision values were centered on their own mean. One new "
            "person from an unknown site would be classified less well."
        )
    elif options.cv == "site":
        included = "The pooled r, the errors" if options.pool_folds else "The errors"
        yield (
            f"No training set knows a held-out site's mean. {included} and the scatter plot "
            "include differences between sites; p refers to differences within them."
        )
    if "participants" in options.analyses and "learning_curve" not in answer.tables:
        yield "There is no learning curve: half a training set is too small for this design."
    if answer.supports_advice and answer.on_frames():
        yield f"The best state was picked after the fact, so its {symbol} is somewhat optimistic."
