"""Contrast or beta images, with classes from a table."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.cohort import Cohort, match_cohort
from nipype_power.io.cohort.roster import image_files, read_participants
from nipype_power.io.decoding.labels import (
    CLASS_HEADERS,
    analyzed,
    refuse_unknown_labels,
    spell_contexts,
)
from nipype_power.io.decoding.runs import EVERYONE, Role
from nipype_power.io.decoding.samples import SampleLayout, Samples, SampleSource
from nipype_power.io.maps import count_features, list_maps, read_maps
from nipype_power.io.names import natural, participant_in
from nipype_power.io.scans import Scan, group_by
from nipype_power.io.sizes import SurfaceFiles, parsing_gb
from nipype_power.io.spaces import Space, VolumeSpace
from nipype_power.io.spaces.meshes import with_meshes
from nipype_power.io.tables import TextTable
from nipype_power.io.tables.columns import read_column
from nipype_power.methods.arrays import Array
from nipype_power.methods.folds import make_folds
from nipype_power.methods.labels import label_key
from nipype_power.methods.parallel import slices
from nipype_power.methods.smoothing import masked_smoother
from nipype_power.options import ReadingOptions
from nipype_power.options.decoding import SampleOptions
from nipype_power.options.inputs import SampleInputs

_MOST_FOLDS = 10
_SMOOTHED_AT_ONCE = 128  # maps; smoothing them all would copy them three times
_HEADERS_OF = {"run": ("run", "run_id", "chunk", "chunks"), "ses": ("session", "session_id", "ses")}


def lay_out_images(
    inputs: SampleInputs, options: SampleOptions, reading: ReadingOptions, seed: int
) -> dict[str, tuple[list[Scan], SampleLayout]]:
    """Return the images and folds of each analysis.

    Participants who have several classes in several runs are decoded alone, a run or session left
    out at a time. Otherwise there is one analysis, in folds of whole participants.
    """
    if not (table := read_participants(inputs, reading)):
        raise InputError("Images need a table of their classes. Give --participants.")
    if not (column := options.label_column or table.first_of(CLASS_HEADERS)):
        raise InputError("Name the table's column of classes with --label-column.")
    if inputs.image_column:
        reading = replace(reading, allow_missing_images=True)
        if not (inputs.id_column or table.id_column()):
            table = _with_ids(table, table.cells(inputs.image_column))
    scans = list_maps(image_files(inputs, reading))
    cohort = match_cohort(scans, inputs, reading, table=table, classes=column)
    classes = [scan.condition for scan in cohort.scans]
    refuse_unknown_labels(options, classes)
    if not (rows := np.flatnonzero(analyzed(classes, options)).tolist()):
        raise InputError(f"No image has a class in column {column}. Check it.")
    cohort = replace(cohort, rows=[cohort.rows[row] for row in rows], design=cohort.design[rows])

    people = group_by(_with_runs(cohort.scans, table), lambda scan: scan.participant)
    has_runs = len(people) == 1 or any(map(table.matching, _HEADERS_OF["run"]))
    varied = all(len({scan.condition for scan in own}) > 1 for own in people.values())
    one_run = len(people) > 1 and all(len(set(map(_run_of, own))) == 1 for own in people.values())
    across = options.across_participants or inputs.site or inputs.family
    if across or one_run or not (has_runs and varied):
        analyses = {EVERYONE: (cohort.scans, _across_participants(cohort, seed))}
    else:
        analyses = {name: _within_participant(own, cohort.left_out) for name, own in people.items()}
    return {
        name: (own, replace(layout, **_from_table(own, cohort, table, inputs)))
        for name, (own, layout) in analyses.items()
    }


def _from_table(
    scans: list[Scan], cohort: Cohort, table: TextTable, inputs: SampleInputs
) -> dict[str, Any]:
    """Return the contexts and the confounds of some of the cohort's scans, for their layout."""
    found: dict[str, Any] = {}
    if cross := inputs.given().get("cross"):
        if table.matching(cross):
            cells = read_column(table, cross, categorical=True).values
            own = [str(cells[scan.table_row]) for scan in scans]
        else:
            own = [scan.entities.get(cross, "") for scan in scans]
        found["contexts"] = spell_contexts(own, cross)
    if columns := cohort.design.roles.get("confounds"):
        row_of = {(scan.path, scan.index): row for row, scan in enumerate(cohort.scans)}
        values = np.hstack([column.as_regressors() for column in columns])
        found["confounds"] = values[[row_of[scan.path, scan.index] for scan in scans]]
        found["confound_names"] = tuple(cohort.design.names("confounds"))
    return found


