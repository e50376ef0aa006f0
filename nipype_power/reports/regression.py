"""The report of a brain-behavior regression."""

from collections.abc import Mapping, Sequence
from typing import Any

from nipype_power.io.study import Study
from nipype_power.methods.glm import GLMResult
from nipype_power.options import RegressionOptions
from nipype_power.reports.brain import Panel, map_figure
from nipype_power.reports.content import Report, Section, Table
from nipype_power.reports.plotting import shorten
from nipype_power.reports.references import SOFTWARE, cited_in
from nipype_power.reports.study import (
    controlling_for,
    describe_exchangeability,
    describe_sample,
    study_section,
)
from nipype_power.reports.wording import SIDEDNESS, count, decimal, listing, p_value, sentences


def regression_report(
    study: Study,
    results: Sequence[GLMResult],
    headlines: Mapping[str, Mapping[str, Any]],
    options: RegressionOptions,
) -> Report:
    """Tell where the brain relates to each measure; ``headlines`` are its numbers, by name."""
    unit, first = study.space.unit, next(iter(headlines.values()))
    correction = "FWE" if options.n_permutations else "FDR"
    panels = [
        Panel(
            shorten(name, 80),
            result.t,
            (result.p_fwe if options.n_permutations else result.p_fdr) <= options.alpha,
        )
        for name, result in zip(headlines, results, strict=True)
    ]
    caption = (
        f"The t statistic of each {unit}, unthresholded. Those with {correction}-corrected "
        f"p ≤ {options.alpha:g} are marked."
    )
    figure = map_figure("t", caption, study.space, panels, label=f"t ({first['df']} df)")
    methods = _methods(study, options)
    return Report(
        title=f"Where does the brain relate to {listing(list(headlines))}?",
        answer=[
            *(_answer(name, found, study, options) for name, found in headlines.items()),
            "A peak's correlation overstates the true one, because the peak was picked for being "
            "large. The stability analysis shows how much of this map another sample would find.",
        ],
        key_numbers=[
            (f"{len(study.participants):,}", "participants"),
            (decimal(first["peak"]["t"]), f"peak t for {next(iter(headlines))}"),
            (p_value(first["peak"]["p_fwe"]), "its FWE-corrected p"),
            (f"{first['n_significant'][correction.lower()]:,}", f"{unit}s pass {correction}"),
        ],
        sections=[
            Section("Brain maps", [figure, _peak_table(headlines, unit, options)]),
            study_section(study),
        ],
        methods=methods,
        references=cited_in(methods),
    )


def _answer(name: str, found: Mapping[str, Any], study: Study, options: RegressionOptions) -> str:
    peak = found["peak"]
    key, error = (
        ("fwe", "family-wise error") if options.n_permutations else ("fdr", "false discovery")
    )
    passing = found["n_significant"][key]
    subject = count(passing, study.space.unit) if passing else f"No {study.space.unit}"
    return (
        f"{subject} {'relate' if passing > 1 else 'relates'} to {name} after {error} correction "
        f"at {options.alpha:g}{controlling_for(study)}. The strongest effect is at "
        f"{peak['label']}: t({found['df']}) = {decimal(peak['t'])}, partial r = "
        f"{decimal(peak['partial_r'])}, corrected p = {p_value(peak[f'p_{key}'])}."
    )


def _peak_table(
    headlines: Mapping[str, Mapping[str, Any]], unit: str, options: RegressionOptions
) -> Table:
    rows = [
        [
            name,
            found["peak"]["label"],
            decimal(found["peak"]["t"]),
            decimal(found["peak"]["partial_r"]),
            p_value(found["peak"]["p_fwe"]),
            *(decimal(number, 0) for number in found["n_significant"].values()),
        ]
        for name, found in headlines.items()
    ]
    return Table(
        f"Each measure's peak, and the {unit}s with p ≤ {options.alpha:g} under each correction.",
        ["Measure", "Peak", "t", "Partial r", "Peak p (FWE)", "FWE", "FDR", "Uncorrected"],
        rows,
    )


def _methods(study: Study, options: RegressionOptions) -> str:
    names, unit = study.design.names("behavior"), study.space.unit
    several = len(names) > 1
    fwe = (
        f"Family-wise error across {unit}s{' and measures' if several else ''} was controlled at "
        f"{options.alpha:g} by the maximum t (Nichols & Holmes, 2002) of "
        f"{options.n_permutations:,} permutations (Freedman & Lane, 1983)."
    )
    return sentences(
        describe_sample(study),
        f"Each {unit} was regressed on {listing(names)}{', one at a time,' if several else ''} by "
        f"ordinary least squares{controlling_for(study)}. Tests were {SIDEDNESS[options.tail]}.",
        sentences(fwe, describe_exchangeability(study)) if options.n_permutations else "",
        "The false discovery rate was controlled within each map (Benjamini & Hochberg, 1995).",
        SOFTWARE,
    )
