"""What the daemon does with each frame: it checks contacts, takes baselines, gives verdicts and monitors."""

from collections.abc import Callable, Iterable, Sequence
from time import monotonic

from stroke_eit.edge.daemon import problems
from stroke_eit.edge.daemon.alarm import Latch
from stroke_eit.edge.daemon.contacts import electrodes
from stroke_eit.edge.daemon.exam import OpenExam, Result
from stroke_eit.edge.daemon.intake import Arrival, Intake
from stroke_eit.edge.daemon.status import Activity, Electrode
from stroke_eit.edge.daemon.subject import OFF, STALE, Impression
from stroke_eit.edge.daemon.windows import CONTACT_FRAMES, Windows
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.store.records import Event, Kind
from stroke_eit.edge.verdicts.verdict import Verdict
from stroke_eit.edge.verdicts.wording import wording
from stroke_eit.firmware_interface.frame import Frame

CONTACT_SECONDS = 0.25
TIME_LIMIT_SECONDS = 180.0
"""A contact check ends after this long, and so does a scan that waits in vain for a frame."""


class Acquisition:
    """It takes no lock: one thread at a time may call its methods, and any may read its attributes."""

    def __init__(
        self, exam: OpenExam, intake: Intake, window: int | None, report: Callable[[Result], object]
    ) -> None:
        self.exam, self.report, self.latch, self.counters = exam, report, Latch(), intake.counters
        self.operated = False
        """Whether there is a page, on which someone can answer questions and acknowledge alarms."""
        self.watching = False
        self._intake, self._window = intake, window
        self._contacts_due = 0.0
        self._switch("idle")

    @property
    def window(self) -> int:
        return self._window or self._intake.window

    @property
    def result(self) -> Result | None:
        """The verdict that is current."""
        return self._result if self.windows.flowing else None

    @property
    def held(self) -> bool:
        """Whether a verdict now might go against another subject's baseline, or under another's code."""
        exam = self.exam
        return self.operated and exam.subject.doubted and bool(exam.baseline or exam.recorder.details.code)

    def _switch(self, activity: Activity) -> None:
        """Every frame that counts from now on is measured after this call."""
        self._intake.ask(current=activity != "idle")
        self.windows = Windows(self._intake)
        self.electrodes: list[Electrode] = []
        self.refusal: problems.Problem | None = None
        self.interrupted = False
        self._result: Result | None = None
        self._enter(activity)

    def _enter(self, activity: Activity) -> None:
        self.activity, self._since = activity, monotonic()
        self._announced: set[str] = set()
        if activity != "baseline" and self.watching != (activity == "monitor"):
            self.watching = not self.watching
            if self.watching:
                self.exam.log("monitoring", "Monitoring began.")
            else:
                self.exam.log("stopped", "The operator ended monitoring.")
            self.exam.watch.save()
            self.exam.recorder.write()

    def _accept(self, arrival: Arrival) -> None:
        exam, windows = self.exam, self.windows
        self._notice_interruption()
        gather = self.activity != "contacts"
        if windows.add(arrival, gather):
            self._result, self.electrodes = None, []
        exam.emulated |= arrival.frame.emulated
        if gather:
            self._since = arrival.time
            exam.seconds(arrival.time)
        if len(windows.frames) >= self.window:
            self._use(windows.take(), arrival.time)
        if arrival.time >= self._contacts_due or not self.electrodes:
            self._contacts_due = arrival.time + CONTACT_SECONDS
            self.electrodes = electrodes(exam.classifier, windows.recent)
            if self.activity == "contacts" and len(windows.recent) >= min(CONTACT_FRAMES, self.window):
                self._look_at_subject(seen := Impression.of(windows.recent), arrival.time)
                if all(electrode.state == "good" for electrode in self.electrodes):
                    exam.subject.meet(seen)

    def _look_at_subject(self, seen: Impression, arrived: float) -> None:
        """A verdict goes once the electrodes measure something else than it was given for."""
        if self.exam.subject.moved(seen, arrived):
            self._result = None
            self.exam.log("moved", "The electrodes came off, or are on another subject.")
            self.exam.recorder.write()
        if (result := self._result) and result.kind == "scan":
            scanned, sound = Impression.of(result.frames), result.verdict.verdict != "bad_signal"
            if scanned.differs(seen, STALE) or (sound and scanned.change(seen) >= OFF):
                self._result = None

    def _use(self, frames: list[Frame], arrived: float) -> None:
        exam, seen = self.exam, Impression.of(frames)
        self._announced.discard("no_frames")
        self._look_at_subject(seen, arrived)
        if self.held:
            self._hold(frames)
        elif self.activity == "baseline":
            self._take_baseline(frames, seen, arrived)
        else:
            verdict = exam.classify(frames)
            if verdict.verdict != "bad_signal":
                exam.subject.trust(seen)
            if self.watching:
                self._monitor(verdict, frames, arrived)
            else:
                self._give("scan", verdict, frames, arrived)
                self._enter("contacts")  # frames go on, so that the verdict goes when the subject does

    def _hold(self, frames: list[Frame]) -> None:
        self.counters.leftover_frames += len(frames)
        self._result = None
        if self.activity != "monitor":
            self._fall_back()
        if self.watching:
            self._announce("moved", "Monitoring is on hold until you say who is being measured.")

    def _take_baseline(self, frames: list[Frame], seen: Impression, arrived: float) -> None:
        exam = self.exam
        try:
            self._record(exam.take_baseline(frames, arrived))
        except BadSignal as error:
            self.refusal = problems.refused_baseline(str(error), exam.watch.outlook is not None)
            exam.log("baseline_refused", self.refusal.words)
            exam.recorder.write()
            self._fall_back()
        else:
            exam.confirm_subject()  # a first baseline says who the subject is
            exam.subject.trust(seen)
            exam.recorder.amend(emulated=exam.emulated)
            exam.recorder.write(create=True)
            self._enter("monitor")

    def _monitor(self, verdict: Verdict, frames: list[Frame], arrived: float) -> None:
        exam = self.exam
        starting = exam.watch.outlook is None
        self._record(exam.follow(frames, arrived))
        outlook = exam.watch.outlook
        if starting and outlook and not outlook.finding and verdict.verdict in ("bleed", "ischemia"):
            # The monitor sees only change, so it would be silent about what its first window holds.
            words = wording(verdict)
            alarm = Event(
                event="alarm",
                cause=verdict.verdict,
                seconds=exam.seconds(arrived),
                volume_ml=verdict.volume_ml,
                side=verdict.side,
                message=f"{words.headline}, as monitoring began. {words.meaning}",
            )
            self._record([alarm])
        self._give("monitor", verdict, frames, arrived)

    def _give(self, kind: Kind, verdict: Verdict, frames: Sequence[Frame], arrived: float) -> None:
        result = self.exam.store(kind, verdict, frames, arrived)
        self.counters.verdicts += 1
        self.counters.unstored_verdicts += result.exam is None
        self._result = result
        self.report(result)

    def _record(self, events: Iterable[Event]) -> None:
        recorder = self.exam.recorder
        for event in events:
            if event.event == "alarm":
                self.latch.sound(event, recorder)
            else:
                recorder.events.append(event)

    def _announce(self, cause: str, message: str) -> None:
        """A technical alarm of the daemon's own, once for each time that its cause arises."""
        sounding = any(each.event.cause == cause for each in self.latch.sounding)
        if cause not in self._announced and not sounding:
            self._record(
                [Event(event="alarm", cause=cause, seconds=self.exam.timeline.now(), message=message)]
            )
        self._announced.add(cause)

    def _fall_back(self) -> None:
        """A scan or a baseline has come to nothing. Monitoring that it broke into goes on."""
        self.counters.leftover_frames += len(self.windows.take())
        self._enter("monitor" if self.watching else "contacts")

    def _notice_interruption(self) -> None:
        if self.activity in ("scan", "baseline") and self.windows.link_lost:
            if self.watching:
                self.refusal = problems.refused_baseline("the signal was lost", old_one_stays=True)
            self.interrupted = not self.watching
            self._fall_back()

    def _keep_time(self) -> None:
        self._notice_interruption()
        if self.watching:
            if self.windows.starved or self.windows.keep_breaking:
                self._announce("no_frames", "Monitoring lost the signal.")
        elif self.activity != "idle" and monotonic() - self._since > TIME_LIMIT_SECONDS:
            self._switch("idle")
