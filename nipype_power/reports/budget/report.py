"""The report on participants against minutes."""

import numpy as np

from nipype_power.io.repeats import Repeats
from nipype_power.io.study import Study
from nipype_power.methods.budget import BudgetResult, ScanDesign
from nipype_power.methods.estimate import Estimate
from nipype_power.reports.budget.figures import choice_figure, growth_figure
from nipype_power.reports.content import Figure, Report, Section, Table
from nipype_power.reports.references import SOFTWARE, cited_in
from nipype_power.reports.reliability import missing_blocks
from nipype_power.reports.study import controlling_for, describe_sample, study_section
from nipype_power.reports.wording import count, decimal, interval, percent, sentences

_NAMES = {"power": "power", "similarity": "map similarity", "prediction": "prediction r"}
_REMEDIES = {
    "power": "Plan for fewer tests, such as a few --regions, or raise --max-n.",
    "similarity": "A weak or focal effect gives no stable map; --outcome power may still be met.",
    "prediction": "A forecast takes a pilot of 70 or more whose predictions are above chance, and "
    "reaches to ten times its size.",
}
_NEARLY_AS_CHEAP = 1.1
_CHECKED_UP_TO = 4  # times the pilot's scan time


def budget_report(study: Study, repeats: Repeats, result: BudgetResult) -> Report:
    """Tell which sample size and scan time to choose."""
    methods, data, name = _methods(study, repeats, result), study_section(study), _name(result)
    chosen = {"cheapest for the target": result.cheapest, "best for the budget": result.best}
    answers = [_for_target(result), _for_budget(result), _basis(study, result)]
    designs: list[str | Figure | Table] = []
    if figure := choice_figure(result, name):
        designs.append(figure)
    if result.on_target:
        caption = f"The cheapest design for {_aim(result)} at each scan time."
        designs.append(_table(caption, result.on_target, name))
    if result.on_budget:
        designs.append(_table("What the budget buys at each scan time.", result.on_budget, name))
    return Report(
        title="More participants, or longer scans?",
        answer=list(filter(None, answers)),
        key_numbers=[
            (f"{design.n:,} × {design.minutes:g} min", f"{meaning}, at {_money(design.cost)}")
            for meaning, design in chosen.items()
            if design
        ],
        cautions=[*study.cautions, *_cautions(repeats, result)],
        sections=[
            *([Section("Designs", designs)] if designs else []),
            Section("What longer scans gain", [growth_figure(result, repeats.noun)]),
            Section(data.title, [*data.blocks, *missing_blocks(repeats)]),
        ],
        methods=methods,
        references=cited_in(methods),
    )


def _name(result: BudgetResult) -> str:
    return _NAMES[result.options.outcome]


def _aim(result: BudgetResult) -> str:
    aim = result.options.aim or 0
    return f"{aim:.0%} power" if result.model.effect else f"a {_name(result)} of {aim:g}"


def _money(amount: float) -> str:
    return decimal(amount, 0 if amount >= 100 else 2)


def _design(design: ScanDesign) -> str:
    return f"{count(design.n, 'participant')} with {design.minutes:g} minutes each"


def _forecast(forecast: Estimate[float], name: str) -> str:
    if not np.isfinite(forecast.value):
        return "no forecast"
    if name == "power":
        return f"{percent(forecast.value)} ({percent(forecast.low)} to {percent(forecast.high)})"
    return interval(forecast)


def _for_target(result: BudgetResult) -> str:
    cheapest, effect, choices = result.cheapest, result.model.effect, result.choices
    if not result.options.aim:
        return ""
    if effect and not effect.size:
        return (
            "The pilot shows no effect that holds up in held-out participants, so it gives no "
            "sample size. State the smallest effect of interest with --effect-size."
        )
    if not cheapest:
        return (
            f"The pilot supports no design that reaches {_aim(result)} with up to "
            f"{count(choices.max_n, 'participant')} and {choices.minutes[-1]:g} minutes. "
            f"{_REMEDIES[result.options.outcome]}"
        )
    text = (
        f"The cheapest design for {_aim(result)} is {_design(cheapest)}, at a cost of "
        f"{_money(cheapest.cost)}."
    )
    for each in result.on_target:
        if each.minutes == result.options.pilot_minutes and each is not cheapest:
            text += (
                f" At the pilot's {each.minutes:g} minutes it takes {each.n:,}, at "
                f"{_money(each.cost)}."
            )
    limit = _NEARLY_AS_CHEAP * cheapest.cost
    if len(near := [each.minutes for each in result.on_target if each.cost <= limit]) > 1:
        text += (
            f" From {near[0]:g} to {near[-1]:g} minutes, the cost stays within "
            f"{_NEARLY_AS_CHEAP - 1:.0%} of the lowest."
        )
    return text


