"""Whether the electrodes are still on the subject that they were on.

Each measure is the lower quartile of the channels' relative changes, which a few loose leads cannot move.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern

STALE = 0.01
"""A scan's verdict no longer speaks for a subject that has changed by this much."""
ANOTHER_HEAD = 0.025
"""Simulated heads differ by more than this, and their lesions and drift by a quarter of it."""
OFF, OFF_SECONDS = 0.5, 1.0
"""The electrodes have been off if this much has changed, for so long."""


class Impression(NamedTuple):
    pattern: Pattern
    ohms: Reals
    unrest: float
    """The change between the first half of the frames and the second."""
    ending: "Impression | None" = None
    """That of the last two frames alone, which a change of subject among the earlier ones cannot blur."""

    @classmethod
    def of(cls, frames: Sequence[Frame]) -> "Impression":
        with np.errstate(all="ignore"):
            ohms = np.array([frame.ohms for frame in frames])
            half = max(len(ohms) // 2, 1)
            unrest = _change(ohms[:half].mean(axis=0), ohms[-half:].mean(axis=0))
            ending = cls.of([frames[-2], frames[-1]]) if len(frames) > 2 else None
            return cls(frames[0].pattern, np.median(ohms, axis=0), unrest, ending)

    def change(self, later: "Impression") -> float:
        """Zero where they cannot be compared."""
        return _change(self.ohms, later.ohms) if self.pattern == later.pattern else 0.0

    def differs(self, later: "Impression", least: float) -> bool:
        """By more than `least`, and by more than noise or movement explains."""
        return self.change(later) > max(least, 3 * later.unrest)


class Subject:
    """A tank may rightly change by any amount, so only a `head` is told from another by its values."""

    def __init__(self, head: bool) -> None:
        self.doubted = False
        self._head = head
        self._trusted: Impression | None = None
        self._confirmed = False
        self._off_since: float | None = None

    def trust(self, seen: Impression) -> None:
        if not self.doubted and self._off_since is None:
            self._trusted = seen

    def meet(self, seen: Impression) -> None:
        """Sound frames of a contact check. The first after a confirmation show who was confirmed."""
        if self._confirmed and not self._trusted:
            self.trust(seen)

    def confirm(self) -> None:
        """Whoever is measured next is the exam's subject, however the electrodes now lie."""
        self.doubted, self._trusted, self._off_since = False, None, None
        self._confirmed = True

    def moved(self, seen: Impression, seconds: float) -> bool:
        """Whether these frames raise the doubt."""
        if self.doubted or not self._trusted:
            return False
        if self._trusted.change(seen) < OFF:
            self._off_since = None
            views = filter(None, [seen, seen.ending])
            self.doubted = self._head and any(self._trusted.differs(each, ANOTHER_HEAD) for each in views)
        elif self._off_since is None:
            self._off_since = seconds
        else:
            self.doubted = seconds - self._off_since >= OFF_SECONDS
        return self.doubted


def _change(before: Reals, after: Reals) -> float:
    measured = np.isfinite(before) & (before != 0)
    with np.errstate(all="ignore"):
        changes = np.abs(after[measured] / before[measured] - 1)
    quartile = len(changes) // 4
    return (
        float(np.nan_to_num(np.partition(changes, quartile)[quartile], nan=np.inf)) if len(changes) else 0.0
    )
