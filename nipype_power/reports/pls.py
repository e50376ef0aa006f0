"""The report of a task, behavior or multiblock PLS."""

import math
from collections.abc import Sequence

import numpy as np

from nipype_power.io.study import Study
from nipype_power.methods.contrasts import contrast_titles
from nipype_power.methods.pls import BehaviorPLSResult, PLSResult, TaskPLSResult
from nipype_power.methods.pls.results import AssociationResult
from nipype_power.options import BehaviorPLSOptions, MultiblockPLSOptions, TaskPLSOptions
from nipype_power.options.pls import AssociationOptions, PLSOptions
from nipype_power.reports import pls_figures as figures
from nipype_power.reports.content import Figure, Report, Section, Table
from nipype_power.reports.design import describe_cells, describe_contrasts
from nipype_power.reports.references import SOFTWARE, cited_in
from nipype_power.reports.study import (
    controlling_for,
    describe_exchangeability,
    describe_sample,
    study_section,
)
from nipype_power.reports.wording import count, decimal, listing, p_value, sentences

_MAX_SHOWN = 6


def pls_report(
    study: Study, result: PLSResult, contrasts: Sequence[str], options: PLSOptions
) -> Report:
    """Tell whether a brain pattern follows the design or the measures, and show each that does."""
    titles = contrast_titles(contrasts)
    significant = np.flatnonzero(result.p_values <= options.alpha).tolist()
    shown = list(range(len(titles))) or sorted({0, *significant})[:_MAX_SHOWN]
    overview: list[Figure | Table] = [_lv_table(result, titles, study.space.unit, options)]
    if len(result.singular_values) > 1 and not titles:
        overview.insert(0, figures.scree_figure(result, options))
    methods = _methods(study, contrasts, options)
    return Report(
        title=f"Is there a brain pattern that {_claim(study, result, titles, options)}?",
        answer=_answer(study, result, titles, options),
        key_numbers=_key_numbers(study, result, options),
        cautions=[*study.cautions, *_cautions(options)],
        sections=[
            Section("Latent variables", overview),
            *(_lv_section(study, result, lv, titles, options) for lv in shown),
            study_section(study),
        ],
        methods=methods,
        references=cited_in(methods),
    )


def _claim(study: Study, result: PLSResult, titles: Sequence[str], options: PLSOptions) -> str:
    claims = []
    if isinstance(options, TaskPLSOptions) and not titles:
        has_groups, has_conditions = (len({e[part] for e in result.effects}) > 1 for part in (0, 1))
        between = {
            "within-group": "conditions",
            "within-condition": "groups",
            "grand-mean": "groups or conditions",
            "interaction": "conditions in a way that depends on the group",
        }[options.centering]
        only = "groups" if has_groups else "conditions"
        claims.append(f"differs between {between if has_groups and has_conditions else only}")
    if names := study.design.names("behavior"):
        claims.append(f"relates to {listing(names)}")
    if titles:
        return " and ".join([*claims, f"follows {' or '.join(titles)}"])
    return " or ".join(claims)


def _answer(
    study: Study, result: PLSResult, titles: Sequence[str], options: PLSOptions
) -> list[str]:
    tested = [(lv, [title]) for lv, title in enumerate(titles)] or [(0, [])]
    answer = []
    for lv, title in tested:
        p, claim = result.p_values[lv], _claim(study, result, title, options)
        verdict = f"Yes. A brain pattern {claim}"
        if p > options.alpha:
            verdict = f"The data do not show a brain pattern that {claim}"
        which = "" if titles else "first latent variable, "
        verdict = f"{verdict}{controlling_for(study)} ({which}p = {p_value(p)})."
        if math.isnan(p):
            verdict = "No permutations were run, so the pattern has not been tested."
        later = 0 if titles else int((result.p_values[1:] <= options.alpha).sum())
        more = f"{count(later, 'further latent variable')} {'pass' if later > 1 else 'passes'} too."
        details = _details(study, result, lv, options, fitted=not titles)
        answer += [sentences(verdict, more if later else ""), details]
    return list(filter(None, answer))


