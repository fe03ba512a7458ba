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

from edge.daemon.alarm import Latch
from edge.daemon.indicator import Indicator
from edge.daemon.intake import Arrival, Intake
from edge.daemon.sitting import Reading, Sitting
from edge.daemon.status import Activity, Counters, Electrode, Latest, Status
from edge.daemon.systemd import notify
from edge.quality import BadSignal
from edge.store.index import Store, StoreError
from edge.store.records import Kind
from edge.verdict import Side
from edge.wording import wording
from firmware_interface.errors import InputError, SetupError
from firmware_interface.frame import Frame
from firmware_interface.profile import Profile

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
        sitting: Sitting,
        profile: Profile,
        window: int = WINDOW,
        report: Callable[[Reading], object] = lambda reading: None,
    ) -> None:
        """`report` hears each verdict, once it is stored."""
        self.sitting, self.home, self.window, self.report = sitting, sitting.recorder.home, window, report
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
            self.sitting = self.sitting.next(note, weak_side)

    def acknowledge(self, number: int) -> None:
        with self._lock:
            self.latch.acknowledge(number)

    @property
    def flowing(self) -> bool:
        """Judged when asked, so that a verdict expires even while the daemon's own thread is stuck."""
        last = self._last
        return last is not None and last.stream == self._intake.stream and monotonic() < last.fresh_until

    @property
    def reading(self) -> Reading | None:
        """The verdict that is current."""
        return self._reading if self.flowing else None

    def status(self) -> Status:
        sitting, flowing, reading = self.sitting, self.flowing, self.reading
        recorder = sitting.recorder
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
            emulated=sitting.emulated,
            exam=recorder.exam,
            weak_side=recorder.setup.weak_side,
            baseline=sitting.baseline is not None,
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
                        self._keep_house(attended)
            notify("STOPPING=1")
        with self._lock:  # after a crash the exam stays marked, for the next start to find
            self.sitting.recorder.close()

    def _enter(self, activity: Activity) -> None:
        self.activity = activity
        self._since = monotonic()
        self.latch.rearm()

    def _forget_stream(self) -> None:
        self._reading: Reading | None = None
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
        self.sitting.emulated |= arrival.frame.emulated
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
            contacts = self.sitting.classifier.contacts(list(self._recent))
            self._electrodes = [Electrode(each.number, each.position, each.state) for each in contacts]

    def _take_baseline(self, frames: list[Frame]) -> None:
        try:
            self.sitting.take_baseline(lambda: frames)
        except BadSignal as error:
            self._refusal = f"the baseline was not taken: {error}"
            self._enter("contacts")
        else:
            self._enter("monitor")

    def _judge(self, kind: Kind, frames: list[Frame], arrived: float) -> None:
        reading = self.sitting.judge(kind, frames, arrived)
        self.counters.verdicts += 1
        if reading.exam is None:
            self.counters.unstored_verdicts += 1
            self._log(self.status().problems)
        if kind == "monitor":
            self.latch.hear(reading.verdict)
            self.sitting.recorder.watch(True)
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

    def _keep_house(self, attended: bool) -> None:
        if not self._intake.is_alive():
            raise RuntimeError("the thread that reads the front end has died")
        if isinstance(fault := self._intake.fault, SetupError) and not attended:
            raise fault
        if self.activity == "monitor":
            if self._starved or self._cut_windows >= CUT_WINDOWS:
                self.latch.observe("no_frames", "Monitoring lost the signal.")
        elif self.activity != "idle" and monotonic() - self._since > TIME_LIMIT_SECONDS:
            self.begin("idle")
        self.sitting.recorder.watch(self.activity == "monitor" or self.latch.alarm is not None)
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
            for exam in store.abandoned():
                message = f"Monitoring of exam {exam} was cut off by a restart, and its baseline is gone."
                log.error("%s", message)
                self.latch.observe("restart", message)
                store.mark_watched(exam, False)


def _latest(reading: Reading) -> Latest:
    age, latency = round(monotonic() - reading.done), reading.done - reading.arrived
    return Latest(reading.number, reading.kind, wording(reading.verdict), age, latency)
