"""A first study's findings, and where they lie among a second sample's features."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from nibabel.affines import apply_affine

from nipype_power.errors import InputError, name_some
from nipype_power.io.spaces import GiftiSpace, RegionSpace, Space, TableSpace, VolumeSpace
from nipype_power.io.spaces.edges import BETWEEN_PARCELS
from nipype_power.methods.arrays import Array
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.replication.comparison import FirstTest

_LEAST_COVERAGE = 0.5


@dataclass(frozen=True, kw_only=True)
class Claim:
    """One finding of a first study. What is not known is NaN or None.

    Attributes
    ----------
    number : int
        Its number in the first study's table.
    place : str
        Where its peak is, in words.
    members : (members,) array of int
        Its features.
    sign : {1, -1}
        The direction of its effect.
    weights : (members,) array, optional
        Make one score of the members: a PLS pattern, or a region's mean.
    effect_size : float
        As reported.
    heights : (members,) array, optional
        Their t in the first study; see `Noncentral`.
    expected : Estimate, optional
        The effect size without the bias of selection.
    probability : float
        Its forecast chance to replicate.
    coverage : float
        The proportion of it that the second sample has data for.
    """

    number: int
    place: str
    members: Array
    sign: int
    weights: Array | None = None
    effect_size: float = math.nan
    heights: Array | None = None
    expected: Estimate[float] | None = None
    probability: float = math.nan
    coverage: float = 1.0

    @property
    def is_covered(self) -> bool:
        """Whether the second sample has data for enough of it to test it."""
        return self.coverage >= _LEAST_COVERAGE and len(self.members) > 0

    def scores(self, brain: Array) -> Array:
        """Return the weighted sum of the members in each of the (rows, features) maps."""
        weights = np.zeros(brain.shape[1], dtype=brain.dtype)
        weights[self.members] = self.weights
        return brain @ weights


@dataclass(frozen=True, kw_only=True)
class ClaimedEffect:
    """The findings of one measure, contrast or latent variable.

    Attributes
    ----------
    name : str
        As in the first study's results.
    claims : list of Claim
        Its findings.
    test : FirstTest
        The test that they passed.
    saliences : dict
        Of a latent variable: the weight of each (group, condition, measure). The measure of a cell
        mean is empty.
    """

    name: str
    claims: list[Claim]
    test: FirstTest
    saliences: dict[tuple[str, str, str], float] = field(default_factory=dict)


@dataclass(frozen=True)
class Correspondence:
    """Which feature of two spaces lies at each one of the other; -1 where there is none.

    Attributes
    ----------
    in_second : (first features,) array of int
    in_first : (second features,) array of int
    resampled : bool
        Whether the two are on different grids, so that these are nearest neighbors.
    """

    in_second: Array
    in_first: Array
    resampled: bool = False

    @classmethod
    def of(cls, first: Space, second: Space) -> "Correspondence":
        """Match voxels by their place, named features by their name, and the rest by number."""
        if isinstance(first, VolumeSpace) and isinstance(second, VolumeSpace):
            resampled = first.grid.reorientation_from(second.grid) is None
            return cls(_nearest(first, second), _nearest(second, first), resampled)
        one, other = _names(first), _names(second)
        if one and other:
            if set(one).isdisjoint(other):
                raise InputError(
                    f"The first study's features ({name_some(one, 2)}) have other names than the "
                    f"second sample's ({name_some(other, 2)}). Use the same atlas or columns."
                )
            return cls(_lookup(one, other), _lookup(other, one))
        if type(first) is not type(second) or _layout(first) != _layout(second):
            raise InputError(
                f"The first study is in another space ({_describe(first)}) than the second sample "
                f"({_describe(second)}). Bring the second sample's maps into the first one's space."
            )
        return cls(second.feature_numbers()[first.mask], first.feature_numbers()[second.mask])

    def place(self, claim: Claim) -> Claim:
        """Return a finding with the second sample's features as its members."""
        rank = np.full(len(self.in_second) + 1, -1)
        rank[claim.members] = np.arange(len(claim.members))
        source, forward = rank[self.in_first], self.in_second[claim.members]
        # On a coarser grid, no voxel's center may lie in a small finding.
        covered = np.flatnonzero(forward >= 0)
        if not (source >= 0).any():
            source[forward[covered]] = covered
        members = np.flatnonzero(source >= 0)
        mass = np.ones(len(forward)) if claim.weights is None else claim.weights**2
        return replace(
            claim,
            members=members,
            weights=None if claim.weights is None else claim.weights[source[members]],
            coverage=float(mass[covered].sum() / mass.sum()),
        )


def _nearest(source: VolumeSpace, target: VolumeSpace) -> Array:
    moved = apply_affine(np.linalg.solve(target.grid.affine, source.grid.affine), source.positions)
    voxels = np.floor(moved + 0.5 + 1e-4).astype(int)
    in_view = ((voxels >= 0) & (voxels < target.grid.shape)).all(axis=1)
    return np.where(in_view, target.feature_numbers()[*(voxels * in_view[:, None]).T], -1)


def _names(space: Space) -> list[str]:
    """Return the features' names, if they have any; an edge's is the same in both directions."""
    if isinstance(space, RegionSpace):
        return [region.name for region in space.regions]
    if not isinstance(space, TableSpace):
        return []
    names = [space.names[index] for index in np.flatnonzero(space.mask)]
    edges = [BETWEEN_PARCELS.join(sorted(name.split(BETWEEN_PARCELS))) for name in names]
    return edges if len(set(edges)) == len(names) else names


def _lookup(names: list[str], among: list[str]) -> Array:
    number = {name: index for index, name in enumerate(among)}
    return np.array([number.get(name, -1) for name in names])


def _layout(space: Space) -> object:
    if isinstance(space, GiftiSpace):
        return [(side.n_vertices, side.structure) for side in space.sides]
    return getattr(space, "axis", None)


def _describe(space: Space) -> str:
    sides = [own.structure for own in getattr(space, "sides", ()) if own.structure]
    size = "" if isinstance(space, VolumeSpace) else f"{space.mask.size:,} "
    return f"{size}{space.unit}s" + "".join(f", {s}" for s in sides)
