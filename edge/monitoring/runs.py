"""Gathering frames that agree within the noise."""

import numpy as np

from stroke_eit.arrays import Mask, Reals
from stroke_eit.edge.kernel import kernel
from stroke_eit.edge.monitoring.state import Run

MOST_MISSING = 0.25
"""A frame that newly lacks this share of the channels agrees with nothing."""


def begun(ohms: Reals, seconds: float) -> Run:
    return Run(np.where(np.isfinite(ohms), ohms, np.nan), 1, 0.0, seconds, seconds)


def extended(run: Run, ohms: Reals, seconds: list[float], watched: Mask, limit: float) -> tuple[Run, int]:
    """The run with the frames that lie within the mean square `limit` of it, until one does not."""
    mean = run.mean.copy()
    taken, scatter = _absorb(mean, run.count, ohms, watched, limit)
    if not taken:
        return run, 0
    return Run(
        mean, run.count + taken, run.scatter + scatter, run.start, seconds[taken - 1], run.still
    ), taken


@kernel
def distance(one: Reals, other: Reals, watched: Mask) -> float:
    """The mean square of the difference. It is infinite if `one` lacks much of what `other` has."""
    total, used, known = 0.0, 0, 0
    for channel in range(len(one)):
        if watched[channel] and np.isfinite(other[channel]):
            known += 1
            if np.isfinite(one[channel]):
                used += 1
                total += (one[channel] - other[channel]) ** 2
    return total / used if used > (1 - MOST_MISSING) * known else np.inf


@kernel
def _absorb(mean: Reals, count: int, ohms: Reals, watched: Mask, limit: float) -> tuple[int, float]:
    """Welford's update, in place."""
    scatter = 0.0
    for row in range(len(ohms)):
        share = 1 / (count + row + 1)
        square = distance(ohms[row], mean, watched) * (1 - share)
        if not square <= limit:
            return row, scatter
        scatter += square
        for channel in range(len(mean)):
            mean[channel] += (ohms[row, channel] - mean[channel]) * share
    return len(ohms), scatter
