"""The compiled inner loops of CPM and CMEP."""

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.compiled import kernel

_MAX_SWEEPS = 10_000
_MEMORY = 5


@kernel
def sum_selected(
    total: Array, share: Array, scales: Array, limits: Array, edges: Array, sums: Array
) -> None:
    """Add up, for every participant, the edges whose covariance with a score passes its limit.

    Parameters
    ----------
    total, share : (edges, scores) arrays
    scales : (scores,) array
        The covariance is ``(total + share) * scales``.
    limits : (edges,) array
    edges : (edges, participants) array
    sums : (scores, 2, participants) array
        Receives the sums over positive and over negative edges.
    """
    for edge in range(len(edges)):
        first, second, limit, values = total[edge], share[edge], limits[edge], edges[edge]
        for score in range(len(first)):
            covariance = (first[score] + second[score]) * scales[score]
            if abs(covariance) > limit:
                side = 0 if covariance > 0 else 1
                for row in range(len(values)):
                    sums[score, side, row] += values[row]


@kernel
def multiply_pairs(vectors: Array, first: Array, second: Array, products: Array) -> None:
    """Set each row of ``products`` to the product of two rows of ``vectors``."""
    for edge in range(len(first)):
        left, right, product = vectors[first[edge]], vectors[second[edge]], products[edge]
        for column in range(len(product)):
            product[column] = left[column] * right[column]


@kernel
def descend(
    gram: Array, covariance: Array, penalties: Array, weights: Array, tolerance: float, chain: bool
) -> None:
    """Solve elastic nets by coordinate descent, in place.

    Parameters
    ----------
    gram : (features, features) array
    covariance : (features,) array
        Of the features with the score.
    penalties : (nets, 2) array
        The factors of the L1 norm and of half the squared L2 norm.
    weights : (nets, features) array
        Where each net starts, and its solution.
    tolerance : float
        Stop once no step of a sweep lowers the objective by more than half of this.
    chain : bool
        Whether each net starts from the solution of the one before it instead.
    """
    size = len(covariance)
    gradient, inverse = np.empty(size), np.empty(size)
    history, work = np.empty((_MEMORY + 1, 2, size)), np.empty((_MEMORY, _MEMORY + 1))
    for net in range(len(penalties)):
        l1, l2, current = penalties[net, 0], penalties[net, 1], weights[net]
        for j in range(size):
            inverse[j] = 1 / (gram[j, j] + l2)
            if chain and net:
                current[j] = weights[net - 1, j]
        if not (chain and net):
            for j in range(size):
                fitted = 0.0
                for k in range(size):
                    fitted += gram[j, k] * current[k]
                gradient[j] = covariance[j] - fitted
        for sweep in range(_MAX_SWEEPS):
            largest = 0.0
            for j in range(size):
                row = gram[j]
                pull = gradient[j] + row[j] * current[j]
                new = (pull - min(max(pull, -l1), l1)) * inverse[j]
                step = new - current[j]
                if step != 0:
                    current[j] = new
                    largest = max(largest, step * step * (row[j] + l2))
                    for k in range(size):
                        gradient[k] -= step * row[k]
            if largest <= tolerance:
                break
            slot = sweep % len(history)
            for j in range(size):
                history[slot, 0, j], history[slot, 1, j] = current[j], gradient[j]
            if slot == _MEMORY:
                _extrapolate(history, work, l1, l2, current, gradient)


@kernel
def _extrapolate(
    history: Array, work: Array, l1: float, l2: float, weights: Array, gradient: Array
) -> None:
    """Jump to where the last sweeps are heading, if that is lower (Anderson acceleration).

    ``history`` holds each sweep's weights and gradient, which is linear in them.
    """
    size = len(weights)
    for a in range(_MEMORY):
        work[a, _MEMORY] = 1
        for b in range(a + 1):
            overlap = 0.0
            for j in range(size):
                step = history[a + 1, 0, j] - history[a, 0, j]
                overlap += step * (history[b + 1, 0, j] - history[b, 0, j])
            work[a, b] = work[b, a] = overlap
        work[a, a] *= 1 + 1e-8  # bounds the mixture, and with it the gradient's rounding
    total = 0.0
    for a in range(_MEMORY):  # Gauss-Jordan; a call to LAPACK would cost more than the sweeps
        for b in range(_MEMORY):
            factor = 0.0 if a == b else work[b, a] / work[a, a]
            for k in range(_MEMORY + 1):
                work[b, k] -= factor * work[a, k]
    for a in range(_MEMORY):
        total += work[a, _MEMORY] / work[a, a]
    jump = history[0]
    jump[:] = 0
    for a in range(_MEMORY):
        share = work[a, _MEMORY] / work[a, a] / total
        for j in range(size):
            jump[0, j] += share * (history[a + 1, 0, j] - weights[j])
            jump[1, j] += share * (history[a + 1, 1, j] - gradient[j])
    change = 0.0
    for j in range(size):
        change += jump[0, j] * (l2 * (weights[j] + jump[0, j] / 2) - gradient[j] - jump[1, j] / 2)
        change += l1 * (abs(weights[j] + jump[0, j]) - abs(weights[j]))
    if change < 0:
        for j in range(size):
            weights[j] += jump[0, j]
            gradient[j] += jump[1, j]
