"""The exam in progress. All that is known of a subject lives here, so a new exam starts clean."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from secrets import token_hex

from msgspec.structs import replace

from stroke_eit.edge.daemon.clock import Clock, Timeline
from stroke_eit.edge.daemon.subject import Subject
from stroke_eit.edge.daemon.watch import SLACK_SECONDS, Watch
from stroke_eit.edge.drawing import flat_picture
from stroke_eit.edge.imaging.picture import Picture
from stroke_eit.edge.imaging.tables import load_tables
from stroke_eit.edge.monitoring.monitor import Monitor
from stroke_eit.edge.store.recorder import FrameSource, Recorder
from stroke_eit.edge.store.records import Details, Event, Kind, Setup, verdict_event
from stroke_eit.edge.verdicts.bundle import find_bundle, load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier, Scan
from stroke_eit.edge.verdicts.verdict import Side, Verdict
from stroke_eit.firmware_interface.frame import Frame


@dataclass(frozen=True)
class Result:
    """A verdict, with all that it came from."""

    number: int
    kind: Kind
    verdict: Verdict
    exam: int | None
    """None if it could not be stored."""
    frames: Sequence[Frame]
    baseline: Scan | None
    classifier: Classifier
    arrived: float
    done: float

    @cached_property
    def picture(self) -> Picture | None:
        return flat_picture(self.classifier, self.verdict, self.frames, self.baseline)


class OpenExam:
    def __init__(self, classifier: Classifier, monitor: Monitor, recorder: Recorder, clock: Clock) -> None:
        self.classifier, self.recorder, self.clock = classifier, recorder, clock
        self.key = token_hex(8)
        self.timeline, self.watch = Timeline(), Watch(monitor, recorder)
        self.subject = Subject(head=classifier.bundle.manifest.purpose == "head")
        self.baseline: Scan | None = None
        self.last: Result | None = None
        self.verdicts = 0
        self.emulated = False
        self.restarted = False
        """Whether it has been through a restart, whose length only the clock can tell."""

    @classmethod
    def first(
        cls,
        home: Path,
        model: str,
        runtime: str,
        subject: str,
        weak_side: Side | None = None,
        anatomy: Path | None = None,
    ) -> "OpenExam":
        bundle = load_bundle(model)
        classifier = Classifier(bundle, runtime, subject)
        for sample in bundle.samples[:1]:  # so that no frame waits while Numba compiles
            classifier.classify_sample(sample)
        setup = Setup(
            model=bundle.manifest.name,
            model_source=str(Path(model).resolve()) if find_bundle(model) == Path(model) else model,
            model_digest=bundle.digest,
            runtime=runtime,
            subject=subject,
            weak_side=weak_side,
        )
        monitor = Monitor(classifier, load_tables(anatomy) if anatomy else None)
        return cls(classifier, monitor, Recorder(home, Details(setup=setup)), Clock())

    def next(self, setup: Setup, note: str = "", code: str = "") -> "OpenExam":
        """Another exam with the same model. A subject's own anatomy does not carry over."""
        recorder = Recorder(self.recorder.home, Details(setup=setup, note=note, code=code))
        return OpenExam(self.classifier, Monitor(self.classifier), recorder, self.clock)

    def seconds(self, moment: float | None = None) -> float:
        """The exam's time at that moment of `time.monotonic`. The first call starts the exam."""
        moment = time.monotonic() if moment is None else moment
        if not self.timeline.running:
            self.timeline.move_to(0.0, moment)
            self._date(self.clock.now() - (time.monotonic() - moment))
        return self.timeline.record(moment)

    def log(self, event: str, message: str) -> None:
        self.recorder.events.append(Event(event=event, seconds=self.timeline.now(), message=message))

    def use_reference(self, frames: FrameSource | None) -> None:
        """Start against a baseline from another time, or none. Raises `BadSignal` if it is unfit."""
        baseline = self.classifier.baseline(frames()) if frames else None
        self.watch.start(frames() if frames else None)
        self.baseline = baseline
        self.recorder.set_baseline(frames)

    def take_baseline(self, frames: Sequence[Frame], arrived: float) -> list[Event]:
        """If the frames are unfit, this raises `BadSignal` and the old baseline stays."""
        baseline = self.classifier.baseline(frames)
        events = self.watch.new_baseline(frames, self.seconds(arrived))
        self.baseline = baseline
        self.recorder.set_baseline(lambda: frames)
        return events

    def follow(self, frames: Sequence[Frame], arrived: float) -> list[Event]:
        """One step of the monitor."""
        seconds = self.seconds(arrived)
        events = self.watch.step(frames, seconds)
        if self.watch.seconds > seconds + SLACK_SECONDS:
            self.timeline.move_to(self.watch.seconds, arrived)
        return events

    def classify(self, frames: Sequence[Frame]) -> Verdict:
        return self.classifier.classify(frames, self.baseline, self.recorder.details.setup.weak_side)

    def store(self, kind: Kind, verdict: Verdict, frames: Sequence[Frame], arrived: float) -> Result:
        """Whatever events are waiting reach the disk with it."""
        self.verdicts += 1
        number, seconds = self.verdicts, self.seconds(arrived)
        stored = self.recorder.add(number, seconds, kind, verdict, frames)
        if stored and kind == "scan":
            self.recorder.events.append(verdict_event(number, seconds, verdict))
            self.recorder.write()
        exam, done = self.recorder.exam if stored else None, time.monotonic()
        self.last = Result(number, kind, verdict, exam, frames, self.baseline, self.classifier, arrived, done)
        return self.last

    def confirm_subject(self) -> None:
        if self.subject.doubted:
            self.subject.confirm()
            self.log("confirmed", "The operator confirmed the subject.")

    def set_weak_side(self, side: Side | None) -> None:
        self.recorder.amend(setup=replace(self.recorder.details.setup, weak_side=side))
        self.log("weak_side", f"The weak side was corrected to {side or 'unknown'}.")

    def follow_clock(self) -> None:
        """The operator has given the time."""
        if not self.timeline.running:
            return
        details, now = self.recorder.details, self.clock.now()
        if self.restarted and details.clock_set:  # its start is right, so it was off for longer than we knew
            self.timeline.move_to(max(now - details.started, self.timeline.now()), time.monotonic())
        self._date(now - self.timeline.now())
        self.restarted = False

    def _date(self, started: float) -> None:
        zone, given = self.clock.utc_offset_minutes, self.clock.is_set
        self.recorder.amend(started=round(started, 3), utc_offset_minutes=zone, clock_set=given)
