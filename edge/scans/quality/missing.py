"""Channels that are marked NaN. Each is left out, and its place taken by what its reciprocals say."""

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.channels import without
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.scans.reciprocity import reciprocity
from stroke_eit.firmware_interface.pattern import Pattern

MOST_FILLED = 0.1  # of the channels; they show no noise of their own, which then seems 1 dB too low


def filled(pattern: Pattern, ohms: Reals, max_lost: int) -> Reals:
    """An electrode whose channels cannot be filled reads zero, and so counts as dead."""
    missing, lost = np.isnan(ohms), frozenset[int]()
    touching = (pattern.currents != 0) | (pattern.sensing != 0)
    if pattern.reference is not None:
        touching[:, pattern.reference] = False
    while len(lost) <= max_lost:
        rest, kept = without(pattern, lost)
        known, gaps = np.nan_to_num(ohms[kept]), np.flatnonzero(missing[kept])
        if len(gaps) <= MOST_FILLED * len(kept):
            # The values that leave the least residual. They are determined if each channel has some residual.
            residuals = reciprocity(rest).residual(np.eye(len(kept))[gaps])
            if not len(gaps) or np.linalg.eigvalsh(residuals[:, gaps])[0] > 0.05:
                known[gaps] = -np.linalg.solve(residuals[:, gaps], residuals @ known)
                result = np.zeros_like(ohms)
                result[kept] = known
                return result
        lost |= {int(np.argmax(touching[kept][gaps].sum(axis=0) / touching.sum(axis=0).clip(1)))}
    raise BadSignal(
        f"{missing.sum()} of {len(ohms)} channels are not finite, which is too many to go without"
    )
