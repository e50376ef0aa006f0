"""A study: one map and one table row for each participant, matched by ID."""

import pickle
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nipype_power.io.columns import MISSING
from nipype_power.io.design import ColumnNames, Design
from nipype_power.io.maps import MaskSummary, list_maps, read_maps
from nipype_power.io.matching import match_participants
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
    cautions : tuple of str
        What looks wrong with the images.
    """

    participants: list[str]
    brain: Array
    space: Space
    design: Design
    left_out: dict[str, str]
    mask_summary: MaskSummary
    cautions: tuple[str, ...] = ()

    def summary(self) -> dict[str, Any]:
        """Return who and what was analyzed, for ``results.json``."""
        return {
            "n_participants": len(self.participants),
            "n_features": self.space.n_features,
            "columns": {role: self.design.names(role) for role in self.design.roles},
            "left_out": self.left_out,
            "cautions": self.cautions,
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
    participant_ids, id_column, exclude, options
        See `match_participants`.
    num_threads : int
    """
    options = options or ReadingOptions()
    match = match_participants(
        list_maps(in_files),
        participants_file,
        names,
        participant_ids=participant_ids,
        id_column=id_column,
        exclude=exclude,
        options=options,
    )
    match.design.check()
    refs = [ref for (ref,) in match.items]
    maps = read_maps(
        refs,
        mask_file,
        labels=match.participants,
        keep_zeros=options.keep_zeros,
        num_threads=num_threads,
    )
    return Study(
        match.participants,
        maps.values,
        maps.space,
        match.design,
        match.left_out,
        maps.mask_summary,
        maps.cautions,
    )


def read_image_column(
    participants_file: str | Path, column: str, id_column: str | None = None
) -> tuple[list[str], list[str]]:
    """Return the files named in a column, relative to the table's folder, and their IDs."""
    table = read_table(participants_file)
    folder = Path(participants_file).absolute().parent
    pairs = zip(table.cells(column), table.participant_ids(id_column), strict=True)
    named = [(str(folder / cell), name) for cell, name in pairs if cell.casefold() not in MISSING]
    return [path for path, _ in named], [name for _, name in named]
