"""The report of a replication."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nipype_power.io.study import Study
from nipype_power.methods.contrasts import MEAN
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.replication.comparison import PAPER_LEVEL
from nipype_power.options.replication import ReplicationOptions
from nipype_power.reports.content import Figure, Report, Section, Table
from nipype_power.reports.inference import who_was_analyzed
from nipype_power.reports.plotting import COLORS, GRAY, drawing, shorten
from nipype_power.reports.references import SOFTWARE, cited_in
from nipype_power.reports.study import controlling_for, describe_sample, study_section
from nipype_power.reports.wording import count, decimal, interval, listing, p_value, sentences

Row = Mapping[str, Any]
_MOST_NAMED, _MOST_DRAWN, _MOST_LISTED = 12, 15, 50
# Each estimate's column, label, color and marker.
_SERIES = (
    ("first_effect_size", "First, as reported", GRAY, "o"),
    ("expected_effect_size", "First, corrected for selection", COLORS[1], "o"),
    ("effect_size", "Second", COLORS[0], "s"),
    ("pooled_effect_size", "Pooled", COLORS[-1], "D"),
)


def replication_report(
    study: Study, rows: Sequence[Row], first: Mapping[str, Any], options: ReplicationOptions
) -> Report:
    """Tell which findings replicated; ``rows`` are those of ``findings.tsv``."""
    tested = [row for row in rows if row["verdict"] != "not covered"]
    verdicts = Counter(row["verdict"] for row in rows)
    methods, top = _methods(study, tested, first, options), tested[0]
    title = f"Did the findings for {listing(list(dict.fromkeys(map(_effect, rows))))} replicate?"
    if first["source"] == "latent_variables":
        title = f"Did the PLS pattern{'s' if len(rows) > 1 else ''} replicate?"
    return Report(
        title=title,
        answer=[
            _verdicts(verdicts, len(tested), study, options.alpha),
            _first_finding(top, rows),
            sentences(
                who_was_analyzed(study.participants, study.left_out),
                f"The first study had {first['n_participants']:,}."
                if first["n_participants"]
                else "With --first-n, a failure could be told from a lack of power.",
            ),
        ],
        key_numbers=[
            (f"{verdicts['replicated']:,} of {len(tested):,}", "findings replicated"),
            (f"{len(study.participants):,}", "participants in the second sample"),
            (decimal(top["effect_size"]), f"{top['effect_size_type']} of {_name(top, rows)} here"),
        ],
        cautions=[*_cautions(rows, first, options), *study.cautions],
        sections=[Section("Findings", [_forest(tested), _table(rows)]), study_section(study)],
        methods=methods,
        references=cited_in(methods),
    )


def _effect(row: Row) -> str:
    return "the mean response" if row["contrast"].lower() == MEAN else row["contrast"]


def _name(row: Row, rows: Sequence[Row]) -> str:
    if row["contrast"].startswith(f"LV {row['finding']}"):
        return row["contrast"]
    several = len({own["contrast"] for own in rows}) > 1
    return f"finding {row['finding']}" + (f" for {_effect(row)}" if several else "")


def _verdicts(verdicts: Mapping[str, int], n_tested: int, study: Study, alpha: float) -> str:
    n_replicated = verdicts["replicated"]
    test = f"one-sided at {alpha:g}{', corrected over the findings' if n_tested > 1 else ''}"
    lead = f"{n_replicated or 'None'} of {count(n_tested, 'finding')} replicated"
    if n_tested == 1:
        lead = f"The finding {'replicated' if n_replicated else 'did not replicate'}"
    meanings = {
        "too small": "too small to be the first effect: the new confidence interval rules out "
        "an effect of that size",
        "undecided": "undecided: neither confirmed nor ruled out",
        "not covered": "not covered by the second sample, and went untested",
    }
    is_alone = sum(verdicts.values()) == 1
    return sentences(
        f"{lead} ({test}){controlling_for(study)}.",
        *(
            f"{'It' if is_alone else f'{number:,}'} {'are' if number > 1 else 'is'} {meaning}."
            for verdict, meaning in meanings.items()
            if (number := verdicts[verdict])
        ),
    )


def _first_finding(row: Row, rows: Sequence[Row]) -> str:
    name, symbol = _name(row, rows), row["effect_size_type"]
    before = [
        f"{verb} {decimal(row[column])}"
        for verb, column in [
            ("reported", "first_effect_size"),
            ("expected", "expected_effect_size"),
        ]
        if math.isfinite(row[column])
    ]
    pooled = Estimate.from_row(row, "pooled_effect_size")
    place = "" if name.startswith("LV ") else f", at {row['peak']},"
    return sentences(
        f"In the second sample, {name}{place} has {symbol} = "
        f"{interval(Estimate.from_row(row, 'effect_size'))}, p = {p_value(row['p'])}.",
        f"The first study {listing(before)}." if before else "",
        f"Pooled, {symbol} = {interval(pooled)}." if math.isfinite(pooled[0]) else "",
    )


def _cautions(rows: Sequence[Row], first: Row, options: ReplicationOptions) -> list[str]:
    found = []
    if changes := first["model_changes"]:
        found.append(f"The model is not the first one ({'; '.join(changes)}).")
    if partly := [row for row in rows if row["coverage"] < 0.9][:_MOST_NAMED]:
        names = listing([f"{_name(row, rows)} ({row['coverage']:.0%})" for row in partly])
        found.append(f"The second sample has data for only part of {names}.")
    if not (first["ids_compared"] or options.reused_ids):
        found.append(
            "The first study names no participants, so we could not check by ID that these are "
            "other people."
        )
    return found


def _forest(rows: Sequence[Row]) -> Figure:
    shown = rows[:_MOST_DRAWN]
    series = [own for own in _SERIES if any(math.isfinite(row[own[0]]) for row in shown)]
    with drawing(height=1.2 + len(shown) * (0.12 + 0.11 * len(series))) as page:
        axes, lines = page.axes[0, 0], np.arange(len(shown))
        for index, (column, label, color, marker) in enumerate(series):
            value, low, high = np.array([Estimate.from_row(row, column) for row in shown]).T
            y = lines + 0.7 * ((index + 0.5) / len(series) - 0.5)
            axes.hlines(y, low, high, color=color, linewidth=1.3)
            axes.plot(value, y, marker, color=color, markersize=4.5, label=label)
        for line in lines[::2]:
            axes.axhspan(line - 0.5, line + 0.5, color=GRAY, alpha=0.08, linewidth=0)
        axes.axvline(0, color=GRAY, linewidth=0.8)
        names = [f"{shorten(_name(row, rows))}\n{shorten(row['peak'])}" for row in shown]
        axes.set_yticks(lines, names)
        axes.secondary_yaxis("right").set_yticks(lines, [row["verdict"] for row in shown])
        kinds = {"d": "Cohen's d", "r": "partial r", "R": "partial R"}
        used = dict.fromkeys(kinds[row["effect_size_type"]] for row in shown)
        axes.set(xlabel=" or ".join(used), ylim=(len(shown) - 0.5, -0.5))
        page.figure.legend(loc="outside upper center", ncols=len(series))
        which = f"the first {len(shown)} findings" if len(shown) < len(rows) else "the findings"
        return page.finish(
            "forest",
            f"The effects of {which}, with 95% confidence intervals. A reported effect is "
            "inflated by selection, so only a corrected one is pooled.",
        )


def _table(rows: Sequence[Row]) -> Table:
    shown = rows[:_MOST_LISTED]
    series = [own for own in _SERIES if any(math.isfinite(row[own[0]]) for row in shown)]
    return Table(
        f"Up to {_MOST_LISTED} findings; findings.tsv lists all.",
        ["Finding", "Verdict", "Place", *(label for _, label, *_ in series), "Corrected p"],
        [
            [
                _name(row, rows).removeprefix("finding "),
                row["verdict"],
                row["peak"],
                *(interval(Estimate.from_row(row, column)) for column, *_ in series),
                "n/a" if row["p"] is None else p_value(row["p"]),
            ]
            for row in shown
        ],
    )


def _methods(study: Study, tested: Sequence[Row], first: Row, options: ReplicationOptions) -> str:
    fixed = (
        f"We tested {count(len(tested), 'finding')} of the first study. Each participant's values "
        f"were averaged over a finding's {study.space.unit}s, and the mean was tested"
    )
    threshold = "at its own threshold, or a smaller one if that was expected"
    if first["source"] == "latent_variables":
        fixed = (
            f"We tested {count(len(tested), 'significant PLS pattern')} of the first study. Each "
            "participant was scored with its brain saliences, and the scores were tested against "
            "its design saliences"
        )
    if first["source"] == "paper":
        threshold = f"at an uncorrected p of {PAPER_LEVEL:g}"
    return sentences(
        describe_sample(study),
        study.space.describe(),
        "The findings were moved to this sample's grid by nearest neighbor."
        if first["resampled"]
        else "",
        f"{fixed} in the first study's direction{controlling_for(study)}, with sandwich standard "
        "errors (MacKinnon & White, 1985) and a correction over the findings (Holm, 1979).",
        f"Where {count(options.n_permutations, 'sign flip')} of the residuals gave a larger p "
        "(Davidson & Flachaire, 2008), that one was used."
        if options.n_permutations
        else "",
        "A finding that failed was called too small if its 95% confidence interval excluded the "
        f"effect that the first study had 33% power to detect {threshold} (Simonsohn, 2015)."
        if first["n_participants"]
        else "",
        "The second effect was pooled by inverse variance with the first, corrected for selection."
        if any(math.isfinite(row["pooled_effect_size"]) for row in tested)
        else "",
        SOFTWARE,
    )
