"""The compiled search for the leading principal subspace of one neighborhood.

LDA gives the same answer in any basis of that subspace. So the eigenvectors need not be made
orthogonal, and all can be found side by side, several times faster than by LAPACK.
"""

import math

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.compiled import kernel
from nipype_power.methods.lanes import WIDTH, at, if_above, load, repeat, store

WORK_ROWS = 12
_DIAGONAL, _BESIDE, _VECTOR, _IMAGE, _NEXT_IMAGE, _ALONG_ROWS, _SCRATCH = range(7)
_LOW, _HIGH, _SHIFT, _PIVOT, _COUNT = range(7, WORK_ROWS)

_SMALLEST = 1e-9  # eigenvalue, as a proportion of the trace
_CLOSEST = 2e-5  # relative distance between two eigenvalues
_BISECTIONS = 24  # narrow the range to a twentieth of that distance
_REFINEMENTS = 3


@kernel
def _update_and_multiply(matrix: Array, m: int, work: Array) -> None:
    """Apply the waiting reflection to the first ``m`` rows, and multiply them by row ``m``.

    Only the blocks on and below the diagonal are kept, and each below it serves its mirror too.
    """
    work[_VECTOR, m] = work[_IMAGE, m] = 0.0  # rows go in pairs, and row m must stay
    for j in range(0, m, WIDTH):
        store(work, _NEXT_IMAGE, j, 0.0)
    for i in range(0, m, 2):
        v0, p0, u0 = at(work, _VECTOR, i), at(work, _IMAGE, i), at(matrix, m, i)
        v1, p1, u1 = at(work, _VECTOR, i + 1), at(work, _IMAGE, i + 1), at(matrix, m, i + 1)
        along0 = along1 = repeat(0.0)
        for j in range(0, i + 1, WIDTH):
            vector, image = load(work, _VECTOR, j), load(work, _IMAGE, j)
            row0 = load(matrix, i, j) - image * v0 - vector * p0
            row1 = load(matrix, i + 1, j) - image * v1 - vector * p1
            store(matrix, i, j, row0)
            store(matrix, i + 1, j, row1)
            store(work, _NEXT_IMAGE, j, load(work, _NEXT_IMAGE, j) + row0 * u0 + row1 * u1)
            if j + WIDTH <= i:
                along0 += row0 * load(matrix, m, j)
                along1 += row1 * load(matrix, m, j)
        store(work, _SCRATCH, 0, along0)
        store(work, _SCRATCH, WIDTH, along1)
        sum0 = sum1 = 0.0
        for lane in range(WIDTH):
            sum0 += at(work, _SCRATCH, lane)
            sum1 += at(work, _SCRATCH, WIDTH + lane)
        work[_ALONG_ROWS, np.uintp(i)], work[_ALONG_ROWS, np.uintp(i + 1)] = sum0, sum1
    for i in range(m):
        work[_NEXT_IMAGE, np.uintp(i)] += at(work, _ALONG_ROWS, i)


@kernel
def tridiagonalize(matrix: Array, size: int, work: Array) -> None:
    """Reduce a symmetric matrix by Householder reflections, from its last row up.

    Row ``m`` becomes the ``v`` of the reflection ``1 - v v'`` of the first ``m`` coordinates.
    ``work`` receives the diagonal, and beside it the entries that link each row to the one before.
    """
    for j in range(0, size + 1, WIDTH):
        store(work, _VECTOR, j, 0.0)
        store(work, _IMAGE, j, 0.0)
    # A reflection's update waits for the next one, so that both take one pass over the matrix.
    for m in range(size - 1, -1, -1):
        for j in range(0, m + 1, WIDTH):
            update = load(work, _IMAGE, j) * at(work, _VECTOR, m)
            update += load(work, _VECTOR, j) * at(work, _IMAGE, m)
            store(matrix, m, j, load(matrix, m, j) - update)
        work[_DIAGONAL, m] = at(matrix, m, m)
        store(matrix, m, m, 0.0)
        squares = 0.0
        for i in range(m):
            squares += at(matrix, m, i) * at(matrix, m, i)
        work[_BESIDE, m] = 0.0
        scale = 0.0
        if squares > 0:
            last = at(matrix, m, m - 1)
            length = math.copysign(math.sqrt(squares), last)
            work[_BESIDE, m] = -length
            matrix[m, m - 1] = last + length
            scale = 1 / math.sqrt(squares + last * length)
        for j in range(0, m, WIDTH):
            store(matrix, m, j, load(matrix, m, j) * scale)
        _update_and_multiply(matrix, m, work)
        overlap = 0.0
        for i in range(m):
            overlap += at(work, _NEXT_IMAGE, i) * at(matrix, m, i)
        for j in range(0, m, WIDTH):
            vector = load(matrix, m, j)
            store(work, _VECTOR, j, vector)
            store(work, _IMAGE, j, load(work, _NEXT_IMAGE, j) - vector * (0.5 * overlap))


