"""The answer, tables and sections of a PLS report."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from nipype_power.io.study import Study
from nipype_power.methods.contrasts import contrast_titles
from nipype_power.methods.pls import BehaviorPLSResult, PLSResult, TaskPLSResult
from nipype_power.methods.pls.results import AssociationResult
from nipype_power.options import TaskPLSOptions
from nipype_power.options.pls import AssociationOptions, PLSOptions
from nipype_power.reports.content import Figure, Report, Section, Table
from nipype_power.reports.inference import describe_curves, resampled_p, who_was_analyzed
from nipype_power.reports.peaks import Rows
from nipype_power.reports.pls import figures
from nipype_power.reports.pls.methods import describe_methods, n_independent
from nipype_power.reports.pls.patterns import pattern_blocks
from nipype_power.reports.references import cited_in
from nipype_power.reports.study import controlling_for, study_section
from nipype_power.reports.wording import count, decimal, interval, listing, p_value, sentences

_MAX_SHOWN = 6


def pls_report(
    study: Study,
    result: PLSResult,
    contrasts: Sequence[str],
    peaks: Mapping[int, Rows],
    options: PLSOptions,
    *,
    supplied: bool = False,
) -> Report:
    """Tell whether a brain pattern follows the design or the measures, and show each that does.

    ``peaks`` are those of `pls_peaks`. ``supplied`` tells whether the user gave the permutations.
    """
    titles = contrast_titles(contrasts)
    significant = np.flatnonzero(result.p_values <= options.alpha).tolist()
    shown = list(range(len(titles))) or sorted({0, *significant})[:_MAX_SHOWN]
    overview: list[Figure | Table] = [_lv_table(result, titles, study.space.unit, options)]
    if len(result.singular_values) > 1 and not titles:
        overview.insert(0, figures.scree_figure(result, options))
    methods = describe_methods(study, result, contrasts, options, supplied=supplied)
    return Report(
        title=f"Is there a brain pattern that {_claim(study, result, titles, options)}?",
        answer=[
            *_answer(study, result, titles, options),
            _basis(study, result, titles, options, supplied=supplied),
        ],
        key_numbers=_key_numbers(study, result, options),
        cautions=[*study.cautions, *_cautions(options)],
        sections=[
            Section("Latent variables", overview),
            *(_lv_section(study, result, lv, titles, peaks[lv + 1], options) for lv in shown),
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
        verdict = f"{verdict}{controlling_for(study)} ({which}{_p(p, options)})."
        if math.isnan(p):
            verdict = "No permutations were run, so the pattern has not been tested."
        later = "" if titles else _later_lvs(result, options)
        details = _details(study, result, lv, options, fitted=not titles)
        answer += [sentences(verdict, later), details]
    return list(filter(None, answer))


def _p(p: float, options: PLSOptions) -> str:
    # The toolbox's p counts from 0, so only 0 is its smallest.
    if options.lv_test == "rotated" and p > 0:
        return f"p = {p_value(p)}"
    return resampled_p(p, options.n_permutations)


def _later_lvs(result: PLSResult, options: PLSOptions) -> str:
    first, *later = result.p_values <= options.alpha
    if not any(later):
        return ""
    verb = "pass" if sum(later) > 1 else "passes"
    return f"{count(sum(later), 'further latent variable')} {verb}{' too' if first else ''}."


def _basis(
    study: Study, result: PLSResult, titles: Sequence[str], options: PLSOptions, *, supplied: bool
) -> str:
    """Say on whom the answer rests, and what its tests could and could not do."""
    parts = [
        who_was_analyzed(study.participants, study.left_out),
        describe_curves(study, result.curved),
    ]
    if not options.n_permutations:
        return sentences(*parts)
    if len(titles) > 1:
        parts.append(f"The {len(titles)} contrasts were tested one by one, with no correction.")
    smallest = 1 / (options.n_permutations + 1)
    cause = count(options.n_permutations, "relabeling")
    flipped = options.relabeling != "permute" or not isinstance(options, AssociationOptions)
    if flipped and not supplied and (of_signs := 0.5 ** (n_independent(study) - 1)) > smallest:
        units = "families" if study.design.names("family") else "participants"
        smallest, cause = of_signs, f"{n_independent(study)} {units}"
    if smallest > options.alpha and options.lv_test != "rotated":
        parts.append(
            f"With only {cause}, even a strong effect gives about p = {p_value(smallest)}."
        )
    return sentences(*parts)


def _held_out_r(result: BehaviorPLSResult, lv: int) -> str:
    return interval([result.held_out_r[lv], *result.held_out_intervals[:, lv]])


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
        low, high = map(decimal, result.held_out_intervals[:, lv])
        parts.append(
            "In participants who were held out of the fit, brain and behavior scores correlate at "
            f"r = {decimal(result.held_out_r[lv])} (95% interval {low} to {high})."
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
        parts.append(
            f"Family-wise error correction over the {count(study.space.n_features, unit)} of this "
            f"pattern leaves {passing}."
        )
    return sentences(*parts)


def _n_passing(result: PLSResult, lv: int, options: PLSOptions) -> float:
    p_fwe = result.p_fwe[:, lv]
    return math.nan if math.isnan(p_fwe[0]) else float((p_fwe <= options.alpha).sum())


def _key_numbers(study: Study, result: PLSResult, options: PLSOptions) -> list[tuple[str, str]]:
    numbers = [
        (f"{len(study.participants):,}", "participants"),
        (p_value(result.p_values[0]), "p of LV1"),
    ]
    if isinstance(result, BehaviorPLSResult):
        low, high = result.held_out_intervals[:, 0]
        span = f" ({decimal(low)} to {decimal(high)})" if math.isfinite(low) else ""
        return [
            *numbers,
            (decimal(result.held_out_r[0]), f"held-out correlation{span}"),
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
    if options.relabeling == "permute" and options.n_permutations:
        cautions.append(
            "This null takes all participants to be equally noisy. Where some are noisier, such as "
            "patients or those who move, it finds effects in noise."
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
        "Covariance": (f"{proportion:.0%}" for proportion in result.covariance_explained),
        "p": map(p_value, result.p_values),
    }
    if isinstance(result, BehaviorPLSResult):
        columns["Held-out r (95% interval)"] = (_held_out_r(result, lv) for lv in lvs)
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
    study: Study,
    result: PLSResult,
    lv: int,
    titles: Sequence[str],
    peaks: Rows,
    options: PLSOptions,
) -> Section:
    blocks = []
    if len(result.effects) > 1:
        blocks.append(figures.design_figure(result, lv, options))
    if isinstance(result, AssociationResult):
        blocks.append(figures.score_figure(study, result, lv))
    title = f"Latent variable {lv + 1}" + (f": {titles[lv]}" if titles else "")
    return Section(title, [*blocks, *pattern_blocks(study.space, result, lv, peaks, options.alpha)])
