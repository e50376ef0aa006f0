"""What a report says about its findings' true effects and their chances to replicate."""

from collections.abc import Iterable, Mapping
from typing import Any

from nipype_power.methods.estimate import Estimate
from nipype_power.methods.glm_result import GLMResult
from nipype_power.methods.replication.chance import LARGEST_FACTOR, TARGET_CHANCE
from nipype_power.reports.content import Table
from nipype_power.reports.wording import count, decimal, interval, listing, percent, sentences

Row = Mapping[str, Any]


def _forecast_rows(found: Mapping[str, Any]) -> list[Row]:
    return [row for row in found["findings"] if row["expected_effect_size"] is not None]


def _expected(row: Row) -> str:
    return interval(Estimate.from_row(row, "expected_effect_size"))


def forecast_answers(headlines: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Return a paragraph for each effect with findings, on what new people will show."""
    return [
        _answer(f" for {name}" if len(headlines) > 1 else "", found)
        for name, found in headlines.items()
        if _forecast_rows(found)
    ]


def _answer(of_effect: str, found: Mapping[str, Any]) -> str:
    rows = _forecast_rows(found)
    first, others = rows[0], rows[1:]
    symbol, needed = first["effect_size_type"], first["replication_sample_size"]
    enough = f"no study up to {LARGEST_FACTOR} times as large reaches {TARGET_CHANCE:.0%}"
    if needed:
        enough = f"{count(needed, 'participant')} would give {TARGET_CHANCE:.0%}"
    likely = sum(row["replication_probability"] >= TARGET_CHANCE for row in others)
    how_many = "all" if likely == len(others) else likely or "none"
    which = "other" if len(rows) == found["n_findings"] else "next"
    rest = (
        f"The other finding's chance is {percent(rows[-1]['replication_probability'])}."
        if len(others) == 1
        else f"Of the {which} {len(others)} findings, {how_many} "
        f"{'have' if likely > 1 else 'has'} a chance of {TARGET_CHANCE:.0%} or more."
    )
    fragile = [str(row["finding"]) for row in rows if row["n_decisive_participants"]]
    return sentences(
        f"{'The first' if others else 'The'} finding{of_effect} has {symbol} = "
        f"{decimal(first['effect_size'])} here, which is inflated by selection bias. In a new "
        f"sample, expect {symbol} = {_expected(first)}.",
        f"Its chance to replicate in another {found['n_participants']:,} is "
        f"{percent(first['replication_probability'])}; {enough}.",
        rest if others else "",
        f"{'Findings' if len(fragile) > 1 else 'Finding'} {listing(fragile)} "
        f"{'each depend' if len(fragile) > 1 else 'depends'} on one or two participants, without "
        "whom less than half of the effect is left."
        if fragile
        else "",
    )


def forecast_blocks(headlines: Mapping[str, Mapping[str, Any]], most: int) -> list[str | Table]:
    """List what to expect of up to ``most`` findings of each effect."""
    rows = [
        [
            name,
            row["finding"],
            f"{row['effect_size_type']} = {decimal(row['effect_size'])}",
            _expected(row),
            percent(row["replication_probability"]),
            f"{n:,}" if (n := row["replication_sample_size"]) else "not reached",
            count(n, "participant") if (n := row["n_decisive_participants"]) else "",
        ]
        for name, found in headlines.items()
        for row in _forecast_rows(found)[:most]
    ]
    caption = (
        "What to expect in a new sample, with 95% intervals. A finding replicates if its mean "
        "passes a one-sided test at 0.05, corrected over the findings of the same effect. The "
        "chance is for a study of this size."
    )
    header = ["Effect", "Finding", "Here", "Expected", "Chance", f"n for {TARGET_CHANCE:.0%}"]
    if any(row[-1] for row in rows):
        return [Table(caption, [*header, "Depends on"], rows)]
    return [Table(caption, header, [row[:-1] for row in rows])] if rows else []


def describe_forecasts(results: Iterable[GLMResult]) -> str:
    """Return the methods' sentences on the forecasts, if there are any."""
    if not any(result.forecasts for result in results):
        return ""
    return (
        "Each finding's effect was corrected for selection by empirical Bayes, with the "
        "distribution of true effects estimated from the whole map. Its chance to replicate is the "
        "power of a one-sided test of its mean at 0.05, corrected over the findings (Holm, 1979) "
        "and averaged over the posterior."
    )
