"""Offsets, clipping and coarse rounding. They keep reciprocity, so none need show as misfit."""

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.kernel import kernel
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.scans.reciprocity import energy, rms

AT_TOP = 0.999
FLAT = 0.3  # of the spread that a uniform disc's channels have


def check_varied(ohms: Reals, uniform: Reals) -> None:
    """Channels near the drive read far more than the rest, unless one constant swamps them all."""
    if _spread(ohms) < FLAT * _spread(uniform):
        raise BadSignal(
            "every channel reads about the same: the values are noise or a converter's raw counts on an "
            "offset. Signed volts are needed"
        )


@kernel
def _spread(values: Reals) -> float:
    """The sd of the magnitudes, as a share of their mean."""
    total = 0.0
    for value in values:
        total += abs(value)
    return max(energy(values) * len(values) / total**2 - 1, 0.0) ** 0.5


def check_unclipped(volts: Reals, uniform: Reals) -> None:
    """`volts` are magnitudes, and `uniform` is what a uniform disc reads on the same channels."""
    top = volts[volts.argmax()]
    at_top = volts > AT_TOP * top
    if np.count_nonzero(at_top) < 4:
        return
    # Symmetry also makes equal values, but on like channels only, and as often below the top as at it.
    expected = np.abs(uniform[at_top])
    _, ties = np.unique(np.round(volts / top, 6), return_counts=True)
    if expected.max() > 2 * expected.min() or ties[-1] > max(3, 2 * ties[:-1].max(initial=0)):
        raise BadSignal(f"{at_top.sum()} channels are clipped at {top:.3g} V: lower the gain or the current")


def check_resolved(volts: Reals, tolerated: float) -> None:
    """Rounding may add an error of up to this share of the rms."""
    step = _grid_step(np.sort(volts))
    if step and step / 12**0.5 / rms(volts) > tolerated:
        raise BadSignal(
            f"values are rounded to steps of {step:.2g} V, too coarse: keep more digits, or raise the gain"
        )


@kernel
def _grid_step(ranked: Reals) -> float:
    """The step of the grid on which the larger values lie, if so many are tied that it matters; else 0."""
    gaps, top, step = np.empty(len(ranked)), ranked[-1], np.inf
    count = distinct = 0
    for i in range(1, len(ranked)):
        if ranked[i - 1] > top / 10:
            gaps[distinct] = ranked[i] - ranked[i - 1]
            count += 1
            if gaps[distinct] > 1e-6 * top:
                step = min(step, gaps[distinct])
                distinct += 1
    if not 2 <= distinct < 0.75 * count:
        return 0.0
    for gap in gaps[:distinct]:
        if abs(gap / step - round(gap / step)) >= 1e-3:
            return 0.0
    return step
