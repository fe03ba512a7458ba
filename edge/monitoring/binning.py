"""From frames to checked bins: the means of still frames, with movements and unsound data left out."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import msgspec
import numpy as np

from stroke_eit.arrays import Mask, Reals
from stroke_eit.edge.monitoring import runs
from stroke_eit.edge.monitoring.events import Event
from stroke_eit.edge.monitoring.state import QUIETEST, Bin, Run, Setup, Stream
from stroke_eit.edge.monitoring.timing import GAP_SECONDS, is_gap, times
from stroke_eit.edge.scans.channels import Channels, signs_between, usable, without
from stroke_eit.edge.scans.faults import BadSignal, Limits, naming
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.scans.quality.check import Scan
from stroke_eit.edge.scans.reciprocity import reciprocity
from stroke_eit.edge.verdicts.scanner import Refused, Scanner
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern

WINDOW = 8
"""The frames of a first baseline."""
STILL_FRAMES, STILL_SECONDS = 3, 1.0
GLITCH_SECONDS = 1.5
"""Frames that stray for no longer are skipped, and their run goes on."""
SAME = 3.0
"""Frames agree within this many times the variance of their noise,"""
PULSE = 0.003
"""or within this share of their rms, which leaves room for pulse and breath."""
RESTLESS_SECONDS = 120.0
"""What lasts so long may be noise that has risen, and not a movement."""
CHECK_SECONDS = 2.0
DOUBT_SECONDS = 300.0
"""A channel that failed stays out for one to two of these, so that a loose lead does not come and go."""


class Checked(NamedTuple):
    bin: Bin
    kept: Mask
    """The channels that can be trusted."""
    sudden: bool
    """Whether single frames already show it to differ from the bin before."""


class Binner:
    """Bins last `bin_seconds`. After `patience_seconds` of movement, the electrodes are suspected."""

    def __init__(
        self, scanner: Scanner, limits: Limits, mode: Mode, bin_seconds: float, patience_seconds: float
    ) -> None:
        self._scanner, self._limits, self._mode = scanner, limits, mode
        self.bin_seconds, self.patience_seconds = bin_seconds, patience_seconds
        self._channels = lru_cache(8)(self._find_channels)

    def feed(
        self, stream: Stream, frames: Sequence[Frame], elapsed: float | None
    ) -> Iterator[Checked | Event]:
        """Changes `stream`, which the caller must have copied."""
        before = stream.clock
        stream.clock, seconds = times(before, [frame.seconds for frame in frames], elapsed)
        steps = np.diff([before.seconds or 0.0, *seconds])
        gaps = np.cumsum(steps > GAP_SECONDS).tolist()
        for _, group in groupby(range(len(frames)), lambda row: (gaps[row], frames[row].pattern)):
            first, *rest = group
            rows = slice(first, first + 1 + len(rest))
            if is_gap(step := float(steps[first]), stream.clock.interval):
                yield from self.close(stream)
                stream.movements, stream.moving_since = stream.movements + 1, None
                yield Event(event="gap", seconds=seconds[first], since_seconds=seconds[first] - step)
            yield from self._feed_alike(stream, frames[rows], seconds[rows])

    def close(self, stream: Stream, brief: bool = False) -> Iterator[Checked | Event]:
        """End the open run. Unless `brief` ones count, one that was never still is dropped."""
        run, stream.run, setup = stream.run, None, stream.setup
        if run is None or setup is None or not (run.still or (brief and stream.moving_since is None)):
            return
        sudden = self._has_shifted(stream, run)
        try:
            if run.count >= STILL_FRAMES and not run.scatter:
                raise BadSignal("the stream is frozen: the same frame repeats exactly. Restart the front end")
            yield from self._vet(stream, setup, run.mean, run.end)
        except BadSignal as error:
            return _refuse(stream, error, run.start)
        kept = _watched(stream, run.end)
        if run.count > 1:
            stream.noise = run.scatter / (run.count - 1)
        noise = max(stream.noise or _noise_of_one(setup, run.mean, kept), QUIETEST**2 * setup.square_ohms)
        stream.fault, stream.level = "", run.mean.astype(np.float32)
        middle = (run.start + run.end) / 2
        timing = {"start": run.start, "seconds": middle, "end": run.end, "movements": float(stream.movements)}
        yield Checked(Bin(ohms=stream.level, variance=noise / run.count, **timing), kept, sudden)

    def _feed_alike(
        self, stream: Stream, frames: Sequence[Frame], seconds: list[float]
    ) -> Iterator[Checked | Event]:
        """Frames of one pattern, with no gap between them."""
        row = 0
        while stream.setup is None:
            if _check_due(stream, seconds[row]):
                try:
                    stream.setup = self._set_up(frames[row])
                    yield from self._vet(stream, stream.setup, stream.setup.origin, seconds[row])
                    break
                except BadSignal as error:
                    stream.setup = None
                    _refuse(stream, error, seconds[row])
            if (row := row + 1) == len(frames):
                return
        try:
            channels, signs = self._channels(frames[0].pattern, stream.setup.pattern)
        except BadSignal as error:
            yield from self.close(stream)
            return _refuse(stream, error, seconds[0])
        ohms = channels.take(np.array([frame.ohms for frame in frames])) * signs
        while row < len(frames):
            stop = self._stop(stream, seconds, row)
            row += yield from self._take(stream, stream.setup, ohms[row:stop], seconds[row:stop])

    def _stop(self, stream: Stream, seconds: list[float], row: int) -> int:
        """The row after the next one at which the run may be due for a decision."""
        if (run := stream.run) is None or (run.still and stream.level is None):
            return row + 1
        if run.still:
            return bisect_left(seconds, run.start + self.bin_seconds, row) + 1
        return (
            max(bisect_left(seconds, run.start + STILL_SECONDS, row), row + STILL_FRAMES - run.count - 1) + 1
        )

    def _take(self, stream: Stream, setup: Setup, ohms: Reals, seconds: list[float]):  # type: ignore[no-untyped-def]
        """Deal with at least one frame, and return how many."""
        if (run := stream.run) is None:
            stream.run = runs.begun(ohms[0], seconds[0])
            return 1
        run, taken = runs.extended(
            run, ohms, seconds, _watched(stream, run.start), self._limit(stream, setup)
        )
        if not taken:
            if run.still and seconds[0] - run.end <= GLITCH_SECONDS:
                return 1
            yield from (
                self.close(stream) if run.still else self._disturbed(stream, setup, run, ohms[0], seconds[0])
            )
            stream.run = runs.begun(ohms[0], seconds[0])
            return 1

        stream.run, due = run, False
        if not run.still and run.count >= STILL_FRAMES and run.end - run.start >= STILL_SECONDS:
            stream.run = msgspec.structs.replace(run, still=True)
            due = bool(stream.fault) or self._has_shifted(stream, run)
            if (since := stream.moving_since) is not None:
                stream.movements, stream.moving_since = stream.movements + 1, None
                yield Event(event="movement", seconds=run.start, since_seconds=since)
        first = stream.level is None and run.count >= WINDOW
        if first:
            stream.run = msgspec.structs.replace(run, still=True)
        if (
            due
            or first
            or (run.still and stream.level is not None and run.end - run.start >= self.bin_seconds)
        ):
            yield from self.close(stream)
        return taken

    def _disturbed(
        self, stream: Stream, setup: Setup, run: Run, ohms: Reals, seconds: float
    ) -> Iterator[Event]:
        """A run broke before it was still. That is a movement, unless it goes on."""
        if stream.moving_since is None:
            stream.moving_since = run.start
        lasted = seconds - stream.moving_since
        if lasted >= self.patience_seconds and _check_due(stream, seconds):
            try:
                yield from self._vet(stream, setup, ohms, seconds)
            except BadSignal as error:
                _refuse(stream, error, stream.moving_since)
        if lasted > RESTLESS_SECONDS:
            square = runs.distance(ohms, run.mean, _watched(stream, seconds)) / 2
            stream.noise = min(square, self._limits.max_movement**2 * setup.square_ohms / SAME)

    def _limit(self, stream: Stream, setup: Setup) -> float:
        if stream.noise is None:
            return self._limits.max_movement**2 * setup.square_ohms
        return max(SAME * stream.noise, PULSE**2 * setup.square_ohms)

    def _has_shifted(self, stream: Stream, run: Run) -> bool:
        if stream.level is None or stream.setup is None:
            return False
        square = runs.distance(run.mean, stream.level.astype(float), _watched(stream, run.start))
        return not square <= self._limit(stream, stream.setup)

    def _scan(self, frame: Frame) -> Scan:
        seen = next(self._scanner.observe([frame], mode=self._mode))
        if isinstance(seen, Refused):
            raise seen.error
        return seen.scan

    def _set_up(self, frame: Frame) -> Setup:
        scan = self._scan(frame)
        channels = usable(frame.pattern, scan.hz)
        hz = np.full(channels.pattern.channels, scan.hz)
        pattern = replace(channels.pattern, hz=hz, numbers=frame.pattern.numbers, layout=frame.pattern.layout)
        ohms = channels.take(frame.ohms)
        origin = np.where(_sound(pattern, ohms, scan), ohms, np.nan)
        amperes = float(np.max(frame.amperes))
        return Setup(pattern, amperes, origin.astype(np.float32), float(np.nanmean(origin**2)))

    def _vet(self, stream: Stream, setup: Setup, ohms: Reals, seconds: float) -> Iterator[Event]:
        """Raises `BadSignal`, or else leaves out the channels that fail the check."""
        scan = self._scan(Frame(setup.pattern, ohms * setup.amperes, setup.amperes))
        until = np.float32((seconds // DOUBT_SECONDS + 2) * DOUBT_SECONDS)
        doubted = np.float32(0) if stream.doubted_until is None else stream.doubted_until
        stream.doubted_until = np.where(_sound(setup.pattern, ohms, scan), doubted, until)
        was, stream.lost = set(stream.lost), tuple(sorted(scan.faults))
        for cause, positions in [("lost", set(stream.lost) - was), ("back", was - set(stream.lost))]:
            if positions:
                yield electrode_event(cause, positions, setup.pattern, seconds)

    def _find_channels(self, recorded: Pattern, standard: Pattern) -> tuple[Channels, Reals]:
        wanted = standard.frequencies[0]
        hz = min(recorded.frequencies, key=lambda each: abs(each - wanted))
        if hz and wanted and abs(hz / wanted - 1) > 0.01:
            raise BadSignal(f"the baseline is at {wanted:g} Hz, and the frames are at {hz:g} Hz")
        channels = usable(recorded, hz)
        if (signs := signs_between(channels.pattern, standard)) is None:
            raise BadSignal("the baseline was measured with another pattern or other electrodes")
        return channels, signs


def electrode_event(cause: str, positions: set[int], pattern: Pattern, seconds: float) -> Event:
    what = {"lost": "Monitoring goes on without {}.", "back": "The signal is back on {}."}
    words = what.get(cause, "The contact changed on {}. Monitoring allows for it.")
    numbers = tuple(sorted(pattern.numbers[position] for position in positions))
    message = words.format(naming(positions, pattern.numbers))
    return Event(event="electrode", cause=cause, seconds=seconds, electrodes=numbers, message=message)


def clear_of(pattern: Pattern, positions: frozenset[int]) -> Mask:
    """The channels that touch none of these electrodes."""
    clear = np.zeros(pattern.channels, bool)
    clear[without(pattern, positions)[1]] = True
    return clear


def _sound(pattern: Pattern, ohms: Reals, scan: Scan) -> Mask:
    return np.isfinite(ohms) & clear_of(pattern, frozenset(scan.faults))


def _watched(stream: Stream, seconds: float) -> Mask:
    assert stream.doubted_until is not None  # the first sound frame sets it
    return stream.doubted_until <= seconds


def _check_due(stream: Stream, seconds: float) -> bool:
    if due := stream.checked is None or seconds - stream.checked >= CHECK_SECONDS:
        stream.checked = seconds
    return due


def _refuse(stream: Stream, error: BadSignal, since: float) -> None:
    if not stream.fault:
        stream.fault_since = since
    stream.fault = str(error)


def _noise_of_one(setup: Setup, ohms: Reals, kept: Mask) -> float:
    """A lone frame shows its noise only by its departure from reciprocity, or else counts as 40 dB."""
    noise = reciprocity(setup.pattern.select(kept)).errors(ohms[None, kept])[1, 0]
    return float(noise**2 if np.isfinite(noise) else 1e-4 * setup.square_ohms)
