"""Finding the electrodes that are dead, open or out of order."""

import math
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.channels import without
from stroke_eit.edge.scans.disc import measure, uniform_impedance, uniform_ohms
from stroke_eit.edge.scans.faults import Fault
from stroke_eit.edge.scans.reciprocity import design, reciprocity, rms
from stroke_eit.firmware_interface.pattern import Pattern

SILENT = 0.05  # of a working electrode's amplitude
SUSPECT = 1.3  # times an electrode's fair share of the misfit
OFFSET_WEIGHT = 0.25  # offsets are fitted, so they matter less; but a wrong channel order can pass for them
MOST_OPEN = 4  # more than this are not told apart from a fault of the whole frame


class Ring:
    """What is worked out once for a pattern, so that a sound frame costs a few products."""

    def __init__(self, pattern: Pattern) -> None:
        self.pattern, self.uniform = pattern, uniform_ohms(pattern)
        roles = np.abs(np.hstack([pattern.currents, pattern.sensing]).T)
        self._touching = roles[: pattern.electrodes] + roles[pattern.electrodes :]
        used = np.flatnonzero(roles.any(axis=1))
        self._role_owner = used % pattern.electrodes
        self._role_energy = roles[used] / (roles[used] @ self.uniform**2)[:, None]

    def silent(self, ohms: Reals, share: float = SILENT) -> list[int]:
        """The electrodes through which nothing is driven, or nothing sensed."""
        energy = self._role_energy @ (ohms * ohms)
        ranked = sorted(energy.tolist())
        floor = share**2 * ranked[3 * len(ranked) // 4]
        return [] if ranked[0] > floor else np.unique(self._role_owner[energy <= floor]).tolist()

    def suspect(self, residual: Reals) -> int | None:
        """The electrode on which the misfit gathers, if there is one."""
        energy = self._touching @ (residual * residual)
        return int(energy.argmax()) if energy.max() > SUSPECT * energy.mean() else None

    def in_order(self, ohms: Reals, misfit: float) -> bool:
        """Whether each pair of neighbours would read as a uniform disc's sign, beside a neighbouring drive.

        The potential falls steadily from source to sink whatever is inside, so only wrong wiring reverses
        one of these. Each is given the benefit of its noise, and of the part that was not measured.
        """
        matrix, noise_gain, unmeasured = self._probes
        readings = matrix @ ohms
        if readings[readings.argmin()] >= 0:
            return True
        noise = 0.0 if math.isnan(misfit) else misfit * rms(ohms)
        readings += 4 * (noise * noise_gain + abs(np.median(readings)) * unmeasured)
        return bool(readings.min() >= -0.2 * np.median(readings))

    @cached_property
    def _probes(self) -> tuple[Reals, Reals, Reals]:
        pattern = self.pattern
        driven, sensed = (np.flatnonzero(role.any(axis=0)) for role in (pattern.drives, pattern.sensing))
        i, j = (grid.ravel() for grid in np.indices((len(driven), len(sensed))))
        probes = Pattern.from_quadruples(
            pattern.electrodes, driven[i - 1], driven[i], sensed[j - 1], sensed[j]
        )
        uniform = uniform_ohms(probes) * ~probes.senses_driven
        near = np.abs(uniform) > 0.3 * np.median(np.abs(uniform).reshape(len(driven), -1).max(axis=1))
        sums = design(probes.select(near)) / uniform[near, None]
        measured = reciprocity(pattern).predictor(sums)
        # What the pattern leaves unmeasured is taken from the uniform disc that fits best.
        matrix = measured + np.outer(
            1 - measured @ self.uniform, self.uniform / (self.uniform @ self.uniform)
        )
        return matrix, np.linalg.norm(matrix, axis=1), rms(sums - measured @ design(pattern)) / rms(sums)

    def swapped(self, ohms: Reals) -> tuple[int, ...]:
        """The two electrodes whose exchange explains the frame, if any do."""

        def unexplained(pair: tuple[int, ...]) -> float:
            order = np.arange(self.pattern.electrodes)
            order[list(pair)] = pair[::-1]
            model = measure(self.pattern, uniform_impedance(len(order))[np.ix_(order, order)])
            return float(1 - (model @ ohms) ** 2 / ((model @ model) * (ohms @ ohms)))

        best = min(combinations(range(self.pattern.electrodes), 2), key=unexplained)
        return best if unexplained(best) < 0.6 * unexplained(()) else ()


ring = lru_cache(8)(Ring)


def misfit(pattern: Pattern, ohms: Reals) -> float:
    """The departure from reciprocity as a share of the frame's rms; NaN if the pattern cannot show it."""
    size, noise, offsets = reciprocity(pattern).errors(ohms[None]).ravel()
    return math.hypot(noise, OFFSET_WEIGHT * offsets) / size


def faulty(pattern: Pattern, ohms: Reals, tolerated: float) -> tuple[dict[int, Fault], float]:
    """The electrodes to go without, and the misfit that is left. A misfit up to `tolerated` is not traced."""
    faults: dict[int, Fault] = dict.fromkeys(ring(pattern).silent(ohms), "dead")
    if len(faults) > MOST_OPEN:
        return faults, np.nan
    suspects: list[int] = []
    to_beat = np.inf
    while True:
        rest, kept = without(pattern, frozenset([*faults, *suspects]))
        left = misfit(rest, ohms[kept])
        # Suspects are blamed only once the frame is clearly better without them.
        if not suspects or left < to_beat / 2.5:
            faults |= dict.fromkeys(suspects, "open")
            suspects, to_beat = [], left
        if not left > tolerated or len(faults) + len(suspects) >= MOST_OPEN:
            return faults, to_beat
        suspect = ring(rest).suspect(reciprocity(rest).residual(ohms[kept]))
        if suspect is None:
            return faults, to_beat
        suspects.append(suspect)
