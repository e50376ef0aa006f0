"""The report of a power analysis, and its paragraph for a grant."""

import math
from collections.abc import Sequence

import numpy as np

from nipype_power.io.evidence import TYPICAL_VOXEL_MM, Evidence
from nipype_power.io.spaces import VolumeSpace
from nipype_power.methods.power import PowerResult
from nipype_power.methods.power.places import Place
from nipype_power.reports.content import Figure, Link, Report, Section, Table
from nipype_power.reports.power_figures import curves_figure, map_figures, regions_figure
from nipype_power.reports.references import SOFTWARE, cited_in
from nipype_power.reports.study import controlling_for, mask_blocks, study_section
from nipype_power.reports.wording import SIDEDNESS, count, decimal, percent, sentences

_REFERENCES = {
    "Hayasaka et al., 2007": "Hayasaka S, Peiffer AM, Hugenschmidt CE, Laurienti PJ (2007). Power "
    "and sample size calculation for neuroimaging studies by non-central random field theory. "
    "NeuroImage 37:721–730.",
}
_TESTS = {
    "one-sample": "one-sample t test",
    "paired": "paired t test",
    "two-sample": "two-sample t test",
    "correlation": "test of a brain-behavior correlation",
}
_REGIONS_DRAWN = 6


def power_report(
    evidence: Evidence,
    space: VolumeSpace,
    result: PowerResult,
    peaks: Sequence[Place],
    regions: Sequence[Place],
) -> Report:
    """Tell how many participants a study needs; ``space`` is its search volume."""
    best, target = peaks[0], percent(result.options.target_power)
    n = min(best.sample_size, result.n[-1])
    ball, single = best.at(n, result)
    named = {space.locate(p.voxel)["label"] if evidence.pilot else "the ball": p for p in peaks}
    curves: list[str | Figure | Table] = [
        curves_figure(result, named),
        _places_table("The most promising places." if evidence.pilot else "", named, result),
        _sizes_table(result),
    ]
    sections = [
        Section("For the grant", [grant_paragraph(evidence, space, result, best)]),
        Section("Power and sample size", curves),
    ]
    if evidence.pilot:
        sections.append(Section("Brain maps", map_figures(space, result, best)))
    if regions:
        sections.append(_regions_section(result, regions))
    methods = _methods(evidence, space, result)
    recruit = f"{result.to_recruit(n):,.0f}"
    return Report(
        title="How many participants does my study need?",
        answer=[
            _answer(evidence, space, result, best),
            f"Power here is the chance that at least one voxel in {_ball(space, result)} passes "
            f"family-wise error correction at {result.options.alpha:g} ({_sidedness(result)}). "
            f"The chance for one given voxel is {percent(single)} at that sample size.",
        ],
        key_numbers=[
            (
                recruit if n == best.sample_size else f"over {recruit}",
                f"to recruit for {target} power",
            ),
            (percent(ball), f"power with {n:,.0f} analyzed"),
            (percent(single), "for a single voxel"),
            (decimal(best.effect), f"effect size ({result.design.symbol})"),
        ],
        cautions=_cautions(evidence, result),
        sections=[*sections, _data_section(evidence, space, result)],
        methods=methods,
        references=cited_in(methods, _REFERENCES),
    )


def _answer(evidence: Evidence, space: VolumeSpace, result: PowerResult, best: Place) -> str:
    target, effect = percent(result.options.target_power), _effect(result, best.effect)
    subject, remedy = f"an effect of {effect}", "Raise --max-n"
    if evidence.pilot:
        place = space.locate(best.voxel)["label"]
        subject = f"the pilot's most promising effect, {effect} at {place}"
        remedy = "Collect a larger pilot, or plan for a stated effect size"
    if result.like_noise and math.isinf(best.sample_size):
        return f"The pilot cannot be told from noise, so it supports no sample size. {remedy}."
    if math.isfinite(best.sample_size):
        needed = _sample(result, best.sample_size)
        return f"You need {needed} for {target} power to detect {subject}."
    return (
        f"No sample of up to {result.n[-1]:,} gives {target} power. That many give "
        f"{percent(best.power[-1])} for {subject}. {remedy}."
    )


