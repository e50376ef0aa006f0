"""The one reader of maps: any format to a maps × features matrix."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice
from pathlib import Path

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.images.hemispheres import join_hemispheres, read_surface_mask
from nipype_power.io.images.masks import selected_by
from nipype_power.io.images.sources import open_source
from nipype_power.io.images.volumes import read_on_grid
from nipype_power.io.privacy import public_names
from nipype_power.io.scans import Scan
from nipype_power.io.spaces import GiftiSpace, Space, VolumeSpace
from nipype_power.io.spaces.meshes import with_meshes
from nipype_power.methods.arrays import Array
from nipype_power.methods.parallel import map_blocks
from nipype_power.methods.screening import screen_maps

MaskFiles = str | Path | Sequence[str | Path]
"""A mask, or one for each hemisphere."""

_LARGE_CUT = 0.1
_MANY_ZEROS = 100
_SMALL_FRACTION = 0.01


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
    """Values of shape (maps, features) in single precision, with their space.

    ``cautions`` has a sentence on each thing that looks wrong with them.
    """

    values: Array
    space: Space
    mask_summary: MaskSummary
    cautions: tuple[str, ...] = ()

    def restrict(self, keep: Array) -> "Maps":
        """Return only those features for which ``keep`` is true."""
        if keep.all():
            return self
        values = self.values.compress(keep, axis=1)  # unlike indexing, this keeps the rows whole
        return replace(self, values=values, space=self.space.restrict(keep))


def list_maps(paths: Sequence[str | Path]) -> list[Scan]:
    """Open files and list the maps in them, in order. Images' data are not read yet.

    A left and a right hemisphere's files make one map.
    """
    if not paths:
        raise InputError("No images were given. Check the file pattern.")
    sources = join_hemispheres(list(map(open_source, paths)))
    return [scan for source in sources for scan in Scan.all_in(source)]


def _above_chance(scan: Scan, values: Array) -> Array:
    chance = scan.source.intent.chance
    # A header outlives arithmetic on the values, so the user may have subtracted it already.
    return values if chance is None or (values < 0).any() else values - np.float32(chance)


def read_maps(
    scans: Sequence[Scan],
    mask_file: MaskFiles | None = None,
    *,
    surfaces: Sequence[str | Path] = (),
    labels: Sequence[str] | None = None,
    keep_zeros: bool = False,
    keep_constant: bool = False,
    prepare: Callable[[Scan, Array], Array] = _above_chance,
    num_threads: int = 1,
) -> Maps:
    """Read maps within the mask, without the features that any map lacks or that are constant.

    Parameters
    ----------
    scans : sequence of Scan
        From `list_maps`. The first one sets the grid and its orientation.
    mask_file : path, or one for each hemisphere, optional
        Without it, all features are candidates.
    surfaces : sequence of path
        Meshes for data on surfaces; by default they are looked for, as in `with_meshes`.
    labels : sequence of str, optional
        What cautions call the maps; by default, their files' names.
    keep_zeros : bool
        See `ReadingOptions`.
    keep_constant : bool
        Whether to keep features that are equal in all maps.
    prepare : callable
        Changes each whole map as it is read. By default, our accuracy maps lose their chance
        level, so that 0 means no effect in them as in any other map.
    num_threads : int
    """
    _refuse_different_surfaces(scans)
    space, origin, notes = _masked_space(scans[0], mask_file)
    space = with_meshes(space, list(dict.fromkeys(scan.path for scan in scans)), surfaces)
    # What the first map lacks is lost anyway, so it need not be stored for the rest.
    first = prepare(scans[0], _read_map(scans[0], space, keep_zeros=keep_zeros))
    candidates = np.isfinite(first) & space.mask
    values, coverage, covered = _read_rows(
        scans, space, candidates, prepare, keep_zeros, num_threads
    )
    low, high = values.min(axis=0), values.max(axis=0)
    complete = np.isfinite(low) & np.isfinite(high)
    keep = complete & ((low < high) | keep_constant)
    if not keep.any():
        raise InputError(
            f"No {space.unit} has data in all {len(scans)} maps and differs between them. Check "
            "that they are unthresholded, in one space and not copies of one file; if zeros are "
            "real values, pass --keep-zeros."
        )
    wanted = covered if mask_file is None else space.mask
    summary = MaskSummary(origin, int(wanted.sum() - complete.sum()), int((complete & ~keep).sum()))
    values = keep_columns(values, keep)
    cautions = _cautions(scans, labels or public_names(list(map(str, scans))), values, coverage)
    space = replace(space, mask=candidates).restrict(keep)
    # A study's tables are all laid out alike, so one of them speaks for the rest.
    notes += next(filter(None, (scan.source.notes for scan in scans)), ())
    return Maps(values, space, summary, cautions + notes + _accuracy_notes(scans, values))


def _read_rows(
    scans: Sequence[Scan],
    space: Space,
    candidates: Array,
    prepare: Callable[[Scan, Array], Array],
    keep_zeros: bool,
    num_threads: int,
) -> tuple[Array, Array, Array]:
    """Read each file once.

    Returns
    -------
    values : (maps, candidates) array
    coverage : (maps,) array of int
        How many features of the space each map has data for.
    covered : flat array of bool
        Where any map has data.
    """
    values = np.empty((len(scans), candidates.sum()), dtype=np.float32)
    coverage = np.empty(len(scans), dtype=np.int64)
    rows_of: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, scan in enumerate(scans):
        rows_of[scan.source.path][scan.index].append(row)
    # Volumes are stored in Fortran order, and passes over them are far faster in it.
    inside = space.mask.ravel(order="F")
    positions = np.ravel_multi_index(np.nonzero(candidates), candidates.shape, order="F")

    def read_file(rows: dict[int, list[int]]) -> Array:
        covered = np.zeros_like(inside)
        source = scans[next(iter(rows.values()))[0]].source
        for index, full in enumerate(source.read(space, keep_zeros=keep_zeros)):
            if index in rows:
                flat = prepare(scans[rows[index][0]], full).ravel(order="F")
                has_data = np.isfinite(flat) & inside
                _refuse_empty(scans[rows[index][0]], flat, has_data)
                values[rows[index]] = flat.take(positions)
                coverage[rows[index]] = np.count_nonzero(has_data)
                covered |= has_data
        return covered

    covered = reduce(
        np.logical_or, map_blocks(read_file, rows_of.values(), num_threads=num_threads)
    )
    return values, coverage, covered


def count_features(first: Scan, mask_file: MaskFiles | None = None) -> int:
    """Return the most features that `read_maps` can give, reading only the first map."""
    space = _masked_space(first, mask_file)[0]
    return int(np.sum(np.isfinite(_read_map(first, space, keep_zeros=False)) & space.mask))


def _masked_space(first: Scan, mask_file: MaskFiles | None) -> tuple[Space, str, tuple[str, ...]]:
    space = first.source.space()
    if mask_file is None:
        return space, "derived", ()
    values, resampled = _mask_values(space, mask_file)
    mask = selected_by(values, _named(mask_file))
    note = f"The mask holds fractions, so we kept the {space.unit}s where it is at least 0.5."
    notes = (note,) if (values[~mask] > _SMALL_FRACTION).any() else ()
    return replace(space, mask=mask), "resampled" if resampled else "given", notes


def read_mask_of(
    space: Space, path: MaskFiles, *, merge_labels: bool = False
) -> tuple[Array, bool]:
    """Return a user's mask in the shape of ``space.mask``, and whether it was resampled.

    With ``merge_labels``, an atlas stands for all its regions together.
    """
    values, resampled = _mask_values(space, path)
    return selected_by(values, _named(path), merge_labels=merge_labels), resampled


def _named(path: MaskFiles) -> str:
    return str(path) if isinstance(path, str | Path) else name_some(path)


def _mask_values(space: Space, path: MaskFiles) -> tuple[Array, bool]:
    """Return a mask's own values, with 0 for NaN, and whether it was resampled."""
    paths = [path] if isinstance(path, str | Path) else list(path)
    if isinstance(space, GiftiSpace):
        return read_surface_mask(space, paths), False
    if len(paths) > 1:
        raise InputError("Several masks are for the files of two hemispheres. Give one --mask.")
    if isinstance(space, VolumeSpace):
        return read_on_grid(paths[0], space.grid)
    return open_source(paths[0]).read_one(space), False