def _details(study: Study, result: PLSResult, lv: int, options: PLSOptions, *, fitted: bool) -> str:
    parts, unit = [], study.space.unit
    if isinstance(result, TaskPLSResult) and fitted:
        scores = result.cell_scores[:, lv]
        high, low = (
            ", ".join(filter(None, result.effects[cell][:2]))
            for cell in (scores.argmax(), scores.argmin())
        )
        parts.append(f"It is expressed most in {high} and least in {low}.")
    if isinstance(result, BehaviorPLSResult) and math.isfinite(result.held_out_r[lv]):
        parts.append(
            "In participants who were held out of the fit, brain and behavior scores correlate at "
            f"r = {decimal(result.held_out_r[lv])}."
        )
    if isinstance(result, AssociationResult):
        parts.append(
            f"The in-sample correlation, {decimal(result.in_sample_r[lv])}, is circular: the "
            "pattern was built to make it large, and it is large even without an effect."
        )
    if options.n_splits:
        similarity = decimal(result.split_half.independent[lv])
        parts.append(f"The patterns of two halves of the sample correlate at {similarity}.")
    if math.isfinite(n_passing := _n_passing(result, lv, options)):
        passing = count(n_passing, unit) if n_passing else f"no single {unit}"
        parts.append(f"Family-wise error correction leaves {passing}.")
    return sentences(*parts)


def _n_passing(result: PLSResult, lv: int, options: PLSOptions) -> float:
    p_fwe = result.p_fwe[:, lv]
    return math.nan if math.isnan(p_fwe[0]) else float((p_fwe <= options.alpha).sum())


def _key_numbers(study: Study, result: PLSResult, options: PLSOptions) -> list[tuple[str, str]]:
    numbers = [
        (f"{len(study.participants):,}", "participants"),
        (p_value(result.p_values[0]), "permutation p of LV1"),
    ]
    if isinstance(result, BehaviorPLSResult):
        return [
            *numbers,
            (decimal(result.held_out_r[0]), "held-out correlation"),
            (decimal(result.in_sample_r[0]), "in-sample correlation (circular)"),
        ]
    passed = (result.p_values <= options.alpha).sum()
    return [
        *numbers,
        (f"{passed} of {len(result.p_values)}", "LVs are significant"),
        (decimal(_n_passing(result, 0, options), 0), f"{study.space.unit}s of LV1 pass FWE"),
    ]


def _cautions(options: PLSOptions) -> list[str]:
    cautions = []
    if options.lv_test == "rotated":
        cautions.append(
            "The LVs' p values come from the MATLAB toolbox's rotated test, which finds effects in "
            "pure noise far more often than its level says. Use them only to check an old analysis."
        )
    if options.interval_rule == "toolbox":
        spanned = abs(2 * options.confidence - 1)
        cautions.append(f"The toolbox's {options.confidence:.0%} intervals span {spanned:.0%}.")
    return cautions


def _lv_table(result: PLSResult, titles: Sequence[str], unit: str, options: PLSOptions) -> Table:
    lvs = range(len(result.singular_values))
    columns = {
        "Contrast" if titles else "LV": titles or [str(lv + 1) for lv in lvs],
        "Singular value": map(decimal, result.singular_values),
        "Covariance": (f"{share:.0%}" for share in result.covariance_explained),
        "p": map(p_value, result.p_values),
    }
    if isinstance(result, BehaviorPLSResult):
        columns["Held-out r"] = map(decimal, result.held_out_r)
    if isinstance(result, AssociationResult):
        columns["In-sample r"] = map(decimal, result.in_sample_r)
    if options.n_splits:
        columns["Split-half r"] = map(decimal, result.split_half.independent)
    columns[f"FWE {unit}s"] = (decimal(_n_passing(result, lv, options), 0) for lv in lvs)
    return Table(
        "A latent variable (LV) pairs a brain pattern with a weighting of the cells or measures.",
        list(columns),
        list(zip(*columns.values(), strict=True)),
    )


