"""The report of a behavior PLS."""

import math

import numpy as np

from nipype_power.io.study import Study
from nipype_power.methods.pls import BehaviorPLSResult
from nipype_power.options import BehaviorPLSOptions
from nipype_power.reports.brain import Panel, map_figure
from nipype_power.reports.content import Figure, Report, Section, Table
from nipype_power.reports.plotting import COLORS, drawing, scatter, shorten
from nipype_power.reports.references import SOFTWARE, cited_in
from nipype_power.reports.study import (
    controlling_for,
    describe_exchangeability,
    describe_sample,
    study_section,
)
from nipype_power.reports.wording import count, decimal, listing, p_value, sentences


def pls_report(study: Study, result: BehaviorPLSResult, options: BehaviorPLSOptions) -> Report:
    """Tell whether a brain pattern relates to the measures, and how strongly in new people."""
    significant = np.flatnonzero(result.p_values <= options.alpha)
    methods = _methods(study, options)
    return Report(
        title=f"Does a brain pattern relate to {listing(study.design.names('behavior'))}?",
        answer=_answer(study, result, options),
        key_numbers=[
            (f"{len(study.participants):,}", "participants"),
            (p_value(result.p_values[0]), "permutation p of LV1"),
            (decimal(result.held_out_r[0]), "held-out correlation"),
            (decimal(result.in_sample_r[0]), "in-sample correlation (circular)"),
        ],
        sections=[
            Section("Latent variables", [_lv_table(result, study.space.unit, options)]),
            *(_lv_section(study, result, lv, options) for lv in sorted({0, *significant})),
            study_section(study),
        ],
        methods=methods,
        references=cited_in(methods),
    )


def _answer(study: Study, result: BehaviorPLSResult, options: BehaviorPLSOptions) -> list[str]:
    p, names = result.p_values[0], listing(study.design.names("behavior"))
    verdict = f"Yes. A brain pattern relates to {names}"
    if p > options.alpha:
        verdict = f"The data do not show a brain pattern that relates to {names}"
    first = f"{verdict}{controlling_for(study)} (first latent variable, p = {p_value(p)})."
    if math.isnan(p):
        first = "No permutations were run, so the pattern has not been tested."
    held_out = (
        "In participants who were held out of the fit, brain and behavior scores correlate at "
        f"r = {decimal(result.held_out_r[0])}."
    )
    n_passing = (result.p_fwe[:, 0] <= options.alpha).sum()
    passing = count(n_passing, study.space.unit) if n_passing else f"no single {study.space.unit}"
    return [
        first,
        sentences(
            held_out if options.n_folds else "",
            f"The in-sample correlation, {decimal(result.in_sample_r[0])}, is circular: the "
            "pattern was built to make it large, and it is large even without an effect.",
            f"Family-wise error correction leaves {passing}." if _has_fwe(result) else "",
        ),
    ]


def _has_fwe(result: BehaviorPLSResult) -> bool:
    return bool(np.isfinite(result.p_fwe[0, 0]))


def _lv_table(result: BehaviorPLSResult, unit: str, options: BehaviorPLSOptions) -> Table:
    rows = [
        [
            lv + 1,
            decimal(value),
            f"{result.covariance_explained[lv]:.0%}",
            p_value(result.p_values[lv]),
            decimal(result.held_out_r[lv]),
            decimal(result.in_sample_r[lv]),
            f"{(result.p_fwe[:, lv] <= options.alpha).sum():,}" if _has_fwe(result) else "n/a",
        ]
        for lv, value in enumerate(result.singular_values)
    ]
    return Table(
        "A latent variable (LV) pairs a brain pattern with a weighting of the measures.",
        ["LV", "Singular value", "Covariance", "p", "Held-out r", "In-sample r", f"FWE {unit}s"],
        rows,
    )