def _refuse_different_surfaces(scans: Sequence[Scan]) -> None:
    sides = {scan.source.structure: scan.source.path for scan in scans if scan.source.structure}
    if len(sides) > 1:
        where = " and ".join(f"{path} on {side}" for side, path in sides.items())
        raise InputError(f"The maps lie on different surfaces: {where}. Analyze one at a time.")


def _accuracy_notes(scans: Sequence[Scan], values: Array) -> tuple[str, ...]:
    intent = scans[0].source.intent
    if intent.chance is not None:
        return (f"These maps were analyzed as accuracy minus chance ({intent.chance:.3g}).",)
    if "accuracy" in intent.statistic and values.min() >= 0:
        return (
            "These are accuracy maps that do not state their chance level, so a test of their mean "
            "against 0 means nothing. Subtract chance from them, or run searchlight again.",
        )
    return ()


def _read_map(scan: Scan, space: Space, *, keep_zeros: bool) -> Array:
    return next(islice(scan.source.read(space, keep_zeros=keep_zeros), scan.index, None))


def _cautions(
    scans: Sequence[Scan], labels: Sequence[str], values: Array, coverage: Array
) -> tuple[str, ...]:
    screening = screen_maps(values)
    lacking = 1 - coverage / np.median(coverage)
    findings = {
        "The same map was given twice": [
            f"{labels[first]} = {labels[copy]}" for copy, first in screening.copies.items()
        ],
        "Grossly unlike the other maps": [
            f"{labels[row]} ({how})" for row, how in screening.outliers.items()
        ],
        "Lacks much of what the other maps cover, which is then lost for all": [
            f"{label} ({proportion:.0%})"
            for label, proportion in zip(labels, lacking, strict=True)
            if proportion > _LARGE_CUT
        ],
    }
    cautions = [
        f"{what}: {name_some(found, 20)}. Check these files; they were analyzed as they are."
        for what, found in findings.items()
        if found
    ]
    if unoriented := [Path(r.source.path).name for r in scans if not r.source.states_orientation]:
        cautions.append(
            f"No orientation is stored in {name_some(dict.fromkeys(unoriented), 2)}, so left and "
            "right may be swapped. We assumed SPM's default."
        )
    return tuple(cautions)


def _refuse_empty(scan: Scan, values: Array, has_data: Array) -> None:
    # Zero can be a value in a table, but not throughout.
    if not has_data.any() or (values.size >= _MANY_ZEROS and not (has_data & (values != 0)).any()):
        where = "inside the mask" if np.nan_to_num(values).any() else "at all"
        raise InputError(f"{scan} is empty: it has no data {where}. Replace it or leave it out.")


def keep_columns(values: Array, keep: Array) -> Array:
    """Drop columns in place, since a copy would double the peak memory."""
    if keep.all():
        return values
    packed = values.reshape(-1)[: len(values) * keep.sum()].reshape(len(values), -1)
    for source, target in zip(values, packed, strict=True):
        target[:] = source[keep]
    return packed
