"""The report on the scans behind a group analysis."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nipype_power.io.tables import read_table
from nipype_power.io.tables.columns import read_matrix
from nipype_power.reports.content import Figure, Report, Section, Table
from nipype_power.reports.plotting import COLORS, GRAY, MARKERS, drawing, shorten
from nipype_power.reports.references import cited_in
from nipype_power.reports.wording import count, decimal, sentences

_MUCH_MOTION_MM = 0.5
_SHOWN_REGRESSORS = 40


def scans_report(
    scans: Mapping[str, Any], methods: Sequence[str], design_file: str | None
) -> Report:
    """Tell what was found; ``scans`` is the content of `JoinParticipants`' ``scans_file``."""
    mean_fd, limit, moved = scans["mean_fd"], scans["max_mean_fd"], scans["left_out_for_motion"]
    n_scans = sum(map(len, scans["sessions"].values()))
    answer = f"We found {count(n_scans, 'scan')} of {count(len(scans['sessions']), 'participant')}."
    motion, exclusion, sections = "", "", []
    if mean_fd:
        motion = (
            f"Mean framewise displacement had a median of {np.median([*mean_fd.values()]):.2f} mm "
            f"and a maximum of {max(mean_fd.values()):.2f} mm."
        )
        sections.append(Section("Head motion", [_motion_figure(mean_fd, limit)]))
    if limit is not None:
        exclusion = (
            f"We left out {count(len(moved), 'participant')} whose mean framewise displacement "
            f"(Power et al., 2012) was above {limit:g} mm."
        )
    if design_file:
        sections.append(Section("First-level model", [_design_figure(design_file)]))
    sections.append(Section("Scans and tables", [_scans_table(scans), *_notes(scans["notes"])]))
    restless = sum(value > _MUCH_MOTION_MM for value in mean_fd.values()) if limit is None else 0
    caution = (
        f"{count(restless, 'participant')} moved more than {_MUCH_MOTION_MM:g} mm a volume on "
        "average. Consider --max-mean-fd, and mean_fd among the --confounds."
    )
    text = sentences(*methods, exclusion)
    return Report(
        title="Which scans went in?",
        answer=[
            sentences(answer, motion, f"We left out {len(moved):,} for motion." if moved else "")
        ],
        cautions=[caution] if restless else [],
        sections=sections,
        methods=text,
        references=cited_in(text),
    )


def _motion_figure(mean_fd: Mapping[str, float], limit: float | None) -> Figure:
    values = np.sort([*mean_fd.values()])
    ranks, within = np.arange(1, len(values) + 1), values <= (limit or np.inf)
    groups = {"within the limit" if limit else "a participant": within, "left out": ~within}
    with drawing(height=2.6) as page:
        axes = page.axes[0, 0]
        for series, (label, chosen) in enumerate(groups.items()):
            if chosen.any():
                style = {"color": COLORS[series], "markersize": 4, "label": label}
                axes.plot(ranks[chosen], values[chosen], MARKERS[series], **style)
        if limit:
            axes.axhline(limit, color=GRAY, linestyle="--", label=f"limit, {limit:g} mm")
        axes.set(xlabel="Participants, in order of motion", ylabel="Mean displacement (mm)", ylim=0)
        axes.legend(loc="upper left")
        return page.finish("motion", "Mean framewise displacement over each participant's scans.")


def _design_figure(design_file: str) -> Figure:
    table = read_table(design_file)
    names, matrix = table.header[:_SHOWN_REGRESSORS], read_matrix(table)[:, :_SHOWN_REGRESSORS]
    with drawing(height=1.2 + 0.16 * len(names)) as page:
        axes = page.axes[0, 0]
        scaled = matrix / np.abs(matrix).max(axis=0).clip(1e-30)
        shown = axes.imshow(
            scaled.T, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="none"
        )
        axes.set_yticks(range(len(names)), [shorten(name) for name in names])
        axes.set_xlabel("Volume")
        page.figure.colorbar(shown, label="Proportion of the largest value")
        rest = f", the first {len(names)} of {len(table.header)}" if names != table.header else ""
        return page.finish("design", f"The regressors of the first participant's first run{rest}.")


def _scans_table(scans: Mapping[str, Any]) -> Table:
    rows = [
        [
            name,
            len(sessions),
            ", ".join(dict.fromkeys(sessions)) or "n/a",
            decimal(scans["mean_fd"].get(name, np.nan)),
            "yes" if name in scans["left_out_for_motion"] else "",
        ]
        for name, sessions in scans["sessions"].items()
    ]
    header = ["Participant", "Scans", "Sessions", "Mean displacement (mm)", "Left out for motion"]
    return Table("Each participant's scans.", header, rows, folded=len(rows) > 12)


def _notes(notes: Sequence[str]) -> list[Table]:
    caption = "Where columns came from, and what was dropped or filled in."
    return [Table(caption, ["Note"], [[note] for note in notes], len(notes) > 12)] if notes else []
