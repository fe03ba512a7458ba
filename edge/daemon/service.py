"""The daemon: its loop, the operator's commands, and its status.

`run` does the work in the calling thread. Commands may come from any other, and wait for the window
in hand; `status` waits for nothing.
"""

import logging
from collections.abc import Callable
from contextlib import closing
from threading import Event as Flag
from threading import RLock
from time import monotonic

from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from stroke_eit.edge.daemon import problems
from stroke_eit.edge.daemon.acquisition import Acquisition
from stroke_eit.edge.daemon.alarm import urgency
from stroke_eit.edge.daemon.exam import OpenExam, Result
from stroke_eit.edge.daemon.indicator import Indicator
from stroke_eit.edge.daemon.intake import Intake
from stroke_eit.edge.daemon.outlet import Outlet
from stroke_eit.edge.daemon.restart import Reopening, seconds_now, take_over
from stroke_eit.edge.daemon.status import Activity, Latest, Status, Times
from stroke_eit.edge.daemon.systemd import notify
from stroke_eit.edge.store.index import Store
from stroke_eit.edge.store.records import Event, Exam
from stroke_eit.edge.verdicts.verdict import Side
from stroke_eit.edge.verdicts.wording import wording
from stroke_eit.errors import InputError, SetupError
from stroke_eit.firmware_interface.profile import Profile

log = logging.getLogger(__name__)

TICK_SECONDS = 0.1


