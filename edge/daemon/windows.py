"""Gathers arriving frames into windows, none of which spans a break in the stream."""

from collections import deque
from time import monotonic

from stroke_eit.edge.daemon.intake import Arrival, Intake
from stroke_eit.firmware_interface.frame import Frame

CONTACT_FRAMES = 4
CUT_WINDOWS = 3
"""This many windows in a row cut short by a break in the stream are a problem."""


class Windows:
    """For one request of the operator's."""

    def __init__(self, intake: Intake) -> None:
        self.frames: list[Frame] = []
        self.recent: deque[Frame] = deque(maxlen=CONTACT_FRAMES)
        self._intake, self._asked, self._losses = intake, monotonic(), intake.losses
        self._last: Arrival | None = None
        self._cut = 0

    def add(self, arrival: Arrival, gather: bool) -> bool:
        """Whether the stream broke just before this frame."""
        broke = self._last is not None and arrival.stream != self._last.stream
        if broke:
            self._intake.counters.leftover_frames += len(self.frames)
            self._cut += bool(self.frames)
            self.frames = []
            self.recent.clear()
        self._last = arrival
        self.recent.append(arrival.frame)
        if gather:
            self.frames.append(arrival.frame)
        return broke

    def take(self) -> list[Frame]:
        frames, self.frames, self._cut = self.frames, [], 0
        return frames

    @property
    def flowing(self) -> bool:
        """Judged when asked, so that a verdict expires even while the daemon's own thread is stuck."""
        last = self._last
        return last is not None and last.stream == self._intake.stream and monotonic() < last.fresh_until

    @property
    def starved(self) -> bool:
        """Whether frames that should be arriving are not. A stall of our own is not the front end's."""
        if last := self._last:
            return not self.flowing and not self._intake.has_more(last)
        return self._intake.request.current and monotonic() - self._asked > 5 + self._intake.patience_seconds

    @property
    def keep_breaking(self) -> bool:
        return self._cut >= CUT_WINDOWS

    @property
    def link_lost(self) -> bool:
        """Whether the front end has gone since the request, even if it is back."""
        return self._intake.losses != self._losses
