"""The time of each frame, from a source whose clock may be missing, stand still, wrap or jump."""

import math
from collections.abc import Sequence

from stroke_eit.edge.monitoring.state import Clock

GAP_SECONDS, GAP_INTERVALS = 30.0, 5
"""A gap is longer than both."""
LONGEST_GAP_SECONDS = 12 * 3600.0
"""A longer leap forward is taken for a clock that was set."""
COARSEST_SECONDS = 2.0
"""A clock that shows the same time for longer has stopped."""
USUAL_INTERVAL, SHORTEST_INTERVAL = 1.0, 0.01


def times(
    clock: Clock, stamps: Sequence[float | None], elapsed: float | None
) -> tuple[Clock, list[float], dict[int, float]]:
    """Seconds since the first frame, never falling, and the length of the gap before any frame that has one.

    `elapsed` is the caller's own time for these frames.
    """
    seconds, source, interval, stalled = clock.seconds, clock.source, clock.interval, clock.stalled
    even, missed = None, 0.0
    if elapsed is not None and 0 <= elapsed < 1e9:
        even = elapsed / len(stamps)
        if interval is not None and _is_gap(elapsed, interval * len(stamps) / 2):
            even, missed = interval, elapsed - interval * len(stamps)  # the pause came before the first frame

    found, gaps = [], {}
    for row, stamp in enumerate(stamps):
        step = math.nan if stamp is None or source is None else stamp - source
        stalled = stalled + (even or SHORTEST_INTERVAL) if step == 0 else 0.0
        if not 0 <= step <= LONGEST_GAP_SECONDS or stalled > COARSEST_SECONDS:
            step = missed + ((interval or USUAL_INTERVAL) if even is None else even)
        elif even is not None and not missed and interval and _is_gap(step, max(even, interval)):
            step = even  # the caller saw no such pause
        if seconds is None:
            seconds = 0.0
        else:
            seconds += step
            if interval and _is_gap(step, interval):
                gaps[row], interval = step, min(step, 2 * interval)  # gap after gap is a slower rate
            elif step:
                interval = step
        source, missed = stamp, 0.0
        found.append(seconds)
    return Clock(seconds, source, interval, stalled), found, gaps


def _is_gap(seconds: float, interval: float) -> bool:
    return seconds > GAP_SECONDS and seconds > GAP_INTERVALS * interval