def grant_paragraph(
    evidence: Evidence, space: VolumeSpace, result: PowerResult, best: Place
) -> str:
    """Justify the sample size in words that stand alone."""
    options, effect = result.options, _effect(result, best.effect)
    basis = f"We plan for an effect of {effect}."
    if evidence.pilot:
        corrected = "after" if options.estimator == "calibrated" else "without"
        basis = (
            f"In a pilot of {evidence.pilot.n} other participants, the best effect was at "
            f"{space.locate(best.voxel)['label']} ({effect}, {corrected} correction for selection)."
        )
    n = min(best.sample_size, result.n[-1])
    ball, single = best.at(n, result)
    missed = f"This misses our target of {percent(options.target_power)}."
    return sentences(
        f"We will use a voxelwise {_test(result)} ({_sidedness(result)}) and control the "
        f"family-wise error rate at {options.alpha:g} over {count(space.n_features, 'voxel')}, "
        f"with noise of {_fwhm(space, result)}.",
        basis,
        f"A sample of {_sample(result, n)} gives {percent(ball)} power to detect at least one "
        f"voxel in {_ball(space, result)} with this effect, and {percent(single)} to detect a "
        "given voxel.",
        missed if n < best.sample_size else "",
    )


def _sample(result: PowerResult, n: float) -> str:
    notes = []
    if result.design.name == "two-sample":
        notes.append("groups of {:,} and {:,}".format(*map(int, result.design.groups(n))))
    if dropout := result.options.dropout:
        notes.append(f"recruit {result.to_recruit(n):,.0f} for {percent(dropout)} drop-out")
    return count(n, "participant") + (f" ({'; '.join(notes)})" if notes else "")


def _effect(result: PowerResult, size: float) -> str:
    return f"{result.design.symbol} = {decimal(size)}"


def _test(result: PowerResult) -> str:
    design = result.design
    name = _TESTS.get(design.name) or f"F test of {(design.numerator_df or 0) + 1} equal groups"
    return f"{name} with {count(design.n_covariates, 'covariate')}" if design.n_covariates else name


def _sidedness(result: PowerResult) -> str:
    return "any direction" if result.design.numerator_df else SIDEDNESS[result.options.tail]


def _millimeters(space: VolumeSpace, voxels: np.ndarray) -> str:
    lengths = [decimal(mm, 1) for mm in voxels * space.grid.voxel_mm]
    return f"{' × '.join(lengths if len(set(lengths)) > 1 else lengths[:1])} mm"


def _fwhm(space: VolumeSpace, result: PowerResult) -> str:
    return f"{_millimeters(space, result.ball.smoothness.fwhm)} FWHM"


def _ball(space: VolumeSpace, result: PowerResult) -> str:
    radius = (result.ball.radius * space.grid.voxel_mm).prod() ** (1 / 3)
    return f"a ball of {decimal(radius, 1)} mm radius ({count(result.ball.n_voxels, 'voxel')})"


def _cautions(evidence: Evidence, result: PowerResult) -> list[str]:
    options, pilot, smoothness = result.options, evidence.pilot, evidence.smoothness
    found = list(evidence.cautions)
    if pilot and not evidence.study:
        found.append(
            f"We took the map for a group-level {_test(result)} of {pilot.n} participants. Without "
            "their images, the noise's long-range correlation is assumed, not measured."
        )
    if pilot and options.estimator == "ball-mean":
        found.append(
            "The ball-mean estimator takes the pilot's luck for signal, and promises far more "
            "power than follow-up studies get. Plan with the default."
        )
    if pilot and options.estimator == "calibrated":
        found.append(
            "The single best place keeps some of the pilot's luck, and a small pilot cannot tell a "
            "weak effect from a moderate one. Check that the smallest detectable effect at your "
            "sample size is one that you expect."
        )
    if options.engine == "closed-form":
        found.append(
            "The closed form overstates low power and understates high power. Use the default."
        )
    if not pilot and not smoothness.tail_share:
        found.append(
            "This is for smoothed white noise. Real noise is correlated over longer distances, "
            "which lowers power; --noise long-tailed allows for that."
        )
    if smoothness.fwhm.min() < 1:
        found.append(
            "The FWHM is under a voxel, so the threshold is in effect Bonferroni's and the ball "
            "has few voxels. If your images are smoothed, check the FWHM and its unit."
        )
    return found


