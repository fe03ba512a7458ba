"""Whether the electrodes of a ring are wired in order. No other layout has such a rule."""

import math
from functools import lru_cache
from itertools import combinations

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.disc import measure, uniform_impedance, uniform_ohms
from stroke_eit.edge.scans.reciprocity import design, reciprocity, rms
from stroke_eit.firmware_interface.pattern import Pattern


def in_order(pattern: Pattern, ohms: Reals, misfit: float) -> bool:
    """Whether each pair of neighbours would read as a uniform disc's sign, beside a neighbouring drive.

    The potential falls steadily from source to sink whatever is inside, so only wrong wiring reverses
    one of these. Each is given the benefit of its noise, and of the part that was not measured.
    """
    matrix, noise_gain, unmeasured = _probes(pattern)
    readings = matrix @ ohms
    if readings[readings.argmin()] >= 0:
        return True
    noise = 0.0 if math.isnan(misfit) else misfit * rms(ohms)
    readings += 4 * (noise * noise_gain + abs(np.median(readings)) * unmeasured)
    return bool(readings.min() >= -0.2 * np.median(readings))


def swapped(pattern: Pattern, ohms: Reals) -> tuple[int, ...]:
    """The two electrodes whose exchange explains the frame, if any do."""

    def unexplained(pair: tuple[int, ...]) -> float:
        order = np.arange(pattern.electrodes)
        order[list(pair)] = pair[::-1]
        model = measure(pattern, uniform_impedance(len(order))[np.ix_(order, order)])
        return float(1 - (model @ ohms) ** 2 / ((model @ model) * (ohms @ ohms)))

    best = min(combinations(range(pattern.electrodes), 2), key=unexplained)
    return best if unexplained(best) < 0.6 * unexplained(()) else ()


@lru_cache(8)
def _probes(pattern: Pattern) -> tuple[Reals, Reals, Reals]:
    driven, sensed = (np.flatnonzero(role.any(axis=0)) for role in (pattern.drives, pattern.sensing))
    i, j = (grid.ravel() for grid in np.indices((len(driven), len(sensed))))
    probes = Pattern.from_quadruples(pattern.electrodes, driven[i - 1], driven[i], sensed[j - 1], sensed[j])
    uniform = uniform_ohms(probes) * ~probes.senses_driven
    near = np.abs(uniform) > 0.3 * np.median(np.abs(uniform).reshape(len(driven), -1).max(axis=1))
    sums = design(probes.select(near)) / uniform[near, None]
    measured, own = reciprocity(pattern).predictor(sums), uniform_ohms(pattern)
    # What the pattern leaves unmeasured is taken from the uniform disc that fits best.
    matrix = measured + np.outer(1 - measured @ own, own / (own @ own))
    return matrix, np.linalg.norm(matrix, axis=1), rms(sums - measured @ design(pattern)) / rms(sums)
