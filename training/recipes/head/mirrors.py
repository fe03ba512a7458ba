"""The belt's symmetries. A mirrored head is as likely as the head itself, or nearly so."""

from functools import cache
from typing import NamedTuple

import numpy as np

from stroke_eit.arrays import Indices, Reals, Singles
from stroke_eit.edge.features.belt import Spread
from stroke_eit.training.simulation.head.cases import mirrored_pairs


class Mirror(NamedTuple):
    signs: Singles
    """Of x, y and z."""
    electrodes: Indices
    pairs: Indices

    def parity(self, spread: Spread) -> Reals:
        """1 for each axis that this mirror keeps, and -1 for each that it reverses."""
        return np.sign(np.sum(spread.root * spread.root[self.pairs], axis=0))


@cache
def mirrors(n: int) -> list[Mirror]:
    """None, left for right, front for back, and both. An odd belt has no mirror from front to back."""
    p = np.arange(n)
    moves = {(1, 1): p, (-1, 1): -p % n, (1, -1): (n // 2 - p) % n, (-1, -1): (n // 2 + p) % n}
    found = [Mirror(np.array([x, y, 1], np.float32), to, mirrored_pairs(to)) for (x, y), to in moves.items()]
    return found[:2] * 2 if n % 2 else found


def spread(rows: Singles, electrodes: int) -> Spread:
    """Of scaled transfer pairs and their mirror images, so that a mirror can only change an axis's sign."""
    views = np.concatenate([rows[:, mirror.pairs] for mirror in mirrors(electrodes)], dtype=float)
    variances, vectors = np.linalg.eigh(np.cov(views.T))
    rank = electrodes * (electrodes - 3) // 2 - 1  # scaling took one dimension
    axes = (vectors * np.sqrt(variances.clip(0))).T[::-1][:rank]
    short = tuple(tuple(float(f"{value:.4g}") for value in axis) for axis in axes)
    return Spread(tuple(views.mean(axis=0).tolist()), short)