def _places_table(caption: str, places: dict[str, Place], result: PowerResult) -> Table:
    sizes = result.options.sizes
    rows = [
        [
            name,
            decimal(place.effect),
            decimal(float(result.to_recruit(place.sample_size)), 0).replace("n/a", "not reached"),
            *("{} ({})".format(*map(percent, place.at(n, result))) for n in sizes),
        ]
        for name, place in places.items()
    ]
    return Table(
        sentences(caption, "Power is that of the ball, with that of a single voxel in brackets."),
        ["Place", f"Effect ({result.design.symbol})", "To recruit", *(f"n = {n}" for n in sizes)],
        rows,
        folded=len(rows) > 12,
    )


def _sizes_table(result: PowerResult) -> Table:
    rows = [
        [
            f"{found['n']:,}",
            f"{found['to_recruit']:,}",
            decimal(found["threshold"]),
            decimal(found["detectable_effect"]),
            f"{found['voxels_at_target']:,}",
        ]
        for found in map(result.summary, result.options.sizes)
    ]
    header = [
        "Analyzed",
        "To recruit",
        f"Threshold ({'F' if result.design.numerator_df else 't'})",
        f"Smallest detectable {result.design.symbol}",
        f"Voxels with {percent(result.options.target_power)} power",
    ]
    return Table("What each sample size buys.", header, rows)


def _regions_section(result: PowerResult, regions: Sequence[Place]) -> Section:
    ranked = sorted(regions, key=lambda place: (place.sample_size, -place.power.mean()))
    named = {f"region {p.number} ({count(p.n_voxels, 'voxel')})": p for p in ranked}
    caption = "Means over each region's voxels; a detection anywhere in a large region is likelier."
    figure = regions_figure(result, dict(list(named.items())[:_REGIONS_DRAWN]))
    return Section("Regions", [figure, _places_table(caption, named, result)])


def _data_section(evidence: Evidence, space: VolumeSpace, result: PowerResult) -> Section:
    text = (
        f"The search volume has {count(space.n_features, 'voxel')} and "
        f"{decimal(result.volume.resels[3], 1)} resels, at {_fwhm(space, result)}. The part of a "
        "ball that lies outside it does not count."
    )
    blocks: Sequence[str | Figure | Table | Link]
    if evidence.study:
        blocks = study_section(evidence.study).blocks
        groups = evidence.study.design.labels("group")
        if groups is not None and result.design.name == "two-sample":
            text += " A positive effect means that {1} exceeds {0}.".format(*np.unique(groups))
    elif evidence.mask_summary:
        blocks = mask_blocks(evidence.space, evidence.mask_summary)
    else:
        blocks = [
            f"No mask was given, so we took a typical brain in {TYPICAL_VOXEL_MM:g} mm voxels."
        ]
    return Section("Data", [text, *blocks])


def _methods(evidence: Evidence, space: VolumeSpace, result: PowerResult) -> str:
    options, pilot = result.options, evidence.pilot
    effects = "The effect size was taken as known."
    if pilot:
        adjusted = controlling_for(evidence.study) if evidence.study else ""
        effects = (
            f"Effect sizes came from the ball's mean statistic in a pilot of {pilot.n} "
            f"participants{adjusted}, who will not take part again."
        )
    if pilot and options.estimator == "calibrated":
        effects += (
            " To undo the selection of peaks, power was averaged over their empirical-Bayes "
            "posterior distribution."
        )
    engine = (
        f"It was computed from {options.n_draws:,} simulated studies on the voxel lattice, with "
        f"{'long-tailed' if evidence.smoothness.tail_share else 'Gaussian'} spatial correlation."
    )
    if options.engine == "closed-form":
        engine = (
            "It was computed by non-central random field theory, with an offset of "
            f"{options.df_offset:g} degrees of freedom."
        )
    return sentences(
        f"Power was the probability that a {_test(result)} ({_sidedness(result)}) is significant "
        f"anywhere in {_ball(space, result)} (Hayasaka et al., 2007).",
        engine,
        f"Family-wise error was controlled at {options.alpha:g} over "
        f"{count(space.n_features, 'voxel')} ({_fwhm(space, result)}) by the lower of the "
        "random-field (Worsley et al., 1996) and Bonferroni thresholds.",
        effects,
        SOFTWARE,
    )
