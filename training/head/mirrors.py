"""The belt's symmetries. A mirrored head is as likely as the head itself, or nearly so."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from edge.features.belt import CONTEXT, VHED, Spread
from training.head.fem.mesh import Indices, Reals, Singles

STEP = 1 / 512  # rounding to this changes nothing that matters, and lets the bundle compress


class Mirror(NamedTuple):
    signs: Singles
    """Of x, y and z."""
    electrodes: Indices
    pairs: Indices

    def of_features(self, spreads: list[Spread]) -> tuple[Reals, Reals]:
        """The matrix and the offset that mirror a feature vector. Its VHED part is left at zero."""
        turns, shifts = [], []
        for spread in spreads:
            inverse, mean = np.linalg.pinv(spread.root), np.array(spread.mean)
            turns.append(inverse @ spread.root[self.pairs])
            shifts.append(inverse @ (mean[self.pairs] - mean))
        lost = np.eye(len(self.electrodes))[self.electrodes]
        matrix = block_diag(*turns, np.zeros((VHED, VHED)), np.eye(CONTEXT), lost)
        offset = np.concatenate([*shifts, np.zeros(VHED + CONTEXT + len(lost))])
        return np.round(matrix / STEP) * STEP + 0.0, offset


@cache
def mirrors(n: int) -> list[Mirror]:
    """None, left for right, front for back, and both. An odd belt has no mirror from front to back."""
    a, b = np.triu_indices(n, 1)
    place, p = np.zeros((n, n), np.intp), np.arange(n)
    place[a, b] = place[b, a] = np.arange(len(a))
    moves = {(1, 1): p, (-1, 1): -p % n, (1, -1): (n // 2 - p) % n, (-1, -1): (n // 2 + p) % n}
    found = [Mirror(np.array([x, y, 1], np.float32), to, place[to[a], to[b]]) for (x, y), to in moves.items()]
    return found[:2] * 2 if n % 2 else found
