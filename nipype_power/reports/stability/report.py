"""The sections, tables and methods paragraph of the stability report."""

import math
from collections.abc import Mapping

from nipype_power.io.names import entity_labels
from nipype_power.io.study import Study
from nipype_power.methods.stability import METHODS, StabilityResult
from nipype_power.methods.stability.comparison import SELECTIONS
from nipype_power.options import StabilityOptions
from nipype_power.reports.brain import Panel, map_figure
from nipype_power.reports.content import Report, Section, Table
from nipype_power.reports.design import describe_cells
from nipype_power.reports.inference import describe_curves, describe_relabeling
from nipype_power.reports.references import SOFTWARE, cited_in
from nipype_power.reports.stability import figures
from nipype_power.reports.stability.answer import rounded_size, stability_answer
from nipype_power.reports.stability.findings import findings_blocks, significance_rule
from nipype_power.reports.study import controlling_for, describe_sample, study_section
from nipype_power.reports.wording import count, decimal, interval, listing, sentences


def stability_report(
    study: Study, results: Mapping[str, StabilityResult], options: StabilityOptions
) -> Report:
    """Tell whether the map of each effect replicates, and at what sample size."""
    sections = []
    if len(results) > 1:
        sections.append(Section("The effects side by side", [figures.comparison_figure(results)]))
    for label, (name, result) in zip(entity_labels(list(results)), results.items(), strict=True):
        suffix = f": {name}" if len(results) > 1 else ""
        sections += _sections(suffix, label, study, result, options)
    methods = _methods(study, results, options)
    named = {"the mean response" if name == "mean" else name: results[name] for name in results}
    return Report(
        title=f"Does the map of {listing(list(named))} replicate, and at what sample size?",
        answer=stability_answer(study, named, options),
        key_numbers=[
            (f"{len(study.participants):,}", "participants"),
            *_key_numbers(next(iter(results.values())), options),
        ],
        cautions=study.cautions,
        sections=[*sections, study_section(study)],
        methods=methods,
        references=cited_in(methods),
    )


def _key_numbers(result: StabilityResult, options: StabilityOptions) -> list[tuple[str, str]]:
    curves, at_size = result.curves["regression"], f"at n\u00a0=\u00a0{result.sizes[-1]}"
    numbers = [
        (
            decimal(result.verdict.effect_held_out.value),
            f"{result.size_name} of the findings in other participants",
        ),
        (decimal(curves["jaccard"].value[-1]), f"overlap (Jaccard) of two maps {at_size}"),
    ]
    if result.has_similarity:
        numbers.append((decimal(curves["spearman"].value[-1]), f"their similarity {at_size}"))
    needed = result.forecasts["regression"].size_for(options.target_similarity).value
    if math.isfinite(needed):
        meaning = f"participants for a similarity of {options.target_similarity:g}"
        numbers.append((rounded_size(needed), meaning))
    return numbers


def _sections(
    suffix: str, label: str, study: Study, result: StabilityResult, options: StabilityOptions
) -> list[Section]:
    space = study.space
    whole = map_figure(
        f"{label}WholeSample",
        f"The t map of the whole sample. Marked {space.unit}s passed the threshold in at least "
        f"half of the subsamples of {result.sizes[-1]}.",
        space,
        [
            Panel(
                f"All {count(len(study.participants), 'participant')}",
                result.t,
                result.penetration["regression"][-1] >= result.n_subsamples[-1] / 2,
            )
        ],
        label="t",
    )
    forecast = [figures.forecast_figure(label, result, options)] if result.has_similarity else []
    return [
        Section(
            f"Each finding against sample size{suffix}",
            findings_blocks(label, space, result, options),
        ),
        Section(
            f"Effect size{suffix}",
            [figures.effect_figure(label, result, options), _effect_table(result, options)],
        ),
        Section(
            f"Similarity and sample size{suffix}",
            [
                *forecast,
                figures.overlap_figure(label, result, space, options),
                _curve_table(result, space.unit),
            ],
        ),
        Section(
            f"Brain maps{suffix}",
            [whole, figures.penetration_figure(label, result, space, options)],
        ),
        Section(
            f"Regression beside PLS{suffix}",
            [_agreement_table(result, space.unit), figures.difference_figure(label, result, space)],
        ),
    ]


def _effect_table(result: StabilityResult, options: StabilityOptions) -> Table:
    curves = result.curves["regression"]
    rows = [
        [
            figures.selection_name(selection, options),
            decimal(curves[f"effect_in_sample{suffix}"].value[-1]),
            interval(curves[f"effect_held_out{suffix}"].at(-1)),
        ]
        for selection, suffix in SELECTIONS.items()
    ]
    return Table(
        f"Mean {result.size_name} of what regression finds in {result.sizes[-1]} participants. The "
        "verdict is based on these held-out effects.",
        ["Selection", "In-sample", "Held out (95% interval)"],
        rows,
    )


