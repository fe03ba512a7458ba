"""The alarm of monitoring: raised by a cause, and cleared only by the operator."""

from typing import Literal

import msgspec

from stroke_eit.edge.verdicts.verdict import URGENCY, Verdict
from stroke_eit.edge.verdicts.wording import wording

Cause = Literal["restart", "no_frames", "bad_signal", "inconclusive", "ischemia", "bleed"]
RISING = ("restart", "no_frames", *URGENCY)

PERSISTENCE: dict[Cause, int] = {"bad_signal": 3, "inconclusive": 3}
"""Doubtful windows in a row that raise the alarm, so that a cough does not. Other causes raise it at once."""
ALL_CLEAR = 3
"""Quiet windows in a row after which an acknowledged cause counts as new again."""


class Alarm(msgspec.Struct, frozen=True):
    cause: Cause
    message: str
    number: int
    """Names this alarm when it is acknowledged, so that a newer one is never cleared unseen."""


class Latch:
    def __init__(self) -> None:
        self.alarm: Alarm | None = None
        self._raised = 0
        self.rearm()

    def rearm(self) -> None:
        """Monitoring starts afresh. An alarm that is sounding stays."""
        self._known: set[Cause] = set()
        self._doubtful = self._quiet = 0

    def hear(self, verdict: Verdict) -> None:
        if verdict.verdict == "none":
            self.quiet()
        else:
            self.observe(verdict.verdict, f"{wording(verdict).headline}. {verdict.reason}".strip())

    def quiet(self) -> None:
        self._doubtful, self._quiet = 0, self._quiet + 1
        self._known.discard("no_frames")
        if self._quiet >= ALL_CLEAR:
            self._known.clear()

    def observe(self, cause: Cause, message: str) -> None:
        self._doubtful, self._quiet = self._doubtful + 1, 0
        if cause != "no_frames":  # a verdict shows that the signal is back, so its next loss is news
            self._known.discard("no_frames")
        if cause in self._known or self._doubtful < PERSISTENCE.get(cause, 1):
            return
        # A lesser cause stays unknown, so that it is raised in its turn if it lasts.
        if self.alarm is None or RISING.index(cause) > RISING.index(self.alarm.cause):
            self._raised += 1
            self.alarm = Alarm(cause, message, self._raised)
        if cause == self.alarm.cause:
            self._known.add(cause)

    def acknowledge(self, number: int) -> None:
        if self.alarm and self.alarm.number == number:
            self.alarm = None
