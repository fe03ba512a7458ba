"""The quality check, applied to a stream: which channels can be trusted, and from when."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from stroke_eit.arrays import Mask, Reals
from stroke_eit.edge.monitoring.events import Event
from stroke_eit.edge.monitoring.state import Setup, Stream
from stroke_eit.edge.scans.channels import Channels, signs_between, without
from stroke_eit.edge.scans.faults import BadSignal, naming
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.edge.scans.scan import Scan
from stroke_eit.edge.verdicts.scanner import SAME_HZ, Refused, Scanner
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern

DOUBT_SECONDS = 300.0
"""A channel that failed stays out for one to two of these, so that a loose lead does not come and go."""
WORDS = {
    "lost": "Monitoring goes on without {}.",
    "back": "The signal is back on {}.",
    "changed": "The contact changed on {}. Monitoring allows for it.",
}


class Checker:
    """Each method raises `BadSignal` if the data cannot be used at all."""

    def __init__(self, scanner: Scanner, mode: Mode, max_ratio: float) -> None:
        self._scanner, self._mode, self._max_ratio = scanner, mode, max_ratio
        self._channels = lru_cache(8)(self._find_channels)

    def set_up(self, frame: Frame) -> Setup:
        scan = self._scan(frame)
        channels = self._at(frame.pattern, scan.hz)
        pattern = replace(
            channels.pattern, hz=np.full(channels.pattern.channels, scan.hz), numbers=scan.numbers
        )
        ohms = channels.take(frame.ohms)
        origin = np.where(_sound(pattern, ohms, scan), ohms, np.nan)
        amperes, square = float(np.max(frame.amperes)), float(np.nanmean(origin**2))
        return Setup(pattern, amperes, frame.current_stated, origin.astype(np.float32), square)

    def ohms(self, setup: Setup, frames: Sequence[Frame]) -> Reals:
        """(frames, channels), on the channels of `setup`. The frames are of one pattern."""
        channels, signs = self._channels(frames[0].pattern, setup.pattern)
        return channels.take(np.array([frame.ohms for frame in frames])) * signs

    def vet(self, stream: Stream, setup: Setup, ohms: Reals, seconds: float) -> Iterator[Event]:
        """Leave out the channels that fail the check."""
        try:
            scan = self._scan(setup.frame(ohms))
        except BadSignal:
            if not stream.lost:
                raise
            # An electrode that came back midway is neither dead nor sound, and can pass for any fault.
            scan = self._scan(setup.frame(np.where(clear_of(setup.pattern, frozenset(stream.lost)), ohms, 0)))
        sound = _sound(setup.pattern, ohms, scan)
        both = sound & np.isfinite(setup.origin)
        ratio = float(rms(ohms[both]) / rms(setup.origin[both]))
        if not 1 / self._max_ratio < ratio < self._max_ratio:
            raise BadSignal(
                f"the readings are {ratio:.3g} times the baseline's: check the current and the units"
            )
        until = np.float32((seconds // DOUBT_SECONDS + 2) * DOUBT_SECONDS)
        doubted = np.float32(0) if stream.doubted_until is None else stream.doubted_until
        stream.doubted_until = np.where(sound, doubted, until)
        was, stream.lost = set(stream.lost), tuple(sorted(scan.faults))
        for cause, positions in [("lost", set(stream.lost) - was), ("back", was - set(stream.lost))]:
            if positions:
                yield electrode_event(cause, positions, setup.pattern, seconds)

    def _scan(self, frame: Frame) -> Scan:
        seen = next(self._scanner.observe([frame], mode=self._mode))
        if isinstance(seen, Refused):
            raise seen.error
        return seen.scan

    def _at(self, recorded: Pattern, hz: float) -> Channels:
        return min(self._scanner.plan(recorded, self._mode), key=lambda each: abs(each.hz - (hz or 1e9)))

    def _find_channels(self, recorded: Pattern, standard: Pattern) -> tuple[Channels, Reals]:
        wanted = standard.frequencies[0]
        channels = self._at(recorded, wanted)
        if channels.hz and wanted and abs(channels.hz / wanted - 1) > SAME_HZ:
            raise BadSignal(f"the baseline is at {wanted:g} Hz, and the frames are at {channels.hz:g} Hz")
        if (signs := signs_between(channels.pattern, standard)) is None:
            raise BadSignal("the baseline was measured with another pattern or other electrodes")
        return channels, signs


def trusted(stream: Stream, seconds: float) -> Mask:
    assert stream.doubted_until is not None  # the first sound frame sets it
    return stream.doubted_until <= seconds


def electrode_event(cause: str, positions: set[int], pattern: Pattern, seconds: float) -> Event:
    numbers = tuple(sorted(pattern.numbers[position] for position in positions))
    message = WORDS[cause].format(naming(positions, pattern.numbers))
    return Event(event="electrode", cause=cause, seconds=seconds, electrodes=numbers, message=message)


def clear_of(pattern: Pattern, positions: frozenset[int]) -> Mask:
    """The channels that touch none of these electrodes."""
    clear = np.zeros(pattern.channels, bool)
    clear[without(pattern, positions)[1]] = True
    return clear


def _sound(pattern: Pattern, ohms: Reals, scan: Scan) -> Mask:
    return np.isfinite(ohms) & clear_of(pattern, frozenset(scan.faults))
