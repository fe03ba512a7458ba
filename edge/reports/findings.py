"""What an exam found, gathered from its events."""

from collections.abc import Sequence

import msgspec

from stroke_eit.edge.monitoring.events import FINDINGS, Place
from stroke_eit.edge.store.records import Event
from stroke_eit.edge.verdicts.verdict import Side

TITLES = {"bleed": "Change like a bleed", "ischemia": "Change like ischemia", "change": "Focal change"}


class Episode(msgspec.Struct, kw_only=True):
    """One finding, from its first alarm until it is withdrawn; or one scan's."""

    cause: str
    title: str
    seconds: float
    """When it was found."""
    since_seconds: float | None
    """The latest estimate of its onset. A scan has none."""
    ended_seconds: float | None = None
    largest_seconds: float
    volume_ml: float | None
    """The largest estimate, to which the next three belong."""
    volume_interval_ml: tuple[float, float] | None
    side: Side | None
    position_mm: Place | None


def findings(events: Sequence[Event]) -> list[Episode]:
    """In the order in which they were found."""
    found: list[Episode] = []
    standing: Episode | None = None
    for event in events:
        if event.event == "withdrawn" and standing:
            standing.ended_seconds, standing = event.seconds, None
        elif event.outcome in FINDINGS:
            found.append(_episode(event, event.outcome))
        elif event.event in ("alarm", "estimate") and event.cause in FINDINGS:
            if event.since_seconds is None:
                found.append(_episode(event, event.cause))
            elif standing and (standing.cause in (event.cause, "change") or event.event == "estimate"):
                _follow(standing, event)
            else:
                found.append(standing := _episode(event, event.cause))
    return found


def _episode(event: Event, cause: str) -> Episode:
    return Episode(
        cause=cause,
        title=event.message.partition(". ")[0] if event.since_seconds is None else TITLES[cause],
        seconds=event.seconds,
        since_seconds=event.since_seconds,
        largest_seconds=event.seconds,
        volume_ml=event.volume_ml,
        volume_interval_ml=event.volume_interval_ml,
        side=event.side,
        position_mm=event.position_mm,
    )


def _follow(episode: Episode, event: Event) -> None:
    if episode.cause == "change" and event.cause:
        episode.cause, episode.title = event.cause, TITLES[event.cause]
    if event.cause == episode.cause:
        episode.since_seconds = event.since_seconds
        if (event.volume_ml or 0) > (episode.volume_ml or 0):
            episode.largest_seconds, episode.volume_ml = event.seconds, event.volume_ml
            episode.volume_interval_ml = event.volume_interval_ml
            episode.side, episode.position_mm = event.side, event.position_mm
