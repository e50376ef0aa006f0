"""The table of named peaks, as a paper shows it."""

from collections.abc import Mapping, Sequence
from typing import Any

from nipype_power.io.anatomy.names import atlas_name
from nipype_power.io.anatomy.peaks import APART_MM
from nipype_power.io.spaces import Space
from nipype_power.reports.content import Table
from nipype_power.reports.wording import decimal, p_value, sentences

Rows = Sequence[Mapping[str, Any]]
MOST_FINDINGS = 20
_FEW_FINDINGS, _MOST_UNFOLDED = 4, 45


def shown_peaks(rows: Rows) -> Rows:
    """Return those of a map's `peak_rows` that a report has room for."""
    most = 5 if rows and rows[-1]["finding"] <= _FEW_FINDINGS else 3
    return [row for row in rows if row["finding"] <= MOST_FINDINGS and row["peak"] <= most]


def _place(row: Mapping[str, Any]) -> str:
    """Give a vertex its coordinates too."""
    if row["x_mm"] is None or " mm" in row["place"]:
        return row["place"]
    return "{}, ({x_mm:z.0f}, {y_mm:z.0f}, {z_mm:z.0f}) mm".format(row["place"], **row)


def extent_in_words(row: Mapping[str, Any]) -> str:
    """Format the extent of a finding or a cluster."""
    if "volume_mm3" in row:
        return f"{decimal(row['volume_mm3'], 0)} mm³"
    unit = row["extent_unit"]
    return f"{decimal(row['extent'], 0)} {unit.removesuffix('s') if row['extent'] == 1 else unit}"


def peak_table(
    caption: str,
    space: Space,
    peaks: Mapping[str, Rows],
    statistic: str,
    sizes: Mapping[str, Sequence[str]] | None = None,
) -> Table:
    """List the `peak_rows` of named maps; ``sizes`` has the effect size of each of the findings."""
    rows = []
    for name, own in peaks.items():
        for row in shown_peaks(own):
            of_finding = {
                "Effect": name if len(peaks) > 1 else "",
                "Finding": row["finding"],
                "Extent": extent_in_words(row),
                "Corrected p": p_value(row["finding_p"]),
                "Size": sizes[name][row["finding"] - 1] if sizes else "",
            }
            rows.append(
                (of_finding if row["peak"] == 1 else dict.fromkeys(of_finding, ""))
                | {"Peak at": _place(row), "Region": row["name"] or ""}
                | {statistic: decimal(row["statistic"])}
            )
    order = "Effect", "Finding", "Region", "Peak at", statistic, "Extent", "Corrected p", "Size"
    header = [key for key in order if any(row[key] for row in rows)]
    n_left = sum(map(len, peaks.values())) - len(rows)
    caption = sentences(
        caption,
        f"Below a finding stand its further peaks, more than {APART_MM} mm apart."
        if not all(row["Finding"] for row in rows)
        else "",
        f"Names are from {atlas_name(space)}." if "Region" in header else "",
        f"peaks.tsv has {n_left:,} more." if n_left else "",
    )
    cells = [[row[key] for key in header] for row in rows]
    return Table(caption, header, cells, folded=len(rows) > _MOST_UNFOLDED)


def describe_names(space: Space) -> str:
    """Return the methods' sentence on the names of peaks, if they have any."""
    return f"Peaks were named by {atlas}." if (atlas := atlas_name(space)) else ""
