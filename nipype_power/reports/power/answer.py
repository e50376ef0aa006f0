"""The answer of a power analysis."""

import math

from nipype_power.io.power.plan import StudyPlan
from nipype_power.methods.power.curves import PlaceCurves
from nipype_power.methods.power.held_out import MIN_DF
from nipype_power.methods.power.literature import PublishedPeak
from nipype_power.methods.power.sensitivity import OUTLYING_NOISE
from nipype_power.options.power import PowerOptions
from nipype_power.reports.inference import who_was_analyzed
from nipype_power.reports.power.phrases import (
    REGIONS_NAMED,
    describe_alternatives,
    describe_attenuation,
    describe_curved_confounds,
    describe_detection,
    describe_effect,
    describe_need,
    describe_noise,
    describe_size,
    describe_test,
    name_of_inference,
    name_of_place,
)
from nipype_power.reports.wording import listing, percent, sentences


def answer(plan: StudyPlan) -> list[str]:
    """Return the paragraphs that answer how many participants the study needs."""
    if not plan.stated:
        verdict = _pilot_verdict(plan)
    elif plan.stated.peak:
        verdict = _published_verdict(plan, plan.stated.peak)
    else:
        verdict = _stated_verdict(plan)
    paragraphs = [verdict, _definition(plan), _other_tests(plan), _regions(plan), _pilot(plan)]
    return list(filter(None, paragraphs))


def _you_need(plan: StudyPlan) -> str:
    target = percent(plan.options.target_power)
    return f"You need {describe_size(plan, plan.n)} for {target} power to detect"


def _safe_and_likely(plan: StudyPlan) -> str:
    best = plan.best
    return (
        "This is the safe number, planned for a lower bound of "
        f"{describe_effect(plan, best.effect)}. The effect is likely "
        f"{describe_effect(plan, best.likely_effect)}, for which {best.likely_sample_size:,.0f} "
        "would do."
    )


def _pilot_verdict(plan: StudyPlan) -> str:
    best, effect = plan.best, describe_effect(plan, plan.best.effect)
    what = "effect" if plan.is_preselected else "strongest effect"
    if plan.reached:
        needed, place = f"{_you_need(plan)} the pilot's {what}", name_of_place(plan, plan.peak)
        if plan.is_lower_bound:
            return f"{needed}, at {place}. {_safe_and_likely(plan)}"
        return f"{needed}, {effect} at {place}."
    remedy = "a larger pilot, or plan for a stated effect size."
    if plan.is_lower_bound and plan.evidence.df < MIN_DF:
        return f"The pilot supports no sample size: it has too few participants. Collect {remedy}"
    if not best.effect:
        return f"The pilot supports no sample size: its {what} may be chance. Collect {remedy}"
    # Beyond the default, the bounds that get a sample size are too near 0 to rely on.
    first_step = "Raise --max-n, collect" if best.n[-1] < PowerOptions.max_n else "Collect"
    return (
        f"The pilot supports no sample size of up to {best.n[-1]:,}. "
        f"{'The lower bound of its' if plan.is_lower_bound else 'Its'} {what} is only {effect}. "
        f"{first_step} {remedy}"
    )


def _published_verdict(plan: StudyPlan, peak: PublishedPeak) -> str:
    inflated = (
        f"The peak's own {describe_effect(plan, peak.face_value(plan.design))} is inflated: it is "
        "the highest voxel of its surroundings, and was reported because it passed a threshold."
    )
    if plan.reached:
        return f"{_you_need(plan)} the published effect. {inflated} {_safe_and_likely(plan)}"
    return (
        f"The published peak supports no sample size of up to {plan.best.n[-1]:,}. {inflated} "
        f"After correction, its lower bound is {describe_effect(plan, plan.best.effect)}. Plan "
        "from a pilot, or for the smallest effect that matters to you."
    )


