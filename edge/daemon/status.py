"""What the daemon shows of itself."""

from typing import Literal

import msgspec

from stroke_eit.edge.daemon.alarm import Alarm
from stroke_eit.edge.store.records import Kind
from stroke_eit.edge.verdicts.verdict import Side, Verdict
from stroke_eit.edge.verdicts.wording import Wording

Activity = Literal["idle", "contacts", "scan", "baseline", "monitor"]
"""Current flows in all but the first."""


class Electrode(msgspec.Struct, frozen=True):
    number: int
    position: int
    """0 is at the nose; positions run counter-clockwise seen from above."""
    state: str


class Counters(msgspec.Struct, kw_only=True):
    """Since the daemon started."""

    frames: int = 0
    damaged_frames: int = 0
    lost_frames: int = 0
    dropped_frames: int = 0
    """Whole frames that the daemon was too busy to use."""
    leftover_frames: int = 0
    """Frames of windows that a break in the stream cut short."""
    connections: int = 0
    verdicts: int = 0
    unstored_verdicts: int = 0


class Latest(msgspec.Struct, frozen=True):
    """What goes with the current verdict."""

    number: int
    kind: Kind
    wording: Wording
    age_seconds: int
    latency_seconds: float
    """From the arrival of its last frame until it was stored and shown."""


class Status(msgspec.Struct, frozen=True, kw_only=True):
    verdict: Verdict | None
    """Null while no verdict is current."""
    latest: Latest | None
    activity: Activity
    progress: int
    """Frames gathered for the next verdict or baseline, out of `window`."""
    window: int
    connected: bool
    flowing: bool
    """Whether frames are arriving."""
    electrodes: list[Electrode]
    alarm: Alarm | None
    problems: list[str]
    model: str
    emulated: bool
    exam: int | None
    """Null until its first verdict is stored."""
    weak_side: Side | None
    baseline: bool
    counters: Counters