def _curve_table(result: StabilityResult, unit: str) -> Table:
    digits = {"spearman": 2, "jaccard": 3, "overlap": 0, "jaccard_matched": 3}
    rows = [
        [figures.METHOD_NAMES[method], size]
        + [interval(result.curves[method][name].at(index), digits[name]) for name in digits]
        for method in METHODS
        for index, size in enumerate(result.sizes.tolist())
    ]
    header = ["Method", "n", "Spearman", "Jaccard", f"Shared {unit}s", "Jaccard, matched extent"]
    return Table("The curves as numbers, with 95% intervals", header, rows, folded=True)


def _agreement_table(result: StabilityResult, unit: str) -> Table:
    rows = [
        [size]
        + [decimal(values[index]) for values in result.agreement.values()]
        + [decimal(result.curves[method]["n_active"].value[index], 0) for method in METHODS]
        for index, size in enumerate(result.sizes.tolist())
    ]
    return Table(
        "How the two methods' maps of the same subsample agree. These are descriptions, not "
        "tests: the subsamples reuse the same people.",
        ["n", "Spearman", "Jaccard", "Jaccard, matched extent"]
        + [f"Active {unit}s, {name}" for name in ("regression", "PLS")],
        rows,
    )


def _methods(
    study: Study, results: Mapping[str, StabilityResult], options: StabilityOptions
) -> str:
    unit, confounded = study.space.unit, controlling_for(study)
    result = next(iter(results.values()))
    balanced = study.design.names("stratify") + study.design.names("group")
    strata = f", stratified by {listing(balanced)}" if balanced else ""
    contrasts = [name for name, found in results.items() if found.size_name == "d"]
    extent, families = f"{100 * options.extent:g}%", study.design.names("family")
    rules = dict.fromkeys(
        figures.active_rule(found, study.space, options) for found in results.values()
    )
    return sentences(
        describe_sample(study),
        describe_cells(study),
        f"As in Grady et al., 2021, we divided the sample {count(options.n_partitions, 'time')} "
        f"into up to {result.n_subsamples.max()} disjoint subsamples of "
        f"{listing([str(size) for size in result.sizes])} participants{strata}.",
        f"In each we {_describe_analyses(study, contrasts)} (McIntosh & Lobaugh, 2004; "
        f"{options.n_bootstraps:,} bootstrap draws)"
        f"{confounded}{' within the subsample' if confounded else ''}.",
        *dict.fromkeys(describe_curves(study, found.curved) for found in results.values()),
        _describe_tests(study, bool(contrasts), bool(study.design.names("behavior")), options),
        f"All pairs of subsamples were compared by the Jaccard index of {unit}s with "
        f"{' or, for behavior, with '.join(rules)}, and of the strongest {extent}"
        f"{', and by the Spearman correlation of their maps' if result.has_similarity else ''}.",
        f"We judged replication by the effect size, in the other subsamples, of the {unit}s that "
        f"passed the threshold in one (its peak if none did), of its strongest {extent} and of its "
        "peak.",
        f"A finding of the whole sample ({significance_rule(study.space, options)}) counted as "
        f"found again if any of its {unit}s passed the same test in a subsample, with the same "
        "sign. To remove selection bias, we repeated this with each finding shrunk to its "
        "empirical Bayes estimate."
        if any(found.recurrences for found in results.values())
        else "",
        "Intervals come from a grouped jackknife over participants.",
        *(f"Subsamples and resamples kept families ({name}) whole." for name in families),
        "Similarity at larger samples was forecast from a model in which a map's noise variance "
        "falls as 1/n, with the distribution of true effects estimated from the whole sample."
        if any(found.forecasts["regression"].detected for found in results.values())
        else "",
        SOFTWARE,
    )


def _describe_analyses(study: Study, contrasts: list[str]) -> str:
    unit, analyses = study.space.unit, []
    if contrasts:
        analyses.append(
            f"tested {listing(contrasts)} at every {unit} by a t contrast and by non-rotated task "
            "partial least squares"
        )
    if measures := study.design.names("behavior"):
        of_contrast = " of the contrast images" if study.design.roles["condition"] else ""
        within = ", within groups," if study.design.roles["group"] else ""
        analyses.append(
            f"related {listing(measures)}{within} to every {unit}{of_contrast} by linear "
            "regression and by behavior partial least squares"
        )
    return ", and ".join(analyses)


def _describe_tests(
    study: Study, has_contrasts: bool, has_measures: bool, options: StabilityOptions
) -> str:
    permuted = options.relabeling == "permute"
    robust = has_measures and options.standard_errors == "robust" and options.inference == "voxel"
    return sentences(
        describe_relabeling(study, options.relabeling, options.n_permutations),
        "Task partial least squares flipped signs instead." if permuted and has_contrasts else "",
        f"Clusters were formed at p < {options.cluster_p:g}."
        if options.inference == "cluster"
        else "",
        "For behavior, t was thresholded with sandwich standard errors, at the p that the "
        "threshold has in Student's distribution."
        if robust
        else "",
    )
