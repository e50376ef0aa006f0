"""The one source of permutations and bootstrap draws.

Draws come in blocks, each seeded by its number, so that neither memory nor the result depends on
how many are made at once. Resample ``j`` of an array ``a`` is ``a[block[j]]``.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, as_codes, divide
from nipype_power.methods.parallel import fitting, slices

DRAWS_PER_BLOCK = 250
_MAX_REDRAWS = 100


def generator(seed: int, purpose: str, *keys: int) -> np.random.Generator:
    """Return the random stream for one purpose, independent of all other streams of the seed."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), *map(int, keys), seed])


@dataclass(frozen=True)
class Draws:
    """A number of resamples, made block by block on demand."""

    count: int
    make_block: Callable[[int], Array]
    changes: tuple[Callable[[Array], Array], ...] = ()

    @classmethod
    def seeded(
        cls, count: int, draw: Callable[[np.random.Generator], Array], *, seed: int, purpose: str
    ) -> "Draws":
        """Draw at random; ``draw`` returns `DRAWS_PER_BLOCK` resamples."""
        return cls(count, lambda block: draw(generator(seed, purpose, block)))

    @classmethod
    def supplied(cls, indices: Array) -> "Draws":
        """Use given resamples, of shape (resamples, rows)."""
        return cls(len(indices), lambda block: indices[block * DRAWS_PER_BLOCK :])

    def split(self) -> list["Draws"]:
        """Return each block as draws of its own, which are still to be made."""

        def only(number: int, count: int) -> Draws:
            return Draws(count, lambda _: self.make_block(number), self.changes)

        parts = enumerate(slices(self.count, DRAWS_PER_BLOCK))
        return [only(number, part.stop - part.start) for number, part in parts]

    def blocks(self, *, n_values: int = 1) -> Iterator[Array]:
        """Yield arrays of shape (at most `DRAWS_PER_BLOCK`, ...).

        Fewer draws come at a time where the caller makes many (``n_values``) numbers of each.
        """
        for number, part in enumerate(slices(self.count, DRAWS_PER_BLOCK)):
            block = self.make_block(number)
            for rows in _parts(part.stop - part.start, n_values):
                yield reduce(lambda draws, change: change(draws), self.changes, block[rows])

    def then(self, change: Callable[[Array], Array]) -> "Draws":
        """Return these draws changed, by a function that treats each draw on its own."""
        return Draws(self.count, self.make_block, (*self.changes, change))

    def all(self) -> Array:
        """Return every resample at once."""
        return np.concatenate(list(self.blocks()))


def _parts(n_draws: int, n_values: int) -> list[slice]:
    """Cut draws into parts that fit in memory. Drawn in turn, they continue one random stream."""
    return slices(n_draws, fitting(n_values, DRAWS_PER_BLOCK))


def split_together(draws: Sequence[Draws]) -> list[tuple[Draws, ...]]:
    """Return the blocks of equally many draws side by side; see `Draws.split`."""
    return list(zip(*(own.split() for own in draws), strict=True))


def blocks_together(draws: Sequence[Draws], *, n_values: int = 1) -> Iterator[tuple[Array, ...]]:
    """Yield the arrays of equally many draws side by side; see `Draws.blocks`."""
    return zip(*(own.blocks(n_values=n_values) for own in draws), strict=True)


