"""All that the monitor remembers, and its stored form.

It holds readings in ohms and nothing that depends on a model's tables, so it outlives an update.
A step copies the part that it changes, and never writes into an array.
"""

import zlib
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from stroke_eit.arrays import Mask, Reals, Singles
from stroke_eit.edge.monitoring.events import Finding
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern

VERSION = 1
MAX_BYTES = 64 * 2**20
QUIETEST = 1e-4
"""The noise of a frame counts as at least this share of its rms."""


class Bin(msgspec.Struct, frozen=True, eq=False, kw_only=True):
    """The mean of some still frames."""

    ohms: Singles
    """NaN on the channels that are left out."""
    variance: float
    """Of the white noise that remains on each, in square ohms."""
    start: float
    seconds: float
    """The mean time of its frames."""
    end: float
    movements: float
    """How many there had been since monitoring began."""
    segment: int = 0
    """Goes up wherever the readings jumped. Within a segment they only wander."""

    def keeping(self, kept: Mask) -> "Bin":
        return msgspec.structs.replace(self, ohms=np.where(kept, self.ohms, np.float32("nan")))


def merged(bins: Sequence[Bin]) -> Bin:
    """The mean of bins that are in order of time, weighted by their noise."""
    if len(bins) == 1:
        return bins[0]
    weights = 1 / np.array([each.variance for each in bins])
    shares = weights / weights.sum()
    seconds, movements = (shares @ [(each.seconds, each.movements) for each in bins]).tolist()
    return Bin(
        ohms=(shares @ [each.ohms for each in bins]).astype(np.float32),
        variance=float(1 / weights.sum()),
        start=bins[0].start,
        seconds=seconds,
        end=bins[-1].end,
        movements=movements,
        segment=bins[-1].segment,
    )


class Setup(msgspec.Struct, frozen=True, eq=False):
    """What is being measured. It is fixed by the first sound frame of a baseline."""

    pattern: Pattern
    """The usable channels at one frequency, in standard order."""
    amperes: float
    current_stated: bool
    origin: Singles
    """That frame, NaN on its unsound channels."""
    square_ohms: float
    """Its mean square."""

    def frame(self, ohms: Singles) -> Frame:
        volts = ohms.astype(float) * self.amperes
        return Frame(self.pattern, volts, self.amperes, current_stated=self.current_stated)


class Run(msgspec.Struct, frozen=True):
    """Frames that agree with each other within the noise."""

    mean: Reals
    count: int
    scatter: float
    """The sum over the frames of their mean square distance from `mean`."""
    start: float
    end: float
    still: bool = False
    """Whether it has lasted long enough not to be part of a movement."""


class Clock(msgspec.Struct, frozen=True):
    seconds: float | None = None
    """The time of the latest frame, counted from the first."""
    source: float | None = None
    """That frame's own time."""
    interval: float | None = None
    """Between the latest two frames."""
    stalled: float = 0.0
    """For how long the source's clock has stood still."""


class Stream(msgspec.Struct):
    """What it takes to turn frames into bins."""

    clock: Clock = Clock()
    setup: Setup | None = None
    run: Run | None = None
    level: Singles | None = None
    """The latest bin's readings."""
    noise: float | None = None
    """The variance of one frame, in square ohms."""
    movements: int = 0
    moving_since: float | None = None
    checked: float | None = None
    """When a frame that could join no bin was last checked."""
    doubted_until: Singles | None = None
    """For each channel, the time from which it may be read again."""
    lost: tuple[int, ...] = ()
    """The positions of the electrodes that fail the check."""
    fault: str = ""
    """Why the latest data were refused."""
    fault_since: float = 0.0
    raised: tuple[str, ...] = ()
    """The technical alarms whose causes last."""


class Followed(msgspec.Struct):
    """What it takes to keep a finding's estimate up to date."""

    anchor: Bin
    """The readings before its onset, or when it was last carried forward."""
    alarmed: Bin
    """The readings at its latest alarm or acknowledgement."""
    alarmed_ml: float
    first_ml: float
    refine_until: float
    """The onset is estimated afresh until this time."""
    carried_ml: float = 0.0
    """What had grown before `anchor`."""
    strongest: float = 0.0
    """The log odds when its cause and place were clearest."""
    volumes: tuple[tuple[float, float], ...] = ()
    """The recent estimates, with their times."""


class Memory(msgspec.Struct):
    """What it takes to judge a bin."""

    baseline: Bin | None = None
    history: tuple[Bin, ...] = ()
    before: Bin | None = None
    """The readings before a recent jump."""
    unsettled: bool = False
    """Whether `before` already allows for a jump that was more than a turn in bed."""
    wander: float = 1.0
    """The variance of this patient's wander, over the usual."""
    compared: float = 0.0
    """When the readings were last compared with the baseline."""
    log_odds: float = 0.0
    """Of a new lesion, at the latest bin. It is what the threshold applies to."""
    smallest_ml: float | None = None
    finding: Finding | None = None
    followed: Followed | None = None
    carried: bool = False
    """Whether the finding is older than the baseline, which therefore cannot show that it has gone."""
    verdict: str = "none"
    """Without tables: the classifier's latest verdict, since when it has held, and the one last announced."""
    verdict_since: float = 0.0
    announced: str = "none"
    doubt: str = ""
    """Why a lesion could be missed although the data are sound, and since when."""
    doubt_since: float = 0.0
    raised: tuple[str, ...] = ()
    """The technical alarms whose causes last."""


class State(msgspec.Struct, frozen=True):
    """The monitor's whole memory. `State()` has no baseline, and takes it from the first still frames."""

    version: int = VERSION
    revision: int = 0
    """Goes up whenever something worth storing has changed."""
    stream: Stream = msgspec.field(default_factory=Stream)
    memory: Memory = msgspec.field(default_factory=Memory)

    @property
    def seconds(self) -> float:
        return self.stream.clock.seconds or 0.0


class _Version(msgspec.Struct):
    version: int


def encode(state: State) -> bytes:
    """MessagePack inside zlib, whose checksum shows damage."""
    return zlib.compress(msgspec.msgpack.encode(state, enc_hook=_from_array), 1)


def decode(content: bytes) -> State:
    """Raises `InputError` for anything but what `encode` wrote."""
    try:
        reader = zlib.decompressobj()
        packed = reader.decompress(content, MAX_BYTES)
        if not reader.eof:
            raise InputError("it is cut short")
        if (version := msgspec.msgpack.decode(packed, type=_Version).version) != VERSION:
            raise InputError(f"its version is {version}, and this stroke-eit reads {VERSION}")
        return msgspec.msgpack.decode(packed, type=State, dec_hook=_to_array)
    except (zlib.error, ValueError, TypeError) as error:
        raise InputError(f"the monitor's stored state cannot be read: {error}") from error


def _from_array(array: Any) -> object:
    return (array.dtype.str, array.shape, array.tobytes()) if array.ndim else array.item()


def _to_array(kind: type, stored: Any) -> Any:
    dtype, shape, content = stored
    return np.frombuffer(content, dtype).reshape(shape).copy()
