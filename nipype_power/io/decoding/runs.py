"""Which files belong to which run, and which runs to which participant."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

from nipype_power.errors import InputError
from nipype_power.io.names import entities, participant_in, refuse_repeats, short_names

Role = Literal["first", "second", "control"]
"""The acquisition that is analyzed, one to compare it with, or runs of another stimulus."""

EVERYONE = "all"
"""Stands for the participant when there is no ID, or when participants are decoded together."""

_OF_A_RUN = ("sub", "ses", "task", "acq", "dir", "run")


@dataclass(frozen=True, kw_only=True)
class RunFiles:
    """The user's lists, as `DecodingInputSpec` describes them."""

    bold_files: Sequence[str]
    second_bold_files: Sequence[str] = ()
    control_bold_files: Sequence[str] = ()
    events_files: Sequence[str] = ()
    labels_files: Sequence[str] = ()
    confounds_files: Sequence[str] = ()
    gaze_files: Sequence[str] = ()
    run_mask_files: Sequence[str] = ()
    sessions: Sequence[str] = ()
    participant_ids: Sequence[str] = ()

    @classmethod
    def names(cls) -> list[str]:
        """Return the names of the lists."""
        return [field.name for field in fields(cls)]


@dataclass(frozen=True, kw_only=True)
class Run:
    """One BOLD run. ``position`` is its place in the user's lists, and a missing file is None."""

    bold_file: str
    name: str
    role: Role
    position: int
    participant: str
    session: str
    movie_onset: float
    events_file: str | None
    labels_file: str | None
    confounds_file: str | None
    gaze_file: str | None
    mask_file: str | None


def list_runs(files: RunFiles, movie_onsets: Sequence[float] = ()) -> list[Run]:
    """Give each run its other files, and sort the runs so that no result depends on their order."""
    by_role: dict[Role, Sequence[str]] = {
        "first": files.bold_files,
        "second": files.second_bold_files,
        "control": files.control_bold_files,
    }
    bold = [path for paths in by_role.values() for path in paths]
    roles = [role for role, paths in by_role.items() for _ in paths]
    refuse_repeats(
        [str(Path(path).resolve()) for path in bold],
        lambda first, _: f"{bold[first]} is given twice, and would test itself. Give it once.",
    )
    if files.events_files and files.labels_files:
        raise InputError("The classes come from --events or from --labels. Give one of them.")
    if files.control_bold_files and (files.events_files or files.labels_files):
        raise InputError("--control-bold is for time-point classes. Drop it, or drop the labels.")
    participants = _each(files.participant_ids, bold, "participant IDs") or [
        participant_in(path) or EVERYONE for path in bold
    ]
    sessions = _each(files.sessions, bold, "sessions") or [
        entities(path).get("ses", "") for path in bold
    ]
    for what, labels, blank in (("sub", participants, EVERYONE), ("ses", sessions, "")):
        for role in ("first", "second"):
            own = [label for label, its in zip(labels, roles, strict=True) if its == role]
            if blank in own and len(set(own)) > 1:
                raise InputError(
                    f"{by_role[role][own.index(blank)]} has no {what}- in its path, as other runs "
                    "do. Rename it, or pass --participant-ids and --sessions."
                )
    onsets = _each(movie_onsets, bold, "movie onsets") or [0.0] * len(bold)
    gaze = _pair(files.bold_files, files.gaze_files, "gaze file")
    companions = {
        "events_file": _pair(bold, files.events_files, "events file", may_share=True),
        "labels_file": _pair(bold, files.labels_files, "labels file", may_share=True),
        "confounds_file": _pair(bold, files.confounds_files, "confounds file"),
        "mask_file": _pair(bold, files.run_mask_files, "mask", may_share=True),
        "gaze_file": gaze + [None] * (len(bold) - len(gaze)),
    }
    runs = [
        Run(
            bold_file=bold[index],
            name=name,
            role=roles[index],
            position=index,
            participant=participants[index],
            session=sessions[index],
            movie_onset=onsets[index],
            **{key: paths[index] for key, paths in companions.items()},
        )
        for index, name in enumerate(short_names(bold))
    ]
    return sorted(runs, key=lambda run: [*map(_natural, (run.participant, run.session, run.name))])


def by_participant(runs: Sequence[Run], *, across: bool) -> dict[str, list[Run]]:
    """Return the runs of each analysis. Participants with one run each are decoded together."""
    groups = defaultdict(list)
    for run in runs:
        groups[run.participant].append(run)
    counts = {name: sum(run.role == "first" for run in own) for name, own in groups.items()}
    if len(groups) > 1 and (across or max(counts.values()) == 1):
        return {EVERYONE: list(runs)}
    if across:
        raise InputError("--across-participants needs several. Put sub-<ID> in the runs' paths.")
    for name, own in groups.items():
        if lacking := {run.role for run in runs} - {run.role for run in own}:
            flag = {"first": "--bold", "second": "--second-bold"}.get(
                min(lacking), "--control-bold"
            )
            raise InputError(f"{name} has no run under {flag}. Give each participant's runs.")
    return dict(groups)


def _natural(text: str) -> str:
    """Return a sort key that puts run 2 before run 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text)


def _each(values: Sequence, bold: Sequence[str], noun: str) -> list:
    if len(values) not in (0, 1, len(bold)):
        raise InputError(f"There are {len(values)} {noun} for {len(bold)} runs. Give one for each.")
    return list(values) * (len(bold) if len(values) == 1 else 1)


def _identity(path: str) -> dict[str, str]:
    return {key: text.lstrip("0") for key, text in entities(path).items() if key in _OF_A_RUN}


def _pair(
    bold: Sequence[str], others: Sequence[str], noun: str, *, may_share: bool = False
) -> list[str | None]:
    """Find each run's file by the entities in their paths or, where these do not tell, by order."""
    if not others:
        return [None] * len(bold)
    identities = {path: _identity(path) for path in others}

    def fitting(run: str) -> list[str]:
        own = _identity(run)
        shared = {path: own.keys() & theirs.keys() for path, theirs in identities.items()}
        agree = [p for p, keys in shared.items() if all(own[k] == identities[p][k] for k in keys)]
        most = max((len(shared[path]) for path in agree), default=0)
        return [path for path in agree if len(shared[path]) == most]

    candidates = list(map(fitting, bold))
    for run, found in zip(bold, candidates, strict=True):
        if not found:
            raise InputError(f"No {noun} has the entities of {run}. Add it, or check the names.")
    best = [found[0] for found in candidates]
    if max(map(len, candidates)) == 1 and (may_share or len(set(best)) == len(best)):
        return list(best)
    if len(others) != len(bold) or any(p not in f for p, f in zip(others, candidates, strict=True)):
        raise InputError(
            f"Cannot tell which {noun} belongs to which run ({len(others)} for {len(bold)}). Give "
            "one for each run, in the same order or with the same sub-, ses- and run- in its name."
        )
    return list(others)
