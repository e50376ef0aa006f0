"""The report of the stability analysis."""

import math
from collections.abc import Mapping

from nipype_power.io.names import entity_labels
from nipype_power.io.study import Study
from nipype_power.methods.stability import METHODS, Forecast, StabilityResult
from nipype_power.methods.stability.forecast import MAX_EXTRAPOLATION
from nipype_power.options import StabilityOptions
from nipype_power.reports import stability_figures as figures
from nipype_power.reports.brain import Panel, map_figure
from nipype_power.reports.content import Report, Section, Table
from nipype_power.reports.design import describe_cells
from nipype_power.reports.references import SOFTWARE, cited_in
from nipype_power.reports.study import (
    controlling_for,
    describe_exchangeability,
    describe_sample,
    study_section,
)
from nipype_power.reports.wording import (
    count,
    decimal,
    interval,
    listing,
    sentences,
)


def stability_report(
    study: Study, results: Mapping[str, StabilityResult], options: StabilityOptions
) -> Report:
    """Tell whether the map of each effect replicates, and at what sample size."""
    first = next(iter(results.values()))
    curves, largest = first.curves["regression"], first.sizes[-1]
    needed = first.forecasts["regression"].size_for(options.target_similarity)[0]
    labels = entity_labels(list(results))
    methods = _methods(study, results, options)
    named = {"the mean effect" if name == "mean" else name: results[name] for name in results}
    return Report(
        title=f"Does the map of {listing(list(named))} replicate, and at what sample size?",
        answer=[text for name, found in named.items() for text in _answer(name, found, options)],
        key_numbers=[
            (f"{len(study.participants):,}", "participants"),
            (
                decimal(curves["spearman"].value[-1]),
                f"similarity of two maps at n\u00a0=\u00a0{largest}",
            ),
            (
                decimal(curves["jaccard"].value[-1]),
                f"their overlap (Jaccard) at n\u00a0=\u00a0{largest}",
            ),
            (
                _rounded(needed) if math.isfinite(needed) else "No forecast",
                f"participants for a similarity of {options.target_similarity:g}",
            ),
        ],
        cautions=study.cautions,
        sections=[
            *_side_by_side(results),
            *(
                section
                for label, (name, result) in zip(labels, results.items(), strict=True)
                for section in _sections(
                    f": {name}" if len(results) > 1 else "", label, study, result, options
                )
            ),
            study_section(study),
        ],
        methods=methods,
        references=cited_in(methods),
    )


def _side_by_side(results: Mapping[str, StabilityResult]) -> list[Section]:
    if len(results) == 1:
        return []
    return [Section("The effects side by side", [figures.comparison_figure(results)])]


def _answer(name: str, result: StabilityResult, options: StabilityOptions) -> list[str]:
    curves, forecast = result.curves["regression"], result.forecasts["regression"]
    similarity, low, high = (part[-1] for part in curves["spearman"])
    expected = forecast.similarity_at([forecast.n_participants]).value[0]
    if not forecast.detected:
        verdict = f"These data do not show that the map of {name} replicates."
    elif expected >= options.target_similarity:
        verdict = f"The map of {name} should replicate in another study of this size."
    else:
        verdict = f"The map of {name} replicates in part, and needs a larger sample to be stable."
    observed = (
        f"Two separate samples of {result.sizes[-1]} give t maps that correlate at "
        f"{decimal(similarity)} (95% interval {decimal(low)} to {decimal(high)}). Where one finds "
        f"its strongest effects, {result.size_name} averages "
        f"{decimal(curves['effect_in_sample'].value[-1])}; the other finds "
        f"{decimal(curves['effect_held_out'].value[-1])} there."
    )
    return [verdict, sentences(observed, _forecast(forecast, options.target_similarity))]


