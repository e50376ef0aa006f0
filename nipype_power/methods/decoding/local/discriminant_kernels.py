"""The compiled loops of the LDA searchlights.

Both fill a ``system``: the within-class scatter of a neighborhood and, to its right, the class
means and the test volumes as columns. One Cholesky factorization then whitens all of them.
"""

import math

import numpy as np

from nipype_power.methods import lanes
from nipype_power.methods.arrays import Array
from nipype_power.methods.compiled import kernel
from nipype_power.methods.decoding import classifiers
from nipype_power.methods.decoding.classifiers import NEGLIGIBLE
from nipype_power.methods.decoding.local.subspace_kernels import (
    leading_eigenvalues,
    leading_eigenvectors,
    reflect_back,
    tridiagonal_times,
    tridiagonalize,
)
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

_ledoit_wolf = kernel(classifiers.ledoit_wolf)
_whole_lanes = kernel(lanes.whole_lanes)


@kernel
def subtract_products(total: Array, rows: Array, size: int, out: Array) -> None:
    """Set the upper triangle of ``out`` to that of ``total - rows.T @ rows``."""
    for i in range(0, size, HEIGHT):
        for j in range(i - i % WIDTH, size, WIDTH):
            products = block_product(rows, 0, i, rows, 0, j, len(rows))
            for step in range(HEIGHT):
                store(out, i + step, j, load(total, i + step, j) - products[step])


@kernel
def _multiply(
    left: Array, right: Array, depth: int, n_rows: int, n_columns: int, out: Array, start: int
) -> None:
    """Write ``left.T @ right`` into ``out`` from column ``start`` on."""
    for j in range(0, n_columns, WIDTH):
        for i in range(0, n_rows, HEIGHT):
            products = block_product(left, 0, i, right, 0, j, depth)
            for step in range(HEIGHT):
                store(out, i + step, start + j, products[step])


@kernel
def _gather_rows(
    source: Array, start: int, length: int, rows: Array, size: int, out: Array, place: int
) -> None:
    for i in range(size):
        for j in range(0, length, WIDTH):
            store(out, i, place + j, load(source, rows[i], start + j))


@kernel
def _whiten(system: Array, size: int, width: int, inverse: Array) -> bool:
    """Factor the scatter as ``U' U`` and solve ``U'`` for the other columns; False if singular."""
    edge = _whole_lanes(size)
    for i in range(edge):
        if i < size:
            for j in range(size, edge):
                system[i, j] = 0.0
        else:
            for j in range(0, width, WIDTH):
                store(system, i, j, 0.0)
            system[i, i] = 1.0
    for i in range(0, size, HEIGHT):
        first = i - i % WIDTH
        products = block_product(system, 0, i, system, 0, first, i)
        for row in range(HEIGHT):
            store(inverse, row, 0, load(system, i + row, first) - products[row])
        # The diagonal block is factored one number at a time, keeping the pivots' reciprocals.
        for row in range(HEIGHT):
            column = i - first + row
            for above in range(row):
                multiple = load(inverse, above, 0) * at(inverse, above, column)
                store(inverse, row, 0, load(inverse, row, 0) - multiple)
            pivot = at(inverse, row, column)
            if not pivot > NEGLIGIBLE * at(system, i + row, i + row):
                return False
            inverse[HEIGHT, row] = 1 / math.sqrt(pivot)
            store(inverse, row, 0, load(inverse, row, 0) * at(inverse, HEIGHT, row))
            store(system, i + row, first, load(inverse, row, 0))
        for j in range(first + WIDTH, width, WIDTH):
            p0, p1, p2, p3 = block_product(system, 0, i, system, 0, j, i)
            r0 = (load(system, i, j) - p0) * at(inverse, HEIGHT, 0)
            p1 += r0 * at(system, i, i + 1)
            r1 = (load(system, i + 1, j) - p1) * at(inverse, HEIGHT, 1)
            p2 = p2 + r0 * at(system, i, i + 2) + r1 * at(system, i + 1, i + 2)
            r2 = (load(system, i + 2, j) - p2) * at(inverse, HEIGHT, 2)
            p3 = p3 + r0 * at(system, i, i + 3) + r1 * at(system, i + 1, i + 3)
            p3 += r2 * at(system, i + 2, i + 3)
            store(system, i, j, r0)
            store(system, i + 1, j, r1)
            store(system, i + 2, j, r2)
            store(system, i + 3, j, (load(system, i + 3, j) - p3) * at(inverse, HEIGHT, 3))
    return True


@kernel
def _classify(
    system: Array,
    size: int,
    priors: Array,
    labeling: int,
    n_classes: int,
    n_tested: int,
    small: Array,
    winners: Array,
    row: int,
) -> None:
    """Write the class of each test volume to a row of ``winners``, unless it is singular."""
    means = _whole_lanes(size)
    tested = means + _whole_lanes(n_classes)
    if not _whiten(system, size, tested + n_tested, small):
        return
    for c in range(0, n_classes, WIDTH):
        squares = repeat(0.0)
        for k in range(size):
            squares += load(system, k, means + c) * load(system, k, means + c)
        store(small, 0, c, load(priors, labeling, c) - squares * 0.5)
    for j in range(0, n_tested, WIDTH):
        best, winner = repeat(-np.inf), repeat(0.0)
        for c in range(0, n_classes, HEIGHT):
            products = block_product(system, 0, means + c, system, 0, tested + j, size)
            for step in range(HEIGHT):
                score = products[step] + at(small, 0, c + step)
                winner = if_above(score, best, float(c + step), winner)
                best = if_above(score, best, score, best)
        store(winners, row, j, winner)


