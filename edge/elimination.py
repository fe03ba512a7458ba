"""Gaussian elimination for small dense matrices, inside kernels."""

import numpy as np
from numpy.typing import NDArray

from stroke_eit.edge.kernel import kernel
from stroke_eit.edge.lanes import WIDTH, load, store

# A row is exchanged when its pivot is this many times smaller than the best. That bounds
# growth much as partial pivoting does, and is seldom needed.
PIVOT_SLACK = 10.0


@kernel
def invert(matrix: NDArray[np.float64]) -> bool:
    """Invert in place by Gauss-Jordan, or return False if the matrix is not positive definite.

    The size must be a multiple of `WIDTH`. Such a matrix needs no pivoting.
    """
    size = len(matrix)
    rows = matrix.reshape(size, size // WIDTH, WIDTH)
    column = np.empty(size)
    for k in range(size):
        pivot = matrix[k, k]
        if not 0 < pivot < np.inf:
            return False
        for i in range(size):
            column[i], matrix[i, k] = matrix[i, k], 0.0
        column[k], matrix[k, k] = 0.0, 1.0
        for part in range(size // WIDTH):
            row = (1 / pivot) * load(rows, (k, part))
            store(rows, (k, part), row)
            for i in range(size):
                store(rows, (i, part), load(rows, (i, part)) - column[i] * row)
    return True


@kernel
def solve(system: NDArray[np.float64], size: int) -> None:
    """Solve one system per lane. Columns `size` and `size + 1` go from right-hand sides to solutions."""
    squares = np.empty((1, WIDTH))
    for k in range(size):
        total = load(system, (k, k)) * load(system, (k, k))
        for i in range(k + 1, size):
            total += load(system, (i, k)) * load(system, (i, k))
        store(squares, (0,), total)
        for lane in range(WIDTH):
            if (PIVOT_SLACK * system[k, k, lane]) ** 2 < squares[0, lane]:
                _exchange_rows(system, size, k, lane)
        reciprocal = 1.0 / load(system, (k, k))
        for j in range(k + 1, size + 2):
            row = reciprocal * load(system, (k, j))
            store(system, (k, j), row)
            for i in range(k + 1, size):
                store(system, (i, j), load(system, (i, j)) - load(system, (i, k)) * row)
    for k in range(size - 1, 0, -1):
        for j in range(size, size + 2):
            known = load(system, (k, j))
            for i in range(k):
                store(system, (i, j), load(system, (i, j)) - load(system, (i, k)) * known)


@kernel
def _exchange_rows(system: NDArray[np.float64], size: int, k: int, lane: int) -> None:
    best = k
    for i in range(k + 1, size):
        if abs(system[i, k, lane]) > abs(system[best, k, lane]):
            best = i
    for j in range(k, size + 2):
        system[k, j, lane], system[best, j, lane] = system[best, j, lane], system[k, j, lane]
