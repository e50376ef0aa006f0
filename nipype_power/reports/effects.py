"""The measures or contrasts of `regress`: their summary, their tables and their maps."""

from collections.abc import Mapping

from nipype_power.io.study import Study
from nipype_power.methods.glm_result import GLMResult
from nipype_power.reports.brain import Panel, glass_blocks, map_figure, viewer_blocks
from nipype_power.reports.content import Figure, Section, Table
from nipype_power.reports.findings import Headlines, correction_name, finding_blocks, what_passed
from nipype_power.reports.peaks import Rows
from nipype_power.reports.plotting import shorten
from nipype_power.reports.selected import EffectPlot, selected_figure
from nipype_power.reports.study import controlling_for
from nipype_power.reports.wording import count, decimal, listing, p_value, sentences

MAX_TOLD_SINGLY = 3
"""Beyond this many effects, a sentence and a table take the place of a paragraph for each."""

_MAX_NAMED = 8
_MOST_DRAWN = 6
_COLORMAPS = {"t": "RdBu_r", "F": "YlOrRd"}


def summary_answer(study: Study, results: Mapping[str, GLMResult], noun: str) -> str:
    """Say in one sentence which of many measures or contrasts have findings."""
    first = next(iter(results.values()))
    passed = [name for name, result in results.items() if result.findings]
    controlled = controlling_for(study) if noun == "measure" else ""
    return (
        f"{len(passed) or 'None'} of the {len(results)} {noun}s "
        f"{'have' if len(passed) > 1 else 'has'} a finding after {correction_name(first)} at "
        f"{first.alpha:g}{controlled}{': ' if passed else ''}{listing(passed, most=_MAX_NAMED)}."
    )


def own_samples(study: Study, headlines: Headlines, noun: str) -> str:
    """Say that the effects differ in their participants; nothing if all have everyone."""
    sizes = [found["n_participants"] for found in headlines.values()]
    if min(sizes) == len(study.participants):
        return ""
    span = count(max(sizes), "participant")
    if min(sizes) < max(sizes):
        span = f"{min(sizes):,} to {span}"
    return f"Each {noun} used those of them who had what it needs: {span}."


def effect_tables(
    study: Study, results: Mapping[str, GLMResult], headlines: Headlines, noun: str
) -> list[str | Table]:
    """Return the tables of the effects and of whom each leaves out, where these tell anything."""
    left_out = [
        [name, participant, why]
        for name, found in headlines.items()
        for participant, why in found["left_out"].items()
        if participant not in study.left_out
    ]
    if len(results) <= MAX_TOLD_SINGLY and not left_out:
        return []
    rows = []
    for name, result in results.items():
        found, letter = headlines[name], _letter(result)
        n_passed, what = what_passed(result, study.space)
        rows.append(
            [
                found.get("tests", name),
                found["n_participants"],
                count(n_passed, what) if n_passed else "none",
                p_value(found["smallest_p"]),
                f"{letter} = {decimal(found['peak'][letter])}",
                found["peak"]["label"],
            ]
        )
    caption = f"What survives {correction_name(result)} at {result.alpha:g}."
    header = [noun.capitalize(), "n", "Passing", "Smallest corrected p", "Peak", "Peak at"]
    tables: list[str | Table] = [Table(caption, header, rows)]
    if left_out:
        header = [noun.capitalize(), "Participant", "Reason"]
        tables.append(Table(f"Whom each {noun} left out", header, left_out, folded=True))
    return tables


def findings_section(
    study: Study,
    results: Mapping[str, GLMResult],
    headlines: Headlines,
    peaks: Mapping[str, Rows],
    plots: Mapping[str, EffectPlot],
) -> Section:
    """Show the maps, the peaks and the data behind them. All mappings are by the effects' names."""
    space = study.space
    clearest = sorted(results, key=lambda name: headlines[name]["smallest_p"])
    all_panels = {
        name: Panel(_title(name, headlines), fit.statistic, fit.p_corrected <= fit.alpha)
        for name, fit in results.items()
    }
    glass: list[Figure] = []
    maps = []
    for letter, colormap in _COLORMAPS.items():
        names = [name for name in clearest if _letter(results[name]) == letter]
        if not names:
            continue
        panels = [own for name, own in all_panels.items() if name in names[:_MOST_DRAWN]]
        first = results[names[0]]
        caption = sentences(
            f"The {letter} of each {space.unit}, unthresholded. Marked parts survive "
            f"{correction_name(first)} at {first.alpha:g}.",
            f"These are the {len(panels)} clearest of {len(names)} effects."
            if len(panels) < len(names)
            else "",
        )
        maps.append(map_figure(letter, caption, space, panels, label=letter, colormap=colormap))
        glass += glass_blocks(f"{letter}Glass", space, panels, letter, colormap)
    main, letter = clearest[0], _letter(results[clearest[0]])
    table, *forecasts = finding_blocks(space, results, headlines, peaks)
    viewer = viewer_blocks(space, all_panels[main], peaks[main], letter, _COLORMAPS[letter])
    selected = selected_figure(study, results, plots, peaks)
    return Section("Findings", [*glass, *maps, table, *viewer, *selected, *forecasts])


def _letter(result: GLMResult) -> str:
    return "t" if result.numerator_df == 1 else "F"


def _title(name: str, headlines: Headlines) -> str:
    """Name an effect, in words if its contrast is of mere codes such as "1 - 2"."""
    return shorten(name if any(map(str.isalpha, name)) else headlines[name].get("tests", name), 80)