@kernel
def shrinkage_lda(
    scatter: Array,
    means: Array,
    tested: Array,
    priors: Array,
    members: Array,
    sizes: Array,
    fourth_moments: Array,
    shrinkage: float,
    n_training: int,
    n_classes: int,
    n_tested: int,
    system: Array,
    small: Array,
    winners: Array,
) -> None:
    """Classify one fold's test volumes at each center of a tile.

    Parameters
    ----------
    scatter : (voxels, voxels) array
        Upper triangle of the within-class scatter.
    means, tested : (voxels, classes) and (voxels, volumes) arrays
    priors : (1, classes) array
        Log priors over the number of training volumes, padded with minus infinity.
    members, sizes : arrays of int
        Those of the `Tile`.
    fourth_moments : (centers,) array
        For Ledoit and Wolf's shrinkage; empty to use the fixed ``shrinkage``.
    shrinkage, n_training, n_classes, n_tested : numbers
    system, small : arrays
        Work space.
    winners : (centers, volumes) array
        Receives the classes, and is left alone where the scatter is singular.
    """
    for center in range(len(sizes)):
        size, voxels = sizes[center], members[center]
        trace = squares = 0.0
        for i in range(size):
            row = voxels[i]
            trace += at(scatter, row, row)
            for j in range(i, size):
                system[np.uintp(i), np.uintp(j)] = at(scatter, row, at(members, center, j))
        if len(fourth_moments):
            for i in range(size):
                squares -= at(system, i, i) * at(system, i, i)
                for j in range(i, size):
                    squares += 2 * at(system, i, j) * at(system, i, j)
            shrinkage = _ledoit_wolf(trace, squares, fourth_moments[center], n_training, size)
        for i in range(size):
            for j in range(i - i % WIDTH, size, WIDTH):
                store(system, i, j, load(system, i, j) * (1 - shrinkage))
            system[i, i] += shrinkage * trace / size
        edge, zero = _whole_lanes(size), size - size
        _gather_rows(means, zero, n_classes, voxels, size, system, edge)
        _gather_rows(tested, zero, n_tested, voxels, size, system, edge + _whole_lanes(n_classes))
        _classify(system, size, priors, zero, n_classes, n_tested, small, winners, center)


@kernel
def pca_lda(
    scatter: Array,
    means: Array,
    tested: Array,
    priors: Array,
    roots: Array,
    members: Array,
    sizes: Array,
    n_components: int,
    n_classes: int,
    n_tested: int,
    spaces: tuple[Array, ...],
    winners: Array,
) -> None:
    """Classify one fold's test volumes at each center, under labelings that share the PCA.

    Parameters
    ----------
    scatter : (voxels, voxels) array
        Upper triangle of the total scatter; the lower is filled in.
    means : (voxels, labelings * padded classes) array
        Like ``tested``, minus the training mean.
    tested, priors, members, sizes
        As for `shrinkage_lda`, with a row of ``priors`` for each labeling.
    roots : (labelings, classes) array
        Square roots of the class counts.
    n_components, n_classes, n_tested : int
    spaces : tuple of arrays
        Work space.
    winners : (centers * labelings, volumes) array
        Receives the classes, and is left alone where the subspace is ill-defined.
    """
    matrix, work, ratios, basis, gathered, reduced, projected, weighted, system, small = spaces
    stride = _whole_lanes(n_classes)
    for i in range(len(means)):
        for j in range(i):
            scatter[np.uintp(i), np.uintp(j)] = at(scatter, j, i)
    for center in range(len(sizes)):
        size, voxels = sizes[center], members[center]
        count, zero = min(n_components, size), size - size
        edge = _whole_lanes(count)
        for i in range(size):
            # Reducing the matrix takes only the blocks on and below its diagonal.
            row = voxels[i]
            for j in range(min(size, _whole_lanes(i + 1)) if count < size else size):
                matrix[np.uintp(i), np.uintp(j)] = at(scatter, row, at(members, center, j))
            store(matrix, i, size, 0.0)
        if count < size:
            tridiagonalize(matrix, size, work)
            if not leading_eigenvalues(size, count, work):
                continue
            leading_eigenvectors(size, count, work, ratios, basis)
            tridiagonal_times(size, count, work, basis, gathered)
            _multiply(basis, gathered, size, count, count, reduced, zero)
            reflect_back(matrix, size, count, basis)
        else:
            for i in range(size):
                for j in range(0, size, WIDTH):
                    store(reduced, i, j, load(matrix, i, j))
                    store(basis, i, j, 0.0)
                basis[i, i] = 1.0
        _gather_rows(tested, zero, n_tested, voxels, size, gathered, zero)
        _multiply(basis, gathered, size, count, n_tested, projected, zero)
        for labeling in range(len(priors)):
            _gather_rows(means, labeling * stride, n_classes, voxels, size, gathered, zero)
            _multiply(basis, gathered, size, count, n_classes, system, edge)
            for i in range(count):
                for c in range(n_classes):
                    entry = at(system, i, edge + c) * at(roots, labeling, c)
                    weighted[np.uintp(c), np.uintp(i)] = entry
                for j in range(0, n_tested, WIDTH):
                    store(system, i, edge + stride + j, load(projected, i, j))
            subtract_products(reduced, weighted, count, system)
            row = center * len(priors) + labeling
            _classify(system, count, priors, labeling, n_classes, n_tested, small, winners, row)
