"""From frames to checked bins: the means of still frames, with movements and unsound data left out."""

from bisect import bisect_left
from collections.abc import Generator, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from stroke_eit.arrays import Mask, Reals
from stroke_eit.edge.monitoring import runs, technical
from stroke_eit.edge.monitoring.checking import Checker, trusted
from stroke_eit.edge.monitoring.events import Event
from stroke_eit.edge.monitoring.state import QUIETEST, Bin, Run, Setup, Stream
from stroke_eit.edge.monitoring.timing import times
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.scans.reciprocity import reciprocity
from stroke_eit.firmware_interface.frame import Frame

WINDOW = 8
"""The frames of a first baseline."""
STILL_FRAMES, STILL_SECONDS = 3, 1.0
GLITCH_SECONDS = 1.2
"""Frames that stray for no longer are skipped, and their run goes on."""
SAME = 3.0
"""Frames agree within this many times the variance of their noise,"""
PULSE = 0.003
"""or within this share of their rms, which leaves room for pulse and breath."""
CHECK_SECONDS = 2.0
"""Frames that can join no bin are checked this often."""
RESTLESS = "the readings do not settle: keep the patient and the leads still, and check the contacts"
FROZEN = "the stream is frozen: the same frame repeats exactly. Restart the front end"


class Checked(NamedTuple):
    bin: Bin
    kept: Mask
    """The channels that can be trusted."""
    sudden: bool
    """Whether single frames already show it to differ from the bin before."""


Items = Iterator[Checked | Event]


