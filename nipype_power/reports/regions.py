"""What a report adds about regions, and about pairs of networks."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from nipype_power.io.spaces import RegionSpace
from nipype_power.methods.glm_result import GLMResult
from nipype_power.methods.regions import effect_intervals
from nipype_power.reports.content import Figure, Report, Section, Table
from nipype_power.reports.findings import correction_name
from nipype_power.reports.plotting import COLORS, GRAY, drawing, shorten
from nipype_power.reports.references import SOFTWARE
from nipype_power.reports.wording import count, decimal, listing, p_value, sentences

_MOST_SHOWN = 20
_MOST_DRAWN = 4
_MOST_NAMED = 3


def with_regions(report: Report, space: RegionSpace, results: Mapping[str, GLMResult]) -> Report:
    """Add each region's effect and interval, after the first section."""
    return _with_section(report, Section("Regions", _blocks(space, results, "region", "regions")))


def with_network_pairs(
    report: Report, space: RegionSpace, results: Mapping[str, GLMResult]
) -> Report:
    """Add the tests of the mean connectivity within and between networks."""
    first, answers = next(iter(results.values())), []
    for name, result in results.items():
        passed = [space.regions[finding.peak].name for finding in result.findings]
        answers.append(
            f"For {name}, {len(passed) or 'none'} of {count(space.n_features, 'network pair')} "
            f"{'pass' if len(passed) > 1 else 'passes'}{': ' if passed else ''}"
            f"{listing(passed, most=_MOST_NAMED)} (smallest corrected p = "
            f"{p_value(result.p_corrected.min())})."
        )
    method = (
        f"The mean connectivity of each of {count(space.n_features, 'pair')} of networks was "
        f"tested in the same model, with {correction_name(first)} over these pairs alone."
    )
    section = Section("Network pairs", _blocks(space, results, "network pair", "network_pairs"))
    return replace(
        _with_section(report, section),
        answer=[
            *report.answer[: len(results)],
            sentences(*answers),
            *report.answer[len(results) :],
        ],
        methods=sentences(report.methods.removesuffix(SOFTWARE).strip(), method, SOFTWARE),
    )


def _with_section(report: Report, section: Section) -> Report:
    return replace(report, sections=[report.sections[0], section, *report.sections[1:]])


def _strongest(result: GLMResult) -> list[int]:
    return np.lexsort([-np.abs(result.statistic), result.p_corrected])[:_MOST_SHOWN].tolist()


def _blocks(
    space: RegionSpace, results: Mapping[str, GLMResult], noun: str, file: str
) -> list[Figure | Table]:
    rows = []
    for name, result in results.items():
        effects = effect_intervals(result)
        for index in _strongest(result):
            effect, low, high = (f"{part:.3g}".replace("-", "−") for part in effects.at(index))
            rows.append(
                [
                    name,
                    space.regions[index].name,
                    f"{effect} ({low} to {high})" if result.numerator_df == 1 else "n/a",
                    decimal(result.statistic[index]),
                    p_value(result.p_corrected[index]),
                ]
            )
    caption = (
        f"The {noun}s with the clearest effects, up to {_MOST_SHOWN}; {file}.tsv lists all. The "
        "95% intervals are not corrected for their number."
    )
    header = ["Effect", noun.capitalize(), "Estimate (95% interval)", "t or F", "Corrected p"]
    drawn = [(name, fit) for name, fit in results.items() if fit.numerator_df == 1][:_MOST_DRAWN]
    table = Table(caption, header, rows, folded=bool(drawn))
    return [_forest(space, dict(drawn), noun), table] if drawn else [table]


def _forest(space: RegionSpace, results: Mapping[str, GLMResult], noun: str) -> Figure:
    with drawing(len(results), height=0.9 + 0.19 * min(space.n_features, _MOST_SHOWN)) as page:
        for axes, (name, result) in zip(page.axes[:, 0], results.items(), strict=True):
            shown, effects = _strongest(result), effect_intervals(result)
            colors = [COLORS[0] if p <= result.alpha else GRAY for p in result.p_corrected[shown]]
            rows = -np.arange(len(shown))
            axes.axvline(0, color="black", linewidth=0.6)
            axes.hlines(rows, effects.low[shown], effects.high[shown], colors=colors)
            axes.scatter(effects.value[shown], rows, s=18, c=colors, zorder=3)
            axes.set_yticks(rows, [shorten(space.regions[index].name, 44) for index in shown])
            axes.set(title=shorten(name, 60), xlabel="effect, in the units of the data")
        caption = (
            f"The {noun}s with the clearest effects, and their uncorrected 95% intervals. Blue "
            f"passes {correction_name(result)} at {result.alpha:g}."
        )
        return page.finish("intervals", caption)
