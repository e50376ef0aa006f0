"""The report of a power analysis."""

import numpy as np

from nipype_power.io.power.evidence import TYPICAL_VOXEL_MM
from nipype_power.io.power.plan import StudyPlan
from nipype_power.reports.content import Figure, Report, Section, Table
from nipype_power.reports.power.answer import answer
from nipype_power.reports.power.figures import (
    balls_figure,
    map_figures,
    regions_figure,
    tests_figure,
)
from nipype_power.reports.power.grant import grant_paragraph
from nipype_power.reports.power.methods import methods_paragraph
from nipype_power.reports.power.phrases import describe_fwhm, name_of_design, name_of_place
from nipype_power.reports.power.tables import places_table, sizes_table, tests_table
from nipype_power.reports.references import cited_in
from nipype_power.reports.study import mask_blocks, study_section
from nipype_power.reports.wording import count, decimal, percent

_REGIONS_DRAWN = 6


def power_report(plan: StudyPlan) -> Report:
    """Tell how many participants a study needs."""
    grant, methods = grant_paragraph(plan), methods_paragraph(plan)
    sections = [
        Section("For the grant", [grant] if plan.reached else []),
        Section("Power and sample size", _curves(plan)),
        Section("Brain maps", _maps(plan)),
        Section("Regions", _regions(plan)),
        Section("Data", _data(plan)),
    ]
    return Report(
        title="How many participants does my study need?",
        answer=answer(plan),
        key_numbers=_key_numbers(plan) if plan.reached else [],
        cautions=[*plan.evidence.cautions, *_cautions(plan)],
        sections=[section for section in sections if section.blocks],
        methods=methods,
        references=cited_in(methods + grant),
    )


def _key_numbers(plan: StudyPlan) -> list[tuple[str, str]]:
    best, symbol = plan.best, plan.design.symbol
    recruit = f"{plan.to_recruit(plan.n):,.0f}", f"to recruit for {percent(best.target)} power"
    if plan.is_lower_bound:
        return [
            recruit,
            (decimal(best.effect), f"safe effect size ({symbol})"),
            (
                f"{plan.to_recruit(best.likely_sample_size):,.0f}",
                "to recruit for the likely effect",
            ),
            (decimal(best.likely_effect), f"likely effect size ({symbol})"),
        ]
    power, found = map(percent, best.at(plan.n))
    numbers = [recruit, (power, f"power with {plan.n:,.0f} analyzed")]
    if len(best.members) > 1:
        label = "for a single voxel" if plan.voxelwise else f"of its {plan.space.unit}s found"
        numbers.append((found, label))
    return [*numbers, (decimal(best.effect), f"effect size ({symbol})")]


def _cautions(plan: StudyPlan) -> list[str]:
    evidence, options, found = plan.evidence, plan.options, []
    if plan.stated and (peak := plan.stated.peak) and abs(peak.t) < peak.family_wise:
        found.append(
            f"This peak is below the family-wise threshold of t = {decimal(peak.family_wise)}, so "
            "noise alone may give one as high somewhere in the mask. The plan holds if you had a "
            "reason to expect the effect at this place, apart from the peak's height."
        )
    if not (plan.stated or evidence.study):
        found.append(
            f"We took the map for a group-level {name_of_design(plan)} of "
            f"{evidence.n_participants} participants. Without their images, the noise's long-range "
            "correlation is assumed, and an outlying participant cannot be found."
        )
    if not (plan.stated or plan.is_lower_bound):
        found.append(
            "The ball-mean estimator ignores the selection bias of a pilot, and predicts far more "
            "power than follow-up studies get. Plan with the default."
        )
    if options.engine == "closed-form":
        found.append(
            "The closed form overstates low power and understates high power. Use the default."
        )
    if not evidence.n_participants and evidence.smoothness and not evidence.smoothness.tail_share:
        found.append(
            "This is for smoothed white noise. Real noise is correlated over longer distances, "
            "which lowers power; the default, --noise long-tailed, allows for that."
        )
    if plan.voxelwise and plan.voxelwise.ball.smoothness.fwhm.min() < 1:
        found.append(
            "The FWHM is under a voxel, so the threshold is in effect Bonferroni's and the ball "
            "has few voxels. If your images are smoothed, check the FWHM and its unit."
        )
    return found


def _curves(plan: StudyPlan) -> list[Figure | Table]:
    if not (result := plan.voxelwise):
        return [tests_figure(plan), tests_table(plan)] if plan.best.effect else []
    named, caption = {"the ball": plan.best}, ""
    if not plan.stated:
        named = {name_of_place(plan, at): peak for at, peak in plan.peaks.items() if peak.reached}
        caption = "The locations with the strongest effects."
    places = [places_table(plan, named, caption)] if named else []
    return [balls_figure(result, named), *places, sizes_table(result)]


def _maps(plan: StudyPlan) -> list[Figure]:
    # For the voxel test, a stated effect has the same power everywhere.
    is_telling = plan.reached and not plan.stated if plan.voxelwise else plan.best.effect
    return map_figures(plan, plan.effect_map) if is_telling and plan.effect_map is not None else []


def _regions(plan: StudyPlan) -> list[Figure | Table]:
    if not plan.regions:
        return []
    ranked = sorted(plan.by_region, key=lambda pair: (pair[1].sample_size, -abs(pair[1].effect)))
    named = {
        f"{region.name} ({count(len(region.members), plan.space.unit)})": place
        for region, place in ranked
    }
    caption = "The power of each region under the planned test."
    if plan.voxelwise:
        caption = (
            "Each region's mean effect fills one ball, or as much of one as the region has voxels "
            "for; a detection anywhere in a large region is likelier."
        )
    elif not plan.options.region_mean:
        caption += " All regions have their effects at once, so neighbors help each other."
    drawn = [(name, place) for name, place in named.items() if place.effect][:_REGIONS_DRAWN]
    figures = [regions_figure(dict(drawn))] if drawn and plan.voxelwise else []
    return [*figures, places_table(plan, named, caption)]


def _data(plan: StudyPlan) -> list:
    evidence, blocks = plan.evidence, []
    if plan.voxelwise:
        blocks.append(
            f"The search volume has {count(plan.space.n_features, 'voxel')} and "
            f"{decimal(plan.voxelwise.volume.resels[3], 1)} resels, at {describe_fwhm(plan)}. The "
            "part of a ball that lies outside it does not count."
        )
    if evidence.study:
        groups = evidence.study.design.labels("group")
        if groups is not None and plan.design.name == "two-sample":
            blocks.append(
                "A positive effect means that {1} exceeds {0}.".format(*np.unique(groups))
            )
        return [*blocks, *study_section(evidence.study).blocks]
    if evidence.mask_summary:
        return [*blocks, *mask_blocks(evidence.space, evidence.mask_summary)]
    if not plan.options.region_mean:
        blocks.append(
            f"No mask was given, so we took a typical brain in {TYPICAL_VOXEL_MM:g} mm voxels."
        )
    return blocks
