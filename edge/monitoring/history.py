"""The last hours' bins, in bounded memory: the older they are, the wider."""

from collections.abc import Sequence

from stroke_eit.edge.monitoring.state import Bin, merged

BIN_SECONDS = 60.0
WIDTH = 0.3
"""Bins are merged while they span at most this share of their age."""
OLDEST_SECONDS = 2.5 * 3600
MOST_BINS = 48


def thinned(bins: Sequence[Bin]) -> tuple[Bin, ...]:
    """Age counts only the time that was watched, so a gap or a leap of the clock loses nothing."""
    kept, age = [bins[-1]], 0.0
    for each in reversed(bins[:-1]):
        later = kept[-1]
        if (
            len(kept) > 1
            and each.segment == later.segment
            and later.end - each.start <= max(WIDTH * age, BIN_SECONDS)
        ):
            kept[-1] = merged([each, later])
            continue
        age += later.end - later.start
        if age > OLDEST_SECONDS or len(kept) == MOST_BINS:
            break
        kept.append(each)
    return tuple(reversed(kept))


def latest(bins: Sequence[Bin], seconds: float) -> Bin:
    """The mean of the last bins, as far back as `seconds` or the last jump."""
    last = bins[-1]
    recent = [
        each for each in bins[:-1] if each.segment == last.segment and last.end - each.seconds < seconds
    ]
    return merged([*recent, last])


def until(bins: Sequence[Bin], time: float, seconds: float) -> Bin:
    """The mean of the last bins before `time`, or else the first bin."""
    return latest([each for each in bins if each.seconds <= time] or bins[:1], seconds)