@kernel
def leading_eigenvalues(size: int, count: int, work: Array) -> bool:
    """Bracket the tridiagonal's largest eigenvalues; tell whether they are distinct and above 0."""
    trace = 0.0
    for i in range(size):
        trace += at(work, _DIAGONAL, i)
    for j in range(0, count, WIDTH):
        store(work, _LOW, j, _SMALLEST * trace)
        store(work, _HIGH, j, trace)
    for step in range(_BISECTIONS + 1):
        # The last step counts just below each eigenvalue, where there must be no other.
        for j in range(count):
            low, high = at(work, _LOW, j), at(work, _HIGH, j)
            work[_SHIFT, j] = math.sqrt(low * high) if step < _BISECTIONS else low * (1 - _CLOSEST)
            work[_PIVOT, j], work[_COUNT, j] = 1.0, 0.0
        # As many eigenvalues lie above a shift as the shifted matrix has positive pivots.
        for i in range(size):
            diagonal, square = at(work, _DIAGONAL, i), at(work, _BESIDE, i) ** 2
            for j in range(0, count, WIDTH):
                pivot = repeat(diagonal) - load(work, _SHIFT, j)
                pivot -= repeat(square) / load(work, _PIVOT, j)
                store(work, _PIVOT, j, pivot)
                store(work, _COUNT, j, load(work, _COUNT, j) + if_above(pivot, 0.0, 1.0, 0.0))
        for j in range(count):
            if step < _BISECTIONS:
                work[_LOW if at(work, _COUNT, j) > j else _HIGH, j] = at(work, _SHIFT, j)
            elif at(work, _COUNT, j) != j + 1:
                return False
    return True


@kernel
def leading_eigenvectors(size: int, count: int, work: Array, ratios: Array, basis: Array) -> None:
    """Find the tridiagonal's eigenvectors by twisted factorization (Parlett & Dhillon, 1997).

    Each pass also refines the eigenvalues, by the Rayleigh quotient. ``ratios`` is work space of
    ``3 * size`` rows, and ``basis`` receives a vector in each column.
    """
    work[_BESIDE, size] = 0.0
    for j in range(0, count, WIDTH):
        shift = load(work, _LOW, j)
        for _ in range(_REFINEMENTS):
            # Eliminate from the top and from the bottom at once.
            down = up = repeat(0.0)
            for i in range(size):
                back = size - 1 - i
                down = repeat(at(work, _DIAGONAL, i)) - shift - down * at(work, _BESIDE, i)
                up = repeat(at(work, _DIAGONAL, back)) - shift - up * at(work, _BESIDE, back + 1)
                store(ratios, 2 * size + i, 0, down)
                down = repeat(at(work, _BESIDE, i + 1)) / down
                up = repeat(at(work, _BESIDE, back)) / up
                store(ratios, i, 0, down)
                store(ratios, size + back, 0, up)
            # The two meet best at the row where the vector is largest.
            least, twist, residual = repeat(np.inf), repeat(0.0), repeat(0.0)
            for i in range(size):
                gap = load(ratios, 2 * size + i, 0)
                gap -= load(ratios, size + i + 1, 0) * at(work, _BESIDE, i + 1)
                twist = if_above(least, gap * gap, float(i), twist)
                residual = if_above(least, gap * gap, gap, residual)
                least = if_above(least, gap * gap, gap * gap, least)
            entry = squares = repeat(0.0)
            for i in range(size - 1, -1, -1):
                entry = if_above(twist, float(i), entry * load(ratios, i, 0) * -1.0, 1.0)
                store(basis, i, j, entry)
            for i in range(size):
                below = entry * load(ratios, size + i, 0) * -1.0
                entry = if_above(float(i), twist, below, load(basis, i, j))
                store(basis, i, j, entry)
                squares += entry * entry
            shift += residual / squares


@kernel
def tridiagonal_times(size: int, count: int, work: Array, basis: Array, product: Array) -> None:
    """Multiply the columns of ``basis`` by the tridiagonal."""
    for i in range(size):
        for j in range(0, count, WIDTH):
            entries = load(basis, i, j) * at(work, _DIAGONAL, i)
            entries += load(basis, max(i - 1, 0), j) * at(work, _BESIDE, i)
            entries += load(basis, min(i + 1, size - 1), j) * at(work, _BESIDE, i + 1)
            store(product, i, j, entries)


@kernel
def reflect_back(reflections: Array, size: int, count: int, basis: Array) -> None:
    """Turn vectors of the tridiagonal into vectors of the matrix that `tridiagonalize` reduced."""
    for j in range(0, count, WIDTH):
        overlap = load(basis, 0, j) * at(reflections, 1, 0)
        for m in range(1, size):
            # Apply one reflection while measuring the overlap with the next.
            following = min(m + 1, size - 1)
            coming, also = load(basis, m, j) * at(reflections, following, m), repeat(0.0)
            for i in range(m):
                entries = load(basis, i, j) - overlap * at(reflections, m, i)
                store(basis, i, j, entries)
                # Two sums take turns, so that neither waits for its last addition.
                coming, also = also + entries * at(reflections, following, i), coming
            overlap = coming + also
