"""The phrases that all texts about a study plan share."""

import math

import numpy as np

from nipype_power.io.anatomy.names import anatomical_names, atlas_name
from nipype_power.io.power.plan import StudyPlan
from nipype_power.io.spaces import EdgeSpace, VolumeSpace
from nipype_power.methods.power.curves import PlaceCurves
from nipype_power.methods.power.literature import attenuation
from nipype_power.reports.inference import describe_curves
from nipype_power.reports.wording import SIDEDNESS, count, decimal, listing, percent

REGIONS_NAMED = 4
"""More regions than this are counted in a text, and listed in a table."""

_DESIGNS = {
    "one-sample": "one-sample t test",
    "paired": "paired t test",
    "two-sample": "two-sample t test",
    "correlation": "test of a brain-behavior correlation",
}


def name_of_place(plan: StudyPlan, feature: int, *, cited: bool = False) -> str:
    """Say where a feature is, with its anatomical name if known, and if ``cited`` its atlas."""
    if plan.options.region_mean:
        return plan.best_region
    space = plan.space
    label, (name,) = str(space.locate(feature)["label"]), anatomical_names(space, [feature])
    if not name:
        return label
    place = f"{label} {'' if name.startswith('near ') else 'in '}{name}"
    return f"{place} of {atlas_name(space)}" if cited else place


def name_of_design(plan: StudyPlan) -> str:
    """Name the test of one feature."""
    design = plan.design
    name = _DESIGNS.get(design.name) or f"F test of {(design.numerator_df or 0) + 1} equal groups"
    return f"{name} with {count(design.n_covariates, 'covariate')}" if design.n_covariates else name


def name_of_inference(plan: StudyPlan, test: str) -> str:
    """Name a kind of inference, as in a legend."""
    clusters = "network-based statistic" if isinstance(plan.space, EdgeSpace) else "cluster mass"
    names = {"cluster": clusters, "tfce": "TFCE", "fdr": "FDR", "mean": "region mean"}
    return names.get(test, f"{plan.space.unit}wise FWE")


def describe_size(plan: StudyPlan, n: float, *, with_dropout: bool = True) -> str:
    """Give a sample size, with its groups and the number to recruit."""
    notes = []
    if plan.design.name == "two-sample":
        notes.append("groups of {:,} and {:,}".format(*map(int, plan.design.groups(n))))
    if with_dropout and (dropout := plan.options.dropout):
        notes.append(f"recruit {plan.to_recruit(n):,.0f} for {percent(dropout)} drop-out")
    return count(n, "participant") + (f" ({'; '.join(notes)})" if notes else "")


def describe_need(place: PlaceCurves, n: float) -> str:
    """Give a number of participants, or for an infinite one the largest that was tried."""
    return f"{n:,.0f}" if math.isfinite(n) else f"over {place.n[-1]:,}"


def describe_effect(plan: StudyPlan, size: float) -> str:
    """Give an effect size with its symbol."""
    return f"{plan.design.symbol} = {decimal(size)}"


def describe_alternatives(plan: StudyPlan) -> str:
    """Say how many participants other effect sizes would need."""
    needs: list[str] = []
    for other in plan.best.alternatives:
        n = plan.best.likely_sample_size if plan.is_lower_bound else other.sample_size
        number = describe_need(other, n) + ("" if needs else " participants")
        needs.append(f"{number} if the effect is {describe_effect(plan, other.effect)}")
    target = percent(plan.options.target_power)
    return f"A power of {target} takes {', and '.join(needs)}." if needs else ""


def describe_attenuation(plan: StudyPlan) -> str:
    """Say which true effect is planned for, if the measures have errors."""
    if not plan.stated or not (reliability := plan.stated.reliability):
        return ""
    true = describe_effect(plan, plan.stated.size / attenuation(reliability, plan.design))
    measures = zip(reliability, ["the brain measure", "the score"], strict=False)
    return (
        f"This is what a true {true} shows with a reliability of "
        f"{listing([f'{value:g} for {name}' for value, name in measures])} (Spearman, 1904)."
    )


