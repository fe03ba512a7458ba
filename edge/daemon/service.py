"""The daemon: gathers frames into windows, and turns each into a stored verdict.

`run` does the work in the calling thread. Commands may come from any other, and wait for the window
in hand; `status` waits for nothing.
"""

import logging
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from threading import Event, RLock
from time import monotonic

from threadpoolctl import threadpool_limits

from stroke_eit.edge.daemon.alarm import Latch
from stroke_eit.edge.daemon.exam import OpenExam, Result
from stroke_eit.edge.daemon.indicator import Indicator
from stroke_eit.edge.daemon.intake import Arrival, Intake
from stroke_eit.edge.daemon.status import Activity, Counters, Electrode, Latest, Status
from stroke_eit.edge.daemon.systemd import notify
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.store.index import Store, StoreError
from stroke_eit.edge.store.records import Kind
from stroke_eit.edge.verdicts.verdict import Side
from stroke_eit.edge.verdicts.wording import wording
from stroke_eit.errors import InputError, SetupError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.profile import Profile

log = logging.getLogger(__name__)

WINDOW = 8
TICK_SECONDS = 0.1
CONTACT_FRAMES, CONTACT_SECONDS = 4, 0.25
TIME_LIMIT_SECONDS = 180.0
"""A contact check ends after this long, and so does a scan that waits in vain for a frame."""
CUT_WINDOWS = 3
"""This many windows in a row cut short by a break in the stream are a problem."""


