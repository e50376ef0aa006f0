"""From a derivatives folder to checked scans and tables. No scan is read."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from nipype_power.errors import InputError, name_some
from nipype_power.io.bids.dataset import Dataset
from nipype_power.io.bids.finding import find_bold, refuse_native_space
from nipype_power.io.bids.join import join_tables
from nipype_power.io.bids.selection import Selection
from nipype_power.io.cohort import match_cohort
from nipype_power.io.cohort.roster import ON_REQUEST, as_table
from nipype_power.io.images.surfaces import right_files
from nipype_power.io.names import id_key
from nipype_power.io.pairing import refuse_lacking
from nipype_power.io.runs.events import read_events
from nipype_power.io.runs.timing import read_timing
from nipype_power.io.scans import Scan
from nipype_power.options import FirstLevelOptions, MotionOptions, ReadingOptions, SampleOptions
from nipype_power.options.bids import BidsInputs, BidsRunInputs, JoinInputs
from nipype_power.options.declaration import refuse_set
from nipype_power.options.inputs import HOLDS_LABELS, CohortInputs, MapInputs, SampleInputs

_ENTITY_OF = {"task": "task", "space": "space", "session_label": "ses", "atlas": "atlas"}
_FOUND = (
    *("in_files", "bold_files", "second_bold_files", "control_bold_files", "run_mask_files"),
    *("participant_ids", "sessions", "motion_files", "outliers_files", "confounds_files"),
)


@contextmanager
def open_dataset(bids: BidsInputs) -> Iterator[Dataset]:
    """Open the folder. Errors about what it lacks say why a linked dataset was not used."""
    assert bids.bids_derivatives
    dataset = Dataset(bids.bids_derivatives, bids.bids_dir)
    try:
        yield dataset
    except InputError as error:
        notes = dataset.notes if "--bids-dir" in str(error) else []
        raise InputError(" ".join([str(error), *notes])) from None


def selection_of(bids: BidsInputs, inputs: CohortInputs, **rest: Any) -> Selection:
    """Return which scans the inputs ask for; ``rest`` are further fields of the selection."""
    others = inputs.given().keys() - _FOUND
    refuse_set(inputs, "has no use with --bids-derivatives, where files are found", but=others)
    entities = {_ENTITY_OF[name]: [*v] for name, v in bids.given().items() if name in _ENTITY_OF}
    for text in bids.bids_filter:
        if not (found := re.fullmatch(r"([A-Za-z]+)[=-]([\w+]+)", text)):
            raise InputError(f"--bids-filter takes an entity and a label, as res=2, not '{text}'.")
        entity = "atlas" if found[1].lower() == "seg" else found[1].lower()
        entities.setdefault(entity, []).append(found[2])
    return Selection(
        participants=inputs.participant_label, exclude=inputs.exclude, entities=entities, **rest
    )


def match_to_tables(
    dataset: Dataset,
    scans: Sequence[Scan],
    inputs: CohortInputs,
    motion: MotionOptions,
    options: ReadingOptions,
) -> tuple[list[Scan], JoinInputs]:
    """Check the dataset's tables and the model; return the scans to analyze, and what to join."""
    if options.match_by_order:
        raise InputError("With --bids-derivatives, IDs come from the names. Drop --match-by-order.")
    roles, key = inputs.roles(), id_key(dataset.participants)
    factors = roles.pop("condition", [])
    excluded, everyone = set(map(key, inputs.exclude)), not inputs.participant_label
    labels = [name for role in roles if HOLDS_LABELS.get(role, True) for name in roles[role]]
    joining = JoinInputs(
        scan_participants=[scan.participant for scan in scans],
        scan_sessions=[scan.session for scan in scans],
        motion_files=[scan.confounds_file for scan in scans],  # type: ignore[misc]
        table_files=list(map(str, dataset.tables(inputs.participants_file))),
        columns=[name for names in roles.values() for name in names if name not in labels],
        label_columns=labels,
        listed=[name for name in dataset.participants if everyone or key(name) in excluded],
        id_column=inputs.id_column,
        add_unscanned=everyone,
        by_session="ses" in factors,
        exclude=inputs.exclude,
    )
    joined = join_tables(joining, motion, options)
    exclude = [*inputs.exclude, *joined.moved]
    remaining = replace(inputs, exclude=exclude, id_column=None, max_mean_fd=None)
    if "contrast" in factors and "contrast" not in scans[0].entities:
        others = [name for name in factors if name != "contrast"]
        remaining = replace(remaining, condition=others, conditions=())  # type: ignore[call-arg]
    table = as_table("the joined tables", joined.columns)
    cohort = match_cohort(scans, remaining, options, table=table, noun="scan", several=True)
    if roles or isinstance(inputs, MapInputs):
        cohort.design.check()
    return [scan for scan in cohort.scans if not scan.part], joining