def describe_test(plan: StudyPlan, *, cited: bool = False) -> str:
    """Name the planned test with its correction, and if ``cited`` its source."""
    options, on_edges = plan.options, isinstance(plan.space, EdgeSpace)
    sides = "any direction" if plan.design.numerator_df else SIDEDNESS[options.tail]
    test = f"{name_of_design(plan)} ({sides})"
    family_wise = f"family-wise error controlled at {options.alpha:g} over"
    if options.region_mean and len(plan.regions) < 2:
        return f"a {test} of the region's mean, at an alpha of {options.alpha:g}"
    if options.region_mean:
        return f"a {test} of each region's mean, with {family_wise} {len(plan.regions):,} regions"

    def cite(source: str) -> str:
        return f" ({source})" if cited else ""

    features = count(plan.space.n_features, plan.space.unit)
    if plan.voxelwise:
        return f"a voxelwise {test}, with {family_wise} {features}{cite('Worsley et al., 1996')}"
    if options.inference == "fdr":
        return (
            f"a {test} with the false discovery rate controlled at {options.alpha:g} over "
            f"{features}{cite('Benjamini & Hochberg, 1995')}"
        )
    statistic, source = "the largest statistic", "Nichols & Holmes, 2002"
    if options.inference == "tfce":
        statistic, source = "threshold-free cluster enhancement", "Smith & Nichols, 2009"
    elif options.inference == "cluster":
        statistic = "cluster mass"
        if on_edges:
            statistic, source = "the network-based statistic", "Zalesky et al., 2010"
        statistic += f", formed at p < {options.cluster_p:g}"
    return f"a {test} with {statistic}{cite(source)}, and {family_wise} {features}"


def describe_detection(plan: StudyPlan, *, again: bool = False) -> str:
    """Say what counts as a success, after "to detect"; ``again`` if the place was just named."""
    if plan.voxelwise:
        around = " around that place" if again and not plan.stated else ""
        return f"at least one voxel in {_describe_ball(plan)}{around}"
    if not plan.best.effect:
        return "the effect in a region"
    several, center = len(plan.regions) > 1, name_of_place(plan, plan.peak)
    regions = listing([region.name for region in plan.regions])
    if len(plan.regions) > REGIONS_NAMED:
        regions = f"the {len(plan.regions):,} regions"
    if plan.options.region_mean:
        place = f"any given one of {regions}" if plan.stated and several else center
        return f"the effect in {place}"
    size = count(len(plan.best.members), plan.space.unit)
    if plan.stated and plan.regions:
        return f"the effect somewhere in {regions} ({size}{' in all' if several else ''})"
    if again and not plan.stated:
        center = "that place"
    if len(plan.best.members) == 1:
        return f"the effect at {center}"
    return f"the effect somewhere in a ball of {size}{'' if plan.stated else f' around {center}'}"


def _describe_ball(plan: StudyPlan) -> str:
    """Give the ball's radius and voxels, or how many the mask leaves at the best place."""
    assert plan.voxelwise and isinstance(plan.space, VolumeSpace)
    ball, n_searched = plan.voxelwise.ball, len(plan.best.members)
    radius = np.prod(ball.radius * plan.space.grid.voxel_mm) ** (1 / 3)
    whole = f"a ball of {decimal(radius, 1)} mm radius"
    if n_searched < ball.n_voxels and (plan.stated or plan.reached):
        return f"the searched part ({count(n_searched, 'voxel')}) of {whole}"
    return f"{whole} ({count(ball.n_voxels, 'voxel')})"


def describe_fwhm(plan: StudyPlan) -> str:
    """Give the smoothness of the noise in mm, once if it is the same along all axes."""
    widths = plan.effect_options.fwhm_mm
    if (smoothness := plan.evidence.smoothness) and isinstance(plan.space, VolumeSpace):
        widths = tuple(smoothness.fwhm * plan.space.grid.voxel_mm)
    lengths = [decimal(mm, 1) for mm in widths]
    return f"{' × '.join(lengths if len(set(lengths)) > 1 else lengths[:1])} mm FWHM"


def describe_noise(plan: StudyPlan) -> str:
    """Say which noise power was computed for, after "assuming that"."""
    if plan.evidence.study and not plan.voxelwise:
        return f"the noise is like that of our pilot of {plan.evidence.n_participants}"
    has_tail = plan.effect_options.noise == "long-tailed"
    if smoothness := plan.evidence.smoothness:
        has_tail = smoothness.tail_share > 0 and plan.options.engine == "lattice"
    kind = "correlated over long distances, as in real scans"
    if not has_tail:
        kind = "smoothed white noise"
    return f"the noise has {describe_fwhm(plan)} and is {kind}"


def describe_curved_confounds(plan: StudyPlan) -> str:
    """Say which of the pilot's confounds were removed as curves; nothing if none."""
    study, sample = plan.evidence.study, plan.evidence.sample
    return describe_curves(study, sample.confounds.curved) if study and sample else ""
