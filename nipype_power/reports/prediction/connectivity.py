"""What reports say about scans, their frames and their connectivity."""

import math

import numpy as np

from nipype_power.errors import name_some
from nipype_power.io.connectome.sample import Connectomes
from nipype_power.methods.connectome.evaluations import Rows
from nipype_power.methods.connectome.states import SCANS_IN_CURVE, StateSummary
from nipype_power.reports.content import Report, Section, Table
from nipype_power.reports.inference import who_was_analyzed
from nipype_power.reports.prediction.distributions import similarity_figure
from nipype_power.reports.prediction.figures import reconstruction_figure
from nipype_power.reports.references import SOFTWARE, cited_in
from nipype_power.reports.study import participant_blocks
from nipype_power.reports.wording import count, decimal, p_value, sentences

STATE_MEANINGS = {
    "static": "all frames",
    "HiCo": "the frames of highest co-fluctuation",
    "LoCo": "the frames of lowest co-fluctuation",
    "MxCo": "the peaks among the highest frames",
    "MnCo": "the troughs among the lowest frames",
    "Mx": "the highest peaks",
    "Mn": "the lowest troughs",
    "random": "frames at random",
    "randomMx": "peaks at random",
    "randomMn": "troughs at random",
}
# Heading, and how to show the value. A column without any value is left out.
_STATE_COLUMNS = {
    "n_frames": ("Frames", lambda value: decimal(value, 1)),
    "auc": ("AUC", decimal),
    "auc_sd": ("SD over draws", decimal),
    "r": ("Prediction r", decimal),
    "r_sd": ("SD over draws", decimal),
    "mae": ("MAE", lambda value: f"{value:.4g}"),
    "p": ("p (uncorrected)", p_value),
    "similarity": ("Similarity to static", decimal),
    "displacement_mm": ("Motion (mm)", lambda value: decimal(value, 3)),
    "spacing": ("Spacing (frames)", lambda value: decimal(value, 1)),
    "spacing_r": ("Spacing × score, r", decimal),
    "spacing_p_fwe": ("Its p (FWE)", p_value),
}


def connectivity_report(sample: Connectomes, states: StateSummary) -> Report:
    """Tell how well a few frames reconstruct the connectivity of all."""
    chosen = [row for row in states.by_state if row["state"] not in ("static", "random")]
    best = max(chosen, key=lambda row: (not math.isnan(row["similarity"]), row["similarity"]))
    random = next(row for row in states.by_state if row["state"] == "random")
    methods = sentences(describe_connectivity(sample), describe_states(sample), SOFTWARE)
    caption = (
        f"Mean and SD over {count(min(len(sample.files), SCANS_IN_CURVE), 'scan')} at the most."
    )
    figures = [reconstruction_figure(states.by_count, caption)] if states.by_count else []
    return Report(
        title="How few frames reconstruct connectivity?",
        answer=[
            f"With {count(random['budget'], 'frame')}, the state {best['state']} "
            f"({STATE_MEANINGS[best['state']]}) comes closest to the connectivity of the whole "
            f"scan: r = {decimal(best['similarity'])}. As many frames at random reach "
            f"r = {decimal(random['similarity'])}.",
            who_was_analyzed(sample.participants, sample.left_out),
        ],
        key_numbers=[
            (f"{len(sample.participants):,}", "participants"),
            (f"{len(sample.parcels):,}", "parcels"),
            (decimal(best["similarity"]), f"similarity of {best['state']} to static"),
        ],
        cautions=sample_cautions(sample) + state_cautions(states.by_state),
        sections=[
            Section("Frames", [states_table(states.by_state), similarity_figure(states), *figures]),
            data_section(sample),
        ],
        methods=methods,
        references=cited_in(methods),
    )


def states_table(rows: Rows) -> Table:
    """Return the table of the states, with whichever measures the rows have."""
    shown = {
        key: column
        for key, column in _STATE_COLUMNS.items()
        if any(math.isfinite(row.get(key, math.nan)) for row in rows)
    }
    if "auc" in shown:
        shown = {key: column for key, column in shown.items() if key not in ("r", "r_sd", "mae")}
    meanings = "; ".join(f"{row['state']}: {STATE_MEANINGS[row['state']]}" for row in rows)
    return Table(
        f"Each state, averaged over scans ({meanings}). Motion is the mean framewise displacement "
        "of its frames, and spacing their mean distance.",
        ["State", *(heading for heading, _ in shown.values())],
        [
            [row["state"]]
            + [
                show(row[key]) if math.isfinite(row.get(key, math.nan)) else ""
                for key, (_, show) in shown.items()
            ]
            for row in rows
        ],
    )


