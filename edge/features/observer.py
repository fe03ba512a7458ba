"""The best linear estimate of what matters in a scan, beside all else that moves it."""

import numpy as np

from stroke_eit.arrays import Reals, Singles
from stroke_eit.edge.elimination import invert
from stroke_eit.edge.kernel import kernel
from stroke_eit.edge.scans.reciprocity import rms

QUIET = 0.25  # the share of directions that hold least but noise
JITTER = 1e-5  # keeps a row's own equations regular
MOST_CAUSES = 8  # of a row's own


class Observer:
    """Rows are `wanted` a + `nuisance` b + own c + noise, where a, b and c are standard normal.

    Each matrix has one column for each cause. A row's `own` columns are its terms times `slopes`, which is
    (terms, causes, coordinates), and one more that is given whole.
    """

    def __init__(self, wanted: Reals, nuisance: Reals, slopes: Reals | None = None) -> None:
        squares, vectors = np.linalg.eigh(wanted @ wanted.T + nuisance @ nuisance.T)
        self._squares, self._vectors = squares.clip(0).astype(np.float32), vectors.astype(np.float32)
        self._wanted = (vectors.T @ wanted).astype(np.float32)
        if slopes is not None:
            flat = slopes.reshape(-1, len(vectors)).astype(np.float32)
            self._slopes = (flat @ self._vectors).reshape(len(slopes), -1)

    def estimate(self, rows: Singles, noise: Singles) -> tuple[Singles, Singles]:
        """The posterior mean of a, and each row's rms distance in standard deviations."""
        along = rows @ self._vectors
        weighted = along / (self._squares + noise[:, None] ** 2)
        return weighted @ self._wanted, np.sqrt(np.einsum("ij,ij->i", weighted, along) / along.shape[1])

    def estimate_with_own(
        self, rows: Singles, noise: Singles, terms: Singles, given: Singles
    ) -> tuple[Singles, Reals, Reals]:
        """As `estimate`, and then the posterior mean of c."""
        own = (terms @ self._slopes).reshape(len(rows), -1, rows.shape[1])
        along, misfit = rows @ self._vectors, np.empty(len(rows))
        causes = np.empty((len(rows), own.shape[1] + 1))
        _fit_own(along, own, given @ self._vectors, self._squares, noise, causes, misfit)
        return along @ self._wanted, misfit, causes

    def quietest(self, rows: Singles) -> Singles:
        """The rms of each row along the directions that nothing but noise is expected to move."""
        return rms(rows @ self._vectors[:, : max(1, int(QUIET * len(self._vectors)))])


@kernel
def _fit_own(
    along: Singles,
    own: Singles,
    given: Singles,
    squares: Singles,
    noise: Singles,
    causes: Reals,
    misfit: Reals,
) -> None:
    """With O the own columns and W the weights, c = (I + O^T W O)^-1 O^T W y. `along` becomes W (y - O c)."""
    count, size = causes.shape[1], along.shape[1]
    weighted, products = np.empty((count, size), np.float32), np.empty(count)
    for row in range(len(along)):
        y, gram = along[row], np.zeros((MOST_CAUSES, MOST_CAUSES))
        for i in range(count):
            column = own[row, i] if i < count - 1 else given[row]
            for k in range(size):
                weighted[i, k] = column[k] / (squares[k] + noise[row] ** 2)
            products[i] = _dot(weighted[i], y)
            for j in range(i + 1):
                gram[i, j] = gram[j, i] = _dot(weighted[j], column)
        for i in range(MOST_CAUSES):
            gram[i, i] = gram[i, i] * (1 + JITTER) + 1
        if not invert(gram):
            gram[:] = np.nan
        energy = 0.0
        for i in range(count):
            causes[row, i] = cause = _dot(gram[i, :count], products)
            column, energy = own[row, i] if i < count - 1 else given[row], energy + cause**2
            for k in range(size):
                y[k] -= np.float32(cause) * column[k]
        for k in range(size):
            left = y[k]
            y[k] = left / (squares[k] + noise[row] ** 2)
            energy += left * y[k]
        misfit[row] = (energy / size) ** 0.5


@kernel
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total
