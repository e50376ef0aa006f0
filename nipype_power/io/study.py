"""A study: one map and one table row for each participant, matched by ID."""

import pickle
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.columns import MISSING
from nipype_power.io.design import ColumnNames, Design, read_design
from nipype_power.io.maps import MapRef, MaskSummary, list_maps, read_maps
from nipype_power.io.names import id_key, id_order, refuse_repeats
from nipype_power.io.spaces import Space
from nipype_power.io.tables import read_table
from nipype_power.methods.arrays import Array
from nipype_power.options import ReadingOptions


@dataclass(frozen=True)
class Study:
    """Participants in the order of their IDs, so that no result depends on the order of the input.

    Attributes
    ----------
    participants : list of str
    brain : (participants, features) array
    space : Space
    design : Design
    left_out : dict
        The reason for each participant who was not analyzed.
    mask_summary : MaskSummary
    """

    participants: list[str]
    brain: Array
    space: Space
    design: Design
    left_out: dict[str, str]
    mask_summary: MaskSummary

    def summary(self) -> dict[str, Any]:
        """Return who and what was analyzed, for ``results.json``."""
        return {
            "n_participants": len(self.participants),
            "n_features": self.space.n_features,
            "columns": {role: self.design.names(role) for role in self.design.roles},
            "left_out": self.left_out,
            "mask": asdict(self.mask_summary),
        }

    def hand_over(self, folder: Path) -> list[str]:
        """Write the study for the next nodes of this run. These are work files, not results."""
        np.save(folder / "brain.npy", self.brain)
        (folder / "study.pkl").write_bytes(pickle.dumps(replace(self, brain=np.empty(0))))
        return [str(folder / "brain.npy"), str(folder / "study.pkl")]

    @staticmethod
    def take_over(files: Sequence[str]) -> "Study":
        """Open what `hand_over` wrote; processes on one machine share the maps' memory."""
        brain = np.asarray(np.load(files[0], mmap_mode="r"))
        return replace(pickle.loads(Path(files[1]).read_bytes()), brain=brain)


def read_study(
    in_files: Sequence[str | Path],
    participants_file: str | Path,
    names: ColumnNames,
    *,
    mask_file: str | Path | None = None,
    participant_ids: Sequence[str] | None = None,
    id_column: str | None = None,
    exclude: Sequence[str] = (),
    options: ReadingOptions | None = None,
    num_threads: int = 1,
) -> Study:
    """Match maps to table rows, check the model, and only then read the images.

    Parameters
    ----------
    in_files : sequence of paths
        3-D or 4-D volumes, CIFTI, GIFTI or participants × features tables.
    participants_file : path
    names : ColumnNames
    mask_file : path, optional
    participant_ids : sequence of str, optional
        One for each map, in order; by default they come from the files.
    id_column : str, optional
        The table's column of IDs; by default ``participant_id`` or a common variant.
    exclude : sequence of str
        Participants to leave out.
    options : ReadingOptions, optional
    num_threads : int
    """
    options = options or ReadingOptions()
    table = read_table(participants_file)
    row_ids = table.participant_ids(id_column)
    design = read_design(table, names, options)
    refs = list_maps(in_files)
    map_ids = _identify(refs, participant_ids or (row_ids if options.match_by_order else None))

    key = id_key(row_ids, map_ids)
    row_keys, map_keys = [key(name) for name in row_ids], [key(name) for name in map_ids]
    table.refuse_repeated(row_keys, row_ids)
    refuse_repeats(
        map_keys,
        lambda first, second: (
            f"{map_ids[first]} has two images: {refs[first]} and {refs[second]}. "
            "Give one image for each participant."
        ),
    )
    ref_of, row_of = dict(zip(map_keys, refs, strict=True)), {k: i for i, k in enumerate(row_keys)}
    name_of = dict(zip(map_keys + row_keys, map_ids + row_ids, strict=True))
    if unknown := [name for name in exclude if key(name) not in name_of]:
        raise InputError(f"Cannot exclude {name_some(unknown)}: no such participant. Check the ID.")
    if not ref_of.keys() & row_of.keys():
        raise InputError(
            f"No image ID ({name_some(map_ids, 3)}) is in {table.name} ({name_some(row_ids, 3)}). "
            "Make the IDs agree, or pass --participant-ids."
        )

    excluded = set(map(key, exclude))
    analyzed, left_out, imageless = [], {}, []
    for person in sorted(name_of, key=id_order):
        if person in excluded:
            left_out[name_of[person]] = "excluded on request"
        elif person not in row_of:
            left_out[name_of[person]] = f"no row in {table.name}"
        elif missing := design.missing_in(row_of[person]):
            left_out[name_of[person]] = f"no value for {name_some(missing)}"
        elif person not in ref_of:
            left_out[name_of[person]] = "no image"
            imageless.append(name_of[person])
        else:
            analyzed.append(person)
    if imageless and not options.allow_missing_images:
        raise InputError(
            f"No image was given for {name_some(imageless)} of {table.name}. Add the images, "
            "or pass --allow-missing-images to leave these participants out."
        )

    design = design[[row_of[person] for person in analyzed]]
    design.check()
    maps = read_maps(
        [ref_of[person] for person in analyzed],
        mask_file,
        keep_zeros=options.keep_zeros,
        num_threads=num_threads,
    )
    participants = [name_of[person] for person in analyzed]
    return Study(participants, maps.values, maps.space, design, left_out, maps.mask_summary)


def _identify(refs: Sequence[MapRef], given: Sequence[str] | None) -> list[str]:
    if given is not None:
        if len(given) != len(refs):
            raise InputError(
                f"There are {len(refs)} maps but {len(given)} participant IDs. Give one for each."
            )
        return list(given)
    for ref in refs:
        if ref.participant is None:
            raise InputError(
                f"Cannot tell whose map {ref} is. Put sub-<ID> in its path, or pass "
                "--participant-ids, --image-column or --match-by-order."
            )
    return [str(ref.participant) for ref in refs]


def read_image_column(
    participants_file: str | Path, column: str, id_column: str | None = None
) -> tuple[list[str], list[str]]:
    """Return the files named in a column, relative to the table's folder, and their IDs."""
    table = read_table(participants_file)
    folder = Path(participants_file).absolute().parent
    pairs = zip(table.cells(column), table.participant_ids(id_column), strict=True)
    named = [(str(folder / cell), name) for cell, name in pairs if cell.casefold() not in MISSING]
    return [path for path, _ in named], [name for _, name in named]
