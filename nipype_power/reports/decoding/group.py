"""The reports on several participants who were decoded one by one."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nipype_power.errors import name_some
from nipype_power.methods.decoding.learning_curve import LearningCurve
from nipype_power.reports.content import Figure, Report, Section, Table
from nipype_power.reports.decoding.curves import (
    SWEEP,
    Cell,
    describe_cell,
    estimates_in,
    learning_part,
    sweep_blocks,
)
from nipype_power.reports.decoding.parts import (
    Part,
    accuracy_axis,
    as_percent,
    with_interval,
)
from nipype_power.reports.plotting import COLORS, MOST_BARS, drawing, shorten
from nipype_power.reports.references import cited_in
from nipype_power.reports.wording import decimal, p_value, sentences

ByParticipant = Mapping[str, Mapping[str, Any]]

_OWN_PAGES = "Each participant's own folder holds a full report."
_BOUND = (
    "The participants' own p values were combined by Fisher's method; leaving out the smallest in "
    "turn bounded the number with an effect."
)


def group_decoding_report(
    rows: Sequence[Cell],
    headline: Cell,
    means: Mapping[str, Sequence[Cell]],
    reports: ByParticipant,
    settings: Mapping[str, Any],
    prevalence: str,
    further: Sequence[Part],
) -> Report:
    """Tell the mean balanced accuracy; ``means`` has the ``learning_curve`` and ``sweep``."""
    chance, mean = headline["chance"], [headline["balanced_accuracy"], *headline["interval"]]
    alpha = settings["alpha"]
    significant = sum((row["p_value"] or 1) <= alpha for row in rows)
    answer = [
        sentences(
            f"Over {len(rows)} participants, each decoded alone, balanced accuracy averages "
            f"{with_interval(mean)}, where guessing gives {as_percent(chance)}.",
            f"The permutation test is significant in {significant} of them, each tested at "
            f"{alpha:g} without correction for their number."
            if settings["n_permutations"]
            else "No permutation test was run.",
            prevalence,
            f"This is based on {sum(row['n_volumes'] for row in rows):,} labelled samples; each "
            "participant's report says which.",
        )
    ]
    table = Table(
        _OWN_PAGES,
        ["Participant", "Balanced accuracy", "p", "Plain accuracy", "Cross-validation", "Gaze (r)"],
        [
            [
                row["participant_id"],
                with_interval(accuracy),
                p_value(row["p_value"] or np.nan),
                as_percent(row["accuracy"]),
                row["cross_validation"],
                decimal(np.nan if row["gaze_consistency"] is None else row["gaze_consistency"]),
            ]
            for row, *accuracy in zip(rows, *estimates_in(rows, "balanced_accuracy"), strict=True)
        ],
    )
    sections = [Section("Accuracy", [_participants_figure(rows, chance), table])]
    answer += [part.answer for part in further]
    sections += [Section(part.title, part.blocks) for part in further]
    if len(points := means["learning_curve"]) > 1:
        sizes = np.array([point["n"] for point in points])
        found = LearningCurve(sizes, estimates_in(points), chance, n_participants=len(rows))
        part = learning_part(found, "run")
        answer.append(part.answer)
        sections.append(Section(part.title, part.blocks))
    if cells := means["sweep"]:
        best = max(cells, key=lambda cell: cell["accuracy"])
        answer.append(
            f"The best setting on average is {describe_cell(best, 'voxel')}, at "
            f"{as_percent(best['accuracy'])}, which selection bias inflates."
        )
        sections.append(Section(SWEEP, sweep_blocks(cells, chance, "voxel")))
    key_numbers = [
        (as_percent(mean[0]), "mean balanced accuracy"),
        (as_percent(chance), "chance"),
    ]
    method = sentences(
        "Intervals of group means were made likewise from bootstrap draws of participants, without "
        "doubling.",
        _BOUND if prevalence else "",
        *(part.methods for part in further if part.title == "Regions"),
    )
    return _group_report(reports, answer, key_numbers, sections, method)


def _participants_figure(rows: Sequence[Cell], chance: float) -> Figure:
    (accuracy, low, high), places = estimates_in(rows, "balanced_accuracy"), np.arange(len(rows))
    with drawing() as page:
        axes = page.axes[0, 0]
        if len(rows) <= MOST_BARS:
            axes.vlines(places, low, high, color=COLORS[0])
            axes.plot(places, accuracy, "o", label="accuracy, with its interval")
            names = [shorten(row["participant_id"], 14) for row in rows]
            axes.set_xticks(places, names, rotation=90 if len(rows) > 10 else 0)
            axes.set_xlim(-0.5, len(rows) - 0.5)
        else:
            axes.plot(places + 1, np.sort(accuracy), label="accuracy")
            axes.set_xlabel("participants, in order of accuracy")
        accuracy_axis(axes, chance)
        axes.legend()
        return page.finish("participants", "Each participant's held-out balanced accuracy.")


def group_searchlight_report(
    found: ByParticipant, mean: Part | None, prevalence: str, reports: ByParticipant
) -> Report:
    """Tell of the mean map and its test, if the participants' maps have a mean."""
    chance = float(np.mean([own["chance"] for own in found.values()]))
    rows = [
        [
            name,
            own["peak"]["label"],
            as_percent(own["peak"]["balanced_accuracy"]),
            p_value(own["peak"]["p_fwe"] or np.nan),
            as_percent(own["balanced_accuracy"]),
        ]
        for name, own in found.items()
    ]
    header = ["Participant", "Peak", "Its balanced accuracy", "Its p (FWE)", "Mean of the map"]
    mean = mean or Part(
        "Brain maps",
        [],
        "The participants' maps share no grid, so there is no mean map and no group test. Bring "
        "their data into one space for these. The table has each one's peak.",
    )
    return _group_report(
        reports,
        [sentences(mean.answer, prevalence)],
        [(as_percent(chance), "chance")],
        [Section(mean.title, [*mean.blocks, Table(_OWN_PAGES, header, rows)])],
        sentences(mean.methods, _BOUND if prevalence else ""),
    )


def _group_report(
    reports: ByParticipant,
    answer: Sequence[str],
    key_numbers: Sequence[tuple[str, str]],
    sections: Sequence[Section],
    method: str,
) -> Report:
    concerned = defaultdict(list)
    for name, report in reports.items():
        for caution in report["cautions"]:
            concerned[caution].append(name)
    name, first = next(iter(reports.items()))
    methods = sentences(
        f"Each of {len(reports)} participants was analyzed alone, as described here for {name}.",
        first["methods"],
        method,
    )
    return Report(
        title=first["title"],
        answer=answer,
        key_numbers=[(f"{len(reports):,}", "participants"), *key_numbers],
        cautions=[f"{name_some(names)}: {caution}" for caution, names in concerned.items()],
        sections=sections,
        methods=methods,
        references=cited_in(methods),
    )
