"""The reports of a brain-behavior regression and of group contrasts."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from nipype_power.io.study import Study
from nipype_power.methods.glm_result import GLMResult
from nipype_power.methods.group_contrast import ContrastResult
from nipype_power.options import ContrastOptions, RegressionOptions
from nipype_power.reports.content import Report, Section, Table
from nipype_power.reports.design import describe_cells, describe_contrasts
from nipype_power.reports.effects import MAX_TOLD_SINGLY, effect_tables, own_samples, summary_answer
from nipype_power.reports.findings import (
    Headlines,
    cluster_blocks,
    corrected_p,
    correction_name,
    describe_inference,
    what_passed,
)
from nipype_power.reports.forecasts import describe_forecasts, forecast_answers
from nipype_power.reports.inference import describe_curves, describe_relabeling, who_was_analyzed
from nipype_power.reports.peaks import describe_names
from nipype_power.reports.references import SOFTWARE, cited_in
from nipype_power.reports.study import controlling_for, describe_sample, study_section
from nipype_power.reports.wording import SIDEDNESS, count, decimal, listing, p_value, sentences


def regression_report(
    study: Study,
    results: Mapping[str, GLMResult],
    headlines: Headlines,
    findings: Section,
    options: RegressionOptions,
) -> Report:
    """Tell where the brain relates to each measure; ``headlines`` are its numbers, by name."""
    unit, several = study.space.unit, len(results) > 1
    subject = listing(list(results))
    if len(results) > MAX_TOLD_SINGLY:
        subject = f"any of {len(results)} measures"
    model = (
        f"Each {unit} was regressed on {listing(list(results))}"
        f"{', one at a time,' if several else ''} by ordinary least squares"
        f"{controlling_for(study)}. Tests were {SIDEDNESS[options.tail]}."
    )
    return _report(
        f"Where does the brain relate to {subject}?",
        ("relates to", "relate to"),
        model,
        "measure",
        study,
        results,
        headlines,
        findings,
        options,
    )


def contrast_report(
    study: Study,
    contrasts: Sequence[str],
    results: Mapping[str, ContrastResult],
    headlines: Headlines,
    findings: Section,
    options: ContrastOptions,
) -> Report:
    """Tell where each contrast shows an effect."""
    has_t = any(result.numerator_df == 1 for result in results.values())
    subject = listing([found["tests"] for found in headlines.values()])
    if len(results) > MAX_TOLD_SINGLY:
        subject = f"any of {len(results)} effects"
    tested = set.intersection(*(set(found["tested_covariates"]) for found in headlines.values()))
    model = sentences(
        describe_cells(study),
        f"We tested {describe_contrasts(contrasts)} at each {study.space.unit}, in a linear model "
        f"of each participant's contrast values{controlling_for(study, but=tested)}.",
        *_slopes(headlines),
        f"The t tests were {SIDEDNESS[options.tail]}." if has_t else "",
    )
    return _report(
        f"Where does the brain show {subject}?",
        ("shows", "show"),
        model,
        "contrast",
        study,
        results,
        headlines,
        findings,
        options,
    )


def _report(
    title: str,
    verbs: tuple[str, str],
    model: str,
    noun: str,
    study: Study,
    results: Mapping[str, GLMResult],
    headlines: Headlines,
    findings: Section,
    options: RegressionOptions,
) -> Report:
    space, (name, first) = study.space, next(iter(results.items()))
    family = count(space.n_features, space.unit)
    if len(results) > 1:
        together = options.correct_across and first.inference != "fdr"
        family += (
            f" and {count(len(results), noun)}" if together else f", for each {noun} by itself"
        )
    curves = describe_curves(study, sorted({i for fit in results.values() for i in fit.curved}))
    samples = own_samples(study, headlines, noun)
    model = sentences(model, samples, curves)
    if samples and options.correct_across and first.relabeling == "sign-flip":
        model += " A participant had the same sign flips in every test."
    methods = _methods(study, results, model, family, options)
    answers = [_answer(key, verbs, fit, headlines, study) for key, fit in results.items()]
    each_effect = effect_tables(study, results, headlines, noun)
    forecasts = forecast_answers(headlines)
    if len(results) > MAX_TOLD_SINGLY:
        each_effect, forecasts = [*each_effect, *forecasts], []
        answers = [sentences(summary_answer(study, results, noun), *_slopes(headlines))]
        name, first = min(results.items(), key=lambda item: headlines[item[0]]["smallest_p"])
    other_tests: list[str | Table] = [_peaks(headlines, space.unit, options)]
    if options.n_permutations and first.clusters:
        other_tests += cluster_blocks(first, headlines, options.cluster_p)
    n_passed, passed = what_passed(first, space)
    letter = _letter(headlines[name])
    return Report(
        title=title,
        answer=[
            *answers,
            sentences(
                who_was_analyzed(study.participants, study.left_out),
                samples,
                f"The correction covers {family}.",
                curves,
            ),
            *forecasts,
        ],
        key_numbers=[
            (f"{len(study.participants):,}", "participants"),
            (decimal(headlines[name]["peak"][letter]), f"peak {letter} for {name}"),
            (p_value(headlines[name]["smallest_p"]), "smallest corrected p"),
            (f"{n_passed:,}", f"{passed}s pass" if n_passed != 1 else f"{passed} passes"),
        ],
        cautions=study.cautions,
        sections=[
            *([Section(f"Each {noun}", each_effect)] if each_effect else []),
            findings,
            Section("Each test", other_tests),
            study_section(study),
        ],
        methods=methods,
        references=cited_in(methods + (" Rosenblatt et al., 2018" if first.clusters else "")),
    )


def _slopes(headlines: Headlines) -> list[str]:
    slopes = {name: found["slope"] for name, found in headlines.items() if found.get("slope")}
    return [f"The contrast {name} is {slope}." for name, slope in slopes.items()]


def _letter(found: Mapping[str, Any]) -> str:
    return "t" if found["numerator_df"] == 1 else "F"


def _statistic(found: Mapping[str, Any]) -> str:
    df = found["df"] if _letter(found) == "t" else f"{found['numerator_df']}, {found['df']}"
    return f"{_letter(found)}({df}) = {decimal(found['peak'][_letter(found)])}"


def _effect_size(peak: Mapping[str, Any]) -> str:
    if math.isfinite(peak.get("cohens_d", math.nan)):
        return f"Cohen's d = {decimal(peak['cohens_d'])}"
    return f"{'partial r' if 't' in peak else 'partial R'} = {decimal(peak['partial_r'])}"


def _preposition(name: str) -> str:
    return name if name.startswith("near ") else f"in {name}"


def _answer(
    name: str, verbs: tuple[str, str], result: GLMResult, headlines: Headlines, study: Study
) -> str:
    found = headlines[name]
    controlled = controlling_for(study, but=found.get("tested_covariates", ()))
    n_passed, noun = what_passed(result, study.space)
    subject = count(n_passed, noun) if n_passed else f"No {noun}"
    n_groups, peak = len(result.findings), found["peak"]
    place = peak["label"] + (f", {_preposition(peak['name'])}" if peak["name"] else "")
    return sentences(
        f"{subject} {verbs[n_passed > 1]} {found.get('tests', name)} after "
        f"{correction_name(result)} at {result.alpha:g}{controlled} (smallest corrected "
        f"{corrected_p(result)}).",
        f"What was tested is {found['slope']}." if found.get("slope") else "",
        f"It is based on {count(found['n_participants'], 'participant')}."
        if found["n_participants"] < len(study.participants)
        else "",
        f"They form {count(n_groups, 'finding')}." if n_groups < n_passed else "",
        f"The strongest effect is at {place}: {_statistic(found)}, {_effect_size(peak)}.",
    )


def _peaks(headlines: Headlines, unit: str, options: RegressionOptions) -> Table:
    tests = ["fwe", "rft", "fdr", "uncorrected"]
    rows = [
        [
            name,
            found["peak"]["label"],
            _statistic(found),
            _effect_size(found["peak"]),
            p_value(found["peak"]["p_fwe"]),
            *(decimal(number, 0) for number in map(found["n_significant"].get, tests)),
        ]
        for name, found in headlines.items()
    ]
    return Table(
        f"Each peak, and the {unit}s with p ≤ {options.alpha:g} under each correction. FWE is by "
        "relabeling, RFT by random field theory.",
        ["Effect", "Peak", "Statistic", "Size", "Peak p (FWE)", "FWE", "RFT", "FDR", "Uncorrected"],
        rows,
    )


def _methods(
    study: Study,
    results: Mapping[str, GLMResult],
    model: str,
    family: str,
    options: RegressionOptions,
) -> str:
    first = next(iter(results.values()))
    skewed = any(result.skew for result in results.values())
    return sentences(
        describe_sample(study),
        model,
        "The maps shared a skew, for which t was adjusted (Hall, 1992)." if skewed else "",
        describe_inference(first, family, options),
        describe_relabeling(study, first.relabeling, options.n_permutations)
        if first.inference != "fdr"
        else "",
        "Parametric p values used sandwich standard errors (MacKinnon & White, 1985), pooled over "
        f"the {study.space.unit}s as far as these agreed, with Satterthwaite's degrees of freedom."
        if options.standard_errors == "robust"
        else "Parametric p values assumed independent errors of equal variance.",
        "Random-field p values (Worsley et al., 1996) used the smoothness of the residuals."
        if first.search_volume
        else "",
        describe_names(study.space),
        describe_forecasts(results.values()),
        SOFTWARE,
    )