class Daemon:
    def __init__(
        self,
        exam: OpenExam,
        profile: Profile,
        window: int = WINDOW,
        report: Callable[[Result], object] = lambda reading: None,
    ) -> None:
        """`report` hears each verdict, once it is stored."""
        self.exam, self.home, self.window, self.report = exam, exam.recorder.home, window, report
        self.counters, self.latch, self.stopping = Counters(), Latch(), Event()
        self._intake, self._lock = Intake(profile, self.counters), RLock()
        self._indicator = Indicator(profile.gpio)
        self._recent: deque[Frame] = deque(maxlen=CONTACT_FRAMES)
        self._contacts_due, self._start_seconds = 0.0, 5 + profile.timeout_seconds
        self._logged: list[str] = []
        self.begin("idle")
        self._own_up_to_restart()

    def begin(self, activity: Activity) -> None:
        with self._lock:
            self._intake.ask(current=activity != "idle")
            self._last: Arrival | None = None
            self._forget_stream()
            self._refusal, self._cut_windows = "", 0
            self._enter(activity)

    def new_exam(self, note: str = "", weak_side: Side | None = None) -> None:
        with self._lock:
            if self.latch.alarm:
                raise InputError("acknowledge the alarm before you start a new exam")
            self.begin("idle")
            self.exam = self.exam.next(note, weak_side)

    def acknowledge(self, number: int) -> None:
        with self._lock:
            self.latch.acknowledge(number)

    @property
    def flowing(self) -> bool:
        """Judged when asked, so that a verdict expires even while the daemon's own thread is stuck."""
        last = self._last
        return last is not None and last.stream == self._intake.stream and monotonic() < last.fresh_until

    @property
    def reading(self) -> Result | None:
        """The verdict that is current."""
        return self._reading if self.flowing else None

    def status(self) -> Status:
        exam, flowing, reading = self.exam, self.flowing, self.reading
        recorder = exam.recorder
        problems = (
            self._stream_problem(),
            self._refusal,
            recorder.fault and f"NOT RECORDING: {recorder.fault}",
            self._indicator.fault,
        )
        return Status(
            verdict=reading.verdict if reading else None,
            latest=_latest(reading) if reading else None,
            activity=self.activity,
            progress=len(self._frames) if flowing else 0,
            window=self.window,
            connected=self._intake.connected,
            flowing=flowing,
            electrodes=self._electrodes if flowing else [],
            alarm=self.latch.alarm,
            problems=[problem for problem in problems if problem],
            model=recorder.setup.model,
            emulated=exam.emulated,
            exam=recorder.exam,
            weak_side=recorder.setup.weak_side,
            baseline=exam.baseline is not None,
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
                with self._lock:
                    if arrival and arrival.request == self._intake.request:
                        self._accept(arrival)
                    if monotonic() >= tick:
                        tick = monotonic() + TICK_SECONDS
                        self._supervise(attended)
            notify("STOPPING=1")
        with self._lock:  # after a crash the exam stays marked, for the next start to find
            self.exam.recorder.close()

    def _enter(self, activity: Activity) -> None:
        self.activity = activity
        self._since = monotonic()
        self.latch.rearm()

    def _forget_stream(self) -> None:
        self._reading: Result | None = None
        self._frames: list[Frame] = []
        self._electrodes: list[Electrode] = []
        self._recent.clear()

    def _accept(self, arrival: Arrival) -> None:
        if self._last and arrival.stream != self._last.stream:
            self.counters.leftover_frames += len(self._frames)
            self._cut_windows += bool(self._frames)
            self._forget_stream()
        self._last = arrival
        self._recent.append(arrival.frame)
        self.exam.emulated |= arrival.frame.emulated
        if self.activity != "contacts":
            self._since = arrival.time
            self._frames.append(arrival.frame)
        if len(self._frames) == self.window:
            frames, self._frames, self._cut_windows = self._frames, [], 0
            if self.activity == "baseline":
                self._take_baseline(frames)
            else:
                self._judge("scan" if self.activity == "scan" else "monitor", frames, arrival.time)
        if arrival.time >= self._contacts_due or not self._electrodes:
            self._contacts_due = arrival.time + CONTACT_SECONDS
            contacts = self.exam.classifier.contacts(list(self._recent))
            self._electrodes = [Electrode(each.number, each.position, each.state) for each in contacts]

    def _take_baseline(self, frames: list[Frame]) -> None:
        try:
            self.exam.take_baseline(lambda: frames)
        except BadSignal as error:
            self._refusal = f"the baseline was not taken: {error}"
            self._enter("contacts")
        else:
            self._enter("monitor")

    def _judge(self, kind: Kind, frames: list[Frame], arrived: float) -> None:
        reading = self.exam.judge(kind, frames, arrived)
        self.counters.verdicts += 1
        if reading.exam is None:
            self.counters.unstored_verdicts += 1
            self._log(self.status().problems)
        if kind == "monitor":
            self.latch.hear(reading.verdict)
            self.exam.recorder.watch(True)
        self._reading = reading
        self.report(reading)
        if kind == "scan":
            self._enter("contacts")  # frames go on, so that the verdict goes when the front end does

    @property
    def _starved(self) -> bool:
        """Whether frames that should be arriving are not."""
        if self._last:
            return not self.flowing
        return self.activity != "idle" and monotonic() - self._since > self._start_seconds

    def _stream_problem(self) -> str:
        if self._intake.fault:
            return str(self._intake.fault)
        if self._cut_windows >= CUT_WINDOWS:
            return f"the stream keeps breaking, or changing its pattern, before {self.window} frames are in"
        return "no frames are arriving" if self._starved else ""

    def _supervise(self, attended: bool) -> None:
        if not self._intake.is_alive():
            raise RuntimeError("the thread that reads the front end has died")
        if isinstance(fault := self._intake.fault, SetupError) and not attended:
            raise fault
        if self.activity == "monitor":
            if self._starved or self._cut_windows >= CUT_WINDOWS:
                self.latch.observe("no_frames", "Monitoring lost the signal.")
        elif self.activity != "idle" and monotonic() - self._since > TIME_LIMIT_SECONDS:
            self.begin("idle")
        self.exam.recorder.watch(self.activity == "monitor" or self.latch.alarm is not None)
        status = self.status()
        self._indicator.show(status)
        self._log(status.problems)
        if self._intake.responsive:
            notify("WATCHDOG=1", f"STATUS={'; '.join([status.activity, *status.problems])}")

    def _log(self, problems: list[str]) -> None:
        for problem in problems:
            if problem not in self._logged:
                log.error("%s", problem)
        if self._logged and not problems:
            log.warning("all is well again")
        self._logged = problems

    def _own_up_to_restart(self) -> None:
        """Whoever was relying on an alarm must learn that the daemon died meanwhile."""
        with suppress(StoreError), Store(self.home) as store:  # the first verdict reports such a fault
            for number in store.abandoned():
                message = f"Monitoring of exam {number} was cut off by a restart, and its baseline is gone."
                log.error("%s", message)
                self.latch.observe("restart", message)
                store.mark_watched(number, False)


def _latest(reading: Result) -> Latest:
    age, latency = round(monotonic() - reading.done), reading.done - reading.arrived
    return Latest(reading.number, reading.kind, wording(reading.verdict), age, latency)