class ImageSource(SampleSource):
    """The images of one analysis, as `lay_out_images` gives them."""

    def __init__(
        self,
        scans: Sequence[Scan],
        layout: SampleLayout,
        inputs: SampleInputs,
        options: SampleOptions,
        reading: ReadingOptions,
        num_threads: int,
    ) -> None:
        self._scans, self._inputs = scans, inputs
        self._reading, self._num_threads = reading, num_threads
        self.layouts, self.options = {"first": layout}, options

    def full_space(self) -> Space:  # noqa: D102
        return self._scans[0].source.space()

    def count_features(self) -> int:  # noqa: D102
        return count_features(self._scans[0], self._inputs.mask_file)

    def size_gb(self) -> float:
        """Return the size of the ``series``, and of what the opened files hold."""
        return super().size_gb() + SurfaceFiles.of(self._files).opened_gb

    def reading_gb(self) -> float:  # noqa: D102
        return SurfaceFiles.of(self._files, self._num_threads).reading_gb + parsing_gb(self._files)

    @cached_property
    def _files(self) -> list[str]:
        return image_files(self._inputs, self._reading)

    def read(self, fwhm_mm: float, role: Role = "first") -> Samples:
        """Read the images; smoothing takes all outside the analyzed features as 0."""
        maps = read_maps(
            self._scans,
            self._inputs.mask_file,
            keep_zeros=self._reading.keep_zeros,
            num_threads=self._num_threads,
        )
        space = with_meshes(maps.space, [self._scans[0].path], self._inputs.surfaces)
        if fwhm_mm and isinstance(space, VolumeSpace):
            smooth = masked_smoother(space.mask, fwhm_mm / space.grid.voxel_mm)
            for values in maps.values:
                values[:] = smooth(space.expand(values))
        elif fwhm_mm:
            for rows in slices(len(maps.values), _SMOOTHED_AT_ONCE):
                maps.values[rows] = space.smooth(maps.values[rows], fwhm_mm)
        layout = replace(
            self.layouts[role], cautions=(*self.layouts[role].cautions, *maps.cautions)
        )
        return Samples(maps.values, space, maps.mask_summary, layout)


def _with_ids(table: TextTable, paths: Sequence[str]) -> TextTable:
    """Add the IDs in the paths to a table without any. If these have none, it is one person's."""
    ids = [participant_in(path) or EVERYONE for path in paths]
    rows = [[*row, name] for row, name in zip(table.rows, ids, strict=True)]
    return replace(table, header=[*table.header, "participant_id"], rows=rows)


def _with_runs(scans: list[Scan], table: TextTable) -> list[Scan]:
    """Give the scans the run and session of their rows, where the table has such columns."""
    for entity, headers in _HEADERS_OF.items():
        if header := table.first_of(headers):
            labels = read_column(table, header, categorical=True).values.tolist()
            scans = [
                replace(scan, entities=scan.entities | {entity: labels[scan.table_row]})
                for scan in scans
            ]
    return scans


def _run_of(scan: Scan) -> tuple[str, str]:
    return natural(label_key(scan.session)), natural(label_key(scan.entities.get("run", "")))


