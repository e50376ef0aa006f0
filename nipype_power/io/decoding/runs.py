"""BOLD runs with their other files, and which of them are decoded together."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeVar

from nipype_power.errors import InputError
from nipype_power.io.cohort import Cohort, match_cohort
from nipype_power.io.cohort.roster import ON_REQUEST
from nipype_power.io.images.surfaces import right_files
from nipype_power.io.names import natural, refuse_repeats, short_names
from nipype_power.io.pairing import describe_unused, pair_companions, refuse_gaps
from nipype_power.io.scans import Scan, group_by, with_labels
from nipype_power.options import ReadingOptions
from nipype_power.options.first_level import MotionFormat
from nipype_power.options.inputs import SampleInputs

Role = Literal["first", "second", "control"]
"""A run's condition: the acquisition that is analyzed, one to compare, or another stimulus."""

EVERYONE = "all"
"""Stands for the participant when there is no ID, or when participants are decoded together."""

Value = TypeVar("Value")
_GONE = f": {ON_REQUEST}"
_FLAG_OF = {"first": "--bold", "second": "--second-bold", "control": "--control-bold"}


def match_runs(
    inputs: SampleInputs, options: ReadingOptions, motion_format: MotionFormat | None
) -> tuple[Cohort, list[Scan]]:
    """Return the runs to analyze, and all that were listed; a ``table_row`` is a place in these."""
    control, gaze = (inputs.given().get(name, []) for name in ("control_bold_files", "gaze_files"))
    if inputs.events_files and inputs.labels_files:
        raise InputError("The classes come from --events or from --labels. Give one of them.")
    if control and (inputs.events_files or inputs.labels_files):
        raise InputError("--control-bold is for time-point classes. Drop it, or drop the labels.")
    if inputs.site or inputs.family:
        raise InputError("--site and --family are for contrast images. Leave them out.")
    if inputs.confounds:
        raise InputError("--confounds is for contrast images. For runs, give --confounds-files.")
    files = {
        "events": inputs.events_files,
        "labels": inputs.labels_files,
        "confounds": inputs.confounds_files,
        "mask": inputs.run_mask_files,
    }
    listed, unused = pair_companions(_list_runs(inputs, control), **files)
    n_first = sum(run.condition == "first" for run in listed)
    listed[:n_first], no_gaze = pair_companions(listed[:n_first], gaze=gaze)
    # Runs need a table only for the motion that they lack files of.
    table = inputs.participants_file if inputs.max_mean_fd and not files["confounds"] else None
    # Those whom a dataset's lookup has excluded have no runs here, and are only listed.
    gone = {x.removesuffix(_GONE): ON_REQUEST for x in inputs.exclude if x.endswith(_GONE)}
    gone = {name: why for name, why in gone.items() if all(r.participant != name for r in listed)}
    exclude = [name for name in inputs.exclude if name.removesuffix(_GONE) not in gone]
    cohort = match_cohort(
        listed,
        replace(inputs, participants_file=table, participant_ids=(), exclude=exclude),
        replace(options, allow_missing_images=True, match_by_order=False),
        noun="run",
        several=True,
        motion_format=motion_format,
    )
    refuse_gaps(cohort.scans, **files)
    refuse_gaps([run for run in cohort.scans if run.condition == "first"], gaze=gaze)
    cautions = describe_unused(unused + no_gaze, but=list(cohort.left_out))
    return replace(cohort, left_out=gone | cohort.left_out, cautions=cautions), listed


def _list_runs(inputs: SampleInputs, control: Sequence[str]) -> list[Scan]:
    lists = (inputs.bold_files, inputs.second_bold_files, control)
    by_role = dict(zip(_FLAG_OF, lists, strict=True))
    rights = right_files([str(path) for paths in lists for path in paths])
    runs = [
        Scan.of(path, condition=role, right_file=Path(rights[path]) if path in rights else None)
        for role, paths in by_role.items()
        for path in map(str, paths)
        if path not in rights.values()
    ]
    refuse_repeats(
        [str(Path(run.path).resolve()) for run in runs],
        lambda first, _: f"{runs[first]} is given twice, and would test itself. Give it once.",
    )
    ids, sessions = (each_run(x, len(runs)) for x in (inputs.participant_ids, inputs.sessions))
    runs = with_labels(runs, ids, sessions)
    for role in ("first", "second"):
        own = [run for run in runs if run.condition == role]
        labels = {"sub": [run.participant for run in own], "ses": [run.session for run in own]}
        for entity, found in labels.items():
            if any(found) and not all(found):
                raise InputError(
                    f"{own[found.index('')]} has no {entity}- in its path, as other runs do. "
                    "Rename it, or pass --participant-ids and --sessions."
                )
    return [
        replace(run, name=name, table_row=row, participant=run.participant or EVERYONE)
        for row, (run, name) in enumerate(
            zip(runs, short_names([r.path for r in runs]), strict=True)
        )
    ]


def each_run(values: Sequence[Value], n_runs: int) -> list[Value]:
    """Repeat a single value for each run."""
    return list(values) * (n_runs if len(values) == 1 else 1)


def by_participant(runs: Sequence[Scan], *, across: bool) -> dict[str, list[Scan]]:
    """Return the runs of each analysis. Participants with one run each are decoded together."""
    runs = sorted(runs, key=lambda run: [*map(natural, (run.participant, run.session, run.name))])
    groups = group_by(runs, lambda run: run.participant)
    counts = [sum(run.condition == "first" for run in own) for own in groups.values()]
    if len(groups) > 1 and (across or max(counts) == 1):
        return {EVERYONE: runs}
    if across:
        raise InputError("--across-participants needs several. Put sub-<ID> in the runs' paths.")
    for name, own in groups.items():
        if lacking := {run.condition for run in runs} - {run.condition for run in own}:
            flag = _FLAG_OF[min(lacking)]
            raise InputError(f"{name} has no run under {flag}. Give each participant's runs.")
    return groups
