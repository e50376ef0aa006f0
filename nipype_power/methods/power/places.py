"""The power curves of peaks and regions, under the voxel test in a volume."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.power.ball_effects import known_effects
from nipype_power.methods.power.curves import PlaceCurves
from nipype_power.methods.power.held_out import named_effects, place_means
from nipype_power.methods.power.result import PowerResult


def peak_places(
    result: PowerResult, count: int, alternatives: Sequence[float] = ()
) -> dict[int, PlaceCurves]:
    """Return the best balls that do not overlap, by their central voxel and the best first.

    Each also has the curves of its likely effect, or else of these ``alternatives``.
    """
    positions = np.argwhere(result.search_mask) / result.ball.radius
    rank, supported = result.promise.copy(), result.effects.supported
    places: dict[int, PlaceCurves] = {}
    while len(places) < count and np.isfinite(rank.max()):
        best = int(rank.argmax())
        # The planned effect is that of the maps, in which voxels that are alike share one.
        safe = result.kind_ratios[result.kinds[best]]
        others = [result.design.as_ratio(size) for size in alternatives]
        if result.effects.voxels:
            others = [supported.sign[best] * max(abs(safe), supported.likely[best])]
        offsets = positions - positions[best]
        squared_distances = np.einsum("ij,ij->i", offsets, offsets)
        members = np.flatnonzero(squared_distances <= 1 + 1e-9)
        places[best] = _curves(
            result, members, [safe, *others], result.ball_sizes[best], result.effects.unevenness
        )
        rank[squared_distances <= 4] = -np.inf
    return places


def region_places(result: PowerResult, regions: Sequence[Array]) -> list[PlaceCurves]:
    """Return the curves of regions, given the voxels of the search mask that each has.

    A region was not selected by the pilot, so it keeps its own mean effect. Its power is that of
    one ball with this effect, or of as much of a ball as the region has voxels for.
    """
    if voxels := result.effects.voxels:
        found = named_effects(voxels.averaged(partial(place_means, regions)), result.tail)
        sizes = np.column_stack([found.safe, found.likely])
    else:
        (means,) = place_means(regions, result.kind_ratios[result.kinds][None])
        found = known_effects(means, result.tail).supported
        sizes = found.safe[:, None]
    return [
        _curves(result, members, sign * ratios, len(members))
        for members, sign, ratios in zip(regions, found.sign, sizes, strict=True)
    ]


def _curves(
    result: PowerResult,
    members: Array,
    ratios: Sequence[float],
    n_voxels: int,
    unevenness: float = 0.0,
) -> PlaceCurves:
    """Return the curves of the first of the signed ``ratios``, with the rest as alternatives."""
    effects = result.design.as_effect_size(np.array(ratios)).tolist()
    of_ball = result.formula.curves(n_voxels, np.abs(ratios), unevenness)
    of_voxel = result.formula.curves(1, np.abs(ratios))
    target = result.options.target_power
    planned, *others = (
        PlaceCurves(members, effect, result.n, {"voxel": ball}, {"voxel": voxel}, target)
        for effect, ball, voxel in zip(effects, of_ball, of_voxel, strict=True)
    )
    return replace(planned, alternatives=others)
