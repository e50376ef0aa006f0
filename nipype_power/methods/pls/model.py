"""Blocks, and the model that stacks them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.cell_curves import add_curves
from nipype_power.methods.layout import Layout
from nipype_power.methods.parallel import feature_slices, shift, spans
from nipype_power.methods.resampling import Draws


class Term(NamedTuple):
    """Consecutive effects in a block of bootstrap draws.

    Attributes
    ----------
    rows : slice
        Of the prepared brain.
    regressors : (effects, draws, rows) array
    weights : (draws, rows) array or None
        If given, each feature is divided by its standard deviation under these weights.
    lengths : (features,) array or None
        If given, they restore the images' units.
    """

    rows: slice
    regressors: Array
    weights: Array | None = None
    lengths: Array | None = None


@dataclass(frozen=True)
class Block(ABC):
    """Some *effects*, which are rows of the cross-block matrix, and the brain rows they weigh."""

    layout: Layout

    @property
    @abstractmethod
    def labels(self) -> list[tuple[str, ...]]:
        """The group, the condition and the measure of each effect."""

    @property
    @abstractmethod
    def design(self) -> Array:
        """Weights of shape (effects, prepared rows)."""

    @property
    @abstractmethod
    def segments(self) -> list[slice]:
        """Runs of prepared rows whose noise may differ in size from the others'."""

    @abstractmethod
    def check(self) -> None:
        """Raise `InputError` unless every effect can be estimated and tested."""

    @abstractmethod
    def curved_confounds(self) -> set[int]:
        """Return the confounds on which what is tested depends in a curve."""

    @abstractmethod
    def prepare(self, features: Array, out: Array) -> Array | None:
        """Write the prepared rows of the caller's brain; return any lengths that were divided."""

    @abstractmethod
    def nuisance(self, tested: Array) -> Array:
        """Return (prepared rows, columns) that may have an effect where ``tested`` has none."""

    @abstractmethod
    def noise_levels(self, brain: Array) -> Array:
        """Return the noise variance of each person in each condition, for `scale_people`."""

    def scale_people(self, values: Array, factors: Array) -> Array:
        """Multiply each person's part of (..., prepared rows) values by that row's factor."""
        return values * factors

    def times_noise(self, values: Array, levels: Array) -> Array:
        """Multiply (..., prepared rows) values by the covariance of the rows' noise."""
        return self.scale_people(values, levels)

    @abstractmethod
    def relabelings(self, count: int, seed: int, *, permute: bool) -> Draws:
        """Return designs that are as likely as the real one under the null."""

    @abstractmethod
    def toolbox_orders(self, count: int, seed: int) -> Draws:
        """Return orders of the caller's rows, drawn as the MATLAB toolbox does."""

    @abstractmethod
    def reordered(self, orders: Array) -> Array:
        """Return the (draws, effects, prepared rows) designs for orders of the caller's rows."""

    @abstractmethod
    def resampled(self, counts: Array, lengths: Array | None) -> list[Term]:
        """Return the terms for (draws, caller's rows) bootstrap counts."""

    @abstractmethod
    def drawn_scores(self, counts: Array, scores: Array) -> Array:
        """Summarize (draws, prepared rows, LVs) brain scores as (draws, effects, LVs)."""

    def with_curves(self) -> tuple[Self, tuple[int, ...]]:
        """Return the block with terms for its `curved_confounds`, and those that got any."""
        if not self.layout.covariates.size:
            return self, ()
        layout, curved = add_curves(
            self.layout, self.curved_confounds(), lambda wider: replace(self, layout=wider).check()
        )
        return replace(self, layout=layout), curved

    def of_people(self, people: Array) -> Self:
        """Return the block of some participants."""
        return replace(self, layout=self.layout[people])