def _lv_section(
    study: Study, result: BehaviorPLSResult, lv: int, options: BehaviorPLSOptions
) -> Section:
    label, values = "bootstrap ratio", result.bootstrap_ratios[:, lv]
    caption = "Bootstrap ratios say how stable each salience is; they are not z scores."
    if np.isnan(values).all():
        label, values, caption = "salience", result.brain_saliences[:, lv], "Brain saliences."
    if _has_fwe(result):
        caption += f" Marked {study.space.unit}s have permutation FWE p ≤ {options.alpha:g}."
    panel = Panel(f"LV{lv + 1}", values, result.p_fwe[:, lv] <= options.alpha)
    return Section(
        f"Latent variable {lv + 1}",
        [
            _score_figure(study, result, lv, options),
            map_figure(f"lv{lv + 1}Map", caption, study.space, [panel], label=label),
        ],
    )


def _score_figure(
    study: Study, result: BehaviorPLSResult, lv: int, options: BehaviorPLSOptions
) -> Figure:
    names = [shorten(name, 20) for name in study.design.names("behavior")]
    with drawing(1, 3 if options.n_folds else 2, height=max(3.1, 0.22 * len(names))) as page:
        *scatters, profile = page.axes[0]
        scatter(
            scatters[-1],
            result.composite_scores[:, lv],
            result.brain_scores[:, lv],
            series=1,
            title=f"In-sample (circular): r = {decimal(result.in_sample_r[lv])}",
            xlabel="behavior score (SD)",
            ylabel="brain score (image units)",
        )
        if options.n_folds:
            scatter(
                scatters[0],
                result.held_out_behavior_scores[:, lv],
                result.held_out_brain_scores[:, lv],
                title=f"Held out: r = {decimal(result.held_out_r[lv])}",
                xlabel="behavior score (SD)",
                ylabel="brain score (image units)",
            )
        rows = np.arange(len(names))
        profile.barh(rows, result.correlations[:, lv], height=0.5, color=COLORS[1], alpha=0.6)
        profile.hlines(rows, *result.correlation_intervals[:, :, lv], color="black")
        profile.axvline(0, color="black", linewidth=0.6)
        profile.set_yticks(rows, names)
        profile.set(
            xlim=(-1, 1),
            ylim=(len(names) - 0.2, -0.8),
            title="Each measure",
            xlabel="in-sample r with brain score",
        )
        return page.finish(
            f"lv{lv + 1}Scores",
            "One point a participant. Only the held-out correlation estimates what a new sample "
            f"would show. Lines are {options.confidence:.0%} bootstrap intervals of the circular "
            "correlations; they tend to exclude 0 even without an effect.",
        )


def _methods(study: Study, options: BehaviorPLSOptions) -> str:
    unit, confounded = study.space.unit, controlling_for(study)
    permutations = sentences(
        f"Latent variables were tested at {options.alpha:g} against the unrotated singular values "
        f"of {options.n_permutations:,} permutations.",
        f"Family-wise error across {unit}s was controlled by the largest absolute salience of each "
        "permutation's own decomposition (Nichols & Holmes, 2002)."
        if options.fwe_map
        else "",
    )
    bootstraps = (
        f"Saliences were divided by their standard errors over {options.n_bootstraps:,} bootstrap "
        "draws to give bootstrap ratios."
    )
    folds = (
        "The correlation of brain and behavior scores was cross-validated in "
        f"{min(options.n_folds, len(study.participants))} folds."
    )
    return sentences(
        describe_sample(study),
        "Behavior partial least squares (McIntosh & Lobaugh, 2004) decomposed the correlations of "
        f"{listing(study.design.names('behavior'))} with each {unit}{confounded}.",
        permutations if options.n_permutations else "",
        bootstraps if options.n_bootstraps else "",
        folds if options.n_folds else "",
        "Confounds were refitted in each permutation and fold." if confounded else "",
        describe_exchangeability(study),
        SOFTWARE,
    )