class Binner:
    """Its methods change the `Stream` that they are given, which the caller must have copied.

    Bins last `bin_seconds`, or less after a sudden change. After `movement_seconds` of movement, the
    electrodes are suspected. No noise is taken to exceed `max_movement` of a frame's rms.
    """

    def __init__(
        self, checker: Checker, bin_seconds: float, movement_seconds: float, max_movement: float
    ) -> None:
        self._checker, self._max_movement = checker, max_movement
        self._bin_seconds, self._movement_seconds = bin_seconds, movement_seconds

    def feed(self, stream: Stream, frames: Sequence[Frame], elapsed: float | None) -> Items:
        stream.clock, seconds, gaps = times(stream.clock, [frame.seconds for frame in frames], elapsed)
        passed = np.cumsum([row in gaps for row in range(len(frames))]).tolist()
        for _, group in groupby(range(len(frames)), lambda row: (passed[row], frames[row].pattern)):
            first, *rest = group
            if first in gaps:
                if stream.run and stream.run.still:
                    yield from self._close(stream)
                stream.movements, stream.moving_since = stream.movements + 1, None
                yield Event(event="gap", seconds=seconds[first], since_seconds=seconds[first] - gaps[first])
            rows = slice(first, first + 1 + len(rest))
            yield from self._feed_alike(stream, frames[rows], seconds[rows])

    def finish(self, stream: Stream) -> Items:
        """Make a bin of the last frames, however few, and own up to any that could not be judged."""
        run, now = stream.run, stream.clock.seconds or 0.0
        if run and (run.count >= STILL_FRAMES or (stream.level is None and stream.moving_since is None)):
            yield from self._close(stream)
        if stream.fault:
            yield from technical.lasting(stream, "bad_signal", stream.fault, stream.fault_since, now, True)
        elif stream.level is None and stream.moving_since is not None:
            yield from technical.lasting(stream, "movement", RESTLESS, stream.moving_since, now, True)

    def _feed_alike(self, stream: Stream, frames: Sequence[Frame], seconds: list[float]) -> Items:
        """Frames of one pattern, with no gap between them."""
        row = 0
        while (setup := stream.setup) is None:
            if row == len(frames):
                return
            if _check_due(stream, seconds[row]):
                try:
                    setup = self._checker.set_up(frames[row])
                    yield from self._checker.vet(stream, setup, setup.origin, seconds[row])
                    stream.setup = setup
                    continue
                except BadSignal as error:
                    yield from _refuse(stream, error, seconds[row], seconds[row])
            row += 1
        try:
            ohms = self._checker.ohms(setup, frames)
        except BadSignal as error:
            if stream.run and stream.run.still:
                yield from self._close(stream)
            stream.run = None
            for now in seconds:
                yield from _refuse(stream, error, now, now)
            return
        while row < len(frames):
            stop = self._stop(stream, seconds, row)
            row += yield from self._take(stream, setup, ohms[row:stop], seconds[row:stop])

    def _stop(self, stream: Stream, seconds: list[float], row: int) -> int:
        """The row after the next one at which the run may be due for a decision."""
        if (run := stream.run) is None or stream.level is None:
            return row + 1
        if run.still:
            return bisect_left(seconds, run.start + self._bin_seconds, row) + 1
        return max(bisect_left(seconds, run.start + STILL_SECONDS, row) + 1, row + STILL_FRAMES - run.count)

    def _take(
        self, stream: Stream, setup: Setup, ohms: Reals, seconds: list[float]
    ) -> Generator[Checked | Event, None, int]:
        """Deal with at least one frame, and return how many."""
        if run := stream.run:
            run, taken = runs.extended(
                run, ohms, seconds, trusted(stream, run.start), self._limit(stream, setup)
            )
            if taken:
                yield from self._grown(stream, setup, run)
                return taken
            if not run.still:
                yield from self._disturbed(stream, setup, run, ohms[0], seconds[0])
            elif seconds[0] - run.end > GLITCH_SECONDS:
                yield from self._close(stream)
            else:
                return 1
        stream.run = runs.begun(ohms[0], seconds[0])
        return 1

    def _grown(self, stream: Stream, setup: Setup, run: Run) -> Items:
        lasted = run.end - run.start
        due = run.count >= WINDOW if stream.level is None else run.still and lasted >= self._bin_seconds
        if not run.still and (due or (run.count >= STILL_FRAMES and lasted >= STILL_SECONDS)):
            run = replace(run, still=True)
            due |= stream.level is not None and (bool(stream.fault) or self._has_shifted(stream, setup, run))
            if (since := stream.moving_since) is not None:
                stream.movements, stream.moving_since = stream.movements + 1, None
                yield Event(event="movement", seconds=run.start, since_seconds=since)
        stream.run = run
        if due:
            yield from self._close(stream)

    def _disturbed(self, stream: Stream, setup: Setup, run: Run, ohms: Reals, now: float) -> Items:
        """A run broke before it was still. That is a movement, unless it goes on."""
        since = stream.moving_since = run.start if stream.moving_since is None else stream.moving_since
        if now - since >= self._movement_seconds and _check_due(stream, now):
            try:
                yield from self._checker.vet(stream, setup, ohms, now)
            except BadSignal as error:
                yield from _refuse(stream, error, since, now)
        if not stream.fault:
            yield from technical.lasting(stream, "movement", RESTLESS, since, now)
        if now - since >= technical.PATIENCE_SECONDS["movement"]:  # the noise itself may have risen
            square = runs.distance(ohms, run.mean, trusted(stream, now)) / 2
            stream.noise = min(square, self._max_movement**2 * setup.square_ohms / SAME)

    def _close(self, stream: Stream) -> Items:
        run, stream.run, setup = stream.run, None, stream.setup
        assert run and setup
        sudden = self._has_shifted(stream, setup, run)
        try:
            if run.count >= STILL_FRAMES and not run.scatter:
                raise BadSignal(FROZEN)
            yield from self._checker.vet(stream, setup, run.mean, run.end)
        except BadSignal as error:
            yield from _refuse(stream, error, run.start, run.end)
            return
        yield from technical.passed(stream, run.end)
        kept = trusted(stream, run.end)
        if run.count > 1:
            stream.noise = run.scatter / (run.count - 1)
        noise = _noise_of_one(setup, run.mean, kept) if stream.noise is None else stream.noise
        stream.fault, stream.level = "", run.mean.astype(np.float32)
        mean = Bin(
            ohms=stream.level,
            variance=max(noise, QUIETEST**2 * setup.square_ohms) / run.count,
            start=run.start,
            seconds=(run.start + run.end) / 2,
            end=run.end,
            movements=float(stream.movements),
        )
        yield Checked(mean, kept, sudden)

    def _limit(self, stream: Stream, setup: Setup) -> float:
        if stream.noise is None:
            return self._max_movement**2 * setup.square_ohms
        return max(SAME * stream.noise, PULSE**2 * setup.square_ohms)

    def _has_shifted(self, stream: Stream, setup: Setup, run: Run) -> bool:
        if stream.level is None:
            return False
        square = runs.distance(run.mean, stream.level.astype(float), trusted(stream, run.start))
        return not square <= self._limit(stream, setup)


def _check_due(stream: Stream, seconds: float) -> bool:
    if due := stream.checked is None or seconds - stream.checked >= CHECK_SECONDS:
        stream.checked = seconds
    return due


def _refuse(stream: Stream, error: BadSignal, since: float, now: float) -> Items:
    if not stream.fault:
        stream.fault_since = since
    stream.fault = str(error)
    yield from technical.lasting(stream, "bad_signal", stream.fault, stream.fault_since, now)


def _noise_of_one(setup: Setup, ohms: Reals, kept: Mask) -> float:
    """A lone frame shows its noise only by its departure from reciprocity, or else counts as 40 dB."""
    noise = reciprocity(setup.pattern.select(kept)).errors(ohms[None, kept])[1, 0]
    return float(noise**2 if np.isfinite(noise) else 1e-4 * setup.square_ohms)
