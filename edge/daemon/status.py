"""What the daemon shows of itself."""

from typing import Literal

import msgspec

from stroke_eit.edge.daemon.alarm import Alarm
from stroke_eit.edge.monitoring.events import Outlook
from stroke_eit.edge.store.records import Kind
from stroke_eit.edge.verdicts.verdict import Side, Verdict
from stroke_eit.edge.verdicts.wording import Wording

Activity = Literal["idle", "contacts", "scan", "baseline", "monitor"]
"""Current flows in all but the first."""


class Electrode(msgspec.Struct, frozen=True):
    number: int
    position: int
    """On a ring, 0 is at the nose, and positions run counter-clockwise seen from above."""
    state: str
    x: float
    y: float
    """On a diagram of the head from above, in its radii, to the right and to the front."""
    name: str = ""
    """Its 10-05 name, or `reference`."""


class Counters(msgspec.Struct, kw_only=True):
    """Since the daemon started."""

    frames: int = 0
    damaged_frames: int = 0
    lost_frames: int = 0
    dropped_frames: int = 0
    """Whole frames that the daemon was too busy to use."""
    leftover_frames: int = 0
    """Frames of windows that a break in the stream cut short, or whose subject was in doubt."""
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


class Times(msgspec.Struct, frozen=True, kw_only=True):
    now: int
    """Unix time by the device's clock."""
    utc_offset_minutes: int
    started: float | None
    """Unix time of the exam's first measurement."""
    seconds: int
    """Since then."""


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
    """The newest of the most urgent alarms that wait to be acknowledged."""
    alarms: int
    """How many wait."""
    problems: list[str]
    notices: list[str]
    """The same problems, in an operator's words."""
    model: str
    worn: Literal["belt", "cap"]
    three_d: bool
    """Whether the monitor has a head to work with, and so gives volumes and three slices."""
    emulated: bool
    exam: int | None
    """Null until its first verdict or baseline is stored."""
    exam_key: str
    """Tells this exam from any other, even before it has a number."""
    code: str
    weak_side: Side | None
    baseline: bool
    unconfirmed: bool
    """Whether the electrodes may have been moved to another subject, and nobody has said."""
    interrupted: bool
    """Whether the last scan or baseline was cut off by the loss of the front end."""
    watching: bool
    """Whether monitoring is on, as it also is while it takes a new baseline."""
    monitor: Outlook | None
    """What the monitor knew at its last step. Null until it has a baseline."""
    events: int
    """How many events the exam holds."""
    times: Times
    counters: Counters