def _stated_verdict(plan: StudyPlan) -> str:
    best, target = plan.best, percent(plan.options.target_power)
    effect = describe_effect(plan, best.effect)
    if plan.options.fixed_n:
        return sentences(
            f"With {describe_size(plan, plan.n)}, the smallest effect that you detect with "
            f"{target} power is {effect}.",
            describe_attenuation(plan),
        )
    if not plan.reached:
        return (
            f"No sample of up to {best.n[-1]:,} gives {target} power. That many give "
            f"{percent(best.at(best.n[-1])[0])} for an effect of {effect}. Raise --max-n."
        )
    return sentences(
        f"{_you_need(plan)} an effect of {effect}.",
        describe_attenuation(plan),
        describe_alternatives(plan),
    )


def _definition(plan: StudyPlan) -> str:
    if not any(place.effect for place in plan.places):
        return ""
    said = [
        f"Power here is the chance to detect {describe_detection(plan)}, by {describe_test(plan)}."
    ]
    if plan.reached and len(plan.best.members) > 1:
        found = percent(plan.best.at(plan.n)[1])
        if plan.voxelwise:
            said.append(f"The chance for one given voxel is {found} at that sample size.")
        else:
            said.append(f"At that sample size, expect to find {found} of it.")
    if plan.voxelwise and plan.stated:
        said.append(f"This assumes that {describe_noise(plan)}.")
        if plan.voxelwise.ball.n_voxels > 1:
            (alone,) = plan.voxelwise.needed(plan.best.proportion_found["voxel"][None])
            most = f": up to {alone:,.0f}, for a single voxel" if math.isfinite(alone) else ""
            said.append(
                "The effect is taken to have this size throughout the ball. One that has it only "
                f"at its peak needs more participants{most}."
            )
    return sentences(*said)


def _other_tests(plan: StudyPlan) -> str:
    best = plan.best
    needs = [
        f"{describe_need(best, best.needs(test))} for {name_of_inference(plan, test)}"
        for test in list(best.power)[1:]
    ]
    return (
        f"Other tests of the same effect need {listing(needs)}." if needs and best.reached else ""
    )


def _regions(plan: StudyPlan) -> str:
    if not plan.regions or plan.answer_covers_regions:
        return ""
    if len(plan.regions) > REGIONS_NAMED:
        n_reached = sum(place.reached for _, place in plan.by_region)
        said = [f"There is a sample size for {n_reached:,} of the {len(plan.regions):,} regions."]
    else:
        said = [_region(plan, region.name, place) for region, place in plan.by_region]
    if not plan.stated and any(place.reached for _, place in plan.by_region):
        said.append("A region's number holds if you chose that region before you saw the pilot.")
    return sentences(*said)


def _region(plan: StudyPlan, name: str, place: PlaceCurves) -> str:
    name, effect = name[0].upper() + name[1:], describe_effect(plan, place.effect)
    if not place.reached:
        return f"{name} gets no sample size."
    needs = f"{name} needs {describe_size(plan, place.sample_size)} for"
    if not plan.is_lower_bound:
        return f"{needs} {effect}."
    likely = ""
    if place.alternatives:
        likely_effect = describe_effect(plan, place.likely_effect)
        likely = f", and likely {place.likely_sample_size:,.0f} ({likely_effect})"
    return f"{needs} its lower bound of {effect}{likely}."


def _pilot(plan: StudyPlan) -> str:
    if not (study := plan.evidence.study):
        return ""
    return sentences(
        who_was_analyzed(study.participants, study.left_out),
        describe_curved_confounds(plan),
        "Their maps gave the noise, and not the effect." if plan.stated else _influential(plan),
    )


def _influential(plan: StudyPlan) -> str:
    """Name a participant who stands out, and say what the others support."""
    if not (found := plan.influential_summary()):
        return ""
    name, noise = found["participant_id"], found["relative_noise"]
    supported = "no sample size" + ("" if found["decides"] or plan.reached else " either")
    if n := found.get("sample_size_without"):
        supported = f"a sample size of about {n:,}"
    if size := found.get("effect_size_without"):
        supported = f"a lower bound of size {describe_effect(plan, size)}"
    opening = "One participant decides the answer: without" if found["decides"] else "Without"
    noisy = f"Check {name}, whose noise variance is {noise:.0f} times the usual."
    return sentences(
        noisy if noise >= OUTLYING_NOISE else "",
        f"{opening} {name}, the pilot supports {supported}.",
    )
