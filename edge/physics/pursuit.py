"""A fit by a few shapes from a large stock, none with a negative weight."""

import numpy as np

from stroke_eit.arrays import Reals, Singles
from stroke_eit.edge.elimination import invert
from stroke_eit.edge.kernel import kernel
from stroke_eit.edge.lanes import WIDTH
from stroke_eit.edge.scans.reciprocity import energy


@kernel
def left_over(shapes: Singles, count: int, target: Reals, steps: int) -> float:
    """The energy of `target` after that many steps of Lawson and Hanson's method.

    It uses the first `count` columns of `shapes`, which each have length 1.
    """
    chosen, residual, size = np.empty((steps, len(target))), target.copy(), 0
    for _ in range(steps):
        along = np.zeros(count, np.float32)
        for i in range(len(target)):
            value = np.float32(residual[i])
            for j in range(count):
                along[j] += value * shapes[i, j]
        best = along.argmax()
        for i in range(len(target)):
            chosen[size, i] = shapes[i, best]
        size += 1
        weights = _least_squares(chosen[:size], target)
        while size and weights.min() < 0:
            size, worst = size - 1, weights.argmin()
            for i in range(len(target)):
                chosen[worst, i] = chosen[size, i]
            weights = _least_squares(chosen[:size], target)
        for i in range(len(target)):
            residual[i] = target[i]
            for j in range(size):
                residual[i] -= weights[j] * chosen[j, i]
    return energy(residual)


@kernel
def _least_squares(rows: Reals, target: Reals) -> Reals:
    size = len(rows) + -len(rows) % WIDTH
    gram, weights = np.zeros((size, size)), np.zeros(len(rows))
    for j in range(size):
        gram[j, j] = 1.0
    for j in range(len(rows)):
        for k in range(j + 1):
            gram[j, k] = gram[k, j] = _dot(rows[j], rows[k]) + 1e-9 * (j == k)
    invert(gram)
    for k in range(len(rows)):
        along = _dot(rows[k], target)
        for j in range(len(rows)):
            weights[j] += gram[j, k] * along
    return weights


@kernel
def _dot(a: Reals, b: Reals) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
