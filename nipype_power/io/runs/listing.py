"""From a node's lists of files to runs, each with its events, confounds and mask."""

from collections.abc import Sequence
from pathlib import Path

from nipype_power.io.images.surfaces import is_surface_file, right_files
from nipype_power.io.pairing import describe_unused, pair_companions, refuse_gaps
from nipype_power.io.scans import Scan, with_labels
from nipype_power.options.inputs.runs import RunInputs


def list_runs(inputs: RunInputs) -> tuple[list[Scan], tuple[str, ...]]:
    """Return the runs, and a caution on the files that fit none.

    The files of a left and a right hemisphere make one run. Masks of surfaces serve all runs, and
    are not paired with them.
    """
    rights = right_files(inputs.in_files)
    runs = [
        Scan.of(path, right_file=Path(rights[path]) if path in rights else None)
        for path in without_right_sides(inputs.in_files, inputs)
    ]
    listed = {"events": inputs.events_files, "confounds": inputs.confounds_files}
    if not is_surface_file(runs[0].path):
        listed["mask"] = inputs.mask_files
    files = {kind: without_right_sides(paths, inputs) for kind, paths in listed.items()}
    runs, unused = pair_companions(runs, **files)
    refuse_gaps(runs, **files)
    # Sessions weigh equally only if the inputs name them.
    sessions = without_right_sides(inputs.sessions, inputs)
    if not sessions and inputs.split_by != "ses":
        sessions = [""] * len(runs)
    return with_labels(runs, sessions=sessions), describe_unused(unused)


def without_right_sides(items: Sequence[str], inputs: RunInputs) -> list[str]:
    """Drop the items of right hemispheres from a list that has one for each file."""
    if len(items) != len(inputs.in_files):
        return list(items)
    rights = set(right_files(inputs.in_files).values())
    return [item for item, path in zip(items, inputs.in_files, strict=True) if path not in rights]


def parts_of(runs: Sequence[Scan], split_by: str | None) -> list[tuple[Scan, ...]]:
    """Return the runs that are fitted together: all of them, or each of their halves."""
    return list(zip(*(run.parts(split_by) for run in runs), strict=True))


def companions_of(runs: Sequence[Scan], kind: str) -> list[str]:
    """Return the runs' files of some kind, such as ``events``."""
    return [str(path) for run in runs if (path := run.companion(kind))]
