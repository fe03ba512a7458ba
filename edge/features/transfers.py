"""Channels as sums of the transfer resistances between pairs of scalp electrodes.

Pairs are those of `np.triu_indices(electrodes, 1)`. A pattern may have one electrode more, its last, which is
only a reference.
"""

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.firmware_interface.pattern import Pattern


def potentials(pattern: Pattern, electrodes: int | None = None) -> Reals:
    """(2, channels, pairs): U(plus) and U(minus), against the mean of the undriven electrodes.

    `electrodes` is the number on the scalp, if there is a reference too. That one's potential is given as 0.
    """
    count = electrodes or pattern.electrodes
    a, b = np.triu_indices(count, 1)
    currents, probes = (
        pattern.currents[:, :count],
        np.eye(pattern.electrodes, count)[[pattern.plus, pattern.minus]],
    )
    idle = currents == 0
    probes -= probes.sum(axis=2, keepdims=True) * idle / idle.sum(axis=1, keepdims=True)
    return currents[:, a] * probes[..., b] + currents[:, b] * probes[..., a]


def electrode_errors(pattern: Pattern, plus: Reals, minus: Reals, electrodes: int) -> Reals:
    """(channels, 3, electrodes): what each electrode's sensing gain, drive gain and offset add to a scan.

    `plus` and `minus` are the scan's `potentials`. The offset is in units of its rms.
    """
    unit, ohms = np.eye(pattern.electrodes), plus - minus
    sensing = unit[pattern.plus] * plus[:, None] - unit[pattern.minus] * minus[:, None]
    driving = np.abs(pattern.currents) * ohms[:, None] / 2
    return np.stack([sensing, driving, rms(ohms) * pattern.sensing], axis=1)[..., :electrodes]
