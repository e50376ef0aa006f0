"""Participants' contrast images, with classes from a table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.columns import read_column
from nipype_power.io.decoding.runs import Role
from nipype_power.io.decoding.samples import Layout, Samples, SampleSource, Unit, smoother_for
from nipype_power.io.design import ColumnNames
from nipype_power.io.maps import MapRef, count_features, list_maps, read_maps
from nipype_power.io.matching import match_participants
from nipype_power.io.names import id_key, id_order
from nipype_power.io.spaces import Space
from nipype_power.io.study import read_image_column
from nipype_power.io.tables import read_table
from nipype_power.methods.arrays import Array
from nipype_power.methods.folds import make_folds
from nipype_power.options import ReadingOptions
from nipype_power.options.decoding import SampleOptions

_MOST_FOLDS = 10


class ImageSource(SampleSource):
    """Images that are cross-validated in folds of whole participants, balanced for class.

    Leaving out one participant at a time would tilt each training set against the class of its
    test image.

    Parameters
    ----------
    in_files : sequence of paths
    table_file : path
        With a row for each participant or, if it has an ``image_column``, for each image.
    image_column, mask_file : str or None
    structure : ColumnNames
        The columns of the ``site`` and the ``family``, if any.
    participant_ids : sequence of str, optional
    options : SampleOptions
    reading : ReadingOptions
    seed, num_threads : int
    """

    def __init__(
        self,
        in_files: Sequence[str],
        table_file: str,
        *,
        image_column: str | None,
        structure: ColumnNames,
        mask_file: str | None,
        participant_ids: Sequence[str] | None,
        options: SampleOptions,
        reading: ReadingOptions,
        seed: int,
        num_threads: int,
    ) -> None:
        if not options.label_column:
            raise InputError("Name the table's column of classes with --label-column.")
        self._mask_file, self._reading, self._num_threads = mask_file, reading, num_threads
        if image_column:
            rows, left_out = _listed_images(table_file, image_column, options.label_column, reading)
        else:
            match = match_participants(
                list_maps(in_files),
                table_file,
                ColumnNames(group=options.label_column, categorical=[options.label_column]),
                participant_ids=participant_ids,
                options=reading,
            )
            classes = match.design.roles["group"][0].values.tolist()
            refs = [ref for (ref,) in match.items]
            rows, left_out = (
                list(zip(match.participants, classes, refs, strict=True)),
                match.left_out,
            )
        rows = [row for row in rows if row[1] not in options.ignore_labels]
        if not rows:
            raise InputError(f"No image has a class in column {options.label_column}. Check it.")
        self._refs = [ref for _, _, ref in rows]
        people = [name for name, _, _ in rows]
        sites, families = (
            _labels_of(people, table_file, column, reading) if column else None
            for column in (structure.site, structure.family)
        )
        self.layouts = {"first": _layout(rows, sites, families, left_out, seed)}

    def full_space(self) -> Space:  # noqa: D102
        return self._refs[0].source.space()

    def size_gb(self) -> float:  # noqa: D102
        return 4 * len(self._refs) * count_features(self._refs[0], self._mask_file) / 2**30

    def read(self, fwhm_mm: float, role: Role = "first") -> Samples:
        """Read the images; smoothing takes all outside the analyzed features as 0."""
        maps = read_maps(
            self._refs,
            self._mask_file,
            keep_zeros=self._reading.keep_zeros,
            num_threads=self._num_threads,
        )
        if fwhm_mm:
            smooth = smoother_for(maps.space, fwhm_mm)
            for values in maps.values:
                values[:] = smooth(maps.space.expand(values))
        layout = replace(self.layouts[role], cautions=maps.cautions)
        return Samples(maps.values, maps.space, maps.mask_summary, layout)


def _listed_images(
    table_file: str, image_column: str, label_column: str, reading: ReadingOptions
) -> tuple[list[tuple[str, str, MapRef]], dict[str, str]]:
    table = read_table(table_file)
    labels = read_column(table, label_column, categorical=True, options=reading).values
    listed = read_column(table, image_column, categorical=True).values != ""
    paths, ids = read_image_column(table_file, image_column)
    refs, key = list_maps(paths), id_key()
    if len(refs) != len(paths):
        raise InputError(f"Each file in column {image_column} must hold one map. Split the others.")
    spelling = {key(name): name for name in ids}
    rows = [
        (spelling[key(name)], str(label), ref)
        for name, label, ref in zip(ids, labels[listed], refs, strict=True)
        if label
    ]
    rows.sort(key=lambda row: (id_order(key(row[0])), row[1], str(row[2])))
    lines = np.array(table.lines)[~listed | (labels == "")]
    return rows, {f"line {line} of {table.name}": "no image or no class" for line in lines}


def _labels_of(
    people: Sequence[str], table_file: str, column: str, reading: ReadingOptions
) -> Array:
    """Return each one's label in a column that must have one value a participant."""
    table = read_table(table_file)
    ids = table.participant_ids()
    found: dict[str, set[str]] = defaultdict(set)
    key, labels = id_key(ids), read_column(table, column, categorical=True, options=reading).values
    for name, label in zip(ids, labels.tolist(), strict=True):
        found[key(name)] |= {label} - {""}
    if unclear := [name for name in dict.fromkeys(people) if len(found[key(name)]) != 1]:
        raise InputError(
            f"Column '{column}' has no value, or several, for {name_some(unclear)}. Give one each."
        )
    return np.array([min(found[key(name)]) for name in people])


def _layout(
    rows: Sequence[tuple[str, str, MapRef]],
    sites: Array | None,
    families: Array | None,
    left_out: dict[str, str],
    seed: int,
) -> Layout:
    names = list(dict.fromkeys(name for name, _, _ in rows))
    number = {name: index for index, name in enumerate(names)}
    runs, labels = np.array([number[row[0]] for row in rows]), np.array([row[1] for row in rows])
    having = {label: len(set(runs[labels == label])) for label in np.unique(labels).tolist()}
    if rare := [label for label, count in having.items() if count < 2]:
        raise InputError(
            f"Only one participant has class {name_some(rare)}, so it is missing from the training "
            "data of that fold. Check the column, or pass --ignore-labels."
        )
    if sites is not None and (alone := [c for c in having if len(set(sites[labels == c])) < 2]):
        raise InputError(
            f"Class {name_some(alone)} occurs at one site only, so it cannot be told from that "
            "site. Add sites, or pass --ignore-labels."
        )
    n_folds, together = min(_MOST_FOLDS, *having.values()), runs if families is None else families
    folds = make_folds(len(rows), n_folds, seed=seed, strata=labels, families=together)
    return Layout(
        origin="images",
        labels=labels,
        runs=runs,
        volumes=np.array([ref.index for _, _, ref in rows]),
        groups=folds if sites is None else sites,
        blocks=None,
        families=families,
        left_out_together="fold" if sites is None else "site",
        units=[Unit(name, name) for name in names],
        left_out=left_out,
    )
