"""The paragraph that justifies a sample size in a grant."""

from nipype_power import __version__
from nipype_power.io.power.plan import StudyPlan
from nipype_power.methods.power.held_out import NAMED_CONFIDENCE, SELECTED_CONFIDENCE
from nipype_power.methods.power.literature import StatedEffect
from nipype_power.reports.power.phrases import (
    REGIONS_NAMED,
    describe_alternatives,
    describe_attenuation,
    describe_detection,
    describe_effect,
    describe_noise,
    describe_size,
    describe_test,
    name_of_place,
)
from nipype_power.reports.wording import decimal, listing, percent, sentences


def grant_paragraph(plan: StudyPlan) -> str:
    """Justify the sample size in words that stand alone, or say that there is none to justify."""
    if not plan.reached:
        why = "the target power was not reached"
        if not plan.stated or plan.stated.peak:
            why = f"the {'published peak' if plan.stated else 'pilot'} supports no sample size"
        return f"There is no paragraph for a grant, because {why}."
    dropout = plan.options.dropout
    return sentences(
        f"We will use {describe_test(plan, cited=True)}.",
        _stated_origin(plan, plan.stated) if plan.stated else _pilot_origin(plan),
        f"A sample of {describe_size(plan, plan.n, with_dropout=False)} gives {_power(plan)}.",
        f"This assumes that {_assumptions(plan)}, and that participants are independent.",
        describe_alternatives(plan),
        _regions(plan),
        f"We will recruit {plan.to_recruit(plan.n):,.0f}, to allow for {percent(dropout)} drop-out."
        if dropout
        else "These numbers are of usable participants, before any allowance for drop-out.",
        f"Power was computed with nipype-power {__version__}.",
    )


def _lower_bound(plan: StudyPlan) -> str:
    confidence = percent(NAMED_CONFIDENCE if plan.is_preselected else SELECTED_CONFIDENCE)
    effect = describe_effect(plan, plan.best.effect)
    return f"We plan for its one-sided {confidence} lower bound, {effect}."


def _pilot_origin(plan: StudyPlan) -> str:
    pilot = f"In a pilot of {plan.evidence.n_participants} other participants"
    place = name_of_place(plan, plan.peak, cited=True)
    if not plan.is_lower_bound:
        effect = describe_effect(plan, plan.best.effect)
        return f"{pilot}, the best effect was at {place} ({effect}, not corrected for selection)."
    likely = describe_effect(plan, plan.best.likely_effect)
    found = f"the best effect was at {place}, with {likely} after correction for selection"
    if plan.is_preselected:
        found = f"the effect in {place} was {likely}"
    return f"{pilot}, {found}. {_lower_bound(plan)}"


def _stated_origin(plan: StudyPlan, stated: StatedEffect) -> str:
    effect, source = describe_effect(plan, stated.size), stated.source
    if peak := stated.peak:
        return (
            f"A study of {peak.n} participants{f' ({source})' if source else ''} reported a peak "
            f"of t = {decimal(peak.t)}. Corrected for being a peak and for passing a threshold "
            f"of {decimal(peak.threshold)}, the effect around it is "
            f"{describe_effect(plan, plan.best.likely_effect)}. {_lower_bound(plan)}"
        )
    if plan.options.fixed_n:
        opening = f"Our sample size is fixed, and the smallest effect that it detects is {effect}."
    elif source:
        opening = f"We plan for an effect of {effect}, based on {source}."
    else:
        opening = f"We plan for an effect of {effect}, a value that we assume."
    return sentences(opening, describe_attenuation(plan))


def _power(plan: StudyPlan) -> str:
    power, found = map(percent, plan.best.at(plan.n))
    text = f"{power} power to detect {describe_detection(plan, again=True)}"
    if plan.voxelwise:
        return f"{text}, and {found} to detect a given voxel (Hayasaka et al., 2007)"
    if not plan.options.region_mean:
        text += f", by {plan.options.n_studies:,} simulated studies of each size"
    if len(plan.best.members) > 1:
        text += f"; we expect to find {found} of these {plan.space.unit}s"
    return text


def _assumptions(plan: StudyPlan) -> str:
    if plan.options.region_mean:
        return "the region's mean is normally distributed"
    if plan.is_uneven:
        extent = "has this mean there, and varies around it as in the pilot"
    elif plan.voxelwise:
        extent = "has this size throughout that place"
    elif plan.stated:
        extent = "has this size throughout that place, and is absent elsewhere"
    else:
        extent = "has the shape of the pilot's map, scaled down to this size there"
    return f"the effect {extent}, that {describe_noise(plan)}"


def _regions(plan: StudyPlan) -> str:
    needs = [
        f"{place.sample_size:,.0f} in {region.name}"
        for region, place in plan.by_region
        if place.reached
    ]
    if not needs or plan.answer_covers_regions or len(plan.regions) > REGIONS_NAMED:
        return ""
    return f"For a detection in a region that is named in advance, it takes {listing(needs)}."
