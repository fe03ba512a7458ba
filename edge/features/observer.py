"""The best linear estimate of what matters in a scan, beside all else that moves it."""

import numpy as np

from stroke_eit.arrays import Reals, Singles

QUIET = 0.25  # the share of directions that hold least but noise
JITTER = 1e-5  # keeps a row's own equations regular in single precision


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
        return weighted @ self._wanted, np.sqrt(np.vecdot(weighted, along) / along.shape[1])

    def estimate_with_own(
        self, rows: Singles, noise: Singles, terms: Singles, given: Singles
    ) -> tuple[Singles, Singles, Singles]:
        """As `estimate`, and then the posterior mean of c."""
        whitening = 1 / np.sqrt(self._squares + noise[:, None] ** 2)
        along = rows @ self._vectors * whitening
        predicted = (terms @ self._slopes).reshape(len(rows), -1, along.shape[1])
        own = np.concatenate([predicted, (given @ self._vectors)[:, None]], axis=1)
        own *= whitening[:, None]
        gram, unit = own @ own.swapaxes(1, 2), np.eye(own.shape[1])
        causes = np.linalg.solve(gram * (1 + JITTER * unit) + unit, own @ along[..., None])[..., 0]
        left = along - (causes.astype(np.float32)[:, None] @ own)[:, 0]
        misfit = np.sqrt((np.vecdot(left, left) + np.vecdot(causes, causes)) / along.shape[1])
        return (left * whitening) @ self._wanted, misfit, causes

    def quietest(self, rows: Singles) -> Singles:
        """The rms of each row along the directions that nothing but noise is expected to move."""
        along = rows @ self._vectors[:, : max(1, int(QUIET * len(self._vectors)))]
        return np.sqrt(np.vecdot(along, along) / along.shape[1])
