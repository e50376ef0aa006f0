"""The one reader of maps: any format to a maps × features matrix."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.sources import Source, open_source, read_mask_of
from nipype_power.io.spaces import Space
from nipype_power.methods.arrays import Array
from nipype_power.methods.parallel import map_blocks


@dataclass(frozen=True)
class MapRef:
    """One map of an opened file."""

    source: Source
    index: int

    @property
    def participant(self) -> str | None:
        """The ID that the file gives this map."""
        return self.source.ids[self.index]

    def __str__(self) -> str:
        several = len(self.source.ids) > 1
        return self.source.path + (f" (map {self.index + 1})" if several else "")


@dataclass(frozen=True)
class MaskSummary:
    """How the analysis mask came about.

    Attributes
    ----------
    origin : {"given", "resampled", "derived"}
    n_missing, n_constant : int
        Features dropped because some map has no data there, or because all maps are equal there.
    """

    origin: str
    n_missing: int
    n_constant: int


@dataclass(frozen=True)
class Maps:
    """Values of shape (maps, features) in single precision, with their space."""

    values: Array
    space: Space
    mask_summary: MaskSummary

    def restrict(self, keep: Array) -> "Maps":
        """Return only those features for which ``keep`` is true."""
        return replace(self, values=self.values[:, keep], space=self.space.restrict(keep))


def list_maps(paths: Sequence[str | Path]) -> list[MapRef]:
    """Open files and list the maps in them, in order. Images' data are not read yet."""
    if not paths:
        raise InputError("No images were given. Check the file pattern.")
    sources = map(open_source, paths)
    return [MapRef(source, index) for source in sources for index in range(len(source.ids))]


def read_maps(
    refs: Sequence[MapRef],
    mask_file: str | Path | None = None,
    *,
    keep_zeros: bool = False,
    keep_constant: bool = False,
    num_threads: int = 1,
) -> Maps:
    """Read maps within the mask, less the features that any map lacks or that are constant.

    Parameters
    ----------
    refs : sequence of MapRef
        From `list_maps`. The first one sets the grid and its orientation.
    mask_file : path, optional
        Without it, all features are candidates.
    keep_zeros : bool
        See `ReadingOptions`.
    keep_constant : bool
        Whether to keep features that are equal in all maps.
    num_threads : int
    """
    space = refs[0].source.space()
    origin = "derived"
    if mask_file is not None:
        mask, resampled = read_mask_of(space, mask_file)
        space, origin = replace(space, mask=mask), "resampled" if resampled else "given"
    rows_of = defaultdict(list)
    for row, ref in enumerate(refs):
        rows_of[ref.source.path].append(row)

    def read_file(rows: list[int]) -> tuple[list[int], Array]:
        return rows, refs[rows[0]].source.read(space, keep_zeros=keep_zeros)

    values = candidates = np.empty(0)
    covered = np.zeros_like(space.mask)
    for rows, maps in map_blocks(read_file, rows_of.values(), num_threads=num_threads):
        for row in rows:
            full = maps[refs[row].index]
            has_data = np.isfinite(full) & space.mask
            _refuse_empty(refs[row], full, has_data)
            covered |= has_data
            if not values.size:
                # What the first map lacks is lost anyway, so it need not be stored for the rest.
                candidates = has_data
                values = np.empty((len(refs), candidates.sum()), dtype=np.float32)
            values[row] = full[candidates]

    low, high = values.min(axis=0), values.max(axis=0)
    complete = np.isfinite(low) & np.isfinite(high)
    keep = complete & ((low < high) | keep_constant)
    if not keep.any():
        raise InputError(
            f"No {space.unit} has data in all {len(refs)} maps and differs between them. Check "
            "that they are unthresholded, in one space and not copies of one file; if zeros are "
            "real values, pass --keep-zeros."
        )
    wanted = covered if mask_file is None else space.mask
    summary = MaskSummary(origin, int(wanted.sum() - complete.sum()), int((complete & ~keep).sum()))
    return Maps(
        _keep_columns(values, keep), replace(space, mask=candidates).restrict(keep), summary
    )


def _refuse_empty(ref: MapRef, values: Array, has_data: Array) -> None:
    if not has_data.any():
        where = "inside the mask" if np.isfinite(values).any() else "at all"
        raise InputError(f"{ref} is empty: it has no data {where}. Replace it or leave it out.")


def _keep_columns(values: Array, keep: Array) -> Array:
    """Drop columns in place, since a copy would double the peak memory."""
    if keep.all():
        return values
    packed = values.reshape(-1)[: len(values) * keep.sum()].reshape(len(values), -1)
    for source, target in zip(values, packed, strict=True):
        target[:] = source[keep]
    return packed
