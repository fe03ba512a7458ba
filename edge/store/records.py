"""What the store holds."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone
from typing import Annotated, Literal

import msgspec

from stroke_eit.edge.monitoring import events as monitoring
from stroke_eit.edge.verdicts.verdict import Outcome, Side, Verdict
from stroke_eit.edge.verdicts.wording import wording

FORMAT = 2
MAX_NOTE, MAX_CODE = 2000, 40
Note = Annotated[str, msgspec.Meta(max_length=MAX_NOTE)]
Code = Annotated[str, msgspec.Meta(max_length=MAX_CODE)]
Kind = Literal["scan", "monitor"]


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    """All that an exam's verdicts depend on, besides its frames."""

    model: str
    model_source: str
    """The name or path that loads the model."""
    model_digest: str
    runtime: str
    subject: str
    weak_side: Side | None = None


class Details(msgspec.Struct, frozen=True, kw_only=True):
    """What may be corrected while an exam goes on, or afterwards."""

    format: int = FORMAT
    started: float = 0.0
    """Unix time of the first measurement."""
    utc_offset_minutes: int = 0
    """Every time of the exam is shown in this zone."""
    clock_set: bool = False
    """Whether an operator gave the time. If not it is the device's, whose clock may be unset."""
    code: str = ""
    """The subject's code."""
    note: str = ""
    emulated: bool = False
    setup: Setup
    baseline: int | None = None
    """The recording that new verdicts are compared with."""
    reference: str = ""
    """The file that the first baseline came from, if it came from one."""

    def time(self, seconds: float = 0.0) -> datetime:
        """The clock time so long after the start."""
        zone = timezone(timedelta(minutes=self.utc_offset_minutes))
        return datetime.fromtimestamp(self.started + seconds, zone)


class Exam(Details, frozen=True, kw_only=True):
    """One patient or tank, with a summary of what was found."""

    id: int
    seconds: float = 0.0
    """From its start to its last verdict."""
    outcomes: dict[Outcome, int] = {}
    """How many verdicts of each kind it holds, those of monitoring included."""
    scans: dict[Outcome, int] = {}
    alarms: dict[str, int] = {}
    """How many alarms of each cause."""


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """A verdict, and where its frames are."""

    number: int
    seconds: float
    """Since the exam began."""
    kind: Kind
    verdict: Verdict
    recording: int
    first_frame: int
    frames: int
    baseline: int | None
    """The recording that it was compared with."""
    weak_side: Side | None = None


class Event(monitoring.Event, frozen=True, kw_only=True):
    """An event of the monitor, of the daemon or of the operator. Its times count from the exam's start."""

    alarm: int | None = None
    """The number of the alarm that is raised or acknowledged."""
    number: int | None = None
    outcome: Outcome | None = None
    """The verdict that the event is about, and what it said."""


def verdict_event(number: int, seconds: float, verdict: Verdict) -> Event:
    """Puts a verdict among the events, where it need not be sought among thousands."""
    words = wording(verdict)
    return Event(
        event="verdict",
        seconds=seconds,
        number=number,
        outcome=verdict.verdict,
        volume_ml=verdict.volume_ml,
        side=verdict.side,
        message=f"{words.headline}. {words.meaning}",
    )


def unacknowledged(events: Sequence[Event]) -> list[Event]:
    cleared = {event.alarm for event in events if event.event == "acknowledged"}
    return [event for event in events if event.event == "alarm" and event.alarm not in cleared]


def last_of(events: Sequence[Event], *kinds: str) -> str | None:
    """Which of those kinds of event came last."""
    return next((event.event for event in reversed(events) if event.event in kinds), None)


def local_offset_minutes(unix_seconds: float) -> int:
    """That of this machine's zone, at that time."""
    offset = datetime.fromtimestamp(unix_seconds, UTC).astimezone().utcoffset()
    return round(offset.total_seconds() / 60) if offset else 0
