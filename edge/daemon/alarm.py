"""Alarms: each is raised once, stored with its exam, and cleared only by the operator."""

from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from stroke_eit.edge.monitoring.events import FINDINGS
from stroke_eit.edge.store.recorder import Recorder
from stroke_eit.edge.store.records import Event, unacknowledged


class Alarm(msgspec.Struct, frozen=True):
    cause: str
    """`bleed`, `ischemia` and `change` are findings, and any other cause is technical."""
    message: str
    number: int
    """Names this alarm when it is acknowledged, so that a newer one is never cleared unseen."""
    exam: int | None
    """After a restart, it may be an earlier exam than the open one."""
    seconds: float
    """When it was raised, in that exam."""


class Sounding(NamedTuple):
    number: int
    event: Event
    recorder: Recorder


def urgency(cause: str | None) -> int:
    """Technical causes rank alike, below every finding."""
    return FINDINGS.index(cause) + 1 if cause in FINDINGS else 0


class Latch:
    def __init__(self) -> None:
        self.sounding: tuple[Sounding, ...] = ()
        self._raised = 0

    @property
    def alarm(self) -> Alarm | None:
        """The newest of the most urgent."""
        if not (sounding := self.sounding):
            return None
        number, event, recorder = max(sounding, key=lambda each: (urgency(each.event.cause), each.number))
        return Alarm(event.cause or "", event.message, number, recorder.exam, event.seconds)

    def sound(self, event: Event, recorder: Recorder) -> None:
        """It is on the disk before anyone sees it, if the disk allows."""
        self._raised += 1
        recorder.events.append(numbered := replace(event, alarm=self._raised))
        recorder.write(create=urgency(event.cause) > 0)
        self.sounding += (Sounding(self._raised, numbered, recorder),)

    def adopt(self, recorder: Recorder) -> None:
        """Go on sounding what nobody acknowledged in a stored exam."""
        for event in unacknowledged(recorder.events):
            self._raised = max(self._raised + 1, event.alarm or 0)
            self.sounding += (Sounding(self._raised, event, recorder),)
        self._raised = max([self._raised, *(event.alarm or 0 for event in recorder.events)])

    def acknowledge(self, number: int) -> list[Sounding]:
        """Clears that alarm, and the earlier ones that it took the place of. Returns them."""
        seen = next((each for each in self.sounding if each.number == number), None)
        rank = urgency(seen.event.cause) if seen else -1
        cleared = [
            each for each in self.sounding if each.number <= number and urgency(each.event.cause) <= rank
        ]
        self.sounding = tuple(each for each in self.sounding if each not in cleared)
        return cleared
