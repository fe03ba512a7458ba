"""Finding the electrodes that are dead, open or out of order."""

from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np

from edge.channels import without
from edge.disc import measure, uniform_impedance, uniform_ohms
from edge.quality.faults import Fault
from edge.reciprocity import Reals, design, reciprocity, rms, row_space
from firmware_interface.pattern import Pattern

SILENT = 0.05  # of a working electrode's amplitude
SUSPECT = 0.4  # of the misfit's energy; a sound electrode of 16 touches a quarter of it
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

    def silent(self, ohms: Reals) -> list[int]:
        """The electrodes through which nothing is driven, or nothing sensed."""
        energy = self._role_energy @ (ohms * ohms)
        ranked = np.sort(energy)
        floor = SILENT**2 * ranked[3 * len(ranked) // 4]
        return [] if ranked[0] > floor else np.unique(self._role_owner[energy <= floor]).tolist()

    def suspect(self, residual: Reals) -> int | None:
        """The electrode on which the misfit gathers, if there is one."""
        energy = self._touching @ (residual * residual)
        return int(energy.argmax()) if energy.max() > SUSPECT * (residual @ residual) else None

    def gaps(self, ohms: Reals) -> Reals:
        """How far apart each pair of neighbours seems. Whatever is inside, only wrong wiring turns one negative."""
        return self._gaps @ ohms

    @cached_property
    def _gaps(self) -> Reals:
        pattern = self.pattern
        driven, sensed = (
            np.flatnonzero(pattern.drives.any(axis=0)),
            np.flatnonzero(pattern.sensing.any(axis=0)),
        )
        i, j = (grid.ravel() for grid in np.indices((len(driven), len(sensed))))
        probes = Pattern.from_quadruples(
            pattern.electrodes, driven[i - 1], driven[i], sensed[j - 1], sensed[j]
        )
        sums, uniform = design(probes), uniform_ohms(probes)
        _, spanned = row_space(design(pattern))
        known = ~probes.senses_driven & (rms(sums - sums @ spanned @ spanned.T) < 1e-6)
        weights = (j == np.unique(j[known])[:, None]) * known * np.sign(uniform)
        return reciprocity(pattern).predictor(weights / (weights @ uniform)[:, None] @ sums)

    def swapped(self, ohms: Reals) -> tuple[int, ...]:
        """The two electrodes whose exchange explains the frame, if any do."""

        def unexplained(pair: tuple[int, ...]) -> float:
            order = np.arange(self.pattern.electrodes)
            order[list(pair)] = pair[::-1]
            model = measure(self.pattern, uniform_impedance(len(order))[np.ix_(order, order)])
            return 1 - (model @ ohms) ** 2 / ((model @ model) * (ohms @ ohms))

        best = min(combinations(range(self.pattern.electrodes), 2), key=unexplained)
        return best if unexplained(best) < 0.6 * unexplained(()) else ()


ring = lru_cache(8)(Ring)


def misfit(pattern: Pattern, ohms: Reals) -> float:
    """The departure from reciprocity as a share of the frame's rms; NaN if the pattern cannot show it."""
    fit = reciprocity(pattern)
    return float(fit.noise(fit.residual(ohms)) / rms(ohms))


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
