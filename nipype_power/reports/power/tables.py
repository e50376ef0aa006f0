"""The tables of a power analysis."""

import math
from collections.abc import Mapping

from nipype_power.io.power.plan import StudyPlan
from nipype_power.methods.power import PowerResult
from nipype_power.methods.power.curves import PlaceCurves
from nipype_power.reports.content import Table
from nipype_power.reports.power.phrases import describe_need, name_of_inference
from nipype_power.reports.wording import decimal, percent, sentences

_ROWS_UNFOLDED = 12


def places_table(plan: StudyPlan, places: Mapping[str, PlaceCurves], caption: str) -> Table:
    """List the effect, the sample size and the power of named places."""
    symbol = plan.design.symbol
    has_likely = plan.is_lower_bound and all(place.alternatives for place in places.values())
    header = ["Place", f"{'Safe' if plan.is_lower_bound else 'Effect size'} {symbol}", "To recruit"]
    if has_likely:
        header += [f"Likely {symbol}", "Would likely do"]
    rows = []
    for name, place in places.items():
        recruits = describe_need(place, plan.to_recruit(plan.sample_size(place)))
        row = [name, decimal(place.effect), recruits if place.effect else "not supported"]
        if has_likely:
            likely = f"{plan.to_recruit(place.likely_sample_size):,.0f}"
            row += [decimal(place.likely_effect), likely if place.reached else "not supported"]
        rows.append(row + _power_cells(plan, place, place.test))
    return Table(
        sentences(caption, _brackets(plan, max(len(place.members) for place in places.values()))),
        header + _size_headers(plan),
        rows,
        folded=len(rows) > _ROWS_UNFOLDED,
    )


def tests_table(plan: StudyPlan) -> Table:
    """List the sample size and the power of each test, at the best place."""
    best = plan.best
    rows = [
        [
            name_of_inference(plan, test),
            describe_need(best, best.needs(test)),
            *_power_cells(plan, best, test),
        ]
        for test in best.power
    ]
    caption = sentences("The power of each test.", _brackets(plan, len(best.members)))
    if not plan.options.region_mean:
        # The pooled threshold is simulated too, which adds about as much variance again.
        error = math.sqrt(2 * best.target * (1 - best.target) / plan.options.n_studies)
        caption += (
            f" Near the target, the simulation error is about {100 * error:.0f} points, which more "
            "--n-studies reduce. A significant cluster tells that there is an effect somewhere in "
            f"it, not at each {plan.space.unit}. Choose the test before you see the study's data."
        )
    return Table(caption, ["Test", "To analyze", *_size_headers(plan)], rows)


def _size_headers(plan: StudyPlan) -> list[str]:
    return [f"n = {n}" for n in plan.options.reported_sizes]


def _power_cells(plan: StudyPlan, place: PlaceCurves, test: str) -> list[str]:
    cell = "{} ({})" if len(place.members) > 1 else "{}"
    return [cell.format(*map(percent, place.at(n, test))) for n in plan.options.reported_sizes]


def _brackets(plan: StudyPlan, n_members: int) -> str:
    if n_members == 1:
        return ""
    if plan.voxelwise:
        return "Power is that of the ball, with that of a single voxel in brackets."
    return "The proportion of the effect that is detected is in brackets."


def sizes_table(result: PowerResult) -> Table:
    """List the threshold and the smallest detectable effect of the voxel test."""
    rows = [
        [
            f"{found['n']:,}",
            f"{found['to_recruit']:,}",
            decimal(found["threshold"]),
            decimal(found["detectable_effect"]),
            f"{found['voxels_at_target']:,}",
        ]
        for found in map(result.summary, result.options.reported_sizes)
    ]
    header = [
        "Analyzed",
        "To recruit",
        f"Threshold ({'F' if result.design.numerator_df else 't'})",
        f"Smallest detectable {result.design.symbol}",
        f"Voxels with {percent(result.options.target_power)} power",
    ]
    caption = (
        "What each sample size can detect. The smallest detectable effect fills a ball evenly; "
        "an uneven one with the same mean is easier to detect."
    )
    return Table(caption, header, rows)
