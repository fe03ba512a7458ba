"""Finding the electrodes that are dead or open, in any layout."""

import math
from functools import lru_cache

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.channels import without
from stroke_eit.edge.scans.disc import uniform_ohms
from stroke_eit.edge.scans.faults import Fault
from stroke_eit.edge.scans.reciprocity import design, reciprocity
from stroke_eit.firmware_interface.pattern import Pattern

SILENT = 0.05  # of a working electrode's amplitude
LIKENESS = 0.8  # the cosine between what any body reads and what is expected
SUSPECT = 1.3  # times an electrode's fair share of the misfit
OFFSET_WEIGHT = 0.25  # offsets are fitted, so they matter less; but a wrong channel order can pass for them
MOST_OPEN = 4  # more than this are not told apart from a fault of the whole frame


class Expected:
    """What a pattern should read, worked out once so that a sound frame costs a few products.

    A ring reads like a uniform disc. Any other layout reads like its model's `typical` body: float32
    transfer resistances over the pairs of its scalp electrodes. With no model, channels count alike.
    """

    def __init__(self, pattern: Pattern, typical: bytes = b"") -> None:
        self.ohms = uniform_ohms(pattern) if pattern.layout is None else _typical_ohms(pattern, typical)
        self.known = pattern.layout is None or bool(typical)
        roles = np.abs(np.stack([pattern.currents.T, pattern.sensing.T]))
        squares = self.ohms**2
        if pattern.reference is not None:
            # It may be anywhere, so a channel's own size cannot be foreseen.
            roles[:, pattern.reference], squares = 0, np.ones(pattern.channels)
        self._touching, roles = roles.sum(axis=0), np.vstack(list(roles))
        used = np.flatnonzero(roles.any(axis=1))
        self._role_owner = used % pattern.electrodes
        self._role_energy = roles[used] / (roles[used] @ squares)[:, None]

    def silent(self, ohms: Reals, share: float = SILENT) -> list[int]:
        """The electrodes through which nothing is driven, or nothing sensed."""
        energy = self._role_energy @ (ohms * ohms)
        ranked = sorted(energy.tolist())
        floor = share**2 * ranked[3 * len(ranked) // 4]
        return [] if ranked[0] > floor else np.unique(self._role_owner[energy <= floor]).tolist()

    def working(self, ohms: Reals, electrodes: set[int]) -> bool:
        """Whether the channels among these electrodes alone read like a body, however faintly."""
        among = ~np.delete(self._touching, list(electrodes), axis=0).any(axis=0)
        found, usual = ohms[among], self.ohms[among]
        return self.known and bool(found @ usual > LIKENESS * np.linalg.norm(found) * np.linalg.norm(usual))

    def suspect(self, residual: Reals) -> int | None:
        """The electrode on which the misfit gathers, if there is one."""
        energy = self._touching @ (residual * residual) / self._touching.sum(axis=1).clip(1)
        return int(energy.argmax()) if energy.max() > SUSPECT * energy.mean() else None


expected = lru_cache(12)(Expected)


def _typical_ohms(pattern: Pattern, typical: bytes) -> Reals:
    if not typical:
        return np.ones(pattern.channels)
    scalp = np.triu_indices(pattern.electrodes, 1)[1] != pattern.reference
    ohms = design(pattern)[:, scalp] @ np.frombuffer(typical, "<f4")
    if pattern.reference is None:
        return ohms
    return ohms - (np.bincount(pattern.injection, ohms) / np.bincount(pattern.injection))[pattern.injection]


def misfit(pattern: Pattern, ohms: Reals) -> float:
    """The departure from reciprocity as a share of the frame's rms; NaN if the pattern cannot show it."""
    size, noise, offsets = reciprocity(pattern).errors(ohms[None]).ravel()
    return math.hypot(noise, OFFSET_WEIGHT * offsets) / size


def faulty(
    pattern: Pattern, ohms: Reals, tolerated: float, typical: bytes = b""
) -> tuple[dict[int, Fault], float]:
    """The electrodes to go without, and the misfit that is left. A misfit up to `tolerated` is not traced."""
    dead = set(expected(pattern, typical).silent(ohms))
    found = _traced(pattern, ohms, dead, tolerated, typical)
    if dead and not found[1] <= tolerated:
        # Beside the wild readings of a few loose electrodes, sound ones may only seem silent.
        faults, left = _traced(pattern, ohms, set(), tolerated, typical)
        rest, kept = without(pattern, frozenset(faults))
        if faults and left <= tolerated and not expected(rest, typical).silent(ohms[kept]):
            return faults, left
    return found


def _traced(
    pattern: Pattern, ohms: Reals, dead: set[int], tolerated: float, typical: bytes
) -> tuple[dict[int, Fault], float]:
    def misfit_without(lost: set[int]) -> float:
        rest, kept = without(pattern, frozenset(lost))
        return misfit(rest, ohms[kept])

    loose: set[int] = set()
    suspects: set[int] = set()
    left = to_beat = misfit_without(dead) if len(dead) <= MOST_OPEN else np.nan
    while left > tolerated and len(lost := dead | loose | suspects) < MOST_OPEN:
        rest, kept = without(pattern, frozenset(lost))
        if (suspect := expected(rest, typical).suspect(reciprocity(rest).residual(ohms[kept]))) is None:
            break
        suspects.add(suspect)
        # Suspects are blamed only once the frame is clearly better without them.
        if (left := misfit_without(lost | suspects)) < to_beat / 2.5:
            loose, suspects, to_beat = loose | suspects, set(), left
    if len(loose) > 1 and to_beat <= tolerated:
        # An electrode that shares its channels with a loose one may have been blamed in its place.
        loose |= unheard(pattern, frozenset(dead | loose))
        for each in sorted(loose):
            heard = each not in unheard(pattern, frozenset(dead | loose - {each}))
            if heard and (left := misfit_without(dead | loose - {each})) <= min(tolerated, 2.5 * to_beat):
                loose.remove(each)
        # Where several choices explain the frame equally, only what they share is blamed.
        loose = _needed(pattern, dead, sorted(loose)) & _needed(pattern, dead, sorted(loose, reverse=True))
        to_beat = misfit_without(dead | loose)
    return {**dict.fromkeys(sorted(dead), "dead"), **dict.fromkeys(sorted(loose), "open")}, to_beat


def _needed(pattern: Pattern, dead: set[int], loose: list[int]) -> set[int]:
    """Each in turn is dropped if the others already account for all of its channels."""
    needed = set(loose)
    for each in loose:
        if each in unheard(pattern, frozenset(dead | needed - {each})):
            needed.remove(each)
    return needed


def unheard(pattern: Pattern, lost: frozenset[int]) -> set[int]:
    """The electrodes whose every channel went with the lost ones, so that nothing can be said of them."""
    touching = (pattern.currents != 0) | (pattern.sensing != 0)
    left = touching[~touching[:, list(lost)].any(axis=1)]
    return set(np.flatnonzero(touching.any(axis=0) & ~left.any(axis=0)).tolist()) - lost


def unjudged(pattern: Pattern, lost: frozenset[int]) -> set[int]:
    """Those that are no longer driven, or no longer sensed, so that reciprocity cannot vouch for them."""
    roles = np.stack([pattern.currents, pattern.sensing]) != 0
    left = roles[:, ~roles[..., list(lost)].any(axis=(0, 2))]
    return set(np.flatnonzero((roles.any(axis=1) & ~left.any(axis=1)).any(axis=0)).tolist()) - lost