class Daemon(Acquisition):
    def __init__(
        self,
        exam: OpenExam,
        profile: Profile,
        window: int | None = None,
        report: Callable[[Result], object] = lambda result: None,
    ) -> None:
        """`window` is in frames, and by default follows the front end's pace. `report` hears each verdict."""
        manifest = exam.classifier.bundle.manifest
        super().__init__(exam, Intake(profile, manifest.purpose == "head"), window, report)
        self.home, self.stopping, self.lock = exam.recorder.home, Flag(), RLock()
        self.output: Outlet | None = None
        self.prepare: Callable[[OpenExam], object] = lambda exam: None
        """Is given each new exam before anything is measured."""
        self._setup, self._cap = exam.recorder.details.setup, bool(manifest.layout)
        self._indicator = Indicator(profile.gpio)
        self._logged_problems: list[str] = []
        self._logged_events = 0

    def take_over(self, reopening: Reopening) -> bool:
        """From the last run, before `run`. Returns whether its exam is open again."""
        fresh, self.exam = self.exam, take_over(self.exam, self.latch, reopening)
        self._logged_events = len(self.exam.recorder.events)
        return self.exam is not fresh

    def begin(self, activity: Activity) -> None:
        with self.lock:
            if self.held and activity not in ("idle", "contacts"):
                raise InputError("first confirm that this is the same subject, or start a new exam")
            self._switch(activity)

    def new_exam(self, note: str = "", weak_side: Side | None = None, code: str = "") -> None:
        with self.lock:
            if self.latch.alarm:
                raise InputError("acknowledge the alarm before you start a new exam")
            self._switch("idle")
            self._log()
            self.exam.recorder.close(finished=True)
            exam = self.exam.next(replace(self._setup, weak_side=weak_side), note, code)
            self.prepare(exam)
            self.exam, self._logged_events = exam, 0

    def acknowledge(self, number: int) -> None:
        with self.lock:
            exam = self.exam
            for _, alarm, recorder in self.latch.acknowledge(number):
                own = recorder is exam.recorder
                seconds = exam.timeline.now() if own else seconds_now(recorder, exam.clock.now())
                words = "The alarm was acknowledged."
                recorder.events.append(
                    Event(
                        event="acknowledged",
                        cause=alarm.cause,
                        seconds=seconds,
                        alarm=alarm.alarm,
                        message=words,
                    )
                )
                if own and urgency(alarm.cause):
                    exam.watch.acknowledge()
                recorder.write()
                if not own and all(each.recorder is not recorder for each in self.latch.sounding):
                    recorder.close(finished=True)

    def confirm_subject(self) -> None:
        with self.lock:
            self.exam.confirm_subject()
            self.exam.recorder.write()
            self._announced.discard("moved")
            for each in self.latch.sounding:
                if each.event.cause == "moved":
                    self.acknowledge(each.number)

    def correct_weak_side(self, side: Side | None) -> None:
        """A scan whose verdict is current is judged again."""
        with self.lock:
            self.exam.set_weak_side(side)
            if (result := self.result) and result.kind == "scan":
                self._give("scan", self.exam.classify(result.frames), result.frames, monotonic())
            self.exam.recorder.write()

    def mark(self, text: str) -> None:
        with self.lock:
            self.exam.seconds()
            self.exam.log("mark", text)
            self.exam.recorder.write(create=True)

    def edit(self, exam: int, note: str | None, code: str | None, replaces: str | None) -> Exam:
        """Any exam's note or code. The open exam's are also held here."""
        with Store(self.home) as store:
            edited = store.edit(exam, note, code, replaces)
        with self.lock:
            if (recorder := self.exam.recorder).exam == exam:
                recorder.details = replace(recorder.details, note=edited.note, code=edited.code)
        return edited

    def set_clock(self, unix_seconds: float, utc_offset_minutes: int) -> None:
        with self.lock:
            self.exam.clock.set(unix_seconds, utc_offset_minutes)
            self.exam.follow_clock()
            self.exam.recorder.write()

    def status(self) -> Status:
        exam, windows, result = self.exam, self.windows, self.result
        details, flowing, found = exam.recorder.details, windows.flowing, self._problems()
        result = result if result and exam.last is result else None  # a new exam may be starting
        return Status(
            verdict=result.verdict if result else None,
            latest=_latest(result) if result else None,
            activity=self.activity,
            progress=len(windows.frames) if flowing else 0,
            window=self.window,
            connected=self._intake.connected,
            flowing=flowing,
            electrodes=self.electrodes if flowing else [],
            alarm=self.latch.alarm,
            alarms=len(self.latch.sounding),
            problems=[problem.detail for problem in found],
            notices=[problem.words for problem in found],
            model=details.setup.model,
            worn="cap" if self._cap else "belt",
            three_d=exam.watch.monitor.tables is not None,
            emulated=exam.emulated,
            exam=exam.recorder.exam,
            exam_key=exam.key,
            code=details.code,
            weak_side=details.setup.weak_side,
            baseline=exam.baseline is not None or exam.watch.outlook is not None,
            unconfirmed=exam.subject.doubted,
            interrupted=self.interrupted,
            watching=self.watching,
            monitor=exam.watch.outlook,
            events=len(exam.recorder.events),
            times=Times(
                now=round(exam.clock.now()),
                utc_offset_minutes=details.utc_offset_minutes
                if exam.timeline.running
                else exam.clock.utc_offset_minutes,
                started=details.started if exam.timeline.running else None,
                seconds=round(exam.timeline.now()),
            ),
            counters=self.counters,
        )

    def run(self, attended: bool = False) -> None:
        """Until `stopping` is set. A fault that no retry can mend is raised, unless an operator sees it."""
        self._intake.start()
        notify("READY=1")
        with closing(self._indicator), closing(self._intake), threadpool_limits(1):
            tick = 0.0
            while not self.stopping.is_set():
                arrival = self._intake.take(TICK_SECONDS)
                with self.lock:
                    if arrival and arrival.request == self._intake.request:
                        self._accept(arrival)
                    if monotonic() >= tick:
                        tick = monotonic() + TICK_SECONDS
                        self._supervise(attended)
            notify("STOPPING=1")
        with self.lock:
            if self.watching:
                self.exam.log("shutdown", "The device was shut down during monitoring.")
            self.exam.watch.save()
            self._log()
            for recorder in {self.exam.recorder, *(each.recorder for each in self.latch.sounding)}:
                recorder.close(finished=False)

    def _supervise(self, attended: bool) -> None:
        if not self._intake.is_alive():
            raise RuntimeError("the thread that reads the front end has died")
        if isinstance(fault := self._intake.fault, SetupError) and not attended:
            raise fault
        if self.output and self.output.reader_left and not self.operated:
            self.stopping.set()
        self._keep_time()
        status = self.status()
        self._indicator.show(status)
        self._log()
        if self._intake.responsive:
            notify("WATCHDOG=1", f"STATUS={'; '.join([status.activity, *status.problems])}")

    def _problems(self) -> list[problems.Problem]:
        recorder, fault, windows = self.exam.recorder, self._intake.fault, self.windows
        stream = problems.broken_stream(self.window) if windows.keep_breaking else None
        found = (
            problems.front_end(fault) if fault else stream or (windows.starved and problems.NO_FRAMES),
            self.refusal,
            recorder.fault and problems.not_recording(recorder.fault),
            recorder.removed and problems.REMOVED,
            self._indicator.fault and problems.indicator(self._indicator.fault),
            self.output and self.output.fault and problems.output(self.output.fault),
        )
        return [each for each in found if isinstance(each, problems.Problem)]

    def _log(self) -> None:
        current, recorder = [problem.detail for problem in self._problems()], self.exam.recorder
        for problem in current:
            if problem not in self._logged_problems:
                log.error("%s", problem)
        if self._logged_problems and not current:
            log.warning("all is well again")
        self._logged_problems = current
        if recorder.exam or self.counters.verdicts:
            for event in recorder.events[self._logged_events :]:
                level = logging.WARNING if event.event == "alarm" else logging.INFO
                text = event.message if event.message.isprintable() else repr(event.message)
                log.log(
                    level, "exam %s at %.0f s, %s: %s", recorder.exam or "?", event.seconds, event.event, text
                )
            self._logged_events = len(recorder.events)


def _latest(result: Result) -> Latest:
    age, latency = round(monotonic() - result.done), result.done - result.arrived
    return Latest(result.number, result.kind, wording(result.verdict), age, latency)