def _forecast(forecast: Forecast, target: float) -> str:
    needed, low, high = forecast.size_for(target)
    if not forecast.detected:
        return sentences(
            "The similarity cannot be told from zero, so the data support no forecast of the "
            "sample size needed.",
            f"Fewer than {_rounded(low)} are unlikely to reach {target:g}."
            if low < math.inf
            else "",
        )
    at_hand = interval([part[0] for part in forecast.similarity_at([forecast.n_participants])])
    repeat = f"Two studies of {forecast.n_participants:,} are forecast to agree at {at_hand}."
    if math.isinf(needed):
        return (
            f"{repeat} The data support no forecast for a similarity of {target:g}: it is not "
            f"reached within {MAX_EXTRAPOLATION} times this sample. That happens when the effect "
            "is weak, or confined to a small part of the map; judge the latter by the overlap."
        )
    upper = f"to {_rounded(high)}" if math.isfinite(high) else "or more, with no upper limit"
    return (
        f"{repeat} A similarity of {target:g} takes about {_rounded(needed)} participants "
        f"(95% interval {_rounded(low)} {upper})."
    )


def _rounded(size: float) -> str:
    """Give a forecast no more digits than it deserves."""
    return f"{float(f'{size:.2g}'):,.0f}"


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
    return [
        Section(
            f"Similarity and sample size{suffix}",
            [
                figures.forecast_figure(label, result, options),
                figures.overlap_figure(label, result, space.unit, options),
                _curve_table(result, space.unit),
            ],
        ),
        Section(f"Effect size{suffix}", [figures.effect_figure(label, result, options)]),
        Section(
            f"Brain maps{suffix}",
            [whole, figures.penetration_figure(label, result, space, options)],
        ),
        Section(
            f"Regression beside PLS{suffix}",
            [_agreement_table(result, space.unit), figures.difference_figure(label, result, space)],
        ),
    ]


def _curve_table(result: StabilityResult, unit: str) -> Table:
    digits = {"spearman": 2, "jaccard": 3, "overlap": 0, "jaccard_matched": 3}
    rows = [
        [figures.METHOD_NAMES[method], size]
        + [
            interval([part[index] for part in result.curves[method][name]], digits[name])
            for name in digits
        ]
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
    unit, confounded, result = (
        study.space.unit,
        controlling_for(study),
        next(iter(results.values())),
    )
    balanced = study.design.names("stratify") + study.design.names("group")
    strata = f", stratified by {listing(balanced)}" if balanced else ""
    contrasts = [name for name, found in results.items() if found.size_name == "d"]
    analyses = []
    if contrasts:
        analyses.append(
            f"tested {listing(contrasts)} at every {unit} by a t contrast and by non-rotated task "
            "partial least squares"
        )
    if measures := study.design.names("behavior"):
        of_contrast = " of the contrast images" * bool(study.design.roles["condition"])
        within = ", within groups," * bool(study.design.roles["group"])
        analyses.append(
            f"related {listing(measures)}{within} to every {unit}{of_contrast} by linear "
            "regression and by behavior partial least squares"
        )
    rules = dict.fromkeys(figures.active_rule(found, options) for found in results.values())
    return sentences(
        describe_sample(study),
        describe_cells(study),
        f"As in Grady et al., 2021, we divided the sample {count(options.n_partitions, 'time')} "
        f"into up to {result.n_subsamples.max()} disjoint subsamples of "
        f"{listing([str(size) for size in result.sizes])} participants{strata}.",
        f"In each we {', and '.join(analyses)} (McIntosh & Lobaugh, 2004; "
        f"{options.n_permutations:,} permutations, {options.n_bootstraps:,} bootstrap draws)"
        f"{confounded}{' within the subsample' if confounded else ''}.",
        describe_exchangeability(study),
        "All pairs of subsamples were compared by the Spearman correlation of their maps, and by "
        f"the Jaccard index of {unit}s with {' or, for behavior, with '.join(rules)}, "
        "and of the strongest "
        f"{100 * options.extent:g}%.",
        "Intervals come from a grouped jackknife over participants. Similarity at larger samples "
        "was forecast from a model in which a map's noise variance falls as 1/n, with the "
        "distribution of true effects estimated from the whole sample.",
        SOFTWARE,
    )