def _lv_section(
    study: Study, result: PLSResult, lv: int, titles: Sequence[str], options: PLSOptions
) -> Section:
    blocks = [figures.salience_figure(study, result, lv, options)]
    if len(result.effects) > 1:
        blocks.insert(0, figures.design_figure(result, lv, options))
    if isinstance(result, AssociationResult):
        blocks.insert(-1, figures.score_figure(study, result, lv))
    return Section(f"Latent variable {lv + 1}" + (f": {titles[lv]}" if titles else ""), blocks)


def _analysis(study: Study, contrasts: Sequence[str], options: PLSOptions) -> str:
    unit, name, blocks = study.space.unit, "behavior", []
    if isinstance(options, TaskPLSOptions):
        name = "multiblock" if isinstance(options, MultiblockPLSOptions) else "task"
        blocks.append("the cell means" + ("" if contrasts else f" ({options.centering} centering)"))
    if isinstance(options, AssociationOptions):
        chosen = options.behavior_conditions if isinstance(options, MultiblockPLSOptions) else ()
        where = " in each cell" if describe_cells(study) else ""
        blocks.append(
            f"the {options.association}s of {listing(study.design.names('behavior'))} with each "
            f"{unit}{f' in {listing(chosen)}' if chosen else where}"
        )
    subject = "partial least squares (McIntosh & Lobaugh, 2004)"
    if contrasts:
        subject = f"Non-rotated {name} {subject} applied {describe_contrasts(contrasts)} to"
    else:
        subject = f"{name.capitalize()} {subject} decomposed"
    return f"{subject} {' and '.join(blocks)}{controlling_for(study)}."


def _test(contrasts: Sequence[str], options: PLSOptions) -> str:
    if options.lv_test == "rotated":
        return (
            f"Latent variables were tested by {options.n_permutations:,} permutations with "
            "Procrustes rotation."
        )
    ways = ["sign flips of whole participants"] * isinstance(options, TaskPLSOptions)
    ways += ["permutations of participants"] * isinstance(options, AssociationOptions)
    stepwise = "" if contrasts else ", each with the earlier ones taken out,"
    return (
        f"Latent variables were tested at {options.alpha:g}{stepwise} against the unrotated "
        f"singular values of {options.n_permutations:,} {' and '.join(ways)}."
    )


def _methods(study: Study, contrasts: Sequence[str], options: PLSOptions) -> str:
    n_folds = options.n_folds if isinstance(options, BehaviorPLSOptions) else 0
    fwe = (
        f"Family-wise error across {study.space.unit}s was controlled by the largest standardized "
        "salience of each permutation's own decomposition (Nichols & Holmes, 2002)."
    )
    bootstraps = (
        f"Saliences were divided by their standard errors over {options.n_bootstraps:,} bootstrap "
        "draws of participants to give bootstrap ratios."
    )
    folds = (
        "The correlation of brain and behavior scores was cross-validated in "
        f"{min(n_folds, len(study.participants))} folds."
    )
    refitted = f"Confounds were refitted in each permutation{' and fold' if n_folds else ''}."
    return sentences(
        describe_sample(study),
        describe_cells(study),
        _analysis(study, contrasts, options),
        _test(contrasts, options) if options.n_permutations else "",
        fwe if options.n_permutations and options.fwe_map else "",
        bootstraps if options.n_bootstraps else "",
        folds if n_folds else "",
        f"Reliability is the mean over {count(options.n_splits, 'split')} into halves."
        if options.n_splits
        else "",
        refitted if controlling_for(study) else "",
        describe_exchangeability(study),
        SOFTWARE,
    )
