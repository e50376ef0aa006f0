"""Searchlights whose scores are sums over voxels: naive Bayes, nearest mean, nearest neighbor."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.decoding.classifiers import (
    BY_CORRELATION,
    NEGLIGIBLE,
    class_sums,
    class_variances,
)
from nipype_power.methods.decoding.local.additive_kernels import best_templates, sum_neighborhoods
from nipype_power.methods.decoding.local.neighborhoods import Tile
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.methods.lanes import HEIGHT, WIDTH, padded, workspace
from nipype_power.options.decoding import ClassifierOptions


@dataclass(frozen=True)
class Spans:
    """A tile's voxels, grouped by the span of centers along a line that they belong to.

    Attributes
    ----------
    rows : array of int
        The voxels of each group in turn.
    groups : (groups + 1, 3) array of int
        Where the group starts in ``rows``, its first center, and the center after its last.
    lines : (lines + 1, 2) array of int
        The line's first center and first group.
    """

    rows: Array
    groups: Array
    lines: Array

    @classmethod
    def of(cls, tile: Tile) -> Self:
        """Find the spans. A voxel that leaves a line's neighborhoods and returns has several."""
        n_centers, n_voxels, starts_line = len(tile.sizes), len(tile.voxels), tile.starts_line
        centers = np.repeat(np.arange(n_centers), tile.sizes)
        pairs = np.cumsum(starts_line)[centers] * n_voxels + tile.members[tile.members >= 0]
        keys = np.sort(pairs * (n_centers + 1) + centers)
        pairs, centers = np.divmod(keys, n_centers + 1)
        first = np.flatnonzero(np.diff(keys, prepend=-2) > 1)
        pairs, lengths = pairs[first], np.diff(first, append=len(keys))
        spans = centers[first] * (n_centers + 1) + centers[first] + lengths
        order = np.argsort(spans, kind="stable")
        spans, begins = np.unique(spans[order], return_index=True)
        groups = np.column_stack([begins, *np.divmod(spans, n_centers + 1)])
        firsts = np.append(np.flatnonzero(starts_line), n_centers)
        return cls(
            pairs[order] % n_voxels,
            np.vstack([groups, [len(order), n_centers, n_centers]]),
            np.column_stack([firsts, np.searchsorted(groups[:, 1], firsts)]),
        )

    @property
    def n_centers(self) -> int:
        """Number of centers."""
        return int(self.lines[-1, 0])

    def sums(self, values: Array) -> Array:
        """Return the (centers, columns) sums of `padded` (voxels, columns) values."""
        sums = workspace(self.n_centers + 1, values.shape[1])
        sum_neighborhoods(values, self.rows, self.groups, sums)
        return sums[:-1]

    def with_two_terms(self, n_voxels: int) -> "Spans":
        """Return the spans for arrays that stack a second term of each voxel below the first."""
        rows = (self.rows[:, None] + [0, n_voxels]).ravel()
        return Spans(rows, self.groups * [2, 1, 1], self.lines)

    def best(self, tested: Array, templates: Array, levels: Array, factors: Array) -> Array:
        """Run `best_templates`. ``factors`` has shape (centers, templates, 3)."""
        n_tested = levels.shape[1]
        spare = -factors.shape[1] % HEIGHT
        unbeatable = np.broadcast_to([0, 0, -np.inf], (self.n_centers, spare, 3))
        factors = np.hstack([factors, unbeatable])
        n_templates = factors.shape[1]
        depth = np.diff(self.groups[self.lines[:, 1], 0]).max()
        length = np.diff(self.lines[:, 0]).max()
        winners = workspace(self.n_centers, n_tested)
        best_templates(
            tested,
            templates,
            self.rows,
            self.groups,
            self.lines,
            padded(levels),
            factors.reshape(self.n_centers, -1),
            n_tested,
            n_templates,
            workspace(depth, WIDTH),
            np.empty((depth * n_templates // HEIGHT, HEIGHT)),
            workspace(length * HEIGHT, WIDTH),
            workspace(length, WIDTH),
            winners,
        )
        return winners[:, :n_tested].astype(np.int32)


def predict_tile(
    values: Array, tile: Tile, scheme: Scheme, labelings: Array, options: ClassifierOptions
) -> Iterator[tuple[int, int, Array]]:
    """Yield a fold, a labeling's number and the (centers, test volumes) predictions, for all."""
    spans, name = Spans.of(tile), options.classifier
    if name == "nnc":
        # Which volume is nearest does not depend on the labels.
        for fold, training in enumerate(scheme.training):
            rows = np.flatnonzero(training)
            rows = rows[np.argsort(scheme.labels[rows], kind="stable")]
            nearest = rows[_by_correlation(spans, tile.sizes, values[~training], values[rows])]
            for number, labels in enumerate(labelings):
                yield fold, number, labels[nearest]
        return
    if name not in BY_CORRELATION:
        values -= values.mean(axis=0)
        spread = float(np.median(np.einsum("ij,ij->j", values, values))) / len(values)
    for number, labels in enumerate(labelings):
        totals = class_sums(values, labels[None], scheme.n_classes)[0]
        if name != "nmc":
            total_squares = class_sums(values**2, labels[None], scheme.n_classes)[0]
        for fold, training in enumerate(scheme.training):
            tested, left_out = values[~training], labels[None, ~training]
            counts = np.bincount(labels[training])
            sums = totals - class_sums(tested, left_out, len(counts))[0]
            means = sums / counts[:, None]
            if name == "nmc":
                yield fold, number, _by_correlation(spans, tile.sizes, tested, means)
                continue
            squares = total_squares - class_sums(tested**2, left_out, len(counts))[0]
            squares -= np.multiply(sums, means, out=sums)
            variances = class_variances(squares, counts, spread, pooled=name == "pooled-gnb")
            yield fold, number, _by_likelihood(spans, tested, means, variances, counts)


def _by_correlation(spans: Spans, sizes: Array, tested: Array, templates: Array) -> Array:
    """Rank templates by their covariance with a volume, over their own standard deviation."""
    volumes, patterns = padded(tested.T), padded(templates.T)
    sums, squares = (spans.sums(terms)[:, : len(templates)] for terms in (patterns, patterns**2))
    means = divide(sums, sizes[:, None])
    spread = squares - sums * means
    scale = divide(1, np.sqrt(np.where(spread > NEGLIGIBLE * squares, np.abs(spread), 0)))
    factors = np.stack([scale, -means * scale, np.zeros_like(scale)], axis=-1)
    return spans.best(volumes, patterns, spans.sums(volumes)[:, : len(tested)], factors)


def _by_likelihood(
    spans: Spans, tested: Array, means: Array, variances: Array, counts: Array
) -> Array:
    """Rank classes by their Gaussian log-likelihood; ``variances`` has one row if it is pooled."""
    slopes = means / variances
    constants = spans.sums(padded((np.log(variances) + means * slopes).T))[:, : len(counts)]
    factors = np.zeros((*constants.shape, 3))
    factors[..., 0], factors[..., 2] = 1, np.log(counts) - 0.5 * constants
    if len(variances) > 1:
        spans = spans.with_two_terms(means.shape[1])
        tested, slopes = np.hstack([tested, tested**2]), np.hstack([slopes, -0.5 / variances])
    levels = np.zeros((spans.n_centers, len(tested)))
    return spans.best(padded(tested.T), padded(slopes.T), levels, factors)
