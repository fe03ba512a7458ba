"""The monitor within an exam: its state, kept on the exam's timeline and in the exam's folder."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import TypeVar

import msgspec
from msgspec.structs import asdict, replace

from stroke_eit.edge.imaging.slices import slices_png
from stroke_eit.edge.monitoring import events as monitoring
from stroke_eit.edge.monitoring.monitor import Monitor
from stroke_eit.edge.monitoring.state import State, decode, encode
from stroke_eit.edge.monitoring.trend import Point, due
from stroke_eit.edge.store.recorder import Recorder
from stroke_eit.edge.store.records import Event
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.frame import Frame

SLACK_SECONDS = 2.0
"""The front end's clock and ours may part by this much before one is set by the other."""
PICTURE_SECONDS = 300.0
"""A picture is stored with each alarm of a finding, and this often while the finding stands."""
STATE_FILE = attrgetter("monitor_file")

Dated = TypeVar("Dated", Event, monitoring.Finding)


class Checkpoint(msgspec.Struct):
    offset: float
    """The exam's seconds less the monitor's."""
    state: bytes


class Watch:
    """Each method that takes frames is given the exam's time of the last one, and returns what happened."""

    def __init__(self, monitor: Monitor, recorder: Recorder) -> None:
        self.monitor, self.state = monitor, State()
        self.outlook: monitoring.Outlook | None = None
        """In the exam's time. None until there is a baseline."""
        self._recorder = recorder
        self._offset: float | None = None
        self._pictured = -PICTURE_SECONDS

    @property
    def seconds(self) -> float:
        """The exam's time at the last step. It is ahead of ours if the front end plays a recording fast."""
        return self.state.seconds + (self._offset or 0.0)

    def step(self, frames: Sequence[Frame], seconds: float) -> list[Event]:
        events = self._take(*self.monitor.step(self.state, frames, self._elapsed(seconds)), seconds)
        if (point := self._point()) and due(next(reversed(self._recorder.points), None), point):
            self._recorder.points.append(point)
        return events

    def new_baseline(self, frames: Sequence[Frame], seconds: float) -> list[Event]:
        """Raises `BadSignal`, and then nothing has changed."""
        return self._take(*self.monitor.new_baseline(self.state, frames, self._elapsed(seconds)), seconds)

    def start(self, reference: Iterable[Frame] | None) -> None:
        """Begin afresh, against frames from some other time if any are given. Raises `BadSignal`."""
        self.state = State() if reference is None else self.monitor.start(reference)
        self._offset = None
        self._look()

    def acknowledge(self) -> None:
        self.state, _ = self.monitor.acknowledge(self.state)
        self.save()

    def save(self) -> None:
        if self.outlook and self._offset is not None:
            self._recorder.keep(
                STATE_FILE, msgspec.msgpack.encode(Checkpoint(self._offset, encode(self.state)))
            )

    def restore(self, stored: bytes) -> None:
        """Raises `InputError` if it is damaged."""
        try:
            checkpoint = msgspec.msgpack.decode(stored, type=Checkpoint)
        except msgspec.DecodeError as error:
            raise InputError(f"the monitor's state is damaged: {error}") from error
        self.state, self._offset = decode(checkpoint.state), checkpoint.offset
        self._look()

    def slices(self) -> bytes | None:
        """A PNG of the change, if the model has a head to draw it on."""
        volume = self.monitor.picture(state := self.state) if self.outlook else None
        return None if volume is None else slices_png(volume, labelled=False, pale=not state.memory.finding)

    def _elapsed(self, seconds: float) -> float | None:
        return None if self._offset is None else max(seconds - self.seconds, 0.0)

    def _take(self, state: State, found: Iterable[monitoring.Event], seconds: float) -> list[Event]:
        changed, self.state = state.revision != self.state.revision, state
        if self._offset is None or self.seconds < seconds - SLACK_SECONDS:
            self._offset = max(seconds - state.seconds, self._offset or 0.0)
        self._look()
        events = [
            self._dated(replace(Event(**asdict(each)), message=monitoring.describe(each))) for each in found
        ]
        if events or changed:
            self.save()
        alarmed = any(event.event == "alarm" and event.cause in monitoring.FINDINGS for event in events)
        if self.outlook and self.outlook.finding and (alarmed or seconds - self._pictured >= PICTURE_SECONDS):
            self._pictured, when = seconds, min([self.seconds, *(event.seconds for event in events)])
            if picture := self.slices():
                self._recorder.keep(lambda folder: folder.picture(when), picture)
        return events

    def _look(self) -> None:
        outlook = self.monitor.outlook(self.state)
        finding = outlook.finding and self._dated(outlook.finding)
        self.outlook = replace(outlook, seconds=self.seconds, finding=finding) if outlook.baseline else None

    def _dated(self, record: Dated) -> Dated:
        times = {name: getattr(record, name, None) for name in ("seconds", "since_seconds")}
        offset = self._offset or 0.0
        return replace(record, **{name: round(t + offset, 3) for name, t in times.items() if t is not None})

    def _point(self) -> Point | None:
        if not (outlook := self.outlook) or outlook.condition in ("starting", "bad_signal"):
            return None
        point = Point(seconds=round(self.seconds, 3), smallest_ml=outlook.smallest_ml)
        if finding := outlook.finding:
            sizes = {"volume_ml": finding.volume_ml, "volume_interval_ml": finding.volume_interval_ml}
            return replace(point, cause=finding.cause, **sizes)
        return point
