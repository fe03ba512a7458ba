"""Technical alarms. Each cause alarms once, when it has lasted, and is news again after it has passed."""

from collections.abc import Iterator

from stroke_eit.edge.monitoring.events import Event
from stroke_eit.edge.monitoring.state import Memory, Stream

PATIENCE_SECONDS = {"bad_signal": 5.0, "movement": 120.0, "inconclusive": 5.0, "insensitive": 900.0}


def lasting(
    holder: Stream | Memory, cause: str, reason: str, since: float, now: float, at_once: bool = False
) -> Iterator[Event]:
    if cause not in holder.raised and (at_once or now - since >= PATIENCE_SECONDS[cause]):
        holder.raised = (*holder.raised, cause)
        message = f"{reason[0].upper()}{reason[1:]}."
        yield Event(event="alarm", cause=cause, seconds=now, since_seconds=since, message=message)


def passed(holder: Stream | Memory, now: float) -> Iterator[Event]:
    causes, holder.raised = holder.raised, ()
    yield from (Event(event="recovered", cause=cause, seconds=now) for cause in causes)


def doubting(memory: Memory, cause: str, reason: str, start: float, now: float) -> Iterator[Event]:
    """Sound data may yet be unable to show a lesion. An empty `reason` says that they can."""
    if not memory.doubt:
        memory.doubt_since = start
    memory.doubt = reason
    yield from lasting(memory, cause, reason, memory.doubt_since, now) if reason else passed(memory, now)
