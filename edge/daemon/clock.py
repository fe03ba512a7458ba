"""The time of day, and the time within an exam."""

import time

from stroke_eit.edge.store.records import local_offset_minutes


class Clock:
    """A Raspberry Pi forgets the time while it is off, so an operator may give it. It holds here only."""

    def __init__(self) -> None:
        self._given: tuple[float, int] | None = None

    @property
    def is_set(self) -> bool:
        return self._given is not None

    def set(self, unix_seconds: float, utc_offset_minutes: int) -> None:
        self._given = unix_seconds - time.monotonic(), utc_offset_minutes

    def now(self) -> float:
        """Unix time."""
        return self._given[0] + time.monotonic() if self._given else time.time()

    @property
    def utc_offset_minutes(self) -> int:
        return self._given[1] if self._given else local_offset_minutes(time.time())


class Timeline:
    """Seconds since an exam's first measurement. They never run backwards, whatever the clock does."""

    def __init__(self) -> None:
        self._origin: float | None = None
        self._latest = 0.0

    @property
    def running(self) -> bool:
        return self._origin is not None

    def move_to(self, seconds: float, moment: float) -> None:
        """Let that moment of `time.monotonic` be so many seconds into the exam."""
        self._origin = moment - seconds

    def now(self) -> float:
        return 0.0 if self._origin is None else round(max(time.monotonic() - self._origin, self._latest), 3)

    def record(self, moment: float) -> float:
        """The time to store for that moment."""
        if self._origin is not None:
            self._latest = max(self._latest, round(moment - self._origin, 3))
        return self._latest
