"""The answer of the stability report: first the findings, then the whole map."""

import math
from collections.abc import Mapping

from nipype_power.io.study import Study
from nipype_power.methods.stability import Forecast, StabilityResult
from nipype_power.options import StabilityOptions
from nipype_power.reports.inference import describe_curves, who_was_analyzed
from nipype_power.reports.stability.findings import findings_sentence, significance_rule
from nipype_power.reports.study import controlling_for
from nipype_power.reports.wording import count, decimal, interval, sentences, threshold_rule


def stability_answer(
    study: Study, results: Mapping[str, StabilityResult], options: StabilityOptions
) -> list[str]:
    """Return the verdicts, the paragraphs that back each, and who was analyzed."""
    paragraphs = [sentences(*(_verdict(name, result) for name, result in results.items()))]
    for name, result in results.items():
        opening = f"For {name}, we" if len(results) > 1 else "We"
        findings = sentences(
            f"{opening} compared separate samples of {result.sizes[-1]}.",
            _found_again(study, result, options),
            _threshold(study, result, options),
            describe_curves(study, result.curved),
        )
        paragraphs += [
            findings,
            findings_sentence(study.space, result, options),
            _whole_map(study, result, options),
        ]
    return [*paragraphs, _sample(study, len(results))]


def _sample(study: Study, n_effects: int) -> str:
    """Say who was analyzed, and what was and was not corrected for."""
    controlled = controlling_for(study)
    return sentences(
        who_was_analyzed(study.participants, study.left_out),
        f"Each subsample was analyzed on its own{controlled}." if controlled else "",
        f"The {n_effects} verdicts are not corrected for their number." if n_effects > 1 else "",
    )


def rounded_size(size: float) -> str:
    """Give a forecast no more digits than it deserves."""
    return f"{float(f'{size:.2g}'):,.0f}"


def _verdict(name: str, result: StabilityResult) -> str:
    verdict = result.verdict
    if verdict.replicates == "yes" and verdict.selection == "peak":
        return (
            f"The strongest finding for {name} replicates: another study of this size that tests "
            "the peak should confirm it, though it may miss many weaker findings."
        )
    if verdict.replicates == "yes":
        return (
            f"The findings for {name} replicate: another study of this size that tests them "
            "directly should confirm most."
        )
    if verdict.replicates == "in part":
        return (
            f"The findings for {name} replicate in part: other participants show them too, but "
            "so weakly that another study of this size may miss many of them."
        )
    if result.forecasts["regression"].detected:
        return (
            f"The map of {name} replicates in part: whole maps agree beyond chance, but these data "
            "do not show that its strongest effects are found again."
        )
    return f"These data do not show that the map of {name} replicates."


def _found_again(study: Study, result: StabilityResult, options: StabilityOptions) -> str:
    verdict, unit = result.verdict, study.space.unit
    passes = result.curves["regression"]["n_active"].value[-1] > 0
    where = "At the peak of one"
    if study.space.n_features == 1:
        where = "In one"
    elif verdict.selection == "strongest":
        where = f"In the strongest {100 * options.extent:g}% of {unit}s of one"
    elif verdict.selection == "active" and passes:
        where = f"In the {unit}s that pass the threshold in one"
    value, low, high = (decimal(part) for part in verdict.effect_held_out)
    return (
        f"{where}, {result.size_name} averages "
        f"{decimal(verdict.effect_in_sample)}; the other finds {value} there, in the same "
        f"direction (95% interval {low} to {high})."
    )


def _threshold(study: Study, result: StabilityResult, options: StabilityOptions) -> str:
    curves, space = result.curves["regression"], study.space
    features = count(space.n_features, space.unit)
    rule = f"t {threshold_rule(options.threshold, options.tail)}, not corrected for the {features}"
    if result.size_name == "d":
        rule = f"p ≤ {options.alpha:g}, FWE-corrected for the {features}"
    if space.n_features == 1:
        rule = rule.split(", ")[0]
    if options.inference != "voxel":
        rule = significance_rule(space, options)
    if not curves["n_active"].value[-1]:
        return f"No sample of that size passes the threshold ({rule})."
    return (
        f"The thresholded maps ({rule}) have a Jaccard overlap of "
        f"{interval(curves['jaccard'].at(-1))}."
    )


def _whole_map(study: Study, result: StabilityResult, options: StabilityOptions) -> str:
    if not result.has_similarity:
        features = count(study.space.n_features, study.space.unit)
        return f"With {features} there is no map to correlate, and so no forecast."
    forecast, similarity = result.forecasts["regression"], result.curves["regression"]["spearman"]
    observed = f"The whole t maps correlate at {interval(similarity.at(-1))}."
    if forecast.detected:
        settled = result.verdict.replicates == "yes"
        return sentences(observed, _forecast(forecast, options.target_similarity, settled))
    doubt = "That cannot be told from chance"
    if similarity.low[-1] > 0:
        doubt = (
            f"Skewed noise alone can give up to {decimal(1 / result.sizes[-1])} in samples this "
            "small, and the interval does not exclude that"
        )
    reason = (
        "It is low whenever effects are confined to a small part of the map, or are about equally "
        "strong throughout it, and does not count against the findings."
    )
    return sentences(
        observed,
        f"{doubt}, so it supports no forecast of a sample size.",
        "" if result.verdict.replicates == "not shown" else reason,
    )


def _forecast(forecast: Forecast, target: float, settled: bool) -> str:
    needed, low, high = forecast.size_for(target)
    at_hand = interval(forecast.similarity_at([forecast.n_participants]).at(0))
    repeat = f"Two studies of {forecast.n_participants:,} are forecast to agree at {at_hand}."
    if math.isinf(needed):
        return sentences(
            repeat,
            f"The data do not show that any sample size gives a similarity of {target:g}: where "
            "effects are confined to a part of the map, the rest stays noise and the similarity "
            "levels off.",
            f"Even if they are widespread, fewer than {rounded_size(low)} participants are "
            "unlikely to reach it."
            if forecast.n_participants < low < math.inf and not settled
            else "",
        )
    upper = f"to {rounded_size(high)}" if math.isfinite(high) else "or more, with no upper limit"
    return (
        f"{repeat} A similarity of {target:g} takes about {rounded_size(needed)} participants "
        f"(95% interval {rounded_size(low)} {upper})."
    )