def group_rows(codes: Array) -> list[Array]:
    """Return the rows of each distinct code, in the codes' order."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


class FamilySums:
    """Adds up the rows of each family, given one code a row."""

    def __init__(self, families: Array) -> None:
        self._families = families
        self._alone = bool((families == np.arange(len(families))).all())

    @cached_property
    def by_size(self) -> list[tuple[Array, Array]]:
        """For each size, the numbers of its families, and their (families, size) rows."""
        order = np.argsort(self._families, kind="stable")
        _, starts, sizes = np.unique(self._families[order], return_index=True, return_counts=True)
        return [
            (alike, order[starts[alike, None] + np.arange(sizes[alike[0]])])
            for alike in group_rows(sizes)
        ]

    def __call__(self, values: Array) -> Array:
        """Turn (rows, ...) into (families, ...)."""
        if self._alone:
            return values
        sums = [values[rows].sum(axis=1) for _, rows in self.by_size]
        return np.concatenate(sums)[self._places]

    @cached_property
    def _places(self) -> Array:
        return np.argsort(np.concatenate([alike for alike, _ in self.by_size]))


def family_codes(families: ArrayLike | None, n_rows: int) -> Array:
    """Return one family number a row; without families, everyone is a family of one."""
    codes = as_codes(families, "families", n_rows=n_rows)
    return np.arange(n_rows) if codes is None else codes


def permutations(
    n_rows: int,
    count: int,
    *,
    seed: int,
    sites: ArrayLike | None = None,
    families: ArrayLike | None = None,
    indices: ArrayLike | None = None,
) -> Draws:
    """Return permutations that keep rows in their site and families whole.

    Families trade places with others of the same size and sites, and members within a family.
    Given ``indices``, of shape (permutations, rows), are checked and used instead.
    """
    if indices is not None:
        given = _check_indices(indices, "permutation_indices", n_rows)
        if (np.sort(given, axis=1) != np.arange(n_rows)).any():
            raise InputError("Each row of permutation_indices must hold every row number once.")
        return Draws.supplied(given)
    site_codes = as_codes(np.zeros(n_rows) if sites is None else sites, "sites", n_rows=n_rows)
    assert site_codes is not None
    alike = defaultdict(list)
    for rows in group_rows(family_codes(families, n_rows)):
        by_site = rows[np.argsort(site_codes[rows], kind="stable")]
        alike[tuple(site_codes[by_site].tolist())].append(by_site)
    if count and all(len(rows) == 1 and len(set(key)) == len(key) for key, rows in alike.items()):
        raise InputError(
            "No two participants can trade places, since no two share a site. "
            "Check the site and family columns."
        )

    def draw(rng: np.random.Generator) -> Array:
        block = np.empty((DRAWS_PER_BLOCK, n_rows), dtype=np.int32)
        for member_sites, members in alike.items():
            rows = np.array(members)
            parts = [block[part] for part in _parts(DRAWS_PER_BLOCK, rows.size)]
            for part in parts:
                order = rng.permuted(np.tile(np.arange(len(rows)), (len(part), 1)), axis=1)
                part[:, rows] = rows[order]
            for part in parts if len(member_sites) > 1 else ():
                within = np.argsort(rng.random((len(part), *rows.shape)) + member_sites, axis=2)
                part[:, rows] = np.take_along_axis(part[:, rows], within, axis=2)
        return block

    return Draws.seeded(count, draw, seed=seed, purpose="permutations").then(_as_indices)


def sign_flips(families: Array, count: int, *, seed: int) -> Draws:
    """Return a random sign for each row; the rows of a family, one code a row, share theirs."""
    family = np.unique(families, return_inverse=True)[1]

    n_families = family.max() + 1

    def draw(rng: np.random.Generator) -> Array:
        block = np.empty((DRAWS_PER_BLOCK, n_families), dtype=np.int8)
        for part in _parts(DRAWS_PER_BLOCK, n_families):
            block[part] = 2 * rng.integers(2, size=block[part].shape, dtype=np.int32) - 1
        return block

    flips = Draws.seeded(count, draw, seed=seed, purpose="sign flips")
    return flips.then(lambda signs: signs.take(family, axis=1).astype(np.float64))


def bootstraps(
    n_rows: int,
    count: int,
    *,
    seed: int,
    families: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    varying: Array | None = None,
    indices: ArrayLike | None = None,
) -> Draws:
    """Return bootstrap draws as counts: how often each row is drawn.

    Whole families are drawn, within the stratum of their first row. A draw in which a column of
    ``varying``, of shape (rows, columns), is constant in a stratum, or rests on two rows, is made
    again. Given ``indices``, of shape (draws, rows), are checked and counted instead.
    """
    if indices is not None:
        return Draws.supplied(_count(_check_indices(indices, "bootstrap_indices", n_rows)))
    family = family_codes(families, n_rows)
    first_rows = np.unique(family, return_index=True)[1]
    stratum = as_codes(strata, "strata", n_rows=n_rows)
    pools = [np.arange(len(first_rows))] if stratum is None else group_rows(stratum[first_rows])

    def draw(rng: np.random.Generator, size: int = DRAWS_PER_BLOCK) -> Array:
        counts = np.empty((size, len(first_rows)), dtype=np.int32)
        for pool in pools:
            for part in _parts(size, len(pool)):
                drawn = rng.integers(len(pool), size=(part.stop - part.start, len(pool)))
                counts[part, pool] = _count(drawn)
        return counts.take(family, axis=1)

    members = [np.arange(n_rows)] if stratum is None else group_rows(stratum)
    sampler = draw if varying is None else partial(_draw_varying, draw, varying, members)
    return Draws.seeded(count, sampler, seed=seed, purpose="bootstraps").then(_as_indices)


def _as_indices(block: Array) -> Array:
    return block.astype(np.intp)


def _draw_varying(
    draw: Callable[..., Array], varying: Array, strata: list[Array], rng: np.random.Generator
) -> Array:
    counts = draw(rng)
    for _ in range(_MAX_REDRAWS):
        parts = _parts(len(counts), counts.shape[1])
        constant = np.concatenate([_is_constant(counts[part], varying, strata) for part in parts])
        if not constant.any():
            return counts
        counts[constant] = draw(rng, constant.sum())
    raise InputError("A measure varies in too few participants to bootstrap. Leave it out.")


def _is_constant(counts: Array, varying: Array, strata: list[Array]) -> Array:
    constant = np.zeros(len(counts), dtype=bool)
    for rows in strata:
        own = counts.take(rows, axis=1)
        weights = divide(own, own.sum(axis=1, keepdims=True))
        # Two people correlate at ±1, whatever their values.
        constant |= np.count_nonzero(own, axis=1) < min(3, len(rows) - 1)
        squares = weights @ varying[rows] ** 2
        constant |= (squares - (weights @ varying[rows]) ** 2 <= 1e-10 * squares).any(axis=1)
    return constant


def _count(indices: Array) -> Array:
    offsets = np.arange(len(indices))[:, None] * indices.shape[1]
    return np.bincount((indices + offsets).ravel(), minlength=indices.size).reshape(indices.shape)


def _check_indices(indices: ArrayLike, name: str, n_rows: int) -> Array:
    given = np.asarray(indices)
    if given.ndim != 2 or given.shape[1] != n_rows:
        raise InputError(f"{name} must have shape (resamples, {n_rows}), not {given.shape}.")
    if not np.isin(given, np.arange(n_rows)).all():
        raise InputError(f"{name} must hold row numbers from 0 to {n_rows - 1}.")
    return given.astype(np.intp)


def permutation_p(observed: ArrayLike, null: Array) -> Array:
    """Return (count + 1) / (permutations + 1) for each observed value; NaN for an empty null.

    A null value that equals the observed one up to rounding counts against it.

    >>> permutation_p([0.5, 3.0, 9.0], np.array([1.0, 2.0, 3.0])).tolist()
    [1.0, 0.5, 0.25]
    """
    values = np.asarray(observed, dtype=np.float64)
    if not len(null):
        return np.full(values.shape, np.nan)
    rounding = 1e-5 if null.dtype == np.float32 else 1e-11
    below = np.searchsorted(np.sort(null), values * (1 - rounding * np.sign(values)))
    return (len(null) - below + 1) / (len(null) + 1)


def percentile_interval(draws: Array, confidence: float) -> Array:
    """Return the central interval over the first axis, as an array of shape (2, ...)."""
    return np.quantile(draws, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0, method="hazen")
