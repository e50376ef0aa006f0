"""The compiled loops of the searchlights whose scores are sums over voxels.

Along a line of centers, a voxel belongs to one unbroken span of them. Voxels of the same span form
a group, whose sum is made once: it joins a running total at the span's start and leaves at its end.
"""

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.compiled import kernel
from nipype_power.methods.lanes import (
    HEIGHT,
    WIDTH,
    at,
    block_product,
    if_above,
    load,
    repeat,
    store,
)


@kernel
def sum_neighborhoods(values: Array, rows: Array, groups: Array, sums: Array) -> None:
    """Sum the rows of (voxels, columns) values over each neighborhood, into zeroed ``sums``.

    ``rows`` and ``groups`` are those of a `Spans`, and ``sums`` has a row more than the centers.
    """
    for group in range(len(groups) - 1):
        start, stop = at(groups, group, 1), at(groups, group, 2)
        for j in range(0, values.shape[1], WIDTH):
            total = repeat(0.0)
            for k in range(at(groups, group, 0), at(groups, group + 1, 0)):
                total += load(values, rows[k], j)
            store(sums, start, j, load(sums, start, j) + total)
            store(sums, stop, j, load(sums, stop, j) - total)
    for center in range(1, len(sums)):
        for j in range(0, values.shape[1], WIDTH):
            store(sums, center, j, load(sums, center, j) + load(sums, center - 1, j))


@kernel
def best_templates(
    tested: Array,
    templates: Array,
    rows: Array,
    groups: Array,
    lines: Array,
    levels: Array,
    factors: Array,
    n_tested: int,
    n_templates: int,
    packed_tested: Array,
    packed_templates: Array,
    leaving: Array,
    bests: Array,
    winners: Array,
) -> None:
    """Find, for each center and test volume, the template of highest score.

    With ``s`` the neighborhood's sum of ``tested * template``, the score is
    ``s * scale + level * slope + offset``.

    Parameters
    ----------
    tested, templates : (voxels, volumes) and (voxels, templates) arrays
    rows, groups, lines : arrays of int
        Those of a `Spans`.
    levels : (centers, volumes) array
    factors : (centers, 3 * templates) array
        The scale, slope and offset of each template in turn.
    n_tested, n_templates : int
        The latter is a multiple of `HEIGHT`.
    packed_tested, packed_templates, leaving, bests : arrays
        Work space; ``leaving`` is zero.
    winners : (centers, volumes) array
        Receives the templates' numbers.
    """
    for line in range(len(lines) - 1):
        first, last = at(lines, line, 0), at(lines, line + 1, 0)
        base = at(groups, at(lines, line, 1), 0)
        depth = at(groups, at(lines, line + 1, 1), 0) - base
        # Each block of templates is laid out in the order in which it will be read.
        for k in range(depth):
            for block in range(n_templates // HEIGHT):
                for i in range(HEIGHT):
                    value = at(templates, rows[base + k], block * HEIGHT + i)
                    packed_templates[np.uintp(block * depth + k), i] = value
        for j in range(0, n_tested, WIDTH):
            for k in range(depth):
                store(packed_tested, k, 0, load(tested, rows[base + k], j))
            for center in range(first, last):
                store(bests, center - first, 0, -np.inf)
            for c in range(0, n_templates, HEIGHT):
                s0 = s1 = s2 = s3 = repeat(0.0)
                group = at(lines, line, 1)
                for center in range(first, last):
                    while at(groups, group, 1) == center:
                        k = at(groups, group, 0) - base
                        size = at(groups, group + 1, 0) - base - k
                        row = c // HEIGHT * depth + k
                        p0, p1, p2, p3 = block_product(
                            packed_templates, row, 0, packed_tested, k, 0, size
                        )
                        s0, s1, s2, s3 = s0 + p0, s1 + p1, s2 + p2, s3 + p3
                        end = (at(groups, group, 2) - first - 1) * HEIGHT
                        store(leaving, end, 0, load(leaving, end, 0) + p0)
                        store(leaving, end + 1, 0, load(leaving, end + 1, 0) + p1)
                        store(leaving, end + 2, 0, load(leaving, end + 2, 0) + p2)
                        store(leaving, end + 3, 0, load(leaving, end + 3, 0) + p3)
                        group += 1
                    best, winner = load(bests, center - first, 0), load(winners, center, j)
                    level, sums = load(levels, center, j), (s0, s1, s2, s3)
                    for i in range(HEIGHT):
                        column = 3 * (c + i)
                        score = level * at(factors, center, column + 1)
                        score += sums[i] * at(factors, center, column)
                        score += at(factors, center, column + 2)
                        winner = if_above(score, best, float(c + i), winner)
                        best = if_above(score, best, score, best)
                    store(bests, center - first, 0, best)
                    store(winners, center, j, winner)
                    end = (center - first) * HEIGHT
                    s0, s1 = s0 - load(leaving, end, 0), s1 - load(leaving, end + 1, 0)
                    s2, s3 = s2 - load(leaving, end + 2, 0), s3 - load(leaving, end + 3, 0)
                    for i in range(HEIGHT):
                        store(leaving, end + i, 0, 0.0)
