"""The files of two hemispheres, joined into maps of both."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import nibabel as nib
import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.images.files import reading
from nipype_power.io.images.sources import Source, open_source
from nipype_power.io.images.surfaces import HEMISPHERES, side_in_name, side_name, without_side
from nipype_power.io.spaces import GiftiSpace, Space
from nipype_power.io.spaces.cortex import SurfaceFile
from nipype_power.methods.arrays import Array


@dataclass(frozen=True)
class BothHemispheres(Source):
    """A left and a right file, which go by the left one's path.

    Attributes
    ----------
    left, right : Source
    right_order : list of int
        For each map of the left file, that of the right one.
    listed_at : int
        How many maps were listed before those of the left file.
    """

    left: Source
    right: Source
    right_order: list[int]
    listed_at: int

    def space(self) -> Space:  # noqa: D102
        sides = tuple(_side_of(source) for source in (self.left, self.right))
        return GiftiSpace(np.ones(sum(side.n_vertices for side in sides), dtype=bool), sides)

    def read(self, space: Space, *, keep_zeros: bool) -> Array:  # noqa: D102
        if len(files := space.files()) != 2:
            raise self._mismatch("hemispheres")
        left, right = (
            np.asarray(source.read(own, keep_zeros=keep_zeros))
            for source, (_, own, _) in zip((self.left, self.right), files, strict=True)
        )
        for source, values in ((self.left, left), (self.right, right)):
            if not keep_zeros and np.isnan(values).all():
                raise InputError(f"{source.path} is empty. Replace it or leave it out.")
        return np.hstack([left, right[self.right_order]])


def _side_of(source: Source) -> SurfaceFile:
    space = source.space()
    assert isinstance(space, GiftiSpace)
    return space.sides[0]


def join_hemispheres(sources: Sequence[Source]) -> list[Source]:
    """Join each left file with its right one, if there are both kinds, in the left ones' order."""
    if not HEMISPHERES.keys() <= {source.structure for source in sources}:
        return list(sources)
    for source in sources:
        if source.structure not in HEMISPHERES:
            raise InputError(
                f"Cannot tell which hemisphere {source.path} lies on. Put hemi-L or hemi-R into "
                "its name."
            )
    starts = accumulate((len(source.ids) for source in sources), initial=0)
    listed_at = dict(zip(map(id, sources), starts, strict=False))
    lefts, rights = ([s for s in sources if s.structure == side] for side in HEMISPHERES)
    return [
        BothHemispheres(left.path, left.ids, left, right, _order(left, right), listed_at[id(left)])
        for left, right in _pairs(lefts, rights)
    ]


def _pairs(lefts: list[Source], rights: list[Source]) -> Iterator[tuple[Source, Source]]:
    """Pair by the rest of the path or, where only metadata tell the side, by participant."""
    named = all(side_in_name(source.path) for source in (*lefts, *rights))
    keys: list[Callable[[Source], Hashable]] = [lambda source: without_side(source.path)]
    keys += [] if named and len(lefts) > 1 else [lambda source: frozenset(source.ids)]
    for key in keys:
        right_of = {key(source): source for source in rights}
        if len(right_of) == len(rights) == len(lefts) and set(map(key, lefts)) == right_of.keys():
            return ((left, right_of[key(left)]) for left in lefts)
    for own, others in ((lefts, rights), (rights, lefts)):
        partners = set(map(keys[-1], others))
        if single := [source for source in own if keys[-1](source) not in partners]:
            raise InputError(
                f"{single[0].path} has no file of the {side_name(others[0].structure)} to go with "
                "it. Give both sides for everyone, named alike but for the side, or only one side."
            )
    raise InputError(
        "Cannot tell which left and right files belong together. Give each once, and name them "
        "alike but for hemi-L and hemi-R."
    )


def _order(left: Source, right: Source) -> list[int]:
    if left.ids == right.ids:
        return list(range(len(left.ids)))
    if len(set(left.ids)) == len(left.ids) == len(right.ids) and set(left.ids) == set(right.ids):
        return list(map(right.ids.index, left.ids))
    raise InputError(
        f"{left.path} and {right.path} do not hold the same maps ({len(left.ids)} and "
        f"{len(right.ids)}). Give both hemispheres of the same participants."
    )


def read_surface_mask(space: GiftiSpace, paths: Sequence[str | Path]) -> Array:
    """Read a mask for each hemisphere of the space: a map, or a FreeSurfer label."""
    masks = {
        str(path): None if str(path).endswith(".label") else open_source(path) for path in paths
    }
    side_of = {path: side_in_name(path) if m is None else m.structure for path, m in masks.items()}
    values = []
    for _, own, _ in space.files():
        assert isinstance(own, GiftiSpace)
        (side,) = own.sides
        fitting = [path for path in masks if side_of[path] == side.structure]
        if len(masks) == len(space.sides) == 1 and None in (side.structure, *side_of.values()):
            fitting = list(masks)
        if len(fitting) != 1:
            raise InputError(
                f"There are {len(fitting)} masks for the {side_name(side.structure)}. Give --mask "
                "one for each hemisphere that has data, with hemi-L or hemi-R in its name."
            )
        (path,) = fitting
        mask = masks[path]
        values.append(mask.read_one(own) if mask else _read_label(path, side.n_vertices))
    return np.hstack(values)


def _read_label(path: str, n_vertices: int) -> Array:
    with reading(path):
        vertices = nib.freesurfer.read_label(path)
    if vertices.max(initial=0) >= n_vertices:
        raise InputError(
            f"{path} lists vertex {vertices.max():,}, and the data have {n_vertices:,}. Give the "
            "label of their mesh."
        )
    return np.isin(np.arange(n_vertices), vertices).astype(np.float32)