def _within_participant(
    scans: list[Scan], left_out: dict[str, str]
) -> tuple[list[Scan], SampleLayout]:
    scans = sorted(scans, key=lambda scan: (_run_of(scan), natural(scan)))
    runs = group_by(scans, _run_of)
    if len(runs) < 2 or len({bool(run) for _, run in runs}) > 1:
        raise InputError(
            f"The images of one participant ({scans[0].participant}) are tested a run at a time, "
            "so each needs its run, and there must be several. Give the table a column 'run', or "
            "with several participants pass --across-participants."
        )
    lengths, sessions = list(map(len, runs.values())), [session for session, _ in runs]
    firsts = [own[0] for own in runs.values()]
    names = [[f"{k}-{v}" for k in ("ses", "run") if (v := s.entities.get(k))] for s in firsts]
    return scans, SampleLayout(
        origin="images",
        labels=np.array([scan.condition for scan in scans]),
        runs=np.repeat(np.arange(len(runs)), lengths),
        volumes=np.concatenate(list(map(np.arange, lengths))),
        groups=np.repeat(list(map(sessions.index, sessions)), lengths),
        left_out_together="session" if len(set(sessions)) > 1 else "run",
        units=[
            replace(s, name="_".join(n), opened=None) for s, n in zip(firsts, names, strict=True)
        ],
        left_out=left_out,
    )


def _across_participants(cohort: Cohort, seed: int) -> SampleLayout:
    """Balance the folds for class: leaving out one person would tilt the rest against theirs."""
    people = group_by(cohort.scans, lambda scan: scan.participant)
    runs = np.repeat(np.arange(len(people)), list(map(len, people.values())))
    labels = np.array([scan.condition for scan in cohort.scans])
    sites, families = (_one_each(cohort, role, runs) for role in ("site", "family"))
    n_people = _count_with_each_class(labels, runs)
    if rare := [label for label, count in n_people.items() if count < 2]:
        raise InputError(
            f"Only one participant has class {name_some(rare)}, so it is missing from the training "
            "data of that fold. Check the column, or pass --ignore-labels."
        )
    if sites is None:
        n_folds = min(_MOST_FOLDS, *n_people.values())
        together = runs if families is None else families
        folds = make_folds(len(labels), n_folds, seed=seed, strata=labels, families=together)
    return SampleLayout(
        origin="images",
        labels=labels,
        runs=runs,
        volumes=np.array([scan.index for scan in cohort.scans]),
        groups=folds if sites is None else sites,
        families=families,
        cautions=() if sites is None else _check_sites(labels, sites),
        left_out_together="fold" if sites is None else "site",
        units=[
            replace(own[0], name=name, entities={}, opened=None) for name, own in people.items()
        ],
        left_out=cohort.left_out,
    )


def _count_with_each_class(labels: Array, groups: Array) -> dict[str, int]:
    """Return in how many groups, such as participants or sites, each class occurs."""
    return {label: len(set(groups[labels == label])) for label in np.unique(labels).tolist()}


def _check_sites(labels: Array, sites: Array) -> tuple[str, ...]:
    """Refuse a class that only one site has. Return a caution if sites have only one class."""
    if alone := [label for label, n in _count_with_each_class(labels, sites).items() if n < 2]:
        raise InputError(
            f"Class {name_some(alone)} occurs at one site only, so it cannot be told from that "
            "site. Add sites, or pass --ignore-labels."
        )
    if not (n_pure := sum(len(set(labels[sites == site])) < 2 for site in set(sites))):
        return ()
    return (
        f"At {n_pure} of the {len(set(sites))} sites everyone has the same class, which there "
        "cannot be told from the site. The null allows for that, but the accuracy does not.",
    )


def _one_each(cohort: Cohort, role: str, people: Array) -> Array | None:
    """Return each image's site or family, if given, or refuse a participant who has several."""
    labels = cohort.design.labels(role)
    if labels is not None and len(set(zip(people, labels, strict=True))) > people.max() + 1:
        (column,) = cohort.design.names(role)
        raise InputError(f"Column '{column}' has several values for a participant. Give one each.")
    return labels