def _for_budget(result: BudgetResult) -> str:
    if not (best := result.best):
        return ""
    spent = f"A budget of {_money(result.options.budget or 0)} is best spent on {_design(best)}"
    if not np.isfinite(best.forecast.value):
        return f"{spent}. The pilot supports no forecast of their {_name(result)}."
    if result.model.effect:
        return f"{spent}, for {percent(best.forecast.value)} power at the planned effect."
    return f"{spent}, for a {_name(result)} of {interval(best.forecast)}."


def _basis(study: Study, result: BudgetResult) -> str:
    growth, effect = result.model.growth, result.model.effect
    design = result.cheapest or result.best
    pilot = growth.reliability_at([growth.pilot_minutes]).at(0)
    reliable = (
        f"The pilot's {growth.pilot_minutes:.3g} minutes have a reliability of {interval(pilot)}"
    )
    if design and design.minutes != result.options.pilot_minutes:
        planned = float(growth.reliability_at(design.minutes).value)
        reliable += f", and {design.minutes:g} minutes would have about {decimal(planned, 1)}"
    if not effect and result.cheapest:
        forecast = interval(result.cheapest.forecast)
        return f"{reliable}. The cheapest design's {_name(result)} is {forecast}."
    return sentences(f"{reliable}.", _effect(study, result))


def _effect(study: Study, result: BudgetResult) -> str:
    effect, unit = result.model.effect, study.space.unit
    if not (effect and effect.size):
        return ""
    size = f"{effect.design.symbol} = {decimal(effect.size)}"
    source = f"a stated effect of {size} at the pilot's scan time, in one {unit}"
    if effect.feature is not None:
        source = (
            f"{size} at the pilot's scan time, a lower bound for its strongest {unit} "
            f"({study.space.locate(effect.feature)['label']}; likely {decimal(effect.likely or 0)})"
        )
    corrected = (
        f", with Bonferroni's correction for {effect.n_tests:,} tests" if effect.n_tests > 1 else ""
    )
    test = "an F test" if effect.design.numerator_df else f"a two-sided {effect.design.name} test"
    return f"Power is for {source}, in {test} at {result.options.alpha:g}{corrected}."


def _cautions(repeats: Repeats, result: BudgetResult) -> list[str]:
    chosen = [design.minutes for design in (result.cheapest, result.best) if design]
    minutes, pilot, cautions = result.choices.minutes, result.model.growth.pilot_minutes, []
    if len(minutes) > 1 and (ends := {minutes[0], minutes[-1]} & set(chosen)):
        cautions.append(
            f"{max(ends):g} minutes is at the end of the scan times that were considered, and one "
            "beyond it may be better still. List others with --minutes."
        )
    if far := [each for each in chosen if not 1 / _CHECKED_UP_TO <= each / pilot <= _CHECKED_UP_TO]:
        cautions.append(
            f"{max(far):g} minutes is far from the pilot's {pilot:.3g}. The forecast assumes that "
            "people lie as still, and respond as strongly, in scans of any length."
        )
    if repeats.noun == "session":
        cautions.append(
            "The pilot repeated sessions, so more minutes mean more visits of the same length. "
            "Count the cost of a visit in that of its minutes."
        )
    return cautions


def _table(caption: str, designs: list[ScanDesign], name: str) -> Table:
    rows = [
        (f"{each.minutes:g}", f"{each.n:,}", _money(each.cost), _forecast(each.forecast, name))
        for each in designs
    ]
    header = ["Minutes", "Participants", "Cost", f"{name[0].upper()}{name[1:]} (interval)"]
    return Table(caption, header, rows, folded=True)


def _methods(study: Study, repeats: Repeats, result: BudgetResult) -> str:
    options = result.options
    tested = [*study.design.names("behavior"), *study.design.names("group"), "the mean"][0]
    outcome = {
        "power": "Power came from the noncentral distribution of the test, with the effect size "
        "scaled by the SD between people at each scan time.",
        "similarity": f"The Spearman correlation of two studies' maps of {tested} was forecast "
        "from disjoint subsamples of the pilot, with n scaled by the precision at each scan time.",
        "prediction": f"The r of ridge predictions of {tested} was forecast from the pilot's "
        "learning curve, with n and the odds of r² scaled by the precision at each scan time.",
    }
    return sentences(
        describe_sample(study),
        f"From {len(repeats.labels)} {repeats.plural} of {options.pilot_minutes:g} minutes "
        f"in all, we estimated ICC(3,1) (Shrout & Fleiss, 1979){controlling_for(study)}. We took "
        "the variance between people as a stable part plus an error that falls in inverse "
        "proportion to scan time (compare Ooi et al., 2025).",
        outcome[options.outcome],
        _effect(study, result),
        f"A participant cost {options.cost_per_participant:,g}, and each minute "
        f"{options.cost_per_minute:,g} more.",
        SOFTWARE,
    )