def state_cautions(rows: Rows) -> list[str]:
    """Name the states in which some scans have too few frames."""
    short = [f"{row['state']} ({count(row['n_short'], 'scan')})" for row in rows if row["n_short"]]
    text = (
        f"Fewer than 3 frames were found for {name_some(short)}. Those scans' edges count as 0 in "
        "that state, which understates it."
    )
    return [text] if short else []


def sample_cautions(sample: Connectomes) -> list[str]:
    """Say what was filled in or dropped, and what looks wrong."""
    cautions = list(sample.cautions)
    if sample.incomplete:
        cautions.append(
            f"A parcel is constant or missing in {count(len(sample.incomplete), 'participant')} "
            f"({name_some(sample.incomplete, 3)}). Its edges are n/a in the connectivity table and "
            "count as 0 in a prediction. To see whether that matters, run predict with "
            "--missing-parcels drop."
        )
    if dropped := sample.dropped_parcels:
        cautions.append(
            "Parcels without signal, or that the model does not use, were left out: "
            f"{name_some(dropped, 12)}."
        )
    if sample.copies:
        pairs = [f"{copy} and {first}" for copy, first in sample.copies.items()]
        cautions.append(
            f"These have the same connectivity: {name_some(pairs, 3)}. A copy in the training set "
            "inflates a prediction; exclude one of each pair."
        )
    return cautions


def data_section(sample: Connectomes) -> Section:
    """Return the section on who and what was analyzed."""
    return Section("Data", [*participant_blocks(sample), describe_connectivity(sample)])


def frames_used(sample: Connectomes) -> str:
    """Return the answer's sentence on the frames that connectivity came from."""
    if not sample.scans:
        return "Connectivity came from ready matrices, whose frames are not known."
    state, (span, censored) = sample.options.state, _scan_lengths(sample)
    if state == "static":
        return f"Connectivity came from all frames: {span} a scan{censored}."
    return (
        f"Connectivity came from {STATE_MEANINGS[state]} ({state}): at most "
        f"{sample.options.n_frames} of a scan's {span} frames{censored}."
    )


def _scan_lengths(sample: Connectomes) -> tuple[str, str]:
    """Return the range of the scans' lengths, and a clause on censoring."""
    assert sample.scans is not None
    lengths = sample.scans.lengths
    span = f"{lengths.min():,}" + (f" to {lengths.max():,}" if np.ptp(lengths) > 0 else "")
    return span, f", after {sample.n_censored:,} in all were censored" if sample.n_censored else ""


def describe_connectivity(sample: Connectomes) -> str:
    """Return the first sentences of a methods paragraph."""
    options, n_scans = sample.options, len(sample.files)
    left_out = f" ({len(sample.left_out)} more were left out)" if sample.left_out else ""
    source = "Connectivity was taken from ready matrices"
    if sample.scans:
        span, censored = _scan_lengths(sample)
        source = (
            f"Scans had {span} frames{censored}. Connectivity was the Pearson correlation over "
            f"{STATE_MEANINGS[options.state]}"
        )
        if options.state != "static":
            source += f" (state {options.state}, at most {options.n_frames} frames)"
    several = {
        "average": "A participant's connectivity was averaged over their scans.",
        "separate": "Each of a participant's scans was analyzed alone, and the metrics averaged.",
    }
    return sentences(
        f"We analyzed {count(n_scans, 'scan')} of {count(len(sample.participants), 'participant')}"
        f"{left_out}, in {count(len(sample.parcels), 'parcel')}.",
        source
        + {True: ", as Fisher's z.", False: ", as r.", None: ", as they were."}[sample.is_fisher_z],
        several[options.scans] if n_scans > len(sample.participants) else "",
        "Undefined edges were set to 0 for prediction." if sample.incomplete else "",
    )


def describe_states(sample: Connectomes) -> str:
    """Say how frames were chosen."""
    return (
        "Frames were ranked by their co-fluctuation amplitude (Zamani Esfahlani et al., 2020), and "
        f"six states of at most {sample.options.n_frames} frames (Wehrheim et al., 2023) were "
        "compared with as many frames drawn at random without replacement."
    )
