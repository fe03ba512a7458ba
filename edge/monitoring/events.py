"""What the monitor says: events as they happen, and an outlook at any time."""

from typing import Literal, get_args

import msgspec

from stroke_eit.edge.verdicts.verdict import Side

Cause = Literal["change", "ischemia", "bleed"]
FINDINGS: tuple[Cause, ...] = get_args(Cause)
"""In rising urgency. An alarm of any other cause is technical."""
Condition = Literal["starting", "watching", "movement", "bad_signal", "inconclusive"]
Place = tuple[float, float, float]

NAMES = {"bleed": "A bleed", "ischemia": "Ischemia", "change": "A focal change of unclear sign"}


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    """A lesion that appeared or grew. A model that has no head, such as `tank`, gives no volume or place."""

    cause: Cause
    since_seconds: float
    """The estimated onset."""
    volume_ml: float | None = None
    """What has been added since the onset."""
    volume_interval_ml: tuple[float, float] | None = None
    """Meant to hold the true volume nine times in ten."""
    position_mm: Place | None = None
    """In the head frame: x right, y front, z up."""
    side: Side | None = None
    growth_ml_per_hour: float | None = None


class Event(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One line of `stroke-eit monitor --json`. docs/monitor.md lists the kinds.

    `seconds` count from the first frame. An `alarm` whose `cause` is a finding, and an `estimate`, have
    the fields of a `Finding`.
    """

    event: str
    cause: str | None = None
    seconds: float
    since_seconds: float | None = None
    volume_ml: float | None = None
    volume_interval_ml: tuple[float, float] | None = None
    position_mm: Place | None = None
    side: Side | None = None
    growth_ml_per_hour: float | None = None
    previous_ml: float | None = None
    """Of an alarm for growth: the volume when the finding last alarmed or was acknowledged."""
    smallest_ml: float | None = None
    electrodes: tuple[int, ...] = ()
    """By the user's own numbers."""
    message: str = ""

    @classmethod
    def about(cls, event: str, seconds: float, finding: Finding) -> "Event":
        return cls(event=event, seconds=seconds, **msgspec.structs.asdict(finding))

    def __post_init__(self) -> None:
        for name in ("seconds", "since_seconds"):
            if (value := getattr(self, name)) is not None:
                msgspec.structs.force_setattr(self, name, round(float(value), 2))


class Outlook(msgspec.Struct, frozen=True, kw_only=True):
    """Where things stand. Only `watching` with no finding is calm."""

    seconds: float
    condition: Condition
    reason: str = ""
    baseline: bool
    smallest_ml: float | None
    """The volume at which a deep bleed that grew over half an hour would now raise the alarm."""
    lost: tuple[int, ...]
    finding: Finding | None


def clock(seconds: float) -> str:
    """Such as 2:05:09."""
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def describe(event: Event) -> str:
    """One sentence, or two, for an operator."""
    if event.message:
        return event.message
    if event.event in ("alarm", "estimate") and event.cause in NAMES:
        return _finding(event, NAMES[event.cause])
    lasted = event.seconds - (event.since_seconds or 0)
    return {
        "acknowledged": "The alarm was acknowledged.",
        "baseline": "A baseline was taken.",
        "movement": f"The patient moved for {lasted:.0f} s. Those frames were left out.",
        "gap": f"No frames came for {clock(lasted)}.",
        "withdrawn": "The finding is no longer seen.",
        "recovered": "Monitoring is sound again.",
    }.get(event.event, f"{event.event.capitalize()}.")


def _finding(event: Event, name: str) -> str:
    words = name
    if event.volume_ml is not None and event.volume_interval_ml:
        low, high = event.volume_interval_ml
        words += f" of about {event.volume_ml:.0f} mL ({low:.0f} to {high:.0f})"
    if event.side:
        words += f" on the {event.side}"
    ago = event.seconds - (event.since_seconds or 0)
    words += f" began about {ago / 60:.0f} min ago." if ago >= 90 else " has just appeared."
    if event.previous_ml is not None:
        words += f" It has grown from {event.previous_ml:.0f} mL."
    if (event.growth_ml_per_hour or 0) >= 5:
        words += f" It gains about {event.growth_ml_per_hour:.0f} mL an hour."
    return words
