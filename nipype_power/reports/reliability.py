"""The report on test-retest reliability."""

import numpy as np

from nipype_power.io.repeats import Repeats
from nipype_power.io.spaces import RegionSpace, Space, TableSpace
from nipype_power.io.study import Study
from nipype_power.methods.arrays import Array
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.reliability import ReliabilityResult, spearman_brown
from nipype_power.methods.reliability.attenuation import size_for_correlation
from nipype_power.options.reliability import FORMS, ReliabilityOptions
from nipype_power.reports.brain import Panel, map_figure
from nipype_power.reports.content import Figure, Report, Section, Table
from nipype_power.reports.plotting import COLORS, GRAY, drawing
from nipype_power.reports.references import SOFTWARE, cited_in
from nipype_power.reports.study import describe_sample, study_section
from nipype_power.reports.wording import count, decimal, interval, listing, percent, sentences

_FAIR, _GOOD = 0.4, 0.6
_TRUE_CORRELATIONS = (0.1, 0.2, 0.3, 0.5)
_EXAMPLE_R = 0.3
_MOST_ROWS = 500
_LARGEST_N = 1e6


def reliability_report(
    study: Study,
    repeats: Repeats,
    result: ReliabilityResult,
    limit: Array,
    options: ReliabilityOptions,
) -> Report:
    """Tell how reliable the features are. ``limit`` is each one's largest possible correlation."""
    icc, mean, space = result.icc(options.icc), result.mean_icc(options.icc), study.space
    name, typical = f"ICC({options.icc})", float(np.median(limit))
    methods = _methods(study, repeats, options)
    data = study_section(study)
    return Report(
        title="How reliable is the measurement?",
        answer=[
            _reliability_answer(study, repeats, result, options),
            _limit_answer(space, repeats, typical, options),
        ],
        key_numbers=[
            (decimal(mean.value), f"mean {name} over {count(space.n_features, space.unit)}"),
            (percent(float(np.mean(icc.value >= _GOOD))), f"of the {space.unit}s reach {_GOOD}"),
            (decimal(typical), f"largest possible r with behavior, at the median {space.unit}"),
        ],
        cautions=[*study.cautions, *repeat_cautions(repeats)],
        sections=[
            Section(f"Reliability of each {space.unit}", _map_blocks(space, icc, name)),
            Section("All forms", [_forms_table(repeats, result)]),
            Section("What it means for a correlation", [_limit_table(space, limit)]),
            Section(data.title, [*data.blocks, *missing_blocks(repeats)]),
        ],
        methods=methods,
        references=cited_in(methods),
    )


def repeat_cautions(repeats: Repeats) -> list[str]:
    """Say what repeats within one visit cannot show."""
    if not (repeats.within_run or repeats.noun == "run"):
        return []
    return [
        f"The {repeats.plural} of one visit share its state, such as arousal and head position. "
        "Reliability from one day to another is lower, and only a second session can measure it."
    ]


def missing_blocks(repeats: Repeats) -> list[Table]:
    """List who lacks a repeat."""
    rows = [(name, listing(labels)) for name, labels in repeats.missing.items()]
    caption = f"Who lacks a {repeats.noun}. Their other {repeats.plural} were analyzed."
    return [Table(caption, ["Participant", "Lacks"], rows, len(rows) > 12)] if rows else []


def _reliability_answer(
    study: Study, repeats: Repeats, result: ReliabilityResult, options: ReliabilityOptions
) -> str:
    icc, unit = result.icc_values(options.icc), study.space.unit
    averaged = spread = at_median = lengthened = ""
    if study.space.n_features > 1:
        averaged = f" on average over {count(study.space.n_features, unit)}"
        fair, good = (percent(float(np.mean(icc >= level))) for level in (_FAIR, _GOOD))
        spread = f"It reaches {_FAIR} in {fair} of them, and {_GOOD} in {good}."
        at_median = f" at the median {unit}"
    if options.icc.endswith("1"):
        of_all = float(np.median(result.icc_values("3,k" if options.icc == "3,1" else "2,k")))
        whole = "The whole run" if repeats.within_run else f"The mean of all {repeats.plural}"
        lengthened = f"{whole} has a reliability of {decimal(of_all)}{at_median}."
    between = f"{len(repeats.labels)} {repeats.plural}{' of a run' if repeats.within_run else ''}"
    return sentences(
        f"Across {between} in {count(len(study.participants), 'participant')}, "
        f"ICC({options.icc}) is {interval(result.mean_icc(options.icc))}{averaged}.",
        spread,
        lengthened,
    )