def files_of_runs(scans: Sequence[Scan], nuisance: Sequence[str]) -> dict[str, list[Any]]:
    """Return the runs' ``confounds_files`` and ``mask_files``, if all have them or need them."""
    if [name.lower() for name in nuisance] != ["none"]:
        refuse_lacking(scans, "confounds", "Add it, or pass --nuisance none")
    if any(scan.mask_file for scan in scans):
        refuse_lacking(scans, "mask", "Add it, or --exclude the participant")
    files = {kind: [scan.companion(kind) for scan in scans] for kind in ("confounds", "mask")}
    return {f"{kind}_files": paths if all(paths) else [] for kind, paths in files.items()}


def events_of_runs(
    scans: Sequence[Scan], contrasts: Sequence[str], options: FirstLevelOptions
) -> list[Any]:
    """Return each run's events file. Without ``contrasts``, say which there could be."""
    refuse_lacking(scans, "events", "Name the raw dataset with --bids-dir")
    if not contrasts:
        path, events = scans[0].path, str(scans[0].events_file)
        timing = read_timing(path, options.repetition_time, options.start_time, events_file=events)
        found = read_events(events, timing, column=options.condition_column).conditions
        raise InputError(
            f"These are BOLD runs, so say what to estimate, as in --contrast "
            f"'{' - '.join(found[:2])}'. The conditions are {name_some(found, 12)}."
        )
    return [scan.events_file for scan in scans]


def look_up_runs(bids: BidsRunInputs, inputs: SampleInputs, options: SampleOptions) -> SampleInputs:
    """Return the inputs of a classification, with the files of the chosen BOLD runs."""
    has_classes = bool(inputs.events_files or inputs.labels_files)
    if bids.time_points and has_classes:
        raise InputError("--time-points needs no --events or --labels. Give one of them.")
    if not bids.bids_derivatives:
        return inputs
    with open_dataset(bids) as dataset:
        found = find_bold(dataset, selection_of(bids, inputs, all_sessions=True), or_surfaces=True)
        # A run's two hemispheres share its other files.
        rights = set(right_files([str(scan.path) for scan in found]).values())
        scans = [scan for scan in found if str(scan.path) not in rights]
        people = {scan.participant for scan in scans}
        if options.across_participants or len(people) == len(scans) > 1:
            refuse_native_space(scans)
        files = files_of_runs(scans, options.nuisance if options.clean else ["none"])
        if not (bids.time_points or has_classes):
            remedy = "Name the raw dataset with --bids-dir or, for a movie, pass --time-points"
            refuse_lacking(scans, "events", remedy)
            inputs = replace(inputs, events_files=[str(scan.events_file) for scan in scans])
    key = id_key(dataset.participants)
    spelling = {key(name): name for name in dataset.participants}
    if unknown := [name for name in inputs.exclude if key(name) not in spelling]:
        raise InputError(f"--exclude names {name_some(unknown)}: no such participant.")
    return replace(
        inputs,
        bold_files=[str(path) for scan in found for path in scan.files],
        confounds_files=files["confounds_files"],
        run_mask_files=files["mask_files"],
        exclude=[f"{spelling[key(name)]}: {ON_REQUEST}" for name in inputs.exclude],
        participant_label=(),
    )
