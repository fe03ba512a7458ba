"""The thread that owns the front end: it connects, switches the current, and queues what arrives."""

from collections import deque
from math import inf
from statistics import median_high
from threading import Condition, Event, Thread
from time import monotonic
from typing import NamedTuple

from stroke_eit.edge.daemon.status import Counters
from stroke_eit.errors import DriverError
from stroke_eit.firmware_interface.drivers import Driver, open_driver
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile

WINDOW = 8
QUEUE_FRAMES = 512
POLL_SECONDS = 0.05
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.05, 2.0
FRESH_SECONDS = 2.0
"""Frames have stopped after this long, or after three of their usual gaps if that is longer."""
UNATTENDED_SECONDS = 10.0
"""The current stops when nobody has taken frames for this long."""


class Request(NamedTuple):
    number: int
    current: bool


class Arrival(NamedTuple):
    frame: Frame
    request: Request
    stream: int
    """Changes at each request, reconnection, pause and change of pattern."""
    time: float
    fresh_until: float


class Intake(Thread):
    def __init__(self, profile: Profile, head_model: bool) -> None:
        super().__init__(name="intake", daemon=True)
        self.profile, self.counters, self._head_model = profile, Counters(), head_model
        self.window, self.patience_seconds = WINDOW, profile.timeout_seconds
        """Both follow the front end's pace, once that is known."""
        self.losses = 0
        """How often the front end has failed, or failed to open."""
        self.request = Request(0, current=False)
        self.stream = 0
        self.connected = False
        self.fault: DriverError | None = None
        self._queue: deque[Arrival] = deque(maxlen=QUEUE_FRAMES)
        self._filled, self._closing = Condition(), Event()
        self._pattern: Pattern | None = None
        self._gaps: deque[float] = deque(maxlen=3)
        self._arrived, self._fresh_until = inf, inf
        self._retry_seconds = FIRST_RETRY_SECONDS
        self._taken = self._beat = self._polled = monotonic()

    def ask(self, current: bool) -> None:
        """Switch the current. Frames for the new request are all measured after this call."""
        self.request = Request(self.request.number + 1, current)

    def take(self, timeout: float) -> Arrival | None:
        with self._filled:
            self._taken = monotonic()
            return self._queue.popleft() if self._filled.wait_for(lambda: self._queue, timeout) else None

    def has_more(self, after: Arrival) -> bool:
        """Whether frames wait in the queue, or the port has not been read since the next was due."""
        with self._filled:
            return bool(self._queue) or (after.stream == self.stream and self._polled < after.fresh_until)

    @property
    def responsive(self) -> bool:
        return monotonic() - self._beat < 10 + self.patience_seconds

    def close(self) -> None:
        self._closing.set()
        self.join(5)

    def run(self) -> None:
        while not self._closing.is_set():
            try:
                with open_driver(self.profile, head_model=self._head_model) as driver:
                    self.connected = True
                    self.counters.connections += 1
                    self._listen(driver)
            except DriverError as error:
                self.fault, self.losses = error, self.losses + 1
            self.connected, self._beat = False, monotonic()
            self.stream += 1
            self._closing.wait(self._retry_seconds)
            self._retry_seconds = min(2 * self._retry_seconds, LAST_RETRY_SECONDS)

    def _listen(self, driver: Driver) -> None:
        served, damaged, lost = None, 0, 0
        while not self._closing.is_set():
            request, self._beat = self.request, monotonic()
            wanted = request.current and self._beat - self._taken < UNATTENDED_SECONDS
            if (request, wanted) != served:
                served, self._arrived = (request, wanted), inf
                self.stream += 1
                driver.stop()
                if wanted:
                    driver.start()
            try:
                frames = driver.receive(POLL_SECONDS)
            finally:
                self.counters.damaged_frames += driver.damaged - damaged
                self.counters.lost_frames += driver.lost - lost
                damaged, lost = driver.damaged, driver.lost
            self.window, self.patience_seconds = driver.window, driver.patience_seconds
            if frames:
                self._enqueue(frames, request)
                self._retry_seconds = FIRST_RETRY_SECONDS
            self._polled = self._beat
            if frames or not wanted:
                self.fault = None

    def _enqueue(self, frames: list[Frame], request: Request) -> None:
        now = monotonic()
        if now > self._arrived:
            self._gaps.append(now - self._arrived)
        paused, self._arrived = now > max(self._arrived, self._fresh_until), now
        usual = 3 * median_high(self._gaps) if self._gaps else self.patience_seconds
        self._fresh_until = now + max(FRESH_SECONDS, usual)
        self.counters.frames += len(frames)
        with self._filled:
            self.stream += paused
            for frame in frames:
                self.stream += frame.pattern != self._pattern
                self._pattern = frame.pattern
                self.counters.dropped_frames += len(self._queue) == QUEUE_FRAMES
                self._queue.append(Arrival(frame, request, self.stream, now, self._fresh_until))
            self._filled.notify()
