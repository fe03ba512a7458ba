"""The time of each frame, from a source whose clock may be missing, stand still, wrap or jump."""

import math
from collections.abc import Sequence

from stroke_eit.edge.monitoring.state import Clock

GAP_SECONDS = 30.0
LONGEST_GAP_SECONDS = 12 * 3600.0
"""A longer leap forward is taken for a clock that was set."""
COARSEST_SECONDS = 2.0
"""A clock that shows the same time for longer has stopped."""
USUAL_INTERVAL, SHORTEST_INTERVAL = 1.0, 0.01


def is_gap(seconds: float, interval: float | None) -> bool:
    return seconds > max(GAP_SECONDS, 5 * (interval or GAP_SECONDS))


def times(clock: Clock, stamps: Sequence[float | None], elapsed: float | None) -> tuple[Clock, list[float]]:
    """Seconds since the first frame, never falling. `elapsed` is the caller's own time for these frames."""
    seconds, source, interval, stalled = clock.seconds, clock.source, clock.interval, clock.stalled
    even = None if elapsed is None or not 0 <= elapsed < math.inf else elapsed / len(stamps)
    missed = 0.0
    if even is not None and interval is not None and is_gap(even * len(stamps), interval * len(stamps)):
        even, missed = interval, (even - interval) * len(stamps)  # the pause came before the first frame

    found = []
    for stamp in stamps:
        step = math.nan if stamp is None or source is None else stamp - source
        stalled = stalled + (even or SHORTEST_INTERVAL) if step == 0 else 0.0
        if not 0 <= step <= LONGEST_GAP_SECONDS or stalled > COARSEST_SECONDS:
            step = missed + ((interval or USUAL_INTERVAL) if even is None else even)
        elif (
            step > GAP_SECONDS and even is not None and not missed and is_gap(step, max(even, interval or 0))
        ):
            step = even  # the caller saw no such pause
        if seconds is not None and step and not (interval and is_gap(step, interval)):
            interval = step
        seconds, source, missed = 0.0 if seconds is None else seconds + step, stamp, 0.0
        found.append(seconds)
    return Clock(seconds, source, interval, stalled), found