def _limit_answer(space: Space, repeats: Repeats, limit: float, options: ReliabilityOptions) -> str:
    measured = f"one {repeats.noun}"
    if repeats.within_run:
        measured = "the whole run"
    elif options.icc.endswith("k"):
        measured = f"the mean of all {repeats.plural}"
    score = "even a perfectly reliable score"
    if options.score_reliability < 1:
        score = f"a score whose reliability is {options.score_reliability:g}"
    if not limit:
        return (
            f"The median {space.unit} shows no stable difference between people, so these data "
            "give no reason to expect that it correlates with behavior."
        )
    return (
        f"With {measured}, the median {space.unit} can correlate at most r = {decimal(limit)} with "
        f"{score}. A true correlation of {_EXAMPLE_R} would show as "
        f"{decimal(_EXAMPLE_R * limit)}, and one test of it would need "
        f"{_size(_EXAMPLE_R * limit)} participants for 80% power, in place of {_size(_EXAMPLE_R)}."
    )


def _size(r: float) -> str:
    n = float(size_for_correlation(r))
    return f"{n:,.0f}" if n <= _LARGEST_N else f"over {_LARGEST_N:,.0f}"


def _map_blocks(space: Space, icc: Estimate[Array], name: str) -> list[str | Figure | Table]:
    blocks: list[str | Figure | Table] = []
    if space.n_features > 1:
        panels = [Panel(name, icc.value), Panel("Lower 95% confidence bound", icc.low)]
        caption = (
            "The darkest color stands for 0 and below. The highest estimates are inflated by "
            "selection, and will be lower in other people."
        )
        blocks += [
            map_figure(
                "icc", caption, space, panels, label="ICC", colormap="viridis", limits=(0, 1)
            ),
            _histogram(icc, space.unit, name),
        ]
    if type(space) in (RegionSpace, TableSpace):
        order = np.argsort(-icc.value, kind="stable")[:_MOST_ROWS]
        rows = [(space.locate(i)["label"], interval(icc.at(i))) for i in order]
        header = [space.unit.capitalize(), f"{name} (95% interval)"]
        blocks.append(Table("The most reliable come first.", header, rows, len(rows) > 20))
    return blocks


def _histogram(icc: Estimate[Array], unit: str, name: str) -> Figure:
    with drawing(height=2.4) as page:
        axes, bins = page.axes[0, 0], np.linspace(min(icc.low.min(), 0), 1, 61)
        axes.hist(icc.value, bins, color=COLORS[0], label="estimates")
        axes.hist(icc.low, bins, color=COLORS[1], histtype="step", label="lower confidence bounds")
        axes.axvline(0, color=GRAY, linewidth=1)
        axes.set(xlabel=name, ylabel=f"{unit}s")
        axes.legend()
        caption = f"All {unit}s. An estimate falls below 0 by chance where people hardly differ."
        return page.finish("distribution", caption)


def _forms_table(repeats: Repeats, result: ReliabilityResult) -> Table:
    kinds = {"3": "Consistency", "2": "Absolute agreement"}
    of = {"1": f"one {repeats.noun}", "k": f"the mean of {len(repeats.labels)} {repeats.plural}"}
    rows = [
        (f"ICC({form})", f"{kinds[form[0]]} of {of[form[-1]]}", interval(result.mean_icc(form)))
        for form in FORMS
    ]
    doubled = spearman_brown(np.median(result.icc_values("3,k")), 2)
    caption = (
        f"Absolute agreement counts a shift of everyone between {repeats.plural} as error. Twice "
        f"as much data would raise the median ICC(3,k) to {decimal(float(doubled))} at best."
    )
    return Table(caption, ["Form", "Measures", "Mean (95% interval)"], rows)


def _limit_table(space: Space, limit: Array) -> Table:
    levels = {"Without error": 1.0, f"Median {space.unit}": float(np.median(limit))}
    if space.n_features >= 10:
        levels["90th percentile"] = float(np.quantile(limit, 0.9))
    rows = [
        (decimal(r), *(f"r = {decimal(r * x)}, n = {_size(r * x)}" for x in levels.values()))
        for r in _TRUE_CORRELATIONS
    ]
    caption = (
        "The correlation that a study would see, and its n for 80% power in one two-sided test at "
        "0.05. A correction over the brain needs more."
    )
    return Table(caption, ["True r", *levels], rows)


def _methods(study: Study, repeats: Repeats, options: ReliabilityOptions) -> str:
    removed = [name for role in ("confounds", "site", "group") for name in study.design.names(role)]
    widened = ""
    if options.intervals == "robust":
        units = "families" if study.design.names("family") else "participants"
        widened = f", and were widened where a sandwich estimate over {units} showed more variance"
    return sentences(
        describe_sample(study),
        f"Reliability across {len(repeats.labels)} {repeats.plural}"
        f"{' of each run' if repeats.within_run else ''} was the intraclass correlation "
        f"ICC({options.icc}) (Shrout & Fleiss, 1979) from a two-way analysis of variance"
        f"{f', controlling for {listing(removed)}' if removed else ''}.",
        f"We kept {count(len(repeats.missing), 'participant')} who lacked a {repeats.noun}, and "
        "estimated the variance components by Henderson's method III."
        if repeats.missing
        else "",
        f"The 95% intervals came from the F distribution{widened}.",
        SOFTWARE,
    )