@dataclass(frozen=True)
class PLSModel:
    """Blocks with their prepared brain.

    Attributes
    ----------
    blocks : sequence of Block
    brain : (prepared rows, features) array
    lengths : list
        What each block's `Block.prepare` returned.
    """

    blocks: Sequence[Block]
    brain: Array
    lengths: list[Array | None]

    @classmethod
    def of(cls, blocks: Sequence[Block], features: Array) -> Self:
        """Prepare the caller's (rows, features) brain for each block."""
        parts = spans([block.design.shape[1] for block in blocks])
        brain = np.empty((parts[-1].stop, features.shape[1]), dtype=features.dtype)
        lengths = [
            block.prepare(features, brain[rows]) for block, rows in zip(blocks, parts, strict=True)
        ]
        return cls(blocks, brain, lengths)

    @property
    def unit_effects(self) -> bool:
        """Whether each effect is scaled to length 1, as blocks in different units must be."""
        return len(self.blocks) > 1

    @property
    def is_linear(self) -> bool:
        """Whether a bootstrap draw changes only the weights, and scales no feature anew."""
        return len(self.blocks) == 1 and self.lengths[0] is None

    @cached_property
    def rows(self) -> list[slice]:
        """Each block's prepared rows."""
        return spans([block.design.shape[1] for block in self.blocks])

    @cached_property
    def effects(self) -> list[slice]:
        """Each block's effects."""
        return spans([len(block.design) for block in self.blocks])

    @cached_property
    def segments(self) -> list[slice]:
        """All blocks' segments."""
        pairs = zip(self.blocks, self.rows, strict=True)
        return [shift(part, rows.start) for block, rows in pairs for part in block.segments]

    @cached_property
    def design(self) -> Array:
        """Weights of shape (effects, prepared rows)."""
        return block_diagonal([block.design for block in self.blocks])

    @cached_property
    def _noise_levels(self) -> list[Array]:
        pairs = zip(self.blocks, self.rows, strict=True)
        return [block.noise_levels(self.brain[rows]) for block, rows in pairs]

    def times_noise(self, values: Array) -> Array:
        """Multiply (..., prepared rows) values by the covariance of the rows' noise."""
        parts = zip(self.blocks, self.rows, self._noise_levels, strict=True)
        scaled = [block.times_noise(values[..., rows], levels) for block, rows, levels in parts]
        return scaled[0] if len(scaled) == 1 else np.concatenate(scaled, axis=-1)

    def weighted_fit(self, rows: slice, basis: Array) -> Array:
        """Return the (columns, rows) estimators of a basis of some rows, weighted by 1 / noise.

        A plain fit follows the noisy people. Where they happen to look like an effect, it would
        take some of their noise away, and the null would shrink just as the effect grows.
        """
        padded = np.zeros((basis.shape[1], len(self.brain)))
        padded[:, rows] = basis.T
        parts = zip(self.blocks, self.rows, self._noise_levels, strict=True)
        scaled = [block.scale_people(padded[:, own], 1 / levels) for block, own, levels in parts]
        weighted = np.hstack(scaled)[:, rows]
        return np.linalg.solve(weighted @ basis, weighted)

    def resampled(self, counts: Sequence[Array]) -> list[Term]:
        """Return all blocks' terms, given each one's (draws, caller's rows) bootstrap counts."""
        parts = zip(self.blocks, counts, self.lengths, self.rows, strict=True)
        return [
            term._replace(rows=shift(term.rows, rows.start))
            for block, own, lengths, rows in parts
            for term in block.resampled(own, lengths)
        ]

    def cross_block(self) -> tuple[Array, Array]:
        """Return the (effects, features) matrix, and the factor by which each row was scaled."""
        matrix = self.design.astype(self.brain.dtype) @ self.brain
        if not self.unit_effects:
            return matrix, np.ones(len(matrix))
        factors = divide(1.0, np.linalg.norm(matrix.astype(np.float64), axis=1))
        return matrix * factors[:, None].astype(matrix.dtype), factors


def block_diagonal(parts: Sequence[Array]) -> Array:
    """Join arrays of shape (..., rows, columns) along the diagonal of their last two axes."""
    if len(parts) == 1:
        return parts[0]
    rows, columns = (spans([part.shape[axis] for part in parts]) for axis in (-2, -1))
    joined = np.zeros((*parts[0].shape[:-2], rows[-1].stop, columns[-1].stop))
    for part, down, across in zip(parts, rows, columns, strict=True):
        joined[..., down, across] = part
    return joined


def weighted_rows(weights: ArrayLike) -> slice:
    """Return the run of rows outside which (..., rows) weights are 0, up to rounding."""
    sizes = np.abs(weights).reshape(-1, np.shape(weights)[-1]).max(axis=0)
    used = np.flatnonzero(sizes >= 1e-13 * sizes.max())
    return slice(used[0], used[-1] + 1)


def project(features: Array, patterns: Array) -> Array:
    """Return (rows, features) times (patterns, features), losing no digits to a large mean."""
    scores = np.zeros((len(features), len(patterns)))
    for part in feature_slices(features):
        origin, weights = features[0, part], patterns[:, part].T
        scores += (features[:, part] - origin) @ weights.astype(features.dtype)
        scores += origin.astype(np.float64) @ weights
    return scores
