"""The block of task PLS: the mean image of each cell, centered or not."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array
from nipype_power.methods.cell_curves import curved_for_cells
from nipype_power.methods.cell_model import cell_regressors, check_rank, estimators
from nipype_power.methods.confounds import complement, orthonormal
from nipype_power.methods.layout import Layout
from nipype_power.methods.parallel import feature_slices
from nipype_power.methods.pls.model import Block, Term
from nipype_power.methods.pls.noise import noise_levels
from nipype_power.methods.resampling import DRAWS_PER_BLOCK, Draws, sign_flips
from nipype_power.options.pls import Centering

TASK = "task"
_ROUNDING = 1e-13


@dataclass(frozen=True)
class TaskBlock(Block):
    """Cell means, adjusted for the confounds. Without a ``centering`` they stay as they are.

    The prepared rows are an orthonormal change of basis: differences between conditions within
    people, then the people's means, then the grand mean. That keeps large means from swamping
    small differences, and sets apart the two kinds of noise.
    """

    centering: Centering | None

    @property
    def labels(self) -> list[tuple[str, ...]]:  # noqa: D102
        return [(*cell, TASK) for cell in self.layout.cells]

    @cached_property
    def _regressors(self) -> Array:
        return cell_regressors(self.layout).reshape(self.layout.rows.size, -1)

    @cached_property
    def _basis(self) -> Array:
        return orthonormal(self._regressors)

    @cached_property
    def _estimators(self) -> Array:
        return estimators(self._regressors)

    @cached_property
    def _weights(self) -> Array:
        """The design on the rows of the layout, of shape (effects, conditions × people)."""
        means = self._estimators[: len(self.labels)]
        return means if self.centering is None else _centered(self.layout, self.centering) @ means

    @cached_property
    def _rotation(self) -> Array:
        """Orthonormal combinations of the conditions; the last is their mean."""
        n_conditions = len(self.layout.rows)
        basis = np.linalg.qr(np.ones((n_conditions, 1)), mode="complete")[0]
        return (basis * np.sign(basis[0, 0])).T[::-1]

    def _embed(self, values: Array) -> Array:
        """Change (..., conditions × people) values to the basis of the prepared rows."""
        by_condition = values.reshape(*values.shape[:-1], *self.layout.rows.shape)
        rotated = self._rotation @ by_condition
        grand = rotated[..., -1, :].mean(axis=-1, keepdims=True)
        rotated[..., -1, :] -= grand
        flat = rotated.reshape(values.shape)
        # On a large mean, a weight that is mere rounding would pass for an effect.
        grand[np.abs(grand) < _ROUNDING * np.abs(flat).max(axis=-1, keepdims=True)] = 0
        return np.concatenate([flat, grand * np.sqrt(self.layout.n_people)], axis=-1)

    @cached_property
    def design(self) -> Array:  # noqa: D102
        return self._embed(self._weights)

    @property
    def segments(self) -> list[slice]:  # noqa: D102
        within = self.layout.rows.size - self.layout.n_people
        return [slice(0, within), slice(within, self.layout.rows.size + 1)][not within :]

    def check(self) -> None:  # noqa: D102
        check_rank(self.layout)

    def curved_confounds(self) -> set[int]:  # noqa: D102
        return curved_for_cells(self.layout)

    def prepare(self, features: Array, out: Array) -> None:  # noqa: D102
        n_conditions, n_people = self.layout.rows.shape
        rotation = self._rotation.astype(features.dtype)
        for part in feature_slices(features, 512):
            block = features[:, part][self.layout.rows]
            origin = block[0, 0].copy()
            block -= origin
            rotated = (rotation @ block.reshape(n_conditions, -1)).reshape(block.shape)
            grand = rotated[-1].mean(axis=0)
            rotated[-1] -= grand
            out[:-1, part] = rotated.reshape(len(out) - 1, -1)
            out[-1, part] = (grand + origin * np.sqrt(n_conditions)) * np.sqrt(n_people)

    def nuisance(self, tested: Array) -> Array:  # noqa: D102
        return complement(self._embed(self._regressors.T).T, tested)

    def noise_levels(self, brain: Array) -> Array:  # noqa: D102
        by_condition = self._basis.T.reshape(-1, *self.layout.rows.shape)
        basis = (self._rotation @ by_condition).reshape(len(by_condition), -1).T
        return noise_levels(brain[:-1], basis)

    def scale_people(self, values: Array, factors: Array) -> Array:
        """Share the grand mean among the people's means first, and gather it again afterward."""
        root_n, means = np.sqrt(self.layout.n_people), slice(-self.layout.n_people - 1, -1)
        scaled = values.copy()
        scaled[..., means] += values[..., -1:] / root_n
        scaled[..., :-1] *= factors
        scaled[..., -1] = scaled[..., means].sum(axis=-1) / root_n
        scaled[..., means] -= scaled[..., -1:] / root_n
        return scaled

    def relabelings(self, count: int, seed: int, *, permute: bool) -> Draws:
        """Flip the sign of whole people, or whole families, even if scores are to ``permute``.

        Shuffling labels would assume that all conditions and groups are equally noisy. Summed
        over many features, a small difference in noise then passes for an effect.
        """
        families = np.tile(self.layout.families, len(self.layout.rows))
        flips = sign_flips(families, count, seed=seed)
        return flips.then(lambda signs: self._embed(signs[:, None] * self._weights))

    def toolbox_orders(self, count: int, seed: int) -> Draws:
        """Shuffle conditions within each person, then people across groups."""
        rows = self.layout.rows

        def draw(rng: np.random.Generator) -> Array:
            within = rng.permuted(np.tile(rows, (DRAWS_PER_BLOCK, 1, 1)), axis=1)
            people = rng.random((DRAWS_PER_BLOCK, 1, rows.shape[1])).argsort(axis=2)
            orders = np.empty((DRAWS_PER_BLOCK, rows.size), dtype=np.intp)
            orders[:, rows] = np.take_along_axis(within, people, axis=2)
            return orders

        return Draws.seeded(count, draw, seed=seed, purpose="task orders")

    def reordered(self, orders: Array) -> Array:
        """Reorder the images, with the confounds removed."""
        rows, n_cells = self.layout.rows.ravel(), len(self.labels)
        weights = self._weights[:, np.argsort(rows)]
        moved = weights[:, np.argsort(orders, axis=1)[:, rows]].transpose(1, 0, 2)
        moved -= moved @ self._regressors[:, n_cells:] @ self._estimators[n_cells:]
        return self._embed(moved)

    def resampled(self, counts: Array, lengths: Array | None) -> list[Term]:
        """Reweigh the model's residuals, which without confounds is to resample the images."""
        extra = (counts[:, self.layout.rows.ravel()] - 1) * self._weights[:, None]
        weights = self._weights[:, None] + extra - extra @ self._basis @ self._basis.T
        return [Term(slice(0, self.design.shape[1]), self._embed(weights))]

    def drawn_scores(self, counts: Array, scores: Array) -> Array:
        """Return each cell's mean score."""
        return self.resampled(counts, None)[0].regressors.transpose(1, 0, 2) @ scores

    def cell_scores(self, scores: Array) -> Array:
        """Return each cell's mean of (caller's rows, LVs) scores, centered like the images."""
        return self._weights @ scores[self.layout.rows.ravel()]

    def adjust(self, scores: Array) -> Array:
        """Remove the confounds from (caller's rows, LVs) scores."""
        rows, n_cells = self.layout.rows.ravel(), len(self.labels)
        adjusted = scores.copy()
        adjusted[rows] -= self._regressors[:, n_cells:] @ (
            self._estimators[n_cells:] @ scores[rows]
        )
        return adjusted


def _centered(layout: Layout, centering: Centering) -> Array:
    n_groups, n_conditions = len(layout.group_names), len(layout.rows)
    if n_groups * n_conditions == 1:
        raise InputError(
            "Task PLS needs two or more conditions or groups. Name them, or else a behavior."
        )
    if n_groups == 1 and centering in ("within-condition", "interaction"):
        raise InputError(
            f"With one group, the centering '{centering}' leaves no effect. Name the groups, or "
            "choose within-group."
        )
    same_group, same_condition = np.eye(n_groups), np.eye(n_conditions)
    if centering == "grand-mean":
        proportions = np.repeat(layout.group_sizes, n_conditions) / layout.rows.size
        return np.eye(len(proportions)) - proportions
    if centering != "within-group" or n_conditions == 1:
        same_group -= 1 / n_groups
    if centering != "within-condition" and n_conditions > 1:
        same_condition -= 1 / n_conditions
    return np.kron(same_group, same_condition)
